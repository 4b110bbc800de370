"""A closed loop: a controller, a plant, and the sets that a claim is about."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..network.graph import Network
from ..notes.trees import Node
from ..numbers import Array, Rational, float_above, float_below, format_exact, format_rounded

Ends = tuple[Rational | None, Rational | None]


class Formula(NamedTuple):
    node: Node
    place: str
    """Where it was written, for a message."""


class Limit(NamedTuple):
    """The formula is at most 0, or below 0 if `strict`."""

    formula: Formula
    strict: bool
    words: str


@dataclass(frozen=True, eq=False)
class Region:
    """The states within a box that meet some further limits."""

    box: Mapping[str, Ends]
    """For every state. None stands for no end."""
    sides: tuple[Limit, ...]
    """The box again, as limits."""
    where: tuple[Limit, ...]

    @property
    def limits(self) -> tuple[Limit, ...]:
        return self.sides + self.where

    @property
    def outer(self) -> Array:
        """The smallest box of floats around it: a row of lower ends, and one of upper ends."""
        return outer_box(self.box)


def end_words(end: Rational) -> str:
    """Such as pi/12, whose exact fraction tells a reader nothing."""
    exact = format_exact(end)
    return f"~{format_rounded(end)}" if "/" in exact and len(exact) > 16 else exact


def outer_box(box: Mapping[str, Ends]) -> Array:
    lower = [-math.inf if low is None else float_below(low) for low, _ in box.values()]
    upper = [math.inf if high is None else float_above(high) for _, high in box.values()]
    return np.array([lower, upper]).reshape(2, len(box))


@dataclass(frozen=True, eq=False)
class Loop:
    controller: Network
    observation: tuple[Formula, ...]
    actions: tuple[str, ...]
    definitions: Mapping[str, Formula]
    dynamics: Mapping[str, Formula]
    """By state: its next value, or with an integrator its derivative."""
    integrator: str | None
    dt: Rational
    disturbances: Mapping[str, Ends]
    start: Region | None
    safe: Region | None
    invariant: Region | None
    steps: int
    """1 for an invariant set."""
    own_steps: int
    """As in the file, or 0."""
    uses_pi: bool

    @property
    def states(self) -> tuple[str, ...]:
        return tuple(self.dynamics)

    def ends(self, region: Region, steps: int) -> Array:
        """Of a first state in the region and some steps' disturbances: lower ends, then upper."""
        return np.array([*region.box.values(), *list(self.disturbances.values()) * steps], object).T

    @property
    def block(self) -> int:
        """How many outputs a step has: the state, and a formula for each limit of the target."""
        return len(self.states) + len(self.target.limits)

    @property
    def origin(self) -> Region:
        """Where the trajectories in question begin."""
        return next(filter(None, (self.invariant, self.start)))

    @property
    def target(self) -> Region:
        """Where they must stay."""
        return next(filter(None, (self.invariant, self.safe)))
