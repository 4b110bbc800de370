"""Narrowing a goal's limits a layer at a time, with slopes tuned for each bound."""

from collections.abc import Iterator

import numpy as np

from ...models.network.proof import Tightening
from ...models.numbers import Array
from ...verify.network.rule import Relaxation
from .condensed import Condensed, F
from .dual import Dual, Trials

RANGE_STEPS = 30
ENTRIES_AT_ONCE = 1 << 17


def tuned_faces(
    system: Condensed,
    layer: int,
    entries: Array,
    rows: Array,
    bias: Array,
    steps: int,
    enough: float,
) -> tuple[Tightening, Array]:
    """Slopes for both bounds on each of the rows, and about what the bounds will be."""
    faces = (2 * entries[:, None] + [0, 1]).ravel()
    signs = np.tile(np.array([1, -1], F), len(entries))
    rows, bias = rows.repeat(2, axis=0) * signs[:, None], bias.repeat(2) * signs
    shares, values = np.empty((len(faces), system.unstable), np.int8), np.empty(len(faces))
    count = max(ENTRIES_AT_ONCE // (system.inputs + 4 * system.unstable), 64)
    for part in (slice(start, start + count) for start in range(0, len(faces), count)):
        trials = Trials.fresh(system, len(faces[part]), 1)
        dual = Dual(system, rows[part, None], bias[part, None], trials)
        values[part] = dual.ascend(steps, enough)
        dual.bound()
        shares[part] = dual.shares()
    return Tightening(layer, faces, system.columns, shares), values


def tightenings(system: Condensed, steps: int) -> Iterator[Tightening]:
    """Fills an empty system. The checker must take each step before the next is asked for."""
    relaxation = system.relaxation
    for index in relaxation.network.layers:
        block = system.next_block(index)
        if system.unstable and len(block.neurons):
            enough = np.inf if block.curve else 0
            step, values = tuned_faces(
                system, index, block.neurons, block.matrix, block.bias, steps, enough
            )
            limits = relaxation.limits[:, system.goal, relaxation.network.columns[index]]
            lower, upper = limits[:, block.neurons]
            gains = values - np.array([lower, -upper]).T.ravel() > 1e-4 * (upper - lower).repeat(2)
            yield Tightening(index, step.faces[gains], step.columns, step.shares[gains])
        system.append(block)


def range_steps(relaxation: Relaxation) -> Iterator[Tightening]:
    """Tighten every layer, and then bound the outputs."""
    system, network = Condensed(relaxation, 0), relaxation.network
    yield from tightenings(system, RANGE_STEPS)
    last, outputs = len(network.nodes) - 1, np.arange(network.outputs)
    yield tuned_faces(
        system, last, outputs, *system.entries(last, outputs), 3 * RANGE_STEPS, np.inf
    )[0]
