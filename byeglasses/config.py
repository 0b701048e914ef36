"""Read YAML into typed settings. Every error names the file and the key."""

import dataclasses
import json
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError
from ruamel.yaml import YAML, YAMLError

from byeglasses.errors import UserError
from byeglasses.settings import Settings

T = TypeVar("T")

_PLAIN_WORDS = {"unexpected_keyword_argument": "unknown key", "missing": "this key is required"}


def read_yaml(path: Path) -> dict[str, Any]:
    """YAML 1.2, as DVC reads it: `1e-4` is a number and `off` is text."""
    try:
        content = YAML(typ="safe", pure=True).load(path)
    except YAMLError as error:
        raise UserError(f"{path} is not valid YAML: {error}") from error
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold keys with values.")
    return content


def validate(kind: type[T], values: Mapping[str, Any], origin: object) -> T:
    """Build the dataclass `kind`. Strict, so that `true` is never taken for a number."""
    try:
        return TypeAdapter(kind).validate_json(json.dumps(values, default=str), strict=True)
    except ValidationError as error:
        # A union fails once for each member; the deepest failure is the one that the user meant.
        problem = max(error.errors(), key=lambda found: len(found["loc"]))
        key = ".".join(_keys(values, problem["loc"]))
        reason = _PLAIN_WORDS.get(problem["type"]) or problem["msg"].removeprefix("Value error, ")
        if problem["type"] not in _PLAIN_WORDS and not isinstance(problem["input"], dict):
            reason += f" (got {problem['input']!r})"
        raise UserError(f"{origin}: {key}: {reason}" if key else f"{origin}: {reason}") from error


def _keys(values: Any, location: tuple[int | str, ...]) -> Iterator[str]:
    """The keys in an error's location, without the names that pydantic gives to members of a union."""
    for part in location:
        if isinstance(values, Mapping) and part in values:
            values = values[part]
            yield str(part)
        elif isinstance(values, Mapping) and part == location[-1] and str(part).islower():
            yield str(part)


def flatten(values: Any, prefix: str = "") -> dict[str, Any]:
    """A dataclass or nested mappings as {"train.lambdas.identity": 5.0, ...}."""
    if dataclasses.is_dataclass(values) and not isinstance(values, type):
        values = dataclasses.asdict(values)
    flat: dict[str, Any] = {}
    for key, value in values.items():
        if isinstance(value, Mapping):
            flat |= flatten(value, f"{prefix}{key}.")
        else:
            flat[f"{prefix}{key}"] = value
    return flat


def assign(tree: dict[str, Any], changes: Mapping[str, Any]) -> None:
    """Set nested or dotted keys in place."""
    for key, value in flatten(changes).items():
        *parents, leaf = key.split(".")
        branch = tree
        for parent in parents:
            if not isinstance(branch.get(parent), dict):
                branch[parent] = {}
            branch = branch[parent]
        branch[leaf] = value


def override(settings: Settings, changes: Mapping[str, Any], origin: object) -> Settings:
    tree = dataclasses.asdict(settings)
    assign(tree, changes)
    return validate(Settings, tree, origin)


def load_settings(path: Path) -> Settings:
    return override(Settings(), read_yaml(path), path.name)
