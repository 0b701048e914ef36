"""BiSeNet (Yu et al. 2018), the face parser that the paper takes its masks from."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.models import resnet18
from torchvision.ops import Conv2dNormActivation as Unit
from torchvision.transforms.functional import normalize

from byeglasses import store
from byeglasses.faces.photos import Pixels
from byeglasses.networks.tensors import to_tensor
from byeglasses.networks.weights import load_weights

_IMAGENET = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


class _Attention(nn.Module):
    """A convolution whose channels are then weighed by their means over the picture."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, floor: float = 0) -> None:
        super().__init__()
        self.unit, self.weigh, self._floor = (
            Unit(inputs, outputs, kernel),
            nn.Conv2d(outputs, outputs, 1),
            floor,
        )

    def forward(self, x: Tensor) -> Tensor:
        x = self.unit(x)
        return x * (self._floor + self.weigh(x.mean((2, 3), keepdim=True)).sigmoid())


class BiSeNet(nn.Module):
    """Faces in [0, 1] to each class's logits, at a quarter of their size: an eighth loses temples."""

    def __init__(self, classes: int, pretrained: bool = False) -> None:
        super().__init__()
        trunk = resnet18()
        if pretrained:
            trunk.load_state_dict(load_file(store.fetch(store.RESNET18)))
        self.spatial = nn.Sequential(Unit(3, 32, 3, 2), Unit(32, 64, 3, 2), Unit(64, 128, 3, 2))
        stem = trunk.conv1, trunk.bn1, trunk.relu, trunk.maxpool
        self.context = nn.ModuleList(
            [nn.Sequential(*stem, trunk.layer1, trunk.layer2), trunk.layer3, trunk.layer4]
        )
        self.refine = nn.ModuleList([_Attention(256, 128), _Attention(512, 128)])
        self.whole = nn.Conv2d(512, 128, 1)
        self.fuse = _Attention(3 * 128, 128, 1, floor=1)
        self.head = nn.Sequential(Unit(128, 128), nn.Conv2d(128, 4 * classes, 1), nn.PixelShuffle(2))

    def forward(self, faces: Tensor) -> Tensor:
        x = normalize(faces, *_IMAGENET)
        eighth = self.context[0](x)
        sixteenth = self.context[1](eighth)
        last = self.context[2](sixteenth)
        context = self.whole(last.mean((2, 3), keepdim=True))
        for refine, features in ((self.refine[1], last), (self.refine[0], sixteenth)):
            context = F.interpolate(context + refine(features), scale_factor=2, mode="bilinear")
        return self.head(self.fuse(torch.cat([self.spatial(x), eighth, context], 1)))

    @torch.inference_mode()
    def labels(self, faces: Sequence[Pixels]) -> np.ndarray:
        """(N, H, W): one class a pixel."""
        batch = to_tensor(faces, next(self.parameters()).device)
        return F.interpolate(self(batch), batch.shape[2:], mode="bilinear").argmax(1).byte().cpu().numpy()


def load_bisenet(path: Path) -> BiSeNet:
    network, _ = load_weights(path, "face parser", lambda header: BiSeNet(header["classes"]))
    return network.to(memory_format=torch.channels_last)
