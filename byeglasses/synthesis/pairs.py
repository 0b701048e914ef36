"""Render training pairs from recipes, in batches, on the training device."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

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


@dataclass(frozen=True)
class Pairs:
    """A batch in the model's window, in [0, 1]. The paper calls these x, y and m."""

    with_glasses: Tensor
    bare: Tensor
    masks: Tensor  # (N, 2, H, W), binary: the glasses and the face shape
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
        self._to_window = window.fit(FACE.points)

        # The pool is shrunk once to the window's scale, so that sampling it does not alias.
        canvas = EYES.resized(round(EYES.width * min(1, self._to_window[0, 0])))
        self._anchors = transform(
            np.array(pool["eyes"].to_pylist()).reshape(-1, 2, 2), canvas.fit(EYES.points)
        )
        size = canvas.width, canvas.height
        shrunk = [_shrink(layers(row), size) for row in each_row(pool)]
        self._pool = torch.from_numpy(np.stack(shrunk)).to(device)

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
        picture = bare
        for name, effect in (
            ("shadow", optics.shadow),
            ("refraction", optics.refract),
            ("tint", optics.tint),
        ):
            if getattr(self._effects, name):
                picture = effect(picture, worn, dice(name))
        picture = picture * (1 - worn.opacity) + worn.colour
        if self._effects.glare:
            picture = optics.glare(picture, worn, dice("glare"))
        # On a black-and-white photo the glasses have no colour either.
        colourful = ((bare - camera.grey(bare)).abs().mean((1, 2, 3), keepdim=True) * 100).clamp(max=1)
        picture = torch.lerp(bare + camera.grey(picture - bare), picture, colourful).clamp(0, 1)
        if self._effects.camera:
            picture, bare = camera.photograph(picture, bare, worn.eye_distance, dice("camera"))

        masks = torch.cat([worn.opacity + worn.lens > _MASK_LEVEL, shape > 0.5], 1).float()
        picture, bare = (t.contiguous(memory_format=torch.channels_last) for t in (picture, bare))
        return Pairs(picture, bare, masks, faces)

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

        chosen = self._pool[torch.from_numpy(recipes["glasses"].astype(np.int64))].permute(0, 3, 1, 2) / 255
        colour, opacity, lens = optics.sample(chosen, on_canvas.real, on_canvas.imag, "zeros").split(
            [3, 1, 1], 1
        )
        lighting = (0.4 + 1.2 * bare.mean((1, 2, 3), keepdim=True)) * dice.uniform(0.75, 1.25)
        return Worn(
            torch.minimum(colour * lighting, opacity),
            opacity,
            lens,
            on_face.real,
            on_face.imag,
            steps[0].abs(),
        )


def _shrink(stack: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    parts = [
        cv2.resize(part, size, interpolation=cv2.INTER_AREA) for part in (stack[..., :3], stack[..., 3:])
    ]
    return (np.dstack(parts) * 255).round().astype(np.uint8)
