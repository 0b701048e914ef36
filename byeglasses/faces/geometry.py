"""Five-point templates and the similarity transforms between photos and them.

The five points are the image-left eye, the image-right eye, the nose tip and the two mouth corners.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from byeglasses.faces.photos import Pixels
from byeglasses.settings import Model

Points = np.ndarray  # (n, 2) x and y, with pixel centres at whole numbers
Matrix = np.ndarray  # (2, 3) affine transform


@dataclass(frozen=True, eq=False)
class Template:
    """Where the five points belong in a crop of `width` by `height` pixels."""

    points: Points
    width: int
    height: int

    @property
    def eye_distance(self) -> float:
        return float(self.points[1, 0] - self.points[0, 0])

    @property
    def mirror(self) -> Matrix:
        return np.array([[-1, 0, self.width - 1], [0, 1, 0]], float)

    def shaken(self, rng: np.random.Generator, share: float) -> "Template":
        """With each point off by about `share` of the width."""
        return Template(self.points + rng.normal(0, share * self.width, (5, 2)), self.width, self.height)

    def resized(self, width: int) -> "Template":
        scale = width / self.width
        return Template((self.points + 0.5) * scale - 0.5, width, round(self.height * scale))

    def cropped(self, left: int, top: int, width: int, height: int) -> "Template":
        return Template(self.points - (left, top), width, height)

    def fit(self, points: Points) -> Matrix:
        return similarity(points, self.points)

    def crop(self, photo: Pixels, points: Points, border: int = cv2.BORDER_REPLICATE) -> Pixels:
        return warp(photo, self.fit(points), self.width, self.height, border)


# ELEGANT's template, which the paper follows. Every stored face is aligned to it.
FACE = Template(
    np.array([(92.75, 105.79), (162.75, 105.62), (127.64, 153.07), (98.74, 190.74), (157.02, 190.19)]),
    256,
    256,
)
# The part of FACE that glasses and their temples cover.
EYES = FACE.cropped(32, 62, 192, 96)

ARCFACE = Template(
    np.array(
        [(38.2946, 51.6963), (73.5318, 51.5014), (56.0252, 71.7366), (41.5493, 92.3655), (70.7299, 92.2041)]
    ),
    112,
    112,
)
# The median five points in dlib's own 150 px chips (padding 0.25) of CelebA faces.
DLIB_CHIP = Template(
    np.array([(46.0, 42.0), (101.5, 42.0), (73.7, 71.1), (50.7, 96.4), (96.7, 96.4)]), 150, 150
)


def window_of(model: Model) -> Template:
    """The crop that a generator sees."""
    return (FACE if model.window == "face" else EYES).resized(model.size)


def similarity(source: Points, target: Points) -> Matrix:
    """The least-squares rotation, scale and shift. As complex numbers it is a one-line regression."""
    z, w = source @ (1, 1j), target @ (1, 1j)
    turn = np.vdot(z - z.mean(), w - w.mean()) / np.vdot(z - z.mean(), z - z.mean())
    shift = w.mean() - turn * z.mean()
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])


def transform(points: Points, matrix: Matrix) -> Points:
    return points @ matrix[:, :2].T + matrix[:, 2]


def invert(matrix: Matrix) -> Matrix:
    return cv2.invertAffineTransform(matrix)


def chain(first: Matrix, second: Matrix) -> Matrix:
    return second @ np.vstack([first, (0, 0, 1)])


def resizing(scale_x: float, scale_y: float) -> Matrix:
    """What `cv2.resize` does to coordinates."""
    return np.array([[scale_x, 0, (scale_x - 1) / 2], [0, scale_y, (scale_y - 1) / 2]])


def footprint(
    to_window: Matrix, window: Sequence[int], photo: Sequence[int]
) -> tuple[tuple[slice, slice], Matrix]:
    """The box of a photo that a window falls in, and the transform into it. Both are given as shapes."""
    to_photo, (height, width) = invert(to_window), window[:2]
    corners = transform(np.array([(0, 0), (width, 0), (0, height), (width, height)]), to_photo)
    (left, top), (right, bottom) = np.clip([corners.min(0), corners.max(0) + 1], 0, photo[1::-1]).astype(int)
    return np.s_[top:bottom, left:right], chain(to_photo, np.array([[1, 0, -left], [0, 1, -top]]))


def warp(
    pixels: Pixels,
    matrix: Matrix,
    width: int,
    height: int,
    border: int = cv2.BORDER_REPLICATE,
    enlarged: bool = False,
) -> Pixels:
    """`enlarged` pixels came from a picture of the new size, so they hold nothing that could alias."""
    scale = float(np.hypot(*matrix[0, :2]))
    if scale < 0.7 and not enlarged:  # warpAffine does not average, so thin frames would alias
        small = cv2.resize(pixels, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        pixels, matrix = small, chain(resizing(1 / scale, 1 / scale), matrix)
    # Enlarging bilinearly, and later shrinking again, would blur small photos twice.
    flags = cv2.INTER_CUBIC if scale > 1 or enlarged else cv2.INTER_LINEAR
    return cv2.warpAffine(pixels, matrix, (width, height), flags=flags, borderMode=border)
