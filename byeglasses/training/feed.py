"""What each step trains on. It follows from the seed and the step alone."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from torch import Tensor

from byeglasses.settings import VARIANTS, Train
from byeglasses.synthesis.pairs import Pairs, Renderer


@dataclass(frozen=True)
class Batch:
    pairs: Pairs
    donors: tuple[Tensor, dict[str, Tensor]] | None  # for `segmentation_real`: photos and their masks
    real: tuple[Tensor, Tensor] | None  # for `gan_real`: bare photos, and photos with glasses


class Feed:
    def __init__(
        self, settings: Train, terms: Collection[str], render: Renderer, recipes: np.ndarray
    ) -> None:
        self._settings, self._terms, self._render, self._recipes = settings, terms, render, recipes

    def __call__(self, step: int) -> Batch:
        settings, total, real = self._settings, len(self._recipes), self._render.real
        epochs, places = np.divmod(np.arange(settings.batch) + step * settings.batch, total)
        order = [_shuffled(total, settings.seed, e)[p] for e, p in zip(epochs, places, strict=True)]
        count, rng = -(-settings.batch // 4), np.random.default_rng([settings.seed, step])
        return Batch(
            self._render(self._recipes[order], VARIANTS[settings.variant].masks),
            real.with_masks(count, rng) if "segmentation_real" in self._terms else None,
            (real.sample(False, count, rng), real.sample(True, count, rng))
            if "gan_real" in self._terms
            else None,
        )


@lru_cache(maxsize=2)
def _shuffled(count: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(count)
