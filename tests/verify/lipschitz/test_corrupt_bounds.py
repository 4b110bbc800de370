"""A certificate with one fault is refused, or shows only what is true. Nothing crashes."""

from dataclasses import replace
from random import Random

import numpy as np
import pytest
from builders import model, node, random_layers
from single_faults import single_faults, written

import soundly
from soundly.models.lipschitz.evidence import question_in
from soundly.solvers.lipschitz import search

SAMPLE = 40
"""Of the thousand or so faults in each certificate."""
LAYERS = random_layers(np.random.default_rng(1), [2, 3, 2])
STATE = np.array([[0.2, 3], [0.1, 0.3]])
SLIDING = [node("Conv", "x w", "a", pads=[1, 1]), node("MaxPool", "a", "y", kernel_shape=[2])]
KINDS = {
    "sdp": (LAYERS, {}),
    "patterns": (LAYERS, {"method": "patterns", "margin": (1, 0)}),
    "product": (LAYERS, {"method": "product", "activation": (-0.5, 2)}),
    "box": (LAYERS, {"box": [(0, 1), (-1, 0)]}),
    "radius": (LAYERS, {"point": (1, 1), "within": 0.5, "activation": "tanh"}),
    "spectrum": (model(SLIDING, [1, 1, 3], w=[[[1, 2, -1]]]), {"method": "product"}),
    "contraction": (STATE, None),
}


def true_slope(network, question):
    """Among chords of the region, for the network and the norm that the question is about."""
    points = np.random.default_rng(0).uniform(-1, 1, (200, network.inputs))
    if box := question.region:
        lower, upper = (np.clip(side, -9, 9).astype(float) for side in box.exact)
        points = (lower + upper + points * (upper - lower)) / 2
        points = points[[box.contains(point) for point in points]]
    values, metric = network.evaluate(points), 1 if question.metric is None else question.metric
    if margin := question.margin:
        values = values[:, [margin[0]]] - values[:, [margin[1]]]
    rise, run = (np.linalg.norm(np.diff(a * metric, axis=0), axis=1) for a in (values, points))
    return (rise / run).max(initial=0)


@pytest.mark.parametrize("kind", KINDS)
def test_one_fault_anywhere(kind, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "EXACT_CONVOLUTION", 0)
    source, options = KINDS[kind]
    if options is None:
        result, network = soundly.contraction(source), soundly.load_network([source, np.eye(2)])
    else:
        result = soundly.lipschitz(source, **options)
        network = soundly.load_network(source, activation=options.get("activation"))
        source = source if isinstance(source, list) else network
    faults = list(single_faults(result.certificate))
    for k, (name, *parts) in enumerate(Random(0).sample(faults, min(SAMPLE, len(faults)))):
        path = written(tmp_path / "c.cert", *parts)
        try:
            again = soundly.recheck(path, source, exact=k % 2 == 1, progress=False)
        except soundly.InputError as error:
            # These say how to read the network, which then does not fit.
            is_reading = name.startswith(("claim.reading", "claim.metric"))
            assert is_reading or "well-formed" in str(error), name
            continue
        if again and name.startswith("claim"):
            assert again.answer.upper >= true_slope(network, question_in(again.certificate)), name
        elif again:
            assert again.answer.upper >= result.upper * (1 - 1e-9) >= again.answer.lower / 2, name
            assert (again.answer.radius or 0) <= (result.radius or 0) * (1 + 1e-9), name


def test_a_step_may_not_be_repeated_to_use_up_time():
    old = soundly.lipschitz(LAYERS).certificate
    body, arrays = {"steps": old.body["steps"] * 2}, {"multipliers_1": old.arrays["multipliers_0"]}
    twice = replace(old, body=old.body | body, arrays=old.arrays | arrays)
    assert soundly.recheck(twice, LAYERS).reason == "two steps end at one node"
