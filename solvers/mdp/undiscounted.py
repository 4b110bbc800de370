"""Witnesses for reaching, for the average reward and for totals."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from ...models.mdp.model import Mdp
from ...models.mdp.problems import ReachProblem, SumProblem, UntilProblem, Witness
from ...models.mdp.scaled import Scaled, on_one_scale
from ...models.numbers import Array, Rational, exact_array, zeros
from ...models.run import OutOfTime, Run
from ...verify.mdp.bellman import Backup, expectation
from ...verify.mdp.rounding import float_reward
from .enclosures import attaining, bracket
from .estimates import NeverStops, Stopping
from .graphs import (
    as_mask,
    end_component_ranks,
    end_components,
    endless,
    forced_ranks,
    steps_to,
    sure_for_all,
    sure_for_some,
)
from .stopping import Hint, follow, guess, improved, never_stopping, optimise

ONE = Rational(1)
NEARLY_ONE = 1 - Rational(1, 1 << 20)


def reach_witness(problem: ReachProblem, run: Run, hint: Hint | None) -> Witness:
    """The graph alone settles the states whose value is 0 or 1."""
    mdp, target, going = problem.mdp, problem.target, ~problem.stop[problem.mdp.owner]
    if problem.minimise:
        rank = forced_ranks(mdp.stopped_at(problem.stop), target)
        sure, _, choices = sure_for_all(mdp, problem.stop, rank)
    else:
        rank = steps_to(mdp, target, going)
        sure, _, choices = sure_for_some(mdp, target, problem.stop, run)
    hopeless, sign = rank == mdp.size, -1 if problem.minimise else 1
    choices = np.where(hopeless, mdp.first_where(mdp.stays_in(hopeless) | ~going), choices)
    fixed = sure | hopeless
    payoff = exact_array([0, sign])[1 * sure]
    stopping = Stopping(mdp, zeros(mdp.choices), ONE, ~fixed[mdp.owner], fixed, payoff)
    if problem.precision is None:
        values, found, _ = optimise(stopping, run, hint)
        witness: dict[str, Any] = {"values": values if sign > 0 else -values}
    else:
        nothing = float_reward(mdp, None)
        stopping = replace(stopping, reward=nothing.values, payoff=sign * 1.0 * sure)
        lower, upper = np.sort(sign * 1.0 * np.array([sure, ~hopeless]), axis=0)
        with suppress(OutOfTime):  # which leaves what the graph shows
            lower, upper = np.clip(bracket(stopping, problem.precision, run), lower, upper)
        # Where the lower value is the worst that there is, any choice attains it.
        found = attaining(stopping, nothing, lower, fixed | (lower == min(sign, 0)))
        witness = {"lower": lower, "upper": upper}
    choices = np.where(fixed, choices, found)
    if not problem.minimise:
        rank = steps_to(mdp, target, as_mask(mdp, choices) & going)
    return witness | {"policy": choices, "rank": rank}


def until_witness(problem: UntilProblem, run: Run, hint: Hint | None) -> Witness:
    mdp, target = problem.mdp, problem.target
    if problem.minimise:
        sure, rank, choices = sure_for_some(mdp, target, target, run)
    else:
        sure, rank, choices = sure_for_all(mdp, target, forced_ranks(mdp, target))
    fixed = target | ~sure
    allowed = ~fixed[mdp.owner] if sure.all() else ~fixed[mdp.owner] & mdp.stays_in(sure)
    stopping = Stopping(mdp, problem.reward, ONE, allowed, fixed, zeros(mdp.size))
    if problem.precision is None:
        try:
            values, found, _ = optimise(stopping, run, hint)
        except NeverStops:
            raise NeverStops("a loop earns less than nothing, so no sum is the least") from None
        witness: dict[str, Any] = {"values": values}
    else:
        stopping = replace(stopping, reward=problem.reward.values, payoff=np.zeros(mdp.size))
        lower, upper = bracket(stopping, problem.precision, run)
        found = attaining(stopping, problem.reward, lower, fixed)
        witness = {"lower": lower, "upper": upper}
    choices = np.where(fixed, choices, found)
    if problem.minimise:
        rank = np.where(sure, steps_to(mdp, target, as_mask(mdp, choices) & allowed), rank)
    return witness | {"policy": choices, "rank": rank, "infinite": (~sure).astype(np.int8)}


def average_witness(
    mdp: Mdp, reward: Array, run: Run, choices: Array | None = None
) -> dict[str, Any]:
    """Howard's policy iteration for multichain models: gains first, then biases."""
    choices = guess(never_stopping(mdp, reward, NEARLY_ONE), run) if choices is None else choices
    drifting, earning = expectation(mdp, run), Backup(mdp, reward, ONE, run)
    while True:
        gain, bias = _gain_and_bias(mdp, reward[choices], choices, run)
        drift = drifting.excess(gain)
        excess, units, better = drift, drifting.units, np.flatnonzero(drift > 0)
        if not len(better):
            excess, units = earning.excess(bias, gain), earning.units
            better = np.flatnonzero((drift == 0) & (excess > 0))
        if not len(better):
            return {"gains": gain, "biases": bias, "policy": choices}
        choices = improved(mdp, choices, better, exact_array(excess[better]) / units[better])


