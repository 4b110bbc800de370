"""Derivatives and Taylor coefficients.

Each operation here is analytic wherever its strict condition holds. So where all of a term's
conditions hold, they hold nearby, the term is smooth, and the usual rules differentiate it.
"""

from ...models.symbolic.functions import all_of, cases, cos, exp, iff, implies, pi, sin, sqrt
from ...models.symbolic.substitution import Substitution, at
from ...models.symbolic.terms import (
    ELEMENTARY,
    ONE,
    REAL,
    ZERO,
    Term,
    closed,
    fresh,
    make,
    subterms,
)
from ..verdict import Rejected, insist
from .logic import Theorem, _theorem

MAX_ORDER = 12


def differentiate(value: Term) -> Theorem:
    """Under its conditions, a derivative exists and equals what the rules give."""
    insist(closed(value).op == "derivative", "that is not a derivative")
    conditions, (_, slope) = _derivatives(value.args[0], value.args[1], 2)
    return _theorem(implies(conditions, all_of(make("smooth", *value.args), value == slope)))


def taylor(claim: Term) -> Theorem:
    """Under its conditions, f(h) = O(h^p) just if its first p Taylor coefficients vanish."""
    insist(closed(claim).op == "order", "that is not a statement about an order")
    function, power = claim.args
    insist(power.op == "number" and power.data <= MAX_ORDER, f"the order must be 0 to {MAX_ORDER}")
    conditions, values = _derivatives(function, ZERO, int(power.data))
    return _theorem(implies(conditions, iff(all_of(value == 0 for value in values), claim)))


def _derivatives(function: Term, point: Term, count: int) -> tuple[list[Term], list[Term]]:
    """The conditions, and the first `count` of f, f', f'', ... at the point."""
    x = fresh(REAL)
    conditions: list[Term] = []
    values = [_expanded(at(function, x), x, conditions, {})]
    for part in subterms(all_of(values[0] == 0, *conditions), lambda part: x not in part.free):
        if x in part.free:
            conditions += _smooth_if(part)
    slopes = {x: ONE}
    while len(values) < count:
        values.append(_slope(values[-1], x, slopes))
    placed = Substitution({x: point})
    return [placed(c) for c in dict.fromkeys(conditions)], [placed(v) for v in values[:count]]


def _expanded(value: Term, x: Term, conditions: list[Term], done: dict[Term, Term]) -> Term:
    """With the derivatives that depend on x worked out."""
    if x not in value.free or value is x or value.op == "lambda":
        return value
    if value not in done:
        args = [_expanded(arg, x, conditions, done) for arg in value.args]
        if value.op == "derivative":
            needed, (_, done[value]) = _derivatives(args[0], args[1], 2)
            conditions += needed
        else:
            done[value] = make(value.op, *args, data=value.data)
    return done[value]


def _smooth_if(value: Term) -> list[Term]:
    match value.op, *value.args:
        case "/", _, divisor:
            return [divisor != 0]
        case (("log" | "sqrt"), inside):
            return [inside > 0]
        case "max", a, b:
            return [a != b]
        case "cases", test, _, _ if test.op == "relation" and test.args[0].sort.op != "shape":
            return [test.args[0] != test.args[1]]
        case "^", base, power:
            return [] if power.op == "number" else [base != 0]
        case op, *_ if op in ("symbol", "+", "-", "*", "relation", "and", *ELEMENTARY):
            return []
    raise Rejected(f"{value.op!r} cannot be differentiated")


def _plus(a: Term, b: Term) -> Term:
    return b if a is ZERO else a if b is ZERO else a + b


def _times(a: Term, b: Term) -> Term:
    return ZERO if a is ZERO or b is ZERO else b if a is ONE else a if b is ONE else a * b


def _slope(value: Term, x: Term, done: dict[Term, Term]) -> Term:
    if x not in value.free:
        return ZERO
    if value in done:
        return done[value]
    *first, b = value.args
    a = first[-1] if first else b
    da, db = _slope(a, x, done), _slope(b, x, done)
    match value.op:
        case "+":
            found = _plus(da, db)
        case "-":
            found = da if db is ZERO else da - db
        case "*":
            found = _plus(_times(da, b), _times(a, db))
        case "/":
            found = (da if db is ZERO else da - value * db) / b
        case "^" if b.op == "number":
            found = ZERO if b is ZERO else _times(b * a ** (b.data - 1), da)
        case "^":
            found = _times(b * value / a, da)
        case "max" | "cases":
            found = cases(a > b if value.op == "max" else first[0], da, db)
        case _:
            found = _times(_OUTER[value.op](a), da)
    done[value] = found
    return found


_OUTER = {
    "exp": exp,
    "log": lambda u: 1 / u,
    "sqrt": lambda u: 1 / (2 * sqrt(u)),
    "sin": cos,
    "cos": lambda u: -sin(u),
    "normal_cdf": lambda u: exp(-(u**2) / 2) / sqrt(2 * pi),
}
