"""Where MLflow keeps its runs, and its web interface."""

import os
import subprocess
import sys
from urllib.parse import urlsplit

import requests

from byeglasses.errors import UserError
from byeglasses.pipeline.workspace import Workspace


def tracking_uri(workspace: Workspace) -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{(workspace.home / 'mlflow.db').as_posix()}"


def check_reachable(uri: str) -> None:
    """MLflow's client retries for minutes, which looks like a hang."""
    if uri.startswith("http"):
        try:
            requests.get(f"{uri.rstrip('/')}/health", timeout=4, verify=_verify())
        except requests.RequestException as error:
            address = urlsplit(uri).netloc.rpartition("@")[2]  # without any password
            raise UserError(
                f"The MLflow server at {address} cannot be reached. Start it, or unset MLFLOW_TRACKING_URI."
            ) from error


def dashboard(workspace: Workspace, port: int) -> int:
    """Serve this workspace's runs on loopback until interrupted."""
    uri = tracking_uri(workspace)
    if uri.startswith("http"):
        raise UserError("MLFLOW_TRACKING_URI names a server, which is its own dashboard. Open that address.")
    print(f"MLflow is starting at http://127.0.0.1:{port}", flush=True)
    options = ["--backend-store-uri", uri, "--host", "127.0.0.1", "--port", str(port), "--workers", "1"]
    quiet = os.environ | {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"}
    return subprocess.call(
        [sys.executable, "-m", "mlflow", "server", *options], cwd=workspace.root, env=quiet
    )


def _verify() -> str | bool:
    """Trust what MLflow's client is told to trust."""
    if os.environ.get("MLFLOW_TRACKING_INSECURE_TLS", "").lower() in ("true", "1"):
        return False
    return os.environ.get("MLFLOW_TRACKING_SERVER_CERT_PATH", True)
