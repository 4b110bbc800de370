"""The data for pictures of networks. It is worked out in plain floats, and proves nothing."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from decimal import ROUND_CEILING, ROUND_FLOOR
from functools import partial
from typing import Any

import numpy as np

from ...models.certificate import RANGES
from ...models.lipschitz.evidence import question_in
from ...models.network.classifier import with_two_classes
from ...models.network.evidence import RangeClaim, UnsafeInput, evidence_in
from ...models.network.graph import Affine, Network
from ...models.network.operators import Dense
from ...models.network.proof import RANGE_METHODS, ProofTree
from ...models.numbers import Array, Rational, format_rounded, nearest_floats
from ...models.property.conditions import Row, variable_name
from ...models.property.unsafe_set import Case, Property, RowTable
from ...models.property.words import row_words
from ...models.run import OutOfTime, Run, deadline_after
from ...report.network import assumptions
from ...report.pages.content import Picture
from ...report.pages.naming import Naming
from ...report.plots import charts
from ...report.plots import networks as plots
from ...verify.network.ranges import output_ranges
from ..inputs import load_as_certified, load_network, load_problem, load_regions

PANELS, BOXES, SIDES = 4, 2000, 12
CONDITIONS, SECONDS = 100, 2
"""Limits on the ranges by all methods, which nobody asked to wait for."""
WORK = 2 * 10**9
"""Multiplications for a picture's sample points."""


def _problem(result: Any) -> tuple[Network, Any] | None:
    source, region = result.inputs
    if certificate := result.certificate:
        load = load_regions if certificate.kind == RANGES else load_problem
        is_float32 = certificate.claim["arithmetic"] == "float32"
        return load(load_as_certified(source, certificate), region, is_float32)
    # With no certificate to give the options, the assumptions show whether we read it alike.
    network = load_network(source)
    readings = (load_problem(network, region, is_float32) for is_float32 in (False, True))
    return next((pair for pair in readings if assumptions(pair[0]) == result.assumptions), None)


def of_property(result: Any, naming: Naming) -> Iterator[Picture]:
    """For `certify` and `bounds`."""
    if (problem := _problem(result)) is None:
        return
    network, claim = problem
    if not isinstance(claim, Property) or not claim.cases:
        return
    evidence = result.certificate and evidence_in(result.certificate)
    exact = evidence.point if isinstance(evidence, UnsafeInput) else None
    point = None if exact is None else nearest_floats(exact)
    number = next(k for k, c in enumerate(claim.cases) if exact is None or c.box.contains(exact))
    case = claim.cases[number]
    which = f" This is input box {number + 1} of {len(claim.cases):,}." * (len(claim.cases) > 1)
    pictures = [] if point is None else [_counterexample(network, case, point, naming)]
    if np.count_nonzero(np.subtract(*case.box.exact)) == 2 and network.weights * 2500 < WORK:
        tree = evidence if isinstance(evidence, ProofTree) else None
        pictures.append(_boxes(network, case, tree, number, point, naming))
    own = evidence if isinstance(evidence, RangeClaim) and not which else None
    rows = [*dict.fromkeys(r for rows in case.disjuncts for r in rows if _outputs_in(r))]
    if not rows or (isinstance(evidence, RangeClaim) and network.outputs > 1):
        pictures.append(_output_ranges(network, case, own, naming))
    if rows:
        pictures.append(_condition_ranges(network, case, rows, point, naming))
    yield from (replace(picture, caption=picture.caption + which) for picture in pictures)


def _outputs_in(row: Row) -> bool:
    return any(kind == "Y" for (kind, _), _ in row.terms)


