import os
import shutil

os.environ |= {"MLFLOW_DISABLE_TELEMETRY": "true", "DVC_NO_ANALYTICS": "1", "ORT_DISABLE_TELEMETRY": "1"}
for name in ("MLFLOW_TRACKING_URI", "RAY_ADDRESS", "BYEGLASSES_STORAGE"):
    os.environ.pop(name, None)

import pytest  # noqa: E402
from hypothesis import settings  # noqa: E402
from support import BIN, ROOT, TINY, copy_data, run, set_params, succeeds, write_yaml  # noqa: E402

from byeglasses import store  # noqa: E402
from byeglasses.config import read_yaml  # noqa: E402

os.environ["PATH"] = f"{BIN}{os.pathsep}{os.environ['PATH']}"
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def workspace(tmp_path_factory):
    """A real `dvc repro` on the sample faces, with tiny networks. Tests leave it as they found it."""
    folder = tmp_path_factory.mktemp("pipeline") / "my wörk"
    os.environ["DVC_SITE_CACHE_DIR"] = str(folder.parent / "site")
    succeeds("init", folder)
    # A copy, so that a test can edit a stage's source.
    shutil.copytree(ROOT / "byeglasses", folder / "source", ignore=shutil.ignore_patterns("__pycache__"))
    set_params(folder, TINY | {"code": "source", "train.lambdas": "search"})
    search = read_yaml(folder / "experiments/lambdas.yaml")
    search["search"] |= {"trials": 5, "rungs": 1}
    write_yaml(folder / "experiments/lambdas.yaml", search)
    write_yaml(folder / "experiments/ablations.yaml", {"variants": ["C", "pix2pix"], "seeds": [0, 1]})
    run(folder, "git", "add", "--all")
    run(folder, "git", "-c", "user.name=t", "-c", "user.email=t@example.com", "commit", "-m", "Start")
    run(folder, "dvc", "repro")
    return folder


@pytest.fixture
def scratch(workspace, tmp_path, monkeypatch):
    """The current folder: a workspace with the data made, and nothing trained."""
    monkeypatch.chdir(copy_data(workspace, tmp_path))
    set_params(tmp_path, {"train.lambdas": read_yaml(ROOT / "params.yaml")["train"]["lambdas"]})
    return tmp_path


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    """Downloaded models are shared with the user's cache. Nothing else is."""
    models, private = store.cache_folder() / "models", tmp_path_factory.mktemp("cache")
    models.mkdir(parents=True, exist_ok=True)
    (private / "models").symlink_to(models)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(store, "cache_folder", lambda: private)
        yield
