"""Whether a certificate answers the question that a requirement asks.

`recheck` ties a certificate to the inputs, but takes the options from the certificate itself.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from ...models import certificate as kinds
from ...models.case import Requirement
from ...models.certificate import Certificate
from ...models.errors import InputError
from ...models.network.perturbation import Perturbation, encode_perturbation, read_radii
from ...models.numbers import nearest_float, rational
from ...models.property.words import property_words
from ...models.run import Run
from ...report.network import assumptions
from ...verify.verdict import Verdict, decoding, insist
from ..inputs import load_network, load_problem, load_regions, load_state_map
from ..result import Result

NO_CERTIFICATE = "there is no certificate"
Stated = dict[str, Any]
"""Parts of a certificate's claim. None stands for one that is absent too."""


def _network(requirement: Requirement) -> Any:
    options = requirement.options
    if requirement.job == "contraction":
        return load_state_map(requirement.inputs[0], options.get("activation"))
    given = {key: options.get(key) for key in ("output", "activation")}
    return load_network(requirement.inputs[1 if requirement.job == "evaluate" else 0], **given)


def _reading(reading: Any) -> Stated:
    return {key: dict(reading or {}).get(key) for key in ("output", "activation")}


def _problem(requirement: Requirement) -> Any:
    load = load_regions if requirement.job == "bounds" else load_problem
    float32 = requirement.options.get("float32", False)
    return load(_network(requirement), requirement.inputs[1], float32)


def _of_property(requirement: Requirement) -> Stated:
    network, _ = _problem(requirement)
    return {"arithmetic": "float32" if network.is_noisy else "real"} | _reading(network.reading)


def _of_ranges(requirement: Requirement) -> Stated:
    return _of_property(requirement) | {
        "method": requirement.options.get("method", "linear").lower()
    }


def _of_slopes(requirement: Requirement) -> Stated:
    from ...models.lipschitz.evidence import question_json
    from ..lipschitz.bound import question_of

    network, options = _network(requirement), requirement.options
    asked = question_of(network, *map(options.get, ("margin", "box", "point", "within")))
    stated = question_json(asked) | _reading(network.reading)
    return stated | {"metric": requirement.job == "contraction"}


def _of_robustness(requirement: Requirement) -> Stated:
    from ...models.dataset import read_dataset
    from ...models.network.classifier import as_judged

    options = requirement.options
    norm, delta = str(options.get("norm", "inf")).lower().removesuffix(".0"), options.get("delta")
    network = as_judged(_network(requirement), delta is not None)
    data = read_dataset(requirement.inputs[1], network, delta is None and options.get("labels"))
    ends = [rational(end) for end in options.get("clip", ())]
    asked = replace(
        Perturbation.within(read_radii(options["eps"]), norm)
        if "eps" in options
        else Perturbation(norm, None),
        clip=[rational(nearest_float(end)) if data.is_rounded else end for end in ends] or None,
        delta=None if delta is None else rational(delta),
    )
    labels = {"labels": False if data.classes is None else None}
    return {"delta": None} | encode_perturbation(asked) | labels | _reading(network.reading)


def _of_mdp(requirement: Requirement) -> Stated:
    from ...models.mdp.floats import simple_number
    from ...models.mdp.names import as_states
    from ...models.mdp.query import Options
    from ...models.mdp.question import Question, encode_question
    from ..mdp.requests import Request
    from ..mdp.solve import from_initial_states

    job, options, start = requirement.job, requirement.options, requirement.options.get("start")
    objective: Any = {key: options[key] for key in options.keys() & Options.__annotations__.keys()}
    request = Request(None, objective, options.get("props"), options.get("const"))
    mdp = request.load(requirement.inputs[0], Run())
    failure = options.get(
        "failure", "failure" if job == "shield" or "failure" in mdp.labels else None
    )
    states = None if failure is None else as_states(failure)
    if job == "solve":
        budgets = {name: simple_number(x) for name, x in options.get("budget", {}).items()}
        asked = from_initial_states(mdp, start, replace(request.question(mdp), budgets=budgets))
    elif job == "evaluate":
        asked = Question(job, request.question(mdp, graded=True).objective, states=states)
    elif job == "path":
        asked = Question(job, states=as_states(options["target"]), by=options.get("by", "steps"))
    else:
        asked = Question(job, states=states)
    if "precision" in options:
        asked = replace(asked, precision=simple_number(options["precision"]))
    stated = {"constants": None} | encode_question(
        mdp if start is None else mdp.starting_at(start), asked
    )
    # The policy is an input. The others only add to an answer, and an interval may decide a bound.
    spare = ["policy", "frontier", "occupancy", *["precision"] * (asked.threshold is not None)]
    return {key: value for key, value in stated.items() if key not in spare}


