"""What a camera does to a scene. It follows compositing: a sharp frame on a soft face looks false."""

from collections.abc import Sequence
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional as F

from byeglasses.networks.tensors import half_type
from byeglasses.synthesis.dice import Dice

_BLOCK = 8
_LUMA = (0.299, 0.587, 0.114)
_EYE_DISTANCES = (30, 75)  # in the pixels of the simulated sensor


def photograph(scenes: Sequence[Tensor], eye_distance: Tensor | float, dice: Dice) -> Sequence[Tensor]:
    """Expose, shrink, sharpen, compress and enlarge each batch alike, so that only the glasses differ."""
    gain = dice.uniform(0.75, 1.1) * dice.uniform(0.93, 1.07, channels=3)
    both = torch.addcmul(dice.uniform(0, 0.08) * dice.chance(0.4) - 0.5, torch.stack(list(scenes)), gain)

    scale = (dice.uniform(*_EYE_DISTANCES) / eye_distance).clamp(max=1)
    softness, sharpening = dice.uniform(0.25, 0.7), dice.uniform(0, 0.7) * dice.chance(0.6)
    height, width = both.shape[3:]
    shrink, enlarge = _resampling(width, scale, softness, sharpening)
    # A window is no higher than it is wide, so the rows take a corner of the columns' matrices.
    shrink_rows, enlarge_rows = (
        matrix[..., :height, :height] / matrix[..., :height, :height].sum(3, keepdim=True)
        for matrix in (shrink, enlarge)
    )
    sensed = _compress(_apply(shrink_rows, both, shrink), dice.uniform(0.002, 0.025))
    return _apply(enlarge_rows, sensed, enlarge).add_(0.5).clamp_(0, 1).unbind()


def soften(layers: Tensor, dice: Dice) -> Tensor:
    """A frame that is sharper than its face would be found by that alone, and a real one is not."""
    padded = F.pad(layers, (1, 1, 1, 1))
    rows = (padded[:, :, :-2] + padded[:, :, 1:-1]).add_(padded[:, :, 2:])
    nine = (rows[..., :-2] + rows[..., 1:-1]).add_(rows[..., 2:])
    blur = (dice.uniform(0, 1.6) * dice.chance(0.7)).clamp(max=1)
    softened = nine.mul_(blur / 9).addcmul_(layers, 1 - blur)
    softened[:, :4] *= 1 - dice.uniform(0, 0.45) * dice.chance(0.3)  # the frame, and not the lens
    return softened


def smear_colour(picture: Tensor, bare: Tensor, dice: Dice) -> Tensor:
    """JPEG keeps colour at a lower resolution. The face has been through that already, the glasses not."""
    colour = picture - bare
    colour -= grey(colour)
    smeared = F.interpolate(F.avg_pool2d(colour, 4), scale_factor=4, mode="bilinear")
    return smeared.sub_(colour).mul_(dice.chance(0.75)).add_(picture).clamp_(0, 1)


def grey(pictures: Tensor) -> Tensor:
    red, green, blue = pictures.split(1, -3)
    return (red * _LUMA[0]).add_(green, alpha=_LUMA[1]).add_(blue, alpha=_LUMA[2])


def _resampling(size: int, scale: Tensor, softness: Tensor, sharpening: Tensor) -> tuple[Tensor, Tensor]:
    """Two (N, 1, size, size) matrices: to a smaller picture in the corner of the canvas, and back."""
    index = torch.arange(size, device=scale.device)
    apart = (index[:, None] - ((index + 0.5) * scale - 0.5)).abs_()  # sensor pixel by window pixel
    squared = apart.square()

    def gaussian(sigma: Tensor) -> Tensor:
        return (squared * (-0.5 / sigma**2)).clamp_(min=-30).softmax(3)

    shrink = gaussian(softness + 0.6).lerp_(gaussian(softness), 1 + sharpening)
    # OpenCV's cubic, which alignment enlarges small photos with. Each piece is zero beyond its own reach.
    far, near = apart.clamp(1, 2).sub_(2), apart.clamp_(max=1)
    cubic = (
        (near * 1.25).sub_(2.25).mul_(near).mul_(near).add_(1).addcmul_(far.square(), far + 1, value=-0.75)
    )
    cubic *= index[:, None] < size * scale
    return shrink, cubic.div_(cubic.sum(2, keepdim=True)).mT


def _apply(rows: Tensor, pictures: Tensor, columns: Tensor) -> Tensor:
    """Pictures are centred on zero, where 16 bits round them by less than half a grey level."""
    kind = half_type(pictures.device) or pictures.dtype
    stacked = pictures.transpose(0, 1).to(kind, memory_format=torch.contiguous_format)  # (N, scenes, C, H, W)
    across = (stacked.flatten(1, 3) @ columns[:, 0].to(kind).mT).view(stacked.shape)
    return (rows[:, None].to(kind) @ across).transpose(0, 1).float()


def _compress(pictures: Tensor, coarseness: Tensor) -> Tensor:
    """JPEG's loss in brightness: each block's cosine coefficients are rounded, the finer ones more."""
    waves, steps = _cosines(pictures.device)
    blocks = grey(pictures)[:, :, 0].unfold(2, _BLOCK, _BLOCK).unfold(3, _BLOCK, _BLOCK).flatten(4)
    step = steps * coarseness
    levels = (blocks @ waves.T).div_(step)  # (scenes, N, h, w, 64)
    error = levels.round().sub_(levels).mul_(step) @ waves
    return pictures.add_(F.pixel_shuffle(error.movedim(4, 2), _BLOCK)).clamp_(-0.5, 0.5)


@cache
def _cosines(device: torch.device) -> tuple[Tensor, Tensor]:
    """The 64 waves of a block, and the relative step that each is rounded to."""
    index = torch.arange(_BLOCK)
    waves = F.normalize(torch.cos(torch.pi * (index + 0.5) * index[:, None] / _BLOCK), dim=1)
    return torch.kron(waves, waves).to(device), (1 + 0.6 * (index + index[:, None])).flatten().to(device)
