"""Run a generator on arrays: the shipped one in ONNX Runtime, which starts in a moment, or any in torch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from byeglasses.networks.sessions import open_session
from byeglasses.networks.weights import opened
from byeglasses.settings import Model

if TYPE_CHECKING:
    import torch

SHIPPED = Path(__file__).with_name("compact.safetensors")
SHIPPED_GRAPH = SHIPPED.with_suffix(".onnx")  # holds no weights; experiments/ship.py writes both


@dataclass(frozen=True)
class Engine:
    model: Model
    run: Callable[[np.ndarray], Sequence[np.ndarray]]  # (N, 3, H, W) in [-1, 1] to faces, and any mask logits


def load_engine(weights: Path, device: str = "auto") -> Engine:
    if weights == SHIPPED and device != "cuda":
        with opened(weights, "remover", "np") as (header, arrays):
            session = open_session(SHIPPED_GRAPH, arrays)
        return Engine(Model(**header["model"]), lambda x: session.run(None, {"x": x}))

    from byeglasses.networks.generators import load_generator
    from byeglasses.networks.tensors import choose_device

    generator, model = load_generator(weights)
    return torch_engine(generator.to(choose_device(device)), model)


def torch_engine(generator: "torch.nn.Module", model: Model) -> Engine:
    import torch

    @torch.inference_mode()
    def run(x: np.ndarray) -> list[np.ndarray]:
        batch = torch.from_numpy(x).to(next(generator.parameters()).device, memory_format=torch.channels_last)
        return [output.cpu().numpy() for output in generator(batch) if output is not None]

    return Engine(model, run)
