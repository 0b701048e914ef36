"""The paper's model and step with none of our tuning: eager, float32, NCHW, and torch's own instance norm."""

from collections.abc import Callable

import torch
from torch import nn
from torch.nn import functional as F
from torchvision.models import resnet34

from byeglasses.networks.byeglassesgan import ByeGlassesGAN
from byeglasses.networks.layers import InstanceNorm
from byeglasses.networks.patchgan import patchgan


def make_step(batch: int) -> tuple[nn.Module, Callable[[], None]]:
    """The generator, and a function that trains it on one batch of noise."""
    generator, critics = ByeGlassesGAN(64, 2, True, False), nn.ModuleList(patchgan(3, 64) for _ in range(2))
    for block in (*generator.modules(), *critics.modules()):
        for name, layer in block.named_children():
            if isinstance(layer, InstanceNorm):
                setattr(block, name, nn.InstanceNorm2d(layer.num_channels, affine=layer.affine))
    extractor = resnet34(num_classes=512).requires_grad_(False).eval()
    optimizers = [torch.optim.Adam(part.parameters(), 2e-4, (0.5, 0.999)) for part in (critics, generator)]
    worn, bare = (torch.rand(batch, 3, 256, 256) * 2 - 1 for _ in range(2))
    masks = torch.rand(batch, 2, 256, 256).round()
    views = list(zip(critics, (1, masks[:, :1]), (100, 200), strict=True))

    def fooled(pictures: torch.Tensor, target: int) -> torch.Tensor:
        return sum(((critic(pictures * view) - target) ** 2).mean() for critic, view, _ in views)

    def descend(optimizer: torch.optim.Optimizer, loss: torch.Tensor) -> None:
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()

    def step() -> None:
        result, logits = generator(worn)
        descend(optimizers[0], fooled(bare, 1) + fooled(result.detach(), 0))
        loss = fooled(result, 1) + sum(w * F.l1_loss(result * view, bare * view) for _, view, w in views)
        loss += 3 * F.binary_cross_entropy_with_logits(logits, masks)
        descend(optimizers[1], loss + 5 * F.mse_loss(extractor(result), extractor(bare)))

    return generator, step
