"""`make gpu-check`: every variant at the paper's size. With BYEGLASSES_CHECK=cpu, a small rehearsal."""

import os
import time

import pytest
import torch
from support import client, run, runs, set_params, started, wait_for, write_yaml

from byeglasses.config import override
from byeglasses.networks.tensors import choose_device
from byeglasses.pipeline.job import Job
from byeglasses.pipeline.workspace import Workspace
from byeglasses.settings import VARIANTS

pytestmark = pytest.mark.gpu
DEVICE = os.environ.get("BYEGLASSES_CHECK", "cuda")
PAPER = {"window": "face", "size": 256, "batch": 16, "width": 64, "critic_width": 64, "identity_share": 1.0}
SIZE = PAPER if DEVICE == "cuda" else {}
PAPER_STEPS = 115_540


def trainer(folder, changes, device):
    settings = override(Workspace(folder).settings(), changes, "gpu-check")
    return Job(Workspace(folder), settings, "check", choose_device(device)).trainer


def test_a_recipe_gives_the_cpus_pair(scratch):
    here, there = (trainer(scratch, {}, device).generate().x.cpu() for device in ("cpu", DEVICE))
    assert (here - there).abs().mean() < 2e-3


@pytest.mark.parametrize("bfloat16", [True, False], ids=["this card", "a card without bfloat16"])
@pytest.mark.parametrize("variant", VARIANTS)
def test_memory_and_hours(scratch, variant, bfloat16, monkeypatch):
    if not bfloat16:
        monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda **_: False)
    one = trainer(scratch, {"train": SIZE | {"variant": variant}}, DEVICE)
    if DEVICE == "cuda":
        torch.cuda.reset_peak_memory_stats()
    assert all(one.train_step()["total"].isfinite() for _ in range(3))
    start = time.perf_counter()
    assert [one.train_step() for _ in range(10)][-1]["total"].isfinite()
    hours = (time.perf_counter() - start) / 10 * PAPER_STEPS / 3600
    memory = torch.cuda.max_memory_allocated() / 2**30
    print(f"\n{variant}: {memory:.1f} GiB, {hours:.1f} h for {PAPER_STEPS} steps")


def test_trials_share_a_card_and_resume_after_a_kill(scratch):
    set_params(scratch, {"train": SIZE | {"trial_steps": 24}})
    write_yaml(
        scratch / "study.yaml", {"variants": [*VARIANTS], "resources": {"gpus": 0.5 * (DEVICE == "cuda")}}
    )
    with started(scratch, "byeglasses", "sweep", "study.yaml") as driver:
        wait_for(lambda: len({f.parent for f in scratch.glob(".byeglasses/runs/*/*.checkpoint")}) > 1, driver)
    run(scratch, "byeglasses", "sweep", "study.yaml")
    _, children = runs(client(scratch), "study")
    assert [(child.info.status, child.data.tags["device"]) for child in children] == [
        ("FINISHED", DEVICE)
    ] * len(VARIANTS)
