"""Training photos as they were taken, for the losses that no synthetic pair can speak for."""

from functools import cache

import cv2
import numpy as np
import pyarrow as pa
import torch
from numpy.random import Generator
from torch import Tensor

from byeglasses.errors import UserError
from byeglasses.faces.geometry import EYES, FACE, Template, chain, warp
from byeglasses.faces.photos import Pixels, decode
from byeglasses.networks.tensors import to_tensor
from byeglasses.synthesis import camera
from byeglasses.synthesis.dice import roll
from byeglasses.synthesis.glasses import layers
from byeglasses.synthesis.optics import MASK_LEVEL
from byeglasses.tables import row_at

_JITTER = 0.012  # of the face's width
_FROM_EYES = FACE.fit(EYES.points)


class RealPhotos:
    def __init__(self, faces: pa.Table, pool: pa.Table, window: Template, device: torch.device) -> None:
        self._images, self._pool, self._window, self._device = faces["image"], pool, window, device
        self._training, self._has_glasses = faces["split"].to_numpy() == "train", faces["glasses"].to_numpy()
        rows = {name: row for row, name in enumerate(faces["name"].to_pylist()) if self._training[row]}
        self.donors = [(n, rows[name]) for n, name in enumerate(pool["name"].to_pylist()) if name in rows]
        self._donor = cache(self._read_donor)

    def sample(self, glasses: bool, count: int, rng: Generator) -> Tensor:
        """Faces with real glasses, or with none."""
        rows = np.flatnonzero(self._training & (self._has_glasses == glasses))
        if not len(rows):
            raise UserError("train.lambdas.gan_real needs training photos both with and without glasses.")
        crops = [self._window.crop(self._face(row), FACE.points) for row in rng.choice(rows, count)]
        return to_tensor([crop[:, :: rng.choice([-1, 1])] for crop in crops], self._device)

    def with_masks(self, count: int, rng: Generator) -> tuple[Tensor, dict[str, Tensor]]:
        """The pool's donors, moved and photographed anew, with their cut-outs as masks."""
        if not self.donors:
            raise UserError("train.lambdas.segmentation_real needs real cut-outs. Set ingest.celebamask.")
        crops, cutouts, size = [], [], (self._window.width, self._window.height)
        for cutout, row in rng.choice(self.donors, count).tolist():
            move = self._window.shaken(rng, _JITTER * FACE.width / EYES.width).fit(FACE.points)
            move = chain(move, self._window.mirror) if rng.random() < 0.5 else move
            face, masks = self._donor(cutout, row)
            crops.append(warp(face, move, *size))
            cutouts.append(warp(masks, chain(_FROM_EYES, move), *size, cv2.BORDER_CONSTANT))
        photos, both = (to_tensor(pictures, self._device).contiguous() for pictures in (crops, cutouts))
        opacity, lens = both.split(1, 1)
        dice = roll(rng.integers(2**63, size=count), self._device)["camera"]
        (photos,) = camera.photograph([photos], self._window.eye_distance, dice)
        covers = {"glasses": opacity + lens, "covered": opacity}
        return photos, {name: (cover > MASK_LEVEL).float() for name, cover in covers.items()}

    def _read_donor(self, cutout: int, row: int) -> tuple[Pixels, Pixels]:
        """The face, and its cut-out's opacity and lenses."""
        return self._face(row), (layers(row_at(self._pool, cutout))[..., 3:] * 255).round().astype(np.uint8)

    def _face(self, row: int) -> Pixels:
        return decode(self._images[row].as_py())
