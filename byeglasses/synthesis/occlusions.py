"""Things to put on a face in a photo: the ROF paper's boxes and fitted mask (section 4), and glasses."""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
import torch

from byeglasses.faces import landmarks
from byeglasses.faces.geometry import ARCFACE, EYES, FACE, Matrix, Points, footprint, invert, transform, warp
from byeglasses.faces.photos import Pixels
from byeglasses.networks.tensors import to_pixels, to_tensor
from byeglasses.settings import Synthesize
from byeglasses.synthesis import optics
from byeglasses.synthesis.dice import roll
from byeglasses.synthesis.frames import draw_glasses
from byeglasses.synthesis.glasses import layers
from byeglasses.synthesis.wearing import composite, place

# From a photo, its face's five points and a seed, to the photo with the thing on and that thing's mask.
Occlusion = Callable[[Pixels, Points, int], tuple[Pixels, Pixels]]

# Left, top, right and bottom in the 112 px ArcFace crop. The paper shows its boxes but gives no numbers.
_BOXES = {"upper": (20, 39, 92, 63), "lower": (26, 66, 86, 104)}
_CLOTHS = ((165, 200, 228), (232, 232, 236), (28, 28, 32), (120, 170, 205), (60, 70, 100))
_LARGEST = 1536  # the widest canvas that glasses are rendered on


def box(which: str, photo: Pixels, points: Points, seed: int) -> tuple[Pixels, Pixels]:
    left, top, right, bottom = _BOXES[which]
    corners = np.array([(left, top), (right, top), (right, bottom), (left, bottom)])
    corners = transform(corners, invert(ARCFACE.fit(points))).round().astype(np.int32)
    mask = cv2.fillConvexPoly(np.zeros(photo.shape[:2], np.uint8), corners, 255)
    return photo * (mask == 0)[..., None], mask


def face_mask(photo: Pixels, points: Points, seed: int) -> tuple[Pixels, Pixels]:
    """Pleated cloth from the nose's bridge around the jaw, with ear loops."""
    rng, marks = np.random.default_rng(seed), landmarks.landmarks(FACE.crop(photo, points))
    peak = marks[28] + rng.uniform(0.1, 0.9) * (marks[29] - marks[28])
    jaw = marks[2:15] + 0.04 * (marks[2:15] - marks[30])
    edge = np.vstack(
        [
            jaw,
            (jaw[-1] + peak) / 2 + (0, 3),
            *(peak + np.array([(8, 1), (-8, 1)])),
            (jaw[0] + peak) / 2 + (0, 3),
        ]
    )
    cover = cv2.fillPoly(np.zeros((FACE.height, FACE.width), np.uint8), [edge.round().astype(np.int32)], 255)
    loops = [marks[[2, 0]], marks[[14, 16]]]
    cover = cv2.GaussianBlur(
        cv2.polylines(cover, [loop.astype(np.int32) for loop in loops], False, 255, 2), (0, 0), 1
    )

    rows, columns = np.indices(cover.shape)
    across = (columns - marks[30, 0]) / 80
    pleats = (rows - 14 * across**2) / rng.uniform(14, 22) % 1
    shade = (1 - 0.22 * across**2) * (1 - 0.14 * pleats**3) * (1 - (rows - peak[1]) / 600)
    cloth = (shade[..., None].clip(0, 1) * rng.choice(_CLOTHS)).astype(np.float32)
    opacity = cover.astype(np.float32) / 255
    return _lay_on(photo, cloth * opacity[..., None], opacity, opacity, FACE.fit(points))


def glasses(dark: bool, photo: Pixels, points: Points, seed: int) -> tuple[Pixels, Pixels]:
    """A drawn frame, turned as the head is, with the optics of the training pairs."""
    yaw = landmarks.yaw(landmarks.landmarks(FACE.crop(photo, points)))
    pair = draw_glasses(seed, 0, float(np.clip(yaw, -40, 40)))
    stack = layers(pair.row())
    if dark:
        ink = np.random.default_rng(seed).uniform(0.85, 0.98) * stack[..., 4] * (1 - stack[..., 3])
        stack[..., :4] += ink[..., None] * np.array([0.07, 0.06, 0.06, 1], np.float32)

    native = EYES.width / np.hypot(*EYES.fit(points)[0, :2])
    window = EYES.resized(int(np.clip(native // 64 * 64, EYES.width, _LARGEST)))
    fit, before = window.fit(points), window.crop(photo, points)
    bare, dice = to_tensor([before]).contiguous(), roll([seed])
    canvas = torch.from_numpy(stack).permute(2, 0, 1)[None]
    worn = place(canvas, pair.eyes[None], transform(points[:2], fit)[None], bare, dice["fit"])
    after = to_pixels(composite(bare, worn, Synthesize(tint=False), dice)[0])[0]
    opacity = worn.opacity[0, 0].numpy()
    colour = after - before * (1 - opacity[..., None])  # whatever is not the photo showing through
    return _lay_on(photo, colour, opacity, optics.coverage(worn)[0, 0].numpy(), fit)


def _lay_on(
    photo: Pixels, colour: np.ndarray, opacity: np.ndarray, mask: np.ndarray, fit: Matrix
) -> tuple[Pixels, Pixels]:
    """Composite a layer, whose colour is already weighted, that was drawn in a window on the face."""
    picture, covered = photo.copy(), np.zeros(photo.shape[:2], np.uint8)
    box, to_box = footprint(fit, mask.shape, photo.shape)
    height, width = covered[box].shape
    if height and width:
        colour, opacity, mask = (
            warp(layer.astype(np.float32), to_box, width, height, cv2.BORDER_CONSTANT)
            for layer in (colour, opacity, mask)
        )
        picture[box] = (photo[box] * (1 - opacity[..., None]) + colour).round().clip(0, 255)
        covered[box] = (mask > 0.5) * 255
    return picture, covered


OCCLUSIONS: dict[str, Occlusion] = {
    "upper": partial(box, "upper"),
    "lower": partial(box, "lower"),
    "mask": face_mask,
    "glasses": partial(glasses, False),
    "sunglasses": partial(glasses, True),
}
