"""How long work tells of its progress. Only the command line prints it."""

from collections.abc import Callable

Progress = Callable[[str], None]


def silent(message: str) -> None:
    """Progress that nobody follows."""
