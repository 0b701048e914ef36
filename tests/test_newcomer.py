"""Paths that a new user takes, and accidents on the way."""

import bz2
import hashlib
import http.server
import resource
import shutil
import subprocess
import sys
import threading
import zipfile
from functools import partial

import pytest
from hatchling.builders.wheel import WheelBuilder
from support import ROOT, client, fails, hopper, run, save, set_params

from byeglasses import UserError, store


def test_a_wheel_makes_a_workspace_that_depends_on_its_code(tmp_path):
    (wheel,) = WheelBuilder(str(ROOT)).build(directory=str(tmp_path), versions=["standard"])
    zipfile.ZipFile(wheel).extractall(site := tmp_path / "site")
    command = (sys.executable, "-m", "byeglasses")
    run(tmp_path, *command, "init", "work", PYTHONPATH=str(site))
    assert str(site) in (tmp_path / "work/params.yaml").read_text()
    run(tmp_path / "work", "dvc", "stage", "add", "--run", "-n", "code", "-d", site / "byeglasses", "true")
    photo = save(tmp_path / "a.png", hopper())
    options = ("-o", "b.png", "--detector", "dlib")
    assert "glasses removed" in run(tmp_path, *command, "remove", photo, *options, PYTHONPATH=str(site))


def test_init_without_dvc_names_the_extra_and_makes_nothing(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "dvc", None)
    assert "`pipeline` extra" in fails("init", tmp_path / "work")
    assert not (tmp_path / "work").exists()


def test_a_queued_experiment_leaves_its_run_in_the_workspace(scratch):
    copy = scratch / ".dvc/tmp/exps/tmpabc"  # where DVC runs it
    shutil.copytree(scratch / "data", copy / "data")
    shutil.copy(scratch / "params.yaml", copy)
    run(copy, "byeglasses", "stage", "train", DVC_EXP_NAME="brave-ant")
    shutil.rmtree(copy)
    (found,) = client(scratch).search_runs(["1"], "tags.`dvc.experiment` = 'brave-ant'")
    assert found.info.status == "FINISHED" and client(scratch).list_artifacts(found.info.run_id, "model")


def test_a_full_disk_is_one_message_and_the_run_carries_on_later(scratch):
    set_params(scratch, {"train": {"width": 8, "steps": 4}})
    command = ("byeglasses", "stage", "train")
    for room, message in ((50_000, "A database could not"), (3_000_000, "checkpoint: File too large")):
        limit = partial(resource.setrlimit, resource.RLIMIT_FSIZE, (room, room))
        done = subprocess.run(command, capture_output=True, text=True, preexec_fn=limit)
        assert done.returncode == 1 and message in done.stderr and "Traceback" not in done.stderr
    assert not list(scratch.rglob("*.checkpoint"))
    run(scratch, *command)
    assert (scratch / "models/remover.safetensors").exists()


@pytest.mark.parametrize("name", ["model.dat", "model.dat.bz2"])
def test_a_download_cut_short_keeps_nothing_and_can_be_repeated(tmp_path, monkeypatch, name):
    content = bytes(range(256)) * 99
    body = bz2.compress(content) if name.endswith("bz2") else content
    lengths = [len(body), len(body) // 2]

    class Server(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body[: lengths.pop()])

    monkeypatch.setattr(store, "cache_folder", lambda: tmp_path)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Server) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/{name}"
        model = store.Pretrained("model.dat", hashlib.sha256(content).hexdigest(), url)
        with pytest.raises(UserError, match=r"model\.dat is missing") as error:
            store.fetch(model)
        assert not list((tmp_path / "models").iterdir()) and ".writing" not in str(error.value)
        assert store.fetch(model).read_bytes() == content
        server.shutdown()
