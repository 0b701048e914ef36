"""dlib's face recognizer (King 2017) in torch: the same embeddings, differentiable and much faster."""

import re
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from byeglasses import store
from byeglasses.faces.geometry import DLIB_CHIP

# Channels and stride of the 14 residual blocks.
_BLOCKS = [(32, 1)] * 3 + [(64, 2), *[(64, 1)] * 3, (128, 2), *[(128, 1)] * 2]
_BLOCKS += [(256, 2), *[(256, 1)] * 2, (256, 2)]
_MEAN = (122.782, 117.001, 104.298)


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int) -> None:
        super().__init__()
        self.first = nn.Conv2d(inputs, outputs, 3, stride, padding=int(stride == 1))
        self.second = nn.Conv2d(outputs, outputs, 3, padding=1)
        self.halves = stride == 2

    def forward(self, x: Tensor) -> Tensor:
        y = self.second(self.first(x).relu_())
        if self.halves:  # dlib adds tensors of unequal shapes as if the smaller were padded with zeros
            x = F.avg_pool2d(x, 2)
            y = F.pad(y, (0, x.shape[3] - y.shape[3], 0, x.shape[2] - y.shape[2]))
            x = F.pad(x, (0, 0, 0, 0, 0, y.shape[1] - x.shape[1]))
        return (x + y).relu_()


class DlibResNet(nn.Module):
    """(N, 3, 150, 150) RGB chips in [0, 1] to (N, 128) embeddings, compared by Euclidean distance."""

    template = DLIB_CHIP
    mean: Tensor

    def __init__(self) -> None:
        super().__init__()
        inputs = [32] + [channels for channels, _ in _BLOCKS]
        self.features = nn.Sequential(
            nn.Conv2d(3, 32, 7, 2),
            nn.MaxPool2d(3, 2),
            nn.ReLU(),  # commutes with the pooling, and is cheaper after it
            *(_Block(i, o, stride) for i, (o, stride) in zip(inputs, _BLOCKS, strict=False)),
        )
        self.head = nn.Linear(256, 128, bias=False)
        self.register_buffer("mean", torch.tensor(_MEAN).view(1, 3, 1, 1))
        self.requires_grad_(False).eval()
        self._load(store.fetch(store.DLIB_RECOGNIZER).read_bytes())
        self.to(memory_format=torch.channels_last)

    def forward(self, chips: Tensor) -> Tensor:
        return self.stages(chips)[-1]

    def stages(self, chips: Tensor) -> list[Tensor]:
        """The features before each halving, and then the embedding."""
        x, found = (chips * 255 - self.mean) / 256, []
        for layer in self.features:
            if isinstance(layer, _Block) and layer.halves:
                found.append(x)
            x = layer(x)
        return [*found, self.head(x.mean((2, 3)))]

    def _load(self, content: bytes) -> None:
        tensors = _tensors(content)
        for conv in (module for module in self.modules() if isinstance(module, nn.Conv2d)):
            weight, bias = next(tensors).split([conv.weight.numel(), conv.out_channels])
            scale, shift = next(tensors).chunk(2)  # a frozen batch norm, folded into the convolution
            conv.weight.copy_(weight.view_as(conv.weight) * scale.view(-1, 1, 1, 1))
            conv.bias = nn.Parameter(bias * scale + shift, requires_grad=False)
        self.head.weight.copy_(next(tensors).view(256, 128).T)


def _tensors(content: bytes) -> Iterator[Tensor]:
    """Each layer's parameters: a version and four sizes as length-prefixed integers, then raw floats."""
    for layer in re.finditer(rb"con_4|affine_|fc_2", content):
        position, numbers = layer.end(), []
        for _ in range(7 if layer[0] == b"fc_2" else 5):  # a dense layer first gives its two widths
            length = content[position]
            numbers.append(int.from_bytes(content[position + 1 : position + 1 + length], "little"))
            position += 1 + length
        yield torch.tensor(np.frombuffer(content, "<f4", int(np.prod(numbers[-4:])), position))
