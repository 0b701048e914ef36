"""Photos with a synthetic occlusion, as the scorer takes them."""

import zlib
from collections.abc import Sequence
from functools import partial

from byeglasses.evaluation.scorer import Photo, Scorer, batches, unedited
from byeglasses.faces.geometry import Points
from byeglasses.faces.photos import Pixels
from byeglasses.synthesis.occlusions import OCCLUSIONS


def occluded(scorer: Scorer, photos: Sequence[Photo], kind: str) -> list[Photo]:
    """The face is found before it is covered, as in the paper, which draws on aligned crops."""

    def load(photo: Photo, points: Points | None) -> Pixels:
        seed = zlib.crc32(photo.name.rpartition("/")[2].encode() + photo.person.encode())
        return photo.load() if points is None else OCCLUSIONS[kind](photo.load(), points, seed)[0]

    refined, results = scorer.settings.refine_points, []
    for _, batch in batches(photos, "Finding faces"):
        pictures = unedited(batch)
        # The recognizer's crop stays the unoccluded photo's, so that only the occlusion differs.
        crops, fits = scorer.locate(batch, pictures, refined), scorer.locate(batch, pictures, refined=True)
        for photo, crop, fit in zip(batch, crops, fits, strict=True):
            results.append(Photo(f"{kind}/{photo.name}", photo.person, partial(load, photo, fit), crop))
    return results
