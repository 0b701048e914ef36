"""Face recognizers behind one interface: dlib's, the named ONNX ones, and any other ONNX file."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
import torch

from byeglasses import store
from byeglasses.config import read_yaml, validate
from byeglasses.errors import UserError
from byeglasses.faces.geometry import ARCFACE, DLIB_CHIP, FACE, Points, Template, warp
from byeglasses.faces.photos import Pixels
from byeglasses.files import file_hash, fingerprint
from byeglasses.networks.dlib_resnet import DlibResNet
from byeglasses.networks.sessions import open_session
from byeglasses.networks.tensors import to_tensor
from byeglasses.settings import Section
from byeglasses.store import Pretrained

Metric = Literal["cosine", "euclidean"]
Embed = Callable[[Sequence[Pixels]], np.ndarray]  # crops to (N, D) float32
_BLOCK_SCORES = 4_000_000


@dataclass(frozen=True, eq=False)
class Recognizer:
    name: str  # in metric names
    key: str  # changes with the weights and the preprocessing, for caches
    template: Template
    metric: Metric
    embed: Embed

    def crop(self, photo: Pixels, points: Points) -> Pixels:
        """OpenCV's robust fit and a black border, as recognition benchmarks have them."""
        matrix, _ = cv2.estimateAffinePartial2D(points, self.template.points, method=cv2.LMEDS)
        return warp(photo, matrix, self.template.width, self.template.height, cv2.BORDER_CONSTANT)


@dataclass(frozen=True)
class Preprocessing(Section):
    """What an ONNX recognizer takes: (pixels in 0-255 - mean) / std. The default is InsightFace's."""

    file: str = ""
    template: Literal["arcface", "face"] = "arcface"
    size: int = 112
    channels: Literal["rgb", "bgr"] = "rgb"
    mean: tuple[float, float, float] = (127.5, 127.5, 127.5)
    std: float = 127.5
    layout: Literal["nchw", "nhwc"] = "nchw"
    metric: Metric = "cosine"


_RAW = Preprocessing(mean=(0, 0, 0), std=1)  # graphs converted from MXNet normalise inside
NAMED = {
    "arcface-100": (
        Pretrained(
            "arcface-100.onnx", None, hub=("onnxmodelzoo/arcfaceresnet100-8", "arcfaceresnet100-8.onnx")
        ),
        _RAW,
    ),
    "arcface-50": (
        Pretrained("arcface-50.onnx", None, hub=("immich-app/buffalo_l", "recognition/model.onnx")),
        Preprocessing(),
    ),
    "arcface-34": (Pretrained("arcface-34.onnx", None), _RAW),
    "mobilefacenet": (
        Pretrained("mobilefacenet.onnx", None, hub=("immich-app/buffalo_s", "recognition/model.onnx")),
        Preprocessing(),
    ),
    "vggface2": (
        Pretrained("vggface2.onnx", None),
        Preprocessing(template="face", size=224, channels="bgr", mean=(91.4953, 103.8827, 131.0912), std=1),
    ),
    "sface": (
        Pretrained(
            "face_recognition_sface_2021dec.onnx",
            "0ba9fbfa01b5270c96627c4ef784da859931e02f04419c829e83484087c34e79",
            hub=("opencv/face_recognition_sface", "face_recognition_sface_2021dec.onnx"),
        ),
        _RAW,
    ),
}


def similarity(probes: np.ndarray, gallery: np.ndarray, metric: Metric) -> Iterator[np.ndarray]:
    """The score matrix, higher for more alike, in blocks of probes."""
    if metric == "cosine":
        probes, gallery = (
            v / np.linalg.norm(v, axis=1, keepdims=True).clip(1e-12) for v in (probes, gallery)
        )
    lengths = np.square(gallery).sum(1)
    for block in np.array_split(probes, min(len(probes), 1 + len(probes) * len(gallery) // _BLOCK_SCORES)):
        scores = block @ gallery.T
        if metric == "euclidean":
            scores = -np.sqrt((np.square(block).sum(1)[:, None] + lengths - 2 * scores).clip(0))
        yield np.fmax(scores, -np.inf, out=scores)  # NaN, for no face, becomes minus infinity


def load_recognizer(spec: str, device: torch.device | str = "cpu") -> Recognizer:
    """`spec` is a name, `FILE.onnx`, `NAME=FILE.onnx`, or a YAML file that declares the preprocessing."""
    name, key = recognizer_name(spec), recognizer_key(spec)
    if spec == "dlib":
        return Recognizer(name, key, DLIB_CHIP, "euclidean", _dlib(device))
    path, steps = resolve(spec)
    template = (ARCFACE if steps.template == "arcface" else FACE).resized(steps.size)
    return Recognizer(name, key, template, steps.metric, _onnx(path, steps))


def recognizer_key(spec: str) -> str:
    if spec == "dlib":
        return fingerprint(store.DLIB_RECOGNIZER.sha256)
    path, steps = resolve(spec)
    return fingerprint(recognizer_name(spec), file_hash(path), asdict(steps))


def recognizer_name(spec: str) -> str:
    """The name in metrics: a named entry's own, or the file's stem in the characters that MLflow allows."""
    name = spec.partition("=")[0]
    return name if name in NAMED else re.sub(r"[^\w.-]", "_", Path(spec).stem)


def resolve(spec: str) -> tuple[Path, Preprocessing]:
    """The ONNX file and the preprocessing that `spec` stands for."""
    name, _, given = spec.partition("=")
    suffix = Path(spec).suffix.lower()
    if name in NAMED:
        model, steps = NAMED[name]
        path = Path(given) if given else store.fetch(model)
    elif suffix in (".yaml", ".yml"):
        steps = validate(Preprocessing, read_yaml(Path(spec)), spec)
        path = Path(spec).parent / steps.file
    elif suffix == ".onnx":
        path, steps = Path(spec), Preprocessing()
    else:
        raise UserError(
            f"Unknown recognizer {spec!r}. Give dlib, {', '.join(NAMED)}, or an .onnx or .yaml file."
        )
    if not path.is_file():
        raise UserError(f"The recognizer file {path} does not exist.")
    return path, replace(steps, file="")


def _dlib(device: torch.device | str) -> Embed:
    network = DlibResNet().to(device)

    @torch.inference_mode()
    def embed(chips: Sequence[Pixels]) -> np.ndarray:
        return network(to_tensor(chips, device)).cpu().numpy()

    return embed


def _onnx(path: Path, steps: Preprocessing) -> Embed:
    def embed(crops: Sequence[Pixels]) -> np.ndarray:
        pixels = np.stack(crops)[..., :: -1 if steps.channels == "bgr" else 1]
        batch = (pixels - np.array(steps.mean, np.float32)) / np.float32(steps.std)
        batch = batch.transpose(0, 3, 1, 2) if steps.layout == "nchw" else batch
        size = entry.shape[0] if isinstance(entry.shape[0], int) and entry.shape[0] > 0 else len(batch)
        batch = np.resize(batch, (len(batch) + -len(batch) % size, *batch.shape[1:]))  # fill a fixed batch
        parts = [session.run(None, {entry.name: part})[0] for part in np.split(batch, len(batch) // size)]
        return np.concatenate(parts).reshape(len(batch), -1)[: len(crops)]

    try:
        session = open_session(path)
        entry = session.get_inputs()[0]
        embed([np.zeros((steps.size, steps.size, 3), np.uint8)])
    except Exception as error:  # ONNX Runtime's errors share no base class
        raise UserError(
            f"{path} does not run as a recognizer of {steps.size} px {steps.layout} crops: {error}"
        ) from error
    return embed
