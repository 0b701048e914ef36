"""Draw glasses, so that a pool exists with no labels: a frame is shaped in 3D, turned and painted.

Lengths are in eye distances, from the point between the eyes: x right, y down, z into the head.
"""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.random import Generator

from byeglasses.faces.geometry import EYES
from byeglasses.faces.photos import Pixels
from byeglasses.synthesis.glasses import Glasses

_ZOOM = 4  # drawn this much larger, then averaged down
_EYE_DISTANCE = EYES.eye_distance
_MIRROR = np.array([-1, 1, 1])


@dataclass(frozen=True)
class _Material:
    share: float
    thickness: tuple[float, float]
    colours: tuple[tuple[int, int, int], ...]  # none: any colour
    mottling: float  # how far the colour varies along the frame
    gloss: float
    opacity: tuple[float, float] = (1, 1)


_MATERIALS = (
    _Material(0.31, (0.04, 0.14), ((12, 12, 14), (28, 24, 24), (20, 22, 34)), 0.15, 0.5),  # black plastic
    _Material(0.12, (0.035, 0.10), ((70, 38, 22), (45, 26, 18), (105, 62, 32)), 0.7, 0.5),  # tortoiseshell
    _Material(0.12, (0.025, 0.11), (), 0.3, 0.5),  # coloured plastic
    _Material(0.03, (0.04, 0.13), ((235, 230, 222), (210, 205, 205)), 0.15, 0.3),  # white plastic
    _Material(0.04, (0.03, 0.08), ((205, 190, 175), (170, 140, 120)), 0.3, 0.9, (0.4, 0.75)),  # translucent
    _Material(0.20, (0.014, 0.04), ((30, 28, 28), (65, 58, 55), (75, 52, 38)), 0.35, 0.7),  # dark metal
    _Material(
        0.18, (0.012, 0.032), ((150, 150, 152), (160, 128, 80), (115, 105, 98)), 0.7, 1.0
    ),  # bright metal
)


class _Canvas:
    """Draws 3D curves as a head turned by `yaw` and `pitch` shows them."""

    def __init__(self, yaw: float, pitch: float) -> None:
        self._turn = cv2.Rodrigues(np.radians([pitch, -yaw, 0]))[0]
        self._scale = _EYE_DISTANCE / np.sqrt(np.cos(np.radians(yaw)))  # alignment enlarges a turned face

    def project(self, curve: np.ndarray) -> np.ndarray:
        return (curve @ self._turn.T)[:, :2] * self._scale + EYES.points[:2].mean(0)

    def blank(self) -> Pixels:
        return np.zeros((EYES.height * _ZOOM, EYES.width * _ZOOM), np.uint8)

    def stroke(self, layer: Pixels, curve: np.ndarray, thickness: float) -> None:
        width = max(1, round(thickness * self._scale * _ZOOM))
        cv2.polylines(layer, [self._pixels(curve)], False, 255, width, cv2.LINE_AA)

    def fill(self, layer: Pixels, curve: np.ndarray) -> None:
        cv2.fillPoly(layer, [self._pixels(curve)], 255, cv2.LINE_AA)

    def _pixels(self, curve: np.ndarray) -> np.ndarray:
        return ((self.project(curve) + 0.5) * _ZOOM - 0.5).round().astype(np.int32)


