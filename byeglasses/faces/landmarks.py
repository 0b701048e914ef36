"""dlib's 68 landmarks, and the pose and face outline that follow from them."""

from functools import cache
from typing import Any

import cv2
import numpy as np

from byeglasses import store
from byeglasses.faces.geometry import FACE, Points
from byeglasses.faces.photos import Pixels

# Where dlib's detector puts its box on a face aligned to FACE.
ALIGNED_BOX = (38, 53, 216, 232)

# A mean head in eye distances (x right, y down, z away), keyed by landmark: ears, chin, nose, eyes, mouth.
_HEAD = {
    0: (-1.15, 0.05, 1.2),
    16: (1.15, 0.05, 1.2),
    8: (0.0, 1.85, 0.05),
    27: (0.0, 0.0, -0.2),
    30: (0.0, 0.62, -0.5),
    36: (-0.72, 0.0, 0.1),
    45: (0.72, 0.0, 0.1),
    48: (-0.42, 1.15, 0.0),
    54: (0.42, 1.15, 0.0),
}


@cache
def _predictor() -> Any:
    import dlib  # slow, and YuNet does without it

    return dlib.shape_predictor(str(store.fetch(store.DLIB_LANDMARKS)))


def landmarks(photo: Pixels, box: tuple[int, int, int, int] = ALIGNED_BOX) -> Points:
    """The 68 landmarks of the face in `box` (left, top, right, bottom)."""
    import dlib

    shape = _predictor()(np.ascontiguousarray(photo), dlib.rectangle(*box))
    return np.array([(point.x, point.y) for point in shape.parts()], dtype=np.float64)


def five_points(marks: Points) -> Points:
    return np.array([marks[36:42].mean(0), marks[42:48].mean(0), marks[30], marks[48], marks[54]])


def yaw(marks: Points) -> float:
    """Degrees that an aligned face is turned; positive when it looks towards the right of the image."""
    centre = FACE.width / 2
    camera = np.array([[4 * FACE.width, 0, centre], [0, 4 * FACE.width, centre], [0, 0, 1]])
    head = np.array(list(_HEAD.values()))
    _, rotation, _ = cv2.solvePnP(head, marks[list(_HEAD)], camera, None, flags=cv2.SOLVEPNP_SQPNP)
    x, _, z = cv2.Rodrigues(rotation)[0] @ (0, 0, -1)  # where the nose points
    return float(np.degrees(np.arctan2(x, -z)))


def outline(marks: Points) -> Pixels:
    """The face shape of an aligned face: the jaw line, closed over a forehead as high as the nose is long."""
    forehead = marks[17:27] + 0.8 * (marks[27] - marks[33])
    hull = cv2.convexHull(np.vstack([marks[:17], forehead]).round().astype(np.int32))
    return cv2.fillConvexPoly(np.zeros((FACE.height, FACE.width), np.uint8), hull, 255)
