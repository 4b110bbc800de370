"""The proof rule in rationals, one goal at a time.

Nothing here rounds unseen, so it is a second opinion on rule.py and its rounding argument. It also
settles goals whose margin is exactly zero.
"""

import math
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ...models.network.graph import Affine, Network, Neurons
from ...models.network.proof import (
    FULL_SHARE,
    ExactLeaf,
    ExactSplit,
    ExactSteps,
    Method,
    Tightening,
)
from ...models.numbers import Array, Rational, each, exact_array, float_below, root_above, zeros
from ...models.property.conditions import Row
from ...models.property.unsafe_set import Ball, Box
from ...models.run import Run
from ..verdict import insist
from .rule import check_faces


def _short_below(value: Rational) -> Rational:
    """A rational at most `value` that has few digits, or the numbers would grow without end."""
    if value.denominator.bit_length() <= 24 or math.isinf(rounded := float_below(value)):
        return value
    return Rational(rounded)


def _shorten(values: Array) -> Array:
    return each(_short_below, values)


@dataclass(frozen=True, eq=False)
class Form:
    """Lower bounds gradient·x + constant, a row for each objective, and their least values."""

    gradient: Array
    constant: Array
    least: Array


@dataclass(frozen=True, eq=False)
class ExactGoal:
    """Limits on the variables, within a case's box. An infinite limit is a float."""

    network: Network
    box: Box
    lower: Array
    upper: Array
    method: Method
    run: Run

    @classmethod
    def within(cls, network: Network, box: Box, method: Method, run: Run) -> "ExactGoal":
        """The whole box, with nothing known of the neurons."""
        unknown = np.full(network.variables - network.inputs, math.inf, object)
        lower, upper = box.exact
        return cls(network, box, np.append(lower, -unknown), np.append(upper, unknown), method, run)

    def narrowed(self, lowest: Array, highest: Array) -> "ExactGoal":
        """The part whose inputs lie within these limits too."""
        lower, upper, inputs = self.lower.copy(), self.upper.copy(), slice(self.network.inputs)
        lower[inputs] = np.maximum(lower[inputs], exact_array(lowest[inputs]))
        upper[inputs] = np.minimum(upper[inputs], exact_array(highest[inputs]))
        return replace(self, lower=lower, upper=upper)

    @cached_property
    def relaxation(self) -> "ExactRelaxation":
        return ExactRelaxation(self)

    def halves(self, variable: int, point: Rational) -> list["ExactGoal"]:
        insist(0 <= variable < self.network.variables, "a split names no variable")
        halves = self.relaxation.halves(variable, point)
        return [replace(self, lower=half.lower, upper=half.upper) for half in halves]

    def combination(
        self, rows: Sequence[Row], leaf: ExactLeaf, relaxation: "ExactRelaxation | None" = None
    ) -> Form:
        """A lower bound on Σ multiplier·row + Σ push·(variable - its limit)."""
        network = self.network
        insist(len(leaf.multipliers) == len(rows), "a refutation needs a multiplier for each row")
        insist(min(leaf.multipliers, default=0) >= 0, "a multiplier is negative")
        named = (*leaf.slopes, *leaf.pushes)
        insist(all(0 <= v < network.variables for v in named), "a hint names no variable")
        on = {"X": zeros(1, network.inputs), "Y": zeros(1, network.outputs)}
        constant = zeros(1)
        for multiplier, row in zip(leaf.multipliers, rows, strict=True):
            constant += multiplier * row.constant
            for (kind, index), coefficient in row.terms:
                on[kind][0, index] += multiplier * coefficient
        if not leaf.pushes and not np.count_nonzero(on["Y"]):
            return _minimised(on["X"], constant, self.lower, self.upper, self.box.ball)
        pending = {0: on["X"], len(network.nodes) - 1: on["Y"]}
        pushes, relaxation = zeros(network.variables), relaxation or self.relaxation
        for variable, push in leaf.pushes.items():
            pushes[variable] = push
            constant -= push * (relaxation.upper if push > 0 else relaxation.lower)[variable]
        for index, columns in network.columns.items():
            source = network.layers[index].source if index else 0
            pending[source] = pending.get(source, 0) + pushes[None, columns]
        return relaxation.substitute(pending, constant, leaf.slopes)

    def closes(self, rows: Sequence[Row], leaf: ExactLeaf, form: Form) -> bool:
        """A bound of exactly zero closes only if the combination must be negative, or if the
        bound is attained only on a face that the box leaves out."""
        if form.least[0] != 0 or self.box.ball:
            return form.least[0] > 0
        faces = zip(
            form.gradient[0], self.lower, self.upper, self.box.lower, self.box.upper, strict=False
        )
        return any(
            row.strict and m > 0 for m, row in zip(leaf.multipliers, rows, strict=True)
        ) or any(
            (g > 0 and low_limit == (low, True)) or (g < 0 and high_limit == (high, True))
            for g, low, high, low_limit, high_limit in faces
        )


