"""The proof rule in float64, for a batch of goals, with every rounding error paid for.

To bound a linear objective below, replace each affine node by its definition, and each φ(z) by a
line that lies below it (above it, under a negative coefficient), until only the input is left.

Rounding. Let M bound the magnitudes that a node is summed from, and K those in a line. A pass
errs by at most a third of δ·(|objective|·M + Σ|coefficient of φ|·K), where δ is 8u times the
number of roundings that any term can meet. So each line is moved outward by δ·K, and the
objective down by δ times its magnitude. docs/soundness.md has the argument in full.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from ...models.network.graph import Affine, Network, Neurons, sources
from ...models.network.operators import Divide, Identity, Scale
from ...models.network.proof import FULL_SHARE, Choices, Method, Tightening
from ...models.numbers import Array
from ...models.property.unsafe_set import Ball
from ...models.run import Run
from ..verdict import insist

FLOOR = 2.0**-900
"""No magnitude is below this, so that δ times a magnitude also covers an underflow."""

UNDERFLOW = 2.0**-1000
"""Covers all the underflow in one coefficient. It is charged times the variable's magnitude."""

SPARE = 2.0**-32
"""Times a magnitude: what a proof leaves unused, so that other machines can confirm it too."""

CHUNK = 1 << 15
"""Coefficients worked on at once, few enough to stay in cache."""

Lines = Array
"""Stacked: the slope and offset of the line below φ, then those of the line above."""
LineSource = Callable[[int], Lines]


@dataclass(frozen=True, eq=False)
class Bound:
    """objective(x) ≥ value + Σ gradient[i]·(x[i] - corner[i]) throughout the goal.

    The corner is the one of the box where the right side is least, so objective(x) ≥ value.
    """

    value: Array
    gradient: Array
    coefficients: dict[int, Array]
    """On each layer's φ, on the way down."""


def substitute(
    network: Network,
    pending: dict[int, Array],
    constant: Array,
    lines: LineSource,
    box: Array,
    noise: Mapping[int, Array] | None = None,
) -> Bound:
    """A lower bound on constant + Σ pending[v]·(node v), as good as the lines it is given."""
    pending, coefficients = dict(pending), {}
    for index in range(max(pending, default=0), 0, -1):
        if (a := pending.pop(index, None)) is None:
            continue
        node = network.nodes[index]
        if isinstance(node, Affine):
            if node.bias is not None:
                constant = constant + a @ node.bias
            if noise and index in noise:
                constant = constant - np.vecdot(np.abs(a), noise[index])
            passed = [operator.transpose(a) for _, operator in node.terms]
        else:
            coefficients[index] = a
            slope_below, offset_below, slope_above, offset_above = lines(index)
            positive = np.maximum(a, 0.0)
            negative = a - positive
            constant = constant + np.vecdot(positive, offset_below)
            constant += np.vecdot(negative, offset_above)
            positive *= slope_below
            negative *= slope_above
            positive += negative
            passed = [positive]
        for source, part in zip(sources(node), passed, strict=True):
            pending[source] = pending[source] + part if source in pending else part
    gradient = pending[0] if pending else np.zeros((*constant.shape, network.inputs))
    positive = np.maximum(gradient, 0.0)
    value = constant + np.vecdot(positive, box[0]) + np.vecdot(gradient - positive, box[1])
    return Bound(value, gradient, coefficients)


def finite(value: Array) -> Array:
    """Overflow and NaN prove nothing."""
    return np.where(np.isfinite(value), value, -np.inf)


def _shared(goals: Array) -> Array:
    """If all the rows are about one goal, its lines and its box serve them without a copy each."""
    return goals[:1] if len(goals) and goals.min() == goals.max() else goals


def check_columns(network: Network, columns: Array) -> None:
    listed = np.concatenate([[network.inputs - 1], columns, [network.variables]])
    insist((listed[:-1] < listed[1:]).all(), "a step's neurons are out of order or out of range")


