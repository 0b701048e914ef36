"""Removers as the scorer takes them: our own weights, or a folder of another system's results."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from byeglasses.datasets.archive import Archive
from byeglasses.errors import UserError, some
from byeglasses.evaluation.scorer import Edit, Photo, Scorer, batches, unedited
from byeglasses.evaluation.sources import archive_photo
from byeglasses.faces.geometry import EYES
from byeglasses.faces.photos import Pixels, write_photo
from byeglasses.files import require_empty
from byeglasses.removal.eraser import Eraser
from byeglasses.removal.patch import Patch


def from_eraser(eraser: Eraser, scorer: Scorer) -> Edit:
    def edit(photos: Sequence[Photo]) -> list[Pixels]:
        pictures = unedited(photos)
        return eraser.erase(pictures, scorer.locate(photos, pictures, refined=True))

    return edit


def warped_back(scorer: Scorer) -> Edit:
    """A control: the eye band is cut out and written back, with nothing removed."""
    everywhere = np.pad(np.ones((EYES.height - 4, EYES.width - 4), np.float32), 2)
    nothing = np.zeros((EYES.height, EYES.width, 3), np.float32)

    def edit(photos: Sequence[Photo]) -> list[Pixels]:
        pictures = [picture.copy() for picture in unedited(photos)]
        for picture, face in zip(pictures, scorer.locate(photos, pictures, refined=True), strict=True):
            if face is not None:
                Patch(EYES.fit(face), EYES.crop(picture, face), nothing, everywhere, everywhere, False).apply(
                    picture
                )
        return pictures

    return edit


def from_folder(path: Path, needed: Sequence[Photo], advice: str = "") -> Edit:
    """Results are found by file name, in any format and under any wrapping folders."""
    archive = Archive(path)
    files: dict[str, list[str]] = {}
    for name in archive.photos:
        for tail in _tails(name):
            files.setdefault(tail, []).append(name)
    keys = file_keys(needed)
    if missing := [key for key in keys.values() if key not in files]:
        raise UserError(
            f"{path} lacks {len(missing)} of the {len(keys)} results: {some(missing, 50)}.{advice}"
        )
    if doubled := [name for key in keys.values() if len(files[key]) > 1 for name in files[key]]:
        raise UserError(f"{path} has more than one result for some inputs: {some(doubled)}.")
    return lambda photos: [archive_photo(archive, files[keys[p.name]][0], p.person).load() for p in photos]


def write_inputs(folder: Path, photos: Sequence[Photo]) -> None:
    """Save, losslessly, the pictures that another system has to process."""
    require_empty(folder)
    keys = file_keys(photos)
    for _, batch in batches(photos, "Writing inputs"):
        for photo in batch:
            write_photo(folder / f"{keys[photo.name]}.png", photo.load())


def file_keys(photos: Sequence[Photo]) -> dict[str, str]:
    """Each photo's name without its extension, under as few folders as make all of them distinct."""
    tails = {photo.name: _tails(photo.name) for photo in photos}
    for depth in range(max(map(len, tails.values()))):
        keys = {name: options[min(depth, len(options) - 1)] for name, options in tails.items()}
        doubled = [key for key, count in Counter(keys.values()).items() if count > 1]
        if not doubled:
            return keys
    raise UserError(f"Some images differ only in their extension: {some(doubled)}.")


def _tails(name: str) -> list[str]:
    """a/b/c.jpg gives c, b/c and a/b/c."""
    parts = [part for part in name.rpartition(".")[0].split("/") if part not in ("", "..")]
    return ["/".join(parts[-count:]) for count in range(1, len(parts) + 1)]