def _minimised(
    gradient: Array, constant: Array, lower: Array, upper: Array, ball: Ball | None
) -> Form:
    inputs = gradient.shape[1]
    corner = np.where(gradient > 0, lower[:inputs], upper[:inputs])
    least = constant + (gradient * corner).sum(axis=1)
    if ball:
        squares, largest = (gradient * gradient).sum(axis=1), np.abs(gradient).max(axis=1)
        dual = each(root_above, squares) if ball.norm == 2 else largest
        least = np.maximum(least, constant + gradient @ np.array(ball.centre) - ball.radius * dual)
    if not all(isinstance(value, Rational) for value in least):
        raise TypeError("a float has entered exact arithmetic")
    return Form(gradient, constant, least)


class ExactRelaxation:
    """A goal's limits, tightened a layer at a time, and the default slopes that go with them."""

    def __init__(self, goal: ExactGoal) -> None:
        self.network, self.run, self._ball = goal.network, goal.run, goal.box.ball
        self._ramp = tuple(exact_array(goal.method.ramp or (0, 1)))
        self._sizes: dict[int, Array] = {}
        self._doubts: dict[int, Array] = {}
        self._latest: dict[int, tuple[object, tuple[Array, Array]]] = {}
        self.lower, self.upper = goal.lower.copy(), goal.upper.copy()
        self.slopes = zeros(2, self.network.variables)
        self.centres: list[Array] = []
        self.radii: list[Array] = []
        self._push(self.lower[: self.network.inputs], self.upper[: self.network.inputs])
        for index, node in enumerate(self.network.nodes):
            if isinstance(node, Affine):
                self.centres.append(node.evaluate(self.centres))
                radius = node.absolute.linear_part.evaluate(self.radii)
                if self.network.is_noisy or node.slack:
                    self._doubts[index] = self._doubt(index, node)
                self.radii.append(radius + self._doubts.get(index, 0))
            elif isinstance(node, Neurons):
                self._relax(self.network.columns[index], node, goal.method)

    def _doubt(self, index: int, node: Affine) -> Array:
        """How far the node may lie from what its operators give in rationals.

        A runtime may merge affine nodes, so sizes add up along them with no cancelling.
        """
        sizes = {
            s: self._sizes.get(s, np.abs(self.centres[s]) + self.radii[s]) for s, _ in node.terms
        }
        size = node.absolute.evaluate([sizes.get(s, self.radii[s]) for s in range(index)])
        doubt = size * Rational(node.slack)
        if node.noise:
            insist((size + doubt < node.noise.ceiling).all(), "a sum may overflow float32")
            doubt += (size + doubt) * Rational(node.noise.relative) + Rational(node.noise.absolute)
        self._sizes[index] = size + (doubt := -_shorten(-doubt))
        return doubt

    def _push(self, lower: Array, upper: Array) -> None:
        self.centres.append((lower + upper) / Rational(2))
        self.radii.append((upper - lower) / Rational(2))

    def interval(self, index: int) -> tuple[Array, Array]:
        return self.centres[index] - self.radii[index], self.centres[index] + self.radii[index]

    def _relax(self, columns: slice, node: Neurons, method: Method) -> None:
        lower, upper = self.lower[columns], self.upper[columns]

        def narrow(which: Array | slice, low: Array, high: Array) -> None:
            lower[which] = np.maximum(lower[which], _shorten(low))
            upper[which] = np.minimum(upper[which], -_shorten(-high))

        if method.intervals:
            narrow(slice(None), *self.interval(node.source))
        if method.ramp:
            # Floats see a neuron that only touches its kink as unstable, so it is bounded here too.
            rim = (upper - lower) / Rational(1 << 40)
            unstable = np.flatnonzero(node.activation.is_unstable(lower - rim, upper + rim))
            narrow(unstable, *self.linear(node.source, unstable))
            self._redraw(columns, node)
        self._push(*node.activation.image(lower, upper))

    def _redraw(self, columns: slice, node: Neurons) -> None:
        slopes = node.activation.default_slopes(
            self.lower[columns], self.upper[columns], self._ramp
        )
        self.slopes[:, columns] = _shorten(exact_array(slopes))

    def choosing(self, columns: Array, shares: Array) -> "ExactRelaxation":
        """The same limits, with slopes chosen for some of the neurons."""
        chosen = copy(self)
        chosen.slopes = self.slopes.copy()
        for index, layer in self.network.layers.items():
            span = self.network.columns[index]
            own = columns[inside := (columns >= span.start) & (columns < span.stop)]
            share = exact_array(shares[inside] / FULL_SHARE)
            slopes = layer.activation.restricted(own - span.start).chosen_slopes(
                share, self.lower[own], self.upper[own], self._ramp
            )
            chosen.slopes[:, own] = _shorten(exact_array(slopes))
        return chosen

    def halves(self, variable: int, point: Rational) -> list["ExactRelaxation"]:
        """With one limit moved, and nothing tightened."""
        below, above = copy(self), copy(self)
        below.upper, above.lower = self.upper.copy(), self.lower.copy()
        below.upper[variable] = min(self.upper[variable], point)
        above.lower[variable] = max(self.lower[variable], point)
        return [below, above]

    def faces(self, index: int, step: Tightening) -> Array:
        """Lower bounds on entries of an affine node, or for an odd face on minus the entry."""
        check_faces(self.network, index, step)
        values = zeros(len(step.faces))
        for k, face in enumerate(step.faces.tolist()):
            row = self.units(index, np.array([face // 2])) * (1 - 2 * (face % 2))
            chosen = self.choosing(step.columns, step.shares[k])
            values[k] = _short_below(chosen.substitute({index: row}, zeros(1), {}).least[0])
        return values

    def tighten(self, step: Tightening) -> None:
        insist(step.layer in self.network.layers, "a tightening names no layer")
        layer, columns = self.network.layers[step.layer], self.network.columns[step.layer]
        lower, upper = self.lower[columns], self.upper[columns]
        for face, value in zip(step.faces.tolist(), self.faces(layer.source, step), strict=True):
            if face % 2:
                upper[face // 2] = min(upper[face // 2], -value)
            else:
                lower[face // 2] = max(lower[face // 2], value)
        self._redraw(columns, layer)

    def linear(self, index: int, entries: Array) -> tuple[Array, Array]:
        least = zeros(2, len(entries))
        for start in range(0, len(entries), 16):
            units = self.units(index, entries[start : start + 16])
            form = self.substitute(
                {index: np.concatenate([units, -units])}, zeros(2 * len(units)), {}
            )
            least[:, start : start + 16] = form.least.reshape(2, -1)
        return least[0], -least[1]

    def units(self, index: int, entries: Array) -> Array:
        """The objectives that pick these entries of a node."""
        return exact_array(1 * (entries[:, None] == np.arange(self.network.nodes[index].size)))

    def _enclosure(self, index: int, slopes: Array) -> tuple[Array, Array]:
        """Most passes through a layer meet the slopes and limits that the last one met."""
        columns, activation = self.network.columns[index], self.network.layers[index].activation
        limits = self.lower[columns], self.upper[columns]
        key = [part.tolist() for part in (slopes, *limits)]
        if index not in self._latest or self._latest[index][0] != key:
            self._latest[index] = key, activation.enclosure(slopes, *limits)
        return self._latest[index][1]

    def substitute(
        self, pending: dict[int, Array], constant: Array, given: Mapping[int, Rational]
    ) -> Form:
        slopes = self.slopes.copy()
        for variable, slope in given.items():
            slopes[:, variable] = slope
        for index in range(max(pending), 0, -1):
            self.run.check_time()
            if (a := pending.pop(index, None)) is None:
                continue
            node = self.network.nodes[index]
            if isinstance(node, Affine):
                if node.bias is not None:
                    constant = constant + a @ exact_array(node.bias)
                if index in self._doubts:
                    constant = constant - np.abs(a) @ self._doubts[index]
                for source, operator in node.terms:
                    pending[source] = pending.get(source, 0) + operator.transpose(a)
            elif isinstance(node, Neurons):
                columns = self.network.columns[index]
                both = slopes[:, columns]
                least, most = self._enclosure(index, both)
                positive = a > 0
                constant = constant + (a * np.where(positive, least[0], most[1])).sum(axis=1)
                passed = a * np.where(positive, both[0], both[1])
                pending[node.source] = pending.get(node.source, 0) + passed
        gradient = pending.get(0, zeros(len(constant), self.network.inputs))
        return _minimised(gradient, constant, self.lower, self.upper, self._ball)


def check_steps(goal: ExactGoal, rows: Sequence[Row], steps: ExactSteps) -> None:
    """Raises Rejected unless the steps show that no input in the goal meets all the rows."""
    stack = [goal]
    for step in steps:
        insist(stack, "an exact proof goes on after its end")
        goal = stack.pop()
        if isinstance(step, ExactSplit):
            stack += reversed(goal.halves(step.variable, step.point))
        else:
            form = goal.combination(rows, step)
            insist(goal.closes(rows, step, form), "a leaf of an exact proof does not close")
    insist(not stack, "an exact proof lacks a leaf")
