"""Find faces and their five points, with YuNet or dlib."""

import sys
import threading
from collections.abc import Callable, Iterable, Iterator

import cv2
import numpy as np

from byeglasses import store
from byeglasses.errors import UserError
from byeglasses.faces.geometry import FACE, Matrix, Points, chain, invert, resizing, transform
from byeglasses.faces.landmarks import five_points, landmarks
from byeglasses.faces.photos import Pixels
from byeglasses.settings import DetectorName

Finder = Callable[[Pixels], list[Points]]

# Longest sides to search at, in turn. The first suits a portrait; HOG needs faces of 80 px.
_SIDES = {"yunet": (96, 320, 960), "dlib": (192, 480, 1280)}
# YuNet's points are sharp on a face of this size. On one a third larger they cost 18 points of TAR.
_CLOSE_UP = FACE.resized(96)
_CLEARLY, _SYMMETRIC = 0.25, 0.4  # correlations with the mirror image; chosen on the validation people
_PADDING = 0.2  # both detectors miss a face that fills the frame
_finders = threading.local()  # neither may be shared between threads


def main_face(photo: Pixels, detector: DetectorName, refined: bool = True) -> Points | None:
    """The five points of the photo's subject: of the faces found, the largest and most central.

    Unless `refined`, YuNet takes one look at the photo's own size, as recognition benchmarks have it do.
    """
    first, *larger = _SIDES[detector]
    if one_look := detector == "yunet" and not refined:
        first = min(max(photo.shape), larger[0])
    centre = np.array(photo.shape[1::-1]) / 2
    for faces in _searches(photo, detector, (first, *larger), one_look):
        if faces:
            face = max(faces, key=lambda face: 4 * _size(face) - np.hypot(*(face.mean(0) - centre)))
            return refine(photo, face) if detector == "yunet" and refined else face
    return None


def all_faces(photo: Pixels, detector: DetectorName) -> list[Points]:
    """Every face, largest first. Each search covers sizes that the one before cannot see."""
    found: list[Points] = []
    for faces in _searches(photo, detector, _SIDES[detector]):
        for face in sorted(faces, key=_size, reverse=True):
            if all(np.hypot(*(face - other).mean(0)) > _size(other) for other in found):
                found.append(face)
        if found and _size(found[0]) > min(photo.shape[:2]) / 4:  # any other face would lie on this one
            break
    return [_level(photo, refine(photo, face)) for face in found] if detector == "yunet" else found


def best_detector() -> DetectorName:
    """YuNet when its model can be had. Otherwise dlib, and a line that says so."""
    try:
        _finder("yunet")
    except UserError as error:
        print(f"Using dlib's detector, which misses more faces than YuNet. {error}", file=sys.stderr)
        return "dlib"
    return "yunet"


def _searches(
    photo: Pixels, detector: DetectorName, sides: Iterable[int], keep_shape: bool = False
) -> Iterator[list[Points]]:
    for side in sides:
        yield faces_at(photo, detector, side, keep_shape)
        if side > 2 * max(photo.shape):  # a smaller face would need more pixels than the photo has
            break


def _size(face: Points) -> float:
    """About the distance between the eyes, but steady on a turned head."""
    return float(face.std(0).sum())


def refine(photo: Pixels, points: Points) -> Points:
    """Look again at the face, upright and at one size."""
    close = _CLOSE_UP.crop(photo, points, cv2.BORDER_CONSTANT)
    if not (found := _finder("yunet")(close)):
        return points
    nearest = min(found, key=lambda face: np.abs(face - _CLOSE_UP.points).sum())
    return transform(nearest, invert(_CLOSE_UP.fit(points)))


def _level(photo: Pixels, points: Points) -> Points:
    """YuNet sees a tilted head as less tilted. Turn its points if the face is then clearly more symmetric."""
    close = cv2.cvtColor(_CLOSE_UP.crop(photo, points), cv2.COLOR_RGB2GRAY).astype(np.float32)
    detail = cv2.GaussianBlur(close, (0, 0), 1.5) - cv2.GaussianBlur(close, (0, 0), 5)  # not the lighting

    def turned(degrees: int) -> Matrix:
        return cv2.getRotationMatrix2D(_CLOSE_UP.points[2].tolist(), degrees, 1)

    def symmetry(degrees: int) -> float:
        face = cv2.warpAffine(detail, turned(degrees), detail.shape)[26:82, 12:84]
        return float(cv2.matchTemplate(face, face[:, -11:9:-1].copy(), cv2.TM_CCOEFF_NORMED).max())

    scores = {degrees: symmetry(degrees) for degrees in range(-28, 29, 4)}
    best = max(scores, key=scores.__getitem__)
    if scores[best] < max(scores[0] + _CLEARLY, _SYMMETRIC):
        return points
    back = chain(invert(turned(best)), invert(_CLOSE_UP.fit(points)))
    return transform(transform(points, _CLOSE_UP.fit(points)), back)


def faces_at(photo: Pixels, detector: DetectorName, side: int, keep_shape: bool = False) -> list[Points]:
    """Every face found when the photo's longest side is resized to `side`, in the photo's coordinates.

    The border is even or, to `keep_shape`, a share of each side.
    """
    height, width = photo.shape[:2]
    scale = side / max(height, width)
    size = max(1, round(width * scale)), max(1, round(height * scale))
    small = cv2.resize(photo, size, interpolation=cv2.INTER_AREA if scale < 1 else cv2.INTER_LINEAR)
    across, down = (round(min(length if keep_shape else side, 480) * _PADDING) for length in size)
    padded = cv2.copyMakeBorder(small, down, down, across, across, cv2.BORDER_CONSTANT)
    back = invert(resizing(size[0] / width, size[1] / height))
    return [transform(points - (across, down), back) for points in _finder(detector)(padded)]


def _finder(detector: DetectorName) -> Finder:
    if not hasattr(_finders, detector):
        setattr(_finders, detector, _yunet() if detector == "yunet" else _hog())
    return getattr(_finders, detector)


def _yunet() -> Finder:
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)
    model = np.fromfile(store.fetch(store.YUNET), np.uint8)
    network = cv2.FaceDetectorYN.create("onnx", model, np.empty(0, np.uint8), (320, 320), 0.6)

    def find(photo: Pixels) -> list[Points]:
        network.setInputSize(photo.shape[1::-1])
        _, rows = network.detect(cv2.cvtColor(photo, cv2.COLOR_RGB2BGR))
        return [] if rows is None else list(rows[:, 4:14].reshape(-1, 5, 2).astype(np.float64))

    return find


def _hog() -> Finder:
    import dlib

    hog = dlib.get_frontal_face_detector()

    def find(photo: Pixels) -> list[Points]:
        boxes = [(box.left(), box.top(), box.right(), box.bottom()) for box in hog(photo)]
        return [five_points(landmarks(photo, box)) for box in boxes]

    return find
