"""Real numbers that are not fractions, such as √2 and ln 3.

A `Real` is an expression. Ball arithmetic encloses it as tightly as is asked, which tells unequal
numbers apart. That two are equal is shown by FLINT's exact arithmetic, and never by closeness.
"""

import math
import operator
from collections.abc import Callable, Iterator
from fractions import Fraction
from typing import Any
from weakref import WeakValueDictionary

import flint

from .balls import ball, bounds_of
from .errors import InputError
from .numbers import format_rounded, rational

MAX_BITS = 100_000
"""No number is larger than 2 to this power, and no fraction has more bits."""
PRECISIONS = (128, 1024, 8192)
MAX_EXACT_SIZE = 400
"""Exact arithmetic is slow, so it is given small expressions only."""

_OPERATORS: dict[str, Callable[..., Any]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "^": operator.pow,
}
_ON_BALLS = _OPERATORS | {
    "maximum": flint.arb.max,
    "minimum": flint.arb.min,
    "normal_cdf": lambda z: (-z / flint.arb(2).sqrt()).erfc() / 2,
}


class Undefined(InputError):
    """There is no such real number: a division by zero, the root of a negative."""


class Undecided(InputError):
    """Two numbers agree to every digit that was computed, but are not known to be equal."""


class TooLarge(InputError):
    def __init__(self, fault: str = "") -> None:
        super().__init__(fault or f"a number has more than {MAX_BITS * 3 // 10:,} digits")


class Real:
    """Make these with `elementary`, which sees to it that each operation is defined."""

    __slots__ = ("__weakref__", "_ball", "_bits", "operands", "operation", "size")

    def __init__(self, operation: str | Callable[[], Any], *operands: "Real | Fraction") -> None:
        """`operation` is an operator, a method of balls, or a function that gives an enclosure."""
        self.operation, self.operands = operation, operands
        self.size: float = sum(map(_size, operands), math.inf if callable(operation) else 1)
        if operation == "^" and isinstance(exponent := operands[1], Fraction):
            self.size += min(abs(exponent.numerator) + exponent.denominator, MAX_BITS)
        self._bits = 0
        if self.ball().abs_lower() > _LARGEST or 0 < self._ball.abs_upper() < _LEAST:
            raise TooLarge

    def _nodes(self, wanted: Callable[["Real"], bool]) -> Iterator["Real"]:
        """Operands first, each once, and with no recursion: an iteration makes deep expressions."""
        seen: set[int] = set()
        stack: list[tuple[Real, bool]] = [(self, False)]
        while stack:
            node, ready = stack.pop()
            if ready:
                yield node
            elif id(node) not in seen and wanted(node):
                seen.add(id(node))
                stack.append((node, True))
                stack += [(x, False) for x in node.operands if isinstance(x, Real)]

    def ball(self, bits: int = PRECISIONS[0]) -> Any:
        """A `flint.arb` that holds the number, computed with at least this many bits."""
        with flint.ctx.workprec(bits):
            for node in self._nodes(lambda node: node._bits < bits):
                operands = [x._ball if isinstance(x, Real) else ball(x) for x in node.operands]
                node._ball, node._bits = _enclose(node.operation, operands), bits
        return self._ball

    def rebuilt(self, leaf: Callable[[Fraction], Any], apply: Callable[..., Any]) -> Any:
        """The same expression in another kind of term. `apply` takes a name, then arguments."""
        made: dict[int, Any] = {}
        for node in self._nodes(lambda _: True):
            if callable(name := node.operation):
                raise InputError("a number that has no closed form cannot be mixed with symbols")
            parts = [made[id(x)] if isinstance(x, Real) else leaf(x) for x in node.operands]
            made[id(node)] = _OPERATORS[name](*parts) if name in _OPERATORS else apply(name, *parts)
        return made[id(self)]

    def _sympy_(self) -> Any:
        import sympy

        return self.rebuilt(sympy.Rational, in_sympy)

    def __add__(self, other: Any) -> Any:
        return _combine("+", self, other)

    def __radd__(self, other: Any) -> Any:
        return _combine("+", other, self)

    def __sub__(self, other: Any) -> Any:
        return _combine("-", self, other)

    def __rsub__(self, other: Any) -> Any:
        return _combine("-", other, self)

    def __mul__(self, other: Any) -> Any:
        return _combine("*", self, other)

    def __rmul__(self, other: Any) -> Any:
        return _combine("*", other, self)

    def __truediv__(self, other: Any) -> Any:
        return _combine("/", self, other)

    def __rtruediv__(self, other: Any) -> Any:
        return _combine("/", other, self)

    def __pow__(self, other: Any) -> Any:
        return raised(self, Fraction(other)) if isinstance(other, int) else raised(self, other)

    def __rpow__(self, other: Any) -> Any:
        return raised(Fraction(other), self)

    def __neg__(self) -> Any:
        return 0 - self

    def __abs__(self) -> Any:
        return extreme("maximum", self, -self)

    def __eq__(self, other: object) -> bool:
        return compare(self, other) == 0 if isinstance(other, _NUMBERS) else NotImplemented

    def __lt__(self, other: Any) -> bool:
        return compare(self, other) < 0 if isinstance(other, _NUMBERS) else NotImplemented

    def __le__(self, other: Any) -> bool:
        return compare(self, other) <= 0 if isinstance(other, _NUMBERS) else NotImplemented

    def __gt__(self, other: Any) -> bool:
        return compare(self, other) > 0 if isinstance(other, _NUMBERS) else NotImplemented

    def __ge__(self, other: Any) -> bool:
        return compare(self, other) >= 0 if isinstance(other, _NUMBERS) else NotImplemented

    def __bool__(self) -> bool:
        return sign(self) != 0

    def __floor__(self) -> int:
        nearest = round(approximation(self, places=1))
        return nearest - (self < nearest)

    def __ceil__(self) -> int:
        return -math.floor(-self)

    def __float__(self) -> float:
        return float(approximation(self, digits=20))

    def __repr__(self) -> str:
        try:
            return "~" + format_rounded(approximation(self, digits=20), digits=10)
        except Undecided:
            return self._ball.str(10)


