"""ByeGlassesGAN's tables 1 and 3 to 6, on MeGlass or on any people seen with and without glasses."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from byeglasses.datasets.splits import stable_order
from byeglasses.evaluation import distances
from byeglasses.evaluation.combined import Combined
from byeglasses.evaluation.intervals import Figure, ratio
from byeglasses.evaluation.protocol import Figures, Judge, Scores
from byeglasses.evaluation.scorer import Edit, Measured, Photo, Scorer
from byeglasses.settings import FidWeights


@dataclass(frozen=True)
class Benchmark:
    """Each list is in a fixed, shuffled order, so that its first photos are a fair sample."""

    name: str
    gallery: Sequence[Photo]  # bare
    bare: Sequence[Photo]  # probes
    glasses: Sequence[Photo]  # probes
    glasses_gallery: Sequence[Photo] = ()  # for the mixed protocol of table 6

    @property
    def photos(self) -> list[Photo]:
        return [*self.gallery, *self.bare, *self.glasses, *self.glasses_gallery]


def from_lists(name: str, photos: Iterable[tuple[Photo, str, bool]]) -> Benchmark:
    """From (photo, "gallery" or "probe", whether it has glasses), as MeGlass lists them."""
    lists = defaultdict(list)
    for photo, split, glasses in sorted(photos, key=lambda entry: stable_order(entry[0].person)):
        lists[split, glasses].append(photo)
    return Benchmark(
        name, lists["gallery", False], lists["probe", False], lists["probe", True], lists["gallery", True]
    )


def from_people(name: str, bare: Iterable[Photo], glasses: Iterable[Photo], limit: int) -> Benchmark:
    """Each person's bare photos go to the gallery and the probes in turn. No list exceeds `limit`."""

    def order(photo: Photo) -> tuple[bytes, str]:
        return stable_order(photo.person), photo.name

    lists: tuple[list[Photo], list[Photo]] = [], []
    seen: dict[str, int] = {}
    for photo in sorted(bare, key=order):
        # With no identities everyone has one photo, and the two lists must still both fill.
        turn = seen.setdefault(photo.person, len(seen) % 2 if photo.person == photo.name else 0)
        lists[turn % 2].append(photo)
        seen[photo.person] += 1
    return Benchmark(name, lists[0][:limit], lists[1][:limit], sorted(glasses, key=order)[:limit])


def score(
    scorer: Scorer,
    benchmark: Benchmark,
    remover: Edit | None,
    fid: bool = True,
    mixed: bool = True,
    combined: Combined | None = None,
) -> Scores:
    """Every figure that the benchmark's size allows, without removal and, given a remover, with it."""
    sizes = len(benchmark.gallery), len(benchmark.bare), len(benchmark.glasses)
    scores = Scores()
    if min(sizes) < 2:
        return scores
    count = min(*sizes, scorer.settings.fid_images) if fid else 0  # FID depends on it: equal for every set
    gallery, bare, glasses = (
        scorer.measure(photos, fid_images=count)
        for photos in (benchmark.gallery, benchmark.bare, benchmark.glasses)
    )
    removed = scorer.measure(benchmark.glasses, remover, count) if remover else None
    if count:
        scores.metrics |= _realism(benchmark.name, scorer.settings.fid, gallery, bare, glasses, removed)

    table_6 = {}
    if mixed and benchmark.glasses_gallery:
        table_6["original"] = bare + glasses, gallery + scorer.measure(benchmark.glasses_gallery)
        if remover and removed:
            whole_gallery = scorer.measure([*benchmark.gallery, *benchmark.glasses_gallery], remover)
            table_6["removed"] = scorer.measure(benchmark.bare, remover) + removed, whole_gallery

    paths = combined.compare(benchmark.glasses, benchmark.gallery) if combined else {}
    for recognizer in scorer.recognizers:
        judge = Judge(benchmark.name, recognizer, benchmark.photos, scorer.settings.resamples, scores)
        best = judge.score("bare", "original", bare, gallery)
        before = judge.score("glasses", "original", glasses, gallery)
        treated = {"removed": judge.score("glasses", "removed", removed, gallery)} if removed else {}
        for state, blocks in paths.items():
            treated[state] = judge.score_blocks(
                "glasses", state, blocks[recognizer.name], glasses.photos, gallery.photos
            )
        for state, after in treated.items():
            if best and after:
                judge.report("glasses", state, {"gap_closed": gap_closed(best, before, after)})
        for state, (probes, references) in table_6.items():
            judge.score("mixed", state, probes, references)

    scores.metrics[f"{benchmark.name}/original/no_face"] = sum(m.faceless for m in (gallery, bare, glasses))
    if removed:
        scores.metrics[f"{benchmark.name}/removed/no_face"] = (
            gallery.faceless + bare.faceless + removed.faceless
        )
    return scores


def gap_closed(bare: Figures, glasses: Figures, removed: Figures) -> Figure:
    """The share of what glasses cost that removal wins back, averaged over the TARs and rank-1."""
    columns = [name for name in removed if name in bare and name != "separation"]
    return np.mean(
        [ratio(removed[name] - glasses[name], bare[name] - glasses[name]) for name in columns], axis=0
    )


def _realism(
    name: str,
    weights: FidWeights,
    gallery: Measured,
    bare: Measured,
    glasses: Measured,
    removed: Measured | None,
) -> dict[str, float]:
    """Distances to the bare gallery. The floor is what other real bare photos score."""
    sets = {"floor": bare, "original": glasses, "removed": removed}
    found = {
        state: distances.distances(gallery.features, m.features, weights) for state, m in sets.items() if m
    }
    fid, _ = distances.names(weights)
    excess = found["original"][fid] - found["floor"][fid]
    if removed and excess > 0:
        found["removed"][f"{fid}_excess_removed"] = (found["original"][fid] - found["removed"][fid]) / excess
    metrics = {
        f"{name}/{state}/{key}": value for state, values in found.items() for key, value in values.items()
    }
    return metrics | {f"{name}/fid_images": len(gallery.features)}
