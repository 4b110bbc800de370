"""Exact policy iteration. Floats guess the policy, and this confirms or repairs it."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ...models.mdp.model import Mdp
from ...models.mdp.scaled import Scaled
from ...models.numbers import Array, Rational, nearest_floats, zeros
from ...models.run import Run
from ...models.sparse import distinct, once_each, runs_of, shared
from ...verify.mdp.bellman import Excess
from ..linear import solve_fixed_point
from .elimination import equal_values
from .estimates import Estimate, NeverStops, Slack, Stopping, as_floats, first_policy, stranded
from .graphs import as_mask, is_large_model, steps_to

CLOSER_LOOKS = 8
"""After this many, only exact steps are taken, which cannot cycle."""

Hint = Callable[[Stopping], Array | None]
"""Gives values in floats to start from."""


def never_stopping(mdp: Mdp, reward: Array, discount: Rational) -> Stopping:
    everywhere, nowhere = np.ones(mdp.choices, bool), np.zeros(mdp.size, bool)
    return Stopping(mdp, reward, discount, everywhere, nowhere, zeros(mdp.size))


def follow(
    mdp: Mdp, choices: Array, discount: Rational, constants: Scaled, run: Run, forward: bool = False
) -> Scaled:
    """x = constants + discount·P x under the policy, or if `forward`, with x P for P x."""
    states = np.arange(mdp.size)
    return _follow_from(mdp, choices, discount, constants, run, (states, states), forward)


def _follow_from(
    mdp: Mdp,
    choices: Array,
    discount: Rational,
    constants: Scaled,
    run: Run,
    lumps: tuple[Array, Array],
    forward: bool = False,
) -> Scaled:
    """`lumps` has a state to speak for each unknown, and each state's unknown."""
    speakers, unknown = lumps
    moving = np.flatnonzero((choices[speakers] >= 0) & bool(discount))
    edges, first = runs_of(mdp.first_edge, choices[speakers[moving]])
    rows, columns = np.repeat(moving, np.diff(first)), unknown[mdp.successor[edges]]
    if forward:
        rows, columns = columns, rows
    entries = once_each(lambda few: discount * few, mdp.table[mdp.probability[edges]])
    right = Scaled(constants.numerators[speakers], constants.scale)
    found = solve_fixed_point(rows, columns, entries, right, run)
    return Scaled(found.numerators[unknown], found.scale)


def _lumps(
    mdp: Mdp, choices: Array, discount: Rational, constants: Array
) -> tuple[Array, Array] | None:
    """States that seem to have one value share an unknown. The one that is nearest to a stop
    speaks for them, so that the smaller system has one solution too.
    """
    if (unknown := equal_values(mdp, choices, discount, constants, as_floats(constants))) is None:
        return None
    # No equation would show it if a state that stops had the wrong value, so those stand apart.
    unknown = distinct(np.where(choices < 0, -1 - shared(constants)[1], unknown))[1]
    depth = steps_to(mdp, choices < 0, as_mask(mdp, choices))
    nearest = np.full(unknown.max() + 1, (mdp.size + 1) ** 2)
    np.minimum.at(nearest, unknown, depth * mdp.size + np.arange(mdp.size))
    return nearest % mdp.size, unknown


def improved(mdp: Mdp, choices: Array, better: Array, gains: Array) -> Array:
    """Each state that has some of the `better` choices takes the one that gains most."""
    choices = choices.copy()
    for choice in better[np.argsort(gains, kind="stable")].tolist():
        choices[mdp.owner[choice]] = choice
    return choices


def optimise(problem: Stopping, run: Run, hint: Hint | None = None) -> tuple[Scaled, Array, Array]:
    """The optimal values, a policy that attains them, and which choices are tight."""
    mdp, reward, discount = problem.mdp, problem.reward, problem.discount
    choices, may_lump = guess(problem, run, hint(problem) if hint else None), is_large_model(mdp)
    looks = 0
    while True:
        constants = np.where(choices < 0, problem.payoff, reward[choices])
        if lumps := may_lump and _lumps(mdp, choices, discount, constants):
            values = _follow_from(mdp, choices, discount, Scaled(constants), run, lumps)
        else:
            values = follow(mdp, choices, discount, Scaled(constants), run)
        excess = Excess(mdp, reward, discount, values, run)
        if lumps and excess.signs[choices[choices >= 0]].any():
            may_lump = False
            continue
        gaining = np.flatnonzero(problem.allowed & (excess.signs > 0))
        going, stopping = np.flatnonzero(problem.may_stop & (choices >= 0)), zeros(mdp.size)
        stopping[going] = problem.payoff[going] * values.scale - values.numerators[going]
        if not len(gaining) and not (stopping[going] > 0).any():
            return values, choices, problem.allowed & (excess.signs == 0)
        gains = excess.scaled()
        choices = improved(mdp, choices, gaining, gains[gaining])
        choices[going[stopping[going] > 0]] = -1
        if discount == 1 and stranded(mdp, choices).any():
            raise NeverStops("a total is infinite")
        if (looks := looks + 1) <= CLOSER_LOOKS:
            unit = max([*gains[gaining], *stopping[going]])
            choices = _looking_closer(
                replace(problem, reward=gains, payoff=stopping), unit, choices, run
            )


def _looking_closer(shortfall: Stopping, unit: Rational, choices: Array, run: Run) -> Array:
    """What a policy still lacks is the value of a problem of the same kind, whose rewards are the
    excesses. Floats see it to full precision, however small it is beside the values.
    """

    def relative(few: Array) -> Array:
        return np.maximum(nearest_floats(few / unit), -1e100)

    reward, payoff = (once_each(relative, each) for each in (shortfall.reward, shortfall.payoff))
    estimate = Estimate(replace(shortfall, reward=reward, payoff=payoff), run, choices=choices)
    estimate.settle(_slack(shortfall.mdp))
    return estimate.choices


def _slack(mdp: Mdp) -> Slack:
    """A large model's values come from elimination, which is the more accurate."""
    return Slack(relative=1e-14 if is_large_model(mdp) else 1e-12)


def guess(problem: Stopping, run: Run, values: Array | None = None) -> Array:
    mdp = problem.mdp
    if (np.bincount(mdp.owner[problem.allowed], minlength=mdp.size) + problem.may_stop == 1).all():
        return first_policy(problem)
    estimate = Estimate(problem, run, values)
    estimate.settle(_slack(mdp))
    return estimate.choices
