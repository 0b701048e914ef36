"""Random numbers that belong to a recipe, so that its pair is the same in any batch and on any device."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

_EFFECTS = ("fit", "refraction", "tint", "glare", "shadow", "camera", "unworn", "soften", "smear", "fringes")
_PER_EFFECT = 48


class Dice:
    """One effect's numbers, for a batch."""

    def __init__(self, rolls: Tensor) -> None:
        self._rolls, self._used = rolls, 0

    def uniform(self, low: float = 0, high: float = 1, channels: int = 1) -> Tensor:
        """(N, channels, 1, 1), ready to broadcast over pictures."""
        self._used += channels
        return low + (high - low) * self._rolls.narrow(1, self._used - channels, channels)

    def chance(self, probability: float) -> Tensor:
        return (self.uniform() < probability).float()


def roll(seeds: Sequence[int] | np.ndarray, device: torch.device | str = "cpu") -> dict[str, Dice]:
    """Each effect has its own, so switching one off leaves the others as they were."""
    rolls = [
        np.random.default_rng(seed).random((len(_EFFECTS), _PER_EFFECT, 1, 1), np.float32) for seed in seeds
    ]
    on_device = torch.from_numpy(np.stack(rolls, 1)).to(device, non_blocking=True)
    return dict(zip(_EFFECTS, map(Dice, on_device), strict=True))