def draw_glasses(seed: int, number: int, yaw: float | None = None) -> Glasses:
    rng = np.random.default_rng([seed, number])
    material = _MATERIALS[rng.choice(len(_MATERIALS), p=[m.share for m in _MATERIALS])]
    thickness = rng.uniform(*material.thickness)
    yaw = float(np.clip(rng.normal(0, 15), -40, 40)) if yaw is None else yaw
    canvas = _Canvas(yaw, rng.normal(0, 6))
    frame, lens, faint = canvas.blank(), canvas.blank(), canvas.blank()

    outline = _lens_outline(rng)
    top = outline[outline[:, 1] < outline[:, 1].mean() + 0.02]
    top = top[
        np.argsort(np.arctan2(outline[:, 1].mean() + 0.03 - top[:, 1], top[:, 0] - outline[:, 0].mean()))
    ]
    rims = rng.choice(["full", "half", "none"], p=[0.75, 0.17, 0.08] if thickness < 0.05 else [0.9, 0.1, 0])
    inner, outer = _edge(outline, -1, rng.uniform(0.18, 0.42)), _edge(outline, 1, rng.uniform(0.1, 0.42))
    hinge = outer + np.array([rng.uniform(0.04, 0.15), 0, 0.03])
    ear = np.array(
        [max(rng.uniform(1.08, 1.25), hinge[0]), hinge[1] + rng.uniform(-0.06, 0.14), rng.uniform(0.8, 1.2)]
    )
    brow, temple = rng.uniform(1, 1.5), max(thickness * rng.uniform(0.8, 1.7), rng.uniform(0.02, 0.06))
    if rng.random() < 0.25:  # a broad temple
        temple = min(temple * rng.uniform(1.3, 2.2), 0.24)

    wedge = thickness > 0.04 and rng.random() < 0.5  # a plastic frame widens into its hinges

    for side, flip in ((1, 1), (-1, _MIRROR)):
        canvas.fill(lens, outline * flip)
        canvas.stroke(
            frame if rims == "full" else faint, outline * flip, thickness if rims == "full" else 0.014
        )
        if rims != "none":
            canvas.stroke(frame, top * flip, thickness * brow)
        canvas.stroke(frame, np.array([outer, hinge]) * flip, temple)
        if wedge:
            canvas.fill(frame, np.array([top[11], hinge - (0, temple / 2, 0), hinge, outer, top[5]]) * flip)
        if side * yaw < 8:  # the far temple is behind the head
            canvas.stroke(frame, np.array([hinge, ear]) * flip, temple)
        if thickness < 0.04:  # nose pads
            canvas.stroke(faint, (inner + np.array([(0, 0.1, 0.05), (0.02, 0.2, 0.08)])) * flip, 0.04)
    across = np.linspace(-1, 1, 9)[:, None]
    bridge = inner * (across * (1, 0, 0) + (0, 1, 1)) - (1 - across**2) * (0, rng.uniform(0, 0.05), 0.02)
    canvas.stroke(frame, bridge, max(min(thickness * rng.uniform(0.9, 2.1), 0.19), 0.02))
    if thickness < 0.04 and rng.random() < 0.2:  # an aviator's top bar
        bar = top[len(top) * 2 // 3]
        canvas.stroke(frame, np.array([bar, bar * _MIRROR]), thickness)

    coverage = np.maximum(
        _shrink(frame) * rng.uniform(*material.opacity), _shrink(faint) * rng.uniform(0.2, 0.55)
    ).astype(np.uint8)
    eyes = canvas.project(np.array([(-0.5, 0, 0), (0.5, 0, 0)]))
    return Glasses(f"drawn/{number}", _paint(rng, material, coverage), coverage, _shrink(lens), 0, eyes, yaw)


def _lens_outline(rng: Generator) -> np.ndarray:
    """The right lens: a superellipse from round to square, skewed towards a cat's eye or an aviator."""
    angle = np.linspace(0, 2 * np.pi, 65)
    power = np.where(np.sin(angle) < 0, rng.uniform(2.1, 5), rng.uniform(2, 3.8))
    x, y = (np.sign(wave) * np.abs(wave) ** (2 / power) for wave in (np.cos(angle), np.sin(angle)))
    half_width, half_height = rng.uniform(0.34, 0.47), rng.triangular(0.17, 0.25, 0.39)
    x = x * (1 - rng.uniform(0, 0.14) * y) + rng.uniform(0, 0.1) * y * (x < 0) * -x
    y = y + rng.uniform(-0.14, 0.14) * x + rng.uniform(0, 0.12) * x**2 * (y < 0)
    x = x * half_width + half_width + rng.uniform(0.08, 0.15)
    y = y * half_height + half_height * rng.uniform(0.05, 0.4)
    return np.column_stack([x, y, -rng.uniform(0.22, 0.36) + rng.uniform(0.03, 0.16) * x**2])


def _edge(outline: np.ndarray, side: int, drop: float) -> np.ndarray:
    """The point on the inner (-1) or outer (1) edge that lies `drop` of the way down the lens."""
    half = outline[(outline[:, 0] - outline[:, 0].mean()) * side > 0]
    return half[np.abs(half[:, 1] - outline[:, 1].min() - drop * np.ptp(outline[:, 1])).argmin()]


def _paint(rng: Generator, material: _Material, frame: Pixels) -> Pixels:
    """A mottled base colour, with highlights on the edges that face the light."""

    def clouds(cells: int) -> np.ndarray:
        coarse = rng.normal(size=(cells, 2 * cells)).astype(np.float32)
        return cv2.resize(coarse, frame.shape[::-1], interpolation=cv2.INTER_CUBIC)

    base = rng.choice(material.colours) if material.colours else rng.uniform(0, 1, 3) ** 2 * 210 + 15
    if rng.random() < 0.2:  # the temples, or the lower rims, in a second colour
        rows, columns = np.indices(frame.shape) / _EYE_DISTANCE
        beyond = np.abs(columns - columns.mean()) - 0.95 if rng.random() < 0.6 else rows - rows.mean() - 0.05
        base = base + (rng.uniform(10, 200) * rng.uniform(0.6, 1.2, 3) - base) * (
            beyond[..., None] * 12
        ).clip(0, 1)
    shade = np.exp(material.mottling * 0.6 * clouds(int(rng.integers(5, 16))))
    relief = cv2.GaussianBlur(frame.astype(np.float32) / 255, (0, 0), 0.6)
    light = rng.normal(np.pi / 2, 0.7)
    facing = np.cos(light) * np.gradient(relief, axis=1) + np.sin(light) * np.gradient(relief, axis=0)
    glints = np.clip(facing / facing.max(), 0, 1) ** 2 * np.clip(clouds(6) + 0.1, 0, 1.5)
    colour = base * shade[..., None] + 300 * material.gloss * rng.random() * glints[..., None]
    # Pinpoints: rivets, hinges and the lamp's own reflection.
    colour += 110 * rng.random() * np.clip(clouds(36) - rng.uniform(1.3, 3), 0, 1.5)[..., None] * 2
    return colour.clip(0, 255).astype(np.uint8)


def _shrink(layer: Pixels) -> Pixels:
    return cv2.resize(layer, (EYES.width, EYES.height), interpolation=cv2.INTER_AREA)
