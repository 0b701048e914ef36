"""Vectors computed from pictures, kept by the picture's content."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from byeglasses.errors import UserError
from byeglasses.faces.photos import Pixels


def content_hash(pixels: Pixels) -> bytes:
    return hashlib.sha256(repr(pixels.shape).encode() + pixels.tobytes()).digest()


class Cache:
    """Safe to share between processes, and to delete. With no path, nothing reaches the disk."""

    def __init__(self, path: Path | None) -> None:
        if path:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(mode=0o600)  # embeddings are biometric data
        self._db = sqlite3.connect(path or ":memory:", timeout=120, check_same_thread=False)
        try:
            self._db.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, value BLOB)")
        except sqlite3.OperationalError:
            raise  # the disk is at fault, and not the file
        except sqlite3.DatabaseError as error:
            raise UserError(f"The cache {path} cannot be used ({error}). Delete it.") from error

    def vectors(
        self,
        kind: str,
        hashes: Sequence[bytes],
        compute: Callable[[list[int]], Sequence[np.ndarray] | np.ndarray],
    ) -> np.ndarray:
        """One float32 row for each hash. `compute` gets the positions of those that are not stored yet."""
        keys = [kind.encode() + digest for digest in hashes]
        query = f"SELECT key, value FROM vectors WHERE key IN ({','.join('?' * len(keys))})"
        found = dict(self._db.execute(query, keys))
        if missing := [index for index, key in enumerate(keys) if key not in found]:
            rows = zip(missing, compute(missing), strict=True)
            new = {keys[index]: row.astype("<f4").tobytes() for index, row in rows}
            with self._db:
                self._db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", new.items())
            found |= new
        return np.stack([np.frombuffer(found[key], "<f4") for key in keys])
