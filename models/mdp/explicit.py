"""PRISM's explicit files: MODEL.tra, with the .lab, .srew, .trew and .sta files beside it."""

import os
import re
from array import array
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..errors import InputError, bare_excerpt, case_hint, excerpt, located
from ..files import PACKERS, FilePath
from ..numbers import Array
from ..sparse import run_starts
from .building import Rows, check_amounts, check_size
from .floats import NumberTable
from .listed import Numerals, from_listing, lines_of, other_type
from .model import REWARD, Mdp, check_labels

if TYPE_CHECKING:
    from ..prism.scope import Scope


_TITLE = re.compile(r'Reward\s+structure\s*:?\s*"(.+)"', re.I)
_LABEL = re.compile(r'(?<![0-9])([0-9]+)\s*=\s*"([^"]*)"')


class _Lines:
    """The lines of a file that say something, as words. It remembers where it is."""

    def __init__(self, path: FilePath) -> None:
        self._stream = lines_of(path)
        self.number, self.text, self.comments = 0, b"", ""

    def __iter__(self) -> Iterator[list[bytes]]:
        for text in self._stream:
            self.number, self.text = self.number + 1, text
            if (words := self.text.split()) and words[0][:1] != b"#":
                yield words
            elif words and len(self.comments) < 1000:
                self.comments += self.text.decode(errors="replace")


@contextmanager
def _reading(path: FilePath) -> Iterator[_Lines]:
    with located(path):
        lines = _Lines(path)
        try:
            yield lines
        except InputError as error:
            raise InputError(f"line {max(lines.number, 1)}: {error}") from None
        except (IndexError, KeyError, OverflowError, ValueError):
            shown = excerpt(lines.text.decode(errors="replace").strip())
            raise InputError(
                f"line {max(lines.number, 1)}: {shown} is not understood here"
            ) from None


class _Matrix(NamedTuple):
    """An entry for each line. `indices` has a row for each of its leading integers."""

    counts: list[int]
    indices: Array
    places: Array
    action: Array
    actions: list[str]
    line: Array
    comments: str


def _read_matrix(path: FilePath, numerals: Numerals, is_vector: bool = False) -> _Matrix:
    """The first line has 2 counts for a chain or a vector, and 3 for an MDP."""
    indices, places, action, line = (array("q") for _ in range(4))
    actions = {b"": 0}
    with _reading(path) as lines:
        counts = [*map(int, next(iter(lines), []))]
        if kind := re.search(r"Transitions\s*\((?!DTMC|MDP)(\w{1,20})\)", lines.comments, re.I):
            raise InputError(other_type(kind[1]))
        if len(counts) == 4:
            raise InputError(other_type("POMDP"))
        if len(counts) not in ((2,) if is_vector else (2, 3)) or min(counts) < 0:
            raise InputError("expected the numbers of states and of entries")
        check_size(counts[0], max(counts[1:]))
        width = 1 if is_vector else len(counts)
        for words in lines:
            if len(words) > width + 2 - is_vector or len(line) == counts[-1]:
                raise InputError("is more than the first line announces")
            indices.extend(map(int, words[:width]))
            places.append(numerals[words[width]])
            action.append(
                actions.setdefault(words[-1], len(actions)) if len(words) > width + 1 else 0
            )
            line.append(lines.number)
        if len(line) < counts[-1]:
            raise InputError(f"it ends after {len(line):,} of its {counts[-1]:,} entries")
    table = np.asarray(indices).reshape(-1, width).T
    limits = np.array([counts[0], counts[1], counts[0]] if width == 3 else [counts[0]] * width)
    for k in np.flatnonzero(((table < 0) | (table >= limits[:, None])).any(axis=0))[:1].tolist():
        raise InputError(f"{path}: line {line[k]}: there is no such state or choice")
    names = [name.decode(errors="replace") for name in actions]
    found = np.asarray(places), np.asarray(action), names, np.asarray(line)
    return _Matrix(counts, table, *found, lines.comments)


