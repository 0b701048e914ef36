"""Build a generator from its settings, and save and load its weights."""

from collections.abc import Callable
from dataclasses import fields
from pathlib import Path

import torch
from torch import Tensor, nn

from byeglasses.errors import UserError
from byeglasses.faces.geometry import window_of
from byeglasses.networks.byeglassesgan import ByeGlassesGAN
from byeglasses.networks.compact import Compact
from byeglasses.networks.pix2pix import Pix2Pix
from byeglasses.networks.weights import load_weights, save_weights
from byeglasses.settings import VARIANTS, Model


def _byeglassesgan(model: Model) -> nn.Module:
    variant = VARIANTS[model.variant]
    return ByeGlassesGAN(model.width, len(variant.masks), variant.guided, model.residual)


# Each builds a module from (N, 3, H, W) in [-1, 1] to the same without glasses, and mask logits or None.
GENERATORS: dict[str, Callable[[Model], nn.Module]] = {
    "byeglassesgan": _byeglassesgan,
    "pix2pix": lambda model: Pix2Pix(model.width, window_of(model).height, model.residual),
    "compact": lambda model: Compact(model.width, (window_of(model).height, model.size)),
}


def build_generator(model: Model) -> nn.Module:
    return GENERATORS[VARIANTS[model.variant].generator](model).to(memory_format=torch.channels_last)


def mask_logits(generator: nn.Module, x: Tensor) -> Tensor | None:
    """The masks alone, which `compact` has before it paints."""
    return generator.find(x) if isinstance(generator, Compact) else generator(x)[1]


def save_generator(path: Path, generator: nn.Module, model: Model) -> None:
    save_weights(
        path, generator, {"model": {field.name: getattr(model, field.name) for field in fields(Model)}}
    )


def load_generator(path: Path) -> tuple[nn.Module, Model]:
    generator, header = load_weights(
        path, "remover", lambda header: build_generator(Model(**header["model"]))
    )
    return generator, Model(**header["model"])


def start_from(generator: nn.Module, path: Path) -> None:
    """Copy every layer that has the same name and shape, so that one variant can seed another."""
    own, given = generator.state_dict(), load_generator(path)[0].state_dict()
    fitting = {name: value for name, value in given.items() if name in own and own[name].shape == value.shape}
    if not any(value.ndim == 4 for value in fitting.values()):
        raise UserError(f"train.init: no layer of {path} fits this generator. Match its width and kind.")
    generator.load_state_dict(fitting, strict=False)
    if len(fitting) < len(own):
        print(f"{len(fitting)} of {len(own)} tensors start from {path}; the others do not fit.")
