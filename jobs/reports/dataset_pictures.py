"""The data for pictures of robustness on a data set."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...models.dataset import Dataset, read_dataset
from ...models.network.classifier import as_judged
from ...models.network.graph import Network
from ...models.network.perturbation import Perturbation, decode_perturbation
from ...models.numbers import Array, nearest_float
from ...report.pages.content import Picture
from ...report.pages.naming import Naming
from ...report.plots import charts
from ...report.plots import networks as plots
from ..inputs import load_as_certified
from ..robustness import robustness
from .network_pictures import SECONDS, as_image, disks, image_shape, left_out

POINTS, EXAMPLES = 200, 2


def _radii(points: Sequence[Any]) -> tuple[Array, Array]:
    """Each one's certified radius, or -1, and the distance of its attack."""
    lower = [p.lower if p.status in ("certified", "bracketed") else -1 for p in points]
    upper = [0 if p.status in ("misclassified", "tied") else p.upper for p in points]
    return np.array(lower), np.array(upper)


def of_robustness(result: Any, naming: Naming) -> Iterator[Picture]:
    stated, points = result.certificate.claim, result.points
    asked = decode_perturbation(stated)
    source = load_as_certified(result.inputs[0], result.certificate)
    network = as_judged(source, asked.delta is not None)
    data = read_dataset(result.inputs[1], network, stated.get("labels", True))
    yield _accuracy(result, source, data, asked)
    (lower, upper), shape = _radii(points), image_shape(network)
    broken = [k for k in np.argsort(upper) if upper[k] > 0 and points[k].adversarial is not None]
    if shape and broken and asked.delta is None:
        pairs = [
            (
                f"point {k}, class {points[k].label}",
                as_image(data.inputs[k], shape),
                as_image(points[k].adversarial, shape),
            )
            for k in broken[:EXAMPLES]
        ]
        caption = "Each point, beside an input that the network classes otherwise."
        caption += left_out(len(pairs), len(broken), "attacks")
        draw = partial(plots.images, pairs=pairs, other="attacked")
        yield Picture("The nearest attacks", caption, draw)
    if network.inputs == 2 and asked.delta is None and not asked.scales:
        centres = np.asarray(data.inputs[:POINTS], float)
        yield Picture(
            "The boundary and the certified regions",
            "No input in the region around a point has another class."
            + " Only its part within the valid range is certified." * bool(asked.clip)
            + left_out(len(centres), len(points), "points"),
            disks(network, centres, lower[:POINTS], float(asked.norm), naming),
        )


def _at_any_eps(network: Network, data: Dataset, asked: Perturbation, chosen: Array) -> Any:
    """The chosen points again, with their radii bracketed by the cheap methods alone."""
    inputs, is_labelled = data.inputs[chosen], data.classes is not None
    labels = [] if data.classes is None else [data.labels[k] for k in data.classes[chosen]]
    options: dict[str, Any] = {"norm": asked.norm, "clip": asked.clip, "delta": asked.delta}
    options |= {"effort": 0, "timeout": SECONDS, "jobs": 1, "progress": False}
    given = (inputs, labels) if is_labelled else inputs
    return robustness(network, given, labels=is_labelled, **options).points


def _accuracy(result: Any, network: Network, data: Dataset, asked: Perturbation) -> Picture:
    (lower, upper), count, point = _radii(result.points), len(result.points), None
    share = "share of steady points" if data.classes is None else "accuracy"
    caption = f"At each ε, the true {share} under any attack lies between the two curves."
    ends = np.concatenate([lower, upper])
    reach = 1.05 * ends[np.isfinite(ends)].max(initial=0)
    if asked.eps is not None:
        eps = nearest_float(asked.eps)
        reach, point = 2 * eps, charts.Curve("this result", eps, 100 * result.certified / count)
        caption += " Only the marked ε had the full search."
    if asked.eps is not None and not asked.scales:
        chosen = np.random.default_rng(0).permutation(count)[:POINTS]
        more = _radii(_at_any_eps(network, data, asked, chosen))
        lower, upper = np.maximum(lower[chosen], more[0]), np.minimum(upper[chosen], more[1])
        caption += f" The curves are for {POINTS} points, drawn at random." * (count > POINTS)
    radii = np.linspace(0, reach or 1, 300)
    certified = 100 - 100 * np.searchsorted(np.sort(lower), radii) / len(lower)
    unbroken = 100 - 100 * np.searchsorted(np.sort(upper), radii, "right") / len(upper)
    draw = partial(
        charts.curves,
        lines=[
            charts.Curve("certified", radii, certified),
            charts.Curve("under attack", radii, unbroken),
        ],
        labels=(f"ε, in the ℓ{asked.norm.replace('inf', '∞')} norm", f"{share} (%)"),
        point=point,
        limits=(-2, 102),
    )
    return Picture(f"{share.capitalize()} against ε", caption, draw)
