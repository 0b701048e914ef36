"""The 2,048 Inception features that FID and KID compare."""

from collections.abc import Sequence
from unittest.mock import patch

import numpy as np
import torch
import torchvision
from pytorch_fid import inception as reference
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_eval
from torchvision.models.inception import BasicConv2d

from byeglasses import store
from byeglasses.faces.photos import Pixels
from byeglasses.networks.tensors import to_tensor
from byeglasses.settings import FidWeights

_BATCH = {"cpu": 2, "cuda": 64}  # on a CPU, larger batches fall out of the cache


class Inception:
    """pytorch-fid's network and preprocessing, with batch norms folded and weights from the store."""

    def __init__(self, weights: FidWeights, device: torch.device | str = "cpu") -> None:
        network = _standard() if weights == "standard" else _torchvision()
        network.fc = nn.Identity()
        for block in network.eval().modules():
            if isinstance(block, BasicConv2d):
                block.conv, block.bn = fuse_conv_bn_eval(block.conv, block.bn), nn.Identity()
        self.network = network.to(device, memory_format=torch.channels_last)
        self.device = torch.device(device)

    @torch.inference_mode()
    def __call__(self, photos: Sequence[Pixels]) -> np.ndarray:
        resized = [
            F.interpolate(to_tensor([photo], self.device), (299, 299), mode="bilinear") for photo in photos
        ]
        batches = (torch.cat(resized) * 2 - 1).split(_BATCH[self.device.type])
        features = [self.network(batch.contiguous(memory_format=torch.channels_last)) for batch in batches]
        return torch.cat(features).cpu().numpy()


def _torchvision() -> torchvision.models.Inception3:
    network = torchvision.models.inception_v3(aux_logits=False, init_weights=False)
    weights = load_file(store.fetch(store.INCEPTION_TORCHVISION))
    network.load_state_dict({name: value for name, value in weights.items() if "AuxLogits" not in name})
    return network


def _standard() -> torchvision.models.Inception3:
    # pytorch-fid's builder downloads and unpickles its weights unchecked, so hand it the verified ones.
    weights = torch.load(store.fetch(store.INCEPTION_FID), weights_only=True)
    with patch.object(reference, "load_state_dict_from_url", return_value=weights):
        return reference.fid_inception_v3()
