"""The one error that bad input raises."""

from collections.abc import Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """Input that cannot be used. The message says where, then why."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` (a file, a node, a layer) in front of any InputError raised inside."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from None


def excerpt(text: object, length: int = 40) -> str:
    """Quote a user's text for a message: short, on one line, control characters escaped."""
    text = str(text)
    return repr(text if len(text) <= length else text[:length] + "...")
