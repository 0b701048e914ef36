"""What several test files share: small data sets, and commands run as a user runs them."""

import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path

import matplotlib
import numpy as np
from click.testing import CliRunner
from mlflow import MlflowClient
from PIL import Image
from ruamel.yaml import YAML

from byeglasses.cli import main
from byeglasses.config import assign, read_yaml
from byeglasses.datasets import orl
from byeglasses.faces.photos import read_photo

ROOT = Path(__file__).parent.parent
TINY = {
    "pool.drawn": 24,
    "synthesize": {"pairs": 64, "val_pairs": 4},
    "train": {"size": 64, "width": 2, "critic_width": 2, "batch": 2, "identity_share": 0.5},
    "train.steps": 8,
    "train.trial_steps": 4,
    "train.checkpoint_every": 4,
    "evaluate": {"fid_images": 3, "resamples": 20},
}


def cli(*arguments):
    """In this process, where a traceback fails the test."""
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False)


def succeeds(*arguments):
    result = cli(*arguments)
    assert result.exit_code == 0, result.output
    return result.output


def fails(*arguments):
    result = cli(*arguments)
    assert result.exit_code != 0, result.output
    return result.output


def run(folder, *command, **environment):
    done = subprocess.run(
        [*map(str, command)], cwd=folder, capture_output=True, text=True, env=os.environ | environment
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout + done.stderr


@contextmanager
def started(folder, *command, **options):
    """A process group, all of which is gone afterwards."""
    with (folder / "log.txt").open("a") as log:
        process = subprocess.Popen(
            [*map(str, command)], cwd=folder, stdout=log, stderr=log, start_new_session=True, **options
        )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def wait_for(condition, process, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert process.poll() is None, f"{process.args} ended early"
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found


def write_yaml(path, content):
    YAML().dump(content, path)
    return path


def set_params(workspace, changes):
    params = read_yaml(workspace / "params.yaml")
    assign(params, changes)
    write_yaml(workspace / "params.yaml", params)


def copy_data(workspace, target):
    """A workspace with the same data and cache, and no runs."""
    shutil.copytree(workspace / "data", target / "data")
    shutil.copy(workspace / "params.yaml", target)
    (target / ".byeglasses").mkdir()
    shutil.copy(workspace / ".byeglasses/cache.db", target / ".byeglasses")
    return target


def client(workspace):
    return MlflowClient(uri := f"sqlite:///{workspace / 'mlflow.db'}", uri)


def runs(tracker, study):
    """The study's parent runs and their children."""
    experiment = tracker.get_experiment_by_name("byeglasses").experiment_id
    found = tracker.search_runs([experiment], f"tags.study = '{study}'")
    children = [run for run in found if "mlflow.parentRunId" in run.data.tags]
    return [run for run in found if run not in children], children


@cache
def _orl():
    return orl.SampleArchive(orl.sample_folder())


def face(person, number):
    return read_photo(_orl().read(f"s{person}/{number}.pgm"))


def save(path, pixels, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path, **options)
    return path


def hopper():
    """A public-domain portrait with glasses."""
    return np.array(Image.open(Path(matplotlib.get_data_path(), "sample_data", "grace_hopper.jpg")))


def meglass(folder, people=(4, 7, 13, 17, 19, 20)):
    """ORL people in MeGlass's layout."""
    lists = {}
    for person in people:
        worn = orl.GLASSES[person]
        bare = [number for number in range(1, 11) if number not in worn]
        for kind, numbers in (("no_glass", bare), ("black_glass", worn)):
            for split, number in zip(("gallery", "probe"), numbers, strict=False):
                name = f"{person}@N00_identity_1@{number}_0.jpg"
                save(folder / "MeGlass_120x120" / name, face(person, number), quality=95)
                lists.setdefault(f"{split}_{kind}.txt", []).append(name)
    for number, (file, names) in enumerate(lists.items()):
        (folder / file).write_text("\n".join(names[number:] + names[:number]))  # each in its own order
    return folder


def rof(folder):
    """ORL people in ROF's layout, with a dark bar for sunglasses and a pale one for a mask."""
    for person in (1, 3, 5):
        for number in range(1, 5):
            save(folder / f"images/neutral/p{person}/{number}.jpg", face(person, number))
        for kind, rows, grey in (
            ("sunglasses", np.s_[44:57, 16:76], 20),
            ("masked", np.s_[76:100, 24:68], 170),
        ):
            covered = face(person, 5)
            covered[rows] = grey
            save(folder / f"images/{kind}/p{person}_wearing_{kind}/1.jpg", covered)
    return folder


@contextmanager
def browser():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("google-chrome")
    assert program, "These tests need Chromium on PATH."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=["--disable-quic"]).new_page()


BIN = Path(sys.executable).parent