def _of_policy(requirement: Requirement) -> Stated:
    """For a table, or for a network under noise."""
    from ...models.policy.sources import is_network

    options, stated = requirement.options, _of_mdp(requirement)
    if not is_network(requirement.inputs[1]):
        return stated | {"kind": kinds.MDP_ANSWER}
    levels = [options["eps"]] if "eps" in options else options.get("sweep", [])
    noise = [[*map(str, Perturbation.within(read_radii(eps)).radii)] for eps in levels]
    return stated | {"kind": kinds.POLICY, "noise": noise} | _reading(_network(requirement).reading)


def _of_loop(requirement: Requirement) -> Stated:
    from ..loop.inputs import load_loop

    loop = load_loop(requirement.inputs[0], None, requirement.options.get("steps"))
    return {"steps": None if loop.invariant else loop.steps}


_QUESTIONS: Mapping[str, tuple[tuple[str, ...], Callable[[Requirement], Stated]]] = {
    "certify": ((kinds.PROOF, kinds.COUNTEREXAMPLE), _of_property),
    "bounds": ((kinds.RANGES,), _of_ranges),
    "lipschitz": ((kinds.LIPSCHITZ,), _of_slopes),
    "contraction": ((kinds.LIPSCHITZ,), _of_slopes),
    "robustness": ((kinds.ROBUSTNESS,), _of_robustness),
    "evaluate": ((kinds.MDP_ANSWER, kinds.POLICY), _of_policy),
    "reach": ((kinds.LOOP,), _of_loop),
} | dict.fromkeys(("solve", "path", "shield"), ((kinds.MDP_ANSWER,), _of_mdp))


def _stated(certificate: Certificate) -> Stated:
    claim = certificate.claim
    return (
        dict(claim)
        | _reading(claim.get("reading"))
        | {
            "kind": certificate.kind,
            "method": certificate.body.get("method"),
            "metric": claim.get("metric") is not None,
            "noise": [level["eps"] for level in claim.get("noise", ())],
        }
    )


def insist_fits(certificate: Certificate, requirement: Requirement) -> None:
    allowed, question = _QUESTIONS[requirement.job]
    insist(certificate.kind in allowed, f"it is not a certificate of the job {requirement.job}")
    asked = json.loads(json.dumps(question(requirement)))
    with decoding():
        stated = _stated(certificate)
    if stated.get("precision") is None:
        asked.pop("precision", None)  # an exact answer meets any
    for key, value in asked.items():
        insist(stated.get(key) == value, f"it answers another question: they differ in {key!r}")


def unsettled(requirement: Requirement) -> Result:
    """All that can be said with no certificate."""
    claim, assumed = "Nothing is shown about this requirement.", ()
    if requirement.job == "certify":
        network, asked = _problem(requirement)
        claim, assumed = property_words(asked), assumptions(network)
    return Result(
        verdict=Verdict.UNKNOWN,
        reason=NO_CERTIFICATE,
        claim=claim,
        assumptions=assumed,
        inputs=requirement.inputs,
    )


def check_names(requirement: Requirement) -> None:
    if any(requirement.names):
        network, (inputs, outputs) = _network(requirement), requirement.names
        sides = {"inputs": (inputs, network.inputs), "outputs": (outputs, network.outputs)}
        for role, (names, count) in sides.items():
            if names and len(names) != count:
                raise InputError(f"{len(names)} {role} are named, but the network has {count}")
