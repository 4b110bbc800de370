"""What has been shown about each point of a data set, and the only steps that add to it."""

import math
from collections.abc import MutableMapping
from dataclasses import replace

import numpy as np

from ...models.certificate import Certificate
from ...models.dataset import Dataset
from ...models.network.graph import Network
from ...models.network.perturbation import METHODS, DatasetEvidence, Perturbation, contents_of
from ...models.network.proof import ProofTree
from ...models.numbers import Array, Rational, float_above, float_below, root_above
from ...models.property.unsafe_set import Case, Property
from ...models.run import Run
from ..lipschitz.proof import LipschitzProof
from ..verdict import Verdict, insist
from .claims import PropertyProof
from .leads import Steady, Winning, batches, bound_forms, relax
from .replay import check_proof


class DatasetProof:
    """A point is correct if it has a lead. Radii are of closed balls."""

    def __init__(
        self, network: Network, data: Dataset, perturbation: Perturbation, run: Run
    ) -> None:
        self.network, self.data, self.perturbation, self.run = network, data, perturbation, run
        count, clip, delta = len(data.inputs), perturbation.clip, perturbation.delta
        insist(not (fault := perturbation.fault(network.inputs)), fault)
        insist(delta is None or data.classes is None, "δ does not go with labels")
        if clip:
            outside = (data.inputs.min(axis=1) < np.float64(float_above(clip[0]))) | (
                data.inputs.max(axis=1) > np.float64(float_below(clip[1]))
            )
            insist(not outside.any(), f"row {outside.argmax()} lies outside the range to clip to")
        self.rule = (
            Winning(network, data.inputs, data.classes)
            if delta is None
            else Steady(network, data.inputs, delta)
        )
        self.leads, self.wrong = np.zeros(count), np.zeros(count, bool)
        """Lower bounds on each point's lead, and where it is surely lost."""
        for part in self.batches(np.arange(count)):
            self.leads[part], self.wrong[part] = self.rule.judge(part, self.points(part))
        self.radii, self.methods = np.zeros(count), np.zeros(count, np.int8)
        self.distances = np.where(self.wrong, 0.0, np.inf)
        """Upper bounds on how far away the lead is lost."""
        self.attacks: MutableMapping[int, Array] = {}

    @property
    def correct(self) -> Array:
        return self.leads > 0

    @property
    def certified(self) -> Array:
        """With an ε, no step is taken at a smaller radius."""
        return self.methods > 0

    @property
    def undecided(self) -> Array:
        return np.flatnonzero(self.correct & ~self.certified & np.isinf(self.distances))

    @property
    def hashes(self) -> dict[str, str]:
        return {"network": self.network.digest, "data": self.data.digest}

    @property
    def verdict(self) -> Verdict:
        unsure = (~self.correct & ~self.wrong).any() or (
            self.perturbation.eps is not None and len(self.undecided)
        )
        return Verdict.UNKNOWN if unsure else Verdict.SOLVED

    def points(self, which: Array) -> Array:
        return self.data.inputs[which].astype(np.float64)

    def batches(self, which: Array) -> list[Array]:
        return batches(self.network, which)

    def data_of(self, which: Array) -> Dataset:
        classes = None if self.data.classes is None else self.data.classes[which]
        return replace(self.data, inputs=self.data.inputs[which], classes=classes)

    def adopt(self, which: Array, part: Certificate) -> Array:
        """Take another checker's word for the radii that it has shown of `data_of(which)`.

        Its attacks are confirmed again. Returns where its radius is the one that now stands.
        """
        perturbation, evidence = contents_of(part, self.network.inputs)
        own = {"network": self.network.digest, "data": self.data_of(which).digest}
        insist(
            part.hashes == own and perturbation == self.perturbation, "a part is of another whole"
        )
        is_better = np.zeros(len(which), bool)
        for number in set(evidence.methods.tolist()) - {0}:
            by = evidence.methods == number
            is_better[by] = self._record(which[by], evidence.radii[by], METHODS[number])
        if attacks := evidence.attacks:
            self.by_attack(which[list(attacks)], np.array(list(attacks.values())))
        return is_better

    def _record(self, which: Array, radii: Array, method: str) -> Array:
        eps, radii = self.perturbation.eps, np.nan_to_num(radii, nan=-1)
        is_new = (radii > self.radii[which]) | (self.methods[which] == 0)
        better = (self.leads[which] > 0) & is_new
        better &= radii >= (0 if eps is None else float_above(eps))
        self.radii[which[better]], self.methods[which[better]] = (
            radii[better],
            METHODS.index(method),
        )
        return better

    @np.errstate(all="ignore")
    def by_lipschitz(self, proof: LipschitzProof) -> None:
        """Outputs move at most L times as far as the input does in ℓ2, which ℓ1 bounds too."""
        insist(
            proof.network is self.network and proof.question.region is None,
            "the bound is about something else",
        )
        if (square := proof.square(proof.output)) is not None:
            stretch = self.network.inputs if self.perturbation.norm == "inf" else 1
            slope = float_above(root_above(self.rule.stretch * stretch * square))
            radii = np.nextafter(self.leads / slope, 0)
            self._record(np.arange(len(radii)), radii, "lipschitz")

    @np.errstate(all="ignore")
    def by_bounds(self, which: Array, radii: Array, method: str, spare: float = 0) -> Array:
        """Certify a batch where intervals or linear bounds allow. Returns where they did."""
        insist((radii >= 0).all(), "a radius is negative")
        insist(spare >= 0, "the margin to spare is negative")
        region = self.perturbation.around(self.points(which), radii)
        relaxation, last = (
            relax(self.network, *region, method, self.run),
            len(self.network.nodes) - 1,
        )
        sizes = 2 * relaxation.magnitudes[last].max(axis=1)
        holds = self.rule.least(which, *relaxation.interval(last)) > spare * sizes
        if method == "linear":
            leads = bound_forms(relaxation, *self.rule.forms(which), spare)
            holds |= (leads > 0).reshape(len(which), -1).all(axis=1)
        self._record(which[holds], radii[holds], method)
        return holds

    def claim(self, point: int, radius: float) -> Property:
        """With an ε, that is the radius."""
        insist(0 <= radius < math.inf, "a radius is negative or not finite")
        exact = Rational(radius) if (eps := self.perturbation.eps) is None else eps
        box = self.perturbation.box(self.points(np.array(point)), exact)
        case = Case(box, self.rule.losses(point))
        return Property(self.network.inputs, self.network.outputs, (case,))

    def by_search(self, point: int, radius: float, proof: PropertyProof) -> None:
        about = proof.network is self.network and proof.claim == self.claim(point, radius)
        insist(about and proof.proved, "the proof is unfinished, or about something else")
        self._record_claim(point, radius)

    def by_tree(self, point: int, radius: float, tree: ProofTree, exact: bool) -> None:
        check_proof(self.network, self.claim(point, radius), tree, exact, Run(self.run.deadline))
        self._record_claim(point, radius)

    def _record_claim(self, point: int, radius: float) -> None:
        if (eps := self.perturbation.eps) is not None:
            radius = min(radius, float_above(eps))
        self._record(np.array([point]), np.array([radius]), "search")

    @np.errstate(all="ignore")
    def by_attack(self, which: Array, inputs: Array) -> Array:
        """Keep the inputs that are allowed, and lose the lead. Returns which are."""
        points, inputs = self.points(which), inputs.astype(np.float64)
        insist(np.isfinite(inputs).all(), "an attack is not finite")
        holds = self.perturbation.allows(points, inputs, self.rule.judge(which, inputs)[1])
        distances = self.perturbation.distances(points, inputs)
        if (eps := self.perturbation.eps) is not None:
            distances = np.minimum(distances, float_above(eps))
        for k in np.flatnonzero(holds & (distances < self.distances[which])).tolist():
            self.distances[which[k]], self.attacks[int(which[k])] = (
                distances[k],
                _narrowest(inputs[k]),
            )
        return holds


