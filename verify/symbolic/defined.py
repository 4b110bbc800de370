"""What must hold for every part of a statement to have a value.

The algebra asks this of what it touches. Logic and substitution do not, so a law gives the theorem
exp(1/0) > 0: true of a number about which nothing is known, and no use to a reader.
"""

from ...models.symbolic.functions import all_of, implies, negation
from ...models.symbolic.substitution import abstract, at
from ...models.symbolic.terms import Term, fresh, make

MAY_NOT_EXIST = ("limit", "integral", "derivative")


def domain(value: Term) -> Term | None:
    """What the outermost operation needs in order to have a value."""
    match value.op:
        case "/":
            return value.args[1] != 0
        case "log":
            return value.args[0] > 0
        case "sqrt":
            return value.args[0] >= 0
    return None


def side_conditions(statement: Term) -> list[Term]:
    """Each once, innermost first."""
    return _conditions(statement, {})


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
    found = [c for arg in value.args if arg.op != "lambda" for c in where([], arg)]
    match value.op, *value.args:
        case (("forall" | "sum" | "greatest"), function, *count):
            k = fresh(function.sort.args[0], "k")
            needed = where([k < n if value.op == "sum" else k <= n for n in count], at(function, k))
            found += [make("forall", abstract(k, all_of(needed)))] if needed else []
        case (("derivative" | "smooth" | "order"), function, point):
            found += where([], at(function, 0 if value.op == "order" else point))
    if value.op in MAY_NOT_EXIST:
        return [*found, value == value]  # The algebra shows this only of one that it has found.
    return found if (own := domain(value)) is None else [*found, own]
