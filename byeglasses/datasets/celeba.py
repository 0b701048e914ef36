"""CelebA (Liu et al. 2015), in the official layout or Kaggle's."""

from collections.abc import Callable, Sequence
from typing import Any

from byeglasses.datasets.annotations import read_columns
from byeglasses.datasets.archive import Archive
from byeglasses.datasets.record import Record
from byeglasses.errors import UserError, some

_POINTS = [f"{p}_{a}" for p in ("lefteye", "righteye", "nose", "leftmouth", "rightmouth") for a in "xy"]
_SPLITS = {0.0: "train", 1.0: "val", 2.0: "test"}
_FLAGS = {1.0: True, 0.0: False, -1.0: False}


def read(archive: Archive) -> list[Record]:
    def annotation(file: str, columns: Sequence[str], parse: Callable[[list[str]], Any]) -> dict[str, Any]:
        name = archive.find(f"{file}.txt", f"{file}.csv")
        return read_columns(archive, name, columns, parse) if name else {}

    glasses = annotation("list_attr_celeba", ["eyeglasses"], lambda cells: _FLAGS[float(cells[0])])
    if not glasses:
        raise UserError(f"{archive.root} has no list_attr_celeba.txt or .csv, which says who wears glasses.")
    splits = annotation("list_eval_partition", ["partition"], lambda cells: _SPLITS[float(cells[0])])
    people = annotation("identity_CelebA", ["identity"], lambda cells: f"celeba/{int(float(cells[0]))}")
    points = annotation("list_landmarks_align_celeba", _POINTS, lambda cells: [*map(float, cells)])

    # The full download also has the unaligned photos, under the same names.
    aligned = [name for name in archive.photos if "img_align_celeba" in name.lower()]
    photos = archive.photos_by_stem(aligned)
    present = [key for key in sorted(glasses) if key in photos]
    if unsplit := [key for key in present if splits and key not in splits]:
        raise UserError(f"{archive.root}: list_eval_partition has no line for {some(unsplit)}.")
    return [
        Record("celeba", photos[key], people.get(key), glasses[key], splits.get(key), points.get(key))
        for key in present
    ]
