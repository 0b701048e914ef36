"""A search: its ranking, which settings mattered, and the front of FID against recognition."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from scipy import stats

from byeglasses.evaluation.tables import Table, cell, heading
from byeglasses.pipeline.report import plots
from byeglasses.pipeline.report.section import Section

Trial = Mapping[str, Any]


def section(study: Mapping[str, Any]) -> Section:
    objective, trials = study["objective"], study["trials"]
    fid = "val/removed/" + ("fid" if study["evaluate"]["fid"] == "standard" else "fid_tv")
    labels = [heading(name.rpartition("/")[2]) for name in (fid, objective)]
    points = {
        t["name"]: (t["metrics"][fid], t["objective"])
        for t in trials
        if t["outcome"] == "finished" and fid in t["metrics"]
    }
    best = pareto_front(points)

    part = Section(f"Search: {study['name']}")
    part.text.append(
        f"The winner of {len(trials)} trials by {objective} is {study['winner']['name']}. "
        f"The search took {study['cost']:.0%} of the steps that running every trial in full would."
    )
    if "/dlib/" in objective:
        part.text.append("dlib's recognizer is in the identity loss, so it is no independent judge.")
    ranked = sorted(trials, key=lambda t: (-t["step"], -t["metrics"].get(objective, float("-inf"))))
    rows = [
        [
            t["name"],
            t["outcome"],
            str(t["step"]),
            cell(t["metrics"], fid),
            cell(t["metrics"], objective),
            "yes" * (t["name"] in best),
        ]
        for t in ranked
    ]
    note = "Only trials of equal length can be compared. The front is of full-length trials."
    part.tables.append(Table("Trials", ["Trial", "Outcome", "Steps", *labels, "On the front"], rows, note))
    _add_effects(part, trials, bool(study["rungs"]), labels[1])
    if points:
        part.plots["Full-length trials, and their front"] = plots.front(points, best, *labels)
    return part


def pareto_front(points: Mapping[str, tuple[float, float]]) -> list[str]:
    """The trials that no other beats on both FID (lower) and recognition (higher)."""
    return [
        name
        for name, (fid, score) in points.items()
        if not any(f <= fid and s >= score and (f, s) != (fid, score) for f, s in points.values())
    ]


def _add_effects(part: Section, trials: Sequence[Trial], pruning: bool, objective: str) -> None:
    """Judged where every trial has had the same budget: at the first rung, or at the end if there is none."""
    scored = [t for t in trials if (t["rungs"] if pruning else t["objective"] is not None)]
    scores = [t["rungs"][0] if pruning else t["objective"] for t in scored]
    numeric = [key for key, value in trials[0]["changes"].items() if not isinstance(value, str)]
    series = {key.removeprefix("train."): ([t["changes"][key] for t in scored], scores) for key in numeric}
    if len(scored) < 4 or not series:
        return
    with warnings.catch_warnings(action="ignore"):  # a constant setting has no correlation
        tests = {name: stats.spearmanr(*pair) for name, pair in series.items()}
    rows = [
        [n, f"{t.statistic:+.2f}", f"{t.pvalue:.3f}"]
        for n, t in sorted(tests.items(), key=lambda e: e[1].pvalue)
    ]
    where = "at the first rung" if pruning else "at full length"
    note = f"Spearman's correlation with the objective {where}, over {len(scored)} trials. "
    note += "Optuna's choices are not independent, so read p as a guide."
    part.tables.append(Table("Which settings mattered", ["Setting", "Correlation", "p"], rows, note))
    logarithmic = [min(values) > 0 and max(values) > 8 * min(values) for values, _ in series.values()]
    part.plots[f"Each setting against the objective {where}; the star is the first trial"] = plots.effects(
        series, logarithmic, objective
    )
