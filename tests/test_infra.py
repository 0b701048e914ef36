"""The files of infra/, each against its own tool or schema, and their topology with real processes."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

import jsonschema
import kubernetes_validate
import pytest
from support import ROOT, copy_data, set_params

from byeglasses.config import read_yaml

SECRETS = dict.fromkeys(("POSTGRES_PASSWORD", "AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"), "chosen")


def test_the_cluster_file_fits_rays_schema():
    schema = Path(metadata.distribution("ray").locate_file("ray/autoscaler/ray-schema.json"))
    cluster = read_yaml(ROOT / "infra/ray-cluster.yaml")
    jsonschema.validate(cluster, json.loads(schema.read_text()))
    assert cluster["available_node_types"]["gpu"]["min_workers"] == 0


def test_the_jobs_pods_fit_kubernetes_schema():
    cluster = read_yaml(ROOT / "infra/rayjob.yaml")["spec"]["rayClusterSpec"]
    assert cluster["rayVersion"] == metadata.version("ray")
    for group in (cluster["headGroupSpec"], *cluster["workerGroupSpecs"]):
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "ray"}} | group["template"]
        kubernetes_validate.validate(pod, kubernetes_validate.utils.latest_version(), strict=True)


@pytest.mark.cluster
def test_compose_needs_every_password_and_opens_loopback_only():
    def config(secrets):
        program = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
        command = [
            *program,
            "--env-file",
            os.devnull,
            "-f",
            ROOT / "infra/compose.yaml",
            "config",
            "--format",
            "json",
        ]
        return subprocess.run(
            command, env={"PATH": os.environ["PATH"]} | secrets, capture_output=True, text=True
        )

    services = json.loads(config(SECRETS).stdout)["services"].values()
    assert {port["host_ip"] for service in services for port in service.get("ports", [])} == {"127.0.0.1"}
    assert all(name in config(SECRETS | {name: ""}).stderr for name in SECRETS)


@pytest.mark.cluster
def test_a_study_survives_the_loss_of_a_node(workspace):
    # The new network namespace has no route out, and every process in it ends with the script.
    isolated = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:  # short, for Ray's sockets
        set_params(copy_data(workspace, Path(folder, "ws")), {"train.lambdas": {}})
        done = subprocess.run([*isolated, sys.executable, ROOT / "tests/topology.py", folder], timeout=900)
        logs = [f"{log}:\n{log.read_text()[-3000:]}" for log in Path(folder).glob("*/log.txt")]
    assert done.returncode == 0, "\n".join(logs)
