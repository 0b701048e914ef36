"""The combined recognition path, as one call."""

from collections.abc import Sequence
from functools import partial
from os import PathLike

import numpy as np

from byeglasses.errors import UserError
from byeglasses.evaluation.combined import Combined
from byeglasses.evaluation.scorer import Photo, Scorer
from byeglasses.faces.photos import Pixels
from byeglasses.removal.remover import PhotoLike, Remover, as_original
from byeglasses.settings import Evaluate


def match(
    probes: Sequence[PhotoLike],
    gallery: Sequence[PhotoLike],
    recognizer: str | PathLike[str] = "dlib",
    remover: Remover | None = None,
) -> np.ndarray:
    """(probes, gallery) scores of each photo's main face: higher for more alike, minus infinity for none.

    Probes may wear glasses, sunglasses or masks. Invented eyes are never compared, and nothing is stored.
    """
    if any(isinstance(photos, str | PathLike) or not len(photos) for photos in (probes, gallery)):
        raise UserError("match takes two lists of photos, and neither may be empty.")
    remover = remover or Remover()
    scorer = Scorer(Evaluate(recognizers=(str(recognizer),)), remover.detector, None)
    lists = ([Photo("", "", partial(_pixels, photo)) for photo in photos] for photos in (probes, gallery))
    (blocks,) = Combined(scorer, remover.eraser).scores(*lists).values()
    return np.vstack(list(blocks))


def _pixels(photo: PhotoLike) -> Pixels:
    return as_original(photo).pixels
