"""Ranges of a network's outputs over a box, and the zonotope that holds them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from ...models.network.evidence import RangeClaim
from ...models.network.graph import Network
from ...models.network.proof import RANGE_METHODS, Method, Refinement, Tightening
from ...models.numbers import Array, exact_array, floats_below
from ...models.property.batch import Batch
from ...models.property.unsafe_set import Box, Property
from ...models.run import Run
from ..verdict import Rejected, Verdict, insist
from .exact import ExactGoal, ExactRelaxation
from .goals import BATCH_ENTRIES, root_limits
from .rule import SPARE, Relaxation

Advice = Callable[[int, Any], Iterable[Refinement]]
"""For a box's number and its relaxation, steps that the checker takes as they come."""


@dataclass(frozen=True, eq=False)
class Ranges:
    lower: Array
    upper: Array

    @property
    def verdict(self) -> Verdict:
        bounded = np.isfinite(self.lower).all() and np.isfinite(self.upper).all()
        return Verdict.PROVED if bounded else Verdict.UNKNOWN


@np.errstate(all="ignore")
def output_ranges(
    network: Network,
    region: Property | Batch,
    method: Method,
    exact: bool,
    spare: bool,
    run: Run,
    advice: Advice | None,
) -> Ranges:
    """Rounded outward: bounds that hold on all of a property's boxes, or on each of a batch."""
    boxes = region.sides if isinstance(region, Batch) else [case.box for case in region.cases]
    insist(len(boxes), "the input region is empty")
    found = np.empty((2, len(boxes), network.outputs))
    at_once = 1 if exact or advice else max(BATCH_ENTRIES // sum(n.size for n in network.nodes), 1)
    for start in range(0, len(boxes), at_once):
        part = boxes[start : start + at_once]
        if exact:
            box = part[0] if isinstance(part[0], Box) else Box.closed(*exact_array(part[0]))
            relaxation = ExactGoal.within(network, box, method, run).relaxation
        else:
            sides = np.array([box.outer if isinstance(box, Box) else box for box in part])
            relaxation = Relaxation(
                network, root_limits(network, *sides.swapaxes(0, 1)), method, run
            )
        steps = advice(start, relaxation) if advice else ()
        lows, highs = _candidates(relaxation, len(part), method, steps)
        if isinstance(relaxation, Relaxation):
            room = SPARE * relaxation.magnitudes[-1] if spare else 0
            lows, highs = np.fmax(lows - room, -np.inf), np.fmin(highs + room, np.inf)
        else:
            lows, highs = floats_below(lows), 0.0 - floats_below(-highs)
        found[:, start : start + at_once] = lows.max(axis=0), highs.min(axis=0)
    return (
        Ranges(*found)
        if isinstance(region, Batch)
        else Ranges(found[0].min(axis=0), found[1].max(axis=0))
    )


def _candidates(
    relaxation: Relaxation | ExactRelaxation,
    boxes: int,
    method: Method,
    steps: Iterable[Refinement],
) -> tuple[Array, Array]:
    """Lower and upper bounds, by the way to get them, the box and the output."""
    last, outputs = len(relaxation.network.nodes) - 1, np.arange(relaxation.network.outputs)
    if isinstance(relaxation, Relaxation):
        tighten, faces = partial(relaxation.tighten, 0), partial(relaxation.faces, 0, last)
        linear = partial(relaxation.linear, last, np.repeat(np.arange(boxes), len(outputs)))
    else:
        tighten, faces = relaxation.tighten, partial(relaxation.faces, last)
        linear = partial(relaxation.linear, last)
    found = [relaxation.interval(last)] if method.intervals else []
    found += [linear(np.tile(outputs, boxes))] if method.ramp else []
    for step in steps:
        if not method.ramp or not isinstance(step, Tightening):
            raise Rejected("a step has no place in these ranges")
        if step.layer != last:
            tighten(step)
            continue
        insist(np.array_equal(step.faces, np.arange(2 * len(outputs))), "a range is missing")
        low, high = faces(step).reshape(-1, 2).T
        found.append((low, -high))
    lows, highs = (np.array([pair[k].reshape(boxes, -1) for pair in found]) for k in (0, 1))
    return lows, highs


def check_ranges(
    network: Network, region: Property | Batch, claimed: RangeClaim, exact: bool, run: Run
) -> Verdict:
    def advice(box: int, _: Any) -> Iterable[Refinement]:
        return claimed.tightenings.get(box, ())

    count = network.outputs * (len(region.sides) if isinstance(region, Batch) else 1)
    insist(claimed.lower.shape == claimed.upper.shape == (count,), "a range is missing")
    found = output_ranges(
        network, region, RANGE_METHODS[claimed.method], exact or claimed.exact, False, run, advice
    )
    holds = (claimed.lower <= found.lower.ravel()) & (found.upper.ravel() <= claimed.upper)
    insist(
        holds.all(), f"the range claimed for Y_{holds.argmin() % network.outputs} does not follow"
    )
    return Verdict.ACCEPTED


@dataclass(frozen=True, eq=False)
class Zonotope:
    """Every output is centre + generators @ e for some e with all entries in [-1, 1].

    There is a column for each input, then for each unstable neuron, then, to hold the rounding
    errors, for each output.
    """

    centre: Array
    generators: Array

    @property
    def is_finite(self) -> bool:
        return bool(np.isfinite(self.centre).all() and np.isfinite(self.generators).all())


@np.errstate(all="ignore")
def output_zonotope(network: Network, box: Box, run: Run) -> Zonotope:
    """With one slope for both lines, φ(z) - slope·z is a noise symbol between the two offsets."""
    limits, last = root_limits(network, *box.outer), len(network.nodes) - 1
    relaxation = Relaxation(network, limits, RANGE_METHODS["zonotope"], run)
    outputs = np.arange(network.outputs)
    bound = relaxation.both_ways(last, 0 * outputs, outputs)
    lower, upper = relaxation.box[:, 0]
    columns = [bound.gradient[0] * ((upper - lower) / 2)]
    error = relaxation.delta * relaxation.magnitudes[last][0] + relaxation.underflow[0]
    for index, (coefficients, _) in sorted(bound.coefficients.items()):
        slopes, below, _, above = relaxation.lines[index]
        unstable = relaxation.unstable[index][0]
        columns.append((coefficients * ((above - below) / 2))[:, unstable])
        error = error + np.abs(coefficients) @ relaxation.allowance(index, slopes, slice(None))[0]
    centre = bound.value[0] / 2 - bound.value[1] / 2
    return Zonotope(centre, np.hstack([*columns, np.diag(8 * error)]))
