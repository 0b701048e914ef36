"""The identity loss (equation 7)."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from byeglasses.faces.geometry import FACE, Template, chain, invert, warp
from byeglasses.faces.photos import Pixels
from byeglasses.networks.extractors import Extractor
from byeglasses.networks.tensors import to_tensor
from byeglasses.synthesis.optics import sample


class IdentityLoss(nn.Module):
    """Scores the first `share` of each batch. With `features`, also on the extractor's inner layers."""

    positions: Tensor

    def __init__(self, extractor: Extractor, window: Template, share: float, features: bool) -> None:
        super().__init__()
        template = extractor.template
        self.extractor, self._template, self._share, self._features = extractor, template, share, features
        self._to_crop = template.fit(FACE.points)
        to_window = torch.from_numpy(chain(invert(self._to_crop), window.fit(FACE.points))).float()
        columns, rows = torch.meshgrid(
            torch.arange(template.width), torch.arange(template.height), indexing="xy"
        )
        pixels = torch.stack([columns, rows, torch.ones_like(rows)]).float()
        self.register_buffer("positions", torch.einsum("ij,jhw->ihw", to_window, pixels))

    def forward(self, fake: Tensor, real: Tensor, faces: Sequence[Pixels]) -> dict[str, Tensor]:
        """The extractor needs a whole face, so the generator's error is laid onto the whole true one."""
        count = math.ceil(len(faces) * self._share)
        size = self._template.width, self._template.height
        truth = to_tensor([warp(face, self._to_crop, *size) for face in faces[:count]], fake.device)
        x, y = self.positions.expand(count, -1, -1, -1).split(1, 1)
        error = sample((fake[:count] - real[:count]) / 2, x, y, "zeros")
        *features, embedding = zip(*map(self.extractor.stages, (truth + error, truth)), strict=True)
        terms = {"identity": torch.linalg.vector_norm(embedding[0].float() - embedding[1], dim=1).mean()}
        if self._features:
            misses = [F.l1_loss(found, true) / true.abs().mean() for found, true in features]
            terms["features"] = torch.stack(misses).mean()
        return terms
