import json
import re
import shutil
import socket
from contextlib import contextmanager
from dataclasses import fields

import pytest
import requests
from support import ROOT, browser, client, fails, meglass, run, runs, set_params, started, succeeds, wait_for

from byeglasses.config import read_yaml
from byeglasses.files import read_json
from byeglasses.pipeline import provenance
from byeglasses.pipeline.tracking import Tracker
from byeglasses.pipeline.workspace import Workspace
from byeglasses.settings import Train

STAGES = read_yaml(ROOT / "dvc.yaml")["stages"]


def stale(workspace):
    return set(json.loads(run(workspace, "dvc", "status", "--json")))


@contextmanager
def restored(file):
    content = file.read_bytes()
    try:
        yield
    finally:
        file.write_bytes(content)


def test_a_second_repro_does_nothing(workspace):
    output = run(workspace, "dvc", "repro")
    assert "Running stage" not in output and "up to date" in output


def test_a_lambda_reruns_training_and_nothing_before(workspace):
    with restored(workspace / "params.yaml"):
        set_params(workspace, {"train.lambdas.identity": 7.0})
        assert stale(workspace) == {"train"}


def test_editing_a_stage_reruns_it_and_nothing_before(workspace):
    with restored(file := workspace / "source/synthesis/frames.py"):
        file.write_text(file.read_text() + "EDITED = True\n")
        found = stale(workspace)
    assert "pool" in found and not found & {"ingest", "align", "parse"}


@pytest.mark.parametrize("stage", ["ingest", "align", "parse", "pool", "synthesize"])
def test_a_stage_lists_the_source_that_it_imports(stage):
    listed = [ROOT / name.replace("${code}", "byeglasses") for name in STAGES[stage]["deps"]]
    imported = provenance.imported_files(f"byeglasses.pipeline.stages.{stage}")
    unlisted = {file.name for file in imported if not any(map(file.is_relative_to, listed))}
    assert unlisted <= provenance.PLUMBING


@pytest.mark.parametrize("stage", ["search", "ablate"])
def test_a_study_lists_the_settings_that_reach_its_trials(stage):
    apart = {"lambdas", "steps", "checkpoint_every", "device", "compile", "weak_extractor"}
    assert {f"train.{field.name}" for field in fields(Train) if field.name not in apart} <= set(
        STAGES[stage]["params"]
    )


def test_dvc_shows_metrics_and_plots(workspace, tmp_path):
    assert "val/removed/fid_tv" in run(workspace, "dvc", "metrics", "show", "--json")
    run(workspace, "dvc", "plots", "show", "--out", tmp_path)
    assert "TAR against FAR" in (tmp_path / "index.html").read_text()


def test_the_final_run_knows_its_data_code_and_results(workspace):
    tracker = client(workspace)
    (final,) = tracker.search_runs(["1"], "attributes.run_name LIKE 'train %'")
    tags, metrics, run_id = final.data.tags, final.data.metrics, final.info.run_id
    lock = read_yaml(workspace / "dvc.lock")["stages"]
    hashes = {out["path"]: out["md5"] for stage in lock.values() for out in stage["outs"]}
    assert all(tags[f"dvc.data/{name}"] == hashes[f"data/{name}"] for name in provenance.TRAINING_DATA)
    assert tags["mlflow.source.git.commit"] == run(workspace, "git", "rev-parse", "HEAD").strip()
    winner = read_json(workspace / "results/search/study.json")["winner"]
    assert float(final.data.params["train.lambdas.identity"]) == winner["lambdas"]["identity"]
    assert read_json(workspace / "results/metrics.json").items() <= metrics.items()
    assert {
        "loss/identity",
        "loss/critic_gan_local",
        "test/removed/fid_tv",
        "synthetic/removed/iou",
    } <= metrics.keys()
    assert not any("tar_1e-5" in name for name in metrics)
    sheets = {sheet.path for sheet in tracker.list_artifacts(run_id, "sheets")}
    assert {"sheets/00000004.jpg", "sheets/00000008.jpg"} <= sheets


def test_the_registered_model_loads_back(workspace, tmp_path, monkeypatch):
    weights = Tracker(Workspace(workspace)).download_weights("models:/byeglasses/latest", tmp_path)
    assert weights.read_bytes() == (workspace / "models/remover.safetensors").read_bytes()
    monkeypatch.chdir(workspace)
    run_id = runs(client(workspace), "ablations")[1][0].info.run_id
    options = ("--remover", run_id, "--detector", "dlib", "--no-mixed")
    assert run_id in succeeds("evaluate", "meglass", meglass(tmp_path / "set"), *options)


def test_a_search_has_one_child_a_trial_and_sees_only_validation(workspace):
    (parent,), children = runs(client(workspace), "lambdas")
    outcomes = {child.info.run_name: child.data.tags["outcome"] for child in children}
    assert len(outcomes) == len(children) == 5
    assert outcomes["00 paper's lambdas"] == "finished" and set(outcomes.values()) <= {"finished", "pruned"}
    assert outcomes[read_json(workspace / "results/search/study.json")["winner"]["name"]] == "finished"
    for child in children:
        assert child.data.tags["mlflow.parentRunId"] == parent.info.run_id
        assert {"val/removed/fid_tv", "val/glasses/dlib/removed/rank1"} <= child.data.metrics.keys()
        assert {name.split("/")[0] for name in child.data.metrics} == {"val", "loss", "synthetic"}


def test_the_report_is_one_page_with_everything(workspace):
    with browser() as page:
        fetched = []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto((workspace / "results/report.html").as_uri())
        text = page.inner_text("body")
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 50)")
    assert all(
        part in text for part in ("pix2pix less C", "Which settings mattered", "ROC", "Grad-CAM", "figure 5")
    )
    assert len([url for url in fetched if not url.startswith("data:")]) == 1


def test_a_report_of_any_runs_and_studies_exports_files(workspace, tmp_path, monkeypatch):
    monkeypatch.chdir(workspace)
    ids = [child.info.run_id for child in runs(client(workspace), "ablations")[1][:2]]
    succeeds("report", "lambdas", "ablations", *ids, "-o", tmp_path)
    assert {file.suffix for file in tmp_path.iterdir()} == {".html", ".csv", ".tex", ".svg", ".png"}
    assert "no study" in fails("report", "nothing", "-o", tmp_path)


def test_the_dashboard_is_on_loopback_and_serves_the_runs(workspace, scratch):
    shutil.copy(workspace / "mlflow.db", scratch)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def listening():
        sockets = (ROOT / "/proc/net/tcp").read_text()
        return re.findall(rf"(\w+):{port:04X} 00000000:0000 0A", sockets)

    with started(scratch, "byeglasses", "dashboard", "--port", port) as server:
        assert wait_for(listening, server) == ["0100007F"]
        query = f"http://127.0.0.1:{port}/api/2.0/mlflow/runs/search"
        assert "pix2pix seed 1" in requests.post(query, json={"experiment_ids": ["1"]}, timeout=90).text


def test_an_unreachable_server_is_reported(scratch, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@127.0.0.1:{closed.getsockname()[1]}")
        message = fails("stage", "train")
    assert "cannot be reached" in message and "secret" not in message


def test_two_runs_in_one_workspace(scratch):
    with Tracker(Workspace(scratch)).final_session():
        assert "already running" in fails("stage", "train")
