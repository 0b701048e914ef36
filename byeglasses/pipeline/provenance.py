"""What a result came from: its data, its code and its settings."""

import ast
import hashlib
import json
import shutil
import subprocess
from dataclasses import asdict
from functools import cache
from pathlib import Path

import byeglasses
from byeglasses.errors import UserError
from byeglasses.files import file_hash, fingerprint
from byeglasses.networks.recognizers import recognizer_key
from byeglasses.pipeline.workspace import Workspace
from byeglasses.settings import VARIANTS, Settings, Train, optional_path
from byeglasses.tables import shards
from byeglasses.training.losses import weights_of

PACKAGE = Path(byeglasses.__file__).parent
TRAINING_DATA = ("faces", "shapes", "pool", "recipes")
SCORING_DATA = ("faces", "val_pairs", "benchmarks")
WEIGHTS_SETTINGS = ("init", "extractor")  # of `train`: they name files
# Settings that change how far or where a run goes, but not the weights at any step.
_NOT_IN_THE_WEIGHTS = ("steps", "trial_steps", "checkpoint_every", "device", "compile", "weak_extractor")
# Their part in a result is the values that they hand over, and those are hashed.
PLUMBING = {
    "__init__.py",
    "config.py",
    "errors.py",
    "files.py",
    "memory.py",
    "settings.py",
    "store.py",
    "workspace.py",
}

DataHashes = dict[str, str]


def data_hashes(workspace: Workspace) -> DataHashes:
    """The hashes that DVC gives the data outputs, taken from the files so that they cannot be stale."""
    return {name: table_hash(workspace.data(name)) for name in dict.fromkeys(TRAINING_DATA + SCORING_DATA)}


def table_hash(folder: Path) -> str:
    listing = [{"md5": file_hash(shard, "md5"), "relpath": shard.name} for shard in shards(folder)]
    return hashlib.md5(json.dumps(listing).encode(), usedforsecurity=False).hexdigest() + ".dir"


def run_key(settings: Settings, data: DataHashes) -> str:
    """Runs with the same key have the same weights at every step, so one can stand in for the other."""
    train = {key: value for key, value in asdict(settings.train).items() if key not in _NOT_IN_THE_WEIGHTS}
    train |= {
        "variant": asdict(VARIANTS[settings.train.variant]),
        "lambdas": weights_of(settings.train),
    }
    train |= {key: file_hash(path) for key, path in input_files(settings.train).items()}
    return fingerprint(
        train, asdict(settings.synthesize), [data[name] for name in TRAINING_DATA], training_code()
    )


def input_files(train: Train) -> dict[str, Path]:
    """The weights that a run reads, by their settings."""
    paths = {key: path for key in WEIGHTS_SETTINGS if (path := optional_path(getattr(train, key)))}
    for key, path in paths.items():
        if not path.is_file():
            raise UserError(f"train.{key}: {path} does not exist.")
    return paths


def score_key(settings: Settings, data: DataHashes) -> str:
    evaluate = asdict(settings.evaluate) | {
        "recognizers": [*map(recognizer_key, settings.evaluate.recognizers)]
    }
    return fingerprint(
        evaluate, settings.align.detector, [data[name] for name in SCORING_DATA], scoring_code()
    )


def training_code() -> str:
    return code_hash("byeglasses.training.run", "byeglasses.training.trainer")


def scoring_code() -> str:
    return code_hash("byeglasses.pipeline.bench")


def imported_files(*modules: str) -> set[Path]:
    """The source of `modules` and of everything in this package that they import, however indirectly."""
    found: set[Path] = set()
    waiting = list(modules)
    while waiting:
        file = PACKAGE.parent.joinpath(*waiting.pop().split(".")).with_suffix(".py")
        if file.is_file() and file not in found:
            found.add(file)
            for node in ast.walk(_syntax(file)):
                if isinstance(node, ast.ImportFrom) and (node.module or "").startswith("byeglasses"):
                    waiting += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
    return found


def git_tags(workspace: Workspace) -> dict[str, str]:
    def git(*arguments: str) -> str:
        done = subprocess.run(["git", *arguments], cwd=workspace.root, capture_output=True, text=True)
        return "" if done.returncode else done.stdout.strip()

    commit = git("rev-parse", "HEAD") if shutil.which("git") else ""
    if not commit:
        return {}
    return {"mlflow.source.git.commit": commit, "git.dirty": str(bool(git("status", "--porcelain", "-uno")))}


@cache
def code_hash(*modules: str) -> str:
    """Comments, docstrings and layout do not count, so tidying them retrains nothing."""
    files = sorted(file for file in imported_files(*modules) if file.name not in PLUMBING)
    return fingerprint([ast.unparse(_syntax(file)) for file in files])


@cache
def _syntax(file: Path) -> ast.Module:
    tree = ast.parse(file.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            node.body = node.body[1:]
    return tree
