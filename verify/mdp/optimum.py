"""Checks that some values are optimal over all policies, and that one policy attains them.

A Markov chain has one policy, so the same checks establish the value of a given policy.
"""

from dataclasses import dataclass

import numpy as np

from ...models.mdp.problems import AverageProblem, ReachProblem, SafetyProblem, SumProblem, Witness
from ...models.mdp.scaled import Scaled, on_one_scale
from ...models.numbers import Array, Rational, zeros
from ...models.run import Run
from ..verdict import insist
from .bellman import Backup, expectation
from .witness import deterministic, integers, keeps, lowers, numbers


@dataclass(frozen=True, eq=False)
class Optimum:
    values: Scaled
    choices: Array
    gain: Scaled
    """The reward per step in the long run. A total is infinite where this is not 0."""


def _without_gain(values: Scaled, choices: Array) -> Optimum:
    return Optimum(values, choices, Scaled(zeros(len(values))))


def _insist_optimal(excess: Array, among: Array | slice, chosen: Array) -> None:
    insist((excess[among] <= 0).all(), "an action does better than the values allow")
    insist((excess[chosen] == 0).all(), "the policy does not attain the values")


def check_discounted(problem: SumProblem, witness: Witness, run: Run) -> Optimum:
    """T v = T_π v = v. For γ < 1 both are contractions, so v = v* = v_π."""
    mdp = problem.mdp
    insist(0 <= problem.discount < 1, "the discount is not below 1")
    values, choices = numbers(witness, "values", mdp.size), deterministic(witness, "policy", mdp)
    excess = Backup(mdp, problem.reward, problem.discount, run).excess(values)
    _insist_optimal(excess, slice(None), choices)
    return _without_gain(values, choices)


def check_reach(problem: ReachProblem, witness: Witness, run: Run) -> Optimum:
    """A probability of reaching is the least nonnegative solution of its equations, so a
    solution v bounds it above. It bounds it below too for a policy that surely leaves the states
    where v > 0 and the run goes on: π for the maximum, and every policy for the minimum.
    """
    mdp, stop = problem.mdp, problem.stop
    values, choices = numbers(witness, "values", mdp.size), deterministic(witness, "policy", mdp)
    scaled = values.numerators
    insist(((scaled >= 0) & (scaled <= values.scale)).all(), "a probability is not in [0, 1]")
    insist((scaled[problem.target] == values.scale).all(), "a target's value is not 1")
    insist((scaled[stop & ~problem.target] == 0).all(), "an avoided state's value is not 0")
    excess = expectation(mdp, run).excess(values)
    _insist_optimal(-excess if problem.minimise else excess, ~stop[mdp.owner], choices[~stop])
    lowered = lowers(mdp, integers(witness, "rank", mdp.size))
    leaves = mdp.per_state(np.logical_and, lowered) if problem.minimise else lowered[choices]
    insist(
        leaves[~stop & (scaled > 0)].all(), "the rank is not lowered, so a run may loop for ever"
    )
    return _without_gain(values, choices)


def check_average(problem: AverageProblem, witness: Witness, run: Run) -> Optimum:
    """P g ≤ g, and r + P h ≤ g + h wherever P g = g, both with equality for π.

    For large M the second holds everywhere with h + M·g, so n steps earn at most n·g + O(1).
    The values returned are h.
    """
    mdp = problem.mdp
    choices = deterministic(witness, "policy", mdp)
    gain, bias = on_one_scale(
        numbers(witness, "gains", mdp.size), numbers(witness, "biases", mdp.size)
    )
    drift = expectation(mdp, run).excess(gain)
    _insist_optimal(drift, slice(None), choices)
    excess = Backup(mdp, problem.reward, Rational(1), run).excess(bias, gain)
    _insist_optimal(excess, drift == 0, choices)
    return Optimum(bias, choices, gain)


def check_total(problem: SumProblem, witness: Witness, run: Run) -> Optimum:
    """Where the gain is not 0 the total is infinite, and an action that loses gain earns -∞.

    Under the other actions n steps earn v(start) - E v(state n), less what was lost on actions
    that are not tight. A run with a finite loss ends up in an end component of tight actions. So
    v ≥ 0 there bounds every policy by v, and v = 0 on π's recurrent classes makes π attain it.
    That end component has no rare choice.
    """
    mdp = problem.mdp
    average = check_average(AverageProblem(mdp, problem.reward), witness, run)
    gain = average.gain
    finite = gain.numerators == 0
    usable = finite[mdp.owner] & (expectation(mdp, run).apply(gain) == 0)
    insist(mdp.stays_in(finite)[usable].all(), "infinite totals of both signs cancel")
    values = numbers(witness, "values", mdp.size)
    choices = np.where(finite, deterministic(witness, "finite policy", mdp), average.choices)
    insist(usable[choices[finite]].all(), "the policy may earn minus infinity")
    excess = Backup(mdp, problem.reward, Rational(1), run).excess(values)
    _insist_optimal(excess, usable, choices[finite])
    held = values.numerators[mdp.owner]
    for name, among, harmless in (
        ("rank", usable & (excess == 0) & ~problem.rare, held >= 0),
        ("policy rank", choices[finite], held == 0),
    ):
        rank = integers(witness, name, mdp.size)
        settles = lowers(mdp, rank) | (keeps(mdp, rank) & harmless)
        insist(settles[among].all(), "a run may loop for ever while its sum does not settle")
    return Optimum(values, choices, gain)


def check_safety(problem: SafetyProblem, witness: Witness, run: Run) -> Optimum:
    """U = (1 - γ)·l + γ·min(l, max P U) is a γ-contraction, so it has one solution."""
    mdp, discount = problem.mdp, problem.discount
    insist(0 <= discount < 1, "the discount is not below 1")
    values, choices = numbers(witness, "values", mdp.size), deterministic(witness, "policy", mdp)
    ahead, margins = expectation(mdp, run).q(values).numerators, problem.margins * values.scale
    best = mdp.per_state(np.maximum, ahead)
    insist((ahead[choices] == best).all(), "the policy does not attain the values")
    backed_up = (1 - discount) * margins + discount * np.minimum(margins, best)
    insist((backed_up == values.numerators).all(), "the values do not solve the safety equation")
    return _without_gain(values, choices)
