"""The U-Net of pix2pix (Isola et al. 2017), the paper's paired baseline."""

from itertools import pairwise

import torch
from torch import Tensor, nn

from byeglasses.networks.layers import FaceOutput

_WIDTHS = (1, 2, 4, 8, 8, 8, 8, 8)
_DROPOUT_LEVELS = range(4, 7)


class Pix2Pix(nn.Module):
    """Eight levels at 256 px, and as many as `height` can be halved below that."""

    def __init__(self, width: int, height: int, residual: bool) -> None:
        super().__init__()
        widths = [width * factor for level, factor in enumerate(_WIDTHS) if height % 2 ** (level + 1) == 0]
        self.encoder = nn.ModuleList([nn.Conv2d(3, width, 4, 2, 1)])
        self.decoder = nn.ModuleList()
        for level, (outer, inner) in enumerate(pairwise(widths), start=1):
            innermost = level == len(widths) - 1
            norm = nn.Identity() if innermost else nn.BatchNorm2d(inner)
            self.encoder.append(
                nn.Sequential(nn.LeakyReLU(0.2), nn.Conv2d(outer, inner, 4, 2, 1, bias=innermost), norm)
            )
            up = nn.ConvTranspose2d(inner if innermost else 2 * inner, outer, 4, 2, 1, bias=False)
            dropout = nn.Dropout(0.5 if level in _DROPOUT_LEVELS and not innermost else 0)
            self.decoder.insert(0, nn.Sequential(nn.ReLU(), up, nn.BatchNorm2d(outer), dropout))
        self.face_output = FaceOutput(2 * width, residual, kernel=4, stride=2)

    def forward(self, x: Tensor) -> tuple[Tensor, None]:
        encoded = [x]
        for block in self.encoder:
            encoded.append(block(encoded[-1]))
        features = encoded.pop()
        for block in self.decoder:
            features = torch.cat([block(features), encoded.pop()], 1)
        return self.face_output(features.relu(), x), None