_NUMBERS = (Real, Fraction, int)
_LARGEST, _LEAST = flint.arb(2) ** MAX_BITS, flint.arb(2) ** -MAX_BITS
Exact = Real | Fraction
_MADE: WeakValueDictionary[Any, Real] = WeakValueDictionary()


def real(operation: str, *operands: Exact) -> Real:
    """Equal expressions are one object, so that x - x is 0 however large x is."""
    key = (operation, *((id(x),) if isinstance(x, Real) else x for x in operands))
    if (made := _MADE.get(key)) is None:
        made = _MADE[key] = Real(operation, *operands)
    return made


def in_sympy(name: str, *arguments: Any) -> Any:
    import sympy

    if name == "normal_cdf":
        return (1 + sympy.erf(arguments[0] / sympy.sqrt(2))) / 2
    meaning = getattr(sympy, {"maximum": "Max", "minimum": "Min"}.get(name, name))
    return meaning(*arguments) if arguments else meaning


def bits_of(value: Fraction) -> int:
    return max(value.numerator.bit_length(), value.denominator.bit_length())


def bounded(value: Any) -> Any:
    if isinstance(value, Fraction) and bits_of(value) > MAX_BITS:
        raise TooLarge
    return value


def _size(value: Exact) -> float:
    return value.size if isinstance(value, Real) else 1 + bits_of(value) // 64


def _enclose(operation: str | Callable[[], Any], operands: list[Any]) -> Any:
    if callable(operation):
        return operation()
    return (_ON_BALLS.get(operation) or getattr(flint.arb, operation))(*operands)


def _combine(operation: str, left: Any, right: Any) -> Any:
    if not (isinstance(left, _NUMBERS) and isinstance(right, _NUMBERS)):
        return NotImplemented
    left, right = (Fraction(x) if isinstance(x, int) else x for x in (left, right))
    if operation == "/" and sign(right) == 0:
        raise Undefined("it divides by zero")
    if operation == "-" and left is right:
        return Fraction(0)
    neutral = 0 if operation in "+-" else 1
    if isinstance(right, Fraction) and right == neutral:
        return left
    if isinstance(left, Fraction) and left == neutral and operation in "+*":
        return right
    if neutral and any(isinstance(x, Fraction) and x == 0 for x in (left, right)):
        return Fraction(0)
    return real(operation, left, right)


def extreme(operation: str, left: Exact, right: Exact) -> Exact:
    """The "maximum" or "minimum" of two numbers, even if it cannot be told which that is."""
    try:
        return left if (sign(left - right) >= 0) == (operation == "maximum") else right
    except Undecided:
        return real(operation, left, right)


