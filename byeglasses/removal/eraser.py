"""Run a generator on faces whose five points are known. Only the eye band is ever edited."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from byeglasses.errors import DivergedError
from byeglasses.faces.geometry import EYES, Matrix, Points, Template, window_of
from byeglasses.faces.photos import Pixels
from byeglasses.networks.masks import blanked, named_masks
from byeglasses.removal.engines import Engine, load_engine
from byeglasses.removal.patch import Patch
from byeglasses.settings import VARIANTS

_CHANGE = (4, 12)  # grey levels of change from which the output starts to replace the photo, and fully does
# Brows and lids can pass for glasses, but not surely over this area, in square eye distances.
_SURE, _WORN = 0.98, 0.2  # chosen on the validation people and ORL
_HIDDEN = 0.2  # an eye is invented when less than this share of it shows through
_BATCH = 4

Masks = dict[str, np.ndarray]


class Eraser:
    """For the paper's variants: pixels are replaced where the generator changed them."""

    def __init__(self, engine: Engine) -> None:
        self._engine, self.window = engine, window_of(engine.model)
        self._band, self._eyes = _band(self.window), _eyes(self.window)

    @staticmethod
    def of(engine: Engine) -> "Eraser":
        return (_Blanking if "covered" in VARIANTS[engine.model.variant].masks else Eraser)(engine)

    @staticmethod
    def load(weights: Path, device: str = "cpu") -> "Eraser":
        return Eraser.of(load_engine(weights, device))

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
                own = {name: mask[n, 0] for name, mask in masks.items()}
                patches[index] = self._patch(crops[n], results[n], own, self.window.fit(points))
        return patches

    def generate(self, crops: Sequence[Pixels]) -> tuple[np.ndarray, Masks]:
        """The generator's own output for crops of its window: faces, and its masks in [0, 1] by name."""
        faces, *logits = self._run(np.stack(crops).transpose(0, 3, 1, 2).astype(np.float32, "C") / 127.5 - 1)
        if not np.isfinite(faces.sum()):
            raise DivergedError("The generator's output is not finite.")
        pixels = ((faces + 1) * 127.5).clip(0, 255).round().transpose(0, 2, 3, 1).astype(np.uint8, "C")
        return pixels, named_masks(self._engine.model, (np.tanh(logits[0] / 2) + 1) / 2 if logits else None)

    def _run(self, x: np.ndarray) -> Sequence[np.ndarray]:
        return self._engine.run(x)

    def _patch(self, before: Pixels, after: Pixels, masks: Masks, fit: Matrix) -> Patch | None:
        reach = self.window.eye_distance / 45
        change = cv2.GaussianBlur(cv2.absdiff(before, after).max(2).astype(np.float32), (0, 0), reach)
        changed = cv2.GaussianBlur(np.clip((change - _CHANGE[0]) / np.ptp(_CHANGE), 0, 1), (0, 0), reach)
        changed *= self._band
        edit = (after.astype(np.float32) - before) * changed[..., None]
        hidden = self._light(before, after) < _HIDDEN
        return Patch(fit, before, edit, changed, masks.get("glasses", changed), hidden)

    def _light(self, before: Pixels, after: Pixels) -> float:
        """The share of the eyes' light that came through the lenses."""
        return min(float(before[self._eyes].mean() / max(after[self._eyes].mean(), 1)), 1)


class _Blanking(Eraser):
    """For `compact`, which says itself whether there were glasses, and which pixels it replaced."""

    def _run(self, x: np.ndarray) -> Sequence[np.ndarray]:
        """A face and its mirror image fail in different places."""
        pairs = (np.split(both, 2) for both in self._engine.run(np.concatenate([x, x[..., ::-1]])))
        return [(own + mirrored[..., ::-1]) / 2 for own, mirrored in pairs]

    def _patch(self, before: Pixels, after: Pixels, masks: Masks, fit: Matrix) -> Patch | None:
        if (masks["glasses"] > _SURE).sum() < _WORN * self.window.eye_distance**2:
            return None
        band, covered = self._band, blanked(masks["covered"])
        edit = (after.astype(np.float32) - before) * band[..., None]
        shown = self._light(before, after) * (1 - covered[self._eyes].mean())
        return Patch(fit, before, edit, covered * band, masks["glasses"], bool(shown < _HIDDEN))


def _band(window: Template) -> np.ndarray:
    """1 inside the eye band, fading to 0 at its edge, in the window's pixels."""
    rows, columns = np.indices((EYES.height, EYES.width), np.float32)
    inside = np.minimum(np.minimum(rows, rows[::-1]), np.minimum(columns, columns[:, ::-1]))
    size = window.width, window.height
    return cv2.warpAffine(np.clip((inside - 1) / 4, 0, 1), window.fit(EYES.points), size)


def _eyes(window: Template) -> np.ndarray:
    """True on an oval over each eye."""
    rows, columns = np.indices((window.height, window.width))
    apart = [np.hypot((columns - x) / 0.2, (rows - y) / 0.08) for x, y in window.points[:2]]
    return np.minimum(*apart) < window.eye_distance
