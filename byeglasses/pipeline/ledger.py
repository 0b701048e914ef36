"""The driver's view of a study: which trials are open, and their record in the journal and in MLflow."""

from collections import deque
from dataclasses import asdict
from pathlib import Path
from typing import Any

from byeglasses.errors import UserError
from byeglasses.files import fingerprint, read_json
from byeglasses.networks.tensors import choose_device
from byeglasses.pipeline import provenance
from byeglasses.pipeline.bench import Bench, Scope
from byeglasses.pipeline.job import run_folder, scores_file
from byeglasses.pipeline.journal import Trial, read_journal, write_journal
from byeglasses.pipeline.order import Order
from byeglasses.pipeline.storage import Parcel, Storage, pack
from byeglasses.pipeline.study import Study, cell_name, search_name
from byeglasses.pipeline.suggest import suggest
from byeglasses.pipeline.tracking import Tracker
from byeglasses.training.run import RunFolder


class Ledger:
    def __init__(self, study: Study, tracker: Tracker, storage: Storage | None) -> None:
        self.study, self.tracker, self.storage, self.workspace = study, tracker, storage, tracker.workspace
        self.scope: Scope = "search" if study.search else "ablation"
        self._data = provenance.data_hashes(self.workspace)
        self._score_key = provenance.score_key(study.base, self._data)
        self._parcel: Parcel | None = None
        self._open_runs: dict[str, str] = {}

        # More variants, seeds or trials extend a study. Other data, code or settings make a new one.
        space = study.search and asdict(study.search) | {"trials": None}
        self._key = fingerprint(
            study.name, provenance.run_key(study.base, self._data), study.base.train.steps, space
        )
        self._journal = self.workspace.state("studies") / f"{self._key}.json"
        self.run_id = tracker.open(self._key, study.name, study.base, self._data, {"study": study.name})

        self.trials = (
            read_journal(self._journal) if study.search else [Trial(cell_name(c), c) for c in study.cells()]
        )
        self._queue = deque(trial for trial in self.trials if not self._settle_from_disk(trial))

    @property
    def has_work(self) -> bool:
        return bool(self._queue) or self._wants_more()

    def prepare(self) -> None:
        """Measure the original photos once for all trials, and send remote workers what they need."""
        base = self.study.base
        bench = Bench(self.workspace, base.evaluate, base.align.detector, choose_device())
        baseline = bench.score(None, self.scope).metrics
        self.tracker.log(self.run_id, {0: baseline})
        if self.study.search and self.study.objective.replace("/removed/", "/original/") not in baseline:
            raise UserError(
                f"study {self.study.name}: the validation people are too few to give {self.study.objective}. "
                "A search needs named people with and without glasses; or set search.enabled to false."
            )
        if self.storage:
            space = self.study.search.space if self.study.search else {}
            choices = [{key: value} for key, limits in space.items() for value in limits.choices]
            variations = [{}, *choices, *(trial.changes for trial in self.trials)]
            self._parcel = pack(self.workspace, self.storage, [*map(self.study.settings, variations)])

    def take(self) -> Trial | None:
        if self._queue:
            return self._queue.popleft()
        if not self._wants_more():
            return None
        changes = suggest(self.study, self.trials)
        self.trials.append(Trial(search_name(len(self.trials), changes), changes))
        self._save()
        return self.trials[-1]

    def start(self, trial: Trial) -> Order:
        settings, pruned = self.study.settings(trial.changes), trial.outcome == "pruned"
        if not pruned:
            trial.outcome, trial.error = "pending", None
        self._open(trial)
        if self.storage:  # work done on this machine before counts too
            self.storage.push(self.folder(trial))
        return Order(
            settings,
            self.folder(trial).path.name,
            until=self._length(trial),
            rungs=() if pruned else tuple(self.study.rungs()[len(trial.rungs) :]),
            prunable=trial is not self.trials[0],
            objective=self.study.objective,
            judge=settings.evaluate.recognizers.index(self.study.judge),
            scope=self.scope,
            score_key=self._score_key,
            code=(provenance.training_code(), provenance.scoring_code()),
            workspace=self.workspace,
            home=str(Path.home()),
            parcel=self._parcel,
        )

    def progress(self, trial: Trial, result: dict[str, Any]) -> None:
        run_id, folder = self._open(trial), self.folder(trial)
        trial.step = result["step"]
        if self.storage:
            self.storage.pull(folder, checkpoints=False)
        self.tracker.log_progress(run_id, folder, trial.step)
        self.tracker.tag(run_id, {"device": result["device"]})
        if "objective" in result and self.study.rungs().index(trial.step) == len(trial.rungs):
            trial.rungs.append(result["objective"])
            self.tracker.log(run_id, {trial.step: {self.study.objective: result["objective"]}})
        self._save()
        print(f"{self.study.name}: {trial.name}: step {trial.step} of {self._length(trial)}", flush=True)

    def end(self, trial: Trial, result: dict[str, Any]) -> None:
        if "error" in result:
            trial.outcome, trial.error, trial.diverged = (
                "failed",
                result["error"],
                result.get("diverged", False),
            )
            self._fail(trial)
        elif "objective" in result:  # stopped at a rung: it comes round once more, to be scored in full
            trial.outcome = "pruned"
            self.progress(trial, result)
            self._queue.appendleft(trial)
        else:
            self.progress(trial, result)
            self._settle_from_disk(trial)
        self._save()
        if trial.outcome != "pruned" or "objective" in result:
            print(f"{self.study.name}: {trial.name}: {trial.outcome}. {trial.error or ''}", flush=True)

    def folder(self, trial: Trial) -> RunFolder:
        return run_folder(self.workspace, provenance.run_key(self.study.settings(trial.changes), self._data))

    def metrics(self, trial: Trial) -> dict[str, float] | None:
        file = scores_file(self.folder(trial), self._length(trial), self.scope, self._score_key)
        return read_json(file) if file.exists() else None

    def _settle_from_disk(self, trial: Trial) -> bool:
        """Close a trial whose result exists, from any launch. False if it still needs a worker."""
        if trial.diverged:
            self._fail(trial)
            return True
        metrics = self.metrics(trial)
        if metrics is None or (trial.outcome != "pruned" and len(trial.rungs) < len(self.study.rungs())):
            return False
        trial.step = self._length(trial)
        if trial.outcome != "pruned":
            trial.outcome, trial.objective = "finished", metrics.get(self.study.objective)
        run = self.tracker.find(self._trial_key(trial))
        if not run or (run.data.tags.get("scored"), run.data.tags["outcome"]) != (
            self._score_key,
            trial.outcome,
        ):
            run_id, folder = self._open(trial), self.folder(trial)
            self.tracker.log_progress(run_id, folder, trial.step)
            self.tracker.log(run_id, {trial.step: metrics})
            self.tracker.log_weights(run_id, folder.weights(trial.step))
            self.tracker.tag(run_id, {"scored": self._score_key})
            self.tracker.close(self._open_runs.pop(trial.name), trial.outcome)
        return True

    def _fail(self, trial: Trial) -> None:
        self.tracker.tag(self._open(trial), {"error": str(trial.error)})
        self.tracker.close(self._open_runs.pop(trial.name), "failed")

    def _open(self, trial: Trial) -> str:
        if trial.name not in self._open_runs:
            settings = self.study.settings(trial.changes)
            tags = {
                "variant": settings.train.variant,
                "seed": str(settings.train.seed),
                "study": self.study.name,
            }
            tags["mlflow.parentRunId"] = self.run_id
            self._open_runs[trial.name] = self.tracker.open(
                self._trial_key(trial), trial.name, settings, self._data, tags
            )
        return self._open_runs[trial.name]

    def _trial_key(self, trial: Trial) -> str:
        return fingerprint(self._key, trial.name, self.folder(trial).path.name)

    def _length(self, trial: Trial) -> int:
        if trial.outcome == "pruned":
            return self.study.rungs()[len(trial.rungs) - 1]
        return self.study.settings(trial.changes).train.steps

    def _wants_more(self) -> bool:
        return bool(self.study.search and len(self.trials) < self.study.search.trials)

    def _save(self) -> None:
        if self.study.search:  # a grid's progress is all in its runs' folders
            write_journal(self._journal, self.trials)
