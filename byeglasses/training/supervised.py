"""Train the paper's supporting networks: the face parser on labels, and recognizers with the ArcFace loss."""

import math
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pyarrow as pa
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional as F

from byeglasses.datasets.celebamask import CLASSES, GLASSES
from byeglasses.faces.geometry import FACE, chain, warp
from byeglasses.faces.photos import decode
from byeglasses.networks.bisenet import BiSeNet
from byeglasses.networks.extractors import MobileFaceNet, ResNet34
from byeglasses.networks.tensors import half_type, to_tensor
from byeglasses.networks.weights import Header, save_weights
from byeglasses.settings import Support

_MARGIN, _SCALE = 0.5, 64  # Deng et al. 2019
_JITTER = 0.02  # of the crop's width
_SIDES = {f"{a}_{part}": f"{b}_{part}" for a, b in ("lr", "rl") for part in ("eye", "brow", "ear")}
_OTHER_SIDE = np.array([CLASSES.index(_SIDES.get(part, part)) for part in CLASSES], np.uint8)


class Task(nn.Module):
    """A network with its data. Called with random numbers, a batch size and the progress, it gives a loss."""

    network: nn.Module
    header: Header
    rows: np.ndarray  # of the faces table

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device


class Parsing(Task):
    """Cross-entropy, and a soft IoU of the glasses."""

    def __init__(self, faces: pa.Table, rows: np.ndarray) -> None:
        super().__init__()
        self.network, self.header = BiSeNet(len(CLASSES), pretrained=True), {"classes": len(CLASSES)}
        self._faces, self.rows = faces, rows
        # Few faces have glasses, and they are what the pipeline needs most: they get 3/4 of each batch.
        glasses = faces["glasses"].to_numpy()[rows].astype(int)
        chances = (1 + 2 * glasses) / np.bincount(glasses)[glasses]
        self._chances = chances / chances.sum()

    def forward(self, rng: Generator, count: int, progress: float) -> Tensor:
        pictures, labels = [], []
        for row in rng.choice(self.rows, count, p=self._chances):
            move = FACE.shaken(rng, _JITTER).fit(FACE.points)
            move = chain(move, FACE.mirror) if (mirrored := rng.random() < 0.5) else move
            pictures.append(warp(decode(self._faces["image"][row].as_py()), move, FACE.width, FACE.height))
            truth, half = decode(self._faces["labels"][row].as_py()), (FACE.width // 2, FACE.height // 2)
            truth = _OTHER_SIDE[truth] if mirrored else truth
            labels.append(cv2.warpAffine(truth, (move - [0, 0, 0.5]) / 2, half, flags=cv2.INTER_NEAREST))
        logits = self.network(_relit(to_tensor(pictures, self.device), rng)).float()
        target = torch.from_numpy(np.stack(labels)).to(self.device).long()
        chances = F.interpolate(logits, target.shape[1:], mode="bilinear").log_softmax(1)
        found, worn = chances[:, GLASSES].exp(), target == GLASSES
        overlap = (found * worn).sum()
        return F.nll_loss(chances, target) + 1 - (overlap + 1) / (found.sum() + worn.sum() - overlap + 1)


class Identifying(Task):
    def __init__(
        self, kind: type[ResNet34 | MobileFaceNet], size: int, faces: pa.Table, rows: np.ndarray
    ) -> None:
        super().__init__()
        network = kind(size)
        self.network, self.header, self._template = network, {"size": size}, network.template
        self._faces, self.rows = faces, rows
        people, self._people = np.unique(faces["person"].take(rows).to_pylist(), return_inverse=True)
        self.centres = nn.Parameter(torch.randn(len(people), kind.dimensions) * 0.01)

    def forward(self, rng: Generator, count: int, progress: float) -> Tensor:
        chosen, template, crops = rng.integers(len(self.rows), size=count), self._template, []
        for row in self.rows[chosen]:
            points = np.reshape(self._faces["points"][row].as_py(), (5, 2))
            crop = template.shaken(rng, _JITTER).crop(decode(self._faces["image"][row].as_py()), points)
            crops.append(crop[:, :: rng.choice([-1, 1])])
        embeddings = self.network(_relit(to_tensor(crops, self.device), rng) * 2 - 1)
        people = torch.from_numpy(self._people[chosen]).to(self.device)
        with torch.autocast(self.device.type, enabled=False):
            # The full margin from the start can hold a network at chance, so it grows over the first half.
            return arcface_loss(embeddings.float(), self.centres, people, _MARGIN * min(1, 2 * progress))


def arcface_loss(embeddings: Tensor, centres: Tensor, people: Tensor, margin: float) -> Tensor:
    """Softmax over cosines, with `margin` added to the angle to the right person's centre."""
    cosines = F.normalize(embeddings) @ F.normalize(centres).T
    own = cosines.gather(1, people[:, None]).clamp(-1 + 1e-6, 1 - 1e-6)
    harder = (own.acos() + margin).clamp(max=math.pi).cos()
    return F.cross_entropy(_SCALE * cosines.scatter(1, people[:, None], harder), people)


def _relit(pictures: Tensor, rng: Generator) -> Tensor:
    gains = rng.uniform(0.7, 1.2, (len(pictures), 1, 1, 1)) * rng.uniform(
        0.92, 1.08, (len(pictures), 3, 1, 1)
    )
    return (pictures * torch.from_numpy(gains).to(pictures)).clamp(0, 1)


class Learner:
    """Runs a task with AdamW. As in the remover's trainer, everything random follows from the step."""

    checkpoint_every = 200

    def __init__(self, task: Task, settings: Support, device: torch.device) -> None:
        self.task = task.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.settings, self.step = settings, 0
        self.steps = math.ceil(settings.epochs * len(task.rows) / settings.batch)
        self._optimizer = torch.optim.AdamW(task.parameters(), weight_decay=0.05, fused=True)
        self._precision = torch.autocast(device.type, torch.bfloat16, half_type(device) == torch.bfloat16)

    def train_step(self) -> dict[str, Tensor]:
        progress = self.step / self.steps
        with self._precision:
            loss = self.task(np.random.default_rng(self.step), self.settings.batch, progress)
        loss.backward()
        rate = self.settings.learning_rate * min(progress * 20 + 0.05, 1 - progress)
        self._optimizer.param_groups[0]["lr"] = rate
        self._optimizer.step()
        self._optimizer.zero_grad()
        self.step += 1
        return {"total": loss.detach()}

    def state_dict(self) -> dict[str, Any]:
        return {"step": self.step, "task": self.task.state_dict(), "optimizer": self._optimizer.state_dict()}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.step = state["step"]
        self.task.load_state_dict(state["task"])
        self._optimizer.load_state_dict(state["optimizer"])

    def save_weights(self, path: Path) -> None:
        save_weights(path, self.task.network, self.task.header)
