"""Names of states and actions, and sets of states given by name."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from ..errors import InputError

Name = Hashable
"""A string, an integer, or a tuple such as a cell of a grid. A terminal state's action is None."""


def text(name: Name) -> str:
    """How a name is written in files, on the command line and in JSON."""
    if isinstance(name, tuple):
        return f"({','.join(map(text, name))})"
    return "(end)" if name is None else str(name)


@dataclass(frozen=True)
class States:
    """The states that have one of these labels or names, or if `negated` all the others."""

    names: tuple[str, ...] = ()
    negated: bool = False

    def __invert__(self) -> "States":
        return States(self.names, not self.negated)


def as_states(given: Any) -> States:
    """A label or a name, or a collection of them. A tuple of numbers is one name."""
    if isinstance(given, States):
        return given
    if isinstance(given, Mapping):
        raise InputError("expected a list of states, not a table")
    is_cell = isinstance(given, tuple) and given and all(hasattr(p, "__index__") for p in given)
    if is_cell or isinstance(given, str) or not isinstance(given, Iterable):
        return States((text(given),))
    return States(tuple(sorted(map(text, given))))
