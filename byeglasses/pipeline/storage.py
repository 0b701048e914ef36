"""Move data, models and checkpoints between machines that share no disk, through a storage URI."""

import os
import sqlite3
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import cached_property
from pathlib import Path

from filelock import FileLock
from pyarrow import ArrowException, fs

from byeglasses import store
from byeglasses.config import override
from byeglasses.errors import UserError
from byeglasses.files import atomic, file_hash, fingerprint, write_json
from byeglasses.networks.recognizers import recognizer_name, resolve
from byeglasses.pipeline.provenance import SCORING_DATA, TRAINING_DATA, WEIGHTS_SETTINGS, input_files
from byeglasses.pipeline.workspace import Workspace
from byeglasses.settings import Settings, optional_path
from byeglasses.tables import shards
from byeglasses.training.run import RunFolder

_CACHE = ".byeglasses/cache.db"


@dataclass(frozen=True)
class Storage:
    uri: str

    def __reduce__(self) -> tuple[type["Storage"], tuple[str]]:
        return Storage, (self.uri,)  # each machine connects with its own credentials

    @cached_property
    def location(self) -> tuple[fs.FileSystem, str]:
        try:
            return fs.FileSystem.from_uri(self.uri)
        except (ArrowException, OSError) as error:
            raise UserError(f"The storage URI cannot be used: {error}") from error

    def names(self, folder: str) -> set[str]:
        system, root = self.location
        found = system.get_file_info(fs.FileSelector(f"{root}/{folder}", allow_not_found=True))
        return {info.base_name for info in found if info.is_file}

    def put(self, file: Path, name: str) -> None:
        system, root = self.location
        if system.type_name == "local":  # a shared disk; an object store is atomic by itself
            with atomic(Path(root, name)) as draft:
                fs.copy_files(str(file), str(draft))
        else:
            fs.copy_files(str(file), f"{root}/{name}", destination_filesystem=system)

    def get(self, name: str, file: Path) -> None:
        system, root = self.location
        with atomic(file) as draft:
            fs.copy_files(f"{root}/{name}", str(draft), source_filesystem=system)

    def push(self, run: RunFolder) -> None:
        """Upload what is new, in the order written, then drop the checkpoints that it replaces."""
        folder = f"runs/{run.path.name}"
        there, here = self.names(folder), {file.name: file for file in run.path.glob("[0-9]*")}
        for name in sorted(here.keys() - there, key=lambda name: here[name].stat().st_mtime_ns):
            self.put(here[name], f"{folder}/{name}")
        names = there | here.keys()
        ends = {name.partition(".")[0] for name in names if name.endswith(".safetensors")}
        for name in sorted(name for name in names if name.endswith(".checkpoint"))[:-1]:
            if name.partition(".")[0] not in ends:
                system, root = self.location
                system.delete_file(f"{root}/{folder}/{name}")

    def pull(self, run: RunFolder, checkpoints: bool) -> None:
        folder = f"runs/{run.path.name}"
        for name in self.names(folder):
            if not (run.path / name).exists() and (checkpoints or not name.endswith(".checkpoint")):
                self.get(f"{folder}/{name}", run.path / name)


@dataclass(frozen=True)
class Parcel:
    """Everything that a trial reads, as paths in a workspace and the hashes that they are stored under."""

    storage: Storage
    files: dict[str, str]

    def unpack(self) -> Workspace:
        """A workspace on this machine, filled once and shared by its trials."""
        lasting = {name: digest for name, digest in self.files.items() if name != _CACHE}
        root = store.cache_folder() / "parcels" / fingerprint(lasting)
        with FileLock(root.with_suffix(".lock")):
            for name, digest in self.files.items():
                if not (root / name).exists():
                    self.storage.get(f"objects/{digest}", root / name)
        os.environ[store.MODELS_VARIABLE] = str(root / "models")
        return Workspace(root)


def pack(workspace: Workspace, storage: Storage, trials: list[Settings]) -> Parcel:
    """Upload what the storage lacks. Workers then need no data, models or network of their own."""
    files = {
        f"data/{n}/{shard.name}": shard
        for n in TRAINING_DATA + SCORING_DATA
        for shard in shards(workspace.data(n))
    }
    settings = trials[0]
    finder = store.YUNET if settings.align.detector == "yunet" else store.DLIB_LANDMARKS
    inception = store.INCEPTION_FID if settings.evaluate.fid == "standard" else store.INCEPTION_TORCHVISION
    files |= {
        f"models/{model.name}": store.fetch(model) for model in (finder, inception, store.DLIB_RECOGNIZER)
    }
    files |= {_weights_name(path): path for trial in trials for path in input_files(trial.train).values()}
    for spec in set(settings.evaluate.recognizers) - {"dlib"}:
        name, (path, steps) = recognizer_name(spec), resolve(spec)
        files |= {f"models/{name}.onnx": path, f"models/{name}.yaml": workspace.state(f"outbox/{name}.yaml")}
        write_json(files[f"models/{name}.yaml"], asdict(steps) | {"file": f"{name}.onnx"})

    files[_CACHE] = workspace.state("outbox/cache.db")  # the reference embeddings and features
    with atomic(files[_CACHE]) as draft, closing(sqlite3.connect(workspace.home / _CACHE)) as cache:
        cache.execute("VACUUM INTO ?", [str(draft)])

    parcel, stored = (
        Parcel(storage, {name: file_hash(file) for name, file in files.items()}),
        storage.names("objects"),
    )
    for name, digest in parcel.files.items():
        if digest not in stored:
            storage.put(files[name], f"objects/{digest}")
    return parcel


def relocated(settings: Settings, workspace: Workspace) -> Settings:
    """The same settings, with their files where `Parcel.unpack` put them."""
    recognizers = tuple(
        spec if spec == "dlib" else str(workspace.root / "models" / f"{recognizer_name(spec)}.yaml")
        for spec in settings.evaluate.recognizers
    )
    paths = {key: optional_path(getattr(settings.train, key)) for key in WEIGHTS_SETTINGS}
    moved = {f"train.{key}": str(workspace.root / _weights_name(path)) for key, path in paths.items() if path}
    return override(settings, moved | {"evaluate.recognizers": recognizers}, "a parcel")


def _weights_name(path: Path) -> str:
    return f"models/{fingerprint(path.as_posix())}.safetensors"
