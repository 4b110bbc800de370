"""Storm's DRN format: a header, then each state with its actions and their successors."""

import re
from array import array
from collections.abc import Iterator
from itertools import takewhile
from typing import Any

import numpy as np

from ..errors import InputError, excerpt, located
from ..files import FilePath
from ..numbers import Array
from ..run import Run
from ..sparse import run_numbers
from .building import Rows, check_amounts, check_size
from .floats import NumberTable
from .listed import Numerals, from_listing, lines_of, other_type
from .model import REWARD, Mdp, check_labels

Lines = Iterator[tuple[int, bytes]]
MAX_NAMES_LENGTH = 50_000
_KEYS = ("type", "value_type", "parameters", "reward_models", "nr_states", "nr_choices")
_REWARDS = re.compile(rb"\s*(?:\[([^\]]*)\])?(.*)", re.S)
_WORDS = re.compile(r'"([^"]*)"|(\S+)')


def read_drn(path: FilePath, run: Run) -> Mdp:
    with located(path):
        lines = enumerate(lines_of(path), 1)
        header = _header(lines)
        if len(names := _words(header.get("reward_models", ""))) > len(set(names)):
            raise InputError("two of its @reward_models have the same name")
        body = _Body(NumberTable(printed=header.get("value_type") != "rational"), len(names))
        body.read(lines, run, int(header["nr_states"]) or 1)
        del lines
        return body.model(header, names)


def _first_word(text: bytes) -> tuple[bytes, bytes]:
    """And the rest."""
    parts = text.split(None, 1)
    return (parts[0], parts[1]) if len(parts) == 2 else (text.strip(), b"")


def _words(text: str) -> list[str]:
    """Up to a comment."""
    found = list(takewhile(lambda word: not word[1].startswith("//"), _WORDS.findall(text)))
    for bare in (bare for _, bare in found if bare.startswith("[")):
        raise InputError(f"{excerpt(bare)} is not understood: rewards come first, as in [1, 0]")
    return [quoted or bare for quoted, bare in found]


def _header(lines: Lines) -> dict[str, str]:
    header: dict[str, str] = {}
    key = ""
    for number, raw in lines:
        if not (line := raw.decode(errors="replace").strip()) or line.startswith("//"):
            continue
        if line.lower() == "@model":
            break
        if match := re.fullmatch(r"@(\w+)\s*:?(.*)", line):
            key, line = match[1].lower(), match[2].strip()
        if key not in _KEYS:
            raise InputError(f"line {number}: {excerpt(key or line)} is not part of a DRN header")
        value = f"{header.get(key, '')} {line}".strip()
        header[key] = value = value.lower() if key == "value_type" else value
        if key == "reward_models" and len(value) > MAX_NAMES_LENGTH:
            raise InputError(f"line {number}: is past the limit of {MAX_NAMES_LENGTH:,} characters")
        if key == "type" and value.upper() not in ("", "DTMC", "MDP"):
            raise InputError(f"line {number}: {other_type(excerpt(value))}")
        if value and (
            key == "parameters" or (key == "value_type" and value not in ("double", "rational"))
        ):
            kind = "parameters" if key == "parameters" else f"{excerpt(value)} values"
            raise InputError(f"line {number}: a model with {kind} is not supported")
        if key.startswith("nr_") and not re.fullmatch(r"[0-9]{0,18}", value):
            raise InputError(f"line {number}: {excerpt(value)} is not a count")
    else:
        raise InputError("has no line @model")
    for key in ("type", "nr_states"):
        if not header.get(key):
            raise InputError(f"its header lacks @{key}")
    check_size(int(header["nr_states"]), int(header.get("nr_choices") or 0))
    return header


