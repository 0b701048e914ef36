"""Keep evaluated people out of training when a source does not say who is in it."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from tqdm import trange

from byeglasses.datasets.splits import HELD_OUT
from byeglasses.faces.photos import decode
from byeglasses.tables import row_at

# A face is taken to be a person's when dlib puts it this near to their mean embedding.
SAME_PERSON = 0.45
_BATCH = 32


def evaluated_lookalikes(faces: pa.Table) -> set[int]:
    """The CelebAMask-HQ rows that no mapping file places, and that show a held-out CelebA person."""
    rows = faces.select(["source", "split", "person", "original"]).to_pydict()
    sources, splits = np.array(rows["source"]), np.array(rows["split"])
    unplaced = np.flatnonzero((sources == "celebamask") & np.array([not o for o in rows["original"]], bool))
    held_out = np.flatnonzero((sources == "celeba") & np.isin(splits, HELD_OUT))
    if not len(unplaced) or not len(held_out):
        return set()

    _, person = np.unique([rows["person"][i] or str(i) for i in held_out], return_inverse=True)
    means = np.zeros((person.max() + 1, 128))
    np.add.at(means, person, np.concatenate(list(embeddings(faces, held_out))))
    means /= np.bincount(person)[:, None]
    nearest = np.concatenate(
        [np.linalg.norm(batch[:, None] - means, axis=2).min(1) for batch in embeddings(faces, unplaced)]
    )
    return set(unplaced[nearest < SAME_PERSON].tolist())


def embeddings(faces: pa.Table, indices: np.ndarray) -> Iterator[np.ndarray]:
    """dlib's, of some rows, a batch at a time."""
    from byeglasses.networks.recognizers import load_recognizer  # imports torch

    dlib = load_recognizer("dlib")
    for start in trange(0, len(indices), _BATCH, desc="Matching people", unit="batch", disable=None):
        rows = [row_at(faces, index) for index in indices[start : start + _BATCH]]
        yield dlib.embed([dlib.crop(decode(row["image"]), np.reshape(row["points"], (5, 2))) for row in rows])
