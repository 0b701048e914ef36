"""Run a study's open trials on Ray Tune.

Every launch is a new Tuner, fed from the journal. Nothing is unpickled to resume, the space may grow,
and ASHA, which would forget its rungs in a restored Tuner, is told them again.
"""

import tempfile
from types import SimpleNamespace
from typing import Any

from ray import tune
from ray.tune.schedulers import ASHAScheduler, TrialScheduler
from ray.tune.search import Searcher

from byeglasses.pipeline.cluster import Cluster, allot
from byeglasses.pipeline.journal import Trial
from byeglasses.pipeline.ledger import Ledger
from byeglasses.pipeline.worker import Result, Worker

_RETRIES = 3


class _Dispatcher(Searcher):
    """Hands Tune the ledger's next trial, and the ledger Tune's results."""

    def __init__(self, ledger: Ledger) -> None:
        super().__init__("objective", "max")
        self._ledger = ledger
        self._running: dict[str, Trial] = {}

    def __getstate__(self) -> dict[str, Any]:
        return {}  # Tune snapshots its searcher; the journal makes that needless

    def suggest(self, trial_id: str) -> Any:
        if trial := self._ledger.take():
            self._running[trial_id] = trial
            return {"order": self._ledger.start(trial)}
        return None if self._running else Searcher.FINISHED  # a running trial may come back to be scored

    def on_trial_result(self, trial_id: str, result: Result) -> None:
        self._ledger.progress(self._running[trial_id], result)

    def on_trial_complete(self, trial_id: str, result: Result | None = None, error: bool = False) -> None:
        crash = {"error": f"The worker failed {_RETRIES + 1} times; its last error is printed above."}
        self._ledger.end(self._running.pop(trial_id), crash if error or result is None else result)


class _Pruner(ASHAScheduler):
    def __init__(self, ledger: Ledger) -> None:
        study = ledger.study
        assert study.search
        rungs, steps = study.rungs(), study.base.train.steps
        super().__init__(
            "step", "objective", "max", steps, rungs[0], study.search.factor, stop_last_trials=False
        )
        controller: Any = None  # ASHA never looks at it
        for trial in ledger.trials:
            past: Any = SimpleNamespace(trial_id=trial.name)
            self.on_trial_add(controller, past)
            for step, value in zip(rungs, trial.rungs, strict=False):
                super().on_trial_result(controller, past, {"step": step, "objective": value})

    def on_trial_result(self, tune_controller: Any, trial: Any, result: Result) -> str:
        decision = super().on_trial_result(tune_controller, trial, result)
        return decision if trial.config["order"].prunable else TrialScheduler.CONTINUE


def run_trials(ledger: Ledger, cluster: Cluster) -> None:
    request, room = allot(ledger.study.file.resources, cluster)
    ledger.prepare()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        system, root = ledger.storage.location if ledger.storage else (None, scratch)
        tuning = tune.TuneConfig(
            search_alg=_Dispatcher(ledger),
            scheduler=_Pruner(ledger) if ledger.study.rungs() else None,
            num_samples=-1,
            max_concurrent_trials=room,
            reuse_actors=True,
            trial_dirname_creator=lambda trial: trial.trial_id,
        )
        running = tune.RunConfig(
            storage_path=f"{root}/tune",
            storage_filesystem=system,
            failure_config=tune.FailureConfig(max_failures=_RETRIES),
            checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
            verbose=0,
        )
        tune.Tuner(tune.with_resources(Worker, request), tune_config=tuning, run_config=running).fit()
