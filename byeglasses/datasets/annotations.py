"""Lists with one line an image, as their authors and as spreadsheets save them."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

from byeglasses.datasets.archive import Archive, stem
from byeglasses.errors import UserError
from byeglasses.faces.photos import is_photo

T = TypeVar("T")

_CELL = re.compile(r"""[^\s,;|"']+""")  # no name or value in these lists holds a separator
_IMAGE = re.compile("image|img|file|name|photo|path|id$")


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
    header, values = list(columns), {}
    for number, cells in lines(archive, name):
        image = next((cell for cell in cells if is_photo(cell)), None)
        if image is None:
            names = [cell.lower() for cell in cells]
            if set(columns) <= set(names):
                header = names
            continue
        try:
            # The official header has no name for the first column. A heading in two words could pass for one.
            named = dict(zip(["image", *header] if len(cells) > len(header) else header, cells, strict=True))
            if not any(cell == image and _IMAGE.search(key) for key, cell in named.items()):
                raise ValueError
            values[stem(image)] = parse([named[column] for column in columns])
        except (ValueError, KeyError) as error:
            raise UserError(
                f"{archive.root / name}, line {number}: expected an image and its {', '.join(columns)}, "
                f"but found {' '.join(cells)[:80]!r}."
            ) from error
    if not values:
        raise UserError(f"{archive.root / name} lists no images.")
    return values
