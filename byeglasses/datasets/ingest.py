"""From the data sets that the settings name to one manifest."""

import hashlib
from collections import Counter
from contextlib import suppress
from pathlib import Path

from tqdm import tqdm

from byeglasses.datasets import celeba, celebamask, meglass, orl, people, rof, splits
from byeglasses.datasets.archive import Archive
from byeglasses.datasets.record import COLUMNS, Record
from byeglasses.errors import BadImageError, UserError
from byeglasses.settings import Ingest, optional_path
from byeglasses.tables import write_table

READERS = {
    "celeba": celeba.read,
    "celebamask": celebamask.read,
    "meglass": meglass.read,
    "rof": rof.read,
    "orl": orl.read,
    "people": people.read,
    "identities": people.read_identities,
}
BENCHMARKS = ("meglass", "rof")  # test only, with splits of their own
_APART = (*BENCHMARKS, "identities")  # neither trains a remover


def open_sources(settings: Ingest) -> dict[str, Archive]:
    """Where each set lies. The manifest holds no such path, so it is the same on every machine."""
    paths = {source: optional_path(getattr(settings, source)) for source in READERS}
    archives = {source: Archive(path.absolute()) for source, path in paths.items() if path}
    if settings.sample and "orl" not in archives:
        archives["orl"] = orl.SampleArchive(orl.sample_folder())
    return archives


def ingest(settings: Ingest, manifest: Path) -> dict[str, int]:
    """Write the manifest and return its counts."""
    archives = open_sources(settings)
    if not archives.keys() - set(_APART):
        raise UserError("There are no faces to train on. Set ingest.celeba, celebamask, orl or people.")
    records = [record for source, archive in archives.items() for record in _read(source, archive)]
    faces = [record for record in records if record.source not in _APART]
    splits.link_originals(faces)
    if settings.split == "paper":
        splits.as_in_paper(faces)
    else:
        splits.by_person(faces, settings.held_out)

    # A crop of an evaluated photo or person neither trains nor is evaluated a second time.
    kept = [record for record in records if not (record.labels and record.split in splits.HELD_OUT)]
    write_table(
        manifest, COLUMNS, ({column: getattr(record, column) for column in COLUMNS} for record in kept)
    )
    return {
        **Counter(f"{record.source}/{record.split}" for record in kept),
        "dropped_by_mapping": len(records) - len(kept),
        "people_in_two_splits": splits.people_in_two_splits(faces),
    }


def _read(source: str, archive: Archive) -> list[Record]:
    records = READERS[source](archive)
    if not records:
        raise UserError(f"ingest.{source}: {archive.root} holds none of that set's images.")
    for record in tqdm(records, f"Reading {source}", unit="image", disable=None):
        # The align stage sets an unreadable image aside, with its reason.
        with suppress(BadImageError):
            record.sha256 = hashlib.sha256(archive.read(record.name)).hexdigest()
    return records
