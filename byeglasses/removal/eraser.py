"""Run a generator on faces whose five points are known, and write the result back into their photos."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from byeglasses.errors import DivergedError
from byeglasses.faces.geometry import EYES, Matrix, Points, Template, chain, invert, transform, warp
from byeglasses.faces.photos import Pixels
from byeglasses.networks.generators import load_generator, window_of
from byeglasses.networks.tensors import to_pixels, to_tensor
from byeglasses.settings import Model

_CHANGE = (4, 12)  # grey levels of change from which the output starts to replace the photo, and fully does
_BATCH = 8


class Eraser:
    """Pixels are replaced only where the generator changed them, and only in the eye band.

    The rule is the same for every variant, with or without a segmentation decoder, so they can be compared.
    """

    def __init__(self, generator: nn.Module, model: Model) -> None:
        self.generator, self.model, self.window = generator, model, window_of(model)
        self._device = next(generator.parameters()).device
        self._band = _band(self.window)
        self._reach = (self.window.points[1, 0] - self.window.points[0, 0]) / 45

    @classmethod
    def load(cls, weights: Path, device: torch.device | str = "cpu") -> "Eraser":
        generator, model = load_generator(weights)
        return cls(generator.to(device), model)

    def erase(self, photos: Sequence[Pixels], faces: Sequence[Points | None]) -> list[Pixels]:
        """One face a photo. A photo with no face comes back as it is."""
        results = list(photos)
        found = [(index, points) for index, points in enumerate(faces) if points is not None]
        for start in range(0, len(found), _BATCH):
            batch = found[start : start + _BATCH]
            crops = [self.window.crop(photos[index], points) for index, points in batch]
            for (index, points), before, after in zip(batch, crops, self.generate(crops)[0], strict=True):
                results[index] = _paste(
                    photos[index], after, self._opacity(before, after), self.window.fit(points)
                )
        return results

    @torch.inference_mode()
    def generate(self, crops: Sequence[Pixels]) -> tuple[np.ndarray, np.ndarray | None]:
        """The generator's own output for crops of its window: faces, and masks if it predicts any."""
        faces, logits = self.generator(to_tensor(crops, self._device) * 2 - 1)
        if not faces.isfinite().all():
            raise DivergedError("The generator's output is not finite.")
        return to_pixels((faces + 1) / 2), None if logits is None else to_pixels(logits.sigmoid())

    def _opacity(self, before: Pixels, after: Pixels) -> np.ndarray:
        change = cv2.GaussianBlur(cv2.absdiff(before, after).max(2).astype(np.float32), (0, 0), self._reach)
        opacity = np.clip((change - _CHANGE[0]) / (_CHANGE[1] - _CHANGE[0]), 0, 1)
        return cv2.GaussianBlur(opacity, (0, 0), self._reach) * self._band


def _band(window: Template) -> np.ndarray:
    """1 inside the eye band, fading to 0 at its edge, in the window's pixels."""
    rows, columns = np.indices((EYES.height, EYES.width), np.float32)
    inside = np.minimum(np.minimum(rows, rows[::-1]), np.minimum(columns, columns[:, ::-1]))
    return cv2.warpAffine(
        np.clip((inside - 1) / 6, 0, 1), window.fit(EYES.points), (window.width, window.height)
    )


def _paste(photo: Pixels, patch: Pixels, opacity: np.ndarray, to_window: Matrix) -> Pixels:
    """Blend `patch` into a copy of `photo`, touching only the box that it falls in."""
    to_photo = invert(to_window)
    height, width = opacity.shape
    corners = transform(np.array([(0, 0), (width, 0), (0, height), (width, height)]), to_photo)
    (left, top), (right, bottom) = np.clip(
        [corners.min(0), corners.max(0) + 1], 0, photo.shape[1::-1]
    ).astype(int)
    result = photo.copy()
    if left < right and top < bottom:
        to_box = chain(to_photo, np.array([[1, 0, -left], [0, 1, -top]]))
        size = right - left, bottom - top
        weight = cv2.warpAffine(opacity, to_box, size)
        box = result[top:bottom, left:right]
        box[:] = (box + weight[..., None] * (warp(patch, to_box, *size).astype(np.float32) - box)).round()
    return result
