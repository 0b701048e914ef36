"""CelebAMask-HQ (Lee et al. 2020): photos with face parsing, as one PNG a part or one merged PNG."""

import re
from collections import defaultdict
from collections.abc import Sequence

import cv2
import numpy as np

from byeglasses.datasets.annotations import lines
from byeglasses.datasets.archive import Archive, stem
from byeglasses.datasets.record import Record
from byeglasses.errors import BadImageError, UserError
from byeglasses.faces.photos import Pixels, is_photo, open_image

# The official order, which is also the order in which parts cover each other.
CLASSES = (
    *("background", "skin", "nose", "eye_g", "l_eye", "r_eye", "l_brow", "r_brow", "l_ear", "r_ear"),
    *("mouth", "u_lip", "l_lip", "hair", "hat", "ear_r", "neck_l", "neck", "cloth"),
)
_BISENET_CLASSES = (
    *("background", "skin", "l_brow", "r_brow", "l_eye", "r_eye", "eye_g", "l_ear", "r_ear", "ear_r"),
    *("nose", "mouth", "u_lip", "l_lip", "neck", "neck_l", "cloth", "hair", "hat"),
)
_FROM_BISENET = np.array([CLASSES.index(part) for part in _BISENET_CLASSES], np.uint8)

GLASSES = CLASSES.index("eye_g")
FACE_PARTS = [CLASSES.index(part) for part in (*CLASSES[1:8], "mouth", "u_lip", "l_lip")]

_FILE = re.compile(r"(\d+)(?:_([a-z_]+))?")


def read(archive: Archive) -> list[Record]:
    photos: dict[int, str] = {}
    labels: dict[int, dict[str | None, str]] = defaultdict(dict)
    for name in archive.photos:
        if match := _FILE.fullmatch(stem(name).lower()):
            if name.lower().endswith(".png"):
                labels[int(match[1])][match[2]] = name
            else:
                photos[int(match[1])] = name
    if not photos.keys() & labels.keys():
        raise UserError(f"{archive.root} has no photo such as 8.jpg with labels 8.png or 00008_skin.png.")

    originals = _originals(archive)
    records = []
    for number in sorted(photos.keys() & labels.keys()):
        parts = labels[number]
        files = [parts[None]] if None in parts else list(parts.values())
        glasses = _merged_has_glasses(archive, files) if None in parts else "eye_g" in parts
        records.append(
            Record("celebamask", photos[number], None, glasses, "train", None, files, originals.get(number))
        )
    return records


def read_labels(archive: Archive, files: Sequence[str]) -> Pixels:
    """One class a pixel, numbered as in CLASSES."""
    maps = {stem(file).lower().partition("_")[2]: _read_map(archive, file) for file in files}
    if "" in maps:
        return _official(maps[""])
    merged = np.zeros_like(next(iter(maps.values())))
    for index, part in enumerate(CLASSES):
        if part in maps:
            merged[maps[part] > 127] = index
    return merged


def warp_labels(labels: Pixels, photo_size: Sequence[int], matrix: np.ndarray, size: int) -> Pixels:
    """Move labels, which may be smaller than their photo, by the photo's transform."""
    labels = cv2.resize(labels, tuple(photo_size), interpolation=cv2.INTER_NEAREST_EXACT)
    return cv2.warpAffine(labels, matrix, (size, size), flags=cv2.INTER_NEAREST)


def _read_map(archive: Archive, file: str) -> Pixels:
    image = open_image(archive.read(file))
    return np.asarray(image if image.mode == "P" else image.convert("L"))  # a palette's index is the class


def _official(merged: Pixels) -> Pixels:
    """Merged labels come in two orders. The one that puts the nose in the middle of the crop is right."""
    if merged.max() >= len(CLASSES):
        raise BadImageError("its labels are not the 19 classes of CelebAMask-HQ")
    height, width = merged.shape
    middle = merged[height // 2 : height * 5 // 8, width // 4 : width * 3 // 4]
    official, bisenet = ((middle == order.index("nose")).sum() for order in (CLASSES, _BISENET_CLASSES))
    return merged if official >= bisenet else _FROM_BISENET[merged]


def _merged_has_glasses(archive: Archive, files: Sequence[str]) -> bool:
    try:
        return bool((read_labels(archive, files) == GLASSES).any())
    except BadImageError:
        return False  # the align stage reads the labels again, and sets the image aside


def _originals(archive: Archive) -> dict[int, str]:
    name = archive.find("CelebA-HQ-to-CelebA-mapping.txt")
    rows = [cells for _, cells in lines(archive, name)] if name else []
    return {int(cells[0]): stem(cells[-1]) for cells in rows if cells[0].isdigit() and is_photo(cells[-1])}
