"""The least and the greatest value among the runs that keep to some actions.

Whoever picks the noise or breaks the ties, knowing the whole past, follows some policy of the MDP
that is restricted to the possible actions. So that MDP's least and greatest values bound the run's.
Every policy of the MDP that is restricted to the taken actions can be brought about.
"""

from dataclasses import dataclass, replace

import numpy as np

from ...models.errors import InputError
from ...models.mdp.objectives import Objective, Safety, Soft
from ...models.numbers import Array, Interval
from ..mdp.valuation import Valuation, Valuer
from ..verdict import insist
from .actions import Actions


@dataclass(frozen=True, eq=False)
class Range:
    least: Valuation
    greatest: Valuation
    at_start: Interval


@dataclass(frozen=True, eq=False)
class Ranges:
    """By the name of each objective."""

    proved: dict[str, Range]
    reached: dict[str, Range]
    """Empty if a run may come to a state in which no action is known to be taken."""

    @property
    def is_attained(self) -> bool:
        ends = ({n: r.at_start for n, r in side.items()} for side in (self.proved, self.reached))
        return next(ends) == next(ends)


def extremes(valuer: Valuer, name: str, allowed: Array, objective: Objective) -> Range:
    if isinstance(objective, Safety | Soft):
        raise InputError("safety and soft values are not found under noise, or with tied actions")
    within = replace(valuer, mdp=valuer.mdp.restricted(allowed))
    greatest = least = within.value(f"{name}, greatest", replace(objective, minimise=False))
    if within.mdp.choices > within.mdp.size:
        least = within.value(f"{name}, least", replace(objective, minimise=True))
    ends = Interval(least.at(valuer.mdp.start), greatest.at(valuer.mdp.start))
    insist(all(end == end for end in ends), "infinite totals of both signs cancel")
    return Range(least, greatest, ends)


def check_ranges(
    valuer: Valuer, name: str, actions: Actions, objectives: dict[str, Objective]
) -> Ranges:
    controller = actions.controller

    def under(outputs: Array, kind: str) -> dict[str, Range]:
        allowed = controller.allowing(outputs)
        return {
            key: extremes(valuer, f"{name}, {kind}, {key}", allowed, objective)
            for key, objective in objectives.items()
        }

    proved = under(actions.possible, "possible")
    if not actions.undecided.any():
        return Ranges(proved, proved)
    is_blank = actions.taken.sum(axis=1) == 0
    taken = np.where(is_blank[:, None], actions.possible, actions.taken)
    if valuer.mdp.reachable(controller.allowing(taken))[controller.states[is_blank]].any():
        return Ranges(proved, {})
    return Ranges(proved, under(taken, "taken"))
