"""Typed expressions, and their exact values in many states at once.

An int is an int64 if it surely fits one, and otherwise a Python integer. A double is a rational.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np
from lark import Token

from ..errors import InputError
from ..numbers import Array, Rational, each, exact_array
from ..sparse import distinct
from .powers import MAX_BITS, Undefined, logarithm, power
from .syntax import fault

BOOL, INT, DOUBLE = "bool", "int", "double"
_WORD_BITS = 62
_POWER_BITS = 1024
"""What a long power counts as. Its true length is limited when it is worked out."""


@dataclass(eq=False, slots=True)
class Term:
    kind: str
    bits: int = 1
    """A bound on the length of its values."""
    op: str = ""
    operands: Sequence["Term"] = ()
    token: Any = None
    value: Array | None = None
    """Its one value, if it is constant."""
    leaves: frozenset["Term"] = frozenset()
    """The variables and labels that it reads."""
    may_fail: bool = False
    apply: Callable[..., Array] | None = field(default=None, repr=False)


def leaf(kind: str, bits: int = 1) -> Term:
    term = Term(kind, bits)
    term.leaves = frozenset([term])
    return term


def constant(value: Any, kind: str) -> Term:
    value = {BOOL: bool, INT: int, DOUBLE: Rational}[kind](value)
    bits = value.numerator.bit_length() + value.denominator.bit_length() - 1
    storage = bool if kind == BOOL else np.int64 if kind == INT and bits <= _WORD_BITS else object
    return Term(kind, bits, value=np.array([value], storage))


class Frame:
    """Some states. `read` gives a leaf's value in each, and `name` describes one."""

    def __init__(
        self, size: int, read: Callable[[Term], Array], name: Callable[[int], str]
    ) -> None:
        self.size, self._read, self.name = size, read, name
        self._known: dict[Term, Array] = {}
        self._is_few = False

    def among(self, states: Array) -> "Frame":
        return Frame(len(states), lambda t: self.values(t)[states], lambda k: self.name(states[k]))

    def values(self, term: Term) -> Array:
        found = self.compact(term)
        return found if len(found) == self.size else np.repeat(found, self.size)

    def compact(self, term: Term) -> Array:
        """The same, or a single entry for all the states."""
        if term.value is not None:
            return term.value
        if (found := self._known.get(term)) is None:
            found = self._known[term] = self._work_out(term)
        return found

    def few(self, term: Term) -> tuple[Array, Array]:
        """Its values, and each state's place among them. Rationals are slow, and often repeat."""
        samples, like = np.arange(min(self.size, 1)), np.zeros(self.size, np.int64)
        for read in term.leaves:
            samples, like = distinct((like << 32) + self.values(read))
        inner = self.among(samples)
        inner._is_few = True
        return inner.values(term), like

    def _work_out(self, term: Term) -> Array:
        if term.apply is None:
            return self._read(term)
        if (
            self.size > 64
            and not self._is_few
            and any(t.kind == DOUBLE for t in (term, *term.operands))
        ):
            values, like = self.few(term)
            return values[like]
        if term.op == "?" and term.may_fail:
            test, found = self.values(term.operands[0]), np.empty(self.size, _storage(term))
            for branch, taken in zip(term.operands[1:], (test, ~test), strict=True):
                if taken.any():  # This frame remembers what its terms share.
                    frame = self if taken.all() else self.among(np.flatnonzero(taken))
                    found[taken] = frame.values(branch)
            return found
        operands = [self.compact(operand) for operand in term.operands]
        if term.bits > _WORD_BITS or term.kind == DOUBLE:
            operands = [x if x.dtype == bool else x.astype(object) for x in operands]
        try:
            found = term.apply(*operands)
        except Undefined as error:
            raise self._located(term, operands, error) from None
        return found.astype(_storage(term), copy=False)

    def _located(self, term: Term, operands: list[Array], error: Undefined) -> InputError:
        """Bisect for the first state that fails."""
        apply: Any = term.apply
        columns, start, stop = np.broadcast_arrays(*operands), 0, max(map(len, operands))
        while start < stop:
            middle = (start + stop + 1) // 2
            try:
                apply(*(column[start:middle] for column in columns))
                start = middle
            except Undefined as earlier:
                error, stop = earlier, middle if middle - start > 1 else start
        return fault(term.token, f"{error}{self.name(start)}")


def _storage(term: Term) -> Any:
    if term.kind == BOOL:
        return bool
    return np.int64 if term.kind == INT and term.bits <= _WORD_BITS else object


def _chained(operation: np.ufunc) -> Callable[..., Array]:
    return lambda *operands: reduce(operation, operands)


def _divide(top: Array, bottom: Array) -> Array:
    if (bottom == 0).any():
        raise Undefined("division by zero")
    return exact_array(top) / bottom


def _modulo(value: Array, divisor: Array) -> Array:
    if (divisor <= 0).any():
        raise Undefined("mod needs a positive divisor")
    return value % divisor


def _pairwise(function: Callable[..., Any], *options: Any) -> Callable[..., Array]:
    return np.frompyfunc(lambda x, y: function(Rational(x), Rational(y), *options), 2, 1)


