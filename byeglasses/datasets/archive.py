"""A data set as it was downloaded: a folder, a zip, or a folder with zips in it. It is only ever read."""

import os
import zipfile
import zlib
from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath

from byeglasses.errors import BadImageError, UserError
from byeglasses.faces.photos import is_photo

MAX_FILE_BYTES = 500_000_000


class Archive:
    """Files by POSIX-style name. A zip inside a folder reads as a folder: `images.zip/1.jpg`."""

    def __init__(self, root: Path) -> None:
        if not root.exists():
            raise UserError(f"{root} does not exist.")
        self.root = root
        self._is_zip = root.is_file()

    def __reduce__(self) -> tuple[type["Archive"], tuple[Path]]:
        return type(self), (self.root,)  # worker processes only read, so they need no listing

    @cached_property
    def names(self) -> list[str]:
        """Sorted, without the hidden files that macOS and editors leave behind."""
        found = _members(self.root) if self._is_zip else self._walk()
        return sorted(n for n in found if not any(p.startswith((".", "__MACOSX")) for p in n.split("/")))

    @cached_property
    def photos(self) -> list[str]:
        return [name for name in self.names if is_photo(name)]

    def photos_by_stem(self, among: list[str] | None = None) -> dict[str, str]:
        """For lists that name files without their folder. An unpacked copy wins over the zip beside it."""
        zipped_first = sorted(among or self.photos, key=lambda name: ".zip/" not in name.lower())
        return {stem(name): name for name in zipped_first}

    def find(self, *file_names: str) -> str | None:
        """The first file, at any depth and in any letter case, that has one of these names."""
        wanted = {name.lower() for name in file_names}
        return next((name for name in self.names if name.rpartition("/")[2].lower() in wanted), None)

    def read(self, name: str) -> bytes:
        cut = name.lower().find(".zip/") + 4
        try:
            if self._is_zip:
                return _read_member(self.root, name)
            if cut > 3 and (self.root / name[:cut]).is_file():
                return _read_member(self.root / name[:cut], name[cut + 1 :])
            _check_size((self.root / name).stat().st_size)
            return (self.root / name).read_bytes()
        except (OSError, KeyError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
            raise BadImageError(f"cannot be read ({type(error).__name__})") from error

    def text(self, name: str) -> str:
        try:
            return self.read(name).decode("utf-8-sig")
        except UnicodeDecodeError as error:
            raise UserError(f"{self.root / name} is not UTF-8 text. Save it as UTF-8.") from error
        except BadImageError as error:
            raise UserError(f"{self.root / name}: {error}") from error

    def _walk(self) -> Iterator[str]:
        for folder, _, files in os.walk(self.root, followlinks=True):
            inside = Path(folder).relative_to(self.root)
            for file in files:
                name = (inside / file).as_posix()
                if file.lower().endswith(".zip") and not file.startswith("."):
                    yield from (f"{name}/{member}" for member in _members(self.root / name))
                else:
                    yield name


def stem(name: str) -> str:
    return PurePosixPath(name).stem


def _open_zip(path: Path) -> zipfile.ZipFile:
    return _cached_zip(path.absolute(), path.stat().st_mtime_ns)


@lru_cache(maxsize=8)
def _cached_zip(path: Path, _modified: int) -> zipfile.ZipFile:
    try:
        return zipfile.ZipFile(path)
    except zipfile.BadZipFile as error:
        raise UserError(f"{path} is not a folder or a complete zip file.") from error


def _members(path: Path) -> list[str]:
    return [name for name in _open_zip(path).namelist() if not name.endswith("/")]


def _read_member(path: Path, name: str) -> bytes:
    archive = _open_zip(path)
    _check_size(archive.getinfo(name).file_size)
    return archive.read(name)


def _check_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise BadImageError(f"larger than the limit of {MAX_FILE_BYTES // 10**6} MB")
