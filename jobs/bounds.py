"""Ranges of a network's outputs over a property's input boxes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..models.errors import InputError
from ..models.network.evidence import RangeClaim, certificate_of
from ..models.network.named_activations import Activations
from ..models.network.proof import RANGE_METHODS, Refinement
from ..models.numbers import Array, each, exact_array, json_float, printable_above, printable_below
from ..models.property.batch import Batch
from ..models.property.unsafe_set import Box, Property
from ..models.run import OutOfTime, Run, deadline_after
from ..report.network import assumptions, range_words, vacuity_warnings
from ..verify.network.ranges import Ranges, Zonotope, output_ranges, output_zonotope
from ..verify.verdict import Verdict
from .inputs import NetworkSource, PropertySource, load_network, load_regions, one_of
from .result import Result, warn_caller
from .threads import blas_threads

EXACT_WEIGHTS = 1000
"""Up to this size rationals cost no time, and a textbook's [0, 2] comes out as [0, 2]."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Bounds(Result):
    method: str
    lower: Array
    upper: Array
    _find_zonotopes: Callable[[], tuple[Zonotope, ...]]

    @cached_property
    def zonotopes(self) -> tuple[Zonotope, ...]:
        """One for each input box."""
        if self.method != "zonotope":
            raise InputError('only bounds by method="zonotope" have a zonotope')
        found = self._find_zonotopes()
        if not all(zonotope.is_finite for zonotope in found):
            raise InputError("the zonotope overflows float64")
        return found

    @property
    def zonotope(self) -> Zonotope:
        if len(self.zonotopes) != 1:
            raise InputError("the property has several input boxes: use .zonotopes")
        return self.zonotopes[0]

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {
            "method": self.method,
            "lower": each(lambda x: json_float(printable_below(x)), self.lower).tolist(),
            "upper": each(lambda x: json_float(printable_above(x)), self.upper).tolist(),
        }


def _boxes(region: Property | Batch) -> list[Box]:
    if isinstance(region, Batch):
        return [Box.closed(*exact_array(sides)) for sides in region.sides]
    return [case.box for case in region.cases]


def bounds(
    network: NetworkSource,
    property: PropertySource | Array,
    *,
    method: str = "linear",
    activation: Activations | None = None,
    output: str | None = None,
    timeout: float | None = None,
) -> Bounds:
    """Bound the outputs by "interval", "zonotope", "linear" or "optimised".

    The ranges hold on all of a property's input boxes. In its place may stand an array of shape
    (count, inputs, 2), and each of those boxes then gets a row of its own.
    """
    method, run = one_of("method", method, RANGE_METHODS), Run(deadline_after(timeout))
    model, claim = load_regions(
        load_network(network, output=output, activation=activation), property
    )
    if method == "zonotope" and model.is_noisy:
        raise InputError("a zonotope is for real arithmetic, but the query asks for float32")
    if not (count := len(claim.sides if isinstance(claim, Batch) else claim.cases)):
        raise InputError("the input region is empty, so the outputs have no range")
    exact = method != "optimised" and model.weights * count <= EXACT_WEIGHTS and not model.is_noisy
    taken: dict[int, list[Refinement]] = {}

    def advice(box: int, relaxation: Any) -> Iterator[Refinement]:
        from ..solvers.network.tightening import range_steps

        for step in range_steps(relaxation):
            taken.setdefault(box, []).append(step)
            yield step

    obstacle, advised = "a bound overflows float64", advice if method == "optimised" else None
    try:
        with blas_threads(model.weights):
            ranges = output_ranges(model, claim, RANGE_METHODS[method], exact, True, run, advised)
    except OutOfTime:
        shape = (count, model.outputs) if isinstance(claim, Batch) else model.outputs
        endless = np.full(shape, np.inf)
        obstacle, ranges = "timeout", Ranges(-endless, endless)
    lower, upper, finite = ranges.lower, ranges.upper, ranges.verdict == Verdict.PROVED
    lower.flags.writeable = upper.flags.writeable = False
    words = range_words(claim, lower, upper)
    evidence = RangeClaim(lower, upper, method, exact, taken)
    result = Bounds(
        verdict=ranges.verdict,
        reason=f"output ranges by the {method} method" if finite else obstacle,
        claim=words,
        assumptions=assumptions(model),
        warnings=() if isinstance(claim, Batch) else vacuity_warnings(claim, None),
        certificate=certificate_of(evidence, model, claim, words) if finite else None,
        inputs=(network, property),
        method=method,
        lower=lower,
        upper=upper,
        _find_zonotopes=lambda: tuple(output_zonotope(model, box, Run()) for box in _boxes(claim)),
    )
    warn_caller(result)
    return result
