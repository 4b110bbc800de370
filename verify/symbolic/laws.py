"""What the kernel takes as given: the laws of its functions, and some classical results.

Each holds for all values of its symbols. A theorem that uses a classical result lists it.
"""

from collections.abc import Callable
from typing import Any

from ...models.symbolic.functions import (
    all_of,
    any_of,
    cos,
    derivative,
    exp,
    for_all,
    functions,
    identity,
    iff,
    implies,
    integral,
    limit,
    log,
    maximum,
    naturals,
    negation,
    normal_cdf,
    pi,
    reals,
    sin,
    smooth,
    sqrt,
    tends,
)
from ...models.symbolic.substitution import at
from ...models.symbolic.terms import ONE, ZERO, Term, closed, make
from ..verdict import insist
from .logic import Theorem, _theorem

a, b, c = reals("a b c")
m, n = naturals("m n")
f, g = functions("f g", of="real")

_ELEMENTARY = {
    "natural": n >= 0,
    "discrete": implies(m < n, m + 1 <= n),
    "power of a sum": a ** (m + n) == a**m * a**n,
    "power of a product": (a * b) ** n == a**n * b**n,
    "power of one": ONE**n == 1,
    "power is nonnegative": implies(a >= 0, a**n >= 0),
    "power is positive": implies(a > 0, a**n > 0),
    "power is at most one": implies([a >= 0, a <= 1], a**n <= 1),
    "max is the first": implies(a >= b, maximum(a, b) == a),
    "max is the second": implies(a <= b, maximum(a, b) == b),
    "max is above": all_of(maximum(a, b) >= a, maximum(a, b) >= b),
    "root": implies(a >= 0, all_of(sqrt(a) >= 0, sqrt(a) ** 2 == a)),
    "root of a product": implies([a >= 0, b >= 0], sqrt(a * b) == sqrt(a) * sqrt(b)),
    "root of a quotient": implies([a >= 0, b > 0], sqrt(a / b) == sqrt(a) / sqrt(b)),
    "root of a square": sqrt(a**2) == abs(a),
    "root is positive": implies(a > 0, sqrt(a) > 0),
    "exp of zero": exp(0) == 1,
    "exp of a sum": exp(a + b) == exp(a) * exp(b),
    "exp of a negative": exp(-a) == 1 / exp(a),
    "exp is positive": exp(a) > 0,
    "exp is above its tangent": exp(a) >= 1 + a,
    "exp increases": iff(a < b, exp(a) < exp(b)),
    "exp keeps order": implies(a <= b, exp(a) <= exp(b)),
    "exp of log": implies(a > 0, exp(log(a)) == a),
    "log of exp": log(exp(a)) == a,
    "log of one": log(1) == 0,
    "log of a product": implies([a > 0, b > 0], log(a * b) == log(a) + log(b)),
    "log of a quotient": implies([a > 0, b > 0], log(a / b) == log(a) - log(b)),
    "log is below its tangent": implies(a > 0, all_of(log(a) <= a - 1, log(a) >= 1 - 1 / a)),
    "log increases": implies([a > 0, b > 0], iff(a < b, log(a) < log(b))),
    "log keeps order": implies([a > 0, a <= b], log(a) <= log(b)),
    "pi": all_of(pi > 3.14159, pi < 3.1416),
    "circle": sin(a) ** 2 + cos(a) ** 2 == 1,
    "sin is bounded": all_of(sin(a) >= -1, sin(a) <= 1),
    "cos is bounded": all_of(cos(a) >= -1, cos(a) <= 1),
    "sin of zero": sin(0) == 0,
    "cos of zero": cos(0) == 1,
    "sin of a right angle": sin(pi / 2) == 1,
    "cos of a right angle": cos(pi / 2) == 0,
    "sin of a sum": sin(a + b) == sin(a) * cos(b) + cos(a) * sin(b),
    "cos of a sum": cos(a + b) == cos(a) * cos(b) - sin(a) * sin(b),
    "sin of a negative": sin(-a) == -sin(a),
    "cos of a negative": cos(-a) == cos(a),
    "sin is positive": implies([a > 0, a < pi], sin(a) > 0),
    "normal_cdf of a negative": normal_cdf(-a) == 1 - normal_cdf(a),
    "normal_cdf is a probability": all_of(normal_cdf(a) > 0, normal_cdf(a) < 1),
}


