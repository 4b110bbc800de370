"""What must hold near each point of a data set, as a *lead* that is positive where it does."""

import numpy as np

from ...models.network.graph import Network
from ...models.network.proof import RANGE_METHODS
from ...models.numbers import Array, Rational, exact_array, float_above, float_below
from ...models.property.conditions import Row, Y
from ...models.property.unsafe_set import Ball
from ...models.run import Run
from ..verdict import insist
from .goals import root_limits
from .rule import Relaxation
from .witness import enclose_outputs

BATCH_ENTRIES = 1 << 18

Disjuncts = tuple[tuple[Row, ...], ...]


def batches(network: Network, which: Array) -> list[Array]:
    entries = sum(node.size for node in network.nodes) + 2 * network.outputs**2
    step = max(BATCH_ENTRIES // entries, 1)
    return [which[start : start + step] for start in range(0, len(which), step)]


def relax(
    network: Network, lower: Array, upper: Array, ball: Ball | None, method: str, run: Run
) -> Relaxation:
    return Relaxation(network, root_limits(network, lower, upper), RANGE_METHODS[method], run, ball)


@np.errstate(all="ignore")
def outputs_at(network: Network, points: Array) -> Array:
    """Floats below the outputs at each point, stacked on floats above them."""
    found = np.empty((2, len(points), network.outputs))
    for part in batches(network, np.arange(len(points))):
        inputs = points[part].astype(np.float64)
        relaxation = relax(network, inputs, inputs, None, "interval", Run())
        found[:, part] = relaxation.interval(len(network.nodes) - 1)
    return found


def exact_outputs_at(network: Network, point: Array) -> tuple[Array, Array]:
    """Rationals below and above the outputs, which are equal if the network is rational."""
    centre, radius = enclose_outputs(network, exact_array(point))
    return centre - radius, centre + radius


def _lead(classes: Array, own: Array, others: Array) -> Array:
    """Each row's own class in `own`, less the largest of the other classes in `others`."""
    is_own = classes[:, None] == np.arange(own.shape[1])
    return own[is_own] - np.where(is_own, -np.inf, others).max(axis=1)


class Winning:
    """Each point's class must win, with no tie. Without labels, it is the network's own choice."""

    stretch = 2
    """The square of how much faster than the outputs a lead can move, in ℓ2."""

    @np.errstate(all="ignore")
    def __init__(self, network: Network, points: Array, classes: Array | None) -> None:
        self.network = network
        if classes is None:
            lower, upper = outputs_at(network, points)
            classes = np.asarray(lower.argmax(axis=1))
            for k in np.flatnonzero(~(_lead(classes, lower, upper) > 0)).tolist():
                classes[k] = exact_outputs_at(network, points[k].astype(np.float64))[0].argmax()
        self.classes = classes

    def least(self, which: Array, lower: Array, upper: Array) -> Array:
        """The least lead of outputs within these limits, rounded to nearest."""
        return _lead(self.classes[which], lower, upper)

    @np.errstate(all="ignore")
    def judge(self, which: Array, inputs: Array) -> tuple[Array, Array]:
        """At these inputs: a lower bound on each lead, and whether it is surely lost."""
        lower, upper = outputs_at(self.network, inputs)
        least = np.nextafter(self.least(which, lower, upper), -np.inf)
        lost = self.least(which, upper, lower) <= 0
        for k in np.flatnonzero(~(least > 0) & ~lost).tolist():
            low, high = exact_outputs_at(self.network, inputs[[k]])
            least[k] = float_below(self.least(which[[k]], low, high)[0])
            lost[k] = self.least(which[[k]], high, low)[0] <= 0
        return least, lost

    def forms(self, which: Array) -> tuple[Array, Array, Array]:
        """Each point's lead is the least of equally many forms: their points, rows, constants."""
        own = self.classes[which]
        goals, rivals = np.nonzero(own[:, None] != np.arange(self.network.outputs))
        return goals, differences(own[goals], rivals, self.network.outputs), np.zeros(len(goals))

    def losses(self, point: int) -> Disjuncts:
        own = int(self.classes[point])
        return tuple((Y[own] <= Y[k],) for k in range(self.network.outputs) if k != own)


def differences(first: Array, second: Array, outputs: int) -> Array:
    """A row for each output in `first` less the one in `second`, which must be another."""
    rows = np.zeros((len(first), outputs))
    rows[np.arange(len(first)), first], rows[np.arange(len(first)), second] = 1, -1
    return rows


class Steady:
    """No output may move by more than δ from its value at the point. Its methods are Winning's."""

    stretch = 1

    @np.errstate(all="ignore")
    def __init__(self, network: Network, points: Array, delta: Rational) -> None:
        self.network, self.points, self.delta = network, points, delta
        self.own = lower, upper = outputs_at(network, points)
        self.floor = np.nextafter(upper - float_below(delta), np.inf)
        self.ceiling = np.nextafter(lower + float_below(delta), -np.inf)

    def least(self, which: Array, lower: Array, upper: Array) -> Array:
        return np.minimum(lower - self.floor[which], self.ceiling[which] - upper).min(axis=1)

    @np.errstate(all="ignore")
    def judge(self, which: Array, inputs: Array) -> tuple[Array, Array]:
        (lower, upper), (own_lower, own_upper) = (
            outputs_at(self.network, inputs),
            (side[which] for side in self.own),
        )
        least = np.nextafter(self.least(which, lower, upper), -np.inf)
        least[(inputs == self.points[which]).all(axis=1)] = float_below(self.delta)
        moved = np.maximum(lower - own_upper, own_lower - upper).max(axis=1)
        lost = np.nextafter(moved, -np.inf) > float_above(self.delta)
        for k in np.flatnonzero(~(least > 0) & ~lost).tolist():
            low, high = exact_outputs_at(self.network, inputs[k])
            own_low, own_high = self._exact(which[k])
            lost[k] = np.maximum(low - own_high, own_low - high).max() > self.delta
        return least, lost

    def forms(self, which: Array) -> tuple[Array, Array, Array]:
        units = np.eye(self.network.outputs)
        rows = np.tile(np.vstack([units, -units]), (len(which), 1))
        constants = np.hstack([-self.floor[which], self.ceiling[which]]).ravel()
        return np.arange(len(which)).repeat(2 * len(units)), rows, constants

    def losses(self, point: int) -> Disjuncts:
        lower, upper = self._exact(point)
        return tuple(
            (row,)
            for k in range(self.network.outputs)
            for row in (Y[k] < upper[k] - self.delta, Y[k] > lower[k] + self.delta)
        )

    def _exact(self, point: int) -> tuple[Array, Array]:
        return exact_outputs_at(self.network, self.points[point].astype(np.float64))


def bound_forms(
    relaxation: Relaxation, goals: Array, rows: Array, constants: Array, spare: float
) -> Array:
    """Lower bounds on rows·outputs + constants, where a row has at most two entries, each ±1."""
    last = len(relaxation.network.nodes) - 1
    sizes = 2 * relaxation.magnitudes[last].max(axis=1)[goals] + np.abs(constants)
    insist(spare >= 0, "the margin to spare is negative")
    error, lines = (relaxation.delta + spare) * sizes, relaxation.given_lines(goals, None)
    return relaxation.bound(goals, {last: rows}, constants, error, lines).value
