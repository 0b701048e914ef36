"""Make a workspace, and apply a preset to it."""

import os
import shutil
import subprocess
import sys
from collections.abc import Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML

import byeglasses
from byeglasses.config import assign, flatten, override, read_yaml
from byeglasses.errors import UserError
from byeglasses.files import atomic, write_text
from byeglasses.pipeline.workspace import Workspace
from byeglasses.settings import NONE, Settings

_PACKAGE = Path(byeglasses.__file__).parent
# A wheel carries copies of the checkout's own files.
_IN_WHEEL = (_PACKAGE / "template").is_dir()
_TEMPLATE = _PACKAGE / "template" if _IN_WHEEL else _PACKAGE.parent
_FILES = (
    "dvc.yaml",
    "params.yaml",
    ".dvcignore",
    NONE,
    "experiments/lambdas.yaml",
    "experiments/ablations.yaml",
)
_IGNORED = (
    "/.byeglasses/\n/dvc_plots/\n/mlartifacts/\n/mlflow.db*\n/report/\n/results/studies/\n.writing-*/\n"
)
_USERS_OWN = (
    "code",
    "ingest.identities",
    *(f"ingest.{name}" for name in ("celeba", "celebamask", "meglass", "rof", "orl", "people")),
    "pool.own",
)


def create_workspace(folder: Path) -> None:
    import_module("dvc")  # or say which extra is missing, before anything is made
    if taken := [name for name in (*_FILES, ".dvc") if (folder / name).exists()]:
        raise UserError(f"{folder} already has {taken[0]}. Name another folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for command in (["git", "init", "--quiet"], [sys.executable, "-m", "dvc", "init", "--quiet"]):
        done = subprocess.run(
            command, cwd=folder, env=os.environ | {"DVC_NO_ANALYTICS": "1"}, capture_output=True, text=True
        )
        if done.returncode:
            raise UserError(f"`{' '.join(command[-3:-1])}` failed in {folder}: {done.stderr.strip()}")
    for name in (*_FILES, ".dvc/config"):
        (folder / name).parent.mkdir(exist_ok=True)
        shutil.copyfile(_TEMPLATE / (name.lstrip(".") if _IN_WHEEL else name), folder / name)
    ignore = folder / ".gitignore"
    write_text(ignore, (ignore.read_text("utf-8") + "\n" if ignore.exists() else "") + _IGNORED)
    _edit(folder / "params.yaml", {"code": _PACKAGE.as_posix()})
    apply_preset(Workspace(folder), "sample", {})
    if not str(folder.absolute()).isascii():
        print("DVC's queue and --temp fail in a workspace whose path is not ASCII. All else works here.")


def apply_preset(workspace: Workspace, name: str, paths: Mapping[str, Path]) -> list[str]:
    """Reset params.yaml to the defaults under the preset, keeping its comments and the user's paths.

    Returns a line for each value that changed.
    """
    presets = {file.stem: file for file in sorted((_TEMPLATE / "experiments" / "presets").glob("*.yaml"))}
    file = presets.get(name, Path(name))
    if not file.is_file():
        raise UserError(f"Unknown preset {name!r}. Give {', '.join(presets)}, or a YAML file.")
    params = workspace.root / "params.yaml"
    before = flatten(read_yaml(params))
    kept = {key: before[key] for key in _USERS_OWN if key in before}
    given = {f"ingest.{source}": path.absolute().as_posix() for source, path in paths.items()}
    after = flatten(override(Settings(), kept | flatten(read_yaml(file)) | given, file.name))
    if not after["ingest.sample"] and all(after[key] == NONE for key in _USERS_OWN[2:-1]):
        print("Now say where the data is: give --celeba, --celebamask and --meglass, or edit `ingest`.")

    after = {key: list(value) if isinstance(value, tuple) else value for key, value in after.items()}
    changes = {key: value for key, value in after.items() if before.get(key) != value}
    _edit(params, changes)
    return [f"{key}: {before.get(key)} -> {value}" for key, value in changes.items()]


def _edit(params: Path, changes: Mapping[str, Any]) -> None:
    yaml = YAML()
    yaml.width = 4096
    tree = yaml.load(params)
    assign(tree, changes)
    with atomic(params) as draft:
        yaml.dump(tree, draft)
