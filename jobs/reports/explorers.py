"""Every frame of the two explorers, as the text and the places that the page shows."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np
from contourpy import contour_generator

from ...models.mdp.grids import grid_world
from ...models.mdp.objectives import Discounted
from ...models.numbers import Array, format_rounded
from ..inputs import load_network
from ..lipschitz.bound import lipschitz
from ..mdp.solve import evaluate
from ..mdp.traces import value_iteration
from .mdp_pictures import error_bounds

LAYOUT = ("......", "......", "......", "SCCCCG")
SLIPS, STEP_REWARDS, DISCOUNTS = ("0", "0.1", "0.3"), ("-0.04", "-0.3"), ("0.7", "0.9", "0.99")
SWEEPS = 30
DECADES = -4, 2
"""The ends of the errors' axis."""
SCALES, ACTIVATIONS = ("0.5", "1", "2", "4"), ("relu", "tanh")
PLACES = np.arange(-1, 3.5, 0.5)
VIEW = -2, 4
_ARROWS = dict(zip("URDL", "↑→↓←", strict=True))


def frames() -> dict[str, Any]:
    falls: dict[tuple[str, str], str] = {}
    cliffs = {" ".join(key): _cliff(falls, *key) for key in product(SLIPS, STEP_REWARDS, DISCOUNTS)}
    networks = {" ".join(key): _network(*key) for key in product(SCALES, ACTIVATIONS)}
    choices = {"slip": SLIPS, "step": STEP_REWARDS, "discount": DISCOUNTS}
    choices |= {"scale": SCALES, "activation": ACTIVATIONS}
    return {
        "choices": choices,
        "layout": LAYOUT,
        "cliffs": cliffs,
        "places": PLACES.tolist(),
        "networks": networks,
    }


def _height(error: Any) -> float:
    """From the top of the chart, in hundredths of its height."""
    low, high = DECADES
    return round(100 * (high - math.log10(max(float(error), 10.0 ** (low - 3)))) / (high - low), 1)


def _cliff(
    falls: dict[tuple[str, str], str], slip: str, step_reward: str, discount: str
) -> dict[str, Any]:
    """`falls` is filled in by slip and arrows, which alone decide the chance of falling."""
    mdp = grid_world(LAYOUT, slip=slip, step_reward=step_reward, discount=discount)
    trace = value_iteration(mdp, SWEEPS)
    errors, shown = error_bounds(trace, Fraction(discount)), []
    for k, step in enumerate(trace):
        arrows = "".join(_ARROWS.get(str(action), " ") for action in step.policy.values())
        if (slip, arrows) not in falls:
            graded = evaluate(mdp, step.policy, Discounted(0), progress=False)
            falls[slip, arrows] = format_rounded(graded.failure_probability, digits=4)
        error, *bounds = (series[k] for series in errors.values())
        values = [float(value) for value in step.values.values()]
        shown.append(
            {
                "values": [f"{value:.3f}".replace("-", "−") for value in values],
                "shades": [round(50 * math.tanh(value)) for value in values],
                "arrows": arrows,
                "error": format_rounded(error, digits=4),
                "contraction": format_rounded(bounds[0], ROUND_CEILING, 4),
                "stopping": format_rounded(bounds[1], ROUND_CEILING, 4),
                "fall": falls[slip, arrows],
            }
        )
    return {"sweeps": shown, "curves": [[*map(_height, series)] for series in errors.values()]}


def _path(lines: Any) -> str:
    return "".join("M" + " ".join(f"{x:.2f},{y:.2f}" for x, y in line) for line in lines)


def _outputs(network: Any, x: Array, y: Array) -> Array:
    return network.evaluate(np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)).reshape(len(y), -1)


def _nearest(lines: Any, point: Array) -> Array:
    """The point of these polylines that is nearest."""
    starts = np.concatenate([line[:-1] for line in lines])
    steps = np.concatenate([np.diff(line, axis=0) for line in lines])
    along = ((point - starts) * steps).sum(axis=1) / np.maximum((steps**2).sum(axis=1), 1e-30)
    feet = starts + along.clip(0, 1)[:, None] * steps
    return feet[np.linalg.norm(feet - point, axis=1).argmin()]


def _network(scale: str, activation: str) -> dict[str, Any]:
    s = float(scale)
    layers = [([[s, s], [s, -s]], [-s, 0]), ([[1, -2]], [-1])]
    network = load_network(layers, activation=activation)
    by_norms, by_patterns = (
        lipschitz(network, method=method, progress=False).upper
        for method in ("product", "patterns")
    )
    fine, coarse = np.linspace(-4, 6, 801), np.linspace(*VIEW, 97)
    boundary = contour_generator(fine, fine, _outputs(network, fine, fine)).lines(0)
    drawn = contour_generator(coarse, coarse, _outputs(network, coarse, coarse))
    points = []
    for x, y in product(PLACES, PLACES):
        output, foot = network.evaluate(np.array([x, y]))[0], _nearest(boundary, np.array([x, y]))
        points.append(
            {
                "output": f"{output:.4g}".replace("-", "−"),
                "radius": format_rounded(abs(output) / by_patterns, ROUND_FLOOR, 4),
                "distance": f"{math.dist(foot, (x, y)):.3f}",
                "nearest": foot.round(3).tolist(),
            }
        )
    return {
        "boundary": _path(drawn.lines(0)),
        "positive": _path(drawn.filled(0, np.inf)[0]),
        "product": format_rounded(by_norms, ROUND_CEILING, 5),
        "patterns": format_rounded(by_patterns, ROUND_CEILING, 5),
        "points": points,
    }
