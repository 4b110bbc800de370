"""Findings about a data set, in words."""

from collections.abc import Mapping
from decimal import ROUND_CEILING, ROUND_FLOOR

import numpy as np

from ..models.network.graph import Network
from ..models.network.perturbation import Perturbation
from ..models.numbers import Array, format_exact, format_rounded
from ..models.property.words import listing

Words = tuple[str, str, dict[str, str]]
"""A few words to follow the verdict, the claim, and labelled rows."""

_NORMS = {"inf": "maximum", "2": "l2", "1": "l1"}
_METHODS = {
    "lipschitz": "a Lipschitz bound",
    "interval": "intervals",
    "linear": "linear bounds",
    "search": "search",
}


def _inputs(perturbation: Perturbation, distance: str) -> str:
    clip = perturbation.clip
    valid = f" in [{format_exact(clip[0])}, {format_exact(clip[1])}]" if clip else ""
    norm = (
        ", entry by entry," if perturbation.scales else f" in the {_NORMS[perturbation.norm]} norm"
    )
    return f"input{valid} within {distance}{norm}"


def eps_words(perturbation: Perturbation) -> str:
    radii = listing(perturbation.radii, format_exact, ", ")
    return f"({radii})" if perturbation.scales else radii


def demand_words(perturbation: Perturbation, network: Network, has_labels: bool) -> str:
    """What every input near a point must do."""
    if perturbation.delta is not None:
        return f"moves no output by more than {format_exact(perturbation.delta)}"
    if has_labels:
        return "has the right class, with no tie"
    if network.reading.get("two classes"):
        return "is on the point's own side of the output's threshold"
    return "has the point's own largest output, with no tie"


def _share(count: int, total: int) -> str:
    return f"{count:,} of {total:,} ({count / total:.2%})"


def accuracy_words(
    perturbation: Perturbation, demand: str, total: int, clean: int, certified: int, unbroken: int
) -> Words:
    amount = f"{certified:,}" if certified == unbroken else f"{certified:,} to {unbroken:,}"
    near = _inputs(perturbation, eps_words(perturbation))
    claim = f"At {amount} of the {total:,} points, every {near} {demand}."
    counts = {"Clean": clean, "Certified": certified, "Unbroken": unbroken}
    rows = {name: _share(count, total) for name, count in counts.items()}
    return f"{amount} of {total:,} points are robust", claim, rows


def radii_words(perturbation: Perturbation, demand: str, total: int, radii: Array) -> Words:
    claim = (
        f"At each correct point, every {_inputs(perturbation, 'its lower radius')} {demand}, "
        "and if its upper radius is finite, some input within that does not."
    )
    rows = {"Clean": _share(len(radii), total)}
    places = {"Least": 0, "Median": len(radii) // 2, "Greatest": -1} if len(radii) else {}
    for name, place in places.items():
        lower, upper = np.sort(radii, axis=0)[place].tolist()
        ends = format_rounded(lower, ROUND_FLOOR, 4), format_rounded(upper, ROUND_CEILING, 4)
        rows[name] = "radius in [{}, {}]".format(*ends)
    return f"the radii of {len(radii):,} correct points are bracketed", claim, rows


def methods_words(counts: Mapping[str | None, int], attacks: int) -> str:
    ways = [f"{counts[key]:,} by {name}" for key, name in _METHODS.items() if counts.get(key)]
    return f"Certified: {', '.join(ways) or 'none'}. Adversarial inputs confirmed: {attacks:,}."
