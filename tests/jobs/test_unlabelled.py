from dataclasses import replace

import numpy as np
import pytest
from builders import CONTROLLER, model, node, random_layers, run_onnx

from soundly import InputError, recheck, robustness

PLAIN = [np.eye(2)]
SUM = [np.array([[1, 2]])]


def statuses(result):
    return [point.status for point in result.points]


def altered(result, **claim):
    return replace(result.certificate, claim=result.certificate.claim | claim)


def test_a_point_keeps_the_networks_own_choice():
    seen = [[1, 0], [0, 1], [0.5, 0.25], [3, 3]]
    result = robustness(PLAIN, seen, eps=0.25)
    assert statuses(result) == ["certified", "certified", "broken", "tied"]
    assert [point.label for point in result.points[:3]] == [0, 1, 0]
    assert (result.clean, result.certified, result.unbroken) == (3, 2, 2)
    assert statuses(recheck(result, PLAIN, seen).answer) == statuses(result)
    assert not recheck(result, PLAIN, seen[::-1])


@pytest.mark.parametrize(
    ("eps", "status"), [("0.9,0", "certified"), ([0.5, 0.49], "certified"), ("0,1.01", "broken")]
)
def test_each_input_has_its_own_eps(eps, status):
    seen = np.array([[1.1, 0.1]])
    result = robustness(PLAIN, seen, eps=eps)
    assert statuses(result) == [status] and recheck(result, PLAIN, seen, exact=True)
    if status == "broken":
        assert result.points[0].adversarial[0] == 1.1
        assert not recheck(altered(result, eps=["101/100", "0"]), PLAIN, seen)
    else:
        assert not recheck(altered(result, eps=["1/2", "3/5"]), PLAIN, seen)


@pytest.mark.parametrize(("norm", "moved"), [("inf", 3), ("2", 5**0.5), ("1", 2)])
def test_a_linear_action_moves_by_the_dual_norm(norm, moved):
    seen = [[0.1, 0.2], [5, -7]]
    held = robustness(SUM, seen, eps=1, delta=moved * 1.001, norm=norm)
    lost = robustness(SUM, seen, eps=1, delta=moved * 0.99, norm=norm)
    assert statuses(held) + statuses(lost) == ["certified"] * 2 + ["broken"] * 2
    assert recheck(held, SUM, seen) and recheck(lost, SUM, seen)
    for forged in (
        altered(held, delta="199/100"),
        altered(held, delta="-1"),
        altered(held, delta=None),
        altered(lost, delta="3"),
    ):
        assert not recheck(forged, SUM, seen)
    for point in robustness(SUM, seen, delta=1, norm=norm, effort=30).points:
        assert 0.98 / moved < point.lower <= 1 / moved <= point.upper < 1.02 / moved


def test_moving_by_exactly_delta_is_allowed():
    result = robustness(SUM, [[0.3, 0.7]], eps="0.1", delta="0.3", effort=30)
    assert statuses(result) == ["certified"] and recheck(result, SUM, [[0.3, 0.7]], exact=True)
    assert not recheck(altered(result, delta="0.29999999999999999999"), SUM, [[0.3, 0.7]])


def test_a_smooth_action_against_a_grid():
    (w, b), (v, c) = layers = random_layers(random := np.random.default_rng(1), [2, 12, 2])
    seen, eps = random.normal(size=(20, 2)), np.array([0.3, 0.1])
    grid = np.stack(np.meshgrid(*[np.linspace(-1, 1, 41)] * 2), -1).reshape(-1, 1, 2) * eps
    actions = [np.tanh(x @ w.T + b) @ v.T + c for x in (seen, seen + grid)]
    moved = np.abs(actions[1] - actions[0]).max(axis=(0, 2))
    delta = np.sort(moved)[9:11].mean()
    result = robustness(layers, seen, eps=eps, delta=delta, activation="tanh", effort=30)
    assert statuses(result) == np.where(moved < delta, "certified", "broken").tolist()
    assert np.allclose([point.label for point in result.points], actions[0])
    assert recheck(result, layers, seen, exact=True)


def test_attacks_change_the_choice_in_onnxruntime():
    seen = np.random.default_rng(0).random((60, 3)) * [100, 30, 30]
    result = robustness(CONTROLLER, seen, eps=[5, 0, 2])
    assert 0 < result.certified == result.unbroken < 60
    for x, point in zip(seen, result.points, strict=True):
        assert run_onnx(CONTROLLER, x).argmax() == point.label
        if point.status == "broken":
            assert (np.abs(point.adversarial - x) <= [5, 0, 2]).all()
            assert run_onnx(CONTROLLER, point.adversarial).argmax() != point.label


def test_files_without_labels(tmp_path):
    seen = np.array([[1, 0], [0.5, 0.25]])
    np.save(tmp_path / "a.npy", seen)
    np.savez(tmp_path / "b.npz", observations=seen)
    (tmp_path / "c.csv").write_text("\ufeffSeen\r\n\r\nx;v\r\n1;0;\r\n0,5;0,25\r\n", "utf-8")
    for source in (*tmp_path.iterdir(), seen.tolist()):
        result = robustness(PLAIN, source, eps=0.25)
        assert statuses(result) == ["certified", "broken"] and recheck(result, PLAIN, seen)


def test_a_column_that_could_be_labels_is_not_guessed(tmp_path):
    (path := tmp_path / "data.csv").write_text("1,0.5\n0,2.5\n")
    with pytest.raises(InputError, match="could be labels.*--no-labels"):
        robustness(PLAIN, path, eps=0.1)
    result = robustness(PLAIN, path, eps=0.1, labels=False)
    assert result.certified == 2 and recheck(result, PLAIN, path)
    for text, labels, message in (
        ("label,a\n1,0.5\n", None, "line 2: has 2 cells, not a label and 2 inputs"),
        ("label,a\n1,0.5\n", False, "first column is a label"),
        ("1,0.5,3\n", False, "line 1: has 3 cells, not 2 inputs"),
        ("0.5,3\n1,0.5,3\n", None, "line 2: has 3 cells, not 2 inputs"),
    ):
        path.write_text(text)
        with pytest.raises(InputError, match=message):
            robustness(PLAIN, path, eps=0.1, labels=labels)


MASKED = np.ma.masked_equal([[1, 0], [9, 0], [2, 0]], 9)
CHOICE = model([node("ArgMax", "x", "y", axis=1)], [1, 2])


@pytest.mark.parametrize(
    ("network", "data", "options", "message"),
    [
        (PLAIN, MASKED, {}, "masked"),
        (PLAIN, (list(MASKED), [0, 0, 0]), {}, "masked"),
        (PLAIN, (MASKED.data, MASKED[:, 0] * 0), {}, "masked"),
        (PLAIN, [[1, 0]], {"eps": "1,2,3"}, "3 entries, but the network takes 2"),
        (PLAIN, [[1, 0]], {"eps": [1, -2]}, "negative"),
        (PLAIN, [[1, 0]], {"eps": [1, 2], "norm": 2}, "needs the norm inf"),
        (PLAIN, [[1, 0]], {"delta": 0}, "must be positive"),
        (CHOICE, [[1, 0]], {"delta": 1}, "discrete choice"),
    ],
)
def test_bad_input(network, data, options, message):
    with pytest.raises(InputError, match=message):
        robustness(network, data, **options)
