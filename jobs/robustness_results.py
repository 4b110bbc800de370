"""What `robustness` returns, read from the checker's state."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..models.network.perturbation import METHODS
from ..models.numbers import Array, float_below, json_float, printable_above, printable_below
from ..report import robustness as words
from ..report.network import assumptions
from ..verify.network.dataset import DatasetProof
from ..verify.network.leads import Winning
from .result import Result


@dataclass(frozen=True, eq=False)
class Point:
    label: Any
    """Without labels, the network's own choice; with a δ, its outputs, rounded."""
    status: str
    """"misclassified" or "tied", "broken", "certified", "undecided"; without ε, "bracketed"."""
    method: str | None
    """What certified it."""
    lower: float
    """Every input within this distance has its class, or moves no output by more than δ."""
    upper: float
    """If it is finite, some input within this distance does not."""
    _number: int = field(repr=False)
    _attacks: Mapping[int, Array] = field(repr=False)

    @property
    def adversarial(self) -> Array | None:
        """It is kept out of memory until it is asked for."""
        attack = self._attacks.get(self._number)
        return None if attack is None else attack.copy()

    def to_json(self) -> dict[str, Any]:
        adversarial = None if (attack := self.adversarial) is None else attack.tolist()
        own = {name: getattr(self, name) for name in ("label", "status", "method", "lower")}
        return own | {"upper": json_float(self.upper), "adversarial": adversarial}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Robustness(Result):
    """With an ε, certified ≤ the number of robust points ≤ unbroken ≤ clean."""

    clean: int
    certified: int
    unbroken: int
    points: tuple[Point, ...]
    _rows: dict[str, str]

    def to_json(self) -> dict[str, Any]:
        counts = {"total": len(self.points), "clean": self.clean, "certified": self.certified}
        points = [point.to_json() for point in self.points]
        return super().to_json() | counts | {"unbroken": self.unbroken, "points": points}

    def _findings(self) -> dict[str, str]:
        return {"Claim": self.claim} | self._rows


@np.errstate(all="ignore")
def _point(proof: DatasetProof, k: int) -> Point:
    eps, method = proof.perturbation.eps, METHODS[proof.methods[k]] or None
    if proof.wrong[k]:
        status = "tied" if proof.data.classes is None else "misclassified"
    elif eps is None:
        status = "bracketed" if proof.leads[k] > 0 else "undecided"
    else:
        status = "certified" if method else "broken" if k in proof.attacks else "undecided"
    lower = float(proof.radii[k]) if eps is None or not method else float_below(eps)
    label = (
        proof.data.labels[rule.classes[k]]
        if isinstance(rule := proof.rule, Winning)
        else [json_float(value) for value in (rule.own[0][k] / 2 + rule.own[1][k] / 2).tolist()]
    )
    upper = printable_above(float(proof.distances[k]))
    return Point(label, status, method, printable_below(lower), upper, k, proof.attacks)


def result_of(proof: DatasetProof) -> Robustness:
    points = tuple(_point(proof, k) for k in range(len(proof.leads)))
    perturbation = proof.perturbation
    counts = Counter(point.status for point in points)
    clean, certified = int(proof.correct.sum()), int(proof.certified.sum())
    unbroken = len(points) - int(proof.wrong.sum()) - counts["broken"]
    demand = words.demand_words(perturbation, proof.network, proof.data.classes is not None)
    if perturbation.eps is None:
        radii = np.array(
            [(point.lower, point.upper) for point in points if point.status == "bracketed"]
        )
        reason, claim, rows = words.radii_words(perturbation, demand, len(points), radii)
    else:
        reason, claim, rows = words.accuracy_words(
            perturbation, demand, len(points), clean, certified, unbroken
        )
    rounded = (
        "Each decimal in the data, and in its range, is taken as the nearest float64.",
    ) * proof.data.is_rounded
    return Robustness(
        verdict=proof.verdict,
        reason=reason,
        claim=claim,
        assumptions=assumptions(proof.network) + rounded,
        evidence=words.methods_words(Counter(point.method for point in points), len(proof.attacks)),
        undecided=f"{counts['undecided']:,} of the points." * bool(counts["undecided"]),
        clean=clean,
        certified=certified,
        unbroken=unbroken,
        points=points,
        _rows=rows,
    )
