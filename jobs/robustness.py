"""A classifier's or a policy's robustness on a data set."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..models.dataset import read_dataset
from ..models.errors import InputError, excerpt, located
from ..models.files import FilePath
from ..models.network.classifier import as_judged
from ..models.network.named_activations import Activations
from ..models.network.perturbation import NORMS, Perturbation, read_radii
from ..models.numbers import Number, Rational, nearest_float, rational
from ..models.run import Run, check_effort, deadline_after
from ..report.progress import progress_bar
from ..verify.network.dataset import DatasetProof
from ..verify.verdict import Rejected
from .batches.folder import ROBUSTNESS_FILE, begin
from .batches.points import Survey
from .batches.workers import Scheduler, hire
from .inputs import NetworkSource, concrete, load_network, one_of
from .robustness_results import Robustness, result_of
from .threads import blas_threads

EFFORT, EFFORT_FOR_RADII = 2.0, 0.2
HEADER = ("point", "label", "status", "method", "lower", "upper")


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
    jobs: int | None = None,
    scheduler: Scheduler | None = None,
    folder: FilePath | None = None,
    progress: bool = True,
) -> Robustness:
    """Decide for each point whether any input within `eps` has another class, or a tie.

    A point with no label must keep the network's own choice or, with `delta`, move no output by
    more than that. `labels=False` says that there are none. `eps` may have an entry for each input.
    Without `eps`, bracket each point's true radius. `clip` is the valid range of the inputs.
    `effort` is the seconds of search for each point that the cheap methods leave.
    The work uses `jobs` cores, by default all, or Dask: `scheduler` is an address or a client.
    Results are saved in `folder` as they finish, and the same call resumes from it.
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
    check_effort(effort)
    model = concrete(load_network(network, output=output, activation=activation))
    model = as_judged(model, delta is not None)
    dataset = read_dataset(data, model, labels if delta is None else False)
    if dataset.is_rounded and perturbation.clip:
        low, high = (rational(nearest_float(end)) for end in perturbation.clip)
        perturbation = replace(perturbation, clip=(low, high))
    place = None if folder is None else begin(folder, [network, data], HEADER)
    with (
        progress_bar(progress) as show,
        hire(jobs, scheduler) as workers,
        blas_threads(model.weights, 1 if workers else jobs),
    ):
        run = Run(deadline, seed, show, workers)
        try:
            proof = DatasetProof(model, dataset, perturbation, run)
        except Rejected as fault:
            raise InputError(str(fault)) from None
        survey = Survey(proof, run, place and place.parts(), scheduler is not None)
        survey.decide(effort)
    result = result_of(proof)
    stated = {"words": result.claim, "reading": dict(model.reading)}
    stated |= {"labels": False} if dataset.classes is None else {}
    hint = survey.obstacle or "More --effort may settle them." * bool(result.undecided)
    resumed = f" Parts resumed: {survey.resumed:,}." * bool(survey.resumed)
    result = replace(
        result,
        certificate=survey.certificate(stated),
        evidence=result.evidence + resumed,
        undecided=f"{result.undecided} {hint}".strip(),
        inputs=(network, data),
    )
    if place:
        result.save(place.path / ROBUSTNESS_FILE)
        place.summarise(HEADER, _table(result))
    return result


def _table(result: Robustness) -> Iterator[Sequence[str]]:
    for number, point in enumerate(result.points):
        cells = (number, *(getattr(point, column) for column in HEADER[1:]))
        yield ["" if cell is None else str(cell) for cell in cells]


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
