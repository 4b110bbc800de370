"""Operators and LaTeX's functions, on numbers, vectors and matrices.

Whatever has no one meaning, such as two vectors side by side, is not understood.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from itertools import pairwise
from typing import Any

from ...models import elementary
from ...models.elementary import PI, cos, cosh, is_symbolic, log, power, sin, sinh, sqrt
from ...models.formulas import linear
from ...models.formulas.arguments import together, whole
from ...models.notes.trees import NotUnderstood
from ...models.reals import MAX_BITS, Real, TooLarge, Undefined, bounded

MAX_FACTORIAL = 8_000


def is_number(value: Any) -> bool:
    return isinstance(value, Fraction | Real) or is_symbolic(value)


def rank(value: Any) -> int:
    """0 for a number, 1 for a vector and 2 for a matrix."""
    if is_number(value):
        return 0
    if isinstance(value, tuple) and value and len(ranks := set(map(rank, value))) == 1:
        return 1 + ranks.pop()
    what = "∞" if isinstance(value, float) else "what is not a number, a vector or a matrix"
    raise NotUnderstood(f"there is no arithmetic on {what}")


def flattened(value: Any) -> Any:
    """A matrix of one row or one column as a vector."""
    is_matrix = isinstance(value, tuple) and all(isinstance(row, tuple) for row in value)
    if is_matrix and (len(value) == 1 or all(len(row) == 1 for row in value)):
        return tuple(entry for row in value for entry in row)
    return value


def squeezed(value: Any) -> Any:
    """And a matrix of one entry as a number."""
    value = flattened(value)
    return value[0] if isinstance(value, tuple) and len(value) == 1 else value


def add(left: Any, right: Any) -> Any:
    if is_number(left) and is_number(right):
        return bounded(left + right)
    if rank(left) != rank(right):
        if rank(left := squeezed(left)) == rank(right := squeezed(right)) == 0:
            return add(left, right)
        raise NotUnderstood("it adds things of different shapes")
    return tuple(add(*pair) for pair in together(left, right))


def negative(value: Any) -> Any:
    return -value if is_number(value) or isinstance(value, float) else multiply(Fraction(-1), value)


def multiply(left: Any, right: Any, operator: str = " ") -> Any:
    ranks = rank(left), rank(right)
    if operator == "/":
        if ranks[1]:
            raise NotUnderstood("it divides by a vector or a matrix")
        if isinstance(right, Fraction) and right == 0:
            raise Undefined("it divides by zero")
        return multiply(left, 1 / right) if ranks[0] else bounded(left / right)
    match ranks, operator:
        case (0, 0), _:
            return bounded(left * right)
        case (0, _), _:
            return tuple(multiply(left, entry) for entry in right)
        case (_, 0), _:
            return multiply(right, left)
        case _, "*":
            pass  # It may be a convolution, or the product entry by entry.
        case (2, 2), _ if len(left[0]) == len(right):
            return tuple(tuple(map(bounded, row)) for row in linear.matmul(left, right))
        case (2, 1), _ if len(left[0]) == len(right):
            return linear.matvec(left, right)
        case (1, 2), _ if len(left) == len(right):
            return linear.matvec(linear.transpose(right), left)
        case _ if rank(u := flattened(left)) == rank(v := flattened(right)) == 1:
            if operator == "·":
                return linear.dot(u, v)
            if operator == "×" and len(u) == len(v) == 3:
                return tuple(u[i - 2] * v[i - 1] - u[i - 1] * v[i - 2] for i in range(3))
    raise NotUnderstood("the product of these vectors or matrices is not understood")


def inner_product(vectors: list[Any]) -> Any:
    if len(vectors) != 2:
        raise NotUnderstood("an inner product is of two vectors")
    return linear.dot(*map(_entries, vectors))


def _is_square(value: Any) -> bool:
    return rank(value) == 2 and all(len(row) == len(value) for row in value)


def raise_to(base: Any, exponent: Any) -> Any:
    if rank(exponent) or (rank(base) and not _is_square(base)):
        raise NotUnderstood("this power is not understood")
    if not rank(base):
        return bounded(power(base, exponent))
    if (count := whole(exponent)).bit_length() > 16:
        raise TooLarge
    result, base = linear.identity(len(base)), linear.inverse(base) if count < 0 else base
    for bit in f"{abs(count):b}":
        result = multiply(result, result)
        result = multiply(result, base) if bit == "1" else result
    return result


def _natural(value: Any, most: int) -> int:
    if (count := whole(value)) < 0:
        raise Undefined("a count is negative")
    if count > most:
        raise TooLarge
    return count


def _binomial(n: Any, k: Any) -> Fraction:
    n, k = _natural(n, 2**64), _natural(k, 2**64)
    if k > n:
        raise NotUnderstood("a binomial coefficient with the greater number below may be a vector")
    if min(k, n - k) * n.bit_length() > 2 * MAX_BITS:
        raise TooLarge
    return Fraction(math.comb(n, k))


def _root(value: Any, index: Any) -> Any:
    if rank(value) or _natural(index, MAX_BITS) == 0:
        raise NotUnderstood("this root is not understood")
    return -_root(-value, index) if index % 2 and value < 0 else power(value, 1 / index)


def _entries(value: Any) -> tuple[Any, ...]:
    if rank(value := flattened(value)) != 1:
        raise NotUnderstood("a list of numbers is needed")
    return value


def _norm(value: Any, p: Any = Fraction(2)) -> Any:
    """That of a matrix is the most that it stretches a vector."""
    if rank(value := flattened(value)) == 2:
        if p == 2:
            return linear.spectral_norm(value)
        if p in (1, math.inf):
            lines = linear.transpose(value) if p == 1 else value
            return linear.sup_norm([linear.norm(line, 1) for line in lines])
    entries = _entries(value) if rank(value) else (value,)
    return linear.sup_norm(entries) if p == math.inf else linear.norm(entries, p)


def _absolute(value: Any) -> Any:
    if not rank(value):
        return abs(value)
    return _norm(value) if rank(flattened(value)) == 1 else linear.det(value)


def _geometric(*terms: Any) -> Any:
    """A sum that ends in dots, if its terms show one ratio twice or more."""
    if len(terms) > 2 and not any(map(rank, terms)) and terms[0] != 0:
        ratio = terms[1] / terms[0]
        if 0 < abs(ratio) < 1 and all(b == a * ratio for a, b in pairwise(terms)):
            return terms[0] / (1 - ratio)
    raise NotUnderstood("dots leave terms out")


def _trace(value: Any) -> Any:
    if not _is_square(value):
        raise NotUnderstood("a trace needs a square matrix")
    return sum(row[i] for i, row in enumerate(value))


FUNCTIONS: dict[str, Callable[..., Any]] = {
    name: getattr(elementary, name)
    for name in ("sqrt", "exp", "sin", "cos", "tan", "sinh", "cosh", "tanh", "floor", "ceil")
} | {
    "ln": log,
    "log": lambda x, base: multiply(log(x), log(base), "/"),
    "cot": lambda x: multiply(cos(x), sin(x), "/"),
    "sec": lambda x: 1 / cos(x),
    "csc": lambda x: multiply(Fraction(1), sin(x), "/"),
    "coth": lambda x: multiply(cosh(x), sinh(x), "/"),
    "sech": lambda x: 1 / cosh(x),
    "csch": lambda x: multiply(Fraction(1), sinh(x), "/"),
    "arcsin": elementary.asin,
    "arccos": elementary.acos,
    "arctan": elementary.atan,
    "arsinh": lambda x: log(sqrt(power(x, 2) + 1) + x),
    "arcosh": lambda x: log(sqrt(power(x, 2) - 1) + x),
    "artanh": lambda x: (log(add(Fraction(1), x)) - log(add(Fraction(1), negative(x)))) / 2,
    "geometric": _geometric,
    "max": lambda x: elementary.maximum(*_entries(x)),
    "min": lambda x: elementary.minimum(*_entries(x)),
    "gcd": lambda x: Fraction(math.gcd(*map(whole, _entries(x)))),
    "lcm": lambda x: Fraction(math.lcm(*map(whole, _entries(x)))),
    "factorial": lambda n: Fraction(math.factorial(_natural(n, MAX_FACTORIAL))),
    "binomial": _binomial,
    "root": _root,
    "abs": _absolute,
    "norm": _norm,
    "entrywise norm": lambda a, p: _norm(sum(a, ()) if rank(a) == 2 else a, p),
    "det": linear.det,
    "tr": _trace,
    "transpose": lambda a: linear.transpose(a) if rank(a) == 2 else _entries(a),
    "bracket": lambda x: x,
    "braces": lambda x: x,
}
CONSTANTS = {"pi": PI, "e": elementary.exp(1), "inf": math.inf}
