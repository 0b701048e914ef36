"""Run a generator on faces whose five points are known."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import torch
from torch import nn

from byeglasses.errors import DivergedError
from byeglasses.faces.geometry import EYES, Matrix, Points, Template
from byeglasses.faces.photos import Pixels
from byeglasses.networks.compact import blanked
from byeglasses.networks.generators import load_generator, window_of
from byeglasses.networks.tensors import to_pixels, to_tensor
from byeglasses.removal.patch import Patch
from byeglasses.settings import VARIANTS, Model

_CHANGE = (4, 12)  # grey levels of change from which the output starts to replace the photo, and fully does
_WORN = 0.4  # the least evidence of glasses; chosen on the validation people and ORL
_HIDDEN = 0.2  # an eye is invented when less than this share of it shows through
_BATCH = 8


class Eraser:
    """Only the eye band is ever edited.

    `compact` says itself which pixels it replaced, and whether there were glasses at all. For the paper's
    variants, with or without a segmentation decoder, pixels are replaced where the generator changed them.
    """

    def __init__(self, generator: nn.Module, model: Model) -> None:
        self.generator, self.model, self.window = generator, model, window_of(model)
        self._device = next(generator.parameters()).device
        self._masks = VARIANTS[model.variant].masks
        self._band = _band(self.window)
        self._eye_distance = self.window.points[1, 0] - self.window.points[0, 0]
        self._eyes, self._around_eyes = (self._ovals(*radii) for radii in ((0.2, 0.08), (0.3, 0.2)))

    @classmethod
    def load(cls, weights: Path, device: torch.device | str = "cpu") -> "Eraser":
        generator, model = load_generator(weights)
        return cls(generator.to(device), model)

    def erase(self, photos: Sequence[Pixels], faces: Sequence[Points | None]) -> list[Pixels]:
        """One face a photo. A photo with no face comes back as it is."""
        patches = self.patches(photos, faces)
        return [p.apply(photo.copy()) if p else photo for photo, p in zip(photos, patches, strict=True)]

    def patches(self, photos: Sequence[Pixels], faces: Sequence[Points | None]) -> list[Patch | None]:
        """The edit for each face, or None where there is no face or it has no glasses."""
        patches: list[Patch | None] = [None] * len(photos)
        found = [(index, points) for index, points in enumerate(faces) if points is not None]
        for start in range(0, len(found), _BATCH):
            batch = found[start : start + _BATCH]
            crops = [self.window.crop(photos[index], points) for index, points in batch]
            results, masks = self.generate(crops)
            for n, (index, points) in enumerate(batch):
                own = {name: mask[n] for name, mask in masks.items()}
                patches[index] = self._patch(crops[n], results[n], own, self.window.fit(points))
        return patches

    @torch.inference_mode()
    def generate(self, crops: Sequence[Pixels]) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The generator's own output for crops of its window: faces, and its masks in [0, 1] by name."""
        x = to_tensor(crops, self._device) * 2 - 1
        if "covered" in self._masks:  # a face and its mirror image fail in different places
            pairs = (both.chunk(2) for both in self.generator(torch.cat([x, x.flip(3)])))
            faces, logits = ((own + mirrored.flip(3)) / 2 for own, mirrored in pairs)
        else:
            faces, logits = self.generator(x)
        if not faces.sum().isfinite():
            raise DivergedError("The generator's output is not finite.")
        masks = dict(zip(self._masks, logits.sigmoid().split(1, 1), strict=True)) if self._masks else {}
        if "covered" in masks:
            masks["covered"] = blanked(masks["covered"])
        return to_pixels((faces + 1) / 2), {name: mask[:, 0].cpu().numpy() for name, mask in masks.items()}

    def _patch(
        self, before: Pixels, after: Pixels, masks: dict[str, np.ndarray], fit: Matrix
    ) -> Patch | None:
        if "covered" in masks:
            if self._evidence(masks["glasses"]) < _WORN:
                return None
            weight, replaced = self._band, masks["covered"] * self._band
        else:
            weight = replaced = self._changed(before, after) * self._band
        dimmed = before[self._eyes].mean() / max(after[self._eyes].mean(), 1)
        shown = min(dimmed, 1) * (1 - masks["covered"][self._eyes].mean() if "covered" in masks else 1)
        change = (after.astype(np.float32) - before) * weight[..., None]
        return Patch(fit, before, change, replaced, masks.get("glasses", replaced), bool(shown < _HIDDEN))

    def _evidence(self, glasses: np.ndarray) -> float:
        """Lenses over the eyes and an unbroken bridge. Brows and lids can pass for the first alone."""
        middle = self.window.points[:2].mean(0)
        corners = middle + self._eye_distance * np.array([(-0.285, -0.34), (0.285, 0.26)])
        (left, top), (right, bottom) = corners.round().astype(int)
        return float(glasses[self._around_eyes].mean() * glasses[top:bottom, left:right].max(0).min())

    def _changed(self, before: Pixels, after: Pixels) -> np.ndarray:
        reach = self._eye_distance / 45
        change = cv2.GaussianBlur(cv2.absdiff(before, after).max(2).astype(np.float32), (0, 0), reach)
        return cv2.GaussianBlur(np.clip((change - _CHANGE[0]) / np.ptp(_CHANGE), 0, 1), (0, 0), reach)

    def _ovals(self, across: float, down: float) -> np.ndarray:
        """A mask around each eye, with radii in eye distances."""
        rows, columns = np.indices(self._band.shape)
        apart = [np.hypot((columns - x) / across, (rows - y) / down) for x, y in self.window.points[:2]]
        return np.minimum(*apart) < self._eye_distance


def _band(window: Template) -> np.ndarray:
    """1 inside the eye band, fading to 0 at its edge, in the window's pixels."""
    rows, columns = np.indices((EYES.height, EYES.width), np.float32)
    inside = np.minimum(np.minimum(rows, rows[::-1]), np.minimum(columns, columns[:, ::-1]))
    size = window.width, window.height
    return cv2.warpAffine(np.clip((inside - 1) / 4, 0, 1), window.fit(EYES.points), size)
