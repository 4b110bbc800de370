"""The inputs near a point of a data set, and the certificate about all of the points."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..certificate import LIPSCHITZ, ROBUSTNESS, Certificate
from ..errors import InputError, located
from ..numbers import (
    Array,
    Rational,
    exact_array,
    float_above,
    float_below,
    floats_below,
    rational,
)
from ..property.unsafe_set import Ball, Box
from ..stored import short_rationals, whole
from .proof import ProofTree, decode_tree

NORMS = {"inf": np.inf, "2": 2, "1": 1}
METHODS = ("", "lipschitz", "interval", "linear", "search")


def read_radii(given: Any, number: Callable[[Any], Rational] = rational) -> list[Rational]:
    """One ε, or one for each input: as a list, or as text with commas between them."""
    if isinstance(given, str):
        given = given.split(",")
    with located("eps"):
        radii = [number(radius) for radius in np.array(given, object).ravel()]
        if not radii:
            raise InputError("is empty")
    return radii


@dataclass(frozen=True)
class Perturbation:
    norm: str
    eps: Rational | None
    clip: tuple[Rational, Rational] | None = None
    """The valid range of every input."""
    scales: tuple[Rational, ...] | None = None
    """The share of a radius that each input may move, if they differ."""
    delta: Rational | None = None
    """How far an output may move. Without it, the outputs are scores of classes."""

    @staticmethod
    def within(radii: list[Rational], norm: str = "inf") -> "Perturbation":
        """Of several radii, ε is the largest."""
        eps = max(radii) if min(radii) >= 0 else min(radii)
        scales = None if len(radii) == 1 else tuple(radius / (eps or 1) for radius in radii)
        return Perturbation(norm, eps, scales=scales)

    @property
    def radii(self) -> list[Rational]:
        """The inverse of `within`."""
        return [] if self.eps is None else [self.eps * scale for scale in self.scales or [1]]

    def fault(self, inputs: int) -> str:
        """Why it makes no sense for a network with this many inputs, if it does not."""
        if self.eps is not None and not 0 <= self.eps < 2**1000:
            return "ε is negative or too large"
        if self.delta is not None and not Rational(1, 2**1000) < self.delta < 2**1000:
            return "δ must be positive, and not too large"
        if self.scales and len(self.scales) != inputs:
            return f"ε has {len(self.scales)} entries, but the network takes {inputs} inputs"
        if self.scales and self.norm != "inf":
            return "an ε for each input needs the norm inf"
        return ""

    @cached_property
    def _scale_ends(self) -> tuple[Array, Array]:
        scales = np.array(self.scales or [Rational(1)], object)
        return floats_below(scales), 0.0 - floats_below(-scales)

    def reach(self, radii: Array) -> Array:
        """For each radius, floats that are at least how far each input may move."""
        if self.scales is None:
            return radii[:, None]
        return np.nextafter(radii[:, None] * self._scale_ends[1], np.inf)

    @np.errstate(all="ignore")
    def distances(self, points: Array, inputs: Array) -> Array:
        """Upper bounds on the radius that it takes to get from each point to its input."""
        offsets = np.where(inputs == points, 0, np.abs(inputs - points) / self._scale_ends[0])
        lengths = np.linalg.norm(offsets + 2.0**-500, NORMS[self.norm], 1)
        return lengths * (1 + (points.shape[1] + 8) * 2.0**-52)

    def allows(self, points: Array, inputs: Array, among: Array) -> Array:
        """Which of the marked inputs are within ε of their points, and in the valid range."""
        holds = among.copy()
        if self.clip:
            holds &= inputs.min(axis=1) >= float_above(self.clip[0])
            holds &= inputs.max(axis=1) <= float_below(self.clip[1])
        if self.eps is not None:
            is_near = self.distances(points, inputs) <= float_below(self.eps)
            for k in np.flatnonzero(holds & ~is_near).tolist():
                holds[k] = self.box(points[k], self.eps).contains(exact_array(inputs[k]))
        return holds

    def around(self, points: Array, radii: Array) -> tuple[Array, Array, Ball | None]:
        """Floats that take in every perturbed input: a box, and perhaps a ball, for each point."""
        reach = self.reach(radii)
        lower, upper = np.nextafter(points - reach, -np.inf), np.nextafter(points + reach, np.inf)
        if self.clip:
            lower = np.maximum(lower, float_below(self.clip[0]))
            upper = np.minimum(upper, float_above(self.clip[1]))
        return lower, upper, None if self.norm == "inf" else Ball(points, radii, int(self.norm))

    def box(self, point: Array, radius: Rational) -> Box:
        centre = exact_array(point)
        reach = np.array([radius * scale for scale in self.scales or [1]], object)
        lower, upper = centre - reach, centre + reach
        if self.clip:
            least, most = np.array(self.clip, object)
            lower, upper = np.maximum(lower, least), np.minimum(upper, most)
        ball = None if self.norm == "inf" else Ball(tuple(centre), radius, int(self.norm))
        return Box.closed(lower, upper, ball)


@dataclass(frozen=True, eq=False)
class DatasetEvidence:
    methods: Array
    """For each point, the place in METHODS of what certified it."""
    radii: Array
    """For each point. With an ε, the search certifies at exactly that."""
    attacks: Mapping[int, Array]
    proofs: Mapping[int, ProofTree]
    lipschitz: Certificate | None


def encode_perturbation(perturbation: Perturbation) -> dict[str, Any]:
    radii, clip = [str(radius) for radius in perturbation.radii], perturbation.clip
    return {
        "norm": perturbation.norm,
        "eps": radii if perturbation.scales else next(iter(radii), None),
        "clip": clip and [str(end) for end in clip],
    } | ({} if perturbation.delta is None else {"delta": str(perturbation.delta)})


def decode_perturbation(claim: Mapping[str, Any]) -> Perturbation:
    """Raises KeyError, TypeError or ValueError if the data has another form."""
    norm, eps, delta = claim["norm"], claim["eps"], claim.get("delta")
    if norm not in NORMS:
        raise ValueError("its norm is not known")
    low, high = short_rationals(claim["clip"] or ["0", "0"])
    if eps is None:
        plain = Perturbation(norm, None)
    else:
        plain = Perturbation.within(short_rationals([eps] if isinstance(eps, str) else eps), norm)
    return replace(
        plain,
        clip=(low, high) if claim["clip"] else None,
        delta=None if delta is None else short_rationals([delta])[0],
    )


def in_folders(arrays: Mapping[str, Array]) -> dict[str, dict[str, Array]]:
    """The array FOLDER/NAME, by folder and then by name."""
    folders: dict[str, dict[str, Array]] = {}
    for name, table in arrays.items():
        folder, _, inner = name.rpartition("/")
        folders.setdefault(folder, {})[inner] = table
    return folders


def certificate_of(
    perturbation: Perturbation,
    evidence: DatasetEvidence,
    hashes: Mapping[str, str],
    stated: Mapping[str, Any],
) -> Certificate:
    claim = {"arithmetic": "real"} | encode_perturbation(perturbation)
    arrays = {"methods": evidence.methods, "radii": evidence.radii}
    arrays["attacked"] = np.array(list(evidence.attacks), np.int64)
    arrays["attacks"] = np.ravel(list(evidence.attacks.values()))
    body: dict[str, Any] = {"proofs": [], "lipschitz": None}
    for point, tree in evidence.proofs.items():
        part, tables = tree.encode()
        body["proofs"].append({"point": point, **part})
        arrays |= {f"{point}/{name}": table for name, table in tables.items()}
    if inner := evidence.lipschitz:
        body["lipschitz"] = dict(inner.body)
        arrays |= {f"lipschitz/{name}": table for name, table in inner.arrays.items()}
    return Certificate(ROBUSTNESS, claim | dict(stated), hashes, body, arrays)


def contents_of(certificate: Certificate, inputs: int) -> tuple[Perturbation, DatasetEvidence]:
    """Raises KeyError, TypeError or ValueError if the data has another form."""
    claim, body, arrays = certificate.claim, certificate.body, certificate.arrays
    if claim["arithmetic"] != "real":
        raise ValueError("its arithmetic is not known")
    folders = in_folders(arrays)
    attacked = arrays["attacked"].astype(np.int64, casting="safe").tolist()
    attacks = arrays["attacks"].reshape(len(attacked), inputs)
    methods = arrays["methods"].astype(np.int64, casting="safe")
    if not ((methods >= 0) & (methods < len(METHODS))).all():
        raise ValueError("a point's method is not known")
    evidence = DatasetEvidence(
        methods,
        arrays["radii"].astype(np.float64, casting="safe"),
        dict(zip(attacked, attacks, strict=True)),
        {
            whole(part["point"]): decode_tree(part, folders[str(part["point"])])
            for part in body["proofs"]
        },
        body["lipschitz"]
        and Certificate(LIPSCHITZ, {}, {}, body["lipschitz"], folders["lipschitz"]),
    )
    return decode_perturbation(claim), evidence
