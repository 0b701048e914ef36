"""Give every image a split, so that nobody who is evaluated was trained on."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence

from byeglasses.datasets.archive import stem
from byeglasses.datasets.record import Record

HELD_OUT = ("val", "test")
PAPER_DONORS = 1000


def link_originals(records: Sequence[Record]) -> None:
    """Give each CelebAMask-HQ crop the person and the split of the CelebA photo that it came from."""
    celeba = {stem(record.name): record for record in records if record.source == "celeba"}
    for record in records:
        if original := celeba.get(record.original or ""):
            record.person, record.split = original.person, original.split
        else:
            record.original = None


def by_person(records: Sequence[Record], held_out: float) -> None:
    """Keep a set's own split. Otherwise hold out that share of people, half for validation, half for test.

    People seen both with and without glasses go first, since only they can measure a removal.
    """
    people = _group(records)
    unsplit = [key for key, photos in people.items() if not any(photo.split for photo in photos)]
    unsplit.sort(key=lambda key: (len({p.glasses for p in people[key]}) < 2, stable_order(key)))
    held = round(len(unsplit) * held_out)
    chosen = {key: HELD_OUT[rank % 2] if rank < held else "train" for rank, key in enumerate(unsplit)}
    for key, photos in people.items():
        splits = {photo.split for photo in photos}
        split = chosen.get(key) or next(name for name in ("test", "val", "train") if name in splits)
        for photo in photos:
            photo.split = split


def as_in_paper(records: Sequence[Record]) -> None:
    """Section 4: bare faces and the pool's donors train; every other photo with glasses is the test set."""
    labelled = [record for record in records if record.labels and record.glasses][:PAPER_DONORS]
    taken = {record.original for record in labelled}
    donor_names = {record.name for record in labelled}
    for record in records:
        donor = record.name in donor_names if record.labels else stem(record.name) in taken
        record.split = "test" if record.glasses and not donor else "train"


def people_in_two_splits(records: Sequence[Record]) -> int:
    return sum(len({photo.split for photo in photos}) > 1 for photos in _group(records).values())


def stable_order(text: str) -> bytes:
    """A sort key that shuffles names the same way on every machine."""
    return hashlib.sha256(text.encode()).digest()


def _group(records: Iterable[Record]) -> dict[str, list[Record]]:
    """An image with no identity is a person of its own, together with its crops."""
    people = defaultdict(list)
    for record in records:
        alone = stem(record.name) if record.source == "celeba" else f"{record.source}/{record.name}"
        people[record.person or record.original or alone].append(record)
    return people
