"""A plain folder of people: `<person>/<photo>`, and `<person>/glasses/<photo>` for those with glasses."""

from dataclasses import replace
from pathlib import PurePosixPath

from byeglasses.datasets.archive import Archive
from byeglasses.datasets.record import Record

_GLASSES_FOLDERS = {"glasses", "eyeglasses", "sunglasses"}


def read(archive: Archive) -> list[Record]:
    folders = [PurePosixPath(name).parent.parts for name in archive.photos]
    owners = [[part for part in parts if part.lower() not in _GLASSES_FOLDERS] for parts in folders]
    # A zip usually wraps everything in one folder, which is nobody's name.
    while owners and all(owner and owner[0] == owners[0][0] for owner in owners):
        owners = [owner[1:] for owner in owners]
    return [
        Record(
            "people",
            name,
            person=f"people/{owner[0]}" if owner else None,
            glasses=any(part.lower() in _GLASSES_FOLDERS for part in parts),
        )
        for name, parts, owner in zip(archive.photos, folders, owners, strict=True)
    ]


def read_identities(archive: Archive) -> list[Record]:
    """People who only train recognizers."""
    return [replace(r, source="identities", split="identities") for r in read(archive) if r.person]
