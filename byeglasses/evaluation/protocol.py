"""One gallery against one set of probes, before and after removal: the unit of every recognition table."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from byeglasses.evaluation.intervals import Figure, resample_people, with_interval
from byeglasses.evaluation.matching import FARS, MIN_FALSE_ACCEPTS, Matches, match
from byeglasses.evaluation.scorer import Measured, Photo
from byeglasses.files import write_csv
from byeglasses.networks.recognizers import Recognizer, similarity

Figures = dict[str, Figure]


@dataclass
class Scores:
    """A benchmark's results, under the flat names that MLflow, DVC and `--json` share."""

    metrics: dict[str, float] = field(default_factory=dict)
    curves: dict[str, dict[str, list[float]]] = field(default_factory=dict)  # ROC
    images: list[dict[str, Any]] = field(default_factory=list)  # one row a probe

    def add(self, prefix: str, figures: Figures) -> None:
        for name, figure in figures.items():
            self.metrics |= with_interval(f"{prefix}/{name}", figure)

    def update(self, other: "Scores") -> None:
        self.metrics |= other.metrics
        self.curves |= other.curves
        self.images += other.images

    def write_curves(self, path: Path) -> None:
        points = (
            {"curve": name, "far": far, "tar": tar}
            for name, curve in self.curves.items()
            for far, tar in zip(curve["far"], curve["tar"], strict=True)
        )
        write_csv(path, ["curve", "far", "tar"], points)


def write_images(path: Path, results: Mapping[str, Scores]) -> None:
    """Each probe's scores, for each remover by name."""
    rows = (row | {"remover": name} for name, scores in results.items() for row in scores.images)
    write_csv(path, ["remover", "protocol", "image", "genuine", "impostor", "hit"], rows)


class Judge:
    """Scores the protocols of one benchmark with one recognizer, all on the same resamples of its people.

    `eer` chooses the ROF paper's top-1 and EER over ByeGlassesGAN's TAR and rank-1.
    """

    def __init__(
        self,
        benchmark: str,
        recognizer: Recognizer,
        photos: Iterable[Photo],
        resamples: int,
        scores: Scores,
        eer: bool = False,
    ) -> None:
        self.benchmark, self.recognizer, self.scores, self._eer = benchmark, recognizer, scores, eer
        self._number = {person: n for n, person in enumerate(sorted({photo.person for photo in photos}))}
        self._weights = resample_people(len(self._number), resamples)
        self._results: dict[tuple[str, str], tuple[Matches, Figures]] = {}

    def score(self, protocol: str, state: str, probes: Measured, gallery: Measured) -> Figures:
        """`state` is "original", or a treatment, which is also compared with the original."""
        name = self.recognizer.name
        blocks = similarity(probes.embeddings[name], gallery.embeddings[name], self.recognizer.metric)
        return self.score_blocks(protocol, state, blocks, probes.photos, gallery.photos)

    def score_blocks(
        self,
        protocol: str,
        state: str,
        blocks: Iterable[np.ndarray],
        probes: Sequence[Photo],
        gallery: Sequence[Photo],
    ) -> Figures:
        matches = match(blocks, self._people(probes), self._people(gallery), keep_all=self._eer)
        if not len(matches.genuine) or not len(matches.impostors):
            return {}
        figures = self._figures(matches)
        self._results[protocol, state] = matches, figures
        self.report(protocol, state, figures)
        if state != "original":
            before, baseline = self._results[protocol, "original"]
            closer = matches.probe_mean(matches.best_genuine > before.best_genuine, self._weights)
            gains = {f"{metric}_change": figures[metric] - baseline[metric] for metric in figures}
            self.report(protocol, state, gains | {"closer": closer})

        prefix = self._prefix(protocol, state)
        self.scores.curves[prefix] = matches.roc()
        columns = (matches.best_genuine.tolist(), matches.best_impostor.tolist(), matches.hits.tolist())
        self.scores.images += [
            {"protocol": prefix, "image": photo.name, "genuine": genuine, "impostor": impostor, "hit": hit}
            for photo, genuine, impostor, hit in zip(probes, *columns, strict=True)
        ]
        return figures

    def report(self, protocol: str, state: str, figures: Figures) -> None:
        self.scores.add(self._prefix(protocol, state), figures)

    def _prefix(self, protocol: str, state: str) -> str:
        return f"{self.benchmark}/{protocol}/{self.recognizer.name}/{state}"

    def _people(self, photos: Sequence[Photo]) -> np.ndarray:
        return np.array([self._number[photo.person] for photo in photos], np.int32)

    def _figures(self, matches: Matches) -> Figures:
        first = matches.probe_mean(matches.hits, self._weights)
        if self._eer:
            return {"top1": first, "eer": matches.eer(self._weights)}
        pairs = matches.impostor_pairs(self._weights[:1])[0]
        fars = {name: far for name, far in FARS.items() if far * pairs >= MIN_FALSE_ACCEPTS}
        tars = dict(zip(fars, matches.tars(list(fars.values()), self._weights), strict=True))
        return tars | {"rank1": first, "separation": matches.probe_mean(matches.separations, self._weights)}
