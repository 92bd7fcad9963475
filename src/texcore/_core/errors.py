"""Errors that cross package borders, and the one way to say what an error is about."""

from collections.abc import Iterator
from contextlib import contextmanager


class Refusal(Exception):
    """Why a file is not read, worded to follow its name."""


def with_name(error: BaseException, name: str) -> str:
    """An error's message with `name` in front, unless it is there already."""
    message = str(error) or type(error).__name__
    is_named = message.startswith((f"{name}:", f"{name},")) or f" {name}:" in message
    return message if is_named or f"read {name} " in message else f"{name}: {message}"


@contextmanager
def naming(name: str) -> Iterator[None]:
    """Put `name` in front of a plain ValueError or TypeError. Any other error gets it as a note."""
    try:
        yield
    except Exception as error:
        if type(error) in (ValueError, TypeError):
            raise type(error)(with_name(error, name)) from error
        error.add_note(f"while working on {name}")
        raise
