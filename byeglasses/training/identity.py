"""The identity loss (equation 7)."""

import math

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional as F

from byeglasses.faces.geometry import FACE, chain, invert, warp
from byeglasses.networks.extractors import Extractor
from byeglasses.networks.tensors import to_tensor
from byeglasses.synthesis.optics import sample
from byeglasses.synthesis.pairs import Pairs

_JITTER = 0.025  # of the crop's width


class IdentityLoss(nn.Module):
    """Scores the first `share` of each batch. With `features`, also on the extractor's inner layers."""

    pixels: Tensor

    def __init__(self, extractor: Extractor, share: float, features: bool) -> None:
        super().__init__()
        template = extractor.template
        self.extractor, self._template, self._share, self._features = extractor, template, share, features
        columns, rows = torch.meshgrid(
            torch.arange(template.width), torch.arange(template.height), indexing="xy"
        )
        self.register_buffer("pixels", torch.stack([columns, rows, torch.ones_like(rows)], 2).float())

    def forward(self, error: Tensor, pairs: Pairs, rng: Generator) -> dict[str, Tensor]:
        """The extractor needs a whole face, so the generator's `error` is laid onto the whole true one."""
        count, template, crops, back = math.ceil(len(error) * self._share), self._template, [], []
        for face, to_window in zip(pairs.faces[:count], pairs.to_window, strict=False):
            # On a fixed crop, a generator learns to please the inner layers with a grid at their stride.
            to_crop = template.shaken(rng, self._features * _JITTER).fit(FACE.points)
            if np.linalg.det(to_window[:, :2]) < 0:
                to_crop = chain(to_crop, template.mirror)
            crops.append(warp(face, to_crop, template.width, template.height))
            back.append(chain(invert(to_crop), to_window))
        truth = to_tensor(crops, error.device)
        moves = torch.from_numpy(np.stack(back)).float().to(error.device, non_blocking=True)
        with torch.autocast(error.device.type, enabled=False):  # 16 bits cannot place a pixel
            x, y = (self.pixels @ moves.mT[:, None, None]).unbind(4)
        result = truth + sample(error[:count] / 2, x, y, "zeros")
        *features, embedding = zip(*map(self.extractor.stages, (result, truth)), strict=True)
        terms = {"identity": torch.linalg.vector_norm(embedding[0].float() - embedding[1], dim=1).mean()}
        if self._features:
            misses = [F.l1_loss(found, true) / true.abs().mean() for found, true in features]
            terms["features"] = torch.stack(misses).mean()
        return terms