def _ranges(
    network: Network, case: Case, weights: Array, point: Array | None = None
) -> list[dict[str, tuple[float, float]]]:
    """For each row of weights on the inputs and the outputs, that sum's range by each method."""
    on_inputs, on_outputs = np.split(weights, [network.inputs], axis=1)
    terms = [(len(network.nodes) - 1, Dense(on_outputs))]
    if on_inputs.any():
        terms.append((0, Dense(on_inputs)))
    summed = Network((*network.nodes, Affine(len(weights), tuple(terms))))
    region, run, found = Property(network.inputs, None, (case,)), Run(deadline_after(SECONDS)), {}
    for method in ["interval", *["zonotope"] * (not network.is_noisy), "linear"]:
        with suppress(OutOfTime):
            ends = output_ranges(summed, region, RANGE_METHODS[method], False, False, run, None)
            found[method] = ends.lower, ends.upper
    if case.box.ball is None:
        count = int(np.clip(min(WORK // network.weights, 10**6 // network.width), 8, 2000))
        shares = np.random.default_rng(0).uniform(-0.2, 1.2, (count, network.inputs)).clip(0, 1)
        lower, upper = case.box.outer
        points = _admitted(network, case, lower + shares * (upper - lower))
        if len(points := points if point is None else np.vstack([points, point])):
            values = summed.evaluate(points)
            found[plots.SAMPLED] = values.min(axis=0), values.max(axis=0)
    return [
        {name: (low[k], high[k]) for name, (low, high) in found.items() if high[k] - low[k] < 1e300}
        for k in range(len(weights))
    ]


def _admitted(network: Network, case: Case, points: Array) -> Array:
    """Those that meet the property's constraints between inputs."""
    given = {tuple(row for row in rows if not _outputs_in(row)) for rows in case.disjuncts} or {()}
    table = RowTable(Case(case.box, tuple(given)), network.inputs, network.outputs)
    holds = points @ table.on_inputs.T + table.constant <= 0
    return points[np.any(np.all(holds[:, table.members], axis=-1), axis=-1)]


def left_out(shown: int, count: int, things: str) -> str:
    return f" Left out: {count - shown:,} of the {count:,} {things}." * (count > shown)


def _output_ranges(network: Network, case: Case, own: RangeClaim | None, naming: Naming) -> Picture:
    count = min(PANELS, network.outputs)
    found = _ranges(network, case, np.eye(count, network.inputs + network.outputs, network.inputs))
    for k, ranges in enumerate(found if own else ()):
        sampled = ranges.pop(plots.SAMPLED, None)
        ranges |= {own.method: (own.lower[k], own.upper[k])} if own else {}
        ranges |= {plots.SAMPLED: sampled} if sampled else {}
    panels = [plots.Panel(naming.label(f"Y_{k}"), ranges) for k, ranges in enumerate(found)]
    caption = (
        "Each method bounds the output over the whole input box. The true range lies between the "
        "sampled one and the narrowest bound." + left_out(count, network.outputs, "outputs")
    )
    return Picture("Output ranges by each method", caption, partial(plots.ranges, panels=panels))


def _condition_ranges(
    network: Network, case: Case, rows: list[Row], point: Array | None, naming: Naming
) -> Picture:
    tried = rows[:CONDITIONS]
    table = RowTable(Case(case.box, (tuple(tried),)), network.inputs, network.outputs)
    signs = np.array([1.0 if any(c > 0 for _, c in row.terms) else -1.0 for row in tried])
    weights = np.hstack([table.on_inputs, table.on_outputs])[1:] * signs[:, None]
    found = _ranges(network, case, weights, point)
    panels = [
        plots.Panel(_condition_words(row, sign, naming), ranges, -sign * constant, sign < 0)
        for row, sign, constant, ranges in zip(tried, signs, table.constant[1:], found, strict=True)
    ]
    if len(panels) > PANELS:
        panels = sorted(panels, key=_clearance)[:PANELS]
    caption = (
        "A bound that is clear of the hatching rules that condition out. These are single passes "
        "over the whole input box, so they may reach into it where a proof, which splits the box, "
        "does not. The last bar is what sample inputs attain."
        + left_out(len(panels), len(rows), "conditions")
    )
    return Picture(
        "Ranges against the unsafe region", caption, partial(plots.ranges, panels=panels)
    )


def _clearance(panel: plots.Panel) -> float:
    """How far the samples, or else the last bound, keep from the unsafe side."""
    low, high = next(reversed(list(panel.ranges.values())), (0, 0))
    return (panel.limit or 0) - high if panel.is_unsafe_above else low - (panel.limit or 0)


def _condition_words(row: Row, sign: float, naming: Naming) -> str:
    def term(variable: Any, size: Rational) -> str:
        factor = "" if abs(size) == 1 else f"{format_rounded(abs(size), digits=4)}·"
        return f"{'+' if size > 0 else '−'} {factor}{naming.quantity(variable_name(variable)).name}"

    if len(row.terms) == 1:
        return f"unsafe: {naming.words(row_words(row))}"
    terms = sorted(((v, c * int(sign)) for v, c in row.terms[:8]), key=lambda pair: pair[1] < 0)
    return " ".join(term(*pair) for pair in terms).removeprefix("+ ")


def image_shape(network: Network) -> tuple[int, ...] | None:
    """A flat input is an image if it has the size of a square one."""
    shape = tuple(size for size in network.input_shape or () if size > 1)
    if len(shape) < 2:
        side = math.isqrt(network.inputs)
        shape = (3, 32, 32) if network.inputs == 3072 else (side, side)
    is_image = len(shape) == 2 or (len(shape) == 3 and 3 in (shape[0], shape[2]))
    return shape if is_image and math.prod(shape) == network.inputs >= 49 else None


def as_image(point: Array, shape: tuple[int, ...]) -> Array:
    image = np.asarray(point, float).reshape(shape)
    return np.moveaxis(image, 0, -1) if len(shape) == 3 and shape[2] != 3 else image


def _counterexample(network: Network, case: Case, point: Array, naming: Naming) -> Picture:
    sides = np.array(case.box.outer)
    centre = sides.mean(axis=0)
    if shape := image_shape(network):
        pairs = [("original", as_image(centre, shape), as_image(point, shape))]
        caption = (
            f"The inputs, read as an image of shape {'×'.join(map(str, shape))}. The original is "
            "the centre of the input box."
        )
        draw = partial(plots.images, pairs=pairs, other="counterexample")
    else:
        shown = np.sort(np.argsort(-np.abs(point - centre), kind="stable")[:SIDES])
        names = [naming.label(f"X_{k}") for k in shown]
        caption = "Where each input of the counterexample lies in its allowed range." + left_out(
            len(shown), len(point), "inputs, those nearest the centre"
        )
        draw = partial(plots.point_in_box, names=names, sides=sides[:, shown], point=point[shown])
    return Picture("The counterexample", caption, draw)


def _plane(
    network: Network, sides: Array, free: Array, naming: Naming
) -> tuple[plots.Plane, Array, Array]:
    """And the grid's inputs and outputs. Only the two `free` inputs vary."""
    count = min(161, math.isqrt(min(WORK // network.weights, 10**7 // network.width)) + 2)
    x, y = np.linspace(sides[0, free], sides[1, free], count).T
    inputs = np.tile(sides[0], (count * count, 1))
    inputs[:, free] = np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)
    labels = naming.label(f"X_{free[0]}"), naming.label(f"X_{free[1]}")
    return plots.Plane(x, y, labels), inputs, np.nan_to_num(network.evaluate(inputs))


def _leaves(tree: ProofTree, root: int, sides: Array) -> Array:
    """The tree's boxes, breadth first, so that one with too many is cut off evenly."""
    waiting, leaves = [(root, sides)], []
    for done, (node, box) in enumerate(waiting):
        child, variable = tree.children[node], tree.split_variable[node]
        if child < 0 or variable >= box.shape[1] or len(leaves) + len(waiting) - done >= BOXES:
            leaves.append(box)
            continue
        below, above = box.copy(), box.copy()
        below[1, variable] = above[0, variable] = np.clip(tree.split_point[node], *box[:, variable])
        waiting += [(child, below), (child + 1, above)]
    return np.array(leaves)


def _boxes(
    network: Network,
    case: Case,
    tree: ProofTree | None,
    number: int,
    point: Array | None,
    naming: Naming,
) -> Picture:
    sides, free = np.array(case.box.outer), np.flatnonzero(np.subtract(*case.box.exact))
    wider = sides + np.outer([-0.3, 0.3], sides[1] - sides[0])
    plane, inputs, outputs = _plane(network, wider, free, naming)
    table = RowTable(case, network.inputs, network.outputs)
    values = table.values(inputs, outputs)
    values[:, 0] = values.min(initial=-1)
    safety = np.full(len(inputs), np.abs(values).max())
    for members in table.members:
        safety = np.minimum(safety, values[:, members].max(axis=1))
    boxes = sides[None] if tree is None else _leaves(tree, tree.roots[number], sides)
    caption = "The unsafe set is drawn from a grid of inputs, and somewhat beyond the input box."
    if tree is not None:
        caption += " The checker has shown that no box of the proof meets it."
        caption += f" Left out: the splits past {BOXES:,} boxes." * (len(boxes) >= BOXES)
    draw = partial(
        plots.proof_boxes,
        plane=plane,
        safety=safety.reshape(len(plane.y), -1),
        boxes=boxes[:, :, free],
        name="input box" if tree is None else "the proof’s boxes",
        point=None if point is None else point[free],
    )
    return Picture(
        f"The boundary and the {'input box' if tree is None else 'proof'}", caption, draw
    )


def disks(network: Network, centres: Array, radii: Array, order: float, naming: Naming) -> Any:
    turn = np.linspace(0, 2 * np.pi, 73)
    unit = np.stack([np.cos(turn), np.sin(turn)], axis=-1)
    unit /= np.linalg.norm(unit, order, axis=1, keepdims=True)
    radii = np.where(np.isfinite(radii), radii, 0)
    reach = np.ptp(centres, axis=0).max() * 0.6 + (4 if len(radii) == 1 else 1) * radii.max() or 1
    sides = (centres.max(axis=0) + centres.min(axis=0)) / 2 + np.array([[-reach], [reach]])
    plane, _, outputs = _plane(network, sides, np.arange(2), naming)
    return partial(
        plots.disks,
        plane=plane,
        scores=outputs.reshape(len(plane.y), len(plane.x), -1),
        centres=centres,
        outlines=[centre + r * unit for centre, r in zip(centres, radii, strict=True) if r > 0],
    )


def of_slopes(result: Any, naming: Naming) -> Iterator[Picture]:
    """For `lipschitz` and `contraction`."""
    methods = {"LipSDP": "SDP bound", "all-pattern": "all-pattern bound"}
    name = next((name for word, name in methods.items() if word in result.evidence), "proved bound")
    sizes = {"attained slope": result.lower, name: result.upper, "product of norms": result.product}
    if result.weights:
        del sizes["product of norms"]  # in that norm it says nothing
    rungs = {
        rung: (size, format_rounded(size, ROUND_CEILING if k else ROUND_FLOOR))
        for k, (rung, size) in enumerate(sizes.items())
        if size is not None and size < 1e300
    }
    if name in rungs:
        listed = "; ".join(f"{rung} {digits}" for rung, (_, digits) in rungs.items())
        caption = f"The true constant lies between the first two bars: {listed}."
        caption += " Both are in the certificate's norm." * bool(result.weights)
        yield Picture("From attained slope to bound", caption, partial(charts.ladder, rungs=rungs))
    point = result.certificate and question_in(result.certificate).point
    if point is not None and len(point) == 2 and result.radius is not None:
        network = with_two_classes(load_as_certified(result.inputs[0], result.certificate))
        radius = format_rounded(result.radius, ROUND_FLOOR, 4)
        yield Picture(
            "The certified disk",
            f"The class cannot change within {radius} of the point. The boundary is drawn from a "
            "grid of inputs.",
            disks(network, nearest_floats(point)[None], np.array([result.radius]), 2, naming),
        )
