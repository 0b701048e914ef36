"""Work through a user's file or folder: no input is overwritten, and one bad file stops no other."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar
from unittest.mock import patch

import cv2
from tqdm import tqdm

from byeglasses.errors import BadImageError, UserError
from byeglasses.faces.photos import is_photo

T = TypeVar("T")
_MAX_THREADS = 8  # each holds a photo of any size in memory


def photos_in(source: Path) -> tuple[dict[Path, Path], list[Path]]:
    """Each photo with its name inside `source`, and the other files. Hidden ones count as neither."""
    if source.is_file():
        return {source: Path(source.name)}, []
    names = sorted(file.relative_to(source) for file in source.rglob("*") if file.is_file())
    names = [name for name in names if not any(part.startswith(".") for part in name.parts)]
    photos = {source / name: name for name in names if is_photo(name.name)}
    if not photos:
        raise UserError(f"{source} holds no JPEG, PNG, WebP, TIFF or HEIC photos.")
    return photos, [source / name for name in names if source / name not in photos]


def png_names(photos: Mapping[Path, Path]) -> dict[Path, Path]:
    """a.jpg gives a.png, unless another photo would too: then a.jpg.png."""
    uses = Counter(str(name.with_suffix("")).lower() for name in photos.values())
    return {
        photo: Path(f"{name}.png")
        if uses[str(name.with_suffix("")).lower()] > 1
        else name.with_suffix(".png")
        for photo, name in photos.items()
    }


def check_outputs(inputs: Iterable[Path], outputs: Iterable[Path]) -> None:
    def identity(path: Path) -> tuple[int, int]:
        status = path.stat()
        return status.st_dev, status.st_ino

    taken, planned = set(map(identity, inputs)), set()
    for output in outputs:
        if output.exists() and identity(output) in taken:
            raise UserError(f"{output} is an input, and would be overwritten. Name another output.")
        if output.resolve() in planned:
            raise UserError(f"Two outputs would both be {output}. Give each its own name or folder.")
        planned.add(output.resolve())


@contextmanager
def sharing_cores(photos: int) -> Iterator[None]:
    """Give the networks loaded inside one worker's share of the cores, since `each` runs several at once."""
    before, share = cv2.getNumThreads(), cv2.getNumberOfCPUs() // _workers(photos)
    cv2.setNumThreads(share)  # ONNX Runtime follows it
    try:
        with patch.dict(os.environ, OMP_NUM_THREADS=str(share)):  # read by torch, when it is imported
            yield
    finally:
        cv2.setNumThreads(before)


def _workers(photos: int) -> int:
    return min(photos, cv2.getNumberOfCPUs(), _MAX_THREADS)


def each(photos: Iterable[Path], work: Callable[[Path], T]) -> Iterator[tuple[Path, T | BadImageError]]:
    """Yield each photo, in order, with what `work` made of it or with why it could not be read."""

    def attempt(photo: Path) -> T | BadImageError:
        try:
            return work(photo)
        except BadImageError as error:
            return error
        except OSError as error:
            if error.filename != str(photo):
                raise  # a full disk would fail every other photo too
            return BadImageError(str(error.strerror))

    files = list(photos)
    with ThreadPoolExecutor(_workers(len(files))) as pool:
        results = zip(files, pool.map(attempt, files), strict=True)
        try:
            yield from tqdm(results, total=len(files), unit="photo", disable=None, delay=1)
        finally:
            pool.shutdown(cancel_futures=True)
