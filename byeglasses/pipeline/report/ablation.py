"""A grid of variants over seeds: means, paired differences, and the same faces through each."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from byeglasses.evaluation.intervals import student_margin
from byeglasses.evaluation.tables import Table, heading, number
from byeglasses.faces.photos import Pixels, read_photo
from byeglasses.faces.sheets import labelled
from byeglasses.pipeline.report.section import Section

Trial = Mapping[str, Any]

# Tables 1 and 4 of the paper, on MeGlass: FID, TAR at FAR 1e-5, and rank-1.
_PAPER = {"C": ("27.14", "0.6076", "0.8415"), "no-ie": ("-", "0.5813", "0.8358")}
_PAPER |= {"no-sd": ("28.26", "-", "-"), "pix2pix": ("39.93", "0.5251", "0.8216")}
_SHOWN = (
    "fid",
    "fid_tv",
    "fid_excess_removed",
    "fid_tv_excess_removed",
    "separation",
    "tar_1e-5",
    "rank1",
    "gap_closed",
)


def section(study: Mapping[str, Any], folder: Path) -> Section:
    cells: dict[str, dict[int, Trial]] = defaultdict(dict)
    for trial in study["trials"]:
        cells[trial["name"].rpartition(" seed ")[0]][trial["seed"]] = trial
    train, judge = study["train"], study["objective"].split("/")[2]
    part = Section(f"Study: {study['name']}")
    part.text.append(
        f"Window {train['window']}, {train['size']} px wide; width {train['width']}; "
        f"{train['steps']} steps of {train['batch']} pairs. Recognition is {judge}'s, on glasses probes."
    )
    if judge == "dlib":
        part.text.append("dlib's recognizer is in the identity loss, so it is no independent judge.")

    found = {name for trial in study["trials"] for name in trial["metrics"]}
    for benchmark in ("val", "meglass", "celeba"):
        candidates = (
            f"{benchmark}/{middle}/{m}" for m in _SHOWN for middle in ("removed", f"glasses/{judge}/removed")
        )
        if columns := [name for name in candidates if name in found]:
            part.tables += [_means(cells, benchmark, columns), _differences(cells, benchmark, columns)]
    part.tables = [table for table in part.tables if table.rows]
    first_seeds = {name: next(iter(seeds.values())) for name, seeds in cells.items()}
    if sheets := {
        name: read_photo((folder / t["sheet"]).read_bytes()) for name, t in first_seeds.items() if t["sheet"]
    }:
        part.pictures["The same faces through every variant (the paper's figure 5)"] = side_by_side(sheets)
    return part


def side_by_side(sheets: Mapping[str, Pixels]) -> Pixels:
    """The inputs once, then the lower row of each before-and-after sheet."""
    first = next(iter(sheets.values()))
    half = len(first) // 2
    return labelled({"input": first[:half]} | {name: sheet[-half:] for name, sheet in sheets.items()})


def spread(values: Sequence[float], name: str, signed: bool = False) -> str:
    """The mean and Student's 95% interval. A star marks a difference that excludes zero."""
    if len(values) < 2:
        return number(values[0], name, signed) if values else "-"
    mean, margin = float(np.mean(values)), student_margin(values)
    star = " *" if signed and abs(mean) > margin else ""
    return f"{number(mean, name, signed)} ± {number(margin, name)}{star}"


def _header(columns: Sequence[str]) -> list[str]:
    return ["Variant", *(heading(name.rpartition("/")[2]) for name in columns)]


def _means(cells: Mapping[str, Mapping[int, Trial]], benchmark: str, columns: Sequence[str]) -> Table:
    any_trial = next(iter(next(iter(cells.values())).values()))["metrics"]
    before = [c.replace("/removed/", "/original/") for c in columns]
    rows = [["no removal", *(number(any_trial[c], c) if c in any_trial else "-" for c in before)]]
    for name, seeds in cells.items():
        rows.append(
            [
                name,
                *(spread([t["metrics"][c] for t in seeds.values() if c in t["metrics"]], c) for c in columns),
            ]
        )
    header, note = _header(columns), "Means over seeds, with 95% intervals."
    if benchmark == "meglass":
        header += ["Paper's FID †", "Paper's TAR 1e-5 †", "Paper's rank-1 †"]
        paper = _PAPER | {"no removal": ("-", "0.5708", "0.8275")}
        rows = [[*row, *paper.get(row[0], ("-",) * 3)] for row in rows]
        note += " † Not comparable: the paper has its own recognizer, crops, training set and FID weights."
    return Table(f"{benchmark}: the variants", header, rows, note)


def _differences(cells: Mapping[str, Mapping[int, Trial]], benchmark: str, columns: Sequence[str]) -> Table:
    """From C with the same other settings or, in a study of one variant, from the first cell."""
    rows = []
    for name, seeds in cells.items():
        with_c = " ".join(["C", *name.split(" ", 1)[1:]])
        varied = len({cell.split()[0] for cell in cells}) > 1
        base = with_c if varied and with_c in cells else next(iter(cells))
        pairs = [
            (t["metrics"], cells[base][seed]["metrics"]) for seed, t in seeds.items() if seed in cells[base]
        ]
        if name != base:
            changes = ([a[c] - b[c] for a, b in pairs if c in a and c in b] for c in columns)
            rows.append(
                [f"{name} less {base}", *(spread(v, c, True) for v, c in zip(changes, columns, strict=True))]
            )
    note = "Paired by seed, with 95% intervals. * Excludes zero, with no allowance for the many tests."
    return Table(f"{benchmark}: paired differences", _header(columns), rows, note)
