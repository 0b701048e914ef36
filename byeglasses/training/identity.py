"""The identity loss (equation 7)."""

import math
from collections.abc import Sequence

import torch
from torch import Tensor, nn

from byeglasses.faces.geometry import FACE, Template, chain, invert, warp
from byeglasses.faces.photos import Pixels
from byeglasses.networks.tensors import to_tensor
from byeglasses.synthesis.optics import sample


class IdentityLoss(nn.Module):
    """`extractor` takes crops on `template` in [0, 1]. Only the first `share` of each batch is scored."""

    positions: Tensor

    def __init__(self, extractor: nn.Module, template: Template, window: Template, share: float) -> None:
        super().__init__()
        self.extractor, self._template, self._share = extractor, template, share
        self._to_crop = template.fit(FACE.points)
        to_window = torch.from_numpy(chain(invert(self._to_crop), window.fit(FACE.points))).float()
        columns, rows = torch.meshgrid(
            torch.arange(template.width), torch.arange(template.height), indexing="xy"
        )
        pixels = torch.stack([columns, rows, torch.ones_like(rows)]).float()
        self.register_buffer("positions", torch.einsum("ij,jhw->ihw", to_window, pixels))

    def forward(self, fake: Tensor, real: Tensor, faces: Sequence[Pixels]) -> Tensor:
        """The extractor needs a whole face, so the generator's error is laid onto the whole true one."""
        count = math.ceil(len(faces) * self._share)
        size = self._template.width, self._template.height
        truth = to_tensor([warp(face, self._to_crop, *size) for face in faces[:count]], fake.device)
        x, y = self.positions.expand(count, -1, -1, -1).split(1, 1)
        error = sample((fake[:count] - real[:count]) / 2, x, y, "zeros")
        return torch.linalg.vector_norm(
            self.extractor(truth + error).float() - self.extractor(truth), dim=1
        ).mean()
