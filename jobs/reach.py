"""A controller in a continuous plant: safe for some steps, safe for ever, or not."""

import os
from collections.abc import Mapping
from contextlib import nullcontext, suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ..models.certificate import Certificate
from ..models.errors import InputError, located
from ..models.files import FilePath
from ..models.loop.description import Loop
from ..models.loop.evidence import Escape, Plan, Safety, certificate_of, evidence_in, hashes
from ..models.loop.reading import MAX_STEPS, loop_from
from ..models.network.graph import Network
from ..models.network.proof import ProofTree
from ..models.network.tails import with_tail
from ..models.run import OutOfTime, Run, deadline_after
from ..models.toml_file import no_line, read_table
from ..report.loop import claim_words, safety_words, steps_words
from ..report.progress import percentage, progress_bar
from ..verify.network.loop import (
    MAX_UNROLLED,
    LoopProof,
    Tube,
    check_escape,
    check_safety,
    most_steps,
)
from ..verify.verdict import Rejected, Verdict, decoding, insist
from .batches.workers import Scheduler, hire
from .inputs import NetworkSource, concrete, load_network
from .reach_results import Reachability, result_of, violated
from .result import Recheck, warn_caller
from .threads import blas_threads

if TYPE_CHECKING:
    from ..solvers.network.loop import Simulator

LoopSource = FilePath | Mapping[str, Any]
SHOWN = 24
GLANCE = 100
"""Steps that are simulated before any set is followed."""


def reach(
    loop: LoopSource,
    controller: NetworkSource | None = None,
    *,
    steps: int | None = None,
    timeout: float | None = None,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: Scheduler | None = None,
    progress: bool = True,
) -> Reachability:
    """Prove that the loop stays safe or its set is invariant, or find a trajectory that leaves.

    `loop` is a TOML file, or dictionaries in its layout. `controller` and `steps` replace its own.
    """
    with progress_bar(progress) as show, hire(jobs, scheduler) as workers:
        run = Run(deadline_after(timeout), seed, show, workers)
        model = load_loop(loop, controller, steps)
        with blas_threads(model.controller.weights, jobs), np.errstate(all="ignore"):
            result = _decide(model, run)
    warn_caller(result)
    return replace(result, inputs=(loop,) if controller is None else (loop, controller))


def load_loop(
    source: LoopSource,
    controller: NetworkSource | None,
    steps: int | None,
    are_certified: bool = False,
) -> Loop:
    """Steps that `are_certified` come from a certificate, so it is at fault if they do not fit."""
    is_file = isinstance(source, str | os.PathLike)
    if not is_file and not isinstance(source, Mapping):
        raise InputError(f"a loop is a path or a dictionary, not {type(source).__name__}")
    with located(source) if is_file else nullcontext():
        table, line = read_table(source) if is_file else (source, no_line)
        if are_certified:
            insist((steps is None) == ("invariant" in table), "it was made for another loop")

        def network() -> Network:
            given = table.get("controller") if controller is None else controller
            if given is None:
                raise InputError('lacks controller, as in controller = "policy.onnx"')
            if isinstance(source, str | os.PathLike) and controller is None:
                given = _beside(source, table)
            options = {key: table.get(key) for key in ("output", "activation")}
            found = with_tail(concrete(load_network(given, **options)))
            if found.tail:
                raise InputError(
                    "the controller picks a class, but a plant needs its action's value"
                )
            return found

        return loop_from(table, line, network, steps)


def _beside(path: FilePath, table: Mapping[str, Any]) -> Path:
    return Path(path).parent / str(table.get("controller"))


def loop_files(path: FilePath) -> list[FilePath]:
    """The loop's file and its controller's."""
    with located(path):
        return [path, _beside(path, read_table(path)[0])]


def _decide(loop: Loop, run: Run) -> Reachability:
    from ..solvers.network.loop import Simulator, follow_sets

    simulator, tube = Simulator(loop, run), Tube(loop, False, run)
    try:
        result = _simulated(simulator, tube, GLANCE if loop.invariant else min(loop.steps, GLANCE))
        plan = follow_sets(tube, simulator) if result is None and not loop.invariant else Plan()
        if result is None and tube.unshown > GLANCE:
            result = _simulated(simulator, tube, tube.unshown)
        # An early escape is far cheaper to find in a short network.
        longest = min(tube.unshown, most_steps(loop, MAX_UNROLLED))
        for steps in sorted({longest >> 4, longest >> 2} - {0}) + [longest]:
            if result is None:
                result = _searched(LoopProof(tube, steps, run), plan, run)
    except OutOfTime:
        result = _unknown(tube, "timeout", "")
    if result is None:
        result = _unknown(tube, "the sets are too wide, and no search settles every step", "")
    return replace(result, samples=simulator.samples[:SHOWN])


