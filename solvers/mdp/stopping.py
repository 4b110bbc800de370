"""Policy iteration for a problem in which some states may stop for a payoff.

Discounting, reaching, totals and safety all come to this. Floats guess the policy, and exact
iteration confirms or repairs it. In a policy here, -1 means stopping.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...models.mdp.model import Mdp
from ...models.mdp.scaled import Scaled
from ...models.numbers import Array, Rational, exact_array, nearest_floats
from ...models.run import Run
from ...verify.mdp.bellman import Backup
from ...verify.mdp.witness import lowers
from ..factors import FloatMatrix
from ..linear import solve_fixed_point
from .graphs import as_mask, steps_to

LOOK_AHEAD = 24
FLOAT_ROUNDS = 200


class Stuck(Exception):
    """The search cannot go on. The message says why."""


class NeverStops(Stuck):
    """Without discounting: some state cannot stop, or does better by going on for ever."""


@dataclass(frozen=True, eq=False)
class Stopping:
    mdp: Mdp
    reward: Array
    discount: Rational
    allowed: Array
    may_stop: Array
    payoff: Array


Hint = Callable[[Stopping], Array | None]
"""Gives values in floats to start from."""


def never_stopping(mdp: Mdp, reward: Array, discount: Rational) -> Stopping:
    everywhere, nowhere = np.ones(mdp.choices, bool), np.zeros(mdp.size, bool)
    return Stopping(mdp, reward, discount, everywhere, nowhere, exact_array(0 * nowhere))


def follow(
    mdp: Mdp, choices: Array, discount: Rational, constants: Scaled, run: Run, forward: bool = False
) -> Scaled:
    """x = constants + discount·P x under the policy, or if `forward`, with x P for P x."""
    edges = as_mask(mdp, choices)[mdp.edge_choice] & bool(discount)
    ends = (mdp.source[edges], mdp.successor[edges])[:: -1 if forward else 1]
    return solve_fixed_point(ends[0], ends[1], discount * mdp.probabilities[edges], constants, run)


def improved(mdp: Mdp, choices: Array, excess: Array, units: Array, among: Array) -> Array:
    """Each state that has a choice with a positive excess takes the one with the greatest."""
    better, choices = np.flatnonzero(among & (excess > 0)), choices.copy()
    for choice in better[
        np.argsort(exact_array(excess[better]) / units[better], kind="stable")
    ].tolist():
        choices[mdp.owner[choice]] = choice
    return choices


def optimise(problem: Stopping, run: Run, hint: Hint | None = None) -> tuple[Scaled, Array, Array]:
    """The optimal values, a policy that attains them, and which choices are tight."""
    mdp, backup = problem.mdp, Backup(problem.mdp, problem.reward, problem.discount, run)
    choices = guess(problem, run, hint(problem) if hint else None)
    while True:
        constants = Scaled(np.where(choices < 0, problem.payoff, problem.reward[choices]))
        values = follow(mdp, choices, problem.discount, constants, run)
        excess = backup.excess(values)
        better = improved(mdp, choices, excess, backup.units, problem.allowed)
        better[problem.may_stop & (problem.payoff * values.scale > values.numerators)] = -1
        if np.array_equal(better, choices):
            return values, choices, problem.allowed & (excess == 0)
        choices = better
        if problem.discount == 1 and _stranded(mdp, choices).any():
            raise NeverStops("a total is infinite")


def _stranded(mdp: Mdp, choices: Array) -> Array:
    return steps_to(mdp, choices < 0, as_mask(mdp, choices)) == mdp.size


def _first_policy(problem: Stopping) -> Array:
    """Without discounting it surely stops: each state heads for a stop as directly as it can."""
    mdp = problem.mdp
    if problem.discount < 1:
        return mdp.first_where(problem.allowed)
    depth = steps_to(mdp, problem.may_stop, problem.allowed)
    if (depth == mdp.size).any():
        raise NeverStops("some state can never end up earning nothing")
    nearer = problem.allowed & lowers(mdp, depth)
    choices = mdp.first_best(np.where(nearer, -float_expectation(mdp, depth), -np.inf))
    return np.where(problem.may_stop, -1, choices)


def float_expectation(mdp: Mdp, values: Array) -> Array:
    return mdp.per_choice(np.add, mdp.float_probabilities * values[mdp.successor])


def float_values(mdp: Mdp, weights: Array, constants: Array) -> Array:
    """x = constants + Σ weights[choice]·P x."""
    edges, states = np.flatnonzero(weights[mdp.edge_choice]), np.arange(mdp.size)
    rows, columns = np.append(states, mdp.source[edges]), np.append(states, mdp.successor[edges])
    entries = np.append(
        np.ones(mdp.size), -weights[mdp.edge_choice[edges]] * mdp.float_probabilities[edges]
    )
    return FloatMatrix(mdp.size, rows, columns, entries).solve_once(constants)


@np.errstate(all="ignore")
def guess(problem: Stopping, run: Run, values: Array | None = None) -> Array:
    """Policy iteration in floats. With a discount, a few sweeps look ahead of each evaluation."""
    mdp, discount, choices = problem.mdp, float(problem.discount), _first_policy(problem)
    if (
        np.array_equal(problem.allowed, as_mask(mdp, choices))
        and not (problem.may_stop & (choices >= 0)).any()
    ):
        return choices
    reward = np.where(problem.allowed, nearest_floats(problem.reward), -np.inf)
    payoff = np.where(problem.may_stop, nearest_floats(problem.payoff), -np.inf)

    def taken(q: Array) -> Array:
        return np.where(choices < 0, payoff, q[choices])

    def backed_up(values: Array) -> tuple[Array, Array]:
        run.check_time()
        q = np.fmax(reward + discount * float_expectation(mdp, values), -np.inf)
        return q, np.maximum(mdp.per_state(np.maximum, q), payoff)

    def greedy(values: Array) -> Array:
        for _ in range(LOOK_AHEAD if problem.discount < 1 else 0):
            values = backed_up(values)[1]
        q, values = backed_up(values)
        best = np.where(payoff >= values, -1, mdp.first_best(q))
        better = np.where(values > taken(q) + 1e-12 * np.abs(values), best, choices)
        return (
            np.where(_stranded(mdp, better), choices, better) if problem.discount == 1 else better
        )

    if values is not None or problem.discount < 1:
        choices = greedy(np.zeros(mdp.size) if values is None else values)
    seen: set[bytes] = set()
    while choices.tobytes() not in seen and len(seen) < FLOAT_ROUNDS:
        seen.add(choices.tobytes())
        try:
            choices = greedy(float_values(mdp, discount * as_mask(mdp, choices), taken(reward)))
        except np.linalg.LinAlgError:
            break
    return choices
