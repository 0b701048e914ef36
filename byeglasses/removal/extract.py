"""Cut glasses out of a photo by what their removal changed (the paper's figure 7)."""

from pathlib import Path

import cv2
import numpy as np

from byeglasses.faces.photos import write_photo
from byeglasses.removal.remover import Removal

_CHANGE = (12, 40)  # grey levels of change from which a pixel begins to be frame, and is all frame


def extract(removal: Removal, folder: Path, name: Path) -> bool:
    """Write `images`, `masks` and `glasses` for the largest face. False if it wears none."""
    if not removal.faces or not removal.faces[0].glasses:
        return False
    subject = Removal(removal.original, removal.faces[:1])
    before, outline = removal.original.pixels, subject.mask
    # The mask takes in the lenses, which the pool needs. The difference finds the frame more exactly.
    change = cv2.absdiff(before, subject.pixels).max(2)
    reach = 1 + 2 * round(np.hypot(*np.subtract(*subject.faces[0].points[:2])) / 40)
    near = cv2.dilate(outline, np.ones((reach, reach), np.uint8)) > 0
    opacity = (np.clip((change.astype(np.float32) - _CHANGE[0]) / np.ptp(_CHANGE), 0, 1) * near * 255).astype(
        np.uint8
    )
    left, top, width, height = cv2.boundingRect(near.astype(np.uint8))
    if not width:
        return False
    cutout = np.dstack([before * (opacity > 0)[..., None], opacity])[top : top + height, left : left + width]
    write_photo(folder / "images" / name, before)
    write_photo(folder / "masks" / name, np.where(opacity > 127, np.uint8(255), outline))
    write_photo(folder / "glasses" / name, cutout)
    return True
