"""Flat metrics as the papers' tables, and tables as text or LaTeX."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from byeglasses.settings import EXTRACTORS

Metrics = Mapping[str, float]

_HEADINGS = {
    "tar_1e-3": "TAR 1e-3",
    "tar_1e-4": "TAR 1e-4",
    "tar_1e-5": "TAR 1e-5",
    "rank1": "Rank-1",
    "separation": "Separation",
    "gap_closed": "Gap closed",
    "closer": "Moved closer",
    "top1": "Top-1",
    "eer": "EER",
    "accuracy": "Accuracy",
    "fid": "FID",
    "fid_tv": "FID (torchvision)",
    "kid": "KID",
    "kid_tv": "KID (torchvision)",
    "fid_excess_removed": "FID excess removed",
    "fid_tv_excess_removed": "FID excess removed",
    "psnr": "PSNR",
    "ssim": "SSIM",
    "iou": "Mask IoU",
}
_PROBES = {
    "bare": "bare probes",
    "glasses": "glasses probes",
    "mixed": "mixed gallery and probes",
    "floor": "bare probes (the floor)",
    "neutral": "no occlusion",
    "sunglasses": "real sunglasses",
    "masked": "real masks",
    "upper": "upper box",
    "lower": "lower box",
    "drawn_mask": "synthetic mask",
}
_TREATMENTS = {"removed": "{}", "combined": "{}, combined path", "mirrored": "mirror control"}
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "±": r"$\pm$"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}", "]": "{]}"}


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str = ""


def heading(metric: str) -> str:
    return _HEADINGS.get(metric, metric)


def number(value: float, name: str, signed: bool = False) -> str:
    """`value` with the digits that the metric `name` deserves."""
    metric, sign = name.rpartition("/")[2], "+" if signed else ""
    if metric in ("gap_closed", "closer") or metric.endswith("excess_removed"):
        return f"{value:{sign}.1%}"
    digits = (
        2
        if metric.startswith(("fid", "psnr"))
        else 3
        if metric.startswith(("separation", "ssim", "iou"))
        else 4
    )
    return f"{value:{sign}.{digits}f}"


def cell(metrics: Metrics, name: str) -> str:
    """A figure with its interval, or a dash where there is none."""
    if name not in metrics:
        return "-"
    signed = name.endswith("_change")
    value, *ends = (
        number(metrics[k], name, signed) for k in (name, f"{name}_low", f"{name}_high") if k in metrics
    )
    return f"{value} [{', '.join(ends)}]" if ends else value


def tables_of(results: Mapping[str, Metrics]) -> list[Table]:
    """`results` maps each remover's name to its metrics. The figures without removal are in all of them."""
    names = [name.split("/") for metrics in results.values() for name in metrics]
    tables: list[Table] = []
    for benchmark in dict.fromkeys(parts[0] for parts in names):
        judged = [parts for parts in names if parts[0] == benchmark and len(parts) == 5]
        protocols, recognizers = (list(dict.fromkeys(parts[i] for parts in judged)) for i in (1, 2))
        if benchmark == "rof":
            tables += _occlusion(results, protocols, recognizers)
        else:
            tables += [_recognition(results, benchmark, protocols, recognizer) for recognizer in recognizers]
        tables.append(_pictures(results, benchmark))
    return [table for table in tables if table.rows]


