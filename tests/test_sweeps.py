"""Studies on a real Ray, with each fault that they promise to survive."""

import signal
import subprocess
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
from support import ROOT, client, fails, run, runs, set_params, started, succeeds, wait_for, write_yaml

from byeglasses.config import override
from byeglasses.files import read_json
from byeglasses.pipeline import provenance
from byeglasses.pipeline.journal import read_journal, write_journal
from byeglasses.pipeline.workspace import Workspace
from byeglasses.settings import Settings

SWEEP = ("byeglasses", "sweep", "study.yaml")
RANGE = {"low": 1, "high": 9}


def written(folder, kind):
    return {file: file.stat().st_mtime_ns for file in folder.glob(f".byeglasses/runs/*/*.{kind}")}


def trials(folder):
    return read_json(folder / "results/studies/study/study.json")["trials"]


@pytest.mark.parametrize("file", sorted((ROOT / "experiments").glob("*.yaml")), ids=lambda file: file.name)
def test_every_committed_study_loads(file, monkeypatch):
    monkeypatch.chdir(ROOT)
    assert "CPUs" in succeeds("sweep", file, "--dry-run")


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"grid": {"pool.drawn": [1, 2]}}, "pool.drawn: the data stages fix it"),
        ({"grid": {"train.widht": [2]}}, "train.widht: unknown key"),
        ({"variants": ["D"]}, "variant must be one of"),
        ({"search": {"space": {"train.lambdas.identity": {"low": 2, "high": 1}}}}, "below high"),
        ({"search": {"space": {"train.batch": RANGE}, "objective": "total"}}, "search.objective"),
        ({"resources": {"gpus": 2}}, "gpus"),
    ],
)
def test_a_bad_study_is_refused_by_key(tmp_path, monkeypatch, study, message):
    monkeypatch.chdir(ROOT)
    assert message in fails("sweep", write_yaml(tmp_path / "study.yaml", study), "--dry-run")


def test_other_data_code_or_settings_are_another_run(monkeypatch):
    data = dict.fromkeys(provenance.TRAINING_DATA, "a")

    def key(changes=None, **hashes):
        return provenance.run_key(override(Settings(), changes or {}, ""), data | hashes)

    assert key() == key({"train.steps": 9, "train.device": "cpu", "evaluate.fid_images": 9})
    others = {key(), key({"train.seed": 1}), key({"synthesize.glare": False}), key(pool="b")}
    source = provenance.imported_files("byeglasses.training.trainer")
    assert {"optics.py", "losses.py", "compact.py"} <= {file.name for file in source}
    monkeypatch.setattr(provenance, "training_code", lambda: "edited")
    assert len(others | {key()}) == 5


def test_a_request_that_no_node_can_meet_fails(scratch):
    write_yaml(scratch / "study.yaml", {"resources": {"cpus": 9999}})
    done = subprocess.run(SWEEP, capture_output=True, text=True, timeout=120)
    assert done.returncode and "asks for 9999 CPUs" in done.stderr and "Traceback" not in done.stderr


