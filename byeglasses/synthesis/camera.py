"""What a camera does to a scene. It follows compositing: a sharp frame on a soft face looks false."""

from functools import cache

import torch
from torch import Tensor
from torch.nn import functional as F

from byeglasses.synthesis.dice import Dice
from byeglasses.synthesis.optics import blur

_BLOCK = 8
_LUMA = (0.299, 0.587, 0.114)


def photograph(with_glasses: Tensor, bare: Tensor, eye_distance: Tensor, dice: Dice) -> tuple[Tensor, Tensor]:
    """Expose, soften and sharpen both alike, so that the remover has nothing to undo but the glasses."""
    both = torch.cat([with_glasses, bare], 1)
    gain = dice.uniform(0.75, 1.1) * dice.uniform(0.93, 1.07, channels=3)
    both = both * gain.repeat(1, 2, 1, 1) + dice.uniform(0, 0.08) * dice.chance(0.4)
    both = blur(both, dice.uniform(0.004, 0.018) * eye_distance, 3)
    both = both + dice.uniform(0, 1.2) * dice.chance(0.4) * (both - blur(both, 0.025 * eye_distance, 3))
    x, y = both.clamp(0, 1).chunk(2, 1)
    coarseness = dice.uniform(0.002, 0.02)
    return _compress(x, coarseness), _compress(y, coarseness)


def grey(pictures: Tensor) -> Tensor:
    red, green, blue = pictures.split(1, 1)
    return _LUMA[0] * red + _LUMA[1] * green + _LUMA[2] * blue


def _compress(pictures: Tensor, coarseness: Tensor) -> Tensor:
    """JPEG's loss in brightness: each block's cosine coefficients are rounded, the finer ones more."""
    waves, steps = _cosines(pictures.device)
    blocks = grey(pictures).unfold(2, _BLOCK, _BLOCK).unfold(3, _BLOCK, _BLOCK).flatten(4)  # (N, 1, h, w, 64)
    coefficients, step = blocks @ waves.T, steps * coarseness[..., None]
    error = ((coefficients / step).round() * step - coefficients) @ waves
    return (pictures + F.pixel_shuffle(error[:, 0].permute(0, 3, 1, 2), _BLOCK)).clamp(0, 1)


@cache
def _cosines(device: torch.device) -> tuple[Tensor, Tensor]:
    """The 64 waves of a block, and the relative step that each is rounded to."""
    index = torch.arange(_BLOCK)
    waves = F.normalize(torch.cos(torch.pi * (index + 0.5) * index[:, None] / _BLOCK), dim=1)
    return torch.kron(waves, waves).to(device), (1 + 0.6 * (index + index[:, None])).flatten().to(device)
