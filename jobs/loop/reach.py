"""A controller in a continuous plant: safe for some steps, safe for ever, or not."""

from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ...models.loop.description import Loop
from ...models.loop.evidence import Escape, Plan, Safety, certificate_of
from ...models.network.proof import ProofTree
from ...models.run import OutOfTime, Run, deadline_after
from ...report.loop import claim_words, safety_words, steps_words
from ...report.progress import percentage, progress_bar
from ...verify.network.loop import (
    MAX_UNROLLED,
    LoopProof,
    Tube,
    check_escape,
    most_steps,
)
from ...verify.verdict import Rejected, Verdict
from ..batches.workers import Scheduler, hire
from ..inputs import NetworkSource
from ..result import warn_caller
from ..threads import blas_threads
from .inputs import LoopSource, load_loop
from .results import Reachability, result_of, violated

if TYPE_CHECKING:
    from ...solvers.network.loop import Simulator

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


def _decide(loop: Loop, run: Run) -> Reachability:
    from ...solvers.network.loop import Simulator, follow_sets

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
    from ...solvers.network.search import Unfinished, search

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
