"""One image of a data set: a row of the manifest."""

from dataclasses import dataclass

import pyarrow as pa


@dataclass(slots=True)
class Record:
    source: str
    name: str  # inside the source's archive
    person: str | None = None  # prefixed by a source, so that two sets' numbers never collide
    glasses: bool = False
    split: str | None = None  # train, val or test; a benchmark has its own, such as gallery
    points: list[float] | None = None  # the set's own five landmarks, as x1, y1, ...
    labels: list[str] | None = None  # the files of its face parsing
    original: str | None = None  # the CelebA photo that it was cropped from
    sha256: str | None = None


COLUMNS = {
    "source": pa.string(),
    "name": pa.string(),
    "person": pa.string(),
    "glasses": pa.bool_(),
    "split": pa.string(),
    "points": pa.list_(pa.float32()),
    "labels": pa.list_(pa.string()),
    "original": pa.string(),
    "sha256": pa.string(),
}
