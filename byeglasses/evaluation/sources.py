"""Benchmarks from a user's download and from the pipeline's tables."""

from functools import partial
from pathlib import Path

import pyarrow as pa

from byeglasses.datasets import meglass
from byeglasses.datasets.archive import Archive
from byeglasses.errors import BadImageError, UserError
from byeglasses.evaluation.glasses import Benchmark, from_lists, from_people
from byeglasses.evaluation.scorer import Photo
from byeglasses.faces.photos import Pixels, decode, read_photo

MAX_PHOTOS = 20_000  # in each list of a benchmark made from held-out people; CelebA has 13,193 with glasses


def archive_photo(archive: Archive, name: str, person: str) -> Photo:
    def load() -> Pixels:
        try:
            return read_photo(archive.read(name))
        except BadImageError as error:
            raise UserError(f"{archive.root / name}: {error}.") from error

    return Photo(name, person, load)


def meglass_download(path: Path) -> Benchmark:
    archive = Archive(path)
    entries = [
        (archive_photo(archive, r.name, str(r.person)), str(r.split), r.glasses)
        for r in meglass.read(archive)
    ]
    return from_lists("meglass", entries)


def meglass_table(table: pa.Table) -> Benchmark:
    """MeGlass is scored on its own files, as other removers are, not on aligned copies."""
    images = table["image"]

    def load(index: int) -> Pixels:
        return read_photo(images[index].as_py())

    rows = enumerate(table.select(["name", "person", "split", "glasses"]).to_pylist())
    return from_lists(
        "meglass",
        [(Photo(r["name"], r["person"], partial(load, i)), r["split"], r["glasses"]) for i, r in rows],
    )


def held_out(faces: pa.Table, split: str, name: str) -> Benchmark:
    """The aligned faces of the people in `split`."""
    images = faces["image"]

    def load(index: int) -> Pixels:
        return decode(images[index].as_py())

    rows = faces.select(["name", "person", "split", "glasses"]).to_pylist()
    photos = [Photo(r["name"], r["person"] or r["name"], partial(load, i)) for i, r in enumerate(rows)]
    glasses = [
        photo for photo, row in zip(photos, rows, strict=True) if row["split"] == split and row["glasses"]
    ]
    bare = [
        photo for photo, row in zip(photos, rows, strict=True) if row["split"] == split and not row["glasses"]
    ]
    if glasses and not bare:  # the paper's split trains on every bare photo, and so is compared with those
        people = {photo.person for photo in glasses if photo.person != photo.name}
        bare = [
            p
            for p, row in zip(photos, rows, strict=True)
            if not row["glasses"] and (p.person in people or not people)
        ]
    return from_people(name, bare, glasses, MAX_PHOTOS)
