"""Answering `solve` and `evaluate` from checked witnesses alone."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from ...models.mdp.objectives import Average, Objective, Reach, steps_of, summing_like
from ...models.mdp.problems import UnichainProblem
from ...models.mdp.question import Question
from ..verdict import Verdict, insist
from .budgets import Constrained, Corner, Lagrangian
from .chains import occupancy
from .structure import check_unichain
from .valuation import Valuation, Value, Valuer, difference, stopping_states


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
        answer = _within_budgets(valuer, objective, question)
    else:
        best = valuer.value("optimum", objective)
        answer = Answer(Verdict.SOLVED, best.at(mdp.start), best)
    if isinstance(objective, Average):
        witness = valuer.ask("unichain", UnichainProblem(mdp))
        answer = replace(answer, unichain=check_unichain(mdp, witness, valuer.run))
    if question.occupancy and answer.valuation and answer.valuation.schedule:
        visits = occupancy(valuer.following(*answer.valuation.schedule), objective)
        answer = replace(answer, occupancy=visits)
    return answer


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
    value, optimum = valuation.at(mdp.start), valuer.value("optimum", objective).at(mdp.start)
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
        optimum=optimum,
        regret=difference(value, optimum) if objective.minimise else difference(optimum, value),
        failure=failure,
    )
