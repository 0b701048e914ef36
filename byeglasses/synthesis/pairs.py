"""Render training pairs from recipes, in batches, on the training device."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from byeglasses.errors import UserError
from byeglasses.faces.geometry import EYES, FACE, Template, transform, warp
from byeglasses.faces.photos import Pixels, decode
from byeglasses.networks.tensors import to_tensor
from byeglasses.settings import Synthesize
from byeglasses.synthesis import camera, optics
from byeglasses.synthesis.dice import Dice
from byeglasses.synthesis.glasses import layers
from byeglasses.synthesis.optics import Worn
from byeglasses.tables import each_row

_MASK_LEVEL = 0.15  # coverage from which a pixel counts as glasses
_DARK = 0.18  # a lens that lets less light through hides the eye
_MASKS = ("glasses", "face", "covered")


@dataclass(frozen=True)
class Pairs:
    """A batch in the model's window, in [0, 1]. The paper calls these x, y and m."""

    with_glasses: Tensor
    bare: Tensor
    masks: dict[str, Tensor]  # binary: the glasses, the face shape, and what the glasses hide
    faces: Sequence[Pixels]  # the whole aligned faces, for the identity loss


class Renderer:
    def __init__(
        self,
        faces: pa.Table,
        shapes: pa.Table,
        pool: pa.Table,
        effects: Synthesize,
        window: Template,
        device: torch.device,
    ) -> None:
        self.window, self._effects, self._device = window, effects, device
        self._images, self._shapes, self._points = faces["image"], shapes["shape"], faces["points"]
        self._training, self._has_glasses = faces["split"].to_numpy() == "train", faces["glasses"].to_numpy()
        self._to_window = window.fit(FACE.points)

        # The pool is shrunk once to the window's scale, so that sampling it does not alias.
        canvas = EYES.resized(round(EYES.width * min(1, self._to_window[0, 0])))
        self._anchors = transform(
            np.array(pool["eyes"].to_pylist()).reshape(-1, 2, 2), canvas.fit(EYES.points)
        )
        size = canvas.width, canvas.height
        shrunk = [_shrink(layers(row), size) for row in each_row(pool)]
        self._pool = torch.from_numpy(np.stack(shrunk)).permute(0, 3, 1, 2).contiguous().to(device)

    def __call__(self, recipes: np.ndarray) -> Pairs:
        faces = [decode(self._images[index].as_py()) for index in recipes["face"]]
        shapes = [decode(self._shapes[index].as_py()) for index in recipes["face"]]
        bare, shape = (
            to_tensor([self._crop(p) for p in pictures], self._device) for pictures in (faces, shapes)
        )
        bare = bare.contiguous()

        def dice(effect: str) -> Dice:
            return Dice(recipes["seed"], effect, self._device)

        worn = self._wear(recipes, bare, dice("fit"))
        picture, covered = self._composite(bare, worn, dice)
        masks = torch.cat([worn.opacity + worn.lens > _MASK_LEVEL, shape > 0.5, covered], 1).float()
        if self._effects.camera:
            picture, bare = camera.photograph(picture, bare, worn.eye_distance, dice("camera"))
            mirrored = recipes["seed"] % 2 == 1
            faces = [cv2.flip(face, 1) if flip else face for face, flip in zip(faces, mirrored, strict=True)]
            for index in np.flatnonzero(mirrored):
                for pictures in (picture, bare, masks):
                    pictures[index] = pictures[index].flip(2)
        picture, bare = picture.contiguous(), bare.contiguous()  # arithmetic is slow on interleaved colours
        return Pairs(picture, bare, dict(zip(_MASKS, masks.split(1, 1), strict=True)), faces)

    def photos(self, glasses: bool, count: int, rng: np.random.Generator) -> Tensor:
        """Training faces as they were photographed, with real glasses or with none."""
        rows = np.flatnonzero(self._training & (self._has_glasses == glasses))
        if not len(rows):
            raise UserError("train.lambdas.gan_real needs training photos both with and without glasses.")
        crops = [self._crop(decode(self._images[index].as_py())) for index in rng.choice(rows, count)]
        return to_tensor([crop[:, :: rng.choice([-1, 1])] for crop in crops], self._device)

    def _composite(self, bare: Tensor, worn: Worn, dice: Callable[[str], Dice]) -> tuple[Tensor, Tensor]:
        """The face with its glasses, and where they leave next to nothing of it to see."""
        picture, covered = bare, worn.opacity > _MASK_LEVEL
        if self._effects.shadow:
            picture = optics.shadow(picture, worn, dice("shadow"))
        if self._effects.refraction:
            picture = optics.refract(picture, worn, dice("refraction"))
        if self._effects.tint:
            passed = optics.tint(worn, dice("tint"))
            picture, covered = picture * passed, covered | (passed[:, 1:2] < _DARK)
        picture = torch.addcmul(worn.colour, picture, 1 - worn.opacity)
        if self._effects.glare:
            picture = optics.glare(picture, worn, dice("glare"))
        # On a black-and-white photo the glasses have no colour either.
        coarse = bare[..., ::4, ::4]
        colourful = ((coarse - camera.grey(coarse)).abs().mean((1, 2, 3), keepdim=True) * 100).clamp(max=1)
        return torch.lerp(bare + camera.grey(picture - bare), picture, colourful).clamp(0, 1), covered

    def _crop(self, aligned: Pixels) -> Pixels:
        return warp(aligned, self._to_window, self.window.width, self.window.height)

    def _wear(self, recipes: np.ndarray, bare: Tensor, dice: Dice) -> Worn:
        """Lay the glasses' anchors on the face's eyes, a little off, as people wear them."""
        eyes = transform(
            np.reshape([self._points[i].as_py()[:4] for i in recipes["face"]], (-1, 2, 2)), self._to_window
        )
        # As complex numbers, a left eye and the step to the right one fix a position, a size and a tilt.
        ends = np.stack([eyes, self._anchors[recipes["glasses"]]]) @ (1, 1j)
        middles, steps = (
            torch.from_numpy(values.astype(np.complex64)).to(self._device)[..., None, None, None]
            for values in (ends.mean(2), ends[..., 1] - ends[..., 0])
        )
        columns, rows = optics.pixel_grid(bare)
        on_face = (columns + 1j * rows - middles[0]) / steps[0]
        slip = torch.complex(dice.uniform(-0.025, 0.025), dice.uniform(-0.04, 0.07))
        on_canvas = middles[1] + steps[1] * (on_face - slip) * torch.polar(
            dice.uniform(0.93, 1.08), dice.uniform(-0.03, 0.03)
        )

        chosen = self._pool[torch.from_numpy(recipes["glasses"].astype(np.int64))]
        chosen = chosen * (dice.chance(1 - self._effects.unworn) / 255)
        colour, opacity, lens = optics.sample(chosen, on_canvas.real, on_canvas.imag, "zeros").split(
            [3, 1, 1], 1
        )
        lighting = (0.4 + 1.2 * bare.mean((1, 2, 3), keepdim=True)) * dice.uniform(0.75, 1.25)
        return Worn(
            torch.minimum(colour * lighting, opacity),
            opacity,
            lens,
            on_face.real.contiguous(),
            on_face.imag.contiguous(),
            steps[0].abs(),
        )


def _shrink(stack: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    parts = [
        cv2.resize(part, size, interpolation=cv2.INTER_AREA) for part in (stack[..., :3], stack[..., 3:])
    ]
    return (np.dstack(parts) * 255).round().astype(np.uint8)
