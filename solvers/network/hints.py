"""Choosing multipliers and slopes for a batch of refutations."""

import numpy as np

from ...models.network.activations import RELU
from ...models.network.graph import Affine, Neurons
from ...models.network.proof import Hints
from ...models.numbers import Array
from ...verify.network.goals import CaseProof
from ...verify.network.rule import Bound, substitute

MIXING_STEPS = 8
TUNING_STEPS = 4
SLOPE_STEP, WEIGHT_STEP, STEP_DECAY = 0.5, 0.1, 0.8
SMOOTHING = 0.1

HOPE = 4
"""Tune only where the bound falls short by less than this many times the margin at the centre."""


def choose_hints(proof: CaseProof, scales: Array, goals: Array, disjuncts: Array) -> Hints:
    members = proof.rows.members[disjuncts]
    units = np.where(members > 0, 1 / scales[members], 0)
    weights = (
        np.ones(members.shape) if members.shape[1] == 1 else _mix_rows(proof, goals, members, units)
    )
    weights, slopes = _Tuner(proof, goals, disjuncts, units).tune(weights)
    multipliers = weights * units
    multipliers = np.nan_to_num(multipliers / multipliers.max(axis=1, keepdims=True))
    return Hints(multipliers.astype(np.float32).astype(np.float64), slopes)


def _mix_rows(proof: CaseProof, goals: Array, members: Array, units: Array) -> Array:
    """Weights on the rows, by a game between a corner of the box and the rows' linear bounds."""
    relaxation, rows, last = proof.relaxation, proof.rows, len(proof.network.nodes) - 1
    members, units, box = members.T, units.T, relaxation.box[:, goals]
    pending = {0: rows.on_inputs[members], last: rows.on_outputs[members]}
    lines = {index: lines.take(goals, axis=1) for index, lines in relaxation.lines.items()}
    bound = substitute(proof.network, pending, rows.constant[members], lines.__getitem__, box)
    swing = bound.gradient * ((box[1] - box[0]) / 2) * units[..., None]
    middle = np.where(units > 0, bound.value * units + np.abs(swing).sum(axis=2), -1e300)
    each = np.arange(len(goals))
    reply = (middle - np.abs(swing).sum(axis=2)).argmax(axis=0)
    counts, best = np.zeros(middle.shape), np.zeros(middle.shape)
    total_swing, total_middle, corners = 0, 0, 0
    best_value = np.full(len(goals), -np.inf)
    for step in range(1, MIXING_STEPS + 1):
        # Later replies weigh more, as in Frank-Wolfe.
        counts[reply, each] += step
        total_swing = total_swing + step * swing[reply, each]
        total_middle = total_middle + step * middle[reply, each]
        total = step * (step + 1) / 2
        value = (total_middle - np.abs(total_swing).sum(axis=1)) / total
        best = np.where(value > best_value, counts / total, best)
        best_value = np.maximum(value, best_value)
        corners = corners - step * np.sign(total_swing)
        reply = (middle + np.einsum("kpi,pi->kp", swing, corners) / total).argmax(axis=0)
    return best.T


class _Tuner:
    """Projected ascent on the bound. Its gradient is a forward pass through the lines in use."""

    def __init__(self, proof: CaseProof, goals: Array, disjuncts: Array, units: Array) -> None:
        self.network, self.rows, self.relaxation = proof.network, proof.rows, proof.relaxation
        self.goals, self.disjuncts, self.units = goals, disjuncts, units
        self.lines = {i: lines.take(goals, axis=1) for i, lines in self.relaxation.lines.items()}
        self.box = self.relaxation.box[:, goals]

    def _keep(self, which: Array) -> None:
        self.goals = self.goals[which]
        self.disjuncts = self.disjuncts[which]
        self.units = self.units[which]
        self.lines = {i: lines.take(which, axis=1) for i, lines in self.lines.items()}
        self.box = self.box[:, which]

    def _bound(self, weights: Array) -> Bound:
        on_inputs, on_outputs, constant = self.rows.combine(self.disjuncts, weights * self.units)
        pending = {0: on_inputs, len(self.network.nodes) - 1: on_outputs}
        return substitute(self.network, pending, constant, self.lines.__getitem__, self.box)

    def _tunable(self, index: int) -> Array:
        """A ReLU's lower line goes through 0 at any slope, so no offset has to follow it."""
        return self.relaxation.unstable[index][self.goals] & (
            self.network.layers[index].activation is RELU
        )

    def _row_values(self, points: Array, outputs: Array) -> Array:
        members = self.rows.members[self.disjuncts]
        return np.take_along_axis(self.rows.values(points, outputs), members, axis=1) * self.units

    def tune(self, weights: Array) -> tuple[Array, Array | None]:
        bound = self._bound(weights)
        best, best_weights = bound.value.copy(), weights.copy()
        centres = self.box.mean(axis=0)
        margin = self._row_values(centres, self.network.evaluate(centres)).max(axis=1)
        going = (best <= 0) & (best > -HOPE * margin)
        if not going.any():
            return weights, None
        slopes = np.full((len(best), self.network.variables), np.nan)
        active = np.arange(len(best))
        for step in range(TUNING_STEPS):
            which = np.flatnonzero(going)
            if not len(which):
                break
            self._keep(which)
            active = active[which]
            weights = self._ascend(bound, which, weights[which], STEP_DECAY**step)
            bound = self._bound(weights)
            better = np.flatnonzero(bound.value > best[active])
            improved = active[better]
            best[improved], best_weights[improved] = bound.value[better], weights[better]
            for index, coefficients in bound.coefficients.items():
                used = (coefficients > 0) & self._tunable(index)
                slopes[improved, self.network.columns[index]] = np.where(
                    used, self.lines[index][0], np.nan
                )[better]
            going = bound.value <= 0
        return best_weights, np.round(slopes * 1024) / 1024

    def _ascend(self, bound: Bound, which: Array, weights: Array, rate: float) -> Array:
        radius = (self.box[1] - self.box[0]) / 2
        swing = bound.gradient[which] * radius
        # A smoothed corner: the best hints tend to lie where a gradient entry changes sign.
        smooth = np.hypot(swing, SMOOTHING * np.abs(swing).sum(axis=1, keepdims=True) + 1e-300)
        values = [self.box[0] + radius * (1 - swing / smooth)]
        for index, node in enumerate(self.network.nodes):
            if isinstance(node, Affine):
                values.append(node.evaluate(values))
            elif isinstance(node, Neurons):
                z, lines = values[node.source], self.lines[index]
                below = bound.coefficients[index][which] > 0
                values.append(np.where(below, lines[0] * z + lines[1], lines[2] * z + lines[3]))
                free = below & self._tunable(index)
                moved = lines[0] + np.copysign(SLOPE_STEP * rate, z)
                lines[0] = np.where(free, np.minimum(np.maximum(moved, 0), 1), lines[0])
        if weights.shape[1] == 1:
            return weights
        pull = self._row_values(values[0], values[-1])
        pull = (pull - np.vecdot(pull, weights)[:, None]) * (self.units > 0)
        weights = np.maximum(
            weights
            + WEIGHT_STEP * rate * pull / (np.abs(pull).max(axis=1, keepdims=True) + 1e-300),
            0,
        )
        return weights / weights.sum(axis=1, keepdims=True)
