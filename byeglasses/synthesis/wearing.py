"""Put glasses on faces, a batch at a time (section 4). Pictures are (N, C, H, W) in [0, 1]."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import Tensor

from byeglasses.settings import Synthesize
from byeglasses.synthesis import camera, optics
from byeglasses.synthesis.dice import Dice
from byeglasses.synthesis.optics import MASK_LEVEL, Worn

_DARK = 0.18  # a lens that lets less light through hides the eye


def place(canvases: Tensor, anchors: np.ndarray, eyes: np.ndarray, bare: Tensor, dice: Dice) -> Worn:
    """Lay each pair's two anchors on its face's eyes, a little off, as people wear them."""
    # As complex numbers, the point between the eyes and the step across them fix position, size and tilt.
    ends = np.stack([eyes, anchors]) @ (1, 1j)
    middles, steps = (
        torch.from_numpy(values.astype(np.complex64)).to(bare.device)[..., None, None, None]
        for values in (ends.mean(2), ends[..., 1] - ends[..., 0])
    )
    columns, rows = optics.pixel_grid(bare)

    def mapped(factor: Tensor, offset: Tensor) -> tuple[Tensor, Tensor]:
        """Each pixel's factor * (column + i row) + offset, with only the last sum at full size."""
        across, down = factor * columns + offset, factor * 1j * rows
        return across.real.contiguous() + down.real, across.imag.contiguous() + down.imag

    slip = torch.complex(dice.uniform(-0.025, 0.025), dice.uniform(-0.04, 0.07))
    turn = steps[1] * torch.polar(dice.uniform(0.93, 1.08), dice.uniform(-0.03, 0.03))
    on_canvas = mapped(turn / steps[0], middles[1] - turn * (middles[0] / steps[0] + slip))
    colour, opacity, lens = optics.sample(canvases, *on_canvas, "zeros").split([3, 1, 1], 1)
    lighting = (0.4 + 1.2 * bare.mean((1, 2, 3), keepdim=True)) * dice.uniform(0.75, 1.25)
    x, y = mapped(1 / steps[0], -middles[0] / steps[0])
    return Worn(torch.minimum(colour * lighting, opacity), opacity, lens, x, y, steps[0].abs())


def composite(
    bare: Tensor, worn: Worn, effects: Synthesize, dice: Mapping[str, Dice]
) -> tuple[Tensor, Tensor]:
    """The face with its glasses, and where they leave next to nothing of it to see."""
    picture, covered = bare, worn.opacity > MASK_LEVEL
    if effects.shadow:
        picture = optics.shadow(picture, worn, dice["shadow"])
    if effects.refraction:
        picture = optics.refract(picture, worn, dice["refraction"])
    if effects.fringes:
        picture = optics.fringes(picture, worn, dice["fringes"])
    if effects.tint:
        passed = optics.tint(worn, dice["tint"])
        picture, covered = picture * passed, covered | (passed[:, 1:2] < _DARK)
    picture = torch.addcmul(worn.colour, picture, 1 - worn.opacity)
    if effects.glare:
        picture = optics.glare(picture, worn, dice["glare"])
    # On a black-and-white photo the glasses have no colour either.
    coarse = bare[..., ::4, ::4]
    colourful = ((coarse - camera.grey(coarse)).abs().mean((1, 2, 3), keepdim=True) * 100).clamp(max=1)
    colourless = bare + (camera.grey(picture) - camera.grey(bare))
    return colourless.lerp_(picture, colourful).clamp_(0, 1), covered
