import bz2
import hashlib
import http.server
import threading

import pytest
from support import ROOT, fails, run, succeeds

from byeglasses import store
from byeglasses.config import flatten, load_settings, override, read_yaml
from byeglasses.errors import UserError
from byeglasses.files import atomic, write_csv
from byeglasses.settings import Lambdas, Settings


def test_the_committed_params_are_the_defaults_and_name_every_key():
    assert load_settings(ROOT / "params.yaml") == Settings()
    assert flatten(read_yaml(ROOT / "params.yaml")).keys() == flatten(Settings()).keys()


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("train.stepz", 3),
        ("train.steps", 0),
        ("train.steps", True),
        ("train.lambdas.identity", -1),
        ("train.lambdas.identty", 1),
        ("align.detector", "haar"),
        ("synthesize.glare", "maybe"),
    ],
)
def test_a_bad_setting_is_named(key, value):
    with pytest.raises(UserError, match=key):
        override(Settings(), {key: value}, "params.yaml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_params_as_editors_save_them(tmp_path, encoding):
    (tmp_path / "p.yaml").write_bytes("train:\r\n\r\n  learning_rate: 1e-4  # é\r\n".encode(encoding))
    assert load_settings(tmp_path / "p.yaml").train.learning_rate == 1e-4


def test_presets_keep_the_users_paths_and_paper_is_the_published_setting(tmp_path, monkeypatch):
    (tmp_path / "params.yaml").write_bytes((ROOT / "params.yaml").read_bytes())
    monkeypatch.chdir(tmp_path)
    for preset in (ROOT / "experiments/presets").iterdir():
        succeeds("preset", preset.stem, "--celeba", tmp_path)
    succeeds("preset", "paper")
    settings = load_settings(tmp_path / "params.yaml")
    train = settings.train
    assert settings.ingest.celeba == tmp_path.as_posix()
    assert (train.size, train.batch, train.learning_rate, train.beta1, train.beta2) == (
        256,
        16,
        2e-4,
        0.5,
        0.999,
    )
    assert train.lambdas == Lambdas(1, 1, 100, 200, 3, 5, 0, 0)
    assert (settings.synthesize.pairs, settings.pool.real, settings.pool.drawn) == (184_862, 1000, 0)
    assert not (train.residual or train.average or settings.synthesize.shadow or settings.synthesize.camera)
    assert "Unknown preset" in fails("preset", "gpu")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(OSError), atomic(tmp_path / "a") as draft:
        draft.write_text("ne")
        raise OSError(28, "No space left on device")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"a": "old"}


def test_text_is_no_formula_in_a_csv(tmp_path):
    write_csv(tmp_path / "a.csv", ["name", "value"], [{"name": "=1+1", "value": -1}])
    assert (tmp_path / "a.csv").read_text() == "name,value\n'=1+1,-1\n"


def test_a_download_cut_short_is_not_kept(tmp_path, monkeypatch):
    content = bz2.compress(b"weights" * 1000)
    answers = [content[:20], content]

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(answers.pop(0))

    monkeypatch.setattr(store, "cache_folder", lambda: tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        digest = hashlib.sha256(b"weights" * 1000).hexdigest()
        model = store.Pretrained("m.dat", digest, f"http://127.0.0.1:{server.server_port}/m.dat.bz2")
        with pytest.raises(UserError, match=r"(?s)m\.dat is missing.*BYEGLASSES_MODELS"):
            store.fetch(model)
        assert store.fetch(model).read_bytes() == b"weights" * 1000
        server.shutdown()


def test_help_imports_nothing_heavy_and_remove_no_pipeline(tmp_path):
    def loaded(modules):
        return set(run(tmp_path, "python", "-c", f"import sys, {modules}; print(*sys.modules)").split())

    assert not loaded("byeglasses.cli") & {"torch", "numpy", "cv2"}
    assert not loaded("byeglasses.removal.remover") & {"ray", "mlflow", "dvc", "pyarrow"}