def _simulated(simulator: "Simulator", tube: Tube, steps: int) -> Reachability | None:
    escape = simulator.escape(steps)
    if (result := escape and _escaped(tube.loop, escape, simulator.run)) is not None:
        return result
    is_finite = np.isfinite(simulator.samples[:, : tube.loop.steps + 1]).all()
    return None if is_finite else _unknown(tube, "the states outgrow float64", "")


def _escaped(loop: Loop, escape: Escape, run: Run) -> Reachability | None:
    with suppress(Rejected):
        result = violated(loop, escape, check_escape(loop, escape, run))
        words = f"This is false: {result.claim}"
        return replace(result, certificate=certificate_of(loop, escape, words))
    return None


def _searched(proof: LoopProof, plan: Plan, run: Run) -> Reachability | None:
    """None if the proof is about too few steps, and no escape is confirmed."""
    from ..solvers.network.search import Unfinished, search

    loop, outcome = proof.tube.loop, search(proof.property, run)
    if violation := proof.property.violation:
        step = proof.problem.breach(violation.input, violation.rows).step
        point = violation.input[: len(loop.states) + step * len(loop.disturbances)]
        return _escaped(loop, Escape(step, point), run)
    if proof.verdict == Verdict.PROVED and isinstance(outcome, ProofTree):
        evidence = Safety(plan, proof.steps, outcome)
        return result_of(
            loop,
            proof.verdict,
            proof.tube.sets,
            evidence=f"{safety_words(loop, evidence)}, each step made by the checker.",
            certificate=certificate_of(loop, evidence, claim_words(loop)),
        )
    if isinstance(outcome, Unfinished) and proof.steps == proof.tube.unshown:
        share = f" There, {percentage(outcome.share)} of the region was proved."
        return _unknown(proof.tube, outcome.obstacle, share)
    return None


def _unknown(tube: Tube, reason: str, detail: str) -> Reachability:
    undecided = (
        "Whether the set is invariant."
        if tube.loop.invariant
        else (f"Safety in the first {steps_words(tube.unshown)}.")
    )
    undecided += f"{detail} No trajectory was found that leaves."
    return result_of(tube.loop, Verdict.UNKNOWN, tube.sets, reason=reason, undecided=undecided)


def recheck_loop(
    certificate: Certificate, inputs: tuple[Any, ...], exact: bool, progress: bool
) -> Recheck:
    if len(inputs) not in (1, 2):
        raise InputError("a loop answer needs the loop, and then any controller not named in it")
    with decoding():
        steps = certificate.claim["steps"]
    insist(steps is None or (type(steps) is int and 0 < steps <= MAX_STEPS), "its steps are amiss")
    loop = load_loop(inputs[0], [*inputs, None][1], steps, are_certified=True)
    for name, digest in hashes(loop).items():
        insist(certificate.hashes.get(name) == digest, f"it was made for another {name}")
    with decoding():
        evidence = evidence_in(certificate, loop)
    if isinstance(evidence, Escape):
        answer = violated(loop, evidence, check_escape(loop, evidence, Run()))
        differs = 0 < loop.own_steps < evidence.steps
        reason, claim = "the certificate shows that the claim is VIOLATED", "This is false: "
    else:
        with progress_bar(progress) as show, blas_threads(loop.controller.weights):
            tube = check_safety(loop, evidence, exact, Run(progress=show))
        arithmetic = "exact arithmetic" if exact else "float64, with every rounding error bounded"
        replayed = f"{safety_words(loop, evidence)}, replayed in {arithmetic}."
        answer = result_of(loop, Verdict.PROVED, tube.sets, evidence=replayed)
        reason, claim = f"the certificate proves that {answer.reason}", ""
        differs = loop.own_steps > loop.steps
    return Recheck(
        verdict=Verdict.ACCEPTED,
        shows=answer.verdict,
        reason=reason,
        claim=claim + answer.claim,
        assumptions=answer.assumptions,
        evidence=answer.evidence,
        undecided=f"The loop itself asks for {steps_words(loop.own_steps)}." * differs,
        warnings=answer.warnings,
        answer=answer,
    )
