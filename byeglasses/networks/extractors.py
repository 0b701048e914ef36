"""The paper's own recognizers: ResNet-34, the identity extractor, and MobileFaceNet (section 6)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from byeglasses.errors import UserError
from byeglasses.faces.geometry import ARCFACE, FACE
from byeglasses.networks.dlib_resnet import DlibResNet
from byeglasses.networks.weights import load_weights
from byeglasses.settings import Train, optional_path

# Expansion, channels, repeats and first stride of each group of bottlenecks (Chen et al. 2018, table 1).
_MOBILE_GROUPS = ((2, 64, 5, 2), (4, 128, 1, 2), (2, 128, 6, 1), (4, 128, 1, 2), (2, 128, 2, 1))


class ResNet34(nn.Module):
    """Faces in [-1, 1] to 512 numbers."""

    dimensions = 512

    def __init__(self, size: int) -> None:
        from torchvision.models import resnet34  # takes a second to import

        super().__init__()
        self.template, trunk = FACE.resized(size), resnet34(zero_init_residual=True)
        stem = nn.Sequential(trunk.conv1, trunk.bn1, trunk.relu, trunk.maxpool, trunk.layer1)
        self.levels = nn.ModuleList([stem, trunk.layer2, trunk.layer3, trunk.layer4])
        flat = nn.Linear(512 * (size // 32) ** 2, self.dimensions, bias=False)
        self.head = nn.Sequential(nn.BatchNorm2d(512), nn.Flatten(), flat, nn.BatchNorm1d(self.dimensions))

    def forward(self, x: Tensor) -> Tensor:
        return self.stages((x + 1) / 2)[-1]

    def stages(self, faces: Tensor) -> list[Tensor]:
        """From faces in [0, 1]: each level's features, and then the embedding at unit length."""
        found = [faces * 2 - 1]
        for level in self.levels:
            found.append(level(found[-1]))
        return [*found[1:], F.normalize(self.head(found[-1]))]


def _unit(inputs: int, outputs: int, kernel: int = 1, stride: int = 1, groups: int = 1) -> list[nn.Module]:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, groups=groups, bias=False)
    return [convolution, nn.BatchNorm2d(outputs), nn.PReLU(outputs)]


class _Bottleneck(nn.Module):
    def __init__(self, inputs: int, outputs: int, expansion: int, stride: int) -> None:
        super().__init__()
        wide, self._residual = inputs * expansion, stride == 1
        linear = _unit(wide, outputs)[:2]
        self.layers = nn.Sequential(*_unit(inputs, wide), *_unit(wide, wide, 3, stride, wide), *linear)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.layers(x) if self._residual else self.layers(x)


class MobileFaceNet(nn.Sequential):
    """Faces in [-1, 1] to 128 numbers."""

    dimensions = 128

    def __init__(self, size: int) -> None:
        layers, channels = [*_unit(3, 64, 3, 2), *_unit(64, 64, 3, groups=64)], 64
        for expansion, outputs, repeats, stride in _MOBILE_GROUPS:
            for number in range(repeats):
                layers.append(_Bottleneck(channels, outputs, expansion, 1 if number else stride))
                channels = outputs
        whole_map = nn.Conv2d(512, 512, size // 16, groups=512, bias=False)
        ending = [whole_map, nn.BatchNorm2d(512), *_unit(512, self.dimensions)[:2], nn.Flatten()]
        super().__init__(*layers, *_unit(channels, 512), *ending)
        self.template = ARCFACE.resized(size)


Extractor = DlibResNet | ResNet34


def load_extractor(settings: Train) -> Extractor:
    """The frozen network of the identity loss."""
    path = optional_path(settings.extractor)
    if not path:
        return DlibResNet()
    network, header = load_weights(path, "identity extractor", lambda header: ResNet34(header["size"]))
    if header["eer"] > header["dlib_eer"] and not settings.weak_extractor:
        raise UserError(
            f"train.extractor: {path} is weaker than dlib's recognizer (EER {header['eer']:.3f} against "
            f"{header['dlib_eer']:.3f}). Train it on more people, or set train.weak_extractor to true."
        )
    return network.requires_grad_(False).to(memory_format=torch.channels_last)
