"""Enclosures of entropy-regularised values, in ball arithmetic."""

from dataclasses import dataclass

import numpy as np

from ...models.balls import ball, enclosure
from ...models.mdp.policy import Policy
from ...models.mdp.problems import SoftProblem, Witness
from ...models.mdp.scaled import Distribution, Scaled
from ...models.numbers import Array, Interval, Rational, each, zeros
from ...models.run import Run
from .bellman import Backup
from .witness import numbers


@dataclass(frozen=True, eq=False)
class SoftOptimum:
    """The true values are these plus something within `error`, in every state."""

    problem: SoftProblem
    values: Scaled
    error: Interval
    q: Array
    shares: Array
    """The softmax of q, as balls."""

    def at(self, start: Distribution) -> Interval:
        return Interval(*(self.values.mean(start) + shift for shift in self.error))

    def action_value(self, choice: int) -> Interval:
        return Interval(*(self.q[choice] + self.problem.discount * shift for shift in self.error))

    def probability(self, choice: int) -> Interval:
        """No difference of two Q's errs by more than the error's width."""
        slack = ball((self.error.upper - self.error.lower) / self.problem.temperature)
        least, most = self.shares[choice] * (-slack).exp(), self.shares[choice] * slack.exp()
        upper = enclosure(most).upper if most < 1 else Rational(1)
        return Interval(max(enclosure(least).lower, Rational(0)), min(upper, Rational(1)))


def check_soft(problem: SoftProblem, witness: Witness, run: Run) -> SoftOptimum:
    """The soft backup T is monotone and T(v + c) = T v + γ·c. So T v - v ∈ [a, b] everywhere puts
    the solution between v + a / (1 - γ) and v + b / (1 - γ).
    """
    mdp, temperature = problem.mdp, problem.temperature
    values = numbers(witness, "values", mdp.size)
    q = Backup(mdp, problem.reward, problem.discount, run).q(values).exact()
    best = mdp.per_state(np.maximum, q)
    odds = each(lambda gap: ball(gap / temperature).exp(), q - best[mdp.owner])
    totals = mdp.per_state(np.add, odds)
    logarithms = np.array([enclosure(total.log()) for total in totals], object).T
    lower, upper = (best - values.exact() + temperature * logarithms) / (1 - problem.discount)
    error = Interval(lower.min(), upper.max())
    return SoftOptimum(problem, values, error, q, odds / totals[mdp.owner])


def surprises(policy: Policy) -> Interval:
    """Bounds on -ln π by choice, whose mean under π is the entropy."""
    bounds = zeros(2, policy.mdp.choices)
    bounds[:, policy.support] = np.array(
        [enclosure(-ball(w).log()) for w in policy.weights], object
    ).T
    return Interval(*bounds)
