"""Failures that the user can act on. The CLI prints them as one message, with no traceback."""

from collections.abc import Sequence


class UserError(Exception):
    """The message names the cause and, where there is one, the fix."""


class BadImageError(UserError):
    """One image cannot be used. Stages set it aside and carry on."""


class DivergedError(UserError):
    """Training produced a number that is not finite."""


def some(names: Sequence[str], shown: int = 10) -> str:
    """List the first few names, for a message."""
    more = f" and {len(names) - shown} more" if len(names) > shown else ""
    return ", ".join(names[:shown]) + more
