"""What a generator's masks mean, in torch and in numpy alike."""

from typing import TYPE_CHECKING, TypeVar

import numpy as np

from byeglasses.settings import VARIANTS, Model

if TYPE_CHECKING:
    from torch import Tensor

Batch = TypeVar("Batch", "Tensor", np.ndarray)


def named_masks(model: Model, masks: Batch | None) -> dict[str, Batch]:
    """From (N, masks, H, W) to (N, 1, H, W) by name."""
    names = VARIANTS[model.variant].masks
    return {} if masks is None else {name: masks[:, n : n + 1] for n, name in enumerate(names)}


def blanked(covered: Batch) -> Batch:
    """How far each pixel is replaced outright, from the probability that it is covered.

    A doubtful pixel goes. A margin beyond that would cost brows and lids, and so recognition.
    """
    return ((covered - 0.1) / 0.3).clip(0, 1)
