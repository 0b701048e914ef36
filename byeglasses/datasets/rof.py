"""ROF (Erakin et al. 2021): `{neutral,sunglasses,masked}/<name>[_wearing_...]/<photo>`."""

import re
from collections import Counter

from byeglasses.datasets.archive import Archive
from byeglasses.datasets.record import Record
from byeglasses.errors import UserError

KINDS = ("neutral", "sunglasses", "masked")
GALLERY_SIZE = 3


def read(archive: Archive) -> list[Record]:
    """ROF publishes no lists, so the gallery is each person's first three neutral photos by name."""
    records, neutral = [], Counter[str]()
    for name, (person, kind) in collection(archive).items():
        neutral[person] += kind == "neutral"
        split = "gallery" if kind == "neutral" and neutral[person] <= GALLERY_SIZE else kind
        records.append(Record("rof", name, f"rof/{person}", kind == "sunglasses", split))
    return records


def collection(archive: Archive) -> dict[str, tuple[str, str]]:
    """Each photo's person and kind, from its last two folders in either order."""
    found = {}
    for name in archive.photos:
        folders = name.split("/")[-3:-1]
        kinds = [folder.lower() for folder in folders if folder.lower() in KINDS]
        people = [folder for folder in folders if folder.lower() not in KINDS]
        if kinds and people:
            found[name] = re.split(r"[_ ]wearing[_ ]", people[0].lower())[0], kinds[0]
    if not found:
        raise UserError(f"{archive.root} has no photos under neutral/NAME, sunglasses/NAME or masked/NAME.")
    return found
