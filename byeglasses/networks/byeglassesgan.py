"""ByeGlassesGAN's generator (section 3.3): an encoder E, a face decoder FD and a segmentation decoder SD."""

import torch
from torch import Tensor, nn

from byeglasses.networks.layers import FaceOutput, InstanceNorm

_WIDTHS = (1, 2, 4, 8, 8)  # ELEGANT's, in units of the first layer's; the paper gives none


def _down(inputs: int, outputs: int) -> nn.Module:
    convolution = nn.Conv2d(inputs, outputs, 3, 2, 1, bias=False)
    return nn.Sequential(convolution, InstanceNorm(outputs), nn.LeakyReLU(0.2, inplace=True))


def _up(inputs: int, outputs: int) -> nn.Module:
    deconvolution = nn.ConvTranspose2d(inputs, outputs, 3, 2, 1, output_padding=1, bias=False)
    return nn.Sequential(deconvolution, InstanceNorm(outputs), nn.ReLU(inplace=True))


class ByeGlassesGAN(nn.Module):
    """`masks` is the number of SD's channels, with no SD at 0. `guided` adds the skips from SD to FD."""

    def __init__(self, width: int, masks: int, guided: bool, residual: bool) -> None:
        super().__init__()
        down = [width * factor for factor in _WIDTHS]
        up = [*down[-2::-1], width // 2]
        self.guided = guided
        self.encoder = nn.ModuleList(map(_down, [3, *down], down))

        # A block takes the one before, E's features of the same size and, in a guided FD, SD's too.
        self.face_decoder = nn.ModuleList(map(_up, [down[-1], *((2 + guided) * c for c in up)], up))
        self.face_output = FaceOutput((1 + guided) * up[-1], residual)
        self.mask_decoder = nn.ModuleList(map(_up, [down[-1], *(2 * c for c in up)], up if masks else ()))
        self.mask_output = nn.ConvTranspose2d(up[-1], masks, 3, padding=1) if masks else None

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor | None]:
        """Faces in [-1, 1] to faces (equation 1) and the masks' logits (equation 2, before its sigmoid)."""
        encoded = [x]
        for block in self.encoder:
            encoded.append(block(encoded[-1]))
        skips = [[features] for features in encoded[-2:0:-1]] + [[]]

        face, mask = [encoded[-1]], [encoded[-1]]
        for level, skip in enumerate(skips):
            face = [self.face_decoder[level](_join(face)), *skip]
            if self.mask_output:
                mask = [self.mask_decoder[level](_join(mask)), *skip]
                face += mask[:1] if self.guided else []
        return self.face_output(_join(face), x), self.mask_output(mask[0]) if self.mask_output else None


def _join(parts: list[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(parts, 1)