def as_text(table: Table) -> str:
    """Aligned for a terminal, and valid Markdown."""
    rows = [[text.replace("|", "\\|") for text in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    rows.insert(1, ["-" * width for width in widths])
    lines = ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in rows]
    return "\n\n".join(filter(None, [table.title, "\n".join(lines), table.note]))


def as_latex(table: Table) -> str:
    """Needs the booktabs package."""

    def escape(text: str) -> str:
        return re.sub(r"[\\~^±<>|\[\]&%$#_{}]", lambda found: _LATEX.get(found[0], "\\" + found[0]), text)

    header, *rows = (" & ".join(map(escape, row)) + r" \\" for row in (table.header, *table.rows))
    caption = escape(f"{table.title}. {table.note}".strip())
    columns = "l" + "r" * (len(table.header) - 1)
    top = [r"\begin{table}", r"\centering", rf"\caption{{{caption}}}", rf"\begin{{tabular}}{{{columns}}}"]
    bottom = [r"\bottomrule", r"\end{tabular}", r"\end{table}", ""]
    return "\n".join([*top, r"\toprule", header, r"\midrule", *rows, *bottom])


def _states(results: Mapping[str, Metrics], label: str) -> Iterator[tuple[str, Metrics, str, str]]:
    """The rows of one set of probes: (label, metrics, state, suffix of the metric's name)."""
    yield label, next(iter(results.values())), "original", ""
    for remover, metrics in results.items():
        for state, treatment in _TREATMENTS.items():
            yield f"{label}, {treatment.format(remover)}", metrics, state, ""
            yield "  paired change", metrics, state, "_change"


def _tidy(title: str, header: Sequence[str], rows: Sequence[Sequence[str]], note: str) -> Table:
    """Drop the rows and the columns that have no figure."""
    rows = [row for row in rows if set(row[1:]) != {"-"}]
    kept = [i for i in range(len(header)) if any(row[i] != "-" for row in rows)]
    return Table(title, [header[i] for i in kept], [[row[i] for i in kept] for row in rows], note)


def _recognition(
    results: Mapping[str, Metrics], benchmark: str, protocols: Sequence[str], recognizer: str
) -> Table:
    columns = ("tar_1e-3", "tar_1e-4", "tar_1e-5", "rank1", "separation", "gap_closed", "closer", "accuracy")
    rows = [
        [label, *(cell(metrics, f"{benchmark}/{protocol}/{recognizer}/{state}/{c}{suffix}") for c in columns)]
        for protocol in protocols
        for label, metrics, state, suffix in _states(results, _PROBES.get(protocol, protocol))
    ]
    in_loss = recognizer in EXTRACTORS
    role = "experiment R: an identity extractor" if in_loss else "experiment M: an independent recognizer"
    note = (
        "Brackets hold 95% intervals from resampling people. A FAR that the set cannot resolve is left out."
    )
    return _tidy(f"{benchmark} with {recognizer} ({role})", ["Probes", *map(heading, columns)], rows, note)


def _occlusion(
    results: Mapping[str, Metrics], protocols: Sequence[str], recognizers: Sequence[str]
) -> list[Table]:
    columns = [(recognizer, metric) for metric in ("top1", "eer", "gap_closed") for recognizer in recognizers]
    header = ["Probes", *(f"{heading(metric)}, {recognizer}" for recognizer, metric in columns)]
    tables = []
    for number, second in (("1 (people with sunglasses)", False), ("2 (people with masks)", True)):
        rows = [
            [label, *(cell(metrics, f"rof/{protocol}/{r}/{state}/{metric}{suffix}") for r, metric in columns)]
            for protocol in protocols
            if (protocol.endswith("_2") or protocol == "masked") == second
            for label, metrics, state, suffix in _states(results, _PROBES[protocol.removesuffix("_2")])
        ]
        tables.append(
            _tidy(f"ROF protocol {number}", header, rows, "Brackets hold 95% intervals over people.")
        )
    return tables


def _pictures(results: Mapping[str, Metrics], benchmark: str) -> Table:
    first = next(iter(results.values()))
    columns = [name for name in _HEADINGS if name.startswith(("fid", "kid", "psnr", "ssim", "iou"))]
    sets = [(_PROBES["floor"], first, "floor"), ("with glasses", first, "original")]
    sets += [(remover, metrics, "removed") for remover, metrics in results.items()]
    rows = [[label, *(cell(m, f"{benchmark}/{state}/{c}") for c in columns)] for label, m, state in sets]
    count = first.get(f"{benchmark}/fid_images")
    note = (
        f"Against the bare gallery, with {count:.0f} images a side." if count else "Inside the glasses mask."
    )
    return _tidy(f"{benchmark}: the pictures", ["Pictures", *map(heading, columns)], rows, note)
