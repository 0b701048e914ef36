"""Pretrained files: from `BYEGLASSES_MODELS`, the `sample` extra, the cache, or their makers."""

import bz2
import os
import shutil
import urllib.request
from dataclasses import dataclass
from functools import cache
from http.client import HTTPException
from importlib import metadata
from pathlib import Path

from platformdirs import user_cache_path

from byeglasses.errors import UserError
from byeglasses.files import atomic, file_hash

MODELS_VARIABLE = "BYEGLASSES_MODELS"


@dataclass(frozen=True)
class Pretrained:
    name: str  # the file's name in BYEGLASSES_MODELS and in the cache
    sha256: str | None  # None: we have not seen the makers' file, so any is accepted
    url: str | None = None
    hub: tuple[str, str] | None = None  # Hugging Face repository and file

    def is_at(self, path: Path) -> bool:
        return not self.sha256 or file_hash(path) == self.sha256

    @property
    def source(self) -> str:
        return f"huggingface.co/{self.hub[0]} ({self.hub[1]})" if self.hub else self.url or "its makers"


def _dlib(name: str, sha256: str) -> Pretrained:
    return Pretrained(name, sha256, url=f"https://dlib.net/files/{name}.bz2")


DLIB_LANDMARKS = _dlib(
    "shape_predictor_68_face_landmarks.dat",
    "fbdc2cb80eb9aa7a758672cbfdda32ba6300efe9b6e6c7a299ff7e736b11b92f",
)
DLIB_RECOGNIZER = _dlib(
    "dlib_face_recognition_resnet_model_v1.dat",
    "55533b28a95800a551ba546ba62fe69625c7e95a7061c338adffead08719da30",
)
YUNET = Pretrained(
    "face_detection_yunet_2023mar.onnx",
    "8f2383e4dd3cfbb4553ea8718107fc0423210dc964f9f4280604804ed2552fa4",
    hub=("opencv/face_detection_yunet", "face_detection_yunet_2023mar.onnx"),
)
INCEPTION_FID = Pretrained(
    "pt_inception-2015-12-05-6726825d.pth",
    "6726825d0af5f729cebd5821db510b11b1cfad8faad88a03f1befd49fb9129b2",
    url="https://github.com/mseitzer/pytorch-fid/releases/download/fid_weights/"
    "pt_inception-2015-12-05-6726825d.pth",
)
INCEPTION_TORCHVISION = Pretrained(
    "inception_v3.tv_in1k.safetensors",
    "9c452c63a67fd03a38a78c401ba12d4be0e926df63c93403de3a29f6df20fefb",
    hub=("timm/inception_v3.tv_in1k", "model.safetensors"),
)
RESNET18 = Pretrained(
    "resnet18.a1_in1k.safetensors",
    "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612",
    hub=("timm/resnet18.a1_in1k", "model.safetensors"),
)


def cache_folder() -> Path:
    return user_cache_path("byeglasses")


def packaged(distribution: str, path: str) -> Path | None:
    """A file inside a package of the `sample` extra. Those packages cannot be imported on new Pythons."""
    try:
        return Path(str(metadata.distribution(distribution).locate_file(path)))
    except metadata.PackageNotFoundError:
        return None


def fetch(model: Pretrained) -> Path:
    """The path of a verified copy, downloaded if there is none."""
    folder = os.environ.get(MODELS_VARIABLE)
    cached = cache_folder() / "models" / model.name
    for path in (
        Path(folder, model.name).absolute() if folder else None,
        packaged("face-recognition-models", f"face_recognition_models/models/{model.name}"),
        cached,
    ):
        if path and path.is_file():
            _verify(model, path)
            return path
    try:
        with atomic(cached) as draft:
            _download(model, draft)
            if not model.is_at(draft):
                raise UserError("the download was cut short or is another file.")
    except (OSError, EOFError, HTTPException, UserError) as error:
        raise UserError(
            f"The model {model.name} is missing: {str(error).strip().splitlines()[0]}\n"
            f"Get it from {model.source} and save it under that name in {cached.parent}, "
            f"or in the folder that {MODELS_VARIABLE} names."
        ) from error
    return cached


@cache
def _verify(model: Pretrained, path: Path) -> None:
    if not model.is_at(path):
        raise UserError(f"{path} is damaged or is not {model.name}: its SHA-256 should be {model.sha256}.")


def _download(model: Pretrained, target: Path) -> None:
    if model.hub:
        os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
        from huggingface_hub import hf_hub_download

        shutil.copyfile(hf_hub_download(*model.hub), target)
    elif model.url:
        with urllib.request.urlopen(model.url, timeout=30) as response, target.open("wb") as out:
            shutil.copyfileobj(bz2.BZ2File(response) if model.url.endswith(".bz2") else response, out)
    else:
        raise UserError("its makers offer no download in this format.")
