"""Recognition beyond pictures: use a removal where it saw the eyes, and never where it invented them.

A probe with clear lenses is the blend of its own embedding and its result's. A probe with sunglasses or a
face mask is left alone, and meets a gallery that wears synthetic ones. Every photo is looked at four times.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache, partial

import numpy as np

from byeglasses.evaluation.covered import occluded
from byeglasses.evaluation.scorer import Edit, Photo, Scorer, batches, unedited
from byeglasses.faces.photos import Pixels
from byeglasses.networks.recognizers import Metric, Recognizer, similarity
from byeglasses.removal.eraser import Eraser
from byeglasses.synthesis.occlusions import OCCLUSIONS

# Chosen on the CelebA validation people.
_RESULT_SHARE = 0.5  # of the removal's embedding in a probe's
_DRESSED_SHARE = {"sunglasses": 0.3, "mask": 0.5}  # of the occluded copies in a gallery photo's
_MASKED = 0.77  # hiding the mouth moves a masked probe less than this share of what it moves the gallery
_COPIES = 4
_SAMPLE = 256  # gallery photos that say what is usual
_BLOCK = 256

Vectors = dict[str, np.ndarray]  # by recognizer
Blocks = dict[str, Iterator[np.ndarray]]  # rows of the score matrix, by recognizer


@dataclass(frozen=True)
class _Gallery:
    vectors: np.ndarray
    metric: Metric
    damping: np.ndarray | None = None  # a linear map, applied to both sides
    offset: float = 0

    def scores(self, probes: np.ndarray) -> np.ndarray:
        sides = (rows if self.damping is None else rows @ self.damping for rows in (probes, self.vectors))
        return np.vstack(list(similarity(next(sides), next(sides), self.metric))) + self.offset

    def usual(self, own: np.ndarray) -> float:
        """The median score between different photos, with `own` as a view of each."""
        scores = replace(self, vectors=self.vectors[:_SAMPLE]).scores(own[:_SAMPLE])
        others = scores[np.isfinite(scores) & ~np.eye(len(scores), dtype=bool)]
        return float(np.median(others)) if len(others) else 0


class Combined:
    def __init__(self, scorer: Scorer, eraser: Eraser) -> None:
        self._scorer, self._eraser = scorer, eraser
        self._seen, self._dressed = lru_cache(maxsize=4)(self._look), lru_cache(maxsize=4)(self._dress)

    def compare(self, probes: Sequence[Photo], gallery: Sequence[Photo]) -> dict[str, Blocks]:
        """The scores of this path, and of its control, which has the four looks and nothing else."""
        own, plain = self._seen(tuple(probes)), self._seen(tuple(gallery))
        control = {r.name: similarity(own[r.name], plain[r.name], r.metric) for r in self._scorer.recognizers}
        return {"combined": self.scores(probes, gallery), "mirrored": control}

    def scores(self, probes: Sequence[Photo], gallery: Sequence[Photo]) -> Blocks:
        invented: dict[Photo, bool] = {}

        def remove_if_seen(batch: Sequence[Photo]) -> list[Pixels]:
            pictures = unedited(batch)
            patches = self._eraser.patches(pictures, self._scorer.locate(batch, pictures, refined=True))
            invented.update((photo, bool(p and p.invented)) for photo, p in zip(batch, patches, strict=True))
            return [
                p.apply(x.copy()) if p and not p.invented else x
                for x, p in zip(pictures, patches, strict=True)
            ]

        own, results = self._seen(tuple(probes)), self._look(probes, remove_if_seen)
        masked, blocks = self._masked(probes, gallery), {}
        for recognizer in self._scorer.recognizers:
            name = recognizer.name
            kinds = np.select([[invented[p] for p in probes], masked[name]], ["sunglasses", "mask"], "")
            galleries = {kind: self._gallery(tuple(gallery), kind, recognizer) for kind in np.unique(kinds)}
            vectors = _mean([own[name], results[name]], [1 - _RESULT_SHARE, _RESULT_SHARE])
            blocks[name] = _by_kind(vectors, kinds, galleries, len(gallery))
        return blocks

    def _look(self, photos: Sequence[Photo], edit: Edit = unedited) -> Vectors:
        """The mean over each picture and its mirror image, at the detector's first points and its second."""
        parts = []
        for _, batch in batches(photos, "Matching"):
            pictures = edit(batch)
            views = [[Photo("", "", picture[:, ::step].copy) for picture in pictures] for step in (1, -1)]
            looks = [self._embed(view, refined=refined) for view in views for refined in (False, True)]
            parts.append({name: _mean([look[name] for look in looks]) for name in looks[0]})
        return {name: np.vstack([part[name] for part in parts]) for name in parts[0]}

    def _embed(self, photos: Sequence[Photo], edit: Edit = unedited, refined: bool | None = None) -> Vectors:
        found = self._scorer.measure(photos, edit, refined=refined).embeddings
        return {r.name: _unit(found[r.name], r.metric) for r in self._scorer.recognizers}

    def _masked(self, probes: Sequence[Photo], gallery: Sequence[Photo]) -> Vectors:
        """A face mask already hides what a box over the mouth would."""

        def moves(photos: Sequence[Photo]) -> Vectors:
            before, after = self._embed(photos), self._embed(occluded(self._scorer, photos, "lower"))
            return {name: np.linalg.norm(after[name] - before[name], axis=1) for name in before}

        usual = {name: np.ma.median(np.ma.masked_invalid(m)) for name, m in moves(gallery[:_SAMPLE]).items()}
        return {name: np.ma.filled(m < _MASKED * usual[name], False) for name, m in moves(probes).items()}

    def _gallery(self, gallery: tuple[Photo, ...], kind: str, recognizer: Recognizer) -> _Gallery:
        plain = self._seen(gallery)[recognizer.name]
        bare = _Gallery(plain, recognizer.metric)
        if not kind:
            return bare
        copies, share = [copy[recognizer.name] for copy in self._dressed(gallery, kind)], _DRESSED_SHARE[kind]
        damping = _damping(np.stack(copies) - plain) if kind == "mask" else None
        worn = _mean(copies)
        dressed = _Gallery(_mean([plain, worn], [1 - share, share]), recognizer.metric, damping)
        # Strangers look more alike when covered, and one threshold has to serve every kind of probe.
        return replace(dressed, offset=bare.usual(plain) - dressed.usual(worn))

    def _dress(self, gallery: Sequence[Photo], kind: str) -> list[Vectors]:
        def wear(copy: int, batch: Sequence[Photo]) -> list[Pixels]:
            pictures = unedited(batch)
            faces = zip(pictures, self._scorer.locate(batch, pictures, refined=True), strict=True)
            # A seed from the pixels keeps a photo's copies the same in any gallery.
            worn = [p if f is None else OCCLUSIONS[kind](p, f, int(p.sum()) + copy)[0] for p, f in faces]
            return [picture[:, :: (-1) ** copy].copy() for picture in worn]

        return [self._embed(gallery, partial(wear, copy)) for copy in range(_COPIES)]


