"""Time a command in a process of its own, with its memory."""

import json
import os
import platform
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

import psutil

ROOT = Path(__file__).parent.parent
_RUNS, _PATIENCE = 5, 20  # repeat up to this often, until this many seconds are spent


@dataclass(frozen=True)
class Timing:
    seconds: float  # the median
    runs: int
    peak_mb: float  # resident, in all of its processes
    private_mb: float  # of that, what is no mapped file
    output: str

    def inner(self) -> dict[str, Any]:
        """What a command of `benchmarks.inside` measured itself."""
        return json.loads(self.output.splitlines()[-1])


def byeglasses(*arguments: object) -> list[str]:
    return [str(Path(sys.executable).with_name("byeglasses")), *map(str, arguments)]


def module(name: str, *arguments: object) -> list[str]:
    return [sys.executable, "-m", f"benchmarks.{name}", *map(str, arguments)]


def once(command: list[str], folder: Path) -> Timing:
    peak = private = 0
    environment = os.environ | {"PYTHONPATH": str(ROOT), "XDG_CACHE_HOME": str(folder / "cache")}
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = psutil.Popen(command, cwd=folder, stdout=output, stderr=errors, env=environment)
        while process.poll() is None:
            with suppress(psutil.Error):
                family = [each.memory_info() for each in (process, *process.children(recursive=True))]
                peak = max(peak, sum(each.rss for each in family))
                private = max(private, sum(each.rss - getattr(each, "shared", 0) for each in family))
                process.wait(min(0.25, 0.002 + (time.perf_counter() - start) / 50))
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if process.returncode:
            raise SystemExit(f"{subprocess.list2cmdline(command)} failed:\n{errors.read()}")
        return Timing(seconds, 1, peak / 1e6, private / 1e6, output.read())


def median(command: list[str], folder: Path, reset: Callable[[], object] = lambda: None) -> Timing:
    runs: list[Timing] = []
    while len(runs) < _RUNS and sum(run.seconds for run in runs) < _PATIENCE:
        reset()
        runs.append(once(command, folder))
    seconds, largest = statistics.median(run.seconds for run in runs), max(runs, key=lambda run: run.peak_mb)
    return Timing(seconds, len(runs), largest.peak_mb, largest.private_mb, runs[-1].output)


def hardware() -> dict[str, Any]:
    import torch

    return {
        "cpu": torch.cpu.get_capabilities().get("cpu_name") or platform.machine(),
        "cores": psutil.cpu_count(),
        "bfloat16": bool(torch.cpu.get_capabilities().get("avx512_bf16")),
        "memory_gb": round(psutil.virtual_memory().total / 1e9),
        "gpu": torch.cuda.get_device_name() if torch.cuda.is_available() else None,
        "python": platform.python_version(),
        **{name: metadata.version(name) for name in ("torch", "onnxruntime", "dlib-bin", "pytorch-fid")},
    }
