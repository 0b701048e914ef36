"""Our remover: one small U-Net finds what the glasses cover, and a second paints it in.

The painter never sees the covered pixels, so a real frame that looks unlike any synthetic one leaves no
ghost. Everywhere else it may only correct the photo's own pixels, which keeps the eyes the person's.
"""

from collections.abc import Sequence
from functools import reduce
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from byeglasses.networks.masks import blanked


def _convolution(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Conv2d:
    layer = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2)
    nn.init.kaiming_normal_(layer.weight)
    return layer


def _silent(inputs: int, outputs: int, kernel: int = 3) -> nn.Conv2d:
    """Starts at zero, which lets a deep network train with no normalisation."""
    layer = nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2)
    for parameter in layer.parameters():
        nn.init.zeros_(parameter)
    return layer


class _Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.first, self.second = _convolution(channels, channels), _silent(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.second(self.first(x).relu_())


class _Mirror(nn.Module):
    """Faces and glasses are nearly symmetric, so each side may consult the other."""

    def __init__(self, channels: int, height: int, width: int) -> None:
        super().__init__()
        self.across = _silent(channels, channels, 1)
        self.place = nn.Parameter(torch.zeros(height, width, channels))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.across(x.flip(3)) + self.place.permute(2, 0, 1).to(x.dtype)


class _UNet(nn.Module):
    """Four levels, at 1/2 to 1/16 of `shape`. `depths` and `rises` count residual blocks, down and up."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        widths: Sequence[int],
        depths: Sequence[int],
        rises: Sequence[int],
        shape: tuple[int, int],
    ) -> None:
        super().__init__()
        self.encoder = nn.ModuleList()
        for level, ((outer, inner), depth) in enumerate(
            zip(pairwise([inputs, *widths]), depths, strict=True)
        ):
            layers: list[nn.Module] = [
                _convolution(outer, inner, 3 if level else 4, 2),
                nn.ReLU(inplace=True),
            ]
            if level > 1:
                layers.append(_Mirror(inner, *(side >> level + 1 for side in shape)))
            self.encoder.append(nn.Sequential(*layers, *(_Residual(inner) for _ in range(depth))))
        self.narrow = nn.ModuleList(nn.Conv2d(inner, outer, 1) for outer, inner in pairwise(widths))
        self.decoder = nn.ModuleList(_convolution(width, width) for width in widths[:-1])
        self.rises = nn.ModuleList(
            nn.Sequential(*(_Residual(width) for _ in range(count)))
            for width, count in zip(widths, rises, strict=False)
        )
        self.head = _silent(widths[0], 4 * outputs)

    def forward(self, x: Tensor) -> Tensor:
        x, skips = x.contiguous(memory_format=torch.channels_last), []
        for block in self.encoder:
            x = block(x)
            skips.append(x)
        for level in (2, 1, 0):
            x = F.interpolate(self.narrow[level](x), scale_factor=2) + skips[level]
            x = self.rises[level](self.decoder[level](x).relu_())
        return F.pixel_shuffle(self.head(x).contiguous(), 2).float()


class Compact(nn.Module):
    def __init__(self, width: int, shape: tuple[int, int]) -> None:
        super().__init__()
        self.finder = _UNet(3, 2, [width * factor for factor in (1, 2, 4, 6)], (0, 1, 1, 1), (0, 1, 0), shape)
        self.painter = _UNet(
            4, 6, [width * factor for factor in (2, 4, 6, 10)], (0, 1, 2, 2), (0, 1, 2), shape
        )

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """Faces in [-1, 1] to faces, and the logits of the glasses and of what they cover."""
        x = x.contiguous()
        levelled, mean, contrast = _level(x)
        logits = self.finder(levelled)
        with torch.no_grad():  # or the finder would learn to let synthetic frames show through
            masks = logits.sigmoid()
            blank = blanked(masks[:, 1:])
            filled = _fill(levelled, blank)
        gain, shift = self.painter(torch.cat([filled, 2 * blank + masks[:, :1]], 1)).chunk(2, 1)
        painted = (filled * (1 + gain) + shift) * contrast + mean
        return x + _near(masks[:, :1]) * (painted - x), logits

    def find(self, x: Tensor) -> Tensor:
        return self.finder(_level(x)[0])


def _level(x: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Pictures at one brightness and contrast, and the two that they had."""
    mean = x.mean((1, 2, 3), keepdim=True)
    centred = x - mean
    contrast = centred.abs().mean((1, 2, 3), keepdim=True) * 1.5 + 0.05
    return centred / contrast, mean, contrast


def _widest(mask: Tensor, kernel: int) -> Tensor:
    """Max pooling with stride 1, which torch's own kernel does slowly on one channel."""
    padded, (height, width) = F.pad(mask, (kernel // 2,) * 4), mask.shape[2:]
    rows = reduce(torch.maximum, (padded[:, :, i : i + height] for i in range(kernel)))
    return reduce(torch.maximum, (rows[..., i : i + width] for i in range(kernel)))


def _fill(pictures: Tensor, blank: Tensor) -> Tensor:
    """A first guess at the blanked pixels, from the nearest kept ones (push-pull)."""
    kept = 1 - blank
    levels = [F.avg_pool2d(torch.cat([pictures * kept, kept], 1), 2)]
    for _ in range(3):
        levels.append(F.avg_pool2d(levels[-1], 2))
    spread = levels.pop()
    for level in reversed(levels):
        spread = level + 0.2 * F.interpolate(spread, scale_factor=2, mode="bilinear")
    guess = F.interpolate(spread[:, :3] / (spread[:, 3:] + 1e-4), scale_factor=2, mode="bilinear")
    return pictures + blank * (guess - pictures)


def _near(glasses: Tensor) -> Tensor:
    """1 on the glasses and as far as their shadow falls, and exactly 0 a little further out."""
    found = ((F.avg_pool2d(glasses, 4) - 0.15) / 0.15).clamp(0, 1)
    return F.interpolate(_widest(found, 5), scale_factor=4, mode="bilinear")
