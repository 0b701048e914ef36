"""The opinion study of table 2: a blind rating page, and mean opinion scores from what raters send back."""

import random
import secrets
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np

from byeglasses.datasets.annotations import lines
from byeglasses.datasets.archive import Archive
from byeglasses.errors import UserError
from byeglasses.evaluation.intervals import student_margin
from byeglasses.evaluation.scorer import Edit, Photo
from byeglasses.evaluation.tables import Table
from byeglasses.faces.sheets import sheet
from byeglasses.files import read_json, write_json, write_text
from byeglasses.pages import render

FORMAT = 1
_WIDTH = 256  # every picture is shown alike, so that its size or format gives no system away
_SCORES = {f"{score}{tail}": score for score in range(1, 6) for tail in ("", ".0", ".00")}


def write_page(page: Path, portraits: Sequence[Photo], systems: Mapping[str, Edit]) -> Path:
    """Returns the key, which says which system made each item. Raters get the page alone."""
    key, items, groups = page.with_suffix(".key.json"), {}, []
    if key.exists():
        raise UserError(f"{key} exists, and ratings made with it need it. Name another page.")
    for portrait in portraits:
        original, attempts = portrait.load(), []
        for name in random.sample(list(systems), len(systems)):
            item = f"item_{secrets.token_hex(5)}"
            items[item] = {"system": name, "image": portrait.name}
            attempts.append((item, sheet([[original, *systems[name]([portrait])]], _WIDTH)[:, -_WIDTH:]))
        groups.append((sheet([[original]], _WIDTH), attempts))
    write_text(page, render("rate.html", groups=groups))
    write_json(key, {"format": FORMAT, "items": items})
    return key


def opinion_scores(key: Path, files: Sequence[Path]) -> Table:
    try:
        systems = {item: entry["system"] for item, entry in read_json(key)["items"].items()}
    except (ValueError, KeyError, TypeError) as error:
        raise UserError(f"{key} is not the .key.json that `byeglasses rate page` wrote.") from error
    ratings: dict[str, dict[str, int]] = defaultdict(dict)
    for file in files:
        for rater, item, score in _ratings(file):
            if item not in systems:
                raise UserError(f"{file} rates {item}, which belongs to another page than {key}.")
            if ratings[rater].setdefault(item, score) != score:
                raise UserError(f"{file}: {rater} gives {item} two scores. Keep one of their files.")
    if partial := [rater for rater, scores in ratings.items() if len(scores) < len(systems)]:
        raise UserError(f"{partial[0]} rated {len(ratings[partial[0]])} of the {len(systems)} pictures.")

    rows = []
    for system in sorted(set(systems.values())):
        means = [
            float(np.mean([s for i, s in own.items() if systems[i] == system])) for own in ratings.values()
        ]
        margin = f" ± {student_margin(means):.2f}" if len(means) > 1 else ""
        rows.append([system, f"{np.mean(means):.2f}{margin}"])
    note = f"From 1 to 5, with 95% intervals over the raters, who number {len(ratings)}."
    return Table("Mean opinion scores", ["System", "MOS"], rows, note)


def _ratings(file: Path) -> Iterator[tuple[str, str, int]]:
    """Cells are known by their form, so the columns may come in any order."""
    found = False
    for number, cells in lines(Archive(file.parent), file.name):
        rater, item = (
            [c.lower() for c in cells if c.lower().startswith(kind)] for kind in ("rater_", "item_")
        )
        rest = [cell for cell in cells if cell.lower() not in rater + item]
        if item:
            if len(rater) != 1 or len(item) != 1 or ".".join(rest) not in _SCORES:
                raise UserError(f"{file}, line {number}: expected a rater, an item and a score from 1 to 5.")
            found = True
            yield rater[0], item[0], _SCORES[".".join(rest)]
    if not found:
        raise UserError(f"{file} holds no ratings.")
