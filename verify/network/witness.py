"""Confirming a counterexample: in exact arithmetic, or where that leaves a doubt, by the rule."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from ...models.network.graph import Affine, Network, Neurons
from ...models.network.proof import Hints
from ...models.numbers import Array, Rational, exact_array, is_float32, nearest_floats, zeros
from ...models.property.conditions import Row
from ...models.property.unsafe_set import Box, Case, Property
from ...models.run import Run
from ..verdict import Rejected, Verdict
from .goals import CaseProof

_GRID, _VAGUE, _TWO = Rational(1, 1 << 320), Rational(1, 1 << 60), Rational(2)


@dataclass(frozen=True, eq=False)
class Violation:
    input: Array
    output: Array
    rows: tuple[Row, ...]
    """The disjunct that they meet."""
    verdict: Verdict = Verdict.VIOLATED


def enclose_outputs(network: Network, points: Array) -> tuple[Array, Array]:
    """The outputs at exact points, as centres and radii. A rational network's radii are 0."""
    if network.is_rational:
        outputs = network.evaluate(points)
        return outputs, 0 * outputs
    centres, radii = [points], [0 * points]

    def push(centre: Array, radius: Array, is_rational: bool) -> None:
        """An enclosure goes onto a fine grid, or the denominators would multiply without end."""
        centres.append(centre if is_rational else centre // _GRID * _GRID)
        radii.append(radius if is_rational else (radius // _GRID + 2) * _GRID)

    for node in network.nodes:
        if isinstance(node, Affine):
            centre, radius = node.evaluate(centres), node.absolute.linear_part.evaluate(radii)
            if node.slack:
                sizes = [np.abs(c) + r for c, r in zip(centres, radii, strict=True)]
                push(centre, radius + node.absolute.evaluate(sizes) * Rational(node.slack), False)
            else:
                push(centre, radius, True)
        elif isinstance(node, Neurons):
            centre, radius = centres[node.source], radii[node.source]
            low, high = node.activation.image(centre - radius, centre + radius)
            push((low + high) / _TWO, (high - low) / _TWO, node.activation.is_rational)
    return centres[-1], radii[-1]


def _surely_holds(row: Row, point: Array, centre: Array, radius: Array) -> bool:
    worst = {
        i: centre[i] + (radius[i] if c > 0 else -radius[i]) for (v, i), c in row.terms if v == "Y"
    }
    return row.holds({"X": point, "Y": worst})


@np.errstate(all="ignore")
def never_meets(network: Network, point: Array, disjuncts: Sequence[tuple[Row, ...]]) -> bool:
    """Whether at this input, whatever the nodes' noise, one row of each disjunct surely fails."""
    singles = tuple((row,) for rows in disjuncts for row in rows)
    if not singles:
        return not disjuncts
    proof = CaseProof(network, Case(Box.closed(point, point), singles), (0.0, 1.0), 0, Run())
    proof.take()
    numbers = np.arange(len(singles))
    proof.refute(0 * numbers, numbers, Hints(np.ones((len(singles), 1))))
    fails = {
        row for (row,), is_open in zip(singles, proof.batch.open[0], strict=True) if not is_open
    }
    on_inputs = (row for (row,) in singles if all(v == "X" for (v, _), _ in row.terms))
    fails.update(row for row in on_inputs if not row.holds({"X": point}))
    return all(fails.intersection(rows) for rows in disjuncts)


def _estimates(network: Network, point: Array) -> Iterator[tuple[Array, Array, bool]]:
    """The outputs' centres and radii, and whether the outputs surely lie within them."""
    with suppress(OverflowError):
        centre, radius = enclose_outputs(network, point)
        yield centre, radius, not network.is_noisy
        if radius.max() < _VAGUE:
            return
    # Through very many layers an enclosure widens without end, where the rule does not.
    with np.errstate(all="ignore"):
        near = np.nan_to_num(network.evaluate(nearest_floats(point)))
    yield exact_array(near), zeros(network.outputs), False


def confirm(network: Network, claim: Property, point: Array) -> Violation | None:
    """The violation at `point`, if it lies in a box and meets each row of one of its disjuncts."""
    point = exact_array(point)
    if point.shape != (network.inputs,):
        return None
    if not (cases := [case for case in claim.cases if case.box.contains(point)]):
        return None
    if network.is_noisy and not all(map(is_float32, point)):
        return None
    disjuncts = [rows for case in cases for rows in case.disjuncts]
    for centre, radius, is_sure in _estimates(network, point):
        for rows in disjuncts:
            if all(_surely_holds(row, point, centre, radius) for row in rows) and (
                is_sure or never_meets(network, point, [(~row,) for row in rows])
            ):
                return Violation(point, centre, rows)
    return None


def check_violation(network: Network, claim: Property, point: Array) -> Violation:
    if violation := confirm(network, claim, point):
        return violation
    raise Rejected("its input is outside the region, or is not unsafe")
