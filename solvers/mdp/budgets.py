"""Optima under budgets, by column generation: mix the policies that are best at some prices."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...models.mdp.model import Mdp
from ...models.mdp.policy import Policy
from ...models.mdp.problems import BudgetProblem, FrontierProblem, Witness
from ...models.mdp.scaled import Scaled
from ...models.numbers import Array, Rational, exact_array, zeros
from ...models.run import Run
from ..inequalities import maximise
from .estimates import NeverStops, Stopping
from .stopping import follow, never_stopping
from .undiscounted import optimise_resting, resting


@dataclass(frozen=True, eq=False)
class _Column:
    """A deterministic policy, where it rests, its visits from the start, and what it collects."""

    choices: Array
    rests: Array
    visits: Scaled
    earned: Rational
    spent: Array


class Pricing:
    def __init__(
        self, mdp: Mdp, reward: Array, discount: Rational, costs: Sequence[Array], run: Run
    ) -> None:
        self.mdp, self.reward, self.costs, self.run = mdp, reward, np.array(costs, object), run
        free = (reward == 0) & (self.costs == 0).all(axis=0) & (discount == 1)
        self._rest = resting(mdp, free)
        self.problem: Stopping = replace(
            never_stopping(mdp, reward, discount), may_stop=self._rest >= 0
        )

    def best(self, worth: int, prices: Array) -> _Column:
        """For worth·reward - prices·costs."""
        mdp = self.mdp
        problem = replace(self.problem, reward=worth * self.reward - prices @ self.costs)
        try:
            _, choices, _ = optimise_resting(problem, self._rest, self.run)
        except NeverStops as fault:
            raise NeverStops(f"{fault}, which budgets without a discount do not cover") from None
        visits = follow(
            mdp, choices, problem.discount, Scaled(mdp.start_vector), self.run, forward=True
        )
        rests, choices = choices < 0, np.where(choices < 0, self._rest, choices)
        spent = np.array([visits.dot(cost[choices]) for cost in self.costs], object)
        return _Column(choices, rests, visits, visits.dot(self.reward[choices]), spent)


def budget_witness(problem: BudgetProblem, pricing: Pricing, prices: Array | None) -> Witness:
    """`prices` is a guess at the multipliers."""
    budgets, run = np.array(problem.budgets, object), pricing.run
    columns = [pricing.best(1, zeros(len(budgets)) if prices is None else prices)]

    def mix(gains: list[Rational], baseline: Array) -> tuple[Array, Array]:
        """Move weight from a feasible baseline to the columns."""
        matrix = np.array([[*(column.spent - baseline), 1] for column in columns], object).T
        return maximise(np.array(gains, object), matrix, np.append(budgets - baseline, 1), run)

    while True:
        weights, duals = mix([Rational(1)] * len(columns), budgets)
        if weights.sum() == 1:
            break
        columns.append(pricing.best(0, duals[:-1]))
        if duals[:-1] @ (columns[-1].spent - budgets) > 0:
            return {
                "multipliers": Scaled(duals[:-1] / duals[:-1].max()),
                "weights": Scaled(zeros(0)),
            }
    feasible = weights
    earned = feasible @ [column.earned for column in columns]
    spent = feasible @ np.array([column.spent for column in columns])
    while True:
        weights, duals = mix([column.earned - earned for column in columns], spent)
        best = pricing.best(1, duals[:-1])
        if best.earned - earned - duals[:-1] @ (best.spent - spent) <= duals[-1]:
            break
        columns.append(best)
    weights[: len(feasible)] += (1 - weights.sum()) * feasible
    mixture = _policies(problem.mdp, [(w, c) for w, c in zip(weights, columns, strict=True) if w])
    witness = {
        "multipliers": Scaled(duals[:-1]),
        "weights": Scaled(exact_array([w for w, _ in mixture])),
    }
    for k, (_, policy) in enumerate(mixture):
        witness |= {
            f"policy {k}": policy.support,
            f"policy {k} probabilities": Scaled(policy.weights),
        }
    return witness


def _policies(mdp: Mdp, used: list[tuple[Rational, _Column]]) -> list[tuple[Rational, Policy]]:
    """One random policy with the mixture's occupancy, if there is one.

    There may not be when one policy rests for ever in a state that another passes through.
    """
    masses, otherwise = zeros(mdp.choices), used[0][1].choices.copy()
    for weight, column in used:
        masses[column.choices] += (
            weight / column.visits.scale * column.visits.numerators * ~column.rests
        )
        otherwise[column.rests] = column.choices[column.rests]
    if any(mdp.per_state(np.add, masses)[column.rests].any() for _, column in used):
        return [(weight, Policy.choosing(mdp, column.choices)) for weight, column in used]
    return [(Rational(1), Policy.in_proportion(mdp, masses, otherwise))]


def frontier_witness(problem: FrontierProblem, run: Run) -> Witness:
    """Between two known points, the best policy at their slope is a new corner or shows an edge."""
    pricing = Pricing(problem.mdp, problem.reward, problem.discount, [problem.cost], run)
    corners, waiting = [pricing.best(0, zeros(1) + 1)], [pricing.best(1, zeros(1))]
    while waiting:
        left, right = corners[-1], waiting[-1]
        if right.earned <= left.earned:
            waiting.pop()
        elif right.spent[0] == left.spent[0]:
            corners[-1] = waiting.pop()
        else:
            slope = _slope(left, right)
            between = pricing.best(1, zeros(1) + slope)
            if between.earned - left.earned > slope * (between.spent[0] - left.spent[0]):
                waiting.append(between)
                continue
            if len(corners) > 1 and _slope(corners[-2], left) == slope:
                corners.pop()
            corners.append(waiting.pop())
    return {f"corner {k}": corner.choices for k, corner in enumerate(corners)}


def _slope(left: _Column, right: _Column) -> Rational:
    return (right.earned - left.earned) / (right.spent[0] - left.spent[0])
