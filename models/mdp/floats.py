"""Reading floats and rounded decimals as what they stand for. docs/mdp-models.md has the rules."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..errors import InputError
from ..numbers import Array, Rational, each, exact_array, format_rounded, rational
from ..sparse import blocks, distinct, distinct_runs, once_each, runs_of, shared
from .table import Table

AT_ONCE = 1 << 16
LEAST_DIGITS, USUAL_DIGITS, MOST_DIGITS = 6, 10, 14
"""A row printed with fewer than the least is taken to have had the usual, and zeros dropped."""
_FLOATS = (float, np.floating)
_POWERS = np.array([float(10**k) for k in range(23)])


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
    return table[index]


def _simple_fractions(values: Array) -> tuple[Array, Array]:
    """Numerators and denominators as floats. The denominator is 0 where none is simple."""
    is_double, size = values.dtype == np.float64, np.abs(values.astype(float))
    largest, digits = (1e6, 1e9) if is_double else (100, 1e5)
    tolerance = 2 * float(np.finfo(values.dtype).eps) * np.maximum(size, 1)
    top, bottom = np.zeros((2, len(size)))
    whole = size == np.floor(size)
    top[whole], bottom[whole] = size[whole], 1
    # If any decimal that is short enough rounds to it, so does the longest.
    power = _POWERS[np.maximum(np.searchsorted(_POWERS, (digits - 0.5) / size) - 1, 0)]
    scaled = np.rint(size * power)
    fits = ~whole & (scaled < digits) & ((scaled / power).astype(values.dtype) == size)
    top[fits], bottom[fits] = scaled[fits], power[fits]
    # The convergents of a continued fraction, for the values that are left.
    left: Any = np.flatnonzero(bottom == 0)
    size, tolerance = size[left], tolerance[left]
    rest, above, below, older_above, older_below = size, *np.outer([1, 0, 0, 1], np.ones(len(left)))
    while len(left):
        quotient = np.floor(rest)
        above, older_above = quotient * above + older_above, above
        below, older_below = quotient * below + older_below, below
        rest, small = 1 / (rest - quotient), below <= largest
        fits = np.flatnonzero(small & (above > 0) & (np.abs(above / below - size) <= tolerance))
        top[left[fits]], bottom[left[fits]], small[fits] = above[fits], below[fits], False
        below[fits] = np.nan
        if 2 * np.count_nonzero(small) <= len(left):
            going = np.flatnonzero(small)
            state = (left, size, tolerance, rest, above, below, older_above, older_below)
            left, size, tolerance, rest, above, below, older_above, older_below = (
                a[going] for a in state
            )
    return np.copysign(top, values), bottom


class NumberTable(Table):
    """Collects exact numbers, and remembers what it assumed about floats and printed decimals."""

    def __init__(self, printed: bool = False) -> None:
        """If `printed`, its decimals may have been rounded by the program that wrote them."""
        super().__init__()
        self._is_printed = printed
        self._roundings = [(0, 0.0)]
        """From each of these places on, the machine epsilon of the floats that were given."""
        self._snapped: dict[tuple[Any, int], int] = {}
        """By a float and the array that it came in, the place of its fraction."""
        self._mended_rows, self._worst_miss = 0, 0.0

    def add(self, values: Any) -> Array:
        """The places in the table of a flat array of finite floats or exact numbers."""
        kind = getattr(values, "dtype", np.dtype(object)).kind
        if kind == "f":
            return self._add_floats(values)
        if kind in "iu":
            few, places = np.unique(values, return_inverse=True)
            return self.extend(exact_array(few))[places]
        few, places = shared(np.fromiter(values, object))
        found, kinds = np.empty(len(few), np.intp), each(type, few)
        for kind in set(kinds):
            which = np.flatnonzero([other is kind for other in kinds])
            if issubclass(kind, _FLOATS):
                found[which] = self._add_floats(few[which].astype(kind))
            else:
                exact = few[which] if kind is Rational else each(rational, few[which])
                found[which] = self.extend(exact)
        return found[places]

    @np.errstate(all="ignore")
    def _add_floats(self, values: Array) -> Array:
        values = values.astype(float) if values.itemsize > 8 else values
        first, places = self.size, np.empty(len(values), np.intp)
        for start in range(0, len(values), AT_ONCE):
            samples, like = distinct((part := values[start : start + AT_ONCE]).astype(float))
            found = self.extend_floats(few := part[samples])
            top, bottom = _simple_fractions(few)
            for k in np.flatnonzero(bottom > 1).tolist():
                found[k] = self._simple_place(few[k], int(top[k]), int(bottom[k])) or found[k]
            places[start : start + AT_ONCE] = found[like]
        # Float32 data is often widened on the way, and keeps its coarser rounding.
        coarse = values.itemsize > 4 and (values.astype(np.float32) == values).all()
        rounding = float(np.finfo(np.float32 if coarse else values.dtype).eps)
        self._roundings += [(first, rounding), (self.size, 0.0)]
        return places

    def _simple_place(self, given: Any, top: int, bottom: int) -> int:
        """0 if the float is that very fraction."""
        if (key := (given, len(self._roundings))) not in self._snapped:
            if (simple := Rational(top, bottom)) == float(given):
                return 0
            self._snapped[key] = self.extend(np.array([simple], object))[0]
        return self._snapped[key]

    def allowances(self, places: Array, first: Array) -> Array:
        """How far the sum of each run of these numbers may be off through rounding."""
        if self._is_printed:
            digits = np.maximum.reduceat(once_each(_digits, self[places]), first[:-1])
            largest = np.maximum.reduceat(self.floats(places), first[:-1])
            zeros = np.searchsorted(-1 / _POWERS[1:], -largest)
            digits = digits + zeros * (digits > 0)
            kept = np.where(digits < LEAST_DIGITS, USUAL_DIGITS, np.minimum(digits, MOST_DIGITS))
            return np.diff(first) * 0.5 / 10.0**kept
        starts, roundings = zip(*self._roundings, strict=True)
        rounding = np.array(roundings)[np.searchsorted(starts, places, "right") - 1]
        return 2 * np.maximum.reduceat(rounding, first[:-1]) * (np.diff(first) + 1)

    def distributions(self, places: Array, first: Array, where: Callable[[int], str]) -> Array:
        """Insist that each run places[first[k]:first[k + 1]] is a distribution, and mend rounding.

        `where` names the position of an entry.
        """
        for k in np.flatnonzero(self.floats(places) < 0)[:1].tolist():
            raise InputError(f"{where(k)}: the probability {_short(self[places[k]])} is negative")
        places = places.copy()
        for start, stop in blocks(first, AT_ONCE):
            part, runs = places[first[start] : first[stop]], first[start : stop + 1] - first[start]
            samples, like = distinct_runs(runs, [part])
            entries, inner = runs_of(runs, samples)
            mended, misses, is_wrong = self._mended(part[entries], inner)
            for row in np.flatnonzero(is_wrong[like])[:1].tolist():
                total = self[part[runs[row] : runs[row + 1]]].sum()
                position = where(int(first[start + row]))
                raise InputError(
                    f"{position}: the probabilities sum to {_short(total)}, not 1"
                    + ("; a fraction such as 1/3 is read exactly" if abs(total - 1) < 0.02 else "")
                )
            if misses.any():
                part[:] = mended[runs_of(inner, like)[0]]
                self._mended_rows += np.count_nonzero(misses[like])
                self._worst_miss = max(self._worst_miss, np.abs(misses).max())
        return places

    @np.errstate(all="ignore")
    def _mended(self, places: Array, first: Array) -> tuple[Array, Array, Array]:
        """The places once each run sums to 1, what each missed, and whether that is too much."""
        floats, starts = self.floats(places), first[:-1]
        is_largest = floats == np.repeat(np.maximum.reduceat(floats, starts), np.diff(first))
        largest = np.minimum.reduceat(np.where(is_largest, np.arange(first[-1]), first[-1]), starts)
        misses, is_exact = _float_misses(floats, first)
        is_exact &= np.logical_and.reduceat(self.is_float(places), starts)
        mended, quick = places.copy(), is_exact & (misses != 0)
        mended[largest[quick]] = self.extend_floats(
            *_two_sum(floats[largest[quick]], misses[quick])
        )
        if len(slow := np.flatnonzero(~is_exact)):
            entries, inner = runs_of(first, slow)
            missed = 1 - np.add.reduceat(self.peek(places[entries]), inner[:-1])
            misses[slow], slow, missed = 0, slow[missed != 0], missed[missed != 0]
            misses[slow] = self.floats(self.extend(missed))
            mended[largest[slow]] = self.extend(self[places[largest[slow]]] + missed)
        allowed = (
            np.minimum(self.allowances(places, first), floats[largest] / 64) if misses.any() else 0
        )
        return mended, misses, np.abs(misses) > allowed

    def notes(self, subject: str) -> tuple[str, ...]:
        notes = []
        if self._snapped:
            key = max(self._snapped, key=lambda key: (len(str(key[0])), -key[1], -key[0]))
            given, read = key[0], self[self._snapped[key]]
            notes.append(
                f"Floats in {subject} are read as the simple fractions that they stand for, "
                f"such as {read} for {given!s} ({len(self._snapped):,} in all)."
            )
        if self._mended_rows:
            cause = (
                f"decimals in {subject} miss a sum of 1 by no more than their printing precision"
                if self._is_printed
                else f"floats in {subject} miss a sum of 1 by rounding"
            )
            notes.append(
                f"Where {cause}, the largest takes up the difference "
                f"(rows: {self._mended_rows:,}; most: {self._worst_miss:.2g})."
            )
        return tuple(notes)


def _two_sum(left: Array, right: Array) -> tuple[Array, Array]:
    """The rounded sums, and exactly what the rounding lost (Knuth)."""
    total = left + right
    moved = total - left
    return total, (left - (total - moved)) + (right - moved)


def _float_misses(floats: Array, first: Array) -> tuple[Array, Array]:
    """1 less the sum of each run, and whether that is exact.

    Each float is cut into two parts of 40 bits, and fewer than 2¹² such parts add up exactly.
    """
    high = np.floor(floats * 2.0**40) / 2.0**40
    low, starts = floats - high, first[:-1]
    fits = np.logical_and.reduceat((low * 2.0**80 % 1 == 0) & (floats <= 2), starts)
    misses, lost = _two_sum(1 - np.add.reduceat(high, starts), -np.add.reduceat(low, starts))
    return misses, fits & (lost == 0) & (np.diff(first) < 1 << 12)


def _digits(values: Array) -> Array:
    """How many significant digits each has as a decimal, or 0 if it is not a short one."""
    scaled = values * Rational(10) ** 60
    return np.array([len(str(v).rstrip("0")) if v.denominator == 1 else 0 for v in scaled])


def _short(value: Rational) -> str:
    text = format_rounded(value, digits=20)
    if text == "1":
        return f"1 {'+' if value > 1 else '-'} {format_rounded(abs(value - 1))}"
    return min(text, str(value), key=len)
