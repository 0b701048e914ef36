"""Run or resume a study, and write what it found."""

import shutil
from dataclasses import asdict
from pathlib import Path
from typing import Any

from byeglasses.errors import UserError
from byeglasses.files import atomic, write_csv, write_json
from byeglasses.pipeline.cluster import Cluster, connect
from byeglasses.pipeline.ledger import Ledger
from byeglasses.pipeline.storage import Storage
from byeglasses.pipeline.study import Study, load_study
from byeglasses.pipeline.tracking import Tracker
from byeglasses.pipeline.workspace import Workspace
from byeglasses.settings import Settings, StudyStage

FORMAT = 1


def run_stage(workspace: Workspace, settings: Settings, stage: StudyStage, output: Path) -> None:
    """DVC has no optional stages, so one that is switched off records that."""
    if stage.enabled:
        sweep(
            workspace, load_study(workspace.root / stage.study, settings), Cluster.from_environment(), output
        )
    else:
        with atomic(output) as draft:
            write_json(draft / "study.json", {"format": FORMAT, "enabled": False, "trials": []})


def sweep(workspace: Workspace, study: Study, cluster: Cluster, output: Path) -> None:
    if study.search and study.judge == "dlib":
        print(
            "The only recognizer is dlib's, which is also in the identity loss: it is no independent judge."
        )
    tracker = Tracker(workspace)
    with tracker.session(f"study {study.name}"):
        ledger = Ledger(study, tracker, Storage(cluster.storage) if cluster.storage else None)
        if ledger.has_work:
            with connect(cluster):
                from byeglasses.pipeline.tuning import run_trials  # imports Ray

                run_trials(ledger, cluster)

        # A search can spare a trial that diverged. Nothing else may be missing.
        missing = [t for t in ledger.trials if not ledger.metrics(t) and not (study.search and t.diverged)]
        if missing or not any(trial.outcome == "finished" for trial in ledger.trials):
            reasons = "\n".join(
                f"  {trial.name}: {trial.error or 'not run'}" for trial in missing or ledger.trials
            )
            raise UserError(f"The study {study.name} is incomplete. Run it again to retry:\n{reasons}")
        _write(ledger, output)
        tracker.client.log_artifacts(ledger.run_id, str(output), "study")
        tracker.close(ledger.run_id, "finished")
    print(f"{study.name}: {len(ledger.trials)} trials are in {output}.")


def _write(ledger: Ledger, output: Path) -> None:
    study = ledger.study
    trials: list[dict[str, Any]] = []
    with atomic(output) as draft:
        draft.mkdir()
        for number, trial in enumerate(ledger.trials):
            train, sheet = study.settings(trial.changes).train, ledger.folder(trial).file(trial.step, "jpg")
            picture = (
                Path(shutil.copyfile(sheet, draft / f"{number:02}.jpg")).name if sheet.exists() else None
            )
            own = {
                "variant": train.variant,
                "seed": train.seed,
                "lambdas": asdict(train)["lambdas"],
                "sheet": picture,
            }
            trials.append(asdict(trial) | own | {"metrics": ledger.metrics(trial) or {}})

        summary = {"format": FORMAT, "enabled": True, "name": study.name, "objective": study.objective}
        summary |= {
            "train": asdict(study.base.train),
            "evaluate": asdict(study.base.evaluate),
            "rungs": study.rungs(),
        }
        if study.search:
            best = max(
                (t for t in trials if t["outcome"] == "finished"), key=lambda trial: trial["objective"]
            )
            summary["winner"] = {key: best[key] for key in ("name", "changes", "lambdas", "objective")}
            summary["cost"] = sum(trial["step"] for trial in trials) / (len(trials) * study.base.train.steps)
            print(f"Winner: {best['name']}, with {study.objective} = {best['objective']:.4f}.")
        write_json(draft / "study.json", summary | {"trials": trials})
        rows = [
            {key: t[key] for key in ("name", "outcome", "step")} | t["changes"] | t["metrics"] for t in trials
        ]
        write_csv(draft / "trials.csv", list(dict.fromkeys(key for row in rows for key in row)), rows)
