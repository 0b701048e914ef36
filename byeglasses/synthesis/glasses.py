"""One pair of glasses in the pool, drawn or cut out, and how it is stored."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from byeglasses.faces.geometry import Points
from byeglasses.faces.photos import Pixels, decode, encode
from byeglasses.faces.pose import pose_class
from byeglasses.tables import Row

COLUMNS = {
    "name": pa.string(),  # the donor's image, or "drawn/N"
    "frame": pa.large_binary(),  # RGBA PNG: colour, and the frame's coverage
    "lens": pa.large_binary(),  # PNG mask
    "darkness": pa.float32(),
    "eyes": pa.list_(pa.float32(), 4),
    "yaw": pa.float32(),
    "pose": pa.string(),
}


@dataclass(frozen=True, eq=False)
class Glasses:
    """Pictures of the EYES window. Frame and lens are kept apart, so a clear lens has no pixels."""

    name: str
    colour: Pixels  # of the frame, and of a dark lens
    frame: Pixels  # coverage, 0 to 255
    lens: Pixels
    darkness: float  # how much of `colour` the lens shows: 0 for a clear one
    eyes: Points  # the anchors: where the wearer's two eyes are
    yaw: float

    def row(self) -> Row:
        shown = (self.frame > 0) | (self.lens > 0) & (self.darkness > 0)
        return {
            "name": self.name,
            "frame": encode(np.dstack([self.colour * shown[..., None], self.frame])),
            "lens": encode(self.lens),
            "darkness": self.darkness,
            "eyes": self.eyes.ravel().tolist(),
            "yaw": self.yaw,
            "pose": pose_class(self.yaw),
        }


def layers(row: Row) -> np.ndarray:
    """(H, W, 5) in [0, 1]: colour times opacity, opacity, and the lens mask. Such layers resample cleanly."""
    picture, lens = decode(row["frame"]) / np.float32(255), decode(row["lens"]) / np.float32(255)
    opacity = picture[..., 3] + (1 - picture[..., 3]) * lens * row["darkness"]
    return np.dstack([picture[..., :3] * opacity[..., None], opacity, lens])
