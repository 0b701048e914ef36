"""The parts of a generator's window, and what its masks say about them."""

import cv2
import numpy as np

from byeglasses.faces.geometry import EYES, Template


class Zones:
    def __init__(self, window: Template) -> None:
        self._window = window
        self.eyes, self._around_eyes = self._ovals(0.2, 0.08), self._ovals(0.3, 0.2)
        rows, columns = np.indices((EYES.height, EYES.width), np.float32)
        inside = np.minimum(np.minimum(rows, rows[::-1]), np.minimum(columns, columns[:, ::-1]))
        # 1 inside the eye band, fading to 0 at its edge.
        self.band = cv2.warpAffine(
            np.clip((inside - 1) / 4, 0, 1), window.fit(EYES.points), (window.width, window.height)
        )

    def evidence(self, glasses: np.ndarray) -> float:
        """Lenses over the eyes and an unbroken bridge. Brows and lids can pass for the first alone."""
        middle = self._window.points[:2].mean(0)
        corners = middle + self._window.eye_distance * np.array([(-0.285, -0.34), (0.285, 0.26)])
        (left, top), (right, bottom) = corners.round().astype(int)
        return float(glasses[self._around_eyes].mean() * glasses[top:bottom, left:right].max(0).min())

    def _ovals(self, across: float, down: float) -> np.ndarray:
        """A mask around each eye, with radii in eye distances."""
        rows, columns = np.indices((self._window.height, self._window.width))
        apart = [np.hypot((columns - x) / across, (rows - y) / down) for x, y in self._window.points[:2]]
        return np.minimum(*apart) < self._window.eye_distance
