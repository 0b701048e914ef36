"""Recognition beyond pictures: use a removal where it saw the eyes, and never where it invented them.

A probe with clear lenses is the blend of its own embedding and its result's. A probe with sunglasses or a
face mask is left alone, and meets a gallery that wears synthetic ones.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache, partial

import numpy as np

from byeglasses.evaluation.scorer import Photo, Scorer, unedited
from byeglasses.faces.photos import Pixels
from byeglasses.networks.recognizers import Metric, similarity
from byeglasses.removal.eraser import Eraser
from byeglasses.synthesis.occlusions import OCCLUSIONS

# Chosen on the CelebA validation people.
RESULT_SHARE = 0.5  # of the removal's embedding in a probe's
DRESSED_SHARE = 0.5  # of the occluded copies in a gallery photo's
_COPIES = 3
_BLOCK = 256

Blocks = dict[str, Iterator[np.ndarray]]  # rows of the score matrix, by recognizer


class Combined:
    def __init__(self, scorer: Scorer, eraser: Eraser) -> None:
        self._scorer, self._eraser = scorer, eraser
        self._galleries = lru_cache(maxsize=2)(self._dress)

    def compare(self, probes: Sequence[Photo], gallery: Sequence[Photo]) -> dict[str, Blocks]:
        """The scores of this path, and of its control, which blends each probe with its mirror image."""
        mirrored = self._scorer.measure(probes, lambda batch: [p[:, ::-1].copy() for p in unedited(batch)])
        own, references = self._scorer.measure(probes), self._scorer.measure(gallery)
        control = {}
        for recognizer in self._scorer.recognizers:
            name, metric = recognizer.name, recognizer.metric
            both = blend(own.embeddings[name], mirrored.embeddings[name], 0.5, metric)
            control[name] = similarity(both, references.embeddings[name], metric)
        return {"combined": self.scores(probes, gallery), "mirrored": control}

    def scores(self, probes: Sequence[Photo], gallery: Sequence[Photo]) -> Blocks:
        invented: list[bool] = []

        def remove_if_seen(batch: Sequence[Photo]) -> list[Pixels]:
            pictures = unedited(batch)
            patches = self._eraser.patches(pictures, self._scorer.locate(batch, pictures, refined=True))
            invented.extend(bool(patch and patch.invented) for patch in patches)
            pairs = zip(pictures, patches, strict=True)
            return [
                patch.apply(photo.copy()) if patch and not patch.invented else photo for photo, patch in pairs
            ]

        own, results = self._scorer.measure(probes), self._scorer.measure(probes, remove_if_seen)
        blocks = {}
        for recognizer in self._scorer.recognizers:
            name, metric = recognizer.name, recognizer.metric
            plain, sunglasses, masks = self._galleries(tuple(gallery))[name]
            vectors = blend(own.embeddings[name], results.embeddings[name], RESULT_SHARE, metric)
            kinds = np.where(invented, 1, 2 * wears_mask(own.embeddings[name], plain, masks, metric))
            dressed = [blend(plain, copies, DRESSED_SHARE, metric) for copies in (sunglasses, masks)]
            blocks[name] = _by_kind(vectors, kinds, [plain, *dressed], metric)
        return blocks

    def _dress(self, gallery: Sequence[Photo]) -> dict[str, list[np.ndarray]]:
        """The gallery's embeddings as it is, in sunglasses and in masks."""
        scorer = self._scorer

        def wear(kind: str, copy: int, batch: Sequence[Photo]) -> list[Pixels]:
            pictures = unedited(batch)
            faces = zip(pictures, scorer.locate(batch, pictures, refined=True), strict=True)
            # A seed from the pixels keeps a photo's copies the same in any gallery.
            return [p if f is None else OCCLUSIONS[kind](p, f, int(p.sum()) + copy)[0] for p, f in faces]

        plain = scorer.measure(gallery).embeddings
        found = {name: [rows] for name, rows in plain.items()}
        for kind in ("sunglasses", "mask"):
            copies = [
                scorer.measure(gallery, partial(wear, kind, copy)).embeddings for copy in range(_COPIES)
            ]
            for recognizer in scorer.recognizers:
                mean = copies[0][recognizer.name]
                for count, copy in enumerate(copies[1:], start=2):
                    mean = blend(mean, copy[recognizer.name], 1 / count, recognizer.metric)
                found[recognizer.name].append(mean)
        return found


def blend(a: np.ndarray, b: np.ndarray, share: float, metric: Metric) -> np.ndarray:
    """`share` of b and the rest of a. Where one had no face, the other stands alone."""
    a, b = _unit(a, metric), _unit(b, metric)
    return np.where(np.isnan(b), a, np.where(np.isnan(a), b, a + np.float32(share) * (b - a)))


def wears_mask(probes: np.ndarray, plain: np.ndarray, masked: np.ndarray, metric: Metric) -> np.ndarray:
    """Masks move all embeddings one way. A probe wears one if it has gone most of that way."""
    both = ~np.isnan(plain[:, 0] + masked[:, 0])
    if not both.any():
        return np.zeros(len(probes), bool)
    start, end = (_unit(rows[both], metric).mean(0) for rows in (plain, masked))
    return (_unit(probes, metric) - start) @ (end - start) > 0.5 * np.square(end - start).sum()


def _unit(rows: np.ndarray, metric: Metric) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True) if metric == "cosine" else rows


def _by_kind(
    probes: np.ndarray, kinds: np.ndarray, galleries: Sequence[np.ndarray], metric: Metric
) -> Iterator[np.ndarray]:
    for start in range(0, len(probes), _BLOCK):
        block, own = probes[start : start + _BLOCK], kinds[start : start + _BLOCK]
        scores = np.empty((len(block), len(galleries[0])), np.float32)
        for kind in np.unique(own):
            scores[own == kind] = np.vstack(list(similarity(block[own == kind], galleries[kind], metric)))
        yield scores
