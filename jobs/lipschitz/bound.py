"""Bounding a network's Lipschitz constant, and a layer's rate of contraction."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ...models.errors import InputError, excerpt, located
from ...models.lipschitz.evidence import Question
from ...models.network.classifier import without_sigmoid
from ...models.network.graph import Network
from ...models.network.named_activations import Activations
from ...models.numbers import Array, Number, rational
from ...models.points import read_point
from ...models.property.requirement import require
from ...models.property.unsafe_set import Ball, Box, Property
from ...models.run import OutOfTime, Run, deadline_after
from ...report.progress import progress_bar
from ...solvers.lipschitz.search import local_slopes, search
from ...verify.lipschitz.proof import LipschitzProof, check_question
from ...verify.verdict import Rejected
from ..inputs import NetworkSource, load_network, load_property, load_state_map, one_of
from ..threads import blas_threads
from .results import Lipschitz, result_of

METHODS, SOLVERS = ("product", "patterns", "sdp"), ("auto", "scs")


def lipschitz(
    network: NetworkSource,
    *,
    method: str = "sdp",
    solver: str = "auto",
    margin: Sequence[int] | None = None,
    box: Any = None,
    point: Any = None,
    within: Number | None = None,
    activation: Activations | None = None,
    output: str | None = None,
    timeout: float | None = None,
    seed: int = 0,
    progress: bool = True,
) -> Lipschitz:
    """A proved bound on the Euclidean Lipschitz constant, and a slope that is attained.

    It is for all the outputs, or for the `margin` between two. It is global, or local to a `box`
    or to the ball `within` a distance of `point`. With a `point` comes its certified radius.
    """
    deadline = deadline_after(timeout)
    method, solver = one_of("method", method, METHODS), one_of("solver", solver, SOLVERS)
    model = load_network(network, output=output, activation=activation)
    model = model if point is None else without_sigmoid(model)
    question = question_of(model, margin, box, point, within)
    with progress_bar(progress) as show:
        result = _answer(model, question, method, solver, Run(deadline, seed, show))
    return replace(result, inputs=(network,))


def contraction(
    layer: Any,
    *,
    activation: Activations | None = None,
    timeout: float | None = None,
    seed: int = 0,
    progress: bool = True,
) -> Lipschitz:
    """Prove that a recurrent or equilibrium layer contracts, in a norm with suitable weights.

    `layer` is the matrix A of h ↦ φ(A·h + u), an ONNX model with an RNN node, or a network that
    maps a state to the next.
    """
    from ...solvers.lipschitz.metric import balancing_weights, steepest_matrix

    deadline, model = deadline_after(timeout), load_state_map(layer, activation)
    with progress_bar(progress) as show:
        run = Run(deadline, seed, show)
        plain = _answer(model, Question(metric=np.ones(model.inputs)), "sdp", "auto", run)
        with blas_threads(model.weights):
            metric = balancing_weights(steepest_matrix(model), run.share(0.7))
        weighted = _answer(model, Question(metric=metric), "sdp", "auto", run)
    best = weighted if weighted.upper < plain.upper * (1 - 1e-6) else plain
    return replace(best, inputs=(layer,))


def _answer(network: Network, question: Question, method: str, solver: str, run: Run) -> Lipschitz:
    try:
        check_question(network, question)
    except Rejected as fault:
        raise InputError(str(fault)) from None
    with blas_threads(network.weights):
        try:
            proof = LipschitzProof(network, question, local_slopes(network, question, run), run)
        except OutOfTime:
            proof = LipschitzProof(network, question, np.zeros((2, 0)), run)
        outcome = search(proof, method, solver, run)
        result = result_of(network, proof, outcome.product)
    early = "Time ran out, so a tighter bound may be within reach." if outcome.timed_out else ""
    return replace(result, undecided=early)


def question_of(network: Network, margin: Any, box: Any, point: Any, within: Any) -> Question:
    centre = None if point is None else read_point(point, network.inputs)
    return Question(_margin(margin, network), _region(box, centre, within), centre)


def _margin(margin: Any, network: Network) -> tuple[int, int] | None:
    if margin is None:
        return None
    classes = np.ravel(np.array(margin, object)).tolist()
    if (
        len(classes) != 2
        or classes[0] == classes[1]
        or any(k not in range(network.outputs) for k in classes)
    ):
        raise InputError(
            f"a margin needs two outputs from 0 to {network.outputs - 1}, not {excerpt(margin)}"
        )
    return int(classes[0]), int(classes[1])


def _region(box: Any, centre: Array | None, within: Number | None) -> Box | None:
    ball, sides = None, []
    if within is not None:
        with located("within"):
            if centre is None or (radius := rational(within)) < 0:
                raise InputError("needs a point, and a distance that is not negative")
        ball, sides = Ball(tuple(centre), radius, 2), [(centre - radius, centre + radius)]
    if box is not None:
        claim = (
            load_property(box) if isinstance(box, str | os.PathLike | Property) else require(box)
        )
        if len(claim.cases) != 1:
            raise InputError(
                f"the region must be one box that is not empty, not {len(claim.cases)} boxes"
            )
        sides.append(claim.cases[0].box.exact)
    if not sides:
        return None
    if len({len(lower) for lower, _ in sides}) > 1:
        raise InputError("the point and the box have different numbers of inputs")
    lowers, uppers = zip(*sides, strict=True)
    return Box.closed(np.max(lowers, axis=0), np.min(uppers, axis=0), ball)
