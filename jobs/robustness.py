"""A classifier's or a policy's robustness on a data set."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..models.dataset import read_dataset
from ..models.errors import InputError, excerpt, located
from ..models.lipschitz.evidence import certificate_of as lipschitz_certificate
from ..models.network.classifier import as_judged
from ..models.network.named_activations import Activations
from ..models.network.perturbation import (
    METHODS,
    NORMS,
    DatasetEvidence,
    Perturbation,
    certificate_of,
    read_radii,
)
from ..models.numbers import Number, Rational, nearest_float, rational
from ..models.run import Run, deadline_after
from ..report.progress import progress_bar
from ..solvers.network.dataset import DatasetSearch
from ..verify.network.dataset import DatasetProof
from ..verify.verdict import Rejected
from .inputs import NetworkSource, concrete, load_network, one_of
from .robustness_results import Robustness, result_of
from .threads import blas_threads

EFFORT, EFFORT_FOR_RADII = 2.0, 0.2
LIPSCHITZ_SHARE = 1 - 2.0**-20
"""Of a Lipschitz radius, what a certificate claims: another machine's last digits may differ."""


def robustness(
    network: NetworkSource,
    data: Any,
    *,
    eps: Number | Sequence[Number] | None = None,
    delta: Number | None = None,
    labels: bool | None = None,
    norm: str | float = "inf",
    clip: Sequence[Number] | None = None,
    effort: float | None = None,
    activation: Activations | None = None,
    output: str | None = None,
    timeout: float | None = None,
    seed: int = 0,
    progress: bool = True,
) -> Robustness:
    """Decide for each point whether any input within `eps` has another class, or a tie.

    A point with no label must keep the network's own choice or, with `delta`, move no output by
    more than that. `labels=False` says that there are none. `eps` may have an entry for each input.
    Without `eps`, bracket each point's true radius. `clip` is the valid range of the inputs.
    `effort` is the seconds of search for each point that the cheap methods leave.
    """
    deadline, norm = deadline_after(timeout), one_of("norm", str(norm).removesuffix(".0"), NORMS)
    if delta is not None and labels:
        raise InputError("delta does not go with labels")
    perturbation = replace(
        Perturbation(norm, None) if eps is None else Perturbation.within(read_radii(eps), norm),
        clip=None if clip is None else _range(clip),
        delta=None if delta is None else _delta(delta),
    )
    if effort is None:
        effort = EFFORT_FOR_RADII if eps is None else EFFORT
    if not isinstance(effort, int | float) or not effort >= 0:
        raise InputError(f"the effort must be a number of seconds, not {effort}")
    model = concrete(load_network(network, output=output, activation=activation))
    model = as_judged(model, delta is not None)
    dataset = read_dataset(data, model, labels if delta is None else False)
    if dataset.is_rounded and perturbation.clip:
        low, high = (rational(nearest_float(end)) for end in perturbation.clip)
        perturbation = replace(perturbation, clip=(low, high))
    with progress_bar(progress) as show, blas_threads(model.weights):
        run = Run(deadline, seed, show)
        try:
            proof = DatasetProof(model, dataset, perturbation, run)
        except Rejected as fault:
            raise InputError(str(fault)) from None
        search = DatasetSearch(proof, effort, run)
        search.decide()
    by_slopes = proof.methods == METHODS.index("lipschitz")
    slopes = search.slopes if by_slopes.any() else None
    inner = slopes and lipschitz_certificate(
        model, slopes.question, replace(slopes.evidence(), pair=None), {}
    )
    radii = np.where(by_slopes, proof.radii * LIPSCHITZ_SHARE, proof.radii)
    evidence = DatasetEvidence(proof.methods, radii, proof.attacks, search.trees, inner)
    result = result_of(proof)
    stated = {"words": result.claim, "reading": dict(model.reading)}
    stated |= {"labels": False} if dataset.classes is None else {}
    hashes = {"network": model.digest, "data": dataset.digest}
    certificate = certificate_of(perturbation, evidence, hashes, stated)
    hint = (
        "Time ran out."
        if search.timed_out
        else "More --effort may settle them." * bool(result.undecided)
    )
    undecided = f"{result.undecided} {hint}".strip()
    return replace(result, certificate=certificate, undecided=undecided, inputs=(network, data))


def _delta(given: Number) -> Rational:
    with located("delta"):
        return rational(given)


def _range(given: Any) -> tuple[Rational, Rational]:
    with located("clip"):
        ends = (
            [rational(end) for end in given] if isinstance(given, tuple | list | np.ndarray) else []
        )
        if len(ends) != 2 or ends[0] > ends[1]:
            raise InputError(f"expected a pair (lowest, highest), not {excerpt(given)}")
    return ends[0], ends[1]