def _beside(path: Path, kind: str) -> list[Path]:
    """MODEL.kind, and for rewards MODEL1.kind, MODEL2.kind and so on, as PRISM numbers them."""
    packed = "|".join(map(re.escape, PACKERS))
    stem = re.sub(rf"(?i)\.tra({packed})?$", "", path.name)
    pattern = re.compile(
        rf"{re.escape(stem)}([0-9]{{0,{4 * kind.endswith('rew')}}})(?i:\.{kind}({packed})?)"
    )
    names = sorted(os.listdir(path.parent))
    found: dict[int, Path] = {}
    for match in filter(None, map(pattern.fullmatch, names)):
        if not match[1] or not any(
            n.lower().startswith(f"{stem}{match[1]}.tra".lower()) for n in names
        ):
            found.setdefault(int(match[1] or -1), path.with_name(match[0]))
    return [found[number] for number in sorted(found)]


def read_explicit(given: FilePath) -> Mdp:
    path, numerals = Path(given), Numerals(table := NumberTable(printed=True))
    moves = _read_matrix(given, numerals)
    size, is_chain = moves.counts[0], len(moves.counts) == 2
    if not size:
        raise InputError(f"{given}: has no states")
    # A state with no line gets a loop, which comes after the lines.
    stuck = np.flatnonzero(np.bincount(moves.indices[0], minlength=size) == 0)
    state, successor = (np.append(moves.indices[k], stuck) for k in (0, -1))
    choice = np.append(moves.indices[1] * (not is_chain), 0 * stuck)
    order = np.lexsort((successor, choice, state))
    state, choice, successor = state[order], choice[order], successor[order]
    action = np.append(moves.action, 0 * stuck)[order]
    first = run_starts(state, choice)
    if not is_chain and (listed := len(first) - 1 - len(stuck)) != moves.counts[1]:
        raise InputError(
            f"{given}: has {listed:,} choices, not the {moves.counts[1]:,} of its first line"
        )
    is_even = np.minimum.reduceat(action, first[:-1]) == np.maximum.reduceat(action, first[:-1])
    amounts = _rewards(path, numerals, moves, np.array([state, choice, successor]))
    probability = np.append(moves.places, np.ones_like(stuck))[order]
    rows = Rows(
        state[first[:-1]], action[first[:-1]] * is_even, first, successor, probability, amounts
    )
    labels = next((_read_labels(file, size) for file in _beside(path, "lab")), {})
    notes = []
    if "init" not in labels:
        if hint := case_hint("init", labels):
            raise InputError(f"{given}: no .lab file names an initial state{hint}")
        labels["init"] = np.arange(size) == 0
        notes.append("No .lab file names an initial state, so it is state 0.")
    if len(stuck):
        labels["deadlock"] = labels.get("deadlock", False) | np.isin(np.arange(size), stuck)
    scope = next((_read_states(file, size) for file in _beside(path, "sta")), None)
    with located(given):
        return from_listing(
            moves.actions,
            rows,
            table,
            labels,
            lambda edge: f"line {moves.line[order[edge]]}",
            scope,
            notes,
        )


