"""Witnesses in floats, from which the checker proves an interval."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy as np

from ...models.mdp.model import Mdp
from ...models.mdp.problems import EstimateProblem, TotalProblem, Witness
from ...models.numbers import Array, Rational
from ...models.run import OutOfTime, Run
from ...models.sparse import offsets, runs_of
from ...verify.mdp.rounding import FloatReward, excess_bounds
from ...verify.mdp.witness import lowers
from .estimates import FLOAT_ROUNDS, Estimate, Slack, Stopping, share_settled
from .graphs import as_mask, end_component_ranks, end_components, endless, is_large_model, steps_to
from .sweeps import Mixer

SLOW_MIXING = 0.85
"""A step that leaves more than this of the span is no match for Gauss-Seidel."""
PATIENCE = 16
NOISE = 2.0**-48
"""Of the largest value: a margin that rounding cannot use up."""


@np.errstate(all="ignore")
def estimate_witness(problem: EstimateProblem, run: Run) -> Witness:
    """Any values prove some interval, so when time is up it gives those that it has."""
    mdp, reward, discount = problem.mdp, problem.reward, float(problem.discount)
    goal, lost = problem.precision * float(1 - problem.discount) * 0.7, float(1 - problem.discount)
    values = None
    if is_large_model(mdp):
        mixer = Mixer(mdp, reward, discount)
        if _mixed(mixer, goal, run):
            return {"estimate": mixer.values, "policy": mixer.choices}
        del mixer
        values = np.full(mdp.size, mdp.per_state(np.maximum, reward).min() / lost)
    stopping = _never_stopping(mdp, reward, problem.discount)
    estimate = Estimate(stopping, run, values)
    with suppress(OutOfTime):
        estimate.settle(Slack(goal / 2, 2.0**-51), patience=PATIENCE)
    values = np.zeros(mdp.size) if estimate.values is None else np.nan_to_num(estimate.values)
    q = np.nan_to_num(reward + discount * mdp.float_expectation(values))
    return {"estimate": values, "policy": mdp.first_best(q)}


def _never_stopping(mdp: Mdp, reward: Array, discount: Rational) -> Stopping:
    """With payoffs in floats, as a large model would take long to convert exact ones."""
    everywhere, nowhere = np.ones(mdp.choices, bool), np.zeros(mdp.size, bool)
    return Stopping(mdp, reward, discount, everywhere, nowhere, np.zeros(mdp.size))


def _mixed(mixer: Mixer, goal: float, run: Run) -> bool:
    """False if the model turns out to mix slowly."""
    first = None
    with suppress(OutOfTime):
        for _ in range(FLOAT_ROUNDS):
            span, switches = mixer.improve()
            if span <= goal:
                return True
            first, left, steps = first or span, span, 0
            run.progress(partial(share_settled, first, span, goal), "of the digits settled")
            # Following a policy is worth it only down to the error that is left in the policy.
            enough = max(goal, span * min(0.5, 2 * switches / len(mixer.values)))
            while left > enough:
                run.check_time()
                left, steps = mixer.follow(), steps + 1
                if steps >= 8 and not left < span * SLOW_MIXING**steps:
                    return False
        return False
    return True


def _collapsed(problem: Stopping, group: Array, inner: Array) -> tuple[Stopping, Array]:
    """Each end component that earns nothing becomes one state, without its inner choices."""
    mdp, (_, state) = problem.mdp, np.unique(group, return_inverse=True)
    order = np.argsort(state[mdp.owner], kind="stable")
    edges, first_edge = runs_of(mdp.first_edge, order)
    payoff = np.full(size := int(state.max()) + 1, -np.inf)
    np.maximum.at(payoff, state[problem.may_stop], problem.payoff[problem.may_stop])
    quotient = replace(
        mdp,
        states=range(size),
        first_choice=offsets(np.bincount(state[mdp.owner])),
        first_edge=first_edge,
        successor=state[mdp.successor[edges]],
        probability=mdp.probability[edges],
    )
    allowed = (problem.allowed & ~inner)[order]
    may_stop = np.isfinite(payoff)
    return Stopping(
        quotient, problem.reward[order], problem.discount, allowed, may_stop, payoff
    ), state


@np.errstate(all="ignore")
def bracket(
    problem: Stopping, precision: float, run: Run, may_rest: bool = False
) -> tuple[Array, Array]:
    """Values below and above the optimum, which satisfy its inequalities with room to spare.

    They are the optima with a little taken from, and added to, the reward of each step. A state
    that `may_rest` can stop for nothing if it can stay for ever where nothing is earned.
    """
    mdp, state = problem.mdp, np.arange(problem.mdp.size)
    group, inner = end_components(mdp, problem.allowed & (problem.reward == 0))
    if may_rest:
        problem = replace(problem, may_stop=mdp.per_state(np.logical_or, inner))
    if group.max() + 1 < mdp.size:
        problem, state = _collapsed(problem, group, inner)
    else:
        problem = replace(problem, allowed=problem.allowed & ~inner)
    estimate, margin = Estimate(problem, run), precision / 2**16
    scale = np.abs(estimate.settle(Slack(margin / 4, NOISE / 4))).max()
    least = NOISE * max(scale, np.abs(problem.reward).max(), 2.0**-200)
    while True:
        margin = max(margin, least)
        lower = estimate.settle(Slack(margin / 4), -margin).copy()
        upper = estimate.settle(Slack(margin / 4), margin).copy()
        if not (width := (upper - lower).max()) > precision or margin == least:
            return lower[state], upper[state]
        margin *= precision / width / 4


def attaining(problem: Stopping, reward: FloatReward, lower: Array, ends: Array) -> Array:
    """A policy that attains the lower values, and heads for the `ends`."""
    mdp = problem.mdp
    good = problem.allowed & (excess_bounds(mdp, reward, lower)[0] >= 0)
    choices = mdp.first_where(good & (lowers(mdp, steps_to(mdp, ends, good)) | ends[mdp.owner]))
    return np.where(choices < 0, mdp.first_choice[:-1], choices)


def total_bounds_witness(problem: TotalProblem, run: Run) -> Witness:
    mdp, reward = problem.mdp, problem.reward
    stopping = _never_stopping(mdp, reward.values, Rational(1))
    lower, upper = bracket(stopping, problem.precision, run, may_rest=True)
    rest = mdp.first_where(endless(mdp, (reward.sizes == 0) & (lower == 0)[mdp.owner]))
    choices = np.where(rest >= 0, rest, attaining(stopping, reward, lower, rest >= 0))
    return {
        "lower": lower,
        "upper": upper,
        "policy": choices,
        "rank": end_component_ranks(mdp, excess_bounds(mdp, reward, upper)[1] >= 0),
        "policy rank": steps_to(mdp, rest >= 0, as_mask(mdp, choices)),
    }
