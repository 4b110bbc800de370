"""Grading a policy network in an MDP, with no noise and under some."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np

from ...models.certificate import POLICY, Certificate
from ...models.errors import InputError
from ...models.mdp.floats import simple_number
from ...models.mdp.model import Mdp
from ...models.mdp.objectives import Objective
from ...models.mdp.question import Question, encode_question, encode_witness
from ...models.network.perturbation import Perturbation, read_radii
from ...models.numbers import Array
from ...models.policy.controller import fit
from ...models.run import OutOfTime, Run, check_effort
from ...solvers.linear import Stuck
from ...solvers.mdp.advisor import Advisor
from ...verify.mdp.valuation import Valuer
from ...verify.policy.actions import Actions, NoisyActions
from ...verify.policy.ranges import check_ranges
from ...verify.verdict import Rejected
from ..inputs import concrete, load_network
from ..mdp.attempts import stopped_by
from ..mdp.searching import Deferred
from ..mdp.solutions import Solution
from ..threads import blas_threads
from .results import grade, objectives_of, stated

EFFORT = 20.0
SEARCH_SHARE = 0.75
"""Of a time limit. The rest is for solving the restricted models."""


def grade_network(
    model: Mdp,
    source: Any,
    start: Any,
    objective: Objective,
    question: Question,
    run: Run,
    *,
    observations: Any = None,
    eps: Any = None,
    sweep: Sequence[Any] | None = None,
    effort: float = EFFORT,
    **reading: Any,
) -> Solution:
    check_effort(effort)
    mdp = model if start is None else model.starting_at(start)
    controller = fit(mdp, concrete(load_network(source, **reading)), observations)
    network, advisor = controller.network, Advisor(run)
    levels = _levels(eps, sweep, network.inputs)
    try:
        with blas_threads(max(network.weights, mdp.size**2 // 8)):
            clean = Actions(controller, run)
            noisy = [NoisyActions(clean, noise) for noise in levels]
            if noisy:
                _decide(noisy, objectives_of(objective, question), effort, run.share(SEARCH_SHARE))
            result = grade(Valuer(mdp, advisor, run), objective, question, clean, noisy)
    except (OutOfTime, Rejected, Stuck) as obstacle:
        return stopped_by(obstacle, mdp, objective)
    claim = {"words": result.claim, "arithmetic": "real", "reading": dict(network.reading)}
    claim |= encode_question(mdp, question) | stated(result, clean, noisy)
    parts = cache(lambda: [proof.evidence.encode(str(k)) for k, proof in enumerate(noisy)])
    certificate = Certificate(
        POLICY,
        claim,
        Deferred(
            lambda: {
                "model": model.digest,
                "network": network.digest,
                "observations": controller.digest,
            }
        ),
        Deferred(
            lambda: (
                {name: encode_witness(witness) for name, witness in advisor.log.items()}
                | {"proofs": [proofs for proofs, _ in parts()]}
            )
        ),
        Deferred(lambda: {name: table for _, arrays in parts() for name, table in arrays.items()}),
    )
    hint = " More --effort or --timeout may settle them." * any(p.undecided.any() for p in noisy)
    undecided = result.undecided and result.undecided + hint
    return replace(result, certificate=certificate, undecided=undecided)


def _levels(eps: Any, sweep: Any, inputs: int) -> list[Perturbation]:
    if sweep is not None and (eps is not None or isinstance(sweep, str) or not np.iterable(sweep)):
        raise InputError("sweep is a list of values for eps, and takes its place")
    given = ([] if eps is None else [eps]) if sweep is None else sweep
    levels = [Perturbation.within(read_radii(each, simple_number)) for each in given]
    for noise in levels:
        if fault := noise.fault(inputs):
            several = "; for several amounts of noise, repeat --eps, or in Python give sweep"
            raise InputError(fault + several * (len(noise.radii) not in (1, inputs)))
    return levels


def _decide(
    noisy: list[NoisyActions], objectives: dict[str, Objective], effort: float, run: Run
) -> None:
    """From the least noise up, as an observation within that is often within the next."""
    from ...solvers.policy.actions import ActionSearch

    known = {}
    for done, proof in enumerate(sorted(noisy, key=lambda proof: proof.eps)):
        share = run.share(1 / (len(noisy) - done))
        ActionSearch(proof, effort, share).decide(known, partial(_telling, proof, objectives))
        known |= proof.evidence.inputs


def _telling(proof: NoisyActions, objectives: dict[str, Objective], run: Run) -> Array:
    """The choices that the policies behind each bound make, if it is not yet attained."""
    mdp, allowed = proof.controller.mdp, np.flatnonzero(proof.controller.allowing(proof.possible))
    ranges = check_ranges(Valuer(mdp, Advisor(run), run), "", proof, objectives)
    telling = np.zeros(mdp.choices, bool)
    for name, proved in ranges.proved.items():
        reached = ranges.reached[name].at_start if ranges.reached else (None, None)
        for side, bound, known in zip(
            (proved.least, proved.greatest), proved.at_start, reached, strict=True
        ):
            if bound != known:
                made = np.zeros(mdp.choices, bool)
                for policy in side.schedule:
                    made[allowed[policy.support]] = True
                telling |= made & mdp.reachable(made)[mdp.owner]
    return telling
