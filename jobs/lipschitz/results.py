"""What `lipschitz` and `contraction` return, read from the checker's state."""

import math
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

from ...models.lipschitz.evidence import certificate_of, question_json
from ...models.network.graph import Network
from ...models.numbers import (
    Rational,
    exact_array,
    float_above,
    float_below,
    fraction,
    json_exact,
    json_float,
    printable_above,
    printable_below,
    root_above,
    root_below,
)
from ...report import lipschitz as words
from ...report.network import assumptions
from ...verify.lipschitz.proof import LipschitzProof, Square
from ...verify.verdict import Verdict
from ..result import Result

CLAIM_ROOM = Rational(1 + 2.0**-40)
"""On another machine, the sums that the checker makes for itself round differently."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Lipschitz(Result):
    upper: float
    lower: float
    """The slope between the two inputs of `pair`."""
    pair: tuple[tuple[Fraction, ...], ...] | None
    exact_square: Fraction | None
    """The square of the bound, if that is a short fraction."""
    product: float | None = None
    """The product of the layers' norms, for comparison."""
    radius: float | None = None
    winner: int | None = None
    weights: tuple[float, ...] | None = None
    """Of the norm in which a layer contracts."""
    question: dict[str, Any]
    """The margin, the region and the point in full, which the claim may shorten."""
    _rows: dict[str, str]

    @property
    def rate(self) -> float:
        return self.upper

    def to_json(self) -> dict[str, Any]:
        numbers = {name: getattr(self, name) for name in ("upper", "lower", "product", "radius")}
        numbers |= {"rate": self.rate} if self.weights else {}
        return (
            super().to_json()
            | {name: None if x is None else json_float(x) for name, x in numbers.items()}
            | {
                "exact_square": None if self.exact_square is None else str(self.exact_square),
                "pair": self.pair and [[json_exact(x) for x in point] for point in self.pair],
                "question": self.question,
                "winner": self.winner,
                "weights": self.weights and list(self.weights),
            }
        )

    def _findings(self) -> dict[str, str]:
        return {"Claim": self.claim} | self._rows


def _above(square: Square) -> float:
    return math.inf if square is None else printable_above(float_above(root_above(square)))


def _below(square: Square) -> float:
    return math.inf if square is None else printable_below(float_below(root_below(square)))


def _stated(square: Square, stored: Square) -> Square:
    """The bound as its certificate has it, so that every machine shows the same digits.

    `stored` has been checked, and is passed over only if it is far weaker.
    """
    if square is None or words.is_short(square):
        return square
    found = square * CLAIM_ROOM if stored is None else stored
    return found if found <= square * CLAIM_ROOM**2 and (found < 1) == (square < 1) else square


def result_of(
    network: Network, proof: LipschitzProof, product: Square = None, stored: Square = None
) -> Lipschitz:
    question, square, evidence = proof.question, _stated(proof.square(), stored), proof.evidence()
    product = _stated(product, None)
    claim, proved = words.claim_words(question, square), proof.verdict == Verdict.PROVED
    rows = {"Attained": f"{words.lower_words(proof.lower_square)}, between two inputs"}
    rows["Product"] = "" if product is None else words.upper_words(product)
    scope = " of the margin" * bool(question.margin) + " in the region" * bool(question.region)
    reason = f"the Lipschitz constant{scope} is at most {words.upper_words(square)}"
    if question.metric is not None:
        rate = words.upper_words(square, apart_from_one=True)
        reason = f"a contraction at rate {rate}" if proved else f"the best rate found is {rate}"
        rows = {"So": words.contraction_words(network)} if proved else {}
    elif not proved:
        reason = "no finite bound was found"
    pair = evidence.pair
    if pair is not None and question.metric is not None:
        pair = pair / exact_array(question.metric)
    stated = {"words": claim, "square": str(square)}
    result = Lipschitz(
        verdict=proof.verdict,
        reason=reason,
        claim=claim,
        assumptions=assumptions(network),
        evidence=f"{words.steps_words(evidence.steps)}.",
        upper=_above(square),
        lower=_below(proof.lower_square),
        pair=None if pair is None else tuple(tuple(map(fraction, x)) for x in pair),
        question=question_json(question),
        exact_square=fraction(square) if square is not None and words.is_short(square) else None,
        product=None if product is None else _above(product),
        weights=None if question.metric is None else tuple(question.metric.tolist()),
        _rows=rows,
    )
    if radius := proof.radius():
        rows["Radius"] = words.radius_words(question, network.outputs, radius.winner, radius.square)
        stated["words"] += f"\n{rows['Radius']}"
        winner = radius.winner if radius.square != Rational(0) else None
        result = replace(result, radius=_below(radius.square), winner=winner)
    return replace(
        result, certificate=certificate_of(network, question, evidence, stated) if proved else None
    )
