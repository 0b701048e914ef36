"""Random numbers that belong to a recipe, so that its pair is the same in any batch and on any device."""

import zlib
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

_PER_EFFECT = 48


class Dice:
    """Each effect rolls its own, so switching one off leaves the others as they were."""

    def __init__(self, seeds: Sequence[int] | np.ndarray, effect: str, device: torch.device) -> None:
        stream = zlib.crc32(effect.encode())
        rolls = np.stack(
            [np.random.default_rng([seed, stream]).random(_PER_EFFECT, np.float32) for seed in seeds]
        )
        self._rolls = torch.from_numpy(rolls).to(device, non_blocking=True)[..., None, None]
        self._used = 0

    def uniform(self, low: float = 0, high: float = 1, channels: int = 1) -> Tensor:
        """(N, channels, 1, 1), ready to broadcast over pictures."""
        self._used += channels
        return low + (high - low) * self._rolls.narrow(1, self._used - channels, channels)

    def chance(self, probability: float) -> Tensor:
        return (self.uniform() < probability).float()