def test_ctrl_c_kill_9_and_a_killed_trial_each_cost_one_interval_at_most(scratch):
    search = {"trials": 2, "rungs": 1, "space": {"train.lambdas.identity": RANGE}}
    write_yaml(scratch / "study.yaml", {"settings": {"train.steps": 80}, "search": search})
    kept = {}

    def progressed():
        assert kept.items() <= written(scratch, "losses.json").items()  # no stretch was trained twice
        return len(written(scratch, "losses.json")) > len(kept) + 2

    def note_checkpoints():
        last = {file.parent: file.name for file in sorted(written(scratch, "checkpoint"))}
        kept.update(
            {
                f: at
                for f, at in written(scratch, "losses.json").items()
                if f.name[:8] <= last.get(f.parent, "")[:8]
            }
        )

    for number in (signal.SIGINT, signal.SIGKILL):
        with started(
            scratch, *SWEEP, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler)
        ) as driver:
            wait_for(progressed, driver)
            family = psutil.Process(driver.pid).children(recursive=True)
            listeners = {c.laddr.ip for p in family for c in p.net_connections() if c.status == "LISTEN"}
            assert listeners and listeners <= {"127.0.0.1", "::ffff:127.0.0.1", "::1"}
            driver.send_signal(number)
            assert driver.wait(120) != 0
            assert not [p for p in psutil.wait_procs(family, 90)[1] if p.status() != "zombie"]
        running = [r for group in runs(client(scratch), "study") for r in group if r.info.status == "RUNNING"]
        assert bool(running) == (number == signal.SIGKILL)
        note_checkpoints()
    with started(scratch, *SWEEP) as driver:
        wait_for(progressed, driver)
        family = psutil.Process(driver.pid).children(recursive=True)
        next(p for p in family if any("/runs/" in file.path for file in p.open_files())).kill()
        note_checkpoints()
        assert driver.wait(300) == 0, (scratch / "log.txt").read_text()
    assert kept and kept.items() <= written(scratch, "losses.json").items()
    (parent,), children = runs(tracker := client(scratch), "study")
    assert [r.info.status for r in (parent, *children)] == ["FINISHED"] * 3
    for child in children:
        steps = [point.step for point in tracker.get_metric_history(child.info.run_id, "loss/total")]
        assert sorted(steps) == list(range(1, max(steps) + 1))
    assert trials(scratch)[0]["step"] == 80


def test_a_grown_grid_trains_only_new_cells_and_new_scoring_trains_none(scratch):
    study = {"grid": {"synthesize.glare": [True, False]}, "seeds": [0]}
    write_yaml(scratch / "study.yaml", study)
    run(scratch, *SWEEP)
    first = written(scratch, "safetensors")
    assert len({file.read_bytes() for file in first}) == 2  # the effect reached the pixels
    succeeds(*SWEEP[1:])  # nothing is left to do, so Ray is not even started
    write_yaml(scratch / "study.yaml", study | {"seeds": [0, 1]})
    set_params(scratch, {"evaluate.fid_images": 2})
    run(scratch, *SWEEP)
    assert first.items() < written(scratch, "safetensors").items()
    (_,), children = runs(client(scratch), "study")
    assert [child.data.metrics["val/fid_images"] for child in children] == [2] * 4


def test_a_search_prunes_what_falls_short_of_its_past_and_still_scores_it(scratch):
    search = {"trials": 1, "rungs": 1, "space": {"train.lambdas.identity": RANGE}}
    write_yaml(scratch / "study.yaml", {"search": search})
    run(scratch, *SWEEP)
    # Four steps rank trials by chance, so the first is given a score that no other can reach.
    (journal,) = scratch.glob(".byeglasses/studies/*.json")
    write_journal(journal, [replace(read_journal(journal)[0], rungs=[1e6])])
    write_yaml(scratch / "study.yaml", {"search": search | {"trials": 3}})
    run(scratch, *SWEEP)
    assert [(t["outcome"], t["step"]) for t in trials(scratch)] == [("finished", 4), *[("pruned", 1)] * 2]
    children = runs(client(scratch), "study")[1]
    assert sorted(child.data.tags["outcome"] for child in children) == ["finished", "pruned", "pruned"]
    assert all("val/removed/fid_tv" in child.data.metrics for child in children)


def test_a_diverging_trial_fails_a_grid_but_not_a_search(scratch):
    search = {"trials": 2, "rungs": 0, "space": {"train.learning_rate": {"choices": [1e30]}}}
    write_yaml(scratch / "study.yaml", {"search": search})
    run(scratch, *SWEEP)
    assert [trial["outcome"] for trial in trials(scratch)] == ["finished", "failed"]
    assert {child.info.status for child in runs(client(scratch), "study")[1]} == {"FINISHED", "FAILED"}
    write_yaml(Path("grid.yaml"), {"grid": {"train.learning_rate": [0.002, 1e30]}})
    set_params(scratch, {"ablate.study": "grid.yaml"})
    done = subprocess.run(["byeglasses", "stage", "ablate"], capture_output=True, text=True)
    assert done.returncode and "incomplete" in done.stderr and "diverged" in done.stderr
    assert not Workspace(scratch).result("ablate").exists()
