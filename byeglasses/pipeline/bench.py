"""Score weights on a workspace's benchmarks."""

from functools import cached_property
from typing import Literal

import torch

from byeglasses.datasets.ingest import BENCHMARKS
from byeglasses.evaluation import glasses, occlusion, sources, synthetic
from byeglasses.evaluation.combined import Combined
from byeglasses.evaluation.covered import occluded
from byeglasses.evaluation.glasses import Benchmark
from byeglasses.evaluation.gradcam import gradcam_sheet
from byeglasses.evaluation.occlusion import Rof
from byeglasses.evaluation.protocol import Scores
from byeglasses.evaluation.removers import from_eraser
from byeglasses.evaluation.scorer import Scorer, unedited
from byeglasses.faces.photos import Pixels
from byeglasses.faces.sheets import sheet
from byeglasses.pipeline.workspace import Workspace
from byeglasses.removal.eraser import Eraser
from byeglasses.settings import DetectorName, Evaluate
from byeglasses.tables import read_table

# Search trials see validation figures only. Test benchmarks are for results, and choose nothing.
Scope = Literal["rung", "search", "ablation", "final"]
_SHOWN = 8


class Bench:
    def __init__(
        self, workspace: Workspace, settings: Evaluate, detector: DetectorName, device: torch.device
    ) -> None:
        self.workspace, self.device = workspace, device
        self.scorer = Scorer(settings, detector, workspace.state("cache.db"), device)
        self._faces = read_table(workspace.data("faces"))

    @cached_property
    def val(self) -> Benchmark:
        return sources.held_out(self._faces, "val", "val")

    def score(self, eraser: Eraser | None, scope: Scope) -> Scores:
        """With no eraser, the figures without removal: computing them fills the cache for every trial."""
        settings, benchmarks = self.scorer.settings, [self.val]
        tests = {"final": BENCHMARKS, "ablation": settings.in_trials}.get(scope, ())
        if "meglass" in tests:
            benchmarks.append(glasses.from_lists("meglass", self._stored("meglass")))
        if scope == "final" or (scope == "ablation" and not self.val.glasses):
            benchmarks.append(self._test())

        scores, remover = Scores(), from_eraser(eraser, self.scorer) if eraser else None
        combined = Combined(self.scorer, eraser) if eraser and settings.combined and scope != "rung" else None
        for benchmark in benchmarks:
            scores.update(
                glasses.score(self.scorer, benchmark, remover, scope != "rung", scope == "final", combined)
            )
        if "rof" in tests:
            scores.update(occlusion.score(self.scorer, Rof.of(self._stored("rof")), remover, combined))
        if eraser and scope != "rung":
            scores.metrics |= synthetic.score(read_table(self.workspace.data("val_pairs")), eraser)
        return scores

    def before_and_after(self, eraser: Eraser) -> Pixels | None:
        """Two rows of the same real faces: validation people or, where there are none, training faces."""
        photos = self.val.glasses or sources.held_out(self._faces, "train", "train").glasses
        shown = photos[:: max(1, len(photos) // _SHOWN)][:_SHOWN]
        return sheet([unedited(shown), from_eraser(eraser, self.scorer)(shown)]) if shown else None

    def gradcam(self) -> Pixels | None:
        """On ROF's first protocol or, without ROF, on the validation people."""
        if protocol := next(Rof.of(self._stored("rof")).protocols(self.scorer), None):
            return gradcam_sheet(self.scorer, *protocol)
        drawn = {kind: occluded(self.scorer, self.val.bare, kind) for kind in ("sunglasses", "mask")}
        sets = {"bare": self.val.bare, "glasses": self.val.glasses} | {
            f"drawn {k}": v for k, v in drawn.items()
        }
        return gradcam_sheet(self.scorer, self.val.gallery, sets)

    def _stored(self, source: str) -> list[sources.Listed]:
        return sources.stored(source, read_table(self.workspace.data("benchmarks")))

    def _test(self) -> Benchmark:
        from_celeba = "celeba" in self._faces["source"].unique().to_pylist()
        return sources.held_out(self._faces, "test", "celeba" if from_celeba else "test")
