"""MLflow. Only the driver writes, and it finds a run by its key before it makes one, so none is doubled."""

import os
import platform
import shutil
import tempfile
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict
from pathlib import Path

from filelock import FileLock, Timeout
from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag
from mlflow.exceptions import MlflowException

from byeglasses.config import flatten
from byeglasses.errors import UserError
from byeglasses.files import fingerprint
from byeglasses.pipeline.provenance import DataHashes, git_tags, training_code
from byeglasses.pipeline.server import check_reachable, tracking_uri
from byeglasses.pipeline.workspace import Workspace
from byeglasses.settings import Settings
from byeglasses.training.run import RunFolder

EXPERIMENT = MODEL = "byeglasses"
WEIGHTS = "remover.safetensors"
_STATUS = {"finished": "FINISHED", "pruned": "FINISHED", "failed": "FAILED", "interrupted": "KILLED"}


class Tracker:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace, uri = workspace, tracking_uri(workspace)
        check_reachable(uri)
        self._creating = FileLock(workspace.state("mlflow.lock"))  # or two processes race to make one thing
        with self._creating:
            self.client = MlflowClient(uri, uri)
            experiment = self.client.get_experiment_by_name(EXPERIMENT)
            # A server keeps artifacts where it was told to. A database would use the current folder.
            artifacts = None if uri.startswith("http") else (workspace.home / "mlartifacts").as_uri()
            self.experiment = (
                experiment.experiment_id
                if experiment
                else self.client.create_experiment(EXPERIMENT, artifacts)
            )
        self._tags = git_tags(workspace) | {"code.training": training_code()}
        if name := os.environ.get("DVC_EXP_NAME"):
            self._tags["dvc.experiment"] = name

    @contextmanager
    def session(self, name: str) -> Iterator[None]:
        """Hold the workspace's lock on `name`. No run opened inside stays running, even after `kill -9`."""
        self._tags["owner"] = owner = fingerprint(platform.node(), str(self.workspace.home), name)
        queued = self.workspace.home != self.workspace.root  # then it waits its turn
        try:
            lock = FileLock(self.workspace.state(f"{fingerprint(name)}.lock")).acquire(-1 if queued else 0)
        except Timeout:
            raise UserError(
                f"'{name}' is already running in this workspace. Wait for it, or stop it."
            ) from None
        with lock:
            self._close_all(owner, "interrupted")
            try:
                yield
            except Exception:
                self._close_all(owner, "failed")
                raise
            finally:
                self._close_all(owner, "interrupted")

    def final_session(self) -> AbstractContextManager[None]:
        """For the workspace's own model. Each queued experiment has one, so they train side by side."""
        copy = self.workspace.root.relative_to(self.workspace.home)
        return self.session(f"train {copy.name}".strip())

    def get(self, run_id: str) -> Run:
        try:
            return self.client.get_run(run_id)
        except MlflowException as error:
            raise UserError(f"{run_id} is no study in results/ and no run in MLflow.") from error

    def find(self, key: str) -> Run | None:
        return next(
            iter(self.client.search_runs([self.experiment], f"tags.key = '{key}'", max_results=1)), None
        )

    def open(self, key: str, name: str, settings: Settings, data: DataHashes, tags: Mapping[str, str]) -> str:
        """The id of the run with this key, new or carried on, now marked as running."""
        if run := self.find(key):
            self.client.update_run(run.info.run_id, "RUNNING")
            self.tag(run.info.run_id, {"outcome": "running", "owner": self._tags["owner"]})
        else:
            first = (
                self._tags
                | {f"dvc.data/{n}": md5 for n, md5 in data.items()}
                | {"key": key, "outcome": "running"}
            )
            run = self.client.create_run(self.experiment, tags=first | dict(tags), run_name=name)
        if not run.data.params:
            # Params cannot change, so what a rescoring may change stays out of them.
            sections = {
                n: asdict(getattr(settings, n)) for n in ("ingest", "align", "pool", "synthesize", "train")
            }
            self.client.log_batch(
                run.info.run_id, params=[Param(k, str(v)) for k, v in flatten(sections).items()]
            )
        self.client.log_dict(run.info.run_id, asdict(settings), "settings.json")
        return run.info.run_id

    def close(self, run_id: str, outcome: str) -> None:
        self.tag(run_id, {"outcome": outcome})
        self.client.set_terminated(run_id, _STATUS[outcome])

    def tag(self, run_id: str, tags: Mapping[str, str]) -> None:
        self.client.log_batch(run_id, tags=[RunTag(key, value) for key, value in tags.items()])

    def log(self, run_id: str, by_step: Mapping[int, Mapping[str, float]], prefix: str = "") -> None:
        now = int(time.time() * 1000)
        metrics = [
            Metric(prefix + k, v, now, step) for step, values in by_step.items() for k, v in values.items()
        ]
        self.client.log_batch(run_id, metrics=metrics)

    def log_progress(self, run_id: str, folder: RunFolder, step: int) -> None:
        """Bring the loss curves and the sheets up to `step`, with no point logged twice."""
        logged = int(self.client.get_run(run_id).data.tags.get("step", 0))
        if step > logged:
            for drawn in folder.steps("jpg", step):
                if drawn > logged:
                    self.client.log_artifact(run_id, str(folder.file(drawn, "jpg")), "sheets")
            self.log(run_id, folder.curve(step, after=logged), "loss/")
            self.tag(run_id, {"step": str(step)})

    def log_weights(self, run_id: str, weights: Path) -> None:
        with tempfile.TemporaryDirectory() as folder:
            self.client.log_artifact(run_id, shutil.copyfile(weights, f"{folder}/{WEIGHTS}"), "model")

    def register(self, run_id: str) -> str:
        """Put the run's weights, a folder of safetensors, in the model registry. Return their URI."""
        with self._creating:
            if not self.client.search_registered_models(f"name = '{MODEL}'"):
                self.client.create_registered_model(MODEL)
        versions = self.client.search_model_versions(f"name = '{MODEL}' and run_id = '{run_id}'")
        source = f"{self.client.get_run(run_id).info.artifact_uri}/model"
        version = versions[0] if versions else self.client.create_model_version(MODEL, source, run_id)
        return f"models:/{MODEL}/{version.version}"

    def download_weights(self, reference: str, folder: Path) -> Path:
        """`reference` is a run's id, `models:/NAME/VERSION` or `models:/NAME/latest`."""
        try:
            run_id = self._registered_run(reference) if reference.startswith("models:/") else reference
            return Path(self.client.download_artifacts(run_id, f"model/{WEIGHTS}", str(folder)))
        except (MlflowException, ValueError, OSError) as error:
            raise UserError(f"MLflow has no weights for {reference}.") from error

    def _registered_run(self, uri: str) -> str:
        name, version = uri.removeprefix("models:/").split("/")
        if version == "latest":
            version = str(max(int(v.version) for v in self.client.get_registered_model(name).latest_versions))
        return str(self.client.get_model_version(name, version).run_id)

    def _close_all(self, owner: str, outcome: str) -> None:
        for run in self.client.search_runs(
            [self.experiment], f"tags.owner = '{owner}' and status = 'RUNNING'"
        ):
            self.close(run.info.run_id, outcome)
