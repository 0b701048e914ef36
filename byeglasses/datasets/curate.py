"""Clean a collection of photos as the ROF paper's section 2 does. Files are copied, never changed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import cv2
import imagehash
import numpy as np
from PIL import Image
from tqdm import tqdm

from byeglasses.datasets import rof
from byeglasses.datasets.archive import Archive
from byeglasses.errors import BadImageError
from byeglasses.faces.detect import all_faces
from byeglasses.faces.geometry import Points
from byeglasses.faces.photos import Pixels, encode, read_photo
from byeglasses.files import atomic, require_empty, write_bytes, write_csv, write_text
from byeglasses.networks.recognizers import Recognizer, similarity
from byeglasses.pages import render
from byeglasses.settings import DetectorName

# For neutral and for occluded photos. The paper's are cosines; ours for a distance are of 1 less it.
THRESHOLDS = {"cosine": (0.5, 0.2), "euclidean": (0.4, 0.3)}
_SAME_PICTURE = 4  # bits of 64 in which two perceptual hashes may differ
_COLUMNS = ("person", "kind", "source", "verdict", "similarity", "copy")


@dataclass
class Entry:
    person: str
    kind: str
    source: str
    verdict: str = ""
    similarity: float | None = None
    copy: str | None = None
    thumbnail: bytes = b""
    pixels: int = 0
    crops: list[bytes] = field(default_factory=list)  # one for each face, like the embeddings
    embeddings: np.ndarray = field(default_factory=lambda: np.empty(0))


def curate(
    source: Path,
    target: Path,
    recognizer: Recognizer,
    detector: DetectorName,
    thresholds: tuple[float, float],
) -> list[Entry]:
    """Write the kept faces in ROF's layout, with `review.html` and `curation.csv`."""
    require_empty(target)
    archive, people = Archive(source), defaultdict(list)
    for name, (person, kind) in rof.collection(archive).items():
        people[person].append(Entry(person, kind, name))
    with atomic(target) as draft:
        for entries in tqdm(people.values(), "Curating", unit="person", disable=None):
            _examine(archive, entries, recognizer, detector)
            for entry, crop in _select(entries, recognizer, thresholds):
                entry.copy = f"{entry.kind}/{entry.person}/{_jpeg_name(entry.source)}"
                write_bytes(draft / entry.copy, crop)
            for entry in entries:
                entry.crops.clear()
        everything = [entry for entries in people.values() for entry in entries]
        write_csv(draft / "curation.csv", _COLUMNS, map(vars, everything))
        write_text(draft / "review.html", render("review.html", people=people))
    return everything


def _examine(
    archive: Archive, entries: Sequence[Entry], recognizer: Recognizer, detector: DetectorName
) -> None:
    hashes = {}
    for entry in entries:
        try:
            photo = read_photo(archive.read(entry.source))
        except BadImageError as error:
            entry.verdict = str(error)
            continue
        entry.pixels, entry.thumbnail = photo.size, _thumbnail(photo)
        hashes[entry.source] = imagehash.phash(Image.fromarray(photo))
        if faces := all_faces(photo, detector):
            entry.crops = [encode(_around(photo, face), ".jpg") for face in faces]
            entry.embeddings = recognizer.embed([recognizer.crop(photo, face) for face in faces])
        else:
            entry.verdict = "no face"
    unique: list[str] = []
    for entry in sorted((e for e in entries if not e.verdict), key=lambda entry: -entry.pixels):
        if twin := next((u for u in unique if hashes[u] - hashes[entry.source] <= _SAME_PICTURE), None):
            entry.verdict = f"duplicate of {twin}"
        else:
            unique.append(entry.source)


def _select(
    entries: Sequence[Entry], recognizer: Recognizer, thresholds: tuple[float, float]
) -> Iterator[tuple[Entry, bytes]]:
    def alike(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.vstack(list(similarity(a, b, recognizer.metric))) + (recognizer.metric == "euclidean")

    usable = [entry for entry in entries if not entry.verdict]
    alone = [entry for entry in usable if entry.kind == "neutral" and len(entry.crops) == 1]
    if not alone:
        for entry in usable:
            entry.verdict = "no reference: the person has no neutral photo with one face"
        return
    # The paper takes a large photo with one face. Agreeing with the others keeps a stranger from being it.
    faces = np.vstack([entry.embeddings for entry in alone])
    support = (alike(faces, faces) > thresholds[0]).sum(1)
    reference = max(zip(support, alone, strict=True), key=lambda pair: (pair[0], pair[1].pixels))[1]
    for entry in usable:
        scores = alike(entry.embeddings, reference.embeddings)[:, 0]
        entry.similarity = round(float(scores.max()), 3)
        kept = entry is reference or scores.max() > thresholds[entry.kind != "neutral"]
        entry.verdict = "reference" if entry is reference else "kept" if kept else "too unlike the reference"
        if kept:
            entry.thumbnail = _thumbnail(read_photo(entry.crops[scores.argmax()]))
            yield entry, entry.crops[scores.argmax()]


def _around(photo: Pixels, face: Points) -> Pixels:
    centre, reach = face.mean(0), 2 * np.ptp(face, axis=0).max()
    (left, top), (right, bottom) = np.clip([centre - reach, centre + reach], 0, None).astype(int)
    return photo[top:bottom, left:right]


def _thumbnail(photo: Pixels) -> bytes:
    width = min(192, max(1, round(96 * photo.shape[1] / len(photo))))
    return encode(cv2.resize(photo, (width, 96), interpolation=cv2.INTER_AREA), ".jpg")


def _jpeg_name(source: str) -> str:
    """a.png becomes a.png.jpg, so that it cannot collide with a.jpg."""
    name = PurePosixPath(source).name
    return name if name.endswith(".jpg") else f"{name}.jpg"