class _Body:
    """What follows a state's or an action's number often repeats, so each form is read once."""

    def __init__(self, table: NumberTable, rewards: int) -> None:
        self.table, self._numerals, self._rewards = table, Numerals(table), rewards
        self._successor, self._probability = array("q"), array("q")
        self._first_edge, self._action_form, self._action_line = array("q"), array("q"), array("q")
        self._first_choice, self._state_form, self._state_line = array("q"), array("q"), array("q")
        self._state_edge = array("q")
        self._states: list[tuple[list[int], list[str]]] = []
        self._actions: list[tuple[list[int], str]] = []

    def read(self, lines: Lines, run: Run, expected: int) -> None:
        successor, probability, numerals = self._successor, self._probability, self._numerals
        state_forms: dict[bytes, int] = {}
        action_forms: dict[bytes, int] = {}
        number, line = 0, b""
        try:
            for number, line in lines:
                head, _, rest = line.strip().partition(b" ")
                if head.isdigit() and rest[:1] == b":":
                    successor.append(int(head))
                    probability.append(numerals[rest[1:]])
                    continue
                if head != b"action" and head != b"state":
                    head, rest = _first_word(line)
                    head = head.lower()
                if head == b"action":
                    if (form := action_forms.get(rest)) is None:
                        form = action_forms[rest] = self._action(rest)
                    self._action_form.append(form)
                    self._first_edge.append(len(successor))
                    self._action_line.append(number)
                elif head == b"state":
                    state, rest = _first_word(rest)
                    if state != b"%d" % len(self._state_form):
                        raise InputError(f"expected state {len(self._state_form)}")
                    if (form := state_forms.get(rest)) is None:
                        form = state_forms[rest] = self._state(rest)
                    self._state_form.append(form)
                    self._first_choice.append(len(self._first_edge))
                    self._state_line.append(number)
                    self._state_edge.append(len(successor))
                    if not (done := len(self._state_form)) % 1024:
                        check_size(done, len(successor))
                        run.check_time()
                        run.progress(lambda done=done: done / expected, "of the states read")
                elif head and not head.startswith(b"//"):
                    head, _, rest = line.partition(b":")
                    successor.append(int(head))
                    probability.append(numerals[rest])
        except InputError as error:
            raise InputError(f"line {number}: {error}") from None
        except (ValueError, OverflowError):
            shown = excerpt(line.decode(errors="replace").strip())
            raise InputError(
                f"line {number}: {shown} is not a state, an action or a successor"
            ) from None

    def _amounts(self, text: bytes) -> tuple[list[int], list[str]]:
        match: Any = _REWARDS.fullmatch(text)
        places = [self._numerals[part] for part in match[1].split(b",")] if match[1] else []
        if places and not self._rewards:
            self._rewards = 1
        if places and len(places) != self._rewards:
            raise InputError(f"expected {self._rewards} rewards, not {len(places)}")
        return places, _words(match[2].decode(errors="replace"))

    def _state(self, text: bytes) -> int:
        self._states.append(self._amounts(text))
        return len(self._states) - 1

    def _action(self, text: bytes) -> int:
        name, bracket, rest = text.partition(b"[")
        places, others = self._amounts(bracket + rest)
        if others:
            raise InputError(f"{excerpt(others[0])} follows an action's rewards")
        label = name.decode(errors="replace").strip()
        self._actions.append((places, "" if label.upper() == "__NOLABEL__" else label))
        return len(self._actions) - 1

    def model(self, header: dict[str, str], names: list[str]) -> Mdp:
        state_form, action_form = np.asarray(self._state_form), np.asarray(self._action_form)
        first_choice = np.append(self._first_choice, len(action_form)).astype(np.intp)
        first_edge = np.append(self._first_edge, len(self._successor)).astype(np.intp)
        successor, size = np.asarray(self._successor), len(state_form)
        for key, found in (("nr_states", size), ("nr_choices", len(action_form))):
            if not found:
                raise InputError(f"lists no {key[3:]}")
            if int(header.get(key) or found) != found:
                raise InputError(
                    f"lists {found:,} {key[3:]}, but its header says {header.get(key)}"
                )
        if first_choice[0] or first_edge[0]:
            raise InputError(
                f"line {self._action_line[0]}: what comes first must be a state, then an action"
            )

        def where(edge: int) -> str:
            return f"line {self._action_line[np.searchsorted(first_edge, edge, 'right') - 1]}"

        counts, is_chain = np.diff(first_choice), header["type"].upper() == "DTMC"
        for is_wrong, lines, message in (
            (counts == 0, self._state_line, "the state has no action"),
            (
                first_edge[first_choice[:-1]] != self._state_edge,
                self._state_line,
                "a successor comes before the state's first action",
            ),
            ((counts > 1) & is_chain, self._state_line, "a state of a DTMC has several actions"),
            (np.diff(first_edge) == 0, self._action_line, "the action has no successor"),
        ):
            if is_wrong.any():
                raise InputError(f"line {lines[is_wrong.argmax()]}: {message}")
        for edge in np.flatnonzero((successor < 0) | (successor >= size))[:1].tolist():
            raise InputError(f"{where(edge)}: there is no state {successor[edge]}")
        check_size(size, len(successor))
        check_amounts(self._rewards, len(successor))
        owner, amounts = run_numbers(first_choice), {}
        for k, name in enumerate(names or [REWARD] * self._rewards):
            of_state, of_action = _column(self._states, k), _column(self._actions, k)
            amounts[name] = self.table.combined(
                np.add, of_state[state_form][owner], of_action[action_form]
            )
        marks: dict[str, list[int]] = {}
        for form, (_, words) in enumerate(self._states):
            for word in words:
                marks.setdefault(word, []).append(form)
        check_labels(len(marks), size)
        labels = {word: np.isin(state_form, forms) for word, forms in marks.items()}
        actions = {name: None for _, name in self._actions}
        number = {name: k for k, name in enumerate(actions)}
        action = np.array([number[name] for _, name in self._actions])[action_form]
        rows = Rows(owner, action, first_edge, successor, np.asarray(self._probability), amounts)
        return from_listing(list(actions), rows, self.table, labels, where)


def _column(forms: list[Any], k: int) -> Array:
    return np.array([places[k] if places else 0 for places, _ in forms], np.intp)