def _whole_power(base: Rational, exponent: Rational) -> int:
    if exponent < 0:
        raise Undefined("an int has a negative power; write the base as a double, such as 2.0")
    return int(power(base, exponent))


_LOGIC = {
    "!": np.logical_not,
    "&": _chained(np.logical_and),
    "|": _chained(np.logical_or),
    "<=>": np.equal,
}
_ORDER = {"<": np.less, "<=": np.less_equal, ">": np.greater, ">=": np.greater_equal}
_EQUALITY = {"=": np.equal, "!=": np.not_equal}
_ARITHMETIC = {"+": np.add, "*": np.multiply, "min": np.minimum, "max": np.maximum}
_ROUNDING: dict[str, Callable[[Any], Any]] = {
    "floor": math.floor,
    "ceil": math.ceil,
    "round": lambda value: math.floor(value + Rational(1, 2)),
}
_REAL = {"pow": power, "log": logarithm}
_COUNTS = {"floor": 1, "ceil": 1, "round": 1, "pow": 2, "mod": 2, "log": 2}
TRUE, FALSE = constant(True, BOOL), constant(False, BOOL)


def applied(op: str, operands: Sequence[Term], token: Token) -> Term:
    """Types are checked here, and what is constant is worked out."""
    op = "pow" if op == "^" else op
    if len(operands) != _COUNTS.get(op, len(operands)):
        raise fault(token, f"{op} takes {_COUNTS[op]} arguments, not {len(operands)}")
    if op == "=>":
        return applied("|", [applied("!", operands[:1], token), operands[1]], token)
    if op in _ROUNDING and operands[0].op in _REAL and operands[0].kind == DOUBLE:
        # An irrational number can still be rounded exactly.
        inner = operands[0]
        kind, bits, apply = INT, inner.bits, _pairwise(_REAL[inner.op], _ROUNDING[op])
        operands, may_fail = inner.operands, True
    else:
        kind, bits, apply = _signature(op, operands, token)
        may_fail = op in _REAL or (op in ("/", "mod") and not _is_positive(operands[1]))
    if bits > 10 * MAX_BITS:
        raise fault(token, f"a number here may pass the limit of {10 * MAX_BITS:,} bits")
    if op in ("&", "|") and any(operand.may_fail for operand in operands[1:]):
        # As in PRISM, x > 0 & 1/x < 2 never divides by zero.
        half = len(operands) // 2
        left, right = applied(op, operands[:half], token), applied(op, operands[half:], token)
        return applied("?", [left, *((right, FALSE) if op == "&" else (TRUE, right))], token)
    leaves = frozenset().union(*(operand.leaves for operand in operands))
    may_fail |= any(operand.may_fail for operand in operands)
    term = Term(kind, bits, op, operands, token, None, leaves, may_fail, apply)
    try:
        return term if leaves else constant(value_of(term), kind)
    except InputError:  # which matters only if some state gets to it
        return term


def value_of(term: Term) -> Any:
    """For a term that reads no state."""
    return Frame(1, lambda leaf: np.zeros(1, int), lambda state: "").values(term).tolist()[0]


def _is_positive(term: Term) -> bool:
    return term.value is not None and term.value[0] > 0


def _signature(op: str, operands: Sequence[Term], token: Token) -> tuple[str, int, Any]:
    """The result's type, the bound on its length, and the function."""

    def need(terms: Sequence[Term], *kinds: str) -> None:
        for term in terms:
            if term.kind not in kinds:
                raise fault(token, f"'{token}' needs {' or '.join(kinds)} here, not {term.kind}")

    if op in _LOGIC:
        need(operands, BOOL)
        return BOOL, 1, _LOGIC[op]
    if op == "?":
        need(operands[:1], BOOL)
        operands = operands[1:]
    if op in ("?", *_EQUALITY) and operands[0].kind == BOOL:
        need(operands, BOOL)
        return BOOL, 1, _EQUALITY.get(op, np.where)
    need(operands, *((INT,) if op == "mod" else (INT, DOUBLE)))
    if op in _ORDER or op in _EQUALITY:
        return BOOL, 1, (_ORDER | _EQUALITY)[op]
    kind = INT if all(operand.kind == INT for operand in operands) else DOUBLE
    longest, total = max(t.bits for t in operands), sum(t.bits for t in operands)
    added = (longest if kind == INT else total) + (len(operands) - 1).bit_length()
    match op:
        case "?":
            return kind, longest, np.where
        case "-":
            return kind, added, np.subtract if len(operands) == 2 else np.negative
        case "/":
            return DOUBLE, total, _divide
        case "mod":
            return INT, longest, _modulo
        case "pow" if kind == INT:
            return (
                INT,
                min(longest << min(operands[1].bits, 20), _POWER_BITS),
                _pairwise(_whole_power),
            )
        case "pow" | "log":
            return DOUBLE, _POWER_BITS, _pairwise(_REAL[op])
        case "floor" | "ceil" | "round":
            return INT, longest + 1, lambda values: each(lambda v: int(_ROUNDING[op](v)), values)
    return kind, {"+": added, "*": total}.get(op, longest), _chained(_ARITHMETIC[op])
