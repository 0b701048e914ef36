"""The one scorer behind the pipeline, the trials and `byeglasses evaluate`: from photos to vectors."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import numpy as np
import torch
from tqdm import tqdm

from byeglasses.errors import UserError
from byeglasses.evaluation.cache import Cache, content_hash
from byeglasses.faces.detect import main_face
from byeglasses.faces.geometry import Points
from byeglasses.faces.photos import Pixels
from byeglasses.networks.recognizers import Recognizer, load_recognizer
from byeglasses.settings import DetectorName, Evaluate

_BATCH = 32
# Raise this when detection, alignment or a network's preprocessing changes: it retires cached vectors.
_REVISION = 1


@dataclass(frozen=True, eq=False)
class Photo:
    name: str
    person: str
    load: Callable[[], Pixels]
    points: Points | None = None  # set where a face was covered after it had been found


# Gives the pictures to score in place of some photos: the originals, or a remover's results.
Edit = Callable[[Sequence[Photo]], list[Pixels]]


def unedited(photos: Sequence[Photo]) -> list[Pixels]:
    return [photo.load() for photo in photos]


@dataclass(frozen=True)
class Measured:
    """What the networks made of a list of photos."""

    photos: Sequence[Photo]
    embeddings: dict[str, np.ndarray]  # by recognizer; a row of NaN where no face was found
    features: np.ndarray  # Inception's, of the first photos

    def __add__(self, other: "Measured") -> "Measured":
        joined = {name: np.vstack([rows, other.embeddings[name]]) for name, rows in self.embeddings.items()}
        return Measured([*self.photos, *other.photos], joined, self.features)

    @property
    def faceless(self) -> int:
        return int(np.isnan(next(iter(self.embeddings.values()))[:, 0]).sum())


class Scorer:
    def __init__(
        self,
        settings: Evaluate,
        detector: DetectorName,
        cache: Path | None,
        device: torch.device | str = "cpu",
    ) -> None:
        self.settings, self.detector, self.device = settings, detector, device
        self._cache = Cache(cache)

    @cached_property
    def recognizers(self) -> list[Recognizer]:
        recognizers = [load_recognizer(spec, self.device) for spec in self.settings.recognizers]
        if len({recognizer.name for recognizer in recognizers}) < len(recognizers):
            raise UserError("Two recognizers have the same name. Rename one of the files.")
        return recognizers

    @cached_property
    def inception(self) -> Callable[[Sequence[Pixels]], np.ndarray]:
        from byeglasses.networks.inception import Inception  # torchvision takes a second to import

        return Inception(self.settings.fid, self.device)

    def measure(
        self,
        photos: Sequence[Photo],
        edit: Edit = unedited,
        fid_images: int = 0,
        recognizers: Sequence[Recognizer] | None = None,
        refined: bool | None = None,
    ) -> Measured:
        """Embed every picture that `edit` gives, and take Inception features of the first `fid_images`."""
        recognizers = self.recognizers if recognizers is None else recognizers
        refined = self.settings.refine_points if refined is None else refined
        embeddings: dict[str, list[np.ndarray]] = {recognizer.name: [] for recognizer in recognizers}
        features = [np.empty((0, 2048), np.float32)]
        for start, batch in batches(photos, "Scoring"):
            pictures = edit(batch)
            hashes = [content_hash(picture) for picture in pictures]
            faces = self.locate(batch, pictures, refined) if recognizers else []
            for recognizer in recognizers:
                embeddings[recognizer.name].append(self._embed(recognizer, pictures, hashes, faces))
            if start < fid_images:
                kind, compute = f"{_REVISION}/{self.settings.fid}", partial(self._features, pictures)
                features.append(self._cache.vectors(kind, hashes[: fid_images - start], compute))
        return Measured(
            photos, {name: np.vstack(rows) for name, rows in embeddings.items()}, np.vstack(features)
        )

    def locate(
        self, photos: Sequence[Photo], pictures: Sequence[Pixels], refined: bool
    ) -> list[Points | None]:
        """The five points in each picture. An edited picture is searched afresh, as a user's system would."""

        def detect(indices: list[int]) -> list[np.ndarray]:
            found = (main_face(pictures[unknown[index]], self.detector, refined) for index in indices)
            return [np.full(10, np.nan) if points is None else points.ravel() for points in found]

        faces = [photo.points for photo in photos]
        refined &= self.detector == "yunet"  # dlib takes one look either way
        if unknown := [index for index, points in enumerate(faces) if points is None]:
            hashes = [content_hash(pictures[index]) for index in unknown]
            rows = self._cache.vectors(f"{_REVISION}/{self.detector}/{refined}", hashes, detect)
            for index, row in zip(unknown, rows, strict=True):
                faces[index] = None if np.isnan(row[0]) else row.reshape(5, 2).astype(np.float64)
        return faces

    def _features(self, pictures: Sequence[Pixels], indices: list[int]) -> np.ndarray:
        return self.inception([pictures[index] for index in indices])

    def _embed(
        self,
        recognizer: Recognizer,
        pictures: Sequence[Pixels],
        hashes: Sequence[bytes],
        faces: Sequence[Points | None],
    ) -> np.ndarray:
        # A picture with no face is embedded whole, only to give its row of NaN the right length.
        points = [recognizer.template.points if face is None else face for face in faces]
        rows = self._cache.vectors(
            f"{_REVISION}/{recognizer.key}",
            [digest + face.astype("<f4").tobytes() for digest, face in zip(hashes, points, strict=True)],
            lambda indices: recognizer.embed([recognizer.crop(pictures[i], points[i]) for i in indices]),
        )
        rows[[face is None for face in faces]] = np.nan
        return rows


def batches(photos: Sequence[Photo], doing: str) -> Iterator[tuple[int, Sequence[Photo]]]:
    """Each batch with its position, showing progress once the work has taken a moment."""
    with tqdm(desc=doing, total=len(photos), unit="image", disable=None, delay=2, leave=False) as progress:
        for start in range(0, len(photos), _BATCH):
            batch = photos[start : start + _BATCH]
            yield start, batch
            progress.update(len(batch))