def _damping(shifts: np.ndarray) -> np.ndarray:
    """Shrinks the directions in which an occlusion moves embeddings. Few photos say little about those."""
    photos, dimensions = shifts.shape[1:]
    rows = np.nan_to_num(shifts.reshape(-1, dimensions))
    spreads, directions = np.linalg.eigh(rows.T @ rows)
    floor = max(spreads.mean(), 1e-12) * (1 + dimensions / photos**1.5)
    return directions / np.sqrt(1 + spreads.clip(0) / floor)


def _mean(views: Sequence[np.ndarray], weights: Sequence[float] | None = None) -> np.ndarray:
    """Of the views in which a face was found."""
    mean = np.ma.average(np.ma.masked_invalid(np.stack(views)), axis=0, weights=weights)
    return np.ma.filled(mean, np.nan).astype(np.float32)


def _unit(rows: np.ndarray, metric: Metric) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True) if metric == "cosine" else rows


def _by_kind(
    probes: np.ndarray, kinds: np.ndarray, galleries: dict[str, _Gallery], size: int
) -> Iterator[np.ndarray]:
    for start in range(0, len(probes), _BLOCK):
        block, own = probes[start : start + _BLOCK], kinds[start : start + _BLOCK]
        scores = np.empty((len(block), size), np.float32)
        for kind in np.unique(own):
            scores[own == kind] = galleries[kind].scores(block[own == kind])
        yield scores
