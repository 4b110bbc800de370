"""Small compounds of the kernel's rules, and how a search gives up."""

from collections.abc import Callable, Iterator
from typing import Any

from ...models.errors import InputError
from ...models.symbolic.functions import negation
from ...models.symbolic.terms import FALSE, Term
from ...verify.symbolic.laws import LAWS, law
from ...verify.symbolic.logic import Theorem, deduce, discharge, substitute
from ...verify.verdict import Rejected


class Stuck(Rejected):
    """No witness was found. That refutes nothing."""

    def __init__(
        self, goal: Term, leftover: Term | None = None, *, is_condition: bool = False
    ) -> None:
        self.goal, self.leftover, self.is_condition = goal, leftover, is_condition
        """`is_condition`: the goal is one that a division, a root or a limit needs."""
        self.cases: list[Term] = []


def instance(name: str, **values: Any) -> Theorem:
    """A law, with values for its symbols by name."""
    if name not in LAWS:
        raise InputError(f"there is no law named {name!r}")
    theorem = law(name)
    symbols = {symbol.data[0]: symbol for symbol in LAWS[name][1].free}
    if unknown := sorted(set(values) - set(symbols)):
        raise InputError(f"the law {name!r} has no symbol {unknown[0]}: it is {LAWS[name][1]}")
    return substitute(theorem, {symbols[key]: value for key, value in values.items()})


def applied(rule: Theorem, prove: Callable[[Term], Theorem]) -> Theorem:
    """What an implication gives once its premise is proved. Any other theorem is returned."""
    if rule.conclusion.op != "implies":
        return rule
    premise, outcome = rule.conclusion.args
    return deduce(outcome, rule, prove(premise))


def by_contradiction(goal: Term, absurdity: Theorem) -> Theorem:
    """From a proof of FALSE that assumes the goal's negation."""
    return deduce(goal, discharge(negation(goal), deduce(FALSE, absurdity)))


def opposite(statement: Term) -> Term:
    return statement.args[0] if statement.op == "not" else negation(statement)


def core_op(statement: Term) -> str:
    """Its operator, or that of what it denies."""
    return statement.args[0].op if statement.op == "not" else statement.op


def alternatives(statement: Term) -> tuple[bool, list[Term]] | None:
    """Whether all of a compound's parts must hold or just one, and the parts."""
    inner = statement.args[0] if statement.op == "not" else statement
    if inner.op == "not":
        return True, [inner.args[0]]
    if inner.op not in ("and", "or", "implies"):
        return None
    parts = [opposite(inner.args[0]), inner.args[1]] if inner.op == "implies" else list(inner.args)
    if inner is statement:
        return inner.op == "and", parts
    return inner.op != "and", [opposite(part) for part in parts]


def conjuncts(theorem: Theorem) -> Iterator[Theorem]:
    needs_all, parts = alternatives(theorem.conclusion) or (False, [])
    if not needs_all:
        yield theorem
        return
    for part in parts:
        yield from conjuncts(deduce(part, theorem))