def _of_limits(kind: str) -> dict[str, tuple[str, Term]]:
    """For sequences, or for functions of a real variable."""
    u, v, w = functions("u v w", of=kind)

    def to(body: Callable[[Term], Any], value: Any) -> Term:
        return tends(body, value, kind)

    def later(body: Callable[[Term], Any]) -> Term:
        return for_all(lambda x: implies(x > 0, body(x)), kind)

    both, laws = [to(u, a), to(v, b)], "the algebra of limits"
    table = {
        "value": ("", implies(to(u, a), limit(u, kind) == a)),
        "same": ("", implies([to(v, b), later(lambda x: u(x) == v(x)), a == b], to(u, a))),
        "constant": ("", to(lambda x: a, a)),
        "+": (laws, implies(both, to(lambda x: u(x) + v(x), a + b))),
        "-": (laws, implies(both, to(lambda x: u(x) - v(x), a - b))),
        "*": (laws, implies(both, to(lambda x: u(x) * v(x), a * b))),
        "/": (laws, implies([*both, b != 0], to(lambda x: u(x) / v(x), a / b))),
        "shift": (laws, iff(to(u, a), to(lambda x: u(x + 1), a))),
        "order": (laws, implies([*both, later(lambda x: u(x) <= v(x))], a <= b)),
        "smooth": (laws, implies([to(u, a), smooth(f, a)], to(lambda x: f(u(x)), f(a)))),
        "squeeze": (
            "the squeeze theorem",
            implies(
                [to(u, a), to(w, a), later(lambda x: all_of(u(x) <= v(x), v(x) <= w(x)))], to(v, a)
            ),
        ),
        "reciprocal": ("1/x tends to 0", to(lambda x: 1 / x, 0)),
        "reciprocal root": ("1/x tends to 0", to(lambda x: 1 / sqrt(x), 0)),
        "decay": ("exp(-x) tends to 0", implies(a < 0, to(lambda x: exp(a * x), 0))),
        "normal_cdf": (
            "the normal density has mass 1",
            implies(a > 0, to(lambda x: normal_cdf(a * x + b), 1)),
        ),
    }
    return {f"{kind} limit: {name}": entry for name, entry in table.items()}


def _where(test: Callable[[Term], Any], slope: Callable[[Term, Term], Term]) -> Term:
    """At each x that passes the test, f is smooth, and this holds of x and the slope there."""
    return for_all(
        lambda x: implies(test(x), [smooth(f, x), slope(x, derivative(f(c), c, x))]), "real"
    )


_CLASSICAL = {
    **_of_limits("natural"),
    **_of_limits("real"),
    "powers vanish": (
        "q^n tends to 0 for |q| < 1",
        implies([a > -1, a < 1], tends(lambda k: a**k, 0)),
    ),
    "powers outweigh": (
        "n·q^n tends to 0 for |q| < 1",
        implies([a > -1, a < 1], tends(lambda k: k * a**k, 0)),
    ),
    "mean value": (
        "the mean value theorem",
        implies(
            [_where(lambda x: [x >= a, x <= b], lambda _, slope: slope >= 0), a <= b], f(a) <= f(b)
        ),
    ),
    "fundamental theorem": (
        "the fundamental theorem of calculus",
        implies(
            [_where(lambda x: x >= a, lambda x, slope: slope == g(x)), tends(f, b, "real")],
            integral(g, a) == b - f(a),
        ),
    ),
}
LAWS = {name: ("", statement) for name, statement in _ELEMENTARY.items()} | _CLASSICAL
"""By name: the classical result to be listed, if any, and the statement."""


def law(name: str) -> Theorem:
    insist(name in LAWS, f"there is no law named {name!r}")
    source, statement = LAWS[name]
    return _theorem(statement, own=[make("and", data=("classical", source))] if source else [])


def definition(value: Term) -> Theorem:
    """Of `cases`; or of a sum, greatest value or power whose count is written as 0 or n + 1."""
    if closed(value).op == "cases":
        test, then, otherwise = value.args
        branches = all_of(test, value == then), all_of(negation(test), value == otherwise)
        return _theorem(any_of(branches))
    insist(value.op in ("sum", "greatest", "^"), "that has no definition to unfold")
    body, count = value.args
    is_matrix = value.sort.op == "shape"
    if count is ZERO and value.op == "^":
        return _theorem(value == (identity(value.sort.args[0]) if is_matrix else 1))
    if count is ZERO:
        return _theorem(value == (0 if value.op == "sum" else at(body, 0)))
    insist(count.op == "+" and count.args[1] is ONE, "the count is not written as 0 or n + 1")
    earlier = make(value.op, body, count.args[0])
    if value.op == "sum":
        return _theorem(value == earlier + at(body, count.args[0]))
    if value.op == "greatest":
        return _theorem(value == maximum(earlier, at(body, count)))
    return _theorem(value == (body @ earlier if is_matrix else body * earlier))
