"""Contact sheets."""

from collections.abc import Mapping, Sequence

import cv2
import numpy as np
from PIL import Image, ImageDraw, ImageFont

from byeglasses.faces.photos import Pixels

_GAP = 2


def sheet(rows: Sequence[Sequence[Pixels]], cell_width: int | None = None) -> Pixels:
    """Lay pictures out in rows on white. Each is resized to the shape of the first, or to `cell_width`."""
    height, width = rows[0][0].shape[:2]
    if cell_width:
        height, width = round(height * cell_width / width), cell_width
    step_y, step_x = height + _GAP, width + _GAP
    canvas = np.full((len(rows) * step_y - _GAP, max(map(len, rows)) * step_x - _GAP, 3), 255, np.uint8)
    for y, row in enumerate(rows):
        for x, picture in enumerate(row):
            method = cv2.INTER_AREA if picture.shape[1] > width else cv2.INTER_CUBIC
            cell = np.atleast_3d(cv2.resize(picture, (width, height), interpolation=method))
            canvas[y * step_y : y * step_y + height, x * step_x : x * step_x + width] = cell
    return canvas


def labelled(rows: Mapping[str, Pixels]) -> Pixels:
    """Stack rows of equal width, each with its name on the left."""
    font = ImageFont.load_default(max(14, min(map(len, rows.values())) // 8))
    margin = round(max(map(font.getlength, rows))) + 24
    strips = []
    for name, row in rows.items():
        strip = Image.fromarray(np.pad(row, ((0, _GAP), (margin, 0), (0, 0)), constant_values=255))
        ImageDraw.Draw(strip).text((margin - 12, len(row) / 2), name, "black", font, anchor="rm")
        strips.append(np.asarray(strip))
    return np.vstack(strips)


def folded(rows: Sequence[Sequence[Pixels]], columns: int) -> list[Sequence[Pixels]]:
    """Break long parallel rows, such as before and after, into blocks of `columns`."""
    return [row[start : start + columns] for start in range(0, len(rows[0]), columns) for row in rows]
