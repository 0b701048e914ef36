"""Build the glasses pool and its contact sheet."""

from collections import Counter

import numpy as np

from byeglasses.faces.photos import Pixels, write_photo
from byeglasses.faces.sheets import folded, sheet
from byeglasses.files import write_json
from byeglasses.pipeline.workspace import Workspace
from byeglasses.settings import Settings
from byeglasses.synthesis import glasses
from byeglasses.synthesis.pool import gather
from byeglasses.tables import Row, read_table, row_at, write_table

_SHOWN = 96


def run(workspace: Workspace, settings: Settings) -> None:
    manifest = read_table(workspace.data("manifest"))
    evaluated = set(manifest["sha256"].to_numpy()[manifest["split"].to_numpy() != "train"])
    counts: Counter[str] = Counter(real=0, drawn=0)
    faces, shapes = (read_table(workspace.data(name)) for name in ("faces", "shapes"))
    rows = gather(settings.pool, faces, shapes, settings.align.detector, evaluated, counts)
    write_table(workspace.data("pool"), glasses.COLUMNS, rows)
    write_json(workspace.result("pool.json"), counts)

    pool = read_table(workspace.data("pool"))
    # Real ones come first and are fewer, so take half of the sheet from each end.
    shown = sorted({*range(len(pool))[: _SHOWN // 2], *range(len(pool))[-_SHOWN // 2 :]})
    write_photo(workspace.result("pool.png"), sheet(folded([[_on_card(row_at(pool, i)) for i in shown]], 8)))


def _on_card(row: Row) -> Pixels:
    """On green, with the lenses lighter, so that any skin in a cut-out stands out."""
    colour, opacity, lens = np.dsplit(glasses.layers(row), [3, 4])
    return (255 * (colour + (1 - opacity) * ((0.55, 0.75, 0.6) + 0.15 * lens))).astype(np.uint8)
