"""Layers that the generators and the discriminators share."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class InstanceNorm(nn.GroupNorm):
    """Instance norm that keeps channels-last memory, which `nn.InstanceNorm2d` does not."""

    def __init__(self, channels: int, affine: bool = True) -> None:
        super().__init__(channels, channels, affine=affine)

    def forward(self, x: Tensor) -> Tensor:
        if not x.is_cpu or torch.compiler.is_compiling():
            return super().forward(x)
        # The batch norm of one picture is the same thing, and its CPU kernel is three to five times faster.
        return torch.cat([F.batch_norm(one, None, None, self.weight, self.bias, True) for one in x.split(1)])


class FaceOutput(nn.Module):
    """The output block: a deconvolution and tanh or, if `residual`, an edit of the input.

    Instance norm hides a photo's brightness and contrast from the decoder, which then spends a short
    run learning to copy. The residual form starts as a copy: it fades pixels into their surroundings
    and adds detail in units of the photo's own contrast.
    """

    def __init__(self, inputs: int, residual: bool, kernel: int = 3, stride: int = 1) -> None:
        super().__init__()
        self.layer = nn.ConvTranspose2d(inputs, 3 + residual, kernel, stride, padding=1)
        self.residual = residual
        if residual:
            nn.init.zeros_(self.layer.weight)
            self.layer.bias = nn.Parameter(torch.tensor([0.0, 0.0, 0.0, -3.0]))

    def forward(self, features: Tensor, x: Tensor) -> Tensor:
        output = self.layer(features).contiguous().float()
        if not self.residual:
            return output.tanh()
        detail, fade = output.split([3, 1], 1)
        surroundings = F.interpolate(F.avg_pool2d(x, 16), x.shape[2:], mode="bilinear")
        return torch.lerp(x, surroundings, fade.sigmoid()) + detail * x.std((1, 2, 3), keepdim=True)
