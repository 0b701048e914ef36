"""LFW (Huang et al. 2008) and its pairs file."""

from dataclasses import dataclass
from pathlib import Path

from byeglasses.datasets.annotations import lines
from byeglasses.datasets.archive import Archive
from byeglasses.errors import UserError, some


@dataclass(frozen=True)
class Pair:
    photos: tuple[str, str]
    people: tuple[str, str]


def read_pairs(archive: Archive, pairs_file: Path | None) -> list[Pair]:
    """Lines are `name 1 2` for one person and `name 1 other 2` for two."""
    folder = Archive(pairs_file.parent) if pairs_file else archive
    listing = pairs_file.name if pairs_file else archive.find("pairs.txt", "pairs.csv")
    if listing is None:
        raise UserError(f"{archive.root} has no pairs.txt. Give LFW's with --pairs.")
    wanted = []
    for number, cells in lines(folder, listing):
        if len(cells) == 3:
            cells = [*cells[:2], cells[0], cells[2]]
        if len(cells) == 4 and cells[1].isdigit() and cells[3].isdigit():
            wanted.append((cells[::2], [f"{cells[i]}_{int(cells[i + 1]):04}" for i in (0, 2)]))
        elif wanted:  # what comes before the first pair is a title, a header or the counts
            raise UserError(f"{folder.root / listing}, line {number}: this is not a pair.")
    photos = archive.photos_by_stem()
    if missing := sorted({key for _, keys in wanted for key in keys} - photos.keys()):
        raise UserError(f"{archive.root} lacks images that the pairs file names: {some(missing)}.")
    return [Pair((photos[a], photos[b]), (first, second)) for (first, second), (a, b) in wanted]
