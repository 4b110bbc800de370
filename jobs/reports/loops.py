"""What a report adds to a result about a closed loop."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ...models.numbers import Array
from ...report.pages.content import Entry, Picture
from ...report.pages.naming import Naming
from ..loop.inputs import controller_of
from .entries import is_file
from .places import hashed

PANELS, STEPS = 4, 200


def of_loop(entry: Entry, result: Any, naming: Naming, folder: Path) -> Entry:
    inputs = list(entry.inputs)
    if len(result.inputs) == 1 and is_file(result.inputs[0]):
        inputs.insert(1, hashed(folder, controller_of(result.inputs[0])))
    claim = re.sub(r"\^2\b(?!\.\d)", "²", naming.words(entry.claim)).replace(" * ", "·")
    return replace(entry, claim=claim, evidence=naming.words(entry.evidence), inputs=inputs)


def _until_outside(samples: Array, target: Array) -> Array:
    """What a trajectory does after it has left is beside the point."""
    if not samples.size:
        return samples
    outside = ((samples < target[0]) | (samples > target[1])).any(axis=2, keepdims=True)
    return np.where(outside.cumsum(axis=1) > outside, np.nan, samples)


def pictures(result: Any, naming: Naming) -> Iterator[Picture]:
    from ...report.plots import loops as plots

    count, escape = min(PANELS, len(result.states)), result.counterexample
    tube = plots.Tube(
        result.states[:count],
        result.lower[: STEPS + 1, :count],
        result.upper[: STEPS + 1, :count],
        result.target[:, :count],
        _until_outside(result.samples[:, : STEPS + 1], result.target)[..., :count],
        None if escape is None else escape.states[:, :count],
    )
    caption = "The bounds on the state are proved. " * (len(result.lower) > 1)
    caption += "The thin lines are simulated. Each set is drawn as the box around it."
    caption += f" Left out: {len(result.states) - count:,} states." * (len(result.states) > count)
    steps = max(len(result.lower), result.samples.shape[1]) - 1
    caption += f" Left out: the steps after {STEPS}." * (steps > STEPS)
    yield Picture("Reachable sets over time", caption, partial(plots.over_time, tube=tube))
    if count > 1:
        caption = "The same, in the plane of the first two states."
        yield Picture("Reachable sets in the plane", caption, partial(plots.in_plane, tube=tube))
