"""Work that is timed from inside its process, after a warm-up. python -m benchmarks.inside NAME ARGUMENTS"""

import json
import runpy
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from byeglasses import store
from byeglasses.config import override
from byeglasses.faces.geometry import DLIB_CHIP
from byeglasses.faces.photos import open_image
from byeglasses.memory import keep_freed_memory
from byeglasses.networks.recognizers import load_recognizer
from byeglasses.networks.tensors import choose_device
from byeglasses.pipeline.job import Job
from byeglasses.pipeline.workspace import Workspace

Figures = dict[str, Any]
DEVICE = choose_device()
_RUNS, _SECONDS = 3, 6  # at least this many, and for at least this long


def plain_training(file: str, batch: str) -> Figures:
    with DEVICE:
        return _rate(int(batch), runpy.run_path(file)["make_step"](int(batch))[1])


@torch.inference_mode()
def plain_forward(file: str) -> Figures:
    """At whichever batch size suits it best."""
    with DEVICE:
        generator = runpy.run_path(file)["make_step"](1)[0]
        batches = [torch.rand(size, 3, 256, 256) for size in (1, 8)]
    return max((_rate(len(x), lambda x=x: generator(x)) for x in batches), key=lambda found: found["rate"])


def training(batch: str) -> Figures:
    """The trainer that the `train` stage and the trials run, on this workspace's settings."""
    keep_freed_memory()
    workspace = Workspace.here()
    settings = override(workspace.settings(), {"train.batch": int(batch)}, "bench")
    trainer, waits = Job(workspace, settings, "bench", DEVICE).trainer, []
    feed = trainer.feed

    def timed_feed(step: int) -> Any:
        start = _now()
        found = feed(step)
        waits.append(_now() - start)
        return found

    trainer.feed = timed_feed
    figures = _rate(int(batch), trainer.train_step)
    return figures | {"getting_pairs": statistics.median(waits[1:]) * figures["rate"] / int(batch)}


def embeddings(whose: str, folder: str) -> Figures:
    import dlib
    import numpy as np

    images = (open_image(file.read_bytes()) for file in sorted(Path(folder).iterdir()))
    chips = [np.array(image.convert("RGB").resize((DLIB_CHIP.width, DLIB_CHIP.height))) for image in images]
    if whose == "ours":
        embed = load_recognizer("dlib", DEVICE).embed
    else:
        model = dlib.face_recognition_model_v1(str(store.fetch(store.DLIB_RECOGNIZER)))
        embed = model.compute_face_descriptor
    first = np.array(embed(chips[:1]))[0].tolist()
    return _rate(len(chips), lambda: embed(chips), warm=True) | {"first": first}


def _now() -> float:
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def _rate(items: int, call: Callable[[], object], warm: bool = False) -> Figures:
    if not warm:
        call()
    times: list[float] = []
    while len(times) < _RUNS or sum(times) < _SECONDS:
        start = _now()
        call()
        times.append(_now() - start)
    return {"rate": items / statistics.median(times), "runs": len(times)}


if __name__ == "__main__":
    works = {work.__name__: work for work in (plain_training, plain_forward, training, embeddings)}
    print(json.dumps(works[sys.argv[1]](*sys.argv[2:])))
