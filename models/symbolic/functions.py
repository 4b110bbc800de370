"""The words that statements are written in. Each builds a term, and proves nothing."""

import inspect
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from ..errors import InputError, excerpt
from ..numbers import Array
from .substitution import abstract
from .terms import NATURAL, REAL, Term, fresh, make, shape, signature, symbol, term

Body = Callable[..., Any]
SORTS = {"real": REAL, "natural": NATURAL}
pi = make("pi")
exact = term


def reals(names: str) -> Any:
    """One symbol, or a tuple of them for names with spaces between."""
    return _named(names, REAL)


def naturals(names: str) -> Any:
    """Symbols for 0, 1, 2, ..."""
    return _named(names, NATURAL)


def functions(names: str, of: str = "natural", to: str = "real") -> Any:
    """Unknown functions: sequences by default. `of` has a word for each argument."""
    if unknown := [word for word in (*of.split(), to) if word not in SORTS]:
        raise InputError(f"{unknown[0]!r} is not one of {', '.join(SORTS)}")
    return _named(names, signature(*(SORTS[word] for word in (*of.split(), to))))


def matrices(names: str, rows: Any, columns: Any) -> Any:
    """Symbols that do not commute. A size that is a natural symbol stands for every size."""
    return _named(names, shape(rows, columns))


def _named(names: str, sort: Term) -> Any:
    made = tuple(symbol(name, sort) for name in names.replace(",", " ").split())
    return made[0] if len(made) == 1 else made


def array(name: str, *sizes: int) -> Array:
    """A NumPy array of symbols. A theorem about it has the scope "fixed size"."""
    made = np.empty(sizes, object)
    for index in np.ndindex(*sizes):
        made[index] = symbol(name + "".join(str(i + 1) for i in index), is_entry=True)
    return made


def identity(size: Any) -> Term:
    return make("identity", size)


def _unary(name: str) -> Callable[[Any], Term]:
    return lambda x: make(name, x)


exp, log, sqrt = _unary("exp"), _unary("log"), _unary("sqrt")
sin, cos, normal_cdf = _unary("sin"), _unary("cos"), _unary("normal_cdf")


def sinh(x: Any) -> Term:
    return (exp(x) - exp(-term(x))) / 2


def cosh(x: Any) -> Term:
    return (exp(x) + exp(-term(x))) / 2


def tanh(x: Any) -> Term:
    return sinh(x) / cosh(x)


def maximum(*values: Any) -> Term:
    return reduce(lambda a, b: make("max", a, b), map(term, values))


def minimum(*values: Any) -> Term:
    return reduce(lambda a, b: -make("max", -a, -b), map(term, values))


def cases(condition: Any, then: Any, otherwise: Any) -> Term:
    return make("cases", condition, then, otherwise)


def flat(statements: Any) -> list[Term]:
    """Statements from any nesting of lists, tuples and generators."""
    if isinstance(statements, Term | str) or not np.iterable(statements):
        return [term(statements)]
    return [part for item in statements for part in flat(item)]


def all_of(*statements: Any) -> Term:
    parts = flat(statements)
    return parts[0] if len(parts) == 1 else make("and", *parts)


def any_of(*statements: Any) -> Term:
    parts = flat(statements)
    return parts[0] if len(parts) == 1 else make("or", *parts)


def negation(statement: Any) -> Term:
    return make("not", statement)


def implies(premise: Any, conclusion: Any) -> Term:
    return make("implies", all_of(premise), all_of(conclusion))


def iff(left: Any, right: Any) -> Term:
    return all_of(implies(left, right), implies(right, left))


def each(left: Any, relation: str, right: Any) -> Term:
    """Compare arrays entry by entry. One side may be a single number."""
    a, b = np.array(left, object), np.array(right, object)
    if a.shape != b.shape and a.ndim and b.ndim:
        raise InputError(f"the sizes {a.shape} and {b.shape} differ")
    relation = {"==": "=", "!=": "≠", "<=": "≤", ">=": "≥"}.get(relation, relation)
    parts = [make("relation", x, y, data=relation) for x, y in np.broadcast(a, b)]
    return make("and", *parts, data="matrix" if max(a.ndim, b.ndim) > 1 else None)


def equal(left: Any, right: Any) -> Term:
    return each(left, "=", right)


def _function(body: Any) -> Body:
    if not callable(body) or (isinstance(body, Term) and body.sort.op != "signature"):
        raise InputError(f"{excerpt(body)} is not a function: write lambda k: ...")
    return body


def function_of(body: Body, sort: Term) -> Term:
    variable = fresh(sort)
    return abstract(variable, _function(body)(variable))


def for_all(body: Body, of: str = "natural") -> Term:
    """for_all(lambda i, j: ...). `of` has one word for all the variables, or one for each."""
    count, words = len(inspect.signature(_function(body)).parameters), of.split()
    if len(words) not in (1, count) or not set(words) <= set(SORTS):
        raise InputError(f"of={of!r} must name one of {', '.join(SORTS)} for each variable")
    variables = [fresh(SORTS[word]) for word in words * (count // len(words))]
    statement = all_of(body(*variables))
    for variable in reversed(variables):
        statement = make("forall", abstract(variable, statement))
    return statement


def total(body: Body, count: Any) -> Term:
    """body(0) + ... + body(count - 1)."""
    return make("sum", function_of(body, NATURAL), count)


def greatest(body: Body, last: Any) -> Term:
    """The largest of body(0), ..., body(last)."""
    return make("greatest", function_of(body, NATURAL), last)


def limit(body: Body, of: str = "natural") -> Term:
    """The limit as the argument grows without bound."""
    return make("limit", function_of(body, SORTS[of]))


def tends(body: Body, value: Any, of: str = "natural") -> Term:
    return make("tends", function_of(body, SORTS[of]), value)


def series(body: Body) -> Term:
    """body(0) + body(1) + ..."""
    return limit(lambda count: total(body, count))


def integral(body: Body, start: Any) -> Term:
    """From `start` to infinity."""
    return make("integral", function_of(body, REAL), start)


def derivative(value: Any, variable: Term, at: Any = None) -> Term:
    return make("derivative", abstract(variable, value), variable if at is None else at)


def smooth(body: Body, at: Any) -> Term:
    """The function has derivatives of every order near the point."""
    return make("smooth", function_of(body, REAL), at)


def big_o(value: Any, variable: Term, power: int) -> Term:
    """value = O(variable^power), as the variable tends to 0."""
    return make("order", abstract(variable, value), power)


def _binary(function: Body) -> Body:
    return lambda a, b: function(term(a), term(b))


BY_NAME: dict[str, Body] = {
    "pi": lambda: pi,
    "exp": exp,
    "log": log,
    "sqrt": sqrt,
    "sin": sin,
    "cos": cos,
    "sinh": sinh,
    "cosh": cosh,
    "tanh": tanh,
    "normal_cdf": normal_cdf,
    "maximum": maximum,
    "minimum": minimum,
    "cases": cases,
    "absolute": abs,
    "negative": operator.neg,
    "add": _binary(operator.add),
    "subtract": _binary(operator.sub),
    "multiply": _binary(operator.mul),
    "divide": _binary(operator.truediv),
    "power": _binary(operator.pow),
}
"""By the names that the formulas and NumPy use."""
