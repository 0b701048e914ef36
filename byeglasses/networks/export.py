"""Write a network as ONNX, and refuse a file that computes something else."""

import contextlib
import io
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
import torch
from torch import Tensor, nn

from byeglasses.errors import UserError
from byeglasses.files import atomic

_TOLERANCE = 1e-3


def export_onnx(network: nn.Module, shape: tuple[int, int], outputs: Sequence[str], path: Path) -> float:
    """The input is `x`: any number of (3, *shape) pictures in [-1, 1]. Returns the largest difference."""
    coarse = torch.rand(3, 3, 8, 8, generator=torch.Generator().manual_seed(0)) * 2 - 1
    example = nn.functional.interpolate(coarse, shape, mode="bilinear")
    network = network.cpu().eval()
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with atomic(path) as draft:
        with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
            torch.onnx.export(
                network,
                (example[:2],),
                draft,
                input_names=["x"],
                output_names=list(outputs),
                dynamic_shapes=({0: "batch"},),
                external_data=False,
            )
        with torch.inference_mode():
            expected = network(example)
        wanted = [expected] if isinstance(expected, Tensor) else [t for t in expected if t is not None]
        session = onnxruntime.InferenceSession(draft.read_bytes(), providers=["CPUExecutionProvider"])
        pairs = zip(session.run(None, {"x": example.numpy()}), wanted, strict=True)
        difference = max(np.abs(a - b.numpy()).max() / max(1, b.abs().max().item()) for a, b in pairs)
        if not difference < _TOLERANCE:
            raise UserError(f"The ONNX graph differs from torch by {difference:.2g}, so it was not written.")
    return float(difference)
