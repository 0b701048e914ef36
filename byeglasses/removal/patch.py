"""Write an edit made in the model's small window back into a photo of any size."""

from dataclasses import dataclass

import cv2
import numpy as np

from byeglasses.faces.geometry import Matrix, footprint, transform, warp
from byeglasses.faces.photos import Pixels

_FINE = 1.5  # photo pixels to a window pixel, from which the photo has detail that the model never saw
_GRAIN = 8  # grey levels: borrowed texture stays under this, so that no mole or hair is copied


@dataclass(frozen=True, eq=False)
class Patch:
    """One face's edit. The arrays are in the window's pixels."""

    to_window: Matrix
    before: Pixels
    change: np.ndarray  # (H, W, 3), in grey levels
    replaced: np.ndarray  # 1 where nothing of the photo may stay
    glasses: np.ndarray
    invented: bool  # the eyes were hidden, so those in the result are not the person's

    def apply(self, photo: Pixels) -> Pixels:
        """Edit `photo` in place. Its detail finer than the window's stays wherever it was not covered."""
        box, to_box = self._box(photo)
        if not box.size:
            return photo
        height, width = box.shape[:2]
        detail = box - warp(self.before.astype(np.float32), to_box, width, height, enlarged=True)
        edit = warp(self.change, to_box, width, height, cv2.BORDER_CONSTANT, enlarged=True)
        replaced = warp(self.replaced, to_box, width, height, cv2.BORDER_CONSTANT).clip(0, 1)[..., None]
        if np.hypot(*to_box[0, :2]) > _FINE:
            edit += replaced * self._grain(detail, to_box)
            # Where a tint was lifted, the detail behind it brightens with the rest.
            gain = cv2.blur(self.change.mean(2), (5, 5)) / (cv2.blur(self.before, (5, 5)).mean(2) + 8)
            gain = warp(gain.clip(-0.5, 1.5).astype(np.float32), to_box, width, height, cv2.BORDER_CONSTANT)
            edit += (1 - replaced) * gain[..., None] * detail
        box[:] = (box + edit - replaced * detail).round().clip(0, 255)
        return photo

    def draw_mask(self, canvas: Pixels) -> None:
        """Mark the glasses on a grey picture of the photo's size."""
        box, to_box = self._box(canvas)
        if box.size:
            box[warp(self.glasses, to_box, box.shape[1], len(box), cv2.BORDER_CONSTANT) > 0.5] = 255

    def _box(self, photo: Pixels) -> tuple[Pixels, Matrix]:
        """A view of the part of `photo` that the window falls in, and the transform into it."""
        box, to_box = footprint(self.to_window, self.replaced.shape, photo.shape)
        return photo[box], to_box

    def _grain(self, detail: np.ndarray, to_box: Matrix) -> np.ndarray:
        """The texture of the nearest bare skin, tiled, so that what was painted in is no smoother than it."""
        height, width = self.replaced.shape
        side = height // 8
        middle = self.glasses[:, width // 4 : width * 3 // 4] + self.replaced[:, width // 4 : width * 3 // 4]
        busy = np.abs(cv2.Laplacian(self.before[:, width // 4 : width * 3 // 4, 1], cv2.CV_32F))
        cost = cv2.blur(busy + 1000 * middle, (2 * side, 2 * side))[side:-side]
        row, column = np.unravel_index(cost.argmin(), cost.shape)
        centre = transform(np.array([column + width // 4, row + side]), to_box)
        reach = round(side * np.hypot(*to_box[0, :2]))
        tile = cv2.getRectSubPix(detail, (reach, reach), centre.round().tolist()).clip(-_GRAIN, _GRAIN)
        rows, columns = detail.shape[:2]
        return cv2.copyMakeBorder(tile, 0, rows, 0, columns, cv2.BORDER_REFLECT)[:rows, :columns]