def _gain_and_bias(mdp: Mdp, earned: Array, choices: Array, run: Run) -> tuple[Scaled, Scaled]:
    """A class's gain is its reward over its time between two returns to its first state."""
    group, inner = end_components(mdp, as_mask(mdp, choices))
    recurrent = mdp.owner[inner]
    roots = recurrent[np.unique(group[recurrent], return_index=True)[1]]
    live = ~np.isin(np.arange(mdp.size), roots)

    def until_root(constants: Array, scale: int = 1) -> Scaled:
        return follow(mdp, np.where(live, choices, -1), ONE, Scaled(constants, scale), run)

    income = until_root(earned * live)
    time = until_root(exact_array(1 * live))
    gains = zeros(mdp.size)
    for root in roots.tolist():
        row = mdp.row(int(choices[root]))
        gains[root] = (earned[root] + income.mean(row)) / (1 + time.mean(row))
    is_constant = len(set(gains[roots])) == 1
    gain = (
        Scaled.of(np.full(mdp.size, gains[roots[0]], object)) if is_constant else until_root(gains)
    )
    return on_one_scale(
        gain, until_root((earned * gain.scale - gain.numerators) * live, gain.scale)
    )


def resting(mdp: Mdp, free: Array) -> Array:
    """For each state that can go on for ever by `free` choices alone, one that does; else -1."""
    return mdp.first_where(endless(mdp, free))


def optimise_resting(
    problem: Stopping, rest: Array, run: Run, hint: Hint | None = None
) -> tuple[Scaled, Array, Array]:
    """Stopping stands for resting. It rests wherever that is optimal, so that rest lasts."""
    values, choices, tight = optimise(
        replace(problem, may_stop=problem.may_stop | (rest >= 0)), run, hint
    )
    return values, np.where((rest >= 0) & (values.numerators == 0), -1, choices), tight


def total_witness(problem: SumProblem, run: Run, hint: Hint | None) -> Witness:
    mdp, whole = problem.mdp, never_stopping(problem.mdp, problem.reward, ONE)
    try:
        found = _finite_totals(whole, problem.rare, run, hint)
        every = {"gains": Scaled(np.zeros(mdp.size, object)), "biases": found["values"]}
        return {**every, "policy": found["finite policy"], **found}
    except NeverStops:
        average = average_witness(mdp, problem.reward, run)
    gain = average["gains"]
    finite = gain.numerators == 0
    usable = finite[mdp.owner] & mdp.stays_in(finite)
    try:
        return {
            **average,
            **_finite_totals(
                replace(whole, allowed=usable, may_stop=~finite), problem.rare, run, None
            ),
        }
    except NeverStops:
        raise NeverStops("a total is not defined: its gains and losses cancel for ever") from None


def _finite_totals(problem: Stopping, rare: Array, run: Run, hint: Hint | None) -> Witness:
    mdp = problem.mdp
    rest = resting(mdp, problem.allowed & (problem.reward == 0) & ~rare)
    values, choices, tight = optimise_resting(problem, rest, run, hint)
    policy = np.where(choices >= 0, choices, np.where(rest >= 0, rest, mdp.first_choice[:-1]))
    # With no negative value, any end component is harmless.
    is_harmless = (values.numerators >= 0).all()
    rank = np.zeros(mdp.size, int) if is_harmless else end_component_ranks(mdp, tight & ~rare)
    policy_rank = steps_to(mdp, choices < 0, as_mask(mdp, choices))
    return {"values": values, "finite policy": policy, "rank": rank, "policy rank": policy_rank}
