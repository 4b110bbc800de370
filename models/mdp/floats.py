"""Reading floats as the simple numbers that they stand for. docs/mdp-models.md has the rules."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import InputError
from ..numbers import Array, Rational, exact_array, format_rounded, rational

_FLOATS = (float, np.floating)


def given_number(value: Any) -> Any:
    """An exact number, or a finite float that is yet to be interpreted."""
    if type(value) in (int, Rational):
        return value
    if isinstance(value, (bool, np.bool_)):
        raise InputError(f"expected a number, not {value}")
    if isinstance(value, _FLOATS) and math.isfinite(value):
        return value
    return rational(value)


def simple_number(value: Any) -> Rational:
    """A number from Python, with 0.9 read as 9/10."""
    table = NumberTable()
    (index,) = table.add([given_number(value)])
    return table.values[index]


def _simple_fractions(values: Array) -> tuple[Array, Array]:
    """Numerators and denominators as floats. The denominator is 0 where none is simple."""
    is_double, size = values.dtype == np.float64, np.abs(values.astype(float))
    largest, digits = (1e6, 1e9) if is_double else (100, 1e5)
    tolerance = 2 * float(np.finfo(values.dtype).eps) * np.maximum(size, 1)
    top, bottom = np.zeros((2, len(size)))
    whole = size == np.floor(size)
    top[whole], bottom[whole] = size[whole], 1
    for power in 10.0 ** np.arange(1, 23):
        scaled = np.rint(size * power)
        fits = (bottom == 0) & (scaled < digits) & ((scaled / power).astype(values.dtype) == size)
        top[fits], bottom[fits] = scaled[fits], power
    # The convergents of a continued fraction, for the values that are left.
    left = np.flatnonzero(bottom == 0)
    rest, ones = size[left], np.ones(len(left))
    older, newer = np.array([0 * ones, ones]), np.array([ones, 0 * ones])
    while len(left):
        older, newer = newer, np.floor(rest) * newer + older
        small = newer[1] <= largest
        fits = (
            small & (newer[0] > 0) & (np.abs(newer[0] / newer[1] - size[left]) <= tolerance[left])
        )
        top[left[fits]], bottom[left[fits]] = newer[:, fits]
        going = small & ~fits
        left, older, newer, rest = (
            left[going],
            older[:, going],
            newer[:, going],
            1 / (rest[going] % 1),
        )
    return np.copysign(top, values), bottom


class NumberTable:
    """Collects exact numbers, and remembers what it assumed about floats."""

    def __init__(self) -> None:
        self.values: list[Rational] = [Rational(0), Rational(1)]
        self._rounding: dict[int, float] = {}
        self._snapped: list[tuple[Any, Rational]] = []
        self._mended: list[Rational] = []

    def put(self, value: Rational) -> int:
        self.values.append(value)
        return len(self.values) - 1

    def add(self, values: Any) -> Array:
        """The places in the table of a flat array of finite floats or exact numbers."""
        if getattr(values, "dtype", np.dtype(object)).kind == "f":
            return self._add_floats(values)
        # Repeats are found by identity, as hashing a rational is slow.
        known: dict[int, int] = {}
        floats: dict[type, list[int]] = {}
        for k, value in enumerate(values := list(values)):
            if isinstance(value, _FLOATS):
                floats.setdefault(type(value), []).append(k)
            elif id(value) not in known:
                known[id(value)] = self.put(value if type(value) is Rational else rational(value))
        places = np.array([known.get(id(value), 0) for value in values], np.intp)
        for which in floats.values():
            places[which] = self._add_floats(np.array([values[k] for k in which]))
        return places

    @np.errstate(all="ignore")
    def _add_floats(self, values: Array) -> Array:
        distinct, places = np.unique(
            values.astype(float) if values.itemsize > 8 else values, return_inverse=True
        )
        exact, first = exact_array(distinct.astype(float)), len(self.values)
        top, bottom = _simple_fractions(distinct)
        for k in np.flatnonzero(bottom > 1):
            if (simple := Rational(int(top[k]), int(bottom[k]))) != exact[k]:
                self._snapped.append((distinct[k], simple))
                exact[k] = simple
        self.values += exact.tolist()
        # Float32 data is often widened on the way, and keeps its coarser rounding.
        coarse = distinct.itemsize > 4 and (distinct.astype(np.float32) == distinct).all()
        rounding = float(np.finfo(np.float32 if coarse else distinct.dtype).eps)
        self._rounding |= dict.fromkeys(range(first, len(self.values)), rounding)
        return first + places

    def allowance(self, places: Array) -> float:
        """How far the sum of these numbers may be off through the rounding of floats."""
        return 2 * max(self._rounding.get(k, 0) for k in places.tolist()) * (len(places) + 1)

    def distributions(self, places: Array, first: Array, where: Callable[[int], str]) -> Array:
        """Insist that each run places[first[k]:first[k + 1]] is a distribution, and mend floats.

        `where` names the position of an entry.
        """
        places, table = places.copy(), np.array(self.values, object)
        for k in np.flatnonzero((table < 0)[places])[:1].tolist():
            raise InputError(
                f"{where(k)}: the probability {_short(self.values[places[k]])} is negative"
            )
        totals = np.add.reduceat(table[places], first[:-1])
        for row in np.flatnonzero(totals != 1).tolist():
            run, miss = places[first[row] : first[row + 1]], 1 - totals[row]
            largest = table[run].argmax()
            if abs(miss) > min(self.allowance(run), table[run[largest]] / 64):
                raise InputError(
                    f"{where(first[row])}: the probabilities sum to {_short(totals[row])}, not 1"
                    + ("; a fraction such as 1/3 is read exactly" if abs(miss) < 0.02 else "")
                )
            run[largest] = self.put(table[run[largest]] + miss)
            self._mended.append(abs(miss))
        return places

    def notes(self, subject: str) -> tuple[str, ...]:
        notes = []
        if self._snapped:
            given, read = max(self._snapped, key=lambda pair: len(str(pair[0])))
            notes.append(
                f"Floats in {subject} are read as the simple fractions that they stand for, "
                f"such as {read} for {given!s} ({len(self._snapped):,} in all)."
            )
        if self._mended:
            notes.append(
                f"Where floats in {subject} miss a sum of 1 by rounding, the largest takes up the "
                f"difference (rows: {len(self._mended):,}; most: {float(max(self._mended)):.2g})."
            )
        return tuple(notes)


def _short(value: Rational) -> str:
    text = format_rounded(value, digits=20)
    return str(value) if len(str(value)) < len(text) or text == "1" else text
