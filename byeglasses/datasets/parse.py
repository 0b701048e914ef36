"""The face shape that the segmentation decoder learns (section 3.1), and the masks of real glasses."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
import pyarrow as pa

from byeglasses.datasets.celebamask import FACE_PARTS, GLASSES
from byeglasses.faces.landmarks import outline
from byeglasses.faces.photos import Pixels, decode, encode
from byeglasses.tables import Row

COLUMNS = {"shape": pa.large_binary(), "glasses": pa.large_binary()}  # PNG, one row for each aligned face
Parser = Callable[[Sequence[Pixels]], np.ndarray]


def parse(faces: Sequence[Row], parser: Parser | None) -> list[Row]:
    """From the set's labels where it has them, then from the parser, then from the landmarks' outline."""
    labels = {n: decode(face["labels"]) for n, face in enumerate(faces) if face["labels"]}
    unlabelled = [n for n, face in enumerate(faces) if n not in labels and face["split"] != "identities"]
    if parser and unlabelled:
        labels |= zip(unlabelled, parser([decode(faces[n]["image"]) for n in unlabelled]), strict=True)
    return [_masks(face, labels.get(n)) for n, face in enumerate(faces)]


def _masks(face: Row, labels: Pixels | None) -> Row:
    if labels is None:
        return {"shape": encode(outline(np.reshape(face["landmarks"], (68, 2))))}
    shape, glasses = (
        cv2.LUT(labels, np.isin(np.arange(256), parts).astype(np.uint8) * 255)
        for parts in (FACE_PARTS, GLASSES)
    )
    return {"shape": encode(shape), "glasses": encode(glasses) if face["glasses"] else None}
