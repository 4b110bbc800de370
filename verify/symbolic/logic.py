"""Theorems, and the rules of logic. Only this folder may call `_theorem`.

A theorem says that its conclusion holds for all values of its symbols that satisfy its hypotheses.
What has no value, such as 1/0 or a limit that does not exist, stands for a number about which
nothing is known.
"""

from collections.abc import Iterable
from typing import Any, NoReturn

from ...models.symbolic.functions import all_of, for_all, implies
from ...models.symbolic.substitution import Substitution, abstract, at
from ...models.symbolic.terms import NATURAL, TRUTH, Term, closed, make
from ..verdict import insist


class Theorem:
    __slots__ = ("hypotheses", "conclusion")
    hypotheses: frozenset[Term]
    conclusion: Term

    def __new__(cls, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("only the kernel's rules make a theorem")

    def __setattr__(self, *_: Any) -> NoReturn:
        raise TypeError("a theorem cannot be changed")

    def __call__(self, *values: Any) -> "Theorem":
        """From "for all x, P(x)" to P(value)."""
        statement = self.conclusion
        for value in values:
            insist(statement.op == "forall", "only a for_all statement can be given a value")
            statement = at(statement.args[0], value)
        return _theorem(statement, [self])

    def __repr__(self) -> str:
        return f"{', '.join(sorted(map(repr, self.hypotheses)))} ⊢ {self.conclusion}".strip()


def _theorem(
    conclusion: Term, premises: Iterable[Theorem] = (), own: Iterable[Term] = ()
) -> Theorem:
    insist(closed(conclusion).sort is TRUTH, "that is a value, not a statement")
    hypotheses = frozenset(own).union(*(genuine(premise).hypotheses for premise in premises))
    made = object.__new__(Theorem)
    object.__setattr__(made, "conclusion", closed(conclusion))
    object.__setattr__(made, "hypotheses", hypotheses)
    return made


def genuine(theorem: Any) -> Theorem:
    insist(type(theorem) is Theorem, "that is not a theorem")
    return theorem


def assume(statement: Term) -> Theorem:
    return _theorem(statement, own=[closed(statement)])


def citation(name: str, *statements: Term) -> Term:
    """A hypothesis with a name. It can never be discharged, so every consequence lists it."""
    return make("and", *statements, data=("cited", name))


def is_citation(statement: Term) -> bool:
    return statement.op == "and" and isinstance(statement.data, tuple)


def discharge(premise: Term, theorem: Theorem) -> Theorem:
    insist(not is_citation(premise), "a citation cannot be discharged")
    rest = genuine(theorem).hypotheses - {premise}
    return _theorem(make("implies", premise, theorem.conclusion), own=rest)


def generalise(variable: Term, theorem: Theorem) -> Theorem:
    insist(
        not any(variable in hypothesis.free for hypothesis in genuine(theorem).hypotheses),
        "a variable that a hypothesis mentions is not arbitrary",
    )
    return _theorem(make("forall", abstract(variable, theorem.conclusion)), [theorem])


def substitute(theorem: Theorem, values: Any) -> Theorem:
    change = Substitution(values)
    return _theorem(change(genuine(theorem).conclusion), own=map(change, theorem.hypotheses))


def induction(claim: Term) -> Theorem:
    """P(0), and P(k) → P(k + 1) for all k, imply the claim "for all k, P(k)"."""
    insist(claim.op == "forall", "induction proves a for_all statement")
    holds = claim.args[0]
    insist(holds.sort.args[0] is NATURAL, "induction is over a natural number")
    step = for_all(lambda k: implies(at(holds, k), at(holds, k + 1)))
    return _theorem(implies(all_of(at(holds, 0), step), claim))


def deduce(goal: Term, *premises: Theorem) -> Theorem:
    """What follows by and, or, not and implies alone. This includes every split into cases."""
    signed = [(genuine(premise).conclusion, True) for premise in premises]
    insist(_closes([*signed, (closed(goal), False)], {}, []), "that does not follow by logic alone")
    return _theorem(goal, premises)


Signed = tuple[Term, bool]


def _closes(waiting: list[Signed], truth: dict[Term, bool], forks: list[list[Signed]]) -> bool:
    """A tableau: whether the statements cannot all have these truth values."""
    while waiting:
        statement, value = waiting.pop()
        if statement in truth:
            if truth[statement] != value:
                return True
            continue
        truth[statement] = value
        parts = [(part, value) for part in statement.args]
        if statement.op in ("not", "implies"):
            parts[0] = statement.args[0], not value
        if statement.op in (("not", "and") if value else ("not", "or", "implies")):
            waiting += parts
        elif statement.op in ("and", "or", "implies"):
            forks.append(parts)
    forks = [
        [(part, value) for part, value in fork if part not in truth]
        for fork in forks
        if not any(truth.get(part) == value for part, value in fork)
    ]
    forks.sort(key=len)
    return bool(forks) and all(_closes([way], dict(truth), forks[1:]) for way in forks[0])
