"""That every part of a conclusion has a value.

The algebra asks this of what it touches. Logic and substitution do not, so without this a law
would show exp(1/0) > 0: true of a number about which nothing is known, and no use to a reader.
"""

from ...models.symbolic.functions import all_of, implies, negation
from ...models.symbolic.substitution import abstract, at
from ...models.symbolic.terms import Term, fresh, make
from ...verify.symbolic.algebra import domain
from .prover import Context
from .steps import Stuck


def check_defined(statement: Term, context: Context) -> None:
    for condition in _conditions(statement, {}):
        try:
            context.prove(condition)
        except Stuck as stuck:
            raise (stuck if stuck.is_condition else Stuck(condition, is_condition=True)) from None


def _conditions(value: Term, done: dict[Term, list[Term]]) -> list[Term]:
    if value not in done:
        done[value] = list(dict.fromkeys(_own_conditions(value, done)))
    return done[value]


def _own_conditions(value: Term, done: dict[Term, list[Term]]) -> list[Term]:
    def where(guards: list[Term], part: Term) -> list[Term]:
        needed = _conditions(part, done)
        return [implies(guards, needed)] if guards and needed else needed

    match value.op, *value.args:
        case "implies", premise, outcome:
            return where([premise], outcome)  # A premise is taken as a hypothesis is.
        case "cases", test, then, otherwise:
            return where([], test) + where([test], then) + where([negation(test)], otherwise)
        case "or", *parts:
            return [c for i, p in enumerate(parts) for c in where([*map(negation, parts[:i])], p)]
        case (("forall" | "sum" | "greatest"), function, *count):
            k = fresh(function.sort.args[0], "k")
            needed = where([k < n if value.op == "sum" else k <= n for n in count], at(function, k))
            return [make("forall", abstract(k, all_of(needed)))] if needed else []
        case (("limit" | "integral"), *_):
            return [value == value]  # The algebra accepts this only of one that exists.
        case "derivative", function, point:
            return [*where([], at(function, point)), value == value]
        case (("smooth" | "order"), function, point):
            return where([], at(function, 0 if value.op == "order" else point))
    inner = [c for arg in value.args if arg.op != "lambda" for c in where([], arg)]
    return inner if (own := domain(value)) is None else [*inner, own]
