"""Remove eyeglasses from faces and measure what that does to recognition."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from byeglasses.errors import UserError
    from byeglasses.evaluation.identify import match
    from byeglasses.removal.remover import Remover

__all__ = ["Remover", "UserError", "match"]
_HOMES = {"Remover": "removal.remover", "UserError": "errors", "match": "evaluation.identify"}


def __getattr__(name: str) -> Any:
    """On first use, since torch takes a second to import."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
