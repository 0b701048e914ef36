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
        settings, real = self._settings, self._render.real
        count, rng = -(-settings.batch // 4), np.random.default_rng([settings.seed, step])
        batch = Batch(
            self._render(self._recipes_of(step), VARIANTS[settings.variant].masks),
            real.with_masks(count, rng) if "segmentation_real" in self._terms else None,
            (real.sample(False, count, rng), real.sample(True, count, rng))
            if "gan_real" in self._terms
            else None,
        )
        self._render.read_ahead(self._recipes_of(step + 1))
        return batch

    def _recipes_of(self, step: int) -> np.ndarray:
        size, total, seed = self._settings.batch, len(self._recipes), self._settings.seed
        epochs, places = np.divmod(np.arange(size) + step * size, total)
        return self._recipes[[_shuffled(total, seed, e)[p] for e, p in zip(epochs, places, strict=True)]]


@lru_cache(maxsize=2)
def _shuffled(count: int, seed: int, epoch: int) -> np.ndarray:
    return np.random.default_rng([seed, epoch]).permutation(count)
