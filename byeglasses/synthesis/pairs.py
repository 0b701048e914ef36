"""Render training pairs from recipes, in batches, on the training device."""

from collections.abc import Sequence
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
from byeglasses.synthesis.wearing import composite, place
from byeglasses.tables import each_row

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
        self._canvas, size = canvas, (canvas.width, canvas.height)
        rows = {name: row for row, name in enumerate(faces["name"].to_pylist()) if self._training[row]}
        self._donors = [(n, rows[name]) for n, name in enumerate(pool["name"].to_pylist()) if name in rows]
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

        eyes = np.reshape([self._points[index].as_py()[:4] for index in recipes["face"]], (-1, 2, 2))
        chosen = self._pool[torch.from_numpy(recipes["glasses"].astype(np.int64))]
        chosen = chosen * (dice("unworn").chance(1 - self._effects.unworn) / 255)
        if self._effects.soften:
            chosen = camera.soften(chosen, dice("soften"))
        anchors = self._anchors[recipes["glasses"]]
        worn = place(chosen, anchors, transform(eyes, self._to_window), bare, dice("fit"))
        picture, covered = composite(bare, worn, self._effects, dice)
        if self._effects.soften:
            picture = camera.smear_colour(picture, bare, dice("smear"))
        masks = torch.cat([optics.coverage(worn), shape > 0.5, covered], 1).float()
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

    def donors(self, count: int, rng: np.random.Generator) -> tuple[Tensor, dict[str, Tensor]]:
        """Photos of real glasses, moved and photographed anew, with their cut-outs as masks."""
        if not self._donors:
            raise UserError("train.lambdas.segmentation_real needs real cut-outs. Set ingest.celebamask.")
        (chosen, rows), seeds = rng.choice(self._donors, count).T, rng.integers(2**63, size=count)
        crops = [self._canvas.crop(decode(self._images[row].as_py()), FACE.points) for row in rows]
        photos = to_tensor(
            [np.pad(crop, ((0, 0), (0, 0), (0, 2)), constant_values=255) for crop in crops], self._device
        )
        anchors, lit = (
            self._anchors[chosen],
            photos.new_full((count, 1, self.window.height, self.window.width), 0.45),
        )
        eyes = transform(anchors, self.window.fit(self._canvas.points))
        photo, worn = (
            place(canvas, anchors, eyes, lit, Dice(seeds, "fit", self._device))
            for canvas in (photos, self._pool[torch.from_numpy(chosen)] / 255)
        )
        picture, _ = camera.photograph(
            photo.colour, photo.colour, worn.eye_distance, Dice(seeds, "camera", self._device)
        )
        parts = [picture, optics.coverage(worn).float(), (worn.opacity > optics.MASK_LEVEL).float()]
        picture, glasses, covered = [part.flip(3) for part in parts] if rng.random() < 0.5 else parts
        return picture.contiguous(), {"glasses": glasses, "covered": covered}

    def _crop(self, aligned: Pixels) -> Pixels:
        return warp(aligned, self._to_window, self.window.width, self.window.height)


def _shrink(stack: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    parts = [
        cv2.resize(part, size, interpolation=cv2.INTER_AREA) for part in (stack[..., :3], stack[..., 3:])
    ]
    return (np.dstack(parts) * 255).round().astype(np.uint8)
