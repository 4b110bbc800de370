"""Checked quantities of a Markov chain, and the occupancy of a policy."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from ...models.mdp.model import Mdp
from ...models.mdp.objectives import Average, Objective, discount_of, steps_of
from ...models.mdp.problems import Ask, ComponentsProblem, LinearProblem
from ...models.mdp.scaled import Scaled
from ...models.numbers import Array, Rational, exact_array, zeros
from ...models.run import Run
from ..verdict import insist
from .bellman import Backup, pushed
from .horizon import visits_within
from .structure import check_components
from .valuation import Value, Valuer, stopping_states
from .witness import numbers

ONE = Rational(1)


class CheckedChain:
    """Each system solved here has one solution: it is discounted, or its live states are left."""

    def __init__(self, chain: Mdp, ask: Ask, run: Run) -> None:
        insist(chain.choices == chain.size, "a state of the chain has several actions")
        self.chain, self.ask, self.run = chain, ask, run

    def solve(
        self, name: str, source: Array, live: Array, forward: bool, discount: Rational = ONE
    ) -> Scaled:
        problem = LinearProblem(self.chain, source, discount, live, forward)
        found = numbers(self.ask(name, problem), "values", self.chain.size)
        if forward:
            arriving = source * found.scale + discount * pushed(self.chain, found.numerators)
            excess = arriving - found.numerators
        else:
            excess = Backup(self.chain, source, discount, self.run).excess(found)
        insist((np.where(live, excess, found.numerators) == 0).all(), f"the {name} are wrong")
        return found

    @cached_property
    def classes(self) -> Array:
        """Each state's recurrent class, named by its first state, or -1 if it is transient."""
        problem = ComponentsProblem(self.chain, closed=True)
        return check_components(problem, self.ask("classes", problem))[0]

    @property
    def transient(self) -> Array:
        return self.classes < 0

    def times(self) -> Scaled:
        """Expected steps until a recurrent class."""
        return self.solve("times", zeros(self.chain.size) + 1, self.transient, False)

    def absorption(self, root: int) -> Array:
        """From each state, the probability of ending in the class of `root`."""
        inside = self.classes == root
        entering = self.chain.chance_of(inside)
        found = self.solve(f"chances of class {root}", entering, self.transient, False)
        return found.exact() + 1 * inside

    def visits(self, name: str, start: Array) -> Scaled:
        """Expected visits to each transient state."""
        return self.solve(name, start, self.transient, True)

    def stationary(self) -> Array:
        """Each class's distribution, from the visits between two returns to its first state."""
        roots = exact_array(1 * (self.classes == np.arange(self.chain.size)))
        live = ~self.transient & (roots == 0)
        visits = self.solve("returns", pushed(self.chain, roots), live, True)
        masses = visits.numerators + roots * visits.scale
        return masses / np.where(self.transient, 1, self.class_totals(masses))

    def class_totals(self, masses: Array) -> Array:
        """For each recurrent state, the sum over its class."""
        totals = zeros(self.chain.size + 1)
        np.add.at(totals, self.classes, masses)
        return np.where(self.transient, 0, totals[self.classes])


def occupancy(valuer: Valuer, objective: Objective) -> Callable[[int], Value]:
    """By choice, for the valuer's policy. docs/mdps.md says what it is under each objective."""
    stop = stopping_states(valuer.mdp, objective)
    valuer, discount = valuer.stopped_at(stop), discount_of(objective)
    mdp, going = valuer.mdp, 1 * ~stop[valuer.mdp.owner]
    if (steps := steps_of(objective)) is not None:
        return Scaled(
            visits_within(mdp, valuer.given, steps, discount, valuer.run) * going
        ).__getitem__
    (policy,) = valuer.given
    chain, start = CheckedChain(policy.chain, valuer.ask, valuer.run), mdp.start_vector
    if discount < 1:
        found = chain.solve("occupancies", (1 - discount) * start, ~stop, True, discount)
        return Scaled(policy.spread(found.numerators), found.scale).__getitem__
    found = chain.visits("occupancies", start)
    absorbed = chain.class_totals(start * found.scale + pushed(chain.chain, found.numerators))
    if isinstance(objective, Average):
        return Scaled(policy.spread(absorbed * chain.stationary()), found.scale).__getitem__
    finite, endless = (
        Scaled(policy.spread(found.numerators), found.scale),
        policy.spread(absorbed) * going,
    )
    return lambda choice: math.inf if endless[choice] else finite[choice]
