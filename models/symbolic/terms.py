"""Terms: numbers, matrices and statements, kept exactly as they were written.

Nothing is simplified as it is built, so x/x keeps its pole. Equal terms are one object, which
leaves `==` free to make a statement.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any, NoReturn
from weakref import WeakValueDictionary

import numpy as np

from ..errors import InputError, excerpt
from ..numbers import Rational, parse_number, rational

FLOAT_DIGITS = 12
"""A float with more digits than this is the result of a rounded calculation, such as 1/3."""

SIGNS = {
    "=": frozenset({0}),
    "≠": frozenset({-1, 1}),
    "<": frozenset({-1}),
    "≤": frozenset({-1, 0}),
    ">": frozenset({1}),
    "≥": frozenset({0, 1}),
}
"""The signs that each relation allows the left side minus the right to have."""

_NAME = re.compile(r"[^\W\d][\w'*{}\\,]*")
ELEMENTARY = ("exp", "log", "sqrt", "sin", "cos", "normal_cdf")
Operator = Callable[..., "Term"]


def _forward(op: str, data: Any = None) -> Operator:
    def method(self: "Term", other: Any) -> Any:
        return NotImplemented if _is_array(other) else make(op, self, other, data=data)

    return method


def _backward(op: str) -> Operator:
    return lambda self, other: make(op, other, self)


class Term:
    """Made by `make` alone, and never changed."""

    __slots__ = ("op", "args", "data", "sort", "free", "loose", "__weakref__")
    op: str
    args: tuple["Term", ...]
    data: Any
    sort: "Term"
    free: frozenset["Term"]
    """Its variables and function symbols."""
    loose: int
    """How many binders it needs around it."""

    def __new__(cls, *_: Any) -> NoReturn:
        raise TypeError("terms are built from symbols, with operators and functions")

    def __setattr__(self, *_: Any) -> NoReturn:
        raise TypeError("a term cannot be changed")

    def __bool__(self) -> NoReturn:
        raise InputError(
            "a statement has no truth value in Python: write 0 < x < 1 as two statements, compare "
            "arrays with equal, and use all_of, any_of, maximum or cases for and, or, max or if"
        )

    __hash__ = object.__hash__
    __eq__: Any = _forward("relation", "=")
    __ne__: Any = _forward("relation", "≠")
    __lt__, __le__ = _forward("relation", "<"), _forward("relation", "≤")
    __gt__, __ge__ = _forward("relation", ">"), _forward("relation", "≥")
    __add__, __sub__, __mul__ = _forward("+"), _forward("-"), _forward("*")
    __truediv__, __matmul__ = _forward("/"), _forward("@")
    __rsub__, __rmul__, __rtruediv__ = _backward("-"), _backward("*"), _backward("/")

    def __radd__(self, other: Any) -> "Term":
        # Python's sum starts from 0.
        return self if type(other) is int and other == 0 else make("+", other, self)

    def __neg__(self) -> "Term":
        return make("*", -1, self)

    def __abs__(self) -> "Term":
        return make("max", self, -self)

    def __pow__(self, exponent: Any) -> "Term":
        power = term(exponent)
        if power.sort is NATURAL:
            return make("^", self, power)
        if power.op == "number" and power.data.denominator <= 2:
            base = self if power.data.denominator == 1 else make("sqrt", self)
            whole = abs(power.data.numerator)
            raised = base if whole == 1 else make("^", base, whole)
            return raised if power.data > 0 else 1 / raised
        return make("exp", power * make("log", self))

    def __xor__(self, _: Any) -> NoReturn:
        raise InputError("a power is written with **, as in x**2")

    __rxor__ = __xor__

    def __rpow__(self, base: Any) -> "Term":
        return term(base) ** self

    def __call__(self, *arguments: Any) -> "Term":
        return make("apply", self, *arguments)

    @property
    def T(self) -> "Term":
        return make("transpose", self)

    def apply_function(self, name: str, *arguments: Any) -> "Term":
        """How the generic functions of the formulas reach terms."""
        return _call(name, *arguments)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        from .functions import BY_NAME

        if method != "__call__" or options or ufunc.__name__ not in BY_NAME:
            return NotImplemented
        entrywise = np.frompyfunc(BY_NAME[ufunc.__name__], len(inputs), 1)
        return entrywise(*(np.array(value, object) for value in inputs))

    def __repr__(self) -> str:
        from .printing import written

        return written(self)


_TERMS: WeakValueDictionary[Any, Term] = WeakValueDictionary()


def _new(op: str, args: tuple[Term, ...], data: Any, sort: Any) -> Term:
    key = (op, data, id(sort), *map(id, args))
    if (made := _TERMS.get(key)) is not None:
        return made
    made = _TERMS[key] = object.__new__(Term)
    free, loose = sort.free if sort is not None else frozenset(), data + 1 if op == "bound" else 0
    for arg in args:
        free, loose = free if arg.free <= free else free | arg.free, max(loose, arg.loose)
    free, loose = free | {made} if op == "symbol" else free, max(loose - (op == "lambda"), 0)
    for name, value in zip(Term.__slots__, (op, args, data, sort, free, loose), strict=False):
        object.__setattr__(made, name, value)
    return made


REAL, NATURAL, TRUTH = (_new("sort", (), name, None) for name in ("real", "natural", "statement"))


def shape(rows: Any, columns: Any) -> Term:
    """The sort of a matrix."""
    sizes = term(rows), term(columns)
    if any(size.sort is not NATURAL or size.loose for size in sizes):
        raise InputError("a matrix's size must be a natural number, or a free symbol for one")
    return _new("shape", sizes, None, None)


def signature(*sorts: Term) -> Term:
    """The sort of a function: its arguments' sorts, then its value's."""
    return _new("signature", sorts, None, None)


def symbol(name: str, sort: Term = REAL, *, is_entry: bool = False) -> Term:
    """`is_entry` marks an entry of an array, whose size is therefore fixed."""
    if not _NAME.fullmatch(name):
        raise InputError(
            f"{excerpt(name)} is not a name: it starts with a letter, and has no operators"
        )
    return _new("symbol", (), (name, is_entry), sort)


def fresh(sort: Term, name: str = "x") -> Term:
    """A symbol that occurs nowhere else."""
    return _new("symbol", (), (name, False, object()), sort)


def _call(name: str, *arguments: Any) -> Term:
    from .functions import BY_NAME

    if name not in BY_NAME:
        raise InputError(f"the proof kernel does not know the function {name}")
    return BY_NAME[name](*arguments)


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray)


def term(value: Any) -> Term:
    """A number is what was written: 0.1 is one tenth."""
    if type(value) is Term:
        return value
    if hasattr(value, "rebuilt"):  # An irrational constant from a formula.
        return value.rebuilt(term, _call)
    if hasattr(value, "free_symbols") and not value.is_Rational:
        raise InputError(
            "SymPy simplifies as it builds, and loses poles: make symbols with reals()"
        )
    if isinstance(value, bool | np.bool_):
        raise InputError(f"Python has already decided this is {value}: wrap one side in exact()")
    if isinstance(value, float):
        if float(f"{value:.{FLOAT_DIGITS}g}") != value:
            raise InputError(f"{value} is a rounded float: write a fraction as exact(1) / 3")
        value = parse_number(repr(float(value)))
    number = rational(value)
    return _new("number", (), number, NATURAL if number.denominator == 1 and number >= 0 else REAL)


def fits(sort: Term, wanted: Term) -> bool:
    return sort is wanted or (sort is NATURAL and wanted is REAL)


def make(op: str, *arguments: Any, data: Any = None) -> Term:
    args = tuple(map(term, arguments))
    if op == "relation" and args[0].sort.op == "shape" and args[1] is term(0):
        args = args[0], make("zeros", *args[0].sort.args)
    if (sort := _sort_of(op, [arg.sort for arg in args], args, data)) is None:
        from .printing import misfit

        raise InputError(misfit(data or op, args))
    return _new(op, args, data, sort)


def _sort_of(op: str, sorts: list[Term], args: tuple[Term, ...], data: Any) -> Term | None:
    """The grammar: None for whatever has no meaning."""
    kinds = ["real" if fits(s, REAL) else s.data or s.op for s in sorts]
    natural = [sort is NATURAL for sort in sorts]
    same = len(set(sorts)) == 1
    match op, *kinds:
        case ["pi"]:
            return REAL
        case (("+" | "*"), "real", "real"):
            return NATURAL if all(natural) else REAL
        case (("-" | "/" | "max"), "real", "real"):
            return REAL
        case _, "real" if op in ELEMENTARY:
            return REAL
        case "^", "real", "real" if natural[1]:
            return sorts[0]
        case "cases", "statement", "real", "real":
            return REAL
        case "relation", "real", "real" if data in SIGNS:
            return TRUTH
        case "relation", "shape", "shape" if same and data in ("=", "≤", "≥"):
            return TRUTH
        case ("not", "statement") | ("implies", "statement", "statement"):
            return TRUTH
        case (("and" | "or"), *rest) if set(rest) <= {"statement"}:
            return TRUTH
        case (("+" | "-"), "shape", "shape") if same:
            return sorts[0]
        case ("*", "real", "shape") | ("*" | "/", "shape", "real"):
            return sorts[kinds.index("shape")]
        case "@", "shape", "shape" if sorts[0].args[1] is sorts[1].args[0]:
            return shape(sorts[0].args[0], sorts[1].args[1])
        case "^", "shape", "real" if natural[1] and len(set(sorts[0].args)) == 1:
            return sorts[0]
        case "transpose", "shape":
            return shape(*reversed(sorts[0].args))
        case "identity", "real":
            return shape(args[0], args[0])
        case "zeros", "real", "real":
            return shape(*args)
        case "entries", *rest if set(rest) == {"real"} and len(rest) % data == 0:
            return shape(len(rest) // data, data)
        case "apply", "signature", *_ if args[0].op == "symbol":
            *wanted, value = sorts[0].args
            if len(wanted) == len(args) - 1 and all(map(fits, sorts[1:], wanted)):
                return value
        case _, "signature", *rest if args[0].op == "lambda":
            return _sort_of_binder(op, sorts[0].args[0], sorts[0].args[1], rest, natural[-1])
    return None


def _sort_of_binder(op: str, over: Term, value: Term, rest: list[str], counted: bool) -> Any:
    is_real = fits(over, REAL) and fits(value, REAL)
    match op, *rest:
        case ["forall"] if value is TRUTH:
            return TRUTH
        case "sum", "real" if over is NATURAL and counted and value.op == "shape":
            return value
        case (("sum" | "greatest"), "real") if over is NATURAL and counted and is_real:
            return REAL
        case ["limit"] | ["integral", "real"] if is_real and (op == "limit" or over is REAL):
            return REAL
        case "tends", "real" if is_real:
            return TRUTH
        case "derivative", "real" if over is REAL and is_real:
            return REAL
        case "smooth", "real" if over is REAL and is_real:
            return TRUTH
        case "order", "real" if over is REAL and is_real and counted:
            return TRUTH
    return None


def closed(value: Any) -> Term:
    if (made := term(value)).loose:
        raise InputError("a bound variable has left its binder")
    return made


def subterms(root: Term, skip: Callable[[Term], bool] = lambda part: False) -> Iterator[Term]:
    """Each once, outermost first. What `skip` names is given, but not entered."""
    seen, waiting = {root}, [root]
    while waiting:
        yield (part := waiting.pop())
        for arg in () if skip(part) else reversed(part.args):
            if arg not in seen:
                seen.add(arg)
                waiting.append(arg)


ZERO, ONE = term(0), term(Rational(1))
FALSE = make("or")
