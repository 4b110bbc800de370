"""Linear terms in the inputs X and outputs Y, and conditions built from them."""

import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

from ..errors import InputError
from ..numbers import MAX_DIGITS, Rational, rational

Variable = tuple[str, int]
"""("X", 3) is the input X_3, and ("Y", 0) the output Y_0."""

MAX_ALTERNATIONS = 100
_ZERO = Rational(0)


def variable_name(variable: Variable) -> str:
    return f"{variable[0]}_{variable[1]}"


class Condition:
    """Combine conditions with & (and), | (or) and ~ (not)."""

    def __and__(self, other: "Condition") -> "Condition":
        return all_of([self, other])

    def __or__(self, other: "Condition") -> "Condition":
        return any_of([self, other])

    def __invert__(self) -> "Condition":
        raise NotImplementedError

    def __bool__(self) -> NoReturn:
        raise InputError(
            "a condition has no truth value: write (a <= b) & (b <= c), with & and |, "
            "in place of a <= b <= c, 'and' and 'or'"
        )


@dataclass(frozen=True)
class Row(Condition):
    """Σ coefficient·variable + constant ≤ 0, or < 0 if strict. Terms are sorted and nonzero."""

    terms: tuple[tuple[Variable, Rational], ...]
    constant: Rational
    strict: bool

    def __invert__(self) -> "Row":
        terms = tuple((variable, -coefficient) for variable, coefficient in self.terms)
        return Row(terms, -self.constant, not self.strict)

    def holds(self, values: Mapping[str, Any]) -> bool:
        total = sum((c * values[kind][index] for (kind, index), c in self.terms), self.constant)
        return total < 0 if self.strict else total <= 0


@dataclass(frozen=True, eq=False)
class Junction(Condition):
    """All of the parts if `every`, else at least one of them."""

    every: bool
    parts: tuple[Condition, ...]
    depth: int

    def __invert__(self) -> "Junction":
        return Junction(not self.every, tuple(~part for part in self.parts), self.depth)


def _junction(every: bool, parts: Iterable[Condition]) -> Junction:
    flat: list[Condition] = []
    depth = 1
    for part in parts:
        if not isinstance(part, Condition):
            raise InputError(f"expected a condition such as Y[0] <= 1, not {type(part).__name__}")
        if isinstance(part, Junction) and part.every == every:
            flat += part.parts
            depth = max(depth, part.depth)
        else:
            flat.append(part)
            depth = max(depth, part.depth + 1 if isinstance(part, Junction) else 1)
    if depth > MAX_ALTERNATIONS:
        raise InputError(f"'and' and 'or' alternate more than {MAX_ALTERNATIONS} times")
    return Junction(every, tuple(flat), depth)


def all_of(parts: Iterable[Condition]) -> Junction:
    return _junction(True, parts)


def any_of(parts: Iterable[Condition]) -> Junction:
    return _junction(False, parts)


@dataclass(frozen=True, eq=False)
class Term:
    """Σ coefficient·variable + constant. Comparing two terms gives a condition."""

    coefficients: Mapping[Variable, Rational]
    constant: Rational = _ZERO

    __array_ufunc__ = None  # so that NumPy scalars defer to the methods below

    def __add__(self, other: Any) -> "Term":
        return total([self, as_term(other)])

    __radd__ = __add__

    def __neg__(self) -> "Term":
        return Term({v: -c for v, c in self.coefficients.items()}, -self.constant)

    def __sub__(self, other: Any) -> "Term":
        return self + -as_term(other)

    def __rsub__(self, other: Any) -> "Term":
        return -self + other

    def __mul__(self, other: Any) -> "Term":
        term, factor = self, as_term(other)
        if factor.coefficients:
            term, factor = factor, term
        if factor.coefficients:
            raise InputError("a product of two variables is not linear")
        scaled = {v: bounded(c * factor.constant) for v, c in term.coefficients.items()}
        return Term(scaled if factor.constant else {}, bounded(term.constant * factor.constant))

    __rmul__ = __mul__

    def __truediv__(self, other: Any) -> "Term":
        divisor = as_term(other)
        if divisor.coefficients or not divisor.constant:
            raise InputError("a divisor must be a number other than zero")
        return self * (1 / divisor.constant)

    def _at_most(self, other: "Term", strict: bool) -> Row:
        difference = self - other
        return Row(tuple(sorted(difference.coefficients.items())), difference.constant, strict)

    def __le__(self, other: Any) -> Row:
        return self._at_most(as_term(other), strict=False)

    def __lt__(self, other: Any) -> Row:
        return self._at_most(as_term(other), strict=True)

    def __ge__(self, other: Any) -> Row:
        return as_term(other)._at_most(self, strict=False)

    def __gt__(self, other: Any) -> Row:
        return as_term(other)._at_most(self, strict=True)

    def __eq__(self, other: Any) -> Any:
        return (self <= other) & (self >= other)

    def __ne__(self, other: Any) -> Any:
        return (self < other) | (self > other)


def as_term(value: Any) -> Term:
    return value if isinstance(value, Term) else Term({}, rational(value))


def total(terms: Iterable[Term]) -> Term:
    coefficients: dict[Variable, Rational] = {}
    constant = _ZERO
    for term in terms:
        constant = bounded(constant + term.constant)
        for variable, coefficient in term.coefficients.items():
            before = coefficients.get(variable)
            coefficients[variable] = bounded(before + coefficient) if before else coefficient
    return Term({v: c for v, c in coefficients.items() if c}, constant)


def bounded(value: Rational) -> Rational:
    if value.numerator.bit_length() + value.denominator.bit_length() > 3 * MAX_DIGITS:
        raise InputError("a number here has too many digits")
    return value


@dataclass(frozen=True)
class Variables:
    """X[i] or Y[i]: an entry of the flattened input or output, counted from 0."""

    kind: str

    __iter__ = None  # indexing never ends, so iteration would not either

    def __getitem__(self, index: int) -> Term:
        if not hasattr(index, "__index__") or index < 0:
            raise InputError(f"{self.kind}[{index}]: an index is a whole number, from 0")
        return Term({(self.kind, operator.index(index)): Rational(1)})


X = Variables("X")
Y = Variables("Y")
