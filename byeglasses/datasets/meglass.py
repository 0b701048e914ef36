"""MeGlass (Guo et al. 2018): 1,710 people, each bare and with glasses, in a gallery and as a probe."""

from byeglasses.datasets.annotations import lines
from byeglasses.datasets.archive import Archive, stem
from byeglasses.datasets.record import Record
from byeglasses.errors import UserError, some
from byeglasses.faces.photos import is_photo


def read(archive: Archive) -> list[Record]:
    photos = archive.photos_by_stem()
    records = []
    for split in ("gallery", "probe"):
        for glasses, kind in ((False, "no_glass"), (True, "black_glass")):
            listing = archive.find(f"{split}_{kind}.txt")
            if listing is None:
                raise UserError(f"{archive.root} has no {split}_{kind}.txt, one of MeGlass's four lists.")
            keys = sorted({stem(c) for _, cells in lines(archive, listing) for c in cells if is_photo(c)})
            if missing := [key for key in keys if key not in photos]:
                raise UserError(f"{archive.root} lacks images that {listing} names: {some(missing)}.")
            if not keys:
                raise UserError(f"{archive.root / listing} lists no images.")
            records += [Record("meglass", photos[key], _person(key), glasses, split) for key in keys]
    return records


def _person(key: str) -> str:
    return "meglass/" + "@".join(key.split("@")[:2])
