"""Weights files: safetensors, with a versioned JSON header that says how to rebuild the network."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from byeglasses.errors import UserError
from byeglasses.files import write_bytes

FORMAT = 1
Header = dict[str, Any]
Network = TypeVar("Network", bound=nn.Module)


def save_weights(path: Path, network: nn.Module, header: Header) -> None:
    tensors = {name: tensor.cpu().contiguous() for name, tensor in network.state_dict().items()}
    write_bytes(path, save(tensors, {"byeglasses": json.dumps({"format": FORMAT} | header)}))


def load_weights(path: Path, kind: str, build: Callable[[Header], Network]) -> tuple[Network, Header]:
    if not path.is_file():
        raise UserError(f"The weights file {path} does not exist.")
    try:
        with safe_open(path, "pt") as file:
            header = json.loads(file.metadata()["byeglasses"])
            if header["format"] > FORMAT:
                raise UserError(f"{path} was written by a newer byeglasses. Upgrade to read it.")
            network = build(header)
            network.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise UserError(f"{path} is damaged or is not the weights of a byeglasses {kind}.") from error
    return network.eval(), header
