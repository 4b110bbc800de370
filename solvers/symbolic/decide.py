"""Settle one statement with no script: a theorem, a counterexample, or a reason for neither."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from ...models.errors import InputError
from ...models.run import Run
from ...models.symbolic.functions import all_of, iff, negation
from ...models.symbolic.printing import written, written_values
from ...models.symbolic.substitution import at
from ...models.symbolic.terms import NATURAL, Term, fresh, subterms
from ...verify.symbolic.claims import Claim, Proved, Refuted, failure
from ...verify.symbolic.logic import Theorem, assume
from ...verify.verdict import Rejected
from . import derive
from .instances import Values, satisfying
from .prover import Context, Memory
from .steps import Stuck

MAX_LEFTOVER = 400
"""Nodes. SymPy is asked to tidy nothing larger."""


class Unsettled(NamedTuple):
    reason: str


def counterexample(claim: Claim, run: Run, example: Values | None = None) -> Refuted | None:
    """An example of the hypotheses is tried too, as the search alone finds only plain values."""
    found = satisfying(failure(claim), {}, run)
    if found is None and example:
        found = satisfying(failure(claim), example, run)
    return found and Refuted(claim, found)


def premises_of(statement: Term) -> Iterator[list[Term]]:
    """Of each implication that it asserts. They need an example as much as hypotheses do."""
    match statement.op, *statement.args:
        case "implies", premise, outcome:
            yield [premise]
            yield from ([premise, *more] for more in premises_of(outcome))
        case "forall", function:
            yield from premises_of(at(function, fresh(function.sort.args[0])))
        case ("and", first, *rest) if not (first.op == "implies" and statement is iff(*first.args)):
            for part in (first, *rest):
                yield from premises_of(part)


def why_not(fault: Rejected, hypotheses: Sequence[Term], run: Run) -> str:
    if not isinstance(fault, Stuck):
        return str(fault)
    if fault.is_condition:
        there = satisfying(all_of(*hypotheses, negation(fault.goal)), {}, run)
        why = "is not shown" if there is None else "is false"
        why = f"fails at {written_values(there.values)}" if there and there.values else why
        return f"it needs {written(fault.goal)}, which {why}"
    if (rest := fault.leftover) is None:
        return f"no proof was found of {written(fault.goal)}"
    parts = list(subterms(rest))
    has_sum = any(part.op in ("sum", "greatest") for part in parts)
    with suppress(InputError):
        rest = rest if has_sum or len(parts) > MAX_LEFTOVER else derive.closed_form(rest)
    case = f"in the case {written(all_of(fault.cases))}, " * bool(fault.cases)
    advice = "; a sum of n terms may need induction" * has_sum
    return f"{case}left minus right leaves {written(rest)}{advice}"


def decide(
    statement: Term, hypotheses: Sequence[Term] = (), run: Run | None = None
) -> Proved | Refuted | Unsettled:
    """The effort is bounded. Past the run's deadline it raises `OutOfTime`."""
    claim, run = Claim(tuple(hypotheses), statement), run or Run()
    if (example := satisfying(all_of(hypotheses), {}, run)) is None:
        return Unsettled("no values were found that satisfy the hypotheses")
    context = Context(map(assume, hypotheses), Memory(run))
    counts = [part for part in subterms(statement) if part.op == "symbol" and part.sort is NATURAL]

    def proved(theorem: Theorem) -> Proved:
        return Proved(claim, theorem, example, context.defined(statement))

    try:
        return proved(context.prove(statement))
    except Rejected as fault:
        if refuted := counterexample(claim, run):
            return refuted
        for n in counts:
            with suppress(Rejected):
                return proved(context.by_induction(statement, n)(n))
        return Unsettled(why_not(fault, hypotheses, run))
