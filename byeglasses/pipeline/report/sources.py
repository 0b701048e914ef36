"""Gather a report's sections from the pipeline's results, from studies and from MLflow runs."""

import csv
import tempfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from byeglasses.errors import UserError
from byeglasses.evaluation.tables import tables_of
from byeglasses.faces.photos import Pixels, read_photo
from byeglasses.files import read_json
from byeglasses.pipeline.report import ablation, plots, search
from byeglasses.pipeline.report.section import Section
from byeglasses.pipeline.workspace import Workspace


def sections_of(workspace: Workspace, sources: Sequence[str]) -> list[Section]:
    if not sources:
        if not workspace.result("metrics.json").exists():
            raise UserError("There are no results yet. Run `dvc repro`, or name a study or a run.")
        return [
            *_final_model(workspace),
            *(s for name in ("ablate", "search") for s in _study(workspace.result(name))),
        ]

    studies = {
        read_json(f).get("name"): f.parent
        for f in sorted(workspace.root.glob("results/**/study.json"), key=lambda f: f.stat().st_mtime)
    }
    folders = {
        source: Path(source) if Path(source, "study.json").is_file() else studies.get(source)
        for source in sources
    }
    sections = [section for folder in folders.values() if folder for section in _study(folder)]
    if run_ids := [source for source, folder in folders.items() if not folder]:
        sections += _from_mlflow(workspace, run_ids)
    return sections


def _study(folder: Path) -> list[Section]:
    study = read_json(folder / "study.json")
    if not study["enabled"]:
        return [Section(f"Stage: {folder.name}", ["This stage was switched off."])]
    return [search.section(study) if "winner" in study else ablation.section(study, folder)]


def _final_model(workspace: Workspace) -> list[Section]:
    part = Section(f"The final model: {read_json(workspace.result('train.json'))['name']}")
    part.pictures["Validation faces, before and after"] = _picture(workspace.result("faces.png"))
    part.tables = tables_of({"removed": read_json(workspace.result("metrics.json"))})

    curves: dict[str, dict[str, tuple[list[float], list[float]]]] = defaultdict(dict)
    with workspace.result("roc.csv").open(encoding="utf-8", newline="") as stream:
        for point in csv.DictReader(stream):
            benchmark, protocol, recognizer, state = point["curve"].split("/")
            if state == "original" or benchmark != "rof":  # twenty curves would be too many to read
                far, tar = curves[f"ROC: {benchmark} with {recognizer}"].setdefault(
                    f"{protocol}, {state}", ([], [])
                )
                far.append(float(point["far"]))
                tar.append(float(point["tar"]))
    part.plots = {caption: plots.roc(series) for caption, series in curves.items()}
    part.pictures["Grad-CAM on dlib's recognizer (the ROF paper's figure 3)"] = _picture(
        workspace.result("gradcam.png")
    )
    return [part]


def _from_mlflow(workspace: Workspace, run_ids: Sequence[str]) -> list[Section]:
    from byeglasses.pipeline.tracking import Tracker  # MLflow takes seconds to import

    tracker, sections, metrics, sheets = Tracker(workspace), [], {}, {}
    for run_id in run_ids:
        run = tracker.get(run_id)
        name = f"{run.info.run_name} ({run_id[:6]})"
        with tempfile.TemporaryDirectory() as scratch:
            if tracker.client.list_artifacts(run_id, "study"):
                sections += _study(Path(tracker.client.download_artifacts(run_id, "study", scratch)))
                continue
            metrics[name] = {
                key: value for key, value in run.data.metrics.items() if not key.startswith("loss/")
            }
            if last := max(
                (file.path for file in tracker.client.list_artifacts(run_id, "sheets")), default=None
            ):
                sheets[name] = _picture(Path(tracker.client.download_artifacts(run_id, last, scratch)))
    baselines = [{k: v for k, v in values.items() if "/original/" in k} for values in metrics.values()]
    if any(
        abs(other[key] - value) > 1e-3
        for other in baselines
        for key, value in baselines[0].items()
        if key in other
    ):
        raise UserError(
            "These runs differ without removal, so they were scored on different data. Report them apart."
        )
    if metrics:
        pictures = {"The same faces through every run": ablation.side_by_side(sheets)} if sheets else {}
        sections.append(Section("Runs", tables=tables_of(metrics), pictures=pictures))
    return sections


def _picture(path: Path) -> Pixels:
    return read_photo(path.read_bytes())
