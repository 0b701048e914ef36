"""Lists with one line an image, as their authors and as spreadsheets save them."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from byeglasses.datasets.archive import Archive, stem
from byeglasses.errors import UserError
from byeglasses.faces.photos import is_photo

T = TypeVar("T")

_CELL = re.compile(r"""[^\s,;|"']+""")  # no name or value in these lists holds a separator


def lines(archive: Archive, name: str) -> Iterator[tuple[int, list[str]]]:
    """The number and the cells of each line that has any."""
    for number, line in enumerate(archive.text(name).splitlines(), start=1):
        if cells := _CELL.findall(line):
            yield number, cells


def read_columns(
    archive: Archive, name: str, columns: Sequence[str], parse: Callable[[list[str]], T]
) -> dict[str, T]:
    """Parse the named columns of each image's line, keyed by the image's stem.

    Lines that name no image are titles, counts or the header. With no header, `columns` follow the name.
    """
    offsets: Sequence[int] = range(-len(columns), 0)  # from the right: the official header omits the name
    width, values = len(columns) + 1, {}
    for number, cells in lines(archive, name):
        image = next((cell for cell in cells if is_photo(cell)), None)
        if image is None:
            header = [cell.lower() for cell in cells]
            if set(columns) <= set(header):
                offsets, width = [header.index(column) - len(header) for column in columns], len(header)
            continue
        try:
            if len(cells) not in (width, width + 1):
                raise ValueError
            values[stem(image)] = parse([cells[offset] for offset in offsets])
        except (ValueError, KeyError) as error:
            raise UserError(
                f"{archive.root / name}, line {number}: expected an image and its {', '.join(columns)}, "
                f"but found {' '.join(cells)[:80]!r}."
            ) from error
    if not values:
        raise UserError(f"{archive.root / name} lists no images.")
    return values