def raised(base: Exact, exponent: Exact) -> Exact:
    """Only a whole power of a negative number is defined: (-8)^(1/3) has rival readings."""
    whole = int(exponent) if isinstance(exponent, Fraction) and exponent.denominator == 1 else None
    if whole in (1, 2) and isinstance(base, Real):
        return base if whole == 1 else base * base
    side = sign(base)
    if side == 0:
        if sign(exponent) <= 0:
            raise Undefined("it raises zero to a power that is not positive")
        return Fraction(0)
    if side < 0:
        if whole is None:
            raise Undefined("it takes a root of a negative number")
        return raised(-base, exponent) * (-1 if whole % 2 else 1)
    if whole == 0 or (isinstance(base, Fraction) and base == 1):
        return Fraction(1)
    if isinstance(base, Fraction) and isinstance(exponent, Fraction):
        root = _exact_root(base, exponent.denominator)
        if root is not None and (bits_of(root) - 1) * abs(exponent.numerator) <= MAX_BITS:
            return root**exponent.numerator
    if not abs(_first_ball(exponent) * _first_ball(base).log()) < MAX_BITS:
        raise TooLarge
    return real("^", base, exponent)


def _first_ball(value: Any) -> Any:
    return value._ball if isinstance(value, Real) else ball(value)


def _exact_root(value: Fraction, index: int) -> Fraction | None:
    if index > bits_of(value):
        return None
    root = Fraction(*(int(flint.fmpz(n).root(index)) for n in value.as_integer_ratio()))
    return root if root**index == value else None


def sign(value: Exact | int) -> int:
    """-1, 0 or 1. Raises Undecided if it cannot be shown."""
    if not isinstance(value, Real):
        return (value > 0) - (value < 0)
    for bits in PRECISIONS:
        enclosure = value.ball(bits)
        if enclosure > 0 or enclosure < 0 or enclosure.is_zero():
            return (enclosure > 0) - (enclosure < 0)
        if bits == PRECISIONS[1] and value.size <= MAX_EXACT_SIZE and _is_exactly_zero(value):
            return 0
    raise Undecided("two numbers are too close to tell apart, and were not shown to be equal")


def compare(left: Exact, right: Exact | int) -> int:
    """The sign of the difference. Most are settled by the balls at hand."""
    one, other = _first_ball(left), _first_ball(right)
    return (one > other) - (one < other) or sign(left - right)


def approximation(value: Exact, *, digits: int = 0, places: int | None = None) -> Fraction:
    """A fraction that is within one unit of the given significant digit, or decimal place."""
    if isinstance(value, Fraction):
        return value
    if places is None and sign(value) == 0:
        return Fraction(0)
    for bits in PRECISIONS:
        if abs(enclosure := value.ball(bits)) < _LARGEST:
            lower, upper = bounds_of(enclosure)
            allowed = abs(lower) / 10**digits if places is None else Fraction(10) ** -places
            if upper - lower <= allowed:
                return (lower + upper) / 2
    raise Undecided("a number could not be computed to enough digits")


def _is_exactly_zero(value: Real) -> bool:
    """By Calcium, FLINT's exact numbers. Python reaches its exp and log only through text."""
    from .calcium import is_shown_zero

    nodes = list(value._nodes(lambda _: True))
    powers = [x for n in nodes if n.operation == "exp" for x in n.operands if type(x) is Fraction]
    # As powers of one number, e^2·e^3 and e^5 are seen to be equal.
    unit = math.lcm(*(x.denominator for x in powers))
    related = len(powers) > 1 and all(abs(x) * unit <= MAX_EXACT_SIZE for x in powers)
    texts: dict[int, str] = {}
    for node in nodes:
        parts = [texts[id(x)] if isinstance(x, Real) else f"({rational(x)})" for x in node.operands]
        if node.operation == "exp" and related and type(power := node.operands[0]) is Fraction:
            text = f"exp(1/{rational(unit)})^({power * unit})"
        elif node.operation == "tanh":
            text = f"1-2/(exp({parts[0]})^2+1)"
        elif node.operation in _OPERATORS:
            text = f"{parts[0]}{node.operation}{parts[1]}"
        else:
            text = f"{node.operation}({','.join(parts)})" if parts else str(node.operation)
        texts[id(node)] = f"({text})"
    return is_shown_zero(texts[id(value)])
