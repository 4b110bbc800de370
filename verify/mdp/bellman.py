"""One step of an MDP, backward or forward, with no rounding."""

import numpy as np

from ...models.mdp.model import Mdp
from ...models.mdp.scaled import Scaled
from ...models.numbers import Array, Rational, each, exact_array, zeros
from ...models.run import Run

EDGES_AT_ONCE = 1 << 13
"""Each product may be thousands of digits long, so they are not all held at once."""


class Backup:
    """Q = r + γ·P v for every choice, as numerators over units[choice]·(the scale of v)."""

    def __init__(self, mdp: Mdp, reward: Array, discount: Rational, run: Run) -> None:
        self.mdp, self.run = mdp, run
        self._weights, totals = mdp.whole_probabilities
        top, bottom = each(lambda r: r.numerator, reward), each(lambda r: r.denominator, reward)
        totals = totals * discount.denominator
        self.units = bottom * totals
        self._constant, self._factor = top * totals, bottom * discount.numerator
        marks = np.searchsorted(mdp.first_edge, np.arange(0, len(mdp.successor), EDGES_AT_ONCE))
        self._blocks = np.unique(np.append(marks, mdp.choices))

    def apply(self, values: Scaled) -> Array:
        mdp, sums = self.mdp, []
        for start, stop in zip(self._blocks, self._blocks[1:], strict=False):
            self.run.check_time()
            edges = slice(mdp.first_edge[start], mdp.first_edge[stop])
            terms = self._weights[edges] * values.numerators[mdp.successor[edges]]
            sums.append(np.add.reduceat(terms, mdp.first_edge[start:stop] - edges.start))
        return self._constant * values.scale + self._factor * np.concatenate(sums)

    def q(self, values: Scaled) -> Scaled:
        """Q on the scale of v, so that choices can be compared."""
        return Scaled(exact_array(self.apply(values)) / self.units, values.scale)

    def excess(self, values: Scaled, extra: Scaled | None = None) -> Array:
        """Q - v - extra, in the same units, so its sign is right. `extra` has the scale of v."""
        held = values.numerators if extra is None else values.numerators + extra.numerators
        return self.apply(values) - self.units * held[self.mdp.owner]


def expectation(mdp: Mdp, run: Run) -> Backup:
    """P v alone."""
    return Backup(mdp, zeros(mdp.choices), Rational(1), run)


def pushed(mdp: Mdp, masses: Array) -> Array:
    """Where masses on the choices are one step later, by state."""
    arrived = zeros(mdp.size)
    used = np.flatnonzero((masses != 0)[mdp.edge_choice])
    for edges in np.split(used, range(EDGES_AT_ONCE, len(used), EDGES_AT_ONCE)):
        np.add.at(
            arrived, mdp.successor[edges], masses[mdp.edge_choice[edges]] * mdp.probabilities[edges]
        )
    return arrived
