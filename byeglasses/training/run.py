"""A resumable run: a folder of checkpoints, loss curves and weights, named by step."""

import io
import math
import pickle
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import torch
from torch import Tensor

from byeglasses.errors import DivergedError, UserError
from byeglasses.files import read_json, write_bytes, write_json

FORMAT = 1
_POINTS_PER_CHECKPOINT = 10

Curve = dict[int, dict[str, float]]  # step -> each loss term's mean since the point before


class Steppable(Protocol):
    step: int
    checkpoint_every: int

    def train_step(self) -> dict[str, Tensor]: ...
    def state_dict(self) -> dict[str, Any]: ...
    def load_state_dict(self, state: dict[str, Any]) -> None: ...
    def save_weights(self, path: Path) -> None: ...


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def file(self, step: int, kind: str) -> Path:
        return self.path / f"{step:08}.{kind}"

    def steps(self, kind: str, until: int) -> list[int]:
        found = (int(file.name.partition(".")[0]) for file in self.path.glob(f"[0-9]*.{kind}"))
        return sorted(step for step in found if step <= until)

    def weights(self, step: int) -> Path:
        return self.file(step, "safetensors")

    def curve(self, until: int, after: int = 0) -> Curve:
        parts = (
            read_json(self.file(s, "losses.json")) for s in self.steps("losses.json", until) if s > after
        )
        return {int(step): terms for part in parts for step, terms in part.items() if int(step) > after}


def train(
    trainer: Steppable, folder: RunFolder, until: int, report: Callable[[int], object]
) -> Iterator[int]:
    """Carry on from the last checkpoint to step `until`, and save the weights there.

    Yields the step of each checkpoint. `report` hears of every step, before any checkpoint of it.
    """
    _resume(trainer, folder, until)
    every = trainer.checkpoint_every
    while trainer.step < until:
        start = trainer.step
        curve = _run(trainer, min(until, (start // every + 1) * every), report)
        write_json(folder.file(trainer.step, "losses.json"), curve)
        content = io.BytesIO()  # torch's own writer hides why a write failed
        torch.save({"format": FORMAT, "trainer": trainer.state_dict()}, content)
        write_bytes(folder.file(trainer.step, "checkpoint"), content.getvalue())
        if not folder.weights(start).exists():  # where a run ended, a longer one may later begin
            folder.file(start, "checkpoint").unlink(missing_ok=True)
        yield trainer.step
    trainer.save_weights(folder.weights(until))


def _run(trainer: Steppable, stop: int, report: Callable[[int], object]) -> Curve:
    span = min(100, max(1, trainer.checkpoint_every // _POINTS_PER_CHECKPOINT))
    curve: Curve = {}
    recent: list[Tensor] = []
    while trainer.step < stop:
        terms = trainer.train_step()
        recent.append(torch.stack(list(terms.values())))
        if trainer.step % span == 0 or trainer.step == stop:  # reading a loss makes the host wait for a GPU
            means = curve[trainer.step] = dict(zip(terms, torch.stack(recent).mean(0).tolist(), strict=True))
            recent.clear()
            if broken := [name for name, mean in means.items() if not math.isfinite(mean)]:
                raise DivergedError(
                    f"Training diverged by step {trainer.step}: the loss {broken[0]} is not finite. "
                    "Lower train.learning_rate or the lambdas."
                )
        report(trainer.step)
    return curve


def _resume(trainer: Steppable, folder: RunFolder, until: int) -> None:
    last = max(folder.steps("checkpoint", until), default=0)
    if last <= trainer.step:
        return
    path = folder.file(last, "checkpoint")
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except (RuntimeError, OSError, EOFError, pickle.UnpicklingError) as error:
        raise UserError(
            f"The checkpoint {path} is damaged. Delete it to train that stretch again."
        ) from error
    if saved["format"] > FORMAT:
        raise UserError(f"{path} was written by a newer byeglasses. Upgrade to read it.")
    trainer.load_state_dict(saved["trainer"])
