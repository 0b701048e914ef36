"""Start a private Ray on this machine, or join a cluster. Nothing may import Ray before `connect`."""

import logging
import os
import secrets
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest.mock import patch

from byeglasses.errors import UserError
from byeglasses.pipeline.study import Resources

_LOOPBACK = "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"  # despite its name, 0 keeps Ray on loopback on Linux too
_TUNE = {
    "RAY_CHDIR_TO_TRIAL_DIR": "0",  # settings hold paths relative to the workspace
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",  # MLflow is the log
    "TUNE_DISABLE_SIGINT_HANDLER": "1",  # the journal is always current, so Ctrl-C can stop at once
    "TUNE_DISABLE_STRICT_METRIC_CHECKING": "1",  # only rungs have an objective
    "RAY_AIR_NEW_OUTPUT": "0",  # its banner would name a scratch folder and count infinite trials
    "TUNE_WARN_THRESHOLD_S": "60",
}


@dataclass(frozen=True)
class Cluster:
    """Where trials run. With no address, on this machine."""

    address: str | None = None
    storage: str | None = None
    autoscale: bool = False  # the workers that a study needs may not have been started yet

    def __post_init__(self) -> None:
        if self.address and not self.storage:
            raise UserError("A cluster needs a storage URI that all its nodes reach: give --storage.")

    @classmethod
    def from_environment(cls) -> "Cluster":
        """For the stages, since where a study runs is no part of its result."""
        address, storage, autoscale = map(
            os.environ.get, ("RAY_ADDRESS", "BYEGLASSES_STORAGE", "BYEGLASSES_AUTOSCALE")
        )
        return cls(address, storage, autoscale == "1")


@contextmanager
def connect(cluster: Cluster) -> Iterator[None]:
    with ExitStack() as stack:
        stack.enter_context(patch.dict(os.environ, _TUNE))
        if cluster.address:
            _join(cluster.address)
        else:
            # Socket paths are limited to 107 bytes, which a deep TMPDIR would pass.
            short = "/tmp" if os.name == "posix" else None
            scratch = tempfile.TemporaryDirectory(prefix="ray", dir=short, ignore_cleanup_errors=True)
            _start(Path(stack.enter_context(scratch)))
        import ray

        stack.callback(ray.shutdown)
        yield


def allot(resources: Resources, cluster: Cluster) -> tuple[dict[str, float], int | None]:
    """What each trial asks Ray for, and how many fit. Ray would wait for ever for what no node has."""
    import ray

    nodes = [node["Resources"] for node in ray.nodes() if node["Alive"]]
    has_gpu = cluster.autoscale or any(node.get("GPU") for node in nodes)
    request = {"CPU": resources.cpus, "GPU": float(has_gpu) if resources.gpus == "auto" else resources.gpus}
    room = sum(
        min(int(node.get(kind, 0) / need + 1e-9) for kind, need in request.items() if need) for node in nodes
    )
    if not room and not cluster.autoscale:
        sizes = "; ".join(f"{node.get('CPU', 0):g} CPUs and {node.get('GPU', 0):g} GPUs" for node in nodes)
        raise UserError(
            f"resources: a trial asks for {request['CPU']:g} CPUs and {request['GPU']:g} GPUs, "
            f"but the nodes have {sizes}."
        )
    return request, None if cluster.autoscale else room


def _start(scratch: Path) -> None:
    if "ray" in sys.modules and os.environ.get(_LOOPBACK) != "0":
        raise UserError(
            f"Ray was imported before {_LOOPBACK}=0 was set, and would listen beyond this machine."
        )
    # A head node probes three clouds' metadata addresses unless its HOME holds this file.
    (scratch / "ray_bootstrap_config.yaml").write_text("{}")
    os.environ |= {_LOOPBACK: "0", "RAY_USAGE_STATS_ENABLED": "0", "RAY_AUTH_MODE": "token"}
    os.environ.setdefault("RAY_AUTH_TOKEN", secrets.token_hex(32))
    with patch.dict(os.environ, HOME=str(scratch), USERPROFILE=str(scratch)):
        import ray

        ray.init("local", include_dashboard=False, logging_level=logging.ERROR, _temp_dir=str(scratch))


def _join(address: str) -> None:
    import ray

    try:
        ray.init(address, logging_level=logging.ERROR)
    except (ConnectionError, ValueError, ray.exceptions.RayError) as error:
        raise UserError(f"The Ray cluster at {address} cannot be joined: {error}") from error
