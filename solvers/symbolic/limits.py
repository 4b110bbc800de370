"""Limits at infinity, built up from the classical ones."""

import math
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from ...models.symbolic.functions import derivative, exp, sqrt
from ...models.symbolic.substitution import abstract, at, substituted
from ...models.symbolic.terms import ELEMENTARY, ONE, REAL, Term, fresh, make
from ...verify.symbolic.logic import Theorem
from . import derive
from .steps import Stuck, applied, instance

if TYPE_CHECKING:
    from .prover import Context


def _callable(function: Term) -> Callable[[Term], Term]:
    return lambda x: at(function, x)


def _law(function: Term, name: str, context: "Context", *facts: Theorem, **values: Any) -> Theorem:
    rule = instance(f"{function.sort.args[0].data} limit: {name}", **values)
    return applied(rule, context.given(*facts).prove)


def value_of(atom: Term, context: "Context") -> Theorem:
    (function,) = atom.args
    found = _limit(function, context)
    value = found.conclusion.args[1]
    return _law(function, "value", context, found, u=_callable(function), a=value)


def tends_to(goal: Term, context: "Context", like: Term | None = None) -> Theorem:
    """`like` is another way to write the function, whose limit is easier to see."""
    function, value = goal.args
    return _same(function, _limit(function if like is None else like, context), context, value)


def _same(function: Term, found: Theorem, context: "Context", value: Term | None = None) -> Theorem:
    other, limit = found.conclusion.args
    if other is function and (value is None or value is limit):
        return found
    values = {"u": _callable(function), "v": _callable(other), "b": limit}
    return _law(function, "same", context, found, a=limit if value is None else value, **values)


def _limit(function: Term, context: "Context") -> Theorem:
    """A theorem that it tends to something."""
    for claim, fact in context.facts.items():
        if claim.op == "tends" and claim.args[0] is function:
            return fact
    x = fresh(function.sort.args[0])
    body = at(function, x)
    if x not in body.free:
        return _law(function, "constant", context, a=body)
    try:
        return _by_structure(function, x, body, context)
    except Stuck as stuck:
        if not stuck.is_condition and (form := derive.in_reciprocal(body, x)) is not None:
            with suppress(Stuck):
                easier = _by_structure(abstract(x, form), x, form, context)
                return _same(function, easier, context)
        raise


def _by_structure(function: Term, x: Term, body: Term, context: "Context") -> Theorem:
    if body is 1 / x or body is 1 / sqrt(x):
        return _law(function, "reciprocal" if body is 1 / x else "reciprocal root", context)
    if body.op == "^" and body.args[1] is x and x not in body.args[0].free:
        return applied(instance("powers vanish", a=body.args[0]), context.condition)
    if found := _of_weighted_power(function, x, body, context):
        return found
    if body.op == "sum" and body.args[1] is x and (form := derive.closed_form(body)) is not body:
        found = _limit(abstract(x, form), context)
        return _same(function, found, context.given(context.by_induction(body == form, x)))
    if body.op in ("exp", "normal_cdf"):
        slope = derive.closed_form(derivative(body.args[0], x)) if x.sort.data == "real" else x
        if x not in slope.free:
            return _of_line(function, x, body, slope, context)
    if body.op in ("+", "-", "*", "/"):
        u, v = (abstract(x, side) for side in body.args)
        left, right = _limit(u, context), _limit(v, context)
        values = {"a": left.conclusion.args[1], "b": right.conclusion.args[1]}
        return _law(
            function, body.op, context, left, right, u=_callable(u), v=_callable(v), **values
        )
    if body.op in ELEMENTARY or (body.op == "^" and body.args[1].op == "number"):
        inner = _limit(u := abstract(x, body.args[0]), context)
        values = {"u": _callable(u), "f": lambda y: make(body.op, y, *body.args[1:])}
        return _law(function, "smooth", context, inner, a=inner.conclusion.args[1], **values)
    raise Stuck(make("tends", function, fresh(REAL, "something")))


def _of_weighted_power(function: Term, x: Term, body: Term, context: "Context") -> Theorem | None:
    """x·q^x times constants, in any order."""
    moving = [factor for factor in _factors(body) if x in factor.free]
    power = next((f for f in moving if f.op == "^" and x not in f.args[0].free), None)
    if power is None or power.args[1] is not x or len(moving) != 2 or x not in set(moving):
        return None
    known = applied(instance("powers outweigh", a=power.args[0]), context.condition)
    scale = math.prod((factor for factor in _factors(body) if x not in factor.free), start=ONE)
    fixed = _law(function, "constant", context, a=scale)
    values = {"u": lambda _: scale, "v": _callable(known.conclusion.args[0]), "a": scale, "b": 0}
    return _same(function, _law(function, "*", context, fixed, known, **values), context)


def _factors(value: Term) -> list[Term]:
    return [f for side in value.args for f in _factors(side)] if value.op == "*" else [value]


def _of_line(function: Term, x: Term, body: Term, slope: Term, context: "Context") -> Theorem:
    """exp or normal_cdf of slope·x + offset."""
    offset = substituted(body.args[0], {x: 0})
    if body.op == "normal_cdf":
        found = _law(function, "normal_cdf", context, a=slope, b=offset)
        return _same(function, found, context)
    decay = _law(function, "decay", context, a=slope)
    return _same(
        function, _limit(abstract(x, exp(offset) * exp(slope * x)), context.given(decay)), context
    )
