"""The 70x70 PatchGAN discriminator of pix2pix (Isola et al. 2017)."""

from torch import nn

from byeglasses.networks.layers import InstanceNorm


def patchgan(channels: int, width: int) -> nn.Module:
    """(N, channels, H, W) to one score for each overlapping patch."""
    layers: list[nn.Module] = [nn.Conv2d(channels, width, 4, 2, 1), nn.LeakyReLU(0.2, inplace=True)]
    for inputs, stride in ((width, 2), (2 * width, 2), (4 * width, 1)):
        convolution = nn.Conv2d(inputs, 2 * inputs, 4, stride, 1, bias=False)
        layers += [convolution, InstanceNorm(2 * inputs, affine=False), nn.LeakyReLU(0.2, inplace=True)]
    return nn.Sequential(*layers, nn.Conv2d(8 * width, 1, 4, 1, 1))
