"""The identity loss (equation 7)."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from byeglasses.faces.geometry import FACE, Template, chain, invert, similarity, warp
from byeglasses.faces.photos import Pixels
from byeglasses.networks.extractors import Extractor
from byeglasses.networks.tensors import to_tensor
from byeglasses.synthesis.optics import sample

_JITTER = 0.025  # of the crop's width


class IdentityLoss(nn.Module):
    """Scores the first `share` of each batch. With `features`, also on the extractor's inner layers."""

    pixels: Tensor

    def __init__(self, extractor: Extractor, window: Template, share: float, features: bool) -> None:
        super().__init__()
        template = extractor.template
        self.extractor, self._template, self._share, self._features = extractor, template, share, features
        self._to_window = window.fit(FACE.points)
        columns, rows = torch.meshgrid(
            torch.arange(template.width), torch.arange(template.height), indexing="xy"
        )
        self.register_buffer("pixels", torch.stack([columns, rows, torch.ones_like(rows)], 2).float())

    def forward(self, fake: Tensor, real: Tensor, faces: Sequence[Pixels]) -> dict[str, Tensor]:
        """The extractor needs a whole face, so the generator's error is laid onto the whole true one."""
        count, template = math.ceil(len(faces) * self._share), self._template
        # On a fixed crop, a generator learns to please the inner layers with a grid at their stride.
        moved = torch.randn(count, 5, 2).numpy() * self._features * _JITTER * template.width
        to_crops = [similarity(FACE.points, template.points + offsets) for offsets in moved]
        crops = [
            warp(face, to, template.width, template.height) for face, to in zip(faces, to_crops, strict=False)
        ]
        truth = to_tensor(crops, fake.device)
        back = torch.from_numpy(np.stack([chain(invert(to), self._to_window) for to in to_crops])).float()
        with torch.autocast(fake.device.type, enabled=False):  # 16 bits cannot place a pixel
            x, y = (self.pixels @ back.to(fake.device, non_blocking=True).mT[:, None, None]).unbind(4)
        error = sample((fake[:count] - real[:count]) / 2, x, y, "zeros")
        *features, embedding = zip(*map(self.extractor.stages, (truth + error, truth)), strict=True)
        terms = {"identity": torch.linalg.vector_norm(embedding[0].float() - embedding[1], dim=1).mean()}
        if self._features:
            misses = [F.l1_loss(found, true) / true.abs().mean() for found, true in features]
            terms["features"] = torch.stack(misses).mean()
        return terms
