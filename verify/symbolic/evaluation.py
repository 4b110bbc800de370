"""Statements with no symbols left, decided in exact numbers and in balls."""

import operator
from functools import reduce
from typing import Any

import flint
import numpy as np

from ...models.symbolic.substitution import at
from ...models.symbolic.terms import SIGNS, Term, closed
from ..verdict import Rejected, insist
from .algebra import MAX_BITS
from .calculus import differentiate
from .logic import Theorem, _theorem

PRECISION = 1024
MAX_TERMS, MAX_SIZE = 10_000, 100
MAX_PARTS = 500_000
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "@": operator.matmul}


def evaluate(statement: Term) -> Theorem:
    insist(Evaluation().truth(closed(statement)), "it does not evaluate to true")
    return _theorem(statement)


def _possible_signs(number: Any) -> set[int]:
    """Balls compare as true only when that is certain, and one that is not finite never does."""
    ruled_out = {-1: number >= 0, 0: number > 0 or number < 0, 1: number <= 0}
    return {sign for sign, impossible in ruled_out.items() if not impossible}


class Evaluation:
    def __init__(self) -> None:
        self._values: dict[Term, Any] = {}

    def truth(self, statement: Term) -> bool | None:
        """None when a part has no value, or when the balls are too wide to tell."""
        if statement.op == "relation":
            try:
                difference = self.value(statement.args[0] - statement.args[1])
            except Rejected:
                return None
            allowed, entries = SIGNS[statement.data], map(_possible_signs, np.ravel(difference))
            return _all([True if s <= allowed else None if s & allowed else False for s in entries])
        if statement.op not in ("and", "or", "not", "implies"):
            return None
        parts = [self.truth(part) for part in statement.args]
        if statement.op in ("not", "implies"):
            parts[0] = _not(parts[0])
        return _all(parts) if statement.op == "and" else _not(_all(list(map(_not, parts))))

    def value(self, value: Term) -> Any:
        """An fmpq, an arb, or an array of them."""
        if value not in self._values:
            insist(len(self._values) < MAX_PARTS, "it is too large to evaluate")
            with flint.ctx.workprec(PRECISION):
                self._values[value] = _bounded(self._compute(value))
        return self._values[value]

    def _count(self, count: Term, limit: int = MAX_TERMS) -> int:
        insist((number := self.value(count)) <= limit, "it is too large to evaluate")
        return int(number)

    def _diagonal(self, sort: Term, entry: int) -> Any:
        rows, columns = (self._count(size, MAX_SIZE) for size in sort.args)
        return np.eye(rows, columns, dtype=object) * np.array(flint.fmpq(entry), object)

    def _compute(self, value: Term) -> Any:
        op, args = value.op, value.args
        match op:
            case "number":
                return flint.fmpq(int(value.data.numerator), int(value.data.denominator))
            case "pi":
                return flint.arb.pi()
            case "+" | "-" | "*" | "@":
                return _ARITHMETIC[op](*(np.array(self.value(arg), object) for arg in args))
            case "/":
                insist(0 not in _possible_signs(self.value(args[1])), "it may divide by zero")
                return self.value(args[0]) / self.value(args[1])
            case "^" if value.sort.op == "shape":
                factors = [self.value(args[0])] * self._count(args[1], MAX_SIZE)
                return reduce(lambda a, b: _bounded(a @ b), factors, self._diagonal(value.sort, 1))
            case "^":
                base = self.value(args[0])
                return base ** self._count(args[1], MAX_BITS // _bits(base))
            case "cases":
                insist((test := self.truth(args[0])) is not None, "the case cannot be told")
                return self.value(args[1] if test else args[2])
            case "max":
                return _larger(self.value(args[0]), self.value(args[1]))
            case "sum" | "greatest":
                count = self._count(args[1]) + (op == "greatest")
                parts = [self.value(at(args[0], index)) for index in range(count)]
                if op == "greatest":
                    return reduce(_larger, parts)
                zero = self._diagonal(value.sort, 0) if value.sort.args else flint.fmpq()
                return reduce(lambda a, b: _bounded(a + b), parts, zero)
            case "derivative":
                conditions, outcome = differentiate(value).conclusion.args
                insist(self.truth(conditions), "the derivative may not exist")
                return self.value(outcome.args[1].args[1])
            case "entries":
                return np.array([self.value(arg) for arg in args], object).reshape(-1, value.data)
            case "identity" | "zeros":
                return self._diagonal(value.sort, int(op == "identity"))
            case "transpose":
                return self.value(args[0]).T
            case "exp" | "log" | "sqrt" | "sin" | "cos" | "normal_cdf":
                x = flint.arb(self.value(args[0]))
                y = (
                    (-x / flint.arb(2).sqrt()).erfc() / 2
                    if op == "normal_cdf"
                    else getattr(x, op)()
                )
                insist(y.is_finite(), f"{op} has no value there")
                return y
        raise Rejected("it has no value that can be computed")


def _bits(number: Any) -> int:
    return number.height_bits() if isinstance(number, flint.fmpq) else 1


def _bounded(value: Any) -> Any:
    entries = value.flat if isinstance(value, np.ndarray) else [value]
    insist(all(_bits(entry) <= MAX_BITS for entry in entries), "it is too large to evaluate")
    return value


def _larger(a: Any, b: Any) -> Any:
    return a if a >= b else b if b >= a else flint.arb(a).union(flint.arb(b))


def _not(truth: bool | None) -> bool | None:
    return None if truth is None else not truth


def _all(truths: list[bool | None]) -> bool | None:
    return False if False in truths else None if None in truths else True
