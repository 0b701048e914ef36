"""Write a network as ONNX, and refuse a file that computes something else."""

import contextlib
import io
import logging
import warnings
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from byeglasses.errors import UserError
from byeglasses.faces.geometry import Template, window_of
from byeglasses.files import atomic, write_bytes
from byeglasses.networks.sessions import open_session
from byeglasses.settings import VARIANTS, Model

_TOLERANCE = 1e-3


def output_names(model: Model) -> list[str]:
    return ["face", "mask_logits"][: 1 + bool(VARIANTS[model.variant].masks)]


def export_onnx(network: nn.Module, crop: Template, outputs: Sequence[str], path: Path) -> float:
    """The input is `x`: any number of RGB crops in [-1, 1]. Returns the largest difference."""
    example = _example(crop)
    with atomic(path) as draft:
        onnx.save(_trace(network, example, outputs, optimize=True), draft)
        with torch.inference_mode():
            expected = network(example)
        wanted = [expected] if isinstance(expected, Tensor) else [t for t in expected if t is not None]
        pairs = zip(open_session(draft).run(None, {"x": example.numpy()}), wanted, strict=True)
        difference = max(np.abs(a - b.numpy()).max() / max(1, b.abs().max().item()) for a, b in pairs)
        if not difference < _TOLERANCE:
            raise UserError(f"The ONNX graph differs from torch by {difference:.2g}, so it was not written.")
    return float(difference)


def export_graph(generator: nn.Module, model: Model, path: Path) -> None:
    """The graph alone. Unoptimised, it still names its weights as the safetensors file does."""
    traced = _trace(generator, _example(window_of(model)), output_names(model), optimize=False)
    for tensor in traced.graph.initializer:
        if tensor.name in generator.state_dict():
            onnx.external_data_helper.set_external_data(tensor, "weights")
            tensor.ClearField("raw_data")
    write_bytes(path, traced.SerializeToString())


def _example(crop: Template) -> Tensor:
    coarse = torch.rand(3, 3, 8, 8, generator=torch.Generator().manual_seed(0)) * 2 - 1
    return nn.functional.interpolate(coarse, (crop.height, crop.width), mode="bilinear")


def _trace(network: nn.Module, example: Tensor, outputs: Sequence[str], optimize: bool) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        program = torch.onnx.export(
            network.cpu().eval(),
            (example[:2],),
            input_names=["x"],
            output_names=list(outputs),
            dynamic_shapes=({0: "batch"},),
            optimize=optimize,
        )
    assert program
    traced = program.model_proto
    graph = traced.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        part.ClearField("metadata_props")  # stack traces, with the paths of whoever exported it
    return traced