def check_faces(network: Network, index: int, step: Tightening) -> None:
    check_columns(network, step.columns)
    within = (step.faces >= 0) & (step.faces < 2 * network.nodes[index].size)
    insist(within.all(), "a tightening names no neuron")


class Relaxation:
    """Bounds and lines for every neuron of each goal in a batch.

    limits[0] and limits[1] bound each goal's variables below and above. Those of the neurons may
    start infinite, and are tightened in place, a layer at a time.
    """

    def __init__(
        self, network: Network, limits: Array, method: Method, run: Run, ball: Ball | None = None
    ) -> None:
        insist(np.multiply(np.full(8, 5e-324), 3).all(), "this process flushes subnormals to zero")
        self.network, self.limits, self.run, self.ball = network, limits, run, ball
        self.ramp = method.ramp or (0.0, 1.0)
        self.roundings = 8 + sum(node.size + len(sources(node)) + 4 for node in network.nodes)
        insist(self.roundings < 1 << 32, "the network is too large for the rounding bound")
        self.delta = self.roundings * 2.0**-50
        self.box = np.ascontiguousarray(limits[..., : network.inputs])
        self.lines: dict[int, Lines] = {}
        self.unstable: dict[int, Array] = {}
        self._reach: dict[int, tuple[Array, Array]] = {}
        self._centres: list[Array] = []
        self._radii: list[Array] = []
        self.magnitudes: list[Array] = []
        self.noise: dict[int, Array] = {}
        self.underflow = np.full(limits.shape[1], UNDERFLOW)
        self._push_interval(*self.box)
        for index, node in enumerate(network.nodes):
            run.check_time()
            if isinstance(node, Affine):
                self._push_affine(index, node)
            elif isinstance(node, Neurons):
                self._relax(index, node, method)

    def _push(self, centre: Array, radius: Array, magnitude: Array) -> None:
        self._centres.append(centre)
        self._radii.append(radius)
        self.magnitudes.append(magnitude + FLOOR)
        self.underflow += UNDERFLOW * (1 + magnitude.sum(axis=1))

    def _push_affine(self, index: int, node: Affine) -> None:
        centre, radius = (
            node.evaluate(self._centres),
            node.absolute.linear_part.evaluate(self._radii),
        )
        magnitude = node.absolute.evaluate(self.magnitudes)
        if node.noise:
            noise = (node.noise.relative * magnitude + node.noise.absolute) * (1 + self.delta)
            self.noise[index] = np.where(
                magnitude * (1 + self.delta) < node.noise.ceiling, noise, np.inf
            )
            radius, magnitude = radius + self.noise[index], magnitude + self.noise[index]
        self._push(centre, radius, magnitude)

    def _push_interval(self, lower: Array, upper: Array) -> None:
        self._push((lower + upper) / 2, (upper - lower) / 2, np.maximum(-lower, upper))

    def interval(self, index: int) -> tuple[Array, Array]:
        """Bounds on a node by interval arithmetic from the neurons that feed it."""
        radius = self._radii[index] + self.delta * self.magnitudes[index]
        return finite(self._centres[index] - radius), -finite(-self._centres[index] - radius)

    def _relax(self, index: int, node: Neurons, method: Method) -> None:
        columns, activation = self.network.columns[index], node.activation
        lower, upper = limits = self.limits[..., columns].copy()
        if method.intervals:
            low, high = self.interval(node.source)
            np.maximum(lower, low, out=lower)
            np.minimum(upper, high, out=upper)
        if method.ramp and not (method.intervals and self._is_one_product(node.source)):
            goals, neurons = np.nonzero(activation.is_unstable(lower, upper))
            low, high = self.linear(node.source, goals, neurons)
            lower[goals, neurons] = np.maximum(lower[goals, neurons], low)
            upper[goals, neurons] = np.minimum(upper[goals, neurons], high)
        self.limits[..., columns] = limits
        self._push_interval(*activation.image(lower, upper))
        reach = np.maximum(self.magnitudes[node.source], np.maximum(-lower, upper))
        self._reach[index] = reach, self.magnitudes[index]
        if method.ramp:
            self._draw_lines(index, lower, upper)

    def _is_one_product(self, index: int) -> bool:
        """Whether intervals are already exact: the node is one matrix times the rescaled box."""
        matrices = 0
        while isinstance(node := self.network.nodes[index], Affine) and len(node.terms) == 1:
            ((index, operator),) = node.terms
            matrices += not isinstance(operator, Identity | Scale | Divide)
        return index == 0 and matrices <= 1 and self.ball is None

    def _draw_lines(self, index: int, lower: Array, upper: Array) -> None:
        activation = self.network.layers[index].activation
        self.unstable[index] = activation.is_unstable(lower, upper)
        slopes = np.array(activation.default_slopes(lower, upper, self.ramp))
        self.lines[index] = self.lines_with(index, slopes, slice(None))

    def tighten(self, goal: int, step: Tightening) -> None:
        """Narrow one layer's limits by the rule, with a choice of slopes for each bound."""
        insist(step.layer in self.network.layers, "a tightening names no layer")
        layer, columns = self.network.layers[step.layer], self.network.columns[step.layer]
        values = self.faces(goal, layer.source, step)
        lower, upper = limits = self.limits[..., columns]
        neurons, is_upper = np.divmod(step.faces, 2)
        np.maximum.at(lower[goal], neurons[is_upper == 0], values[is_upper == 0])
        np.minimum.at(upper[goal], neurons[is_upper == 1], -values[is_upper == 1])
        self._draw_lines(step.layer, *limits)

    def faces(self, goal: int, index: int, step: Tightening) -> Array:
        """Lower bounds on entries of an affine node, or for an odd face on minus the entry."""
        check_faces(self.network, index, step)
        values, (entries, is_upper) = np.empty(len(step.faces)), np.divmod(step.faces, 2)
        for part in self._parts(len(values)):
            goals = np.full(len(entries[part]), goal)
            lines = self.chosen_lines(goal, Choices(step.columns, step.shares[part]))
            values[part] = self._rows(
                index, goals, entries[part], 1.0 - 2 * is_upper[part], lines
            ).value
        return values

    def _parts(self, count: int) -> Iterator[slice]:
        # A matrix product wants 64 rows, but not at the price of the cache on a large image.
        fit = CHUNK // self.network.width
        step = max(fit, min(2 * fit, 64), 16)
        for start in range(0, count, step):
            self.run.check_time()
            yield slice(start, start + step)

    def allowance(
        self, index: int, slopes: Array, where: Array | slice | tuple[int, Array]
    ) -> Array:
        """δ·K: how far a line with this slope is moved outward, in some goals or neurons."""
        on_z, on_phi = self._reach[index]
        return self.delta * (np.abs(slopes) * on_z[where] + on_phi[where])

    def lines_with(self, index: int, slopes: Array, goals: Array | slice) -> Lines:
        """The lines below and above a layer's φ that have slopes[0] and slopes[1]."""
        lower, upper = self.limits[:, goals, self.network.columns[index]]
        least, most = self.network.layers[index].activation.enclosure(slopes, lower, upper)
        below, above = self.allowance(index, slopes, goals)
        return np.array([slopes[0], least[0] - below, slopes[1], most[1] + above])

    def given_lines(self, goals: Array, slopes: Array | None) -> LineSource:
        """For each row its goal's default lines, but where `slopes` has a number."""

        distinct = _shared(goals)

        def lines(index: int) -> Lines:
            default = self.lines[index].take(distinct, axis=1)
            if slopes is None or np.isnan(given := slopes[:, self.network.columns[index]]).all():
                return default
            return self.lines_with(index, np.where(np.isnan(given), default[::2], given), goals)

        return lines

    def chosen_lines(self, goal: int, choices: Choices) -> LineSource:
        """`choices.limits` must lie within the goal's, whose magnitudes then still hold."""
        limits = (
            self.limits[:, [goal]][..., choices.columns]
            if choices.limits is None
            else choices.limits
        )

        def lines(index: int) -> Lines:
            span = self.network.columns[index]
            own = slice(*np.searchsorted(choices.columns, [span.start, span.stop]))
            neurons, (lower, upper) = choices.columns[own] - span.start, limits[..., own]
            activation = self.network.layers[index].activation.restricted(neurons)
            shares = choices.shares[:, own] / FULL_SHARE
            slopes = np.array(activation.chosen_slopes(shares, lower, upper, self.ramp))
            least, most = activation.enclosure(slopes, lower, upper)
            below, above = self.allowance(index, slopes, (goal, neurons))
            found = np.repeat(self.lines[index][:, [goal]], len(shares), axis=1)
            found[..., neurons] = slopes[0], least[0] - below, slopes[1], most[1] + above
            return found

        return lines

    def linear(self, index: int, goals: Array, entries: Array) -> tuple[Array, Array]:
        """Bounds on entry entries[k] of an affine node in goal goals[k], by the rule."""
        values = np.empty((2, len(goals)))
        for part in self._parts(len(goals)):
            values[:, part] = self.both_ways(index, goals[part], entries[part]).value
        return values[0], -values[1]

    def both_ways(self, index: int, goals: Array, entries: Array) -> Bound:
        """Lower bounds on the given entries of an affine node, stacked on those on minus them."""
        return self._rows(index, goals, entries, _SIGNS, self.given_lines(goals, None))

    def _rows(
        self, index: int, goals: Array, entries: Array, signs: Array, lines: LineSource
    ) -> Bound:
        node = self.network.nodes[index]
        if not isinstance(node, Affine):
            raise TypeError("only an affine node has rows")
        pending: dict[int, Array] = {}
        for source, operator in node.terms:
            rows = operator.rows(entries, node.size) * signs[..., None]
            pending[source] = pending[source] + rows if source in pending else rows
        bias = np.zeros(len(goals)) if node.bias is None else node.bias[entries]
        error = self.delta * self.magnitudes[index][goals, entries]
        error += self.noise[index][goals, entries] if index in self.noise else 0
        return self.bound(goals, pending, signs * bias, error, lines)

    def bound(
        self,
        goals: Array,
        pending: dict[int, Array],
        constant: Array,
        error: Array,
        lines: LineSource,
    ) -> Bound:
        """The rule. `error` must be at least δ times the objective's magnitude."""
        constant = constant - (error + self.underflow[goals])
        box = self.box.take(_shared(goals), axis=1)
        noise = {index: sizes[goals] for index, sizes in self.noise.items()}
        bound = substitute(self.network, pending, constant, lines, box, noise)
        value = finite(bound.value)
        if self.ball is not None:
            value = np.maximum(value, finite(self._over_ball(self.ball, goals, box, bound)))
        return Bound(value, bound.gradient, bound.coefficients)

    def _over_ball(self, ball: Ball, goals: Array, box: Array, bound: Bound) -> Array:
        """From the corner to the centre, and then by Hölder's inequality across the ball."""
        centre, radius = (part[goals] if ball.centre.ndim == 2 else part for part in ball[:2])
        terms = bound.gradient * (centre - np.where(bound.gradient > 0, box[0], box[1]))
        dual = np.linalg.norm(bound.gradient, 2 if ball.norm == 2 else np.inf, axis=-1)
        loss = radius * (dual + 2.0**-500)
        error = self.delta * (np.abs(bound.value) + np.abs(terms).sum(axis=-1) + loss + FLOOR)
        return bound.value + terms.sum(axis=-1) - loss - error


_SIGNS = np.array([[1.0], [-1.0]])
