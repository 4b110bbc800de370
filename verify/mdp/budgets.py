"""Checks of optima under budgets on costs, by Lagrangian duality."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ...models.errors import InputError
from ...models.mdp.objectives import Discounted, Objective, Reach, Total, discount_of, summing_like
from ...models.mdp.policy import Policy
from ...models.mdp.problems import BudgetProblem, FrontierProblem
from ...models.numbers import Array, Rational, zeros
from ..verdict import insist
from .valuation import Value, Valuer, stopping_states
from .witness import deterministic, numbers, randomised


@dataclass(frozen=True, eq=False)
class Constrained:
    multipliers: dict[str, Rational]
    mixture: list[tuple[Rational, Policy]]
    """One is drawn at the start of a run. There is none if the budgets cannot be met."""
    value: Rational | None
    costs: dict[str, Value]
    """The mixture's, or if there is none, the least that each can be."""


@dataclass(frozen=True, eq=False)
class Corner:
    cost: Rational
    value: Rational
    policy: Policy


class Lagrangian:
    """The objective as `offset + sign·(a sum of rewards)`, where the sum is to be maximised."""

    def __init__(self, valuer: Valuer, objective: Objective) -> None:
        self.mdp, self.sign, self.offset = valuer.mdp, -1 if objective.minimise else 1, Rational(0)
        stop = stopping_states(self.mdp, objective)
        self.valuer, self._going = valuer.stopped_at(stop), 1 * ~stop[self.mdp.owner]
        self.summing, self.discount = summing_like(objective), discount_of(objective)
        if isinstance(objective, Reach) and objective.within is None:
            target = self.mdp.members(objective.target)
            reward, self.offset = self.mdp.chance_of(target), self.mdp.start_vector @ (1 * target)
        elif isinstance(objective, Discounted | Total):
            reward = self.mdp.amount(objective.of)
        else:
            raise InputError(
                "budgets go with a discounted sum, a total, or reaching with no step bound"
            )
        self.reward = self.sign * reward * self._going

    def _cost(self, name: str) -> Array:
        return self.mdp.amount(name) * self._going

    def _affording(self, costs: Iterable[Array]) -> None:
        """From here on, look only at policies that spend a finite amount of each cost."""
        rare = np.zeros(self.mdp.choices, bool)
        for cost in (cost for cost in costs if (cost >= 0).all()):
            rare |= cost > 0
        self.valuer = replace(self.valuer, rare=rare)

    def _sum(self, name: str, reward: Array, *policy: Policy) -> Value:
        """From the start: for the policy, or with none the greatest."""
        return self.valuer.following(*policy).value(name, self.summing, reward).at(self.mdp.start)

    def _finite(self, name: str, reward: Array, *policy: Policy) -> Rational:
        found = self._sum(name, reward, *policy)
        insist(not isinstance(found, float), "a total is infinite, which budgets do not cover")
        return found

    def check_budgets(self, budgets: Mapping[str, Rational]) -> Constrained:
        """For λ ≥ 0, a policy within the budgets b earns at most max(J - λ·C) + λ·b.

        So a feasible policy that earns just that is optimal, and min λ·C > λ·b rules out all.
        """
        costs = {name: self._cost(name) for name in budgets}
        self._affording(costs.values())
        model, limits = self.valuer.mdp, list(budgets.values())
        problem = BudgetProblem(model, self.reward, self.discount, list(costs.values()), limits)
        witness = self.valuer.ask("budgets", problem)
        prices = numbers(witness, "multipliers", len(costs)).exact()
        weights = numbers(witness, "weights", range(2 * len(costs) + 3)).exact()
        insist((prices >= 0).all(), "a multiplier is negative")
        insist((weights > 0).all(), "a weight is not positive")
        charged = sum(
            (p * cost for p, cost in zip(prices, costs.values(), strict=True)), zeros(model.choices)
        )
        allowed, multipliers = prices @ limits, dict(zip(budgets, prices, strict=True))
        if not len(weights):
            insist(-self._sum("least charge", -charged) > allowed, "the budgets may be feasible")
            self._affording([])
            least = {name: -self._sum(f"least cost {name}", -cost) for name, cost in costs.items()}
            return Constrained(multipliers, [], None, least)
        insist(weights.sum() == 1, "the mixture's weights do not sum to 1")
        policies = [randomised(witness, f"policy {k}", self.mdp) for k in range(len(weights))]

        def mean(name: str, reward: Array) -> Rational:
            return weights @ [
                self._finite(f"{name} of policy {k}", reward, p) for k, p in enumerate(policies)
            ]

        spent = {name: mean(f"cost {name}", cost) for name, cost in costs.items()}
        insist(all(spent[name] <= budgets[name] for name in budgets), "the policy is over budget")
        earned = mean("return", self.reward)
        bound = self._finite("lagrangian", self.reward - charged) + allowed
        insist(earned == bound, "the policy's return is not the Lagrangian bound")
        mixture = list(zip(weights, policies, strict=True))
        return Constrained(multipliers, mixture, self.offset + self.sign * earned, spent)

    def check_frontier(self, name: str) -> list[Corner]:
        """The corners of the best value against the budget, from the least cost to the best value.

        Mixtures attain each segment, and the Lagrangian with its slope shows that none is above.
        """
        cost = self._cost(name)
        self._affording([cost])
        witness = self.valuer.ask(
            "frontier", FrontierProblem(self.valuer.mdp, self.reward, self.discount, cost)
        )
        insist(witness, "the frontier is empty")
        corners = []
        for k in range(len(witness)):
            policy = Policy.choosing(self.mdp, deterministic(witness, f"corner {k}", self.mdp))
            spent = self._finite(f"cost of corner {k}", cost, policy)
            corners.append(
                Corner(spent, self._finite(f"return of corner {k}", self.reward, policy), policy)
            )
        insist(
            corners[0].cost == -self._finite("frontier's least cost", -cost), "a policy costs less"
        )
        insist(
            corners[-1].value == self._finite("frontier's best return", self.reward),
            "a policy earns more",
        )
        for k, (left, right) in enumerate(pairwise(corners)):
            insist(
                left.cost < right.cost and left.value < right.value, "the frontier does not rise"
            )
            slope = (right.value - left.value) / (right.cost - left.cost)
            best = self._finite(f"segment {k}", self.reward - slope * cost)
            insist(best == left.value - slope * left.cost, "a policy lies above the frontier")
        return [Corner(c.cost, self.offset + self.sign * c.value, c.policy) for c in corners]
