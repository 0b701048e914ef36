"""Compare every probe with every gallery image, and turn the scores into TAR, EER and rank-1."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from byeglasses.evaluation.intervals import Figure, ratio, weighted_mean

FARS = {"tar_1e-3": 1e-3, "tar_1e-4": 1e-4, "tar_1e-5": 1e-5}
MIN_FALSE_ACCEPTS = 10  # a FAR that allows fewer is not resolved by the set
_KEPT_SHARE = 4 * max(FARS.values())  # of impostor scores: room for a resample to move the threshold


@dataclass(frozen=True)
class Matches:
    """People are numbered. A photo with no face scores minus infinity, so it stays in every denominator."""

    probe_people: np.ndarray
    gallery_people: np.ndarray
    genuine: np.ndarray  # every same-person score, ascending
    genuine_people: np.ndarray
    impostors: np.ndarray  # the highest different-person scores, descending
    impostor_people: np.ndarray  # (2, len(impostors)): the probe's and the gallery image's
    best_genuine: np.ndarray  # for each probe
    best_impostor: np.ndarray
    separations: np.ndarray  # mean genuine score, in standard deviations above the probe's impostors

    @property
    def mated(self) -> np.ndarray:
        return np.isin(self.probe_people, self.gallery_people)

    @property
    def hits(self) -> np.ndarray:
        return self.best_genuine > self.best_impostor  # a tie is a miss

    def probe_mean(self, values: np.ndarray, weights: np.ndarray) -> Figure:
        """Over the probes whose person is in the gallery."""
        return weighted_mean(values[self.mated].astype(float), self.probe_people[self.mated], weights)

    def impostor_pairs(self, weights: np.ndarray) -> Figure:
        probes, gallery = (
            np.bincount(people, minlength=weights.shape[1])
            for people in (self.probe_people, self.gallery_people)
        )
        return (weights @ probes) * (weights @ gallery) - np.square(weights) @ (probes * gallery)

    def tars(self, fars: Sequence[float], weights: np.ndarray) -> np.ndarray:
        """(len(fars), len(weights)): the most genuine pairs that a threshold accepts within each FAR."""
        columns = []
        for (accepted, rejected), pairs in zip(
            self._counts(weights), self.impostor_pairs(weights), strict=True
        ):
            allowed = np.searchsorted(accepted[1:], np.multiply(fars, pairs) * (1 + 1e-12), side="right")
            thresholds = self.impostors[np.minimum(allowed, len(self.impostors) - 1)]
            columns.append(
                1 - ratio(rejected[np.searchsorted(self.genuine, thresholds, "right")], rejected[-1])
            )
        return np.transpose(columns)

    def eer(self, weights: np.ndarray) -> Figure:
        """The least, over thresholds, of the larger of the two error rates. Needs `keep_all`."""
        above = np.searchsorted(-self.impostors, -self.genuine, side="right")
        below = np.searchsorted(self.genuine, self.genuine, side="left")
        return np.array(
            [
                np.maximum(ratio(accepted[above], accepted[-1]), ratio(rejected[below], rejected[-1])).min()
                for accepted, rejected in self._counts(weights)
            ]
        )

    def roc(self) -> dict[str, list[float]]:
        """TAR at the FARs that the kept scores resolve."""
        everyone = np.ones((1, max(self.probe_people.max(), self.gallery_people.max()) + 1))
        pairs = self.impostor_pairs(everyone)[0]
        fars = np.geomspace(1 / pairs, len(self.impostors) / pairs, 40).tolist()
        return {"far": fars, "tar": self.tars(fars, everyone)[:, 0].tolist()}

    def _counts(self, weights: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each resample, running counts from zero down the impostors and up the genuine pairs."""
        probes, gallery = self.impostor_people
        for drawn in weights:
            yield (
                np.r_[0, np.cumsum(drawn[probes] * drawn[gallery])],
                np.r_[0, np.cumsum(drawn[self.genuine_people])],
            )


def match(
    blocks: Iterable[np.ndarray], probe_people: np.ndarray, gallery_people: np.ndarray, keep_all: bool = False
) -> Matches:
    """Summarise a score matrix. Unless `keep_all`, only the impostor scores that set a TAR are kept."""
    pairs = len(probe_people) * len(gallery_people)
    keep = pairs if keep_all else max(20_000, int(pairs * _KEPT_SHARE))
    top, top_at = np.empty(0, np.float32), np.empty(0, np.int64)
    genuine, per_probe, start = [], [], 0
    for scores in blocks:
        people = probe_people[start : start + len(scores)]
        same = people[:, None] == gallery_people
        genuine.append((scores[same], people[np.nonzero(same)[0]]))
        per_probe.append(_per_probe(scores, same))

        wanted = np.flatnonzero(~same if len(top) < keep else ~same & (scores > top.min()))
        top, top_at = np.r_[top, scores.ravel()[wanted]], np.r_[top_at, wanted + start * len(gallery_people)]
        if len(top) > keep:
            best = np.argpartition(top, -keep)[-keep:]
            top, top_at = top[best], top_at[best]
        start += len(scores)

    scores, owners = map(np.concatenate, zip(*genuine, strict=True))
    up, down = np.argsort(scores, kind="stable"), np.argsort(-top, kind="stable")
    rows, columns = np.divmod(top_at[down], len(gallery_people))
    impostor_people = np.stack([probe_people[rows], gallery_people[columns]])
    return Matches(
        probe_people,
        gallery_people,
        scores[up],
        owners[up],
        top[down],
        impostor_people,
        *np.hstack(per_probe),
    )


def _per_probe(scores: np.ndarray, same: np.ndarray) -> np.ndarray:
    seen = np.isfinite(scores)
    known = np.where(seen, scores, 0)

    def mean(values: np.ndarray, among: np.ndarray) -> np.ndarray:
        return ratio(np.einsum("ij,ij->i", values, among), np.count_nonzero(among, axis=1))

    others = seen & ~same
    centred = known - mean(known, others)[:, None].astype(known.dtype)
    separation = ratio(mean(centred, seen & same), np.sqrt(mean(np.square(centred), others)))
    best = [scores.max(1, where=among, initial=-np.inf) for among in (same, ~same)]
    return np.stack([*best, np.nan_to_num(separation)])
