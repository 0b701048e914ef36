"""Between 8-bit pictures and the tensors that networks take."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from byeglasses.errors import UserError
from byeglasses.faces.photos import Pixels


def choose_device(name: str = "auto") -> torch.device:
    if name == "cuda" and not torch.cuda.is_available():
        raise UserError("The device is set to cuda, but torch sees no GPU.")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


def half_type(device: torch.device) -> torch.dtype | None:
    """The 16-bit type that `device` computes faster than float32, if it has one."""
    if device.type == "cuda":
        return torch.bfloat16 if torch.cuda.is_bf16_supported(including_emulation=False) else torch.float16
    return torch.bfloat16 if torch.cpu.get_capabilities().get("avx512_bf16") else None


def to_tensor(pictures: Sequence[Pixels], device: torch.device | str = "cpu") -> Tensor:
    """(N, C, H, W) in [0, 1], channels-last in memory, which convolutions run fastest on."""
    stacked = torch.from_numpy(np.stack([np.atleast_3d(picture) for picture in pictures]))
    return stacked.to(device, non_blocking=True).permute(0, 3, 1, 2) / 255


def to_pixels(batch: Tensor) -> np.ndarray:
    """The inverse of `to_tensor`: (N, H, W, C) uint8."""
    return (batch.detach().clamp(0, 1) * 255).round().byte().permute(0, 2, 3, 1).contiguous().cpu().numpy()
