"""A question about slopes, and the certificate that answers it. See docs/lipschitz-proofs.md."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..certificate import LIPSCHITZ, Certificate
from ..network.graph import Network
from ..numbers import Array, Rational, parse_number
from ..property.unsafe_set import Ball, Box
from ..stored import stored_rationals, whole

Margin = tuple[int, int]
"""The first of these outputs minus the second."""
METHODS = ("sdp", "patterns", "spread", "spectrum")


@dataclass(frozen=True, eq=False)
class Question:
    margin: Margin | None = None
    region: Box | None = None
    point: Array | None = None
    """Whose certified radius is wanted."""
    metric: Array | None = None
    """For a contraction: the weights of the norm, on the input and the output alike."""


@dataclass(frozen=True, eq=False)
class Step:
    """‖Δ(node end)‖² ≤ square·‖Δ(node start)‖², and how to see it."""

    start: int
    end: int
    method: str
    square: Rational
    multipliers: Array = field(default_factory=lambda: np.zeros(0))


@dataclass(frozen=True, eq=False)
class Evidence:
    slopes: Array
    """Stacked: a least and a greatest slope for each neuron. Empty for the activations' own."""
    margins: Sequence[Margin]
    """Each is one more node, after the output."""
    steps: Sequence[Step]
    pair: Array | None


def _texts(values: Any) -> list[str] | None:
    return None if values is None else [str(value) for value in values]


def question_json(question: Question) -> dict[str, Any]:
    box, region = question.region, None
    if box is not None:
        ball = box.ball and {"centre": _texts(box.ball.centre), "radius": str(box.ball.radius)}
        region = {"lower": _texts(box.exact[0]), "upper": _texts(box.exact[1]), "ball": ball}
    return {
        "margin": question.margin,
        "region": region,
        "point": _texts(question.point),
        "metric": None if question.metric is None else question.metric.tolist(),
    }


def certificate_of(
    network: Network, question: Question, evidence: Evidence, stated: Mapping[str, Any]
) -> Certificate:
    claim = {"arithmetic": "real", "reading": dict(network.reading), **question_json(question)}
    pair = evidence.pair
    steps = [
        {"start": step.start, "end": step.end, "method": step.method, "square": str(step.square)}
        for step in evidence.steps
    ]
    body = {"margins": list(evidence.margins), "steps": steps}
    body["pair"] = [] if pair is None else [_texts(point) for point in pair]
    arrays = {f"multipliers_{k}": step.multipliers for k, step in enumerate(evidence.steps)}
    arrays["slopes"] = evidence.slopes.ravel()
    return Certificate(LIPSCHITZ, claim | dict(stated), {"network": network.digest}, body, arrays)


def _margin(pair: Any) -> Margin:
    first, second = pair
    return whole(first), whole(second)


def _floats(array: Array) -> Array:
    return array.astype(np.float64, casting="safe")


def question_in(certificate: Certificate) -> Question:
    """This and `evidence_in` raise KeyError, TypeError or ValueError on data of another form."""
    claim, region = certificate.claim, None
    if claim["arithmetic"] != "real":
        raise ValueError("its arithmetic is not real")
    if (box := claim["region"]) is not None:
        ball = box["ball"]
        if ball is not None:
            ball = Ball(tuple(stored_rationals(ball["centre"])), parse_number(ball["radius"]), 2)
        region = Box.closed(stored_rationals(box["lower"]), stored_rationals(box["upper"]), ball)
    return Question(
        None if claim["margin"] is None else _margin(claim["margin"]),
        region,
        None if claim["point"] is None else stored_rationals(claim["point"]),
        None if claim["metric"] is None else _floats(np.array(claim["metric"])),
    )


def evidence_in(certificate: Certificate) -> Evidence:
    body, arrays = certificate.body, certificate.arrays
    steps = [
        Step(
            whole(step["start"]),
            whole(step["end"]),
            METHODS[METHODS.index(step["method"])],
            parse_number(step["square"]),
            _floats(arrays[f"multipliers_{k}"]),
        )
        for k, step in enumerate(body["steps"])
    ]
    pair = np.stack([stored_rationals(point) for point in body["pair"]]) if body["pair"] else None
    margins = [_margin(margin) for margin in body["margins"]]
    return Evidence(_floats(arrays["slopes"]).reshape(2, -1), margins, steps, pair)
