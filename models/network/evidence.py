"""The three kinds of certificate about a network. docs/certificates.md has their format."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..certificate import COUNTEREXAMPLE, PROOF, RANGES, Certificate
from ..numbers import Array
from ..property.batch import Batch
from ..property.unsafe_set import Property
from ..stored import short_rationals
from .graph import Network
from .proof import (
    RANGE_METHODS,
    ProofTree,
    Refinement,
    decode_refinements,
    decode_tree,
    encode_refinements,
)


@dataclass(frozen=True, eq=False)
class UnsafeInput:
    point: Array


@dataclass(frozen=True, eq=False)
class RangeClaim:
    """Bounds on the outputs, with the method that gives them, in rationals if `exact`."""

    lower: Array
    upper: Array
    method: str
    exact: bool
    tightenings: Mapping[int, Sequence[Refinement]] = field(default_factory=dict)
    """By box. A last one, on the output's node, bounds the outputs."""


Evidence = ProofTree | UnsafeInput | RangeClaim


def hashes(network: Network, claim: Property | Batch) -> dict[str, str]:
    return {"network": network.digest, "property": claim.digest}


def certificate_of(
    evidence: Evidence, network: Network, claim: Property | Batch, words: str
) -> Certificate:
    stated: dict[str, Any] = {
        "arithmetic": "float32" if network.is_noisy else "real",
        "words": words,
    }
    stated |= {"reading": dict(network.reading)} if network.reading else {}
    arrays: Mapping[str, Array] = {}
    if isinstance(evidence, ProofTree):
        kind, (body, arrays) = PROOF, evidence.encode()
    elif isinstance(evidence, UnsafeInput):
        kind, body = COUNTEREXAMPLE, {"input": [str(value) for value in evidence.point]}
    else:
        steps, arrays = encode_refinements(evidence.tightenings)
        kind = RANGES
        body = {"method": evidence.method, "exact": evidence.exact, "refinements": steps}
        stated |= {
            "lower": evidence.lower.ravel().tolist(),
            "upper": evidence.upper.ravel().tolist(),
        }
    return Certificate(kind, stated, hashes(network, claim), body, arrays)


def evidence_in(certificate: Certificate) -> Evidence:
    """Raises KeyError, OverflowError, TypeError or ValueError if the data has another form."""
    stated, body = certificate.claim, certificate.body
    if stated["arithmetic"] not in ("real", "float32"):
        raise ValueError("its arithmetic is not known")
    if certificate.kind == PROOF:
        return decode_tree(body, certificate.arrays)
    if certificate.kind == COUNTEREXAMPLE:
        return UnsafeInput(np.array(short_rationals(body["input"]), object))
    if body["method"] not in RANGE_METHODS or not isinstance(body["exact"], bool):
        raise ValueError("its method is not known")
    return RangeClaim(
        _floats(stated["lower"]),
        _floats(stated["upper"]),
        body["method"],
        body["exact"],
        decode_refinements(body, certificate.arrays),
    )


def _floats(values: Any) -> Array:
    if not all(type(value) in (int, float) and float(value) == value for value in values):
        raise ValueError("a bound is not a float64")
    return np.array(values, np.float64)
