"""Gather the glasses pool: cut-outs from training faces and the user's own pairs, then drawn frames."""

import hashlib
import re
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa
from tqdm import trange

from byeglasses.datasets.align import describe
from byeglasses.datasets.archive import Archive
from byeglasses.datasets.celebamask import warp_labels
from byeglasses.errors import BadImageError, UserError, some
from byeglasses.faces.detect import main_face
from byeglasses.faces.geometry import FACE
from byeglasses.faces.photos import Pixels, decode, open_image, read_photo
from byeglasses.settings import DetectorName, Pool, optional_path
from byeglasses.synthesis.cutouts import cut_out
from byeglasses.synthesis.frames import draw_glasses
from byeglasses.synthesis.glasses import Glasses
from byeglasses.tables import Row, row_at

Donor = Callable[[], Glasses]


def gather(
    settings: Pool,
    faces: pa.Table,
    shapes: pa.Table,
    detector: DetectorName,
    evaluated: set[str],
    counts: Counter[str],
) -> Iterator[Row]:
    """Yield the pool's rows, counting them and the refusals. `evaluated` holds the hashes of test images."""
    own = optional_path(settings.own)
    for donor in chain(_own_donors(own, detector, evaluated) if own else (), _parsed_donors(faces, shapes)):
        if counts["real"] == settings.real:
            break
        try:
            yield donor().row()
            counts["real"] += 1
        except BadImageError as error:
            counts[f"set aside/{error}"] += 1
    for number in trange(settings.drawn, desc="Drawing frames", disable=None):
        yield draw_glasses(settings.seed, number).row()
        counts["drawn"] += 1
    if not counts["real"] + counts["drawn"]:
        raise UserError("The pool is empty. Raise pool.drawn, or set ingest.celebamask or pool.own.")


def _from_face(face: Row, mask: Pixels) -> Glasses:
    return cut_out(face["name"], decode(face["image"]), mask, np.reshape(face["points"], (5, 2)), face["yaw"])


def _parsed_donors(faces: pa.Table, shapes: pa.Table) -> Iterator[Donor]:
    """Those with a set's own labels come before those that the parser labelled."""
    rows = np.flatnonzero((faces["split"].to_numpy() == "train") & shapes["glasses"].is_valid().to_numpy())
    for index in sorted(rows.tolist(), key=lambda index: not faces["labels"][index].is_valid):
        yield partial(_from_face, row_at(faces, index), decode(shapes["glasses"][index].as_py()))


def _own_donors(path: Path, detector: DetectorName, evaluated: set[str]) -> Iterator[Donor]:
    """`images/NAME.jpg` with `masks/NAME.png`."""
    archive = Archive(path)
    images, masks = (
        {
            found[1]: name
            for name in archive.photos
            if (found := re.search(rf"(?:^|/){folder}/(.+)\.", name, re.I))
        }
        for folder in ("images", "masks")
    )
    if not images:
        raise UserError(f"pool.own: {path} needs the folders images and masks, with matching file names.")
    if unmasked := sorted(images.keys() - masks.keys()):
        raise UserError(f"pool.own: {path} has no mask for {some(unmasked)}.")

    def cut(key: str) -> Glasses:
        content = archive.read(images[key])
        if hashlib.sha256(content).hexdigest() in evaluated:
            raise BadImageError("it is a validation or test image")
        photo = read_photo(content)
        if (points := main_face(photo, detector)) is None:
            raise BadImageError("no face found")
        mask = warp_labels(
            _read_mask(archive.read(masks[key])), photo.shape[1::-1], FACE.fit(points), FACE.width
        )
        return _from_face(describe(photo, points) | {"name": images[key]}, mask)

    return (partial(cut, key) for key in images)


def _read_mask(content: bytes) -> Pixels:
    """Bright, or opaque, on the glasses: 0 and 1 serve as well as 0 and 255."""
    image = open_image(content).convert("RGBA")
    opacity = np.asarray(image.getchannel("A"))
    values = opacity if opacity.min() < 255 else np.asarray(image)[..., :3].max(2)
    return (values > values.max() / 2).astype(np.uint8)
