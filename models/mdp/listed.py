"""What the model checkers' formats share: numbered states, initial states, unnamed choices."""

import io
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import InputError, case_hint
from ..files import FilePath, read_undecoded
from ..numbers import Array, Rational, parse_number
from ..sparse import distinct, run_starts
from .building import Rows, from_rows
from .floats import NumberTable
from .model import Mdp

if TYPE_CHECKING:
    from ..prism.scope import Scope

MAX_BYTES = 1 << 31


class Numerals(dict[bytes, int]):
    """The place in a table of each number, by how it is written."""

    def __init__(self, table: NumberTable) -> None:
        self.table = table

    def __missing__(self, written: bytes) -> int:
        self[written] = self.table.put(parse_number(written.decode(errors="replace").strip()))
        return self[written]


def lines_of(path: FilePath) -> Iterator[bytes]:
    data = read_undecoded(path, MAX_BYTES)
    return io.BytesIO(data.replace(b"\r\n", b"\n").replace(b"\r", b"\n"))


def other_type(name: str) -> str:
    return f"the model type {name} is not supported, only DTMC and MDP"


def from_listing(
    actions: Sequence[str],
    rows: Rows,
    table: NumberTable,
    labels: Mapping[str, Array],
    where: Callable[[int], str],
    scope: "Scope | None" = None,
    notes: Sequence[str] = (),
) -> Mdp:
    """It starts in the states labelled init. Names of actions may be empty, or repeat."""
    size, notes = int(rows.state[-1]) + 1, list(notes)
    if not (initial := np.flatnonzero(labels.get("init", False)).tolist()):
        raise InputError(
            f"has no initial state: none has the label init{case_hint('init', labels)}"
        )
    if stuck := np.count_nonzero(labels.get("deadlock", False)):
        notes.append(
            f"A state with no choice stays where it is ({stuck:,} have the label deadlock)."
        )
    actions, action = _told_apart(actions, rows)
    states = scope.state_names if scope else range(size)
    mdp = from_rows(states, actions, replace(rows, action=action), table, where)
    return replace(
        mdp,
        start=dict.fromkeys(initial, Rational(1, len(initial))),
        starts_anywhere=len(initial) > 1,
        labels=labels,
        notes=(*notes, *mdp.notes),
        scope=scope,
        is_listed=True,
    )


def _told_apart(actions: Sequence[str], rows: Rows) -> tuple[list[str], Array]:
    """A choice that its name does not single out gets its position in the state, as in send#2."""
    first, width = run_starts(rows.state), len(actions)
    position = np.arange(len(rows.state)) - np.repeat(first[:-1], np.diff(first))
    _, pairs = distinct(rows.state * width + rows.action)
    is_unclear = (np.bincount(pairs) > 1)[pairs] | np.array([not a for a in actions])[rows.action]
    samples, like = distinct(keys := (position + 1) * is_unclear * width + rows.action)
    numbers: dict[str, int] = {}
    names: list[Any] = [
        f"{actions[action]}#{mark - 1}" if mark else actions[action]
        for mark, action in (divmod(key, width) for key in keys[samples].tolist())
    ]
    found = np.array([numbers.setdefault(name, len(numbers)) for name in names])
    return list(numbers), found[like]
