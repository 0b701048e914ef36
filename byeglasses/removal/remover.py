"""Take the glasses off every face in a photo."""

from dataclasses import dataclass
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import numpy as np
from PIL import Image

from byeglasses.errors import BadImageError, UserError
from byeglasses.faces.detect import all_faces, best_detector
from byeglasses.faces.geometry import Points
from byeglasses.faces.originals import Original
from byeglasses.faces.photos import Pixels
from byeglasses.removal.engines import SHIPPED
from byeglasses.removal.eraser import Eraser
from byeglasses.removal.patch import Patch
from byeglasses.settings import DetectorName

PhotoLike = np.ndarray | Image.Image | str | PathLike[str]


@dataclass(frozen=True, eq=False)
class Face:
    points: Points  # the eyes, the nose tip and the mouth corners, in the upright photo
    patch: Patch | None

    @property
    def glasses(self) -> bool:
        return self.patch is not None

    @property
    def eyes(self) -> Literal["seen", "invented"]:
        """Invented eyes were hidden behind the lenses. They are not the person's."""
        return "invented" if self.patch and self.patch.invented else "seen"

    def record(self) -> dict[str, Any]:
        return {"points": self.points.round(1).tolist(), "glasses": self.glasses, "eyes": self.eyes}


@dataclass(frozen=True, eq=False)
class Removal:
    original: Original
    faces: list[Face]  # largest first
    source: Path | None = None

    @cached_property
    def pixels(self) -> Pixels:
        """The result as upright 8-bit RGB."""
        patches = [face.patch for face in self.faces if face.patch]
        result = self.original.pixels.copy() if patches else self.original.pixels
        for patch in patches:
            patch.apply(result)
        return result

    @property
    def image(self) -> Image.Image:
        """The result in the photo's own mode, with its alpha."""
        return self.original.edited(self.pixels)

    @property
    def mask(self) -> Pixels:
        """255 on frames and lenses."""
        mask = np.zeros(self.original.pixels.shape[:2], np.uint8)
        for face in self.faces:
            if face.patch:
                face.patch.draw_mask(mask)
        return mask

    def save(self, path: str | PathLike[str]) -> None:
        target = Path(path)
        if self.source and target.exists() and target.samefile(self.source):
            raise UserError(f"{target} is the input. Name another file.")
        self.original.save(target, self.pixels)


class Remover:
    """With no `weights`, the shipped ones, which stay on the CPU unless `device` is "cuda".

    One instance may serve several threads.
    """

    def __init__(
        self,
        weights: str | PathLike[str] | None = None,
        detector: DetectorName | None = None,
        device: str = "auto",
    ) -> None:
        self.eraser = Eraser.load(Path(weights or SHIPPED), device)
        self.detector = detector or best_detector()

    def __call__(self, photo: PhotoLike) -> Removal:
        """`photo` is a path, a PIL image, or a uint8 array of grey, RGB or RGBA."""
        original = as_original(photo)
        found = all_faces(original.pixels, self.detector)
        patches = self.eraser.patches([original.pixels] * len(found), found)
        source = Path(photo) if isinstance(photo, str | PathLike) else None
        return Removal(original, list(map(Face, found, patches)), source)


def as_original(photo: PhotoLike) -> Original:
    if isinstance(photo, np.ndarray):
        if (
            photo.dtype != np.uint8
            or photo.ndim < 2
            or photo.shape[2:] not in ((), (3,), (4,))
            or not photo.size
        ):
            raise BadImageError(f"expected uint8 grey, RGB or RGBA, not {photo.dtype} of shape {photo.shape}")
        photo = Image.fromarray(photo)
    return Original.of(photo) if isinstance(photo, Image.Image) else Original.read(Path(photo))
