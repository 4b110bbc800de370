"""The one error that bad input raises."""

from collections.abc import Iterable, Iterator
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
    try:
        text = str(text)
    except ValueError:  # Python refuses to print an integer of more than 4,300 digits
        return "a very long number"
    return repr(text if len(text) <= length else text[:length] + "...")


def bare_excerpt(text: object, length: int = 40) -> str:
    """The same without its quotes, for a number or a library's own message."""
    return excerpt(text, length)[1:-1]


def case_hint(word: object, known: Iterable[object]) -> str:
    """For the end of a message: the known spelling, if `word` differs from one only in case."""
    wanted = word.casefold() if isinstance(word, str) else None
    for other in known:
        if isinstance(other, str) and other != word and other.casefold() == wanted:
            return f"; letter case matters: {excerpt(word)} is not {excerpt(other)}"
    return ""
