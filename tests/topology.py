"""PostgreSQL, S3, MLflow, a DVC remote, and a Ray head with two workers that share no disk with it.

test_infra.py runs this as root, in a network namespace of its own.
"""

import os
import secrets
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import s3fs
from mlflow import MlflowClient
from support import run, runs, started, wait_for, write_yaml

from byeglasses.files import file_hash
from byeglasses.store import cache_folder

HEAD, STEPS = "10.77.0.1", 160


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex((HEAD, port)) == 0


def serve(stack, folder, port, *command, **options):
    folder.mkdir(exist_ok=True)
    server = stack.enter_context(started(folder, *command, **options))
    wait_for(lambda: listening(port), server)


def start_services(stack, root):
    password, database = secrets.token_hex(8), root / "postgres"
    programs = Path(shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"))).parent
    database.mkdir()
    shutil.chown(database, "nobody")  # PostgreSQL refuses to run as root
    (database / "password").write_text(password)
    create = [programs / "initdb", "data", "-U", "mlflow", "--pwfile", "password", "-A", "scram-sha-256"]
    subprocess.run(create, cwd=database, user="nobody", check=True, capture_output=True)
    serve(stack, database, 5432, programs / "postgres", "-D", "data", "-h", "*", "-k", "", user="nobody")
    storage = ("-dir=.", f"-ip={HEAD}", "-s3", "-master.volumeSizeLimitMB=64", "-volume.max=50")
    serve(stack, root / "s3", 8333, "weed", "server", *storage)
    s3fs.S3FileSystem().makedirs("byeglasses", exist_ok=True)
    options = ["--backend-store-uri", f"postgresql+psycopg2://mlflow:{password}@127.0.0.1/postgres"]
    options += ["--artifacts-destination", "s3://byeglasses/mlflow", "--host", HEAD, "--workers", "1"]
    serve(stack, root / "mlflow", 5000, "mlflow", "server", *options)


def start_worker(stack, root, number):
    """In its own network, process and mount namespaces, with an empty folder over the head's files."""
    name, address, folder = f"worker{number}", f"10.77.0.{1 + number}", root / f"worker{number}"
    folder.mkdir()
    for command in (
        f"netns add {name}",
        f"link add {name} type veth peer name eth0 netns {name}",
        f"link set {name} master bridge0 up",
        f"-n {name} address add {address}/24 dev eth0",
        f"-n {name} link set eth0 up",
        f"-n {name} link set lo up",
    ):
        run(root, "ip", *command.split())
    script = 'mount -t tmpfs none "$0" && cd "$0" && mkdir home'
    script += ' && echo {} > home/ray_bootstrap_config.yaml && exec "$@"'
    ray = f"ray start --block --address={HEAD}:6379 --node-ip-address={address} --num-cpus=1 --num-gpus=1"
    apart = f"ip netns exec {name} unshare --pid --fork --kill-child --mount-proc sh -c"
    return stack.enter_context(
        started(folder, *apart.split(), script, root, *ray.split(), "--object-store-memory=100000000")
    )


def check_study(stack, root, workspace):
    head = f"ray start --block --head --node-ip-address={HEAD} --num-cpus=0 --include-dashboard=false"
    serve(
        stack, root / "head", 6379, *head.split(), f"--temp-dir={root}/ray", "--object-store-memory=100000000"
    )
    doomed, _ = (start_worker(stack, root, number) for number in (1, 2))
    logs = [root / f"worker{number}/log.txt" for number in (1, 2)]
    wait_for(lambda: all("Ray runtime started" in log.read_text() for log in logs), doomed)
    study = {"settings": {"train": {"steps": STEPS, "checkpoint_every": 10}}, "seeds": [0, 1]}
    write_yaml(workspace / "study.yaml", study | {"resources": {"gpus": 0.5}})
    cluster = ("--address", f"{HEAD}:6379", "--storage", "s3://byeglasses/studies")
    with started(workspace, "byeglasses", "sweep", "study.yaml", *cluster) as driver:
        wait_for(lambda: len(list(workspace.glob(".byeglasses/runs/*/00000020.losses.json"))) == 2, driver)
        assert not list(workspace.glob(".byeglasses/runs/*/*.safetensors")), "both must be mid-trial"
        doomed.kill()
        s3 = s3fs.S3FileSystem(use_listings_cache=False)
        before = {name: s3.modified(name) for name in s3.glob("byeglasses/studies/runs/*/*.losses.json")}
        assert driver.wait(600) == 0
    assert before == {name: s3.modified(name) for name in before}
    (parent,), children = runs(tracker := MlflowClient(), "study")
    assert [found.info.status for found in (parent, *children)] == ["FINISHED"] * 3
    for child in children:
        assert [p.step for p in tracker.get_metric_history(child.info.run_id, "loss/total")] == [
            *range(1, STEPS + 1)
        ]
    assert len(s3.glob("byeglasses/mlflow/**/remover.safetensors")) == 2


def check_dvc(workspace):
    def hashes():
        return {file: file_hash(file) for file in workspace.glob("data/*/*.arrow")}

    before = hashes()
    for command in ("init --no-scm", "remote add --default s3 s3://byeglasses/dvc", "add data", "push"):
        run(workspace, "dvc", *command.split())
    for folder in ("data", ".dvc/cache"):
        shutil.rmtree(workspace / folder)
    run(workspace, "dvc", "pull")
    assert before and hashes() == before


def main(root):
    root.chmod(0o755)
    shutil.copytree(cache_folder() / "models", root / "models")
    (root / "home").mkdir()
    (root / "home/ray_bootstrap_config.yaml").write_text("{}")  # keeps Ray from probing metadata addresses
    for name in [
        name for name in os.environ if name.lower().endswith("_proxy") or name.startswith(("XDG_", "RAY_"))
    ]:
        del os.environ[name]
    os.environ |= {
        name: secrets.token_hex(16)
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "RAY_AUTH_TOKEN")
    }
    os.environ |= {
        "HOME": str(root / "home"),
        "BYEGLASSES_MODELS": str(root / "models"),
        "AWS_ENDPOINT_URL": f"http://{HEAD}:8333",
        "AWS_DEFAULT_REGION": "us-east-1",
        "AWS_EC2_METADATA_DISABLED": "true",
        "MLFLOW_TRACKING_URI": f"http://{HEAD}:5000",
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
        "RAY_AUTH_MODE": "token",
        "RAY_USAGE_STATS_ENABLED": "0",
    }
    run(root, "mount", "-t", "tmpfs", "none", "/run")  # the names of our namespaces stay ours
    for command in (
        "link set lo up",
        "link add bridge0 type bridge",
        f"address add {HEAD}/24 dev bridge0",
        "link set bridge0 up",
    ):
        run(root, "ip", *command.split())
    with ExitStack() as stack:
        start_services(stack, root)
        check_study(stack, root, root / "ws")
        check_dvc(root / "ws")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
