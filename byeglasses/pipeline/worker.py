"""A trial as a Ray worker runs it. Its state is the run's folder, so Tune's own checkpoints are not used."""

import os
from collections.abc import Generator
from dataclasses import replace
from typing import Any

import cv2
import ray
import torch
from ray import tune

from byeglasses.errors import DivergedError, UserError
from byeglasses.memory import keep_freed_memory
from byeglasses.networks.tensors import choose_device
from byeglasses.pipeline.job import Job
from byeglasses.pipeline.order import Order
from byeglasses.pipeline.provenance import scoring_code, training_code
from byeglasses.pipeline.storage import relocated

Result = dict[str, Any]


class Worker(tune.Trainable):
    """Each `step` ends at a checkpoint, so a pruned trial stops exactly at its rung."""

    def setup(self, config: dict[str, Order]) -> None:
        threads = max(1, int(ray.get_runtime_context().get_assigned_resources().get("CPU", 1)))
        keep_freed_memory()
        torch.set_num_threads(threads)
        cv2.setNumThreads(threads)
        self._work = _work(config["order"], choose_device("auto" if ray.get_gpu_ids() else "cpu"))

    def step(self) -> Result:
        try:
            return next(self._work)
        except UserError as error:  # anything else reaches Tune, which tries again, perhaps on another node
            return {"error": str(error), "diverged": isinstance(error, DivergedError), "done": True}

    def cleanup(self) -> None:
        self._work.close()

    def reset_config(self, new_config: dict[str, Order]) -> bool:
        self.cleanup()
        self.setup(new_config)
        return True


def _work(order: Order, device: torch.device) -> Generator[Result, None, None]:
    if order.code != (training_code(), scoring_code()):
        raise UserError(
            "A worker's byeglasses differs from the driver's. Install the same code on every node."
        )
    workspace, settings, parcel = order.workspace, order.settings, order.parcel
    if parcel:
        workspace = parcel.unpack()
        settings = relocated(settings, workspace)
    else:
        os.environ["HOME"] = order.home  # the private one is only for Ray's head processes
    job = Job(workspace, settings, order.run_key, device)
    if parcel:
        parcel.storage.pull(job.folder, checkpoints=True)

    def saved(result: Result) -> Result:
        if parcel:
            parcel.storage.push(job.folder)
        return result | {"device": device.type}

    judge = replace(settings.evaluate, recognizers=(settings.evaluate.recognizers[order.judge],))
    for stop in (*order.rungs, order.until):
        yield from (saved({"step": step}) for step in job.train_to(stop) if step < stop)
        if stop < order.until:
            quick = Job(workspace, replace(settings, evaluate=judge), order.run_key, device)
            yield saved(
                {"step": stop, "objective": quick.score(stop, "rung", order.score_key)[order.objective]}
            )
    job.score(order.until, order.scope, order.score_key)
    yield saved({"step": order.until, "done": True})
