"""Weights files: safetensors, with a versioned JSON header that says how to rebuild the network."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from byeglasses.errors import UserError
from byeglasses.files import write_bytes

if TYPE_CHECKING:
    from torch import nn

FORMAT = 1
Header = dict[str, Any]
Network = TypeVar("Network", bound="nn.Module")


def save_weights(path: Path, network: "nn.Module", header: Header) -> None:
    arrays = {name: tensor.cpu().contiguous().numpy() for name, tensor in network.state_dict().items()}
    write_bytes(path, save(arrays, {"byeglasses": json.dumps({"format": FORMAT} | header)}))


def load_weights(path: Path, kind: str, build: Callable[[Header], Network]) -> tuple[Network, Header]:
    with opened(path, kind, "pt") as (header, tensors):
        network = build(header)
        network.load_state_dict(tensors)
    return network.eval(), header


@contextmanager
def opened(path: Path, kind: str, framework: str) -> Iterator[tuple[Header, dict[str, Any]]]:
    """The header and the tensors. If the block cannot use them, they are not those of a `kind`."""
    if not path.is_file():
        raise UserError(f"The weights file {path} does not exist.")
    try:
        with safe_open(path, framework) as file:
            header = json.loads(file.metadata()["byeglasses"])
            if header["format"] > FORMAT:
                raise UserError(f"{path} was written by a newer byeglasses. Upgrade to read it.")
            yield header, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
        raise UserError(f"{path} is damaged or is not the weights of a byeglasses {kind}.") from error