def _rewards(path: Path, numerals: Numerals, moves: _Matrix, edges: Array) -> dict[str, Array]:
    """By edge. A state file and a transition file add up if they have one name, or one number."""
    size, (state, choice, successor) = moves.counts[0], edges
    first = np.append(0, np.cumsum(np.maximum.reduceat(choice, run_starts(state)[:-1]) + 1))
    keys = (first[state] + choice) * size + successor
    files = [(file, kind) for kind in ("srew", "trew") for file in _beside(path, kind)]
    stem = len(path.name.lower().rpartition(".tra")[0])
    numbered = sorted((int(f.name[stem:].partition(".")[0] or 1), kind, f) for f, kind in files)
    for expected, (number, same) in enumerate(groupby(numbered, lambda entry: entry[0]), 1):
        if number != expected:
            raise InputError(f"{next(same)[2]}: no reward file beside it has the number {expected}")
    with located(path):
        check_amounts(numbered[-1][0] if numbered else 0, len(state))
    read = [(n, kind, f, _read_matrix(f, numerals, kind == "srew")) for n, kind, f in numbered]
    titles = [_TITLE.search(found.comments) for *_, found in read]
    amounts: dict[str, Array] = {}
    sources: dict[tuple[str, int | str], Path] = {}
    for (number, kind, file, found), title in zip(read, titles, strict=True):
        if found.counts[:-1] != (moves.counts[:1] if kind == "srew" else moves.counts[:-1]):
            raise InputError(f"{file}: its first line does not fit that of {path.name}")
        if kind == "srew":
            wanted, listed = state, found.indices[0]
        else:
            here, there = found.indices[0], found.indices[-1]
            picked = first[here] + (found.indices[1] if len(found.indices) == 3 else 0)
            wanted, listed = keys, np.where(picked < first[here + 1], picked * size + there, -1)
        order = np.argsort(listed, kind="stable")
        is_wrong = ~np.isin(listed[order], wanted) | (np.diff(listed[order], prepend=-1) == 0)
        for k in order[is_wrong][:1].tolist():
            raise InputError(
                f"{file}: line {found.line[k]}: is listed twice, or is not in {path.name}"
            )
        spot = np.searchsorted(listed[order], wanted)
        is_listed = np.append(listed[order], -1)[spot] == wanted
        places = np.append(found.places[order], 0)[spot] * is_listed
        title = title or next(
            (t for t, r in zip(titles, read, strict=True) if t and r[0] == number), None
        )
        name = title[1] if title else str(number) if number > 1 else REWARD
        for key in (number, name):
            if (other := sources.setdefault((kind, key), file)) != file:
                raise InputError(f"{file}: is for the same reward as {other.name}; keep only one")
        amounts[name] = (
            numerals.table.combined(np.add, amounts[name], places) if name in amounts else places
        )
    return amounts


def _read_labels(path: Path, size: int) -> dict[str, Array]:
    with _reading(path) as lines:
        next(iter(lines), None)
        text = lines.text.decode(errors="replace")
        names = {int(number): name for number, name in _LABEL.findall(text)}
        if not names or _LABEL.sub("", text).strip():
            raise InputError('expected the labels\' names, as in 0="init" 1="deadlock"')
        check_labels(len(names), size)
        labels = {name: np.zeros(size, bool) for name in names.values()}
        for _ in lines:
            head, marks = lines.text.split(b":")
            if not 0 <= (state := int(head)) < size:
                raise InputError(f"there is no state {bare_excerpt(state)}")
            for mark in marks.split():
                labels[names[int(mark)]][state] = True
    return labels


def _read_states(path: Path, size: int) -> "Scope":
    from ..prism.scope import LEAST_INT, MOST_INT, Scope

    values, scope, truths = array("q"), Scope(), {b"false": 0, b"true": 1}
    with _reading(path) as lines:
        names = b"".join(next(iter(lines), [])).decode().strip("()").split(",")
        are_bools = []
        for state, words in enumerate(lines):
            head, _, rest = b"".join(words).lower().partition(b":")
            if int(head) != state or len(row := rest.strip(b"()").split(b",")) != len(names):
                raise InputError(f"expected state {state}, with {len(names)} values")
            are_bools = are_bools or [cell in truths for cell in row]
            values.extend(truths[c] if b else int(c) for c, b in zip(row, are_bools, strict=True))
        if len(values) != size * len(names) or min(values) < LEAST_INT or max(values) > MOST_INT:
            raise InputError(f"expected {size:,} states, with values of 32 bits")
        columns = np.asarray(values).reshape(size, -1).T
        variables = [
            scope.layout.add(name, "bool", 0, 1)
            if is_bool
            else scope.layout.add(name, "int", int(column.min()), int(column.max()))
            for name, is_bool, column in zip(names, are_bools, columns, strict=True)
        ]
        scope.words = np.zeros((scope.layout.width, size), np.int64)
        for variable, column in zip(variables, columns, strict=True):
            scope.declare(variable.name, variable)
            scope.words[variable.word] += (column - variable.low) << variable.shift
        if np.unique(scope.words, axis=1).shape[1] < size:
            raise InputError("two states have the same values")
    return scope
