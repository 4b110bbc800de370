"""Claims that begin with `for all`. Only the proof kernel can settle them."""

from collections.abc import Iterator
from itertools import pairwise

from ...models.notes.blocks import Statement
from ...models.notes.trees import Node, NotUnderstood
from ...models.symbolic.functions import all_of, any_of
from ...models.symbolic.printing import written_values
from ...models.symbolic.terms import SIGNS, Term, make, symbol
from ...solvers.symbolic.decide import decide
from ...verify.notes.arithmetic import is_number
from ...verify.notes.evaluation import Evaluator
from ...verify.notes.judging import Finding, entry_pairs, interval_of
from ...verify.symbolic.claims import Proved, Refuted


def _statements(left: Node, relation: str, right: Node, evaluate: Evaluator) -> Iterator[Term]:
    if relation == "∈":
        lower, below, above, upper = interval_of(right)
        yield from _statements(lower, below, left, evaluate)
        yield from _statements(left, above, upper, evaluate)
        return
    pairs = [tuple(map(evaluate, pair)) for pair in entry_pairs(left, right, evaluate)]
    if relation not in SIGNS or not all(is_number(x) for pair in pairs for x in pair):
        raise NotUnderstood("for all is for equations and inequalities between finite numbers")
    made = [make("relation", a, b, data=relation) for a, b in pairs]
    yield from [any_of(*made)] if relation == "≠" and len(made) > 1 else made


def judge_for_all(
    left: Node, relation: str, right: Node, statement: Statement, evaluate: Evaluator
) -> Finding:
    evaluate = evaluate.within({name: symbol(name) for name in statement.symbols})
    hypotheses = [
        hypothesis
        for chain in statement.hypotheses
        for (a, b), between in zip(pairwise(chain.sides), chain.relations, strict=True)
        for hypothesis in _statements(a, between, b, evaluate)
    ]
    outcome = decide(all_of(*_statements(left, relation, right, evaluate)), hypotheses)
    if isinstance(outcome, Proved):
        return Finding("exact", reason="proved")
    if isinstance(outcome, Refuted):
        where = written_values(outcome.counterexample.values)
        return Finding("wrong", reason=f"false at {where}" if where else "always false")
    return Finding("unchecked", reason=f"not proved: {outcome.reason}")
