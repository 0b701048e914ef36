"""Where things lie in a workspace: the folder that holds `dvc.yaml` and `params.yaml`."""

import os
from dataclasses import dataclass
from pathlib import Path

from byeglasses.config import load_settings
from byeglasses.errors import UserError
from byeglasses.settings import Settings


@dataclass(frozen=True)
class Workspace:
    root: Path

    @classmethod
    def here(cls) -> "Workspace":
        for folder in (Path.cwd(), *Path.cwd().parents):
            if (folder / "params.yaml").is_file():
                return cls(folder)
        raise UserError("There is no params.yaml here. Make a workspace with `byeglasses init DIR`.")

    @classmethod
    def enter(cls) -> "Workspace":
        """Paths in params.yaml are relative to its folder, as DVC takes them."""
        workspace = cls.here()
        os.chdir(workspace.root)
        return workspace

    @property
    def home(self) -> Path:
        """Where runs are kept. DVC runs a queued experiment in a copy of the workspace, which it deletes."""
        parts = self.root.parts
        copied = (n for n in range(len(parts)) if parts[n : n + 3] == (".dvc", "tmp", "exps"))
        return Path(*parts[: next(copied, None)])

    def settings(self) -> Settings:
        return load_settings(self.root / "params.yaml")

    @property
    def weights(self) -> Path:
        return self.root / "models" / "remover.safetensors"

    def network(self, name: str) -> Path:
        """The folder of a supporting network."""
        return self.root / "models" / name

    def data(self, name: str) -> Path:
        """An output of a data stage."""
        return self.root / "data" / name

    def result(self, name: str) -> Path:
        return self.root / "results" / name

    def state(self, name: str) -> Path:
        """Checkpoints, journals and caches. Not DVC outputs, which are deleted before a rerun."""
        return self.home / ".byeglasses" / name
