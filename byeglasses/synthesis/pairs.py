"""Render training pairs from recipes, in batches, on the training device."""

from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import cv2
import numpy as np
import pyarrow as pa
import torch
from torch import Tensor

from byeglasses.faces.geometry import EYES, FACE, Matrix, Template, chain, transform, warp
from byeglasses.faces.photos import Pixels, decode
from byeglasses.settings import Synthesize
from byeglasses.synthesis import camera, optics
from byeglasses.synthesis.dice import roll
from byeglasses.synthesis.glasses import layers
from byeglasses.synthesis.real import RealPhotos
from byeglasses.synthesis.wearing import composite, place
from byeglasses.tables import each_row


@dataclass(frozen=True)
class Pairs:
    """A batch in the model's window, in [0, 1]. The paper calls these x, y and m."""

    with_glasses: Tensor
    bare: Tensor
    masks: dict[str, Tensor]  # binary: the glasses, what the glasses hide, and the face shape
    faces: Sequence[Pixels]  # the whole stored faces, for the identity loss
    to_window: Sequence[Matrix]  # from each of them, mirrored if its pair is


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
        self._readers = ThreadPoolExecutor(torch.get_num_threads())
        self._ahead: dict[bytes, Iterator[tuple[Matrix, Pixels, np.ndarray]]] = {}
        self.real = RealPhotos(faces, pool, window, device)

        # The pool is shrunk once to the window's scale, so that sampling it does not alias.
        canvas = EYES.resized(round(EYES.width * min(1, window.eye_distance / EYES.eye_distance)))
        anchors = np.array(pool["eyes"].to_pylist()).reshape(-1, 2, 2)
        self._anchors = transform(anchors, canvas.fit(EYES.points))
        shrunk = [_shrink(layers(row), (canvas.width, canvas.height)) for row in each_row(pool)]
        self._pool = torch.from_numpy(np.stack(shrunk)).permute(0, 3, 1, 2).contiguous().to(device)

    def __call__(self, recipes: np.ndarray, masks: Collection[str] = ("face",)) -> Pairs:
        """The face shape is read only if `masks` names it."""
        dice = roll(recipes["seed"], self._device)
        reading = self._ahead.pop(recipes.tobytes(), None) or self._readers.map(self._read_face, recipes)
        moves, faces, crops = map(list, zip(*reading, strict=True))
        bare = self._to_device(crops)
        eyes = np.reshape([self._points[index].as_py()[:4] for index in recipes["face"]], (-1, 2, 2))
        eyes = np.stack(list(map(transform, eyes, moves)))

        chosen = self._pool[torch.from_numpy(recipes["glasses"].astype(np.int64))]
        chosen = chosen * (dice["unworn"].chance(1 - self._effects.unworn) / 255)
        if self._effects.soften:
            chosen = camera.soften(chosen, dice["soften"])
        worn = place(chosen, self._anchors[recipes["glasses"]], eyes, bare, dice["fit"])
        picture, covered = composite(bare, worn, self._effects, dice)
        if self._effects.soften:
            picture = camera.smear_colour(picture, bare, dice["smear"])
        found = {"glasses": optics.coverage(worn), "covered": covered}
        if "face" in masks:
            shapes = (decode(self._shapes[row].as_py()) for row in recipes["face"])
            found["face"] = self._to_device(list(map(self._crop, shapes, moves))) > 0.5

        if self._effects.camera:
            picture, bare = camera.photograph([picture, bare], worn.eye_distance, dice["camera"])
            for index in np.flatnonzero(recipes["seed"] % 2):
                moves[index] = chain(moves[index], self.window.mirror)
                for pictures in (picture, bare, *found.values()):
                    pictures[index] = pictures[index].flip(2)
        return Pairs(picture, bare, {name: mask.float() for name, mask in found.items()}, faces, moves)

    def read_ahead(self, recipes: np.ndarray) -> None:
        """Begin to decode the faces of the next call, which needs neither torch nor the device."""
        self._ahead = {recipes.tobytes(): self._readers.map(self._read_face, recipes)}

    def _read_face(self, recipe: np.void) -> tuple[Matrix, Pixels, np.ndarray]:
        """The move into the window is as far off as a detector's points are on a face with glasses."""
        points = FACE.shaken(np.random.default_rng([recipe["seed"], 1]), self._effects.jitter).points
        move, face = self.window.fit(points), decode(self._images[recipe["face"]].as_py())
        return move, face, self._crop(face, move)

    def _crop(self, picture: Pixels, move: Matrix) -> np.ndarray:
        """(C, H, W): arithmetic is slow on interleaved colours."""
        return np.stack(cv2.split(warp(picture, move, self.window.width, self.window.height)))

    def _to_device(self, crops: Sequence[np.ndarray]) -> Tensor:
        return torch.from_numpy(np.stack(crops)).to(self._device, non_blocking=True) / 255


def _shrink(stack: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    parts = [
        cv2.resize(part, size, interpolation=cv2.INTER_AREA) for part in (stack[..., :3], stack[..., 3:])
    ]
    return (np.dstack(parts) * 255).round().astype(np.uint8)
