"""From the manifest to faces aligned to the 256 px template, in parallel and as a stream."""

from collections.abc import Iterator, Mapping

import cv2
import numpy as np
import pyarrow as pa
from joblib import Parallel, delayed
from tqdm import tqdm

from byeglasses.datasets import celebamask
from byeglasses.datasets.archive import Archive
from byeglasses.datasets.record import COLUMNS as RECORD_COLUMNS
from byeglasses.errors import BadImageError
from byeglasses.faces import landmarks
from byeglasses.faces.detect import main_face
from byeglasses.faces.geometry import FACE, Points, transform, warp
from byeglasses.faces.photos import Pixels, encode, read_photo
from byeglasses.faces.pose import pose_class
from byeglasses.settings import DetectorName
from byeglasses.tables import Row

COLUMNS = {
    **{name: RECORD_COLUMNS[name] for name in ("source", "name", "person", "glasses", "split", "original")},
    "image": pa.large_binary(),  # JPEG
    "labels": pa.large_binary(),  # PNG of CelebAMask-HQ classes, where the set has them
    "points": pa.list_(pa.float32(), 10),  # the five points, after alignment
    "landmarks": pa.list_(pa.int16(), 136),
    "yaw": pa.float32(),
    "pose": pa.string(),
}
_CHUNK = 64
_CELEBA_SIZE = (218, 178)  # CelebA's landmarks hold for its aligned release only


def align_all(manifest: pa.Table, archives: Mapping[str, Archive], detector: DetectorName) -> Iterator[Row]:
    """Yield each row with its aligned face, or with the `reason` why there is none, in order."""
    chunks = (manifest.slice(start, _CHUNK).to_pylist() for start in range(0, len(manifest), _CHUNK))
    # Small sets are done before worker processes would have loaded their models.
    parallel = Parallel(n_jobs=-1 if len(manifest) > 8 * _CHUNK else 1, return_as="generator")
    with tqdm(desc="Aligning", total=len(manifest), unit="image", disable=None) as progress:
        for rows in parallel(delayed(_align_chunk)(chunk, archives, detector) for chunk in chunks):
            progress.update(len(rows))
            yield from rows


def describe(photo: Pixels, points: Points) -> Row:
    """Align one face and measure it."""
    matrix = FACE.fit(points)
    face = warp(photo, matrix, FACE.width, FACE.height)
    marks = landmarks.landmarks(face)
    yaw = landmarks.yaw(marks)
    return {
        "image": encode(face, ".jpg"),
        "points": transform(points, matrix).ravel().tolist(),
        "landmarks": marks.astype(int).ravel().tolist(),
        "yaw": yaw,
        "pose": pose_class(yaw),
    }


def _align_chunk(rows: list[Row], archives: Mapping[str, Archive], detector: DetectorName) -> list[Row]:
    cv2.setNumThreads(1)
    for row in rows:
        try:
            row |= _align(row, archives[row["source"]], detector)
        except BadImageError as error:
            row["reason"] = str(error)
    return rows


def _align(row: Row, archive: Archive, detector: DetectorName) -> Row:
    photo = read_photo(archive.read(row["name"]))
    given = row["points"] and photo.shape[:2] == _CELEBA_SIZE and np.ptp(row["points"][::2]) > 0
    points = np.reshape(row["points"], (5, 2)) if given else main_face(photo, detector)
    if points is None:
        raise BadImageError("no face found")
    aligned = describe(photo, points)
    if row["labels"]:
        labels = celebamask.read_labels(archive, row["labels"])
        aligned["labels"] = encode(
            celebamask.warp_labels(labels, photo.shape[1::-1], FACE.fit(points), FACE.width)
        )
    return aligned
