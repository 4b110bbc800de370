"""Answering `solve` and `evaluate` from checked witnesses alone."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass, field, replace

import numpy as np

from ...models.errors import InputError, excerpt
from ...models.mdp.model import Mdp
from ...models.mdp.names import States
from ...models.mdp.objectives import Average, Objective, Reach, steps_of, summing_like
from ...models.mdp.problems import UnichainProblem
from ...models.mdp.question import Question, Threshold
from ...models.numbers import Interval, Rational
from ..verdict import Verdict, insist
from .budgets import Constrained, Corner, Lagrangian
from .chains import occupancy
from .intervals import enclose
from .structure import check_unichain
from .valuation import Valuation, Value, Valuer, difference, stopping_states

_RELATIONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True, eq=False)
class Answer:
    """What was not asked for, or does not exist, is None or empty."""

    verdict: Verdict
    value: Value
    valuation: Valuation | None
    costs: dict[str, Value] = field(default_factory=dict)
    occupancy: Callable[[int], Value] | None = None
    unichain: bool | None = None
    constrained: Constrained | None = None
    frontier: list[Corner] = field(default_factory=list)
    best: Valuation | None = None
    optimum: Value = None
    regret: Value = None
    failure: Value = None

    def __post_init__(self) -> None:
        totals = (self.value, self.optimum, *self.costs.values())
        is_defined = not any(isinstance(total, float) and math.isnan(total) for total in totals)
        insist(is_defined, "infinite totals of both signs cancel")


def check_solution(valuer: Valuer, objective: Objective, question: Question) -> Answer:
    mdp = valuer.mdp
    if question.budgets:
        insist(
            not question.summary and question.threshold is None and question.precision is None,
            "budgets go with no filter, bound or precision",
        )
        answer = _within_budgets(valuer, objective, question)
    else:
        answer = _unconstrained(valuer, objective, question)
    if isinstance(objective, Average):
        witness = valuer.ask("unichain", UnichainProblem(mdp))
        answer = replace(answer, unichain=check_unichain(mdp, witness, valuer.run))
    if question.occupancy and answer.valuation and answer.valuation.schedule:
        visits = occupancy(valuer.following(*answer.valuation.schedule), objective)
        answer = replace(answer, occupancy=visits)
    return answer


def _unconstrained(valuer: Valuer, objective: Objective, question: Question) -> Answer:
    if question.precision is None:
        best = valuer.value("optimum", objective)
    else:
        best = enclose(valuer, objective, question.precision)
    value, width = _summarised(valuer.mdp, best, question)
    if question.threshold is not None:
        return Answer(compared(value, question.threshold), value, best)
    is_narrow = question.precision is None or width <= question.precision
    return Answer(Verdict.SOLVED if is_narrow else Verdict.UNKNOWN, value, best)


def _ends(value: Value) -> Interval:
    return value if isinstance(value, Interval) else Interval(value, value)


def _width(value: Value) -> Value:
    return value.upper - value.lower if isinstance(value, Interval) else 0


def _summarised(mdp: Mdp, best: Valuation, question: Question) -> tuple[Value, Value]:
    """The value that was asked for, and how much of its width is for want of precision."""
    start, summary = mdp.start, question.summary
    if summary:
        states = np.flatnonzero(mdp.members(question.states or States())).tolist()
        if not states or (summary == "state" and len(states) > 1):
            raise InputError(
                f"the filter {excerpt(summary)} has {len(states):,} states to choose from"
            )
        start = dict.fromkeys(states, Rational(1, len(states)))
    if summary in ("", "avg", "state"):
        return (value := best.at(start)), _width(value)
    insist(summary in ("min", "max", "range"), "the filter is not known")
    values = [best.at({state: Rational(1)}) for state in start]
    lows, highs = zip(*map(_ends, values), strict=True)
    low, high = (max if summary == "max" else min)(lows), (min if summary == "min" else max)(highs)
    return low if low == high else Interval(low, high), max(map(_width, values))


def compared(value: Value, threshold: Threshold) -> Verdict:
    insist(threshold.relation in _RELATIONS, "the bound's relation is not known")
    holds = {_RELATIONS[threshold.relation](end, threshold.bound) for end in _ends(value)}
    return (
        Verdict.UNKNOWN if len(holds) > 1 else Verdict.PROVED if True in holds else Verdict.VIOLATED
    )


def _within_budgets(valuer: Valuer, objective: Objective, question: Question) -> Answer:
    lagrangian = Lagrangian(valuer, objective)
    found = lagrangian.check_budgets(question.budgets)
    insist(len(question.budgets) == 1 or not question.frontier, "a frontier is for one budget")
    frontier = lagrangian.check_frontier(*question.budgets) if question.frontier else []
    valuation = None
    if len(found.mixture) == 1:
        valuation = valuer.following(found.mixture[0][1]).value("values", objective)
    verdict = Verdict.SOLVED if found.mixture else Verdict.INFEASIBLE
    return Answer(
        verdict, found.value, valuation, found.costs, constrained=found, frontier=frontier
    )


def check_grade(valuer: Valuer, objective: Objective, question: Question) -> Answer:
    insist(question.policy, "there is no policy to grade")
    mdp, graded = valuer.mdp, valuer.following(*question.policy)
    valuation = graded.value("values", objective)
    best = valuer.value("optimum", objective)
    value, optimum = valuation.at(mdp.start), best.at(mdp.start)
    stop, summing = stopping_states(mdp, objective), summing_like(objective)
    stopped, going = graded.stopped_at(stop), 1 * ~stop[mdp.owner]
    costs = {
        name: stopped.value(f"cost {name}", summing, mdp.amount(name) * going).at(mdp.start)
        for name in mdp.costs
    }
    failure = None
    if question.states is not None:
        failing = Reach(question.states, within=steps_of(objective))
        failure = graded.value("failure", failing).at(mdp.start)
    return Answer(
        Verdict.SOLVED,
        value,
        valuation,
        costs,
        occupancy(graded, objective),
        best=best,
        optimum=optimum,
        regret=difference(value, optimum) if objective.minimise else difference(optimum, value),
        failure=failure,
    )
