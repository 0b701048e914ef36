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
    blurred = F.conv2d(
        layers, layers.new_full((layers.shape[1], 1, 3, 3), 1 / 9), padding=1, groups=layers.shape[1]
    )
    frame, lens = torch.lerp(layers, blurred, (dice.uniform(0, 1.6) * dice.chance(0.7)).clamp(max=1)).split(
        [4, 1], 1
    )
    return torch.cat([frame * (1 - dice.uniform(0, 0.45) * dice.chance(0.3)), lens], 1)


def smear_colour(picture: Tensor, bare: Tensor, dice: Dice) -> Tensor:
    """JPEG keeps colour at a lower resolution. The face has been through that already, the glasses not."""
    colour = picture - bare - grey(picture - bare)
    smeared = F.interpolate(F.avg_pool2d(colour, 4), scale_factor=4, mode="bilinear")
    return (picture + (smeared - colour) * dice.chance(0.75)).clamp(0, 1)


def grey(pictures: Tensor) -> Tensor:
    red, green, blue = pictures.split(1, -3)
    return _LUMA[0] * red + _LUMA[1] * green + _LUMA[2] * blue


def _resampling(size: int, scale: Tensor, softness: Tensor, sharpening: Tensor) -> tuple[Tensor, Tensor]:
    """Two (N, 1, size, size) matrices: to a smaller picture in the corner of the canvas, and back."""
    index = torch.arange(size, device=scale.device)
    apart = (index[:, None] - ((index + 0.5) * scale - 0.5)).abs()  # sensor pixel by window pixel

    def gaussian(sigma: Tensor) -> Tensor:
        return F.normalize((-0.5 * (apart / sigma).square()).clamp(min=-30).exp(), p=1, dim=3, eps=1e-30)

    shrink = torch.lerp(gaussian(softness + 0.6), gaussian(softness), 1 + sharpening)
    d = apart.clamp(max=2)  # OpenCV's cubic, which alignment enlarges small photos with
    cubic = torch.where(d < 1, (1.25 * d - 2.25) * d * d + 1, -0.75 * (d - 1) * (d - 2) ** 2)
    cubic = cubic * (index[:, None] < size * scale)
    return shrink, (cubic / cubic.sum(2, keepdim=True)).mT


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
    coefficients, step = blocks @ waves.T, steps * coarseness  # (2, N, h, w, 64)
    error = ((coefficients / step).round() * step - coefficients) @ waves
    return (pictures + F.pixel_shuffle(error.movedim(4, 2), _BLOCK)).clamp_(-0.5, 0.5)


@cache
def _cosines(device: torch.device) -> tuple[Tensor, Tensor]:
    """The 64 waves of a block, and the relative step that each is rounded to."""
    index = torch.arange(_BLOCK)
    waves = F.normalize(torch.cos(torch.pi * (index + 0.5) * index[:, None] / _BLOCK), dim=1)
    return torch.kron(waves, waves).to(device), (1 + 0.6 * (index + index[:, None])).flatten().to(device)
