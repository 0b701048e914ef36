"""Cut real glasses out of an aligned photo, leaving their wearer behind.

A labelled mask covers frame and lenses together. Pasted whole, a clear pair would bring the donor's eyes
and skin along, so only the rim is kept, and of the rim only what differs from the skin around it.
"""

import cv2
import numpy as np
from scipy import ndimage

from byeglasses.errors import BadImageError
from byeglasses.faces.geometry import EYES, FACE, Points, transform, warp
from byeglasses.faces.photos import Pixels
from byeglasses.synthesis.glasses import Glasses

_RIMS = range(3, 10)  # the widths that a rim can have, in pixels of FACE
_DARK = 0.55  # lenses under this share of the cheeks' brightness are sunglasses
_MIN_FRAME_PIXELS = 250
_TO_WINDOW = EYES.fit(FACE.points)


def cut_out(name: str, face: Pixels, mask: Pixels, points: Points, yaw: float) -> Glasses:
    """`mask` is non-zero on the glasses; it may leave holes for the eyes or for the whole lenses."""
    photo = warp(face, _TO_WINDOW, EYES.width, EYES.height)
    labelled = warp((mask > 0).astype(np.uint8) * 255, _TO_WINDOW, EYES.width, EYES.height) > 127
    eyes = transform(points[:2], _TO_WINDOW)
    columns, rows = np.clip(eyes.round(), 0, (EYES.width - 1, EYES.height - 1)).astype(int).T
    outline = ndimage.binary_fill_holes(ndimage.binary_closing(labelled, iterations=2))
    depth = ndimage.distance_transform_edt(outline)
    if depth[rows, columns].min() < _RIMS[1]:
        raise BadImageError("the glasses are not over both eyes")

    lab = cv2.cvtColor(photo, cv2.COLOR_RGB2LAB).astype(np.float32)
    inner = depth > _RIMS[-1]
    cheeks = ndimage.binary_dilation(outline, iterations=8) & ~outline
    cheeks[: rows.max()] = False
    if not inner.any() or not cheeks.any():
        raise BadImageError("the lenses are too small or too large")
    brightness = np.median(lab[inner, 0]) / max(np.median(lab[cheeks, 0]), 1)

    if brightness < _DARK:
        lens = _lenses(depth, _RIMS[1])
        # A wide median keeps the lens's shading and loses any eye behind it.
        colour = np.where(lens[..., None], cv2.medianBlur(photo, 21), photo)
        frame, darkness = _soft(outline & ~lens), float(np.clip(1.25 - brightness, 0.8, 1))
    else:
        lens, frame = _clear_frame(photo, lab, depth)
        if frame.sum() < 255 * _MIN_FRAME_PIXELS:
            raise BadImageError("the frame cannot be told from the skin")
        colour, darkness = photo, 0.0
    return Glasses(name, colour, frame, _soft(ndimage.binary_dilation(lens) & outline), darkness, eyes, yaw)


def _clear_frame(photo: Pixels, lab: np.ndarray, depth: np.ndarray) -> tuple[np.ndarray, Pixels]:
    """The lenses, and the frame's coverage. The rim ends at the depth where the colour is skin's again."""
    unlike_skin = np.linalg.norm(lab - np.median(lab[depth > _RIMS[-1]], axis=0), axis=2)
    profile = np.array([np.median(unlike_skin[np.ceil(depth) == ring]) for ring in range(1, _RIMS[-1] + 1)])
    peak = int(profile.argmax())
    fall = profile[peak:] - profile[peak:].min()
    lens = _lenses(depth, max(peak + int(np.argmax(fall <= fall[0] / 3)) + 1, _RIMS[0]))

    rim = (depth > 0) & ~lens
    behind = cv2.inpaint(photo, ndimage.binary_dilation(rim).astype(np.uint8), 3, cv2.INPAINT_TELEA)
    contrast = np.linalg.norm(lab - cv2.cvtColor(behind, cv2.COLOR_RGB2LAB), axis=2)
    full = max(np.percentile(contrast[rim], 65), 25)
    return lens, (np.clip((contrast / full - 0.25) / 0.6, 0, 1) * rim * 255).astype(np.uint8)


def _lenses(depth: np.ndarray, rim: int) -> np.ndarray:
    """What lies deeper than the rim, less the bridge and the temples."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (11, 11))
    return cv2.morphologyEx((depth > rim).astype(np.uint8), cv2.MORPH_OPEN, disc) > 0


def _soft(mask: np.ndarray) -> Pixels:
    return cv2.GaussianBlur(mask.astype(np.uint8) * 255, (0, 0), 0.6)