def _narrowest(values: Array) -> Array:
    single = values.astype(np.float32)
    return single if (single == values).all() else values.copy()


def replay(
    proof: DatasetProof, evidence: DatasetEvidence, slopes: LipschitzProof | None, exact: bool
) -> None:
    """Raises Rejected unless every step of the evidence holds."""
    count, methods, radii = len(proof.leads), evidence.methods, evidence.radii
    insist(methods.shape == radii.shape == (count,), "there is not one entry for each point")
    insist(
        all(0 <= point < count for point in (*evidence.attacks, *evidence.proofs)),
        "a step names no point",
    )
    if slopes:
        proof.by_lipschitz(slopes)
    for method in ("interval", "linear"):
        for part in proof.batches(np.flatnonzero(methods == METHODS.index(method))):
            proof.run.progress(lambda: proof.certified.mean(), "of the points certified")
            proof.by_bounds(part, radii[part], method)
    for point, tree in evidence.proofs.items():
        proof.run.progress(lambda: proof.certified.mean(), "of the points certified")
        proof.by_tree(point, float(radii[point]), tree, exact)
    shown = proof.certified & (proof.radii >= radii)
    insist(
        (missing := (methods != 0) & ~shown).sum() == 0,
        f"point {missing.argmax()} is not certified",
    )
    for part in proof.batches(np.array(list(evidence.attacks), int)):
        holds = proof.by_attack(
            part, np.array([evidence.attacks[point] for point in part.tolist()])
        )
        insist(holds.all(), f"the attack on point {part[holds.argmin()]} fails")
