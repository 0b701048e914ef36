"""Who wears glasses. In CelebA they are far more often older men than the bare faces are.

A remover paints the brows and lids that it has seen most, so it should see the faces that it will meet.
"""

import numpy as np
import pyarrow as pa
from scipy.special import expit

from byeglasses.datasets.overlap import embeddings
from byeglasses.errors import UserError


def likeness(faces: pa.Table, bare: np.ndarray, strength: float) -> np.ndarray:
    """A weight for each of the rows `bare`, higher the nearer dlib puts it to the training wearers."""
    wearers = np.flatnonzero((faces["split"].to_numpy() == "train") & faces["glasses"].to_numpy())
    if not len(wearers):
        raise UserError("synthesize.like_wearers needs training photos with glasses.")
    own, theirs = (np.concatenate(list(embeddings(faces, rows))) for rows in (bare, wearers))
    along = own @ (theirs.mean(0) - own.mean(0))
    return expit(strength * (along - along.mean()) / along.std())
