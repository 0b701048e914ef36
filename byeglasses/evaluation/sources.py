"""Benchmarks from a user's download and from the pipeline's tables."""

from functools import partial
from pathlib import Path

import pyarrow as pa

from byeglasses.datasets.archive import Archive
from byeglasses.datasets.ingest import READERS
from byeglasses.errors import BadImageError, UserError
from byeglasses.evaluation.glasses import Benchmark, from_people
from byeglasses.evaluation.scorer import Photo
from byeglasses.faces.photos import Pixels, decode, read_photo

MAX_PHOTOS = 20_000  # in each list of a benchmark made from held-out people; CelebA has 13,193 with glasses

Listed = tuple[Photo, str, bool]  # a photo, its split, and whether it has glasses


def archive_photo(archive: Archive, name: str, person: str) -> Photo:
    def load() -> Pixels:
        try:
            return read_photo(archive.read(name))
        except BadImageError as error:
            raise UserError(f"{archive.root / name}: {error}.") from error

    return Photo(name, person, load)


def folder_photos(path: Path) -> list[Photo]:
    archive = Archive(path)
    if not archive.photos:
        raise UserError(f"{path} holds no photos.")
    return [archive_photo(archive, name, name) for name in archive.photos]


def downloaded(source: str, path: Path) -> list[Listed]:
    archive = Archive(path)
    return [
        (archive_photo(archive, r.name, str(r.person)), str(r.split), r.glasses)
        for r in READERS[source](archive)
    ]


def stored(source: str, table: pa.Table) -> list[Listed]:
    """Benchmarks are scored on their own files, as other removers are, not on aligned copies."""
    images = table["image"]

    def load(index: int) -> Pixels:
        return read_photo(images[index].as_py())

    return [
        (Photo(row["name"], row["person"], partial(load, index)), row["split"], row["glasses"])
        for index, row in enumerate(table.drop_columns("image").to_pylist())
        if row["source"] == source
    ]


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
            if row["split"] == "train" and not row["glasses"] and (p.person in people or not people)
        ]
    return from_people(name, bare, glasses, MAX_PHOTOS)
