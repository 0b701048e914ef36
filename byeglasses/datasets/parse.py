"""The face-shape mask that the segmentation decoder learns (section 3.1)."""

import cv2
import numpy as np
import pyarrow as pa

from byeglasses.datasets.celebamask import FACE_PARTS
from byeglasses.faces.landmarks import outline
from byeglasses.faces.photos import Pixels, decode
from byeglasses.tables import Row

COLUMNS = {"shape": pa.large_binary()}  # PNG, one row for each aligned face


def face_shape(face: Row) -> Pixels:
    """From the set's labels where it has them, otherwise the outline of the landmarks."""
    if face["labels"]:
        return cv2.LUT(decode(face["labels"]), np.isin(np.arange(256), FACE_PARTS).astype(np.uint8) * 255)
    return outline(np.reshape(face["landmarks"], (68, 2)))
