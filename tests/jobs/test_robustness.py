import json
import math
from dataclasses import replace

import numpy as np
import pytest
from builders import ROOT, model, node, random_layers, run_onnx
from sklearn.datasets import load_digits

from soundly import InputError, recheck, robustness
from soundly.cli.main import run

PRIMER = [([[1, 1], [1, -1]], [-1, 0]), ([[1, -2]], [-1])]
MIRROR = [np.array([[1], [-1]])]
DIGITS = ROOT / "examples/digits/classifier.onnx"
NORMS = {"inf": (np.inf, 1), "2": (2, 2), "1": (1, np.inf)}


def statuses(result):
    return [point.status for point in result.points]


@pytest.mark.parametrize("norm", NORMS)
def test_a_linear_classifier_has_known_radii(norm):
    random = np.random.default_rng(0)
    weights, x = random.normal(size=(3, 20)), random.normal(size=(12, 20))
    y = (x @ weights.T).argmax(axis=1)
    gaps = weights[y, None] - weights
    with np.errstate(invalid="ignore"):
        radii = np.nanmin(
            np.vecdot(gaps, x[:, None]) / np.linalg.norm(gaps, NORMS[norm][1], 2), axis=1
        )
    eps = np.sort(radii)[5:7].mean()
    result = robustness([weights], (x, y), eps=eps, norm=norm)
    assert statuses(result) == np.where(radii > eps, "certified", "broken").tolist()
    assert (result.clean, result.certified, result.unbroken) == (12, 6, 6)
    found = robustness([weights], (x, y), norm=norm, effort=60)
    for point, radius in zip(found.points, radii, strict=True):
        assert 0.98 * radius < point.lower <= radius <= point.upper < 1.02 * radius
    assert recheck(result, [weights], (x, y)) and recheck(found, [weights], (x, y))


def test_the_primers_distances():
    result = robustness(PRIMER, ([[2, 1], [0.5, 2.5], [0.5, 2.5]], [0, 1, 0]), norm=2, effort=60)
    assert statuses(result) == ["bracketed", "bracketed", "misclassified"]
    for point, distance in zip(result.points, (10**-0.5, 2**-0.5, 0), strict=True):
        assert 0.98 * distance <= point.lower <= distance <= point.upper <= 1.02 * distance


@pytest.mark.parametrize("norm", NORMS)
def test_a_tie_is_not_robust(norm):
    data = ([[0], [0.25]], [0, 0])
    assert statuses(robustness(MIRROR, data, eps=0.25, norm=norm)) == ["misclassified", "broken"]
    assert statuses(robustness(MIRROR, data, eps="0.2499999", norm=norm))[1] == "certified"


def test_a_radius_is_in_input_units():
    steps = [node("Sub", "x m", "a"), node("Div", "a s", "b"), node("MatMul", "b w", "y")]
    (point,) = robustness(model(steps, [1, 1], m=0.5, s=0.25, w=[[1, 0]]), ([[0.75]], [0])).points
    assert 0.24 < point.lower < 0.25 <= point.upper < 0.26


def test_a_lone_probability_is_judged_at_one_half():
    result = robustness(
        model([node("Sigmoid", "x", "y")], [1, 1]), ([[-1], [0.25]], [0, 1]), eps=0.5
    )
    assert statuses(result) == ["certified", "broken"]


@pytest.mark.parametrize("operator", ["Softmax", "Sigmoid"])
def test_so_is_one_that_is_picked_out(operator):
    steps = [
        node("MatMul", "x w", "z"),
        node(operator, "z", "p"),
        node("Gather", "p i", "y", axis=1),
    ]
    source = model(steps, [1, 1], w=[[0, 1]], i=np.array([1]))
    assert statuses(robustness(source, ([[-5], [5]], [1, 1]), eps=0.5)) == [
        "misclassified",
        "certified",
    ]
    with pytest.raises(InputError, match="never negative"):
        robustness(model([node("Relu", "x", "y")], [1, 1]), ([[1]], [1]))


@pytest.mark.parametrize("table", [[2.0, 1.0, 0.0], np.array([2, 1, 0]), None])
def test_the_models_own_class_names_count(table):
    pick = node("ArrayFeatureExtractor", "c i", "y", domain="ai.onnx.ml")
    zipped = node("ZipMap", "p", "y", domain="ai.onnx.ml", classlabels_int64s=[2, 1, 0])
    steps = (
        [node("Softmax", "x", "p"), zipped]
        if table is None
        else [node("ArgMax", "x", "i", axis=1), pick]
    )
    source = model(steps, [1, 3], c=0 if table is None else table)
    assert statuses(robustness(source, ([[9, 0, 0]] * 2, [2, 0]), eps=1)) == [
        "certified",
        "misclassified",
    ]


def test_a_decimal_on_the_edge_of_the_range(tmp_path):
    (path := tmp_path / "data.csv").write_text("0,0.8\n")
    assert statuses(robustness(MIRROR, path, eps=1, clip=("0.1", "0.8"))) == ["certified"]


def test_clipping_keeps_attacks_in_range():
    network, data = [([[1], [0]], [0.5, 0])], ([[0.25]], [0])
    assert statuses(robustness(network, data, eps=1)) == ["broken"]
    assert statuses(robustness(network, data, eps=1, clip=(0, 1))) == ["certified"]
    with pytest.raises(InputError, match="row 0 lies outside"):
        robustness(network, data, eps=1, clip=(0.5, 1))


@pytest.fixture(scope="module")
def digits():
    x, y = load_digits(return_X_y=True)
    return x[-40:] / 16, y[-40:]


@pytest.mark.parametrize(("norm", "eps"), [("inf", 0.08), ("2", 0.5), ("1", 1.2)])
def test_real_digits(digits, norm, eps, tmp_path):
    result = robustness(DIGITS, digits, eps=eps, norm=norm, clip=(0, 1), effort=0.2)
    assert 0 < result.certified <= result.unbroken < result.clean
    for point, x, y in zip(result.points, *digits, strict=True):
        assert (run_onnx(DIGITS, x).argmax() != y) == (point.status == "misclassified")
        if point.status == "broken":
            assert np.linalg.norm(point.adversarial - x, NORMS[norm][0]) <= eps
            assert run_onnx(DIGITS, point.adversarial).argmax() != y
    result.save(tmp_path / "c")
    assert statuses(recheck(tmp_path / "c", DIGITS, digits).answer) == statuses(result)


def test_the_lipschitz_margin_comes_first():
    turns = [np.linalg.qr(w)[0] for w, _ in random_layers(np.random.default_rng(0), [4] * 9)]
    data = ([[9, 0, 0, 0]] * 4, [0, 1, 2, 3])
    result = robustness(turns, data, eps=0.01, norm=2, activation="maxmin")
    assert {point.method for point in result.points} == {None, "lipschitz"}
    answer = recheck(result, turns, data).answer
    assert answer.certified == 1
    found = robustness(turns, data, norm=2, activation="maxmin", effort=0)
    (point,) = (point for point in found.points if point.method == "lipschitz")
    beyond = np.full(4, point.lower * (1 + 1e-12))
    assert recheck(found, turns, data) and not recheck(altered(found, radii=beyond), turns, data)


def altered(result, claim=(), **arrays):
    old = result.certificate
    return replace(old, claim=old.claim | dict(claim), arrays={**old.arrays, **arrays})


@pytest.mark.parametrize("norm", NORMS)
def test_false_certificates_are_rejected(norm):
    data = ([[1], [0.25], [-1]], [0, 0, 0])
    result = robustness(MIRROR, data, eps=0.5, norm=norm)
    assert statuses(result) == ["certified", "broken", "misclassified"]
    forgeries = [altered(result, {"eps": eps}) for eps in ("1", "1/8", "-1")]
    forgeries += [altered(result, {"eps": "1"}, radii=np.array([1.0, 0, 0]))]
    forgeries += [altered(result, {"clip": ["-1", "1/2"]}), altered(result, {"norm": "0"})]
    forgeries += [altered(result, attacks=np.array([x])) for x in (1e-30, -0.26, np.nan)]
    forgeries += [altered(result, attacked=np.array([k])) for k in (0, -2, 3)]
    for method in (1, 2, 3, 4, 9):
        for methods in ([0, method, 0], [0, 0, method]):
            forgeries += [
                altered(result, methods=np.array(methods), radii=np.full(3, r))
                for r in (0.1, 0.5, np.nan)
            ]
    assert {recheck(forged, MIRROR, data).verdict for forged in forgeries} == {"rejected"}
    assert not recheck(result, MIRROR, (data[0], [0, 0, 1]))


@pytest.mark.parametrize(
    "text",
    [
        "0,2,1\n1,0.5,2.5\n",
        "\ufefflabel,a,b\r\n0,2,1\r\n\r\n1,0.5,2.5\r\n,,\r\n",
        "My test set\n\nLabel;a;b\n0;2;1\n1;0,5;2,5\n",
        'label,0,1\n"0","2","1"\n1.0, 0.5, 2.5,\n',
        "0\t2\t1\n1\t5e-1\t2.5",
        "0 2 1\n1  0.5 2.5\n",
    ],
)
def test_tables_as_people_save_them(text, tmp_path):
    (tmp_path / "data.CSV").write_bytes(text.encode())
    assert statuses(robustness(PRIMER, tmp_path / "data.CSV", eps=0.3)) == ["broken", "certified"]


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (([[1, 2], [3]], [0, 0]), r"row 1: has shape \[1\]"),
        (([[1, 2], [3, math.nan]], [0, 0]), "row 1: .*not a finite number"),
        (([[1, 2], [3, 4]], [0, 2]), "row 1: the label '2' is not from 0 to 1"),
        (([[1, 2], [3, 4]], [0.5, 1]), "row 0: the label '0.5'"),
        (([[1, 2], [3, 4]], [0]), "2 inputs, but 1 labels"),
        (([], []), "no points"),
        ("0,2,2\n1,1\n", "line 2: has 2 cells"),
        ("y,a,b\n0,1,2\n1,1,x\n", "line 3: 'x' is not a number"),
        ("y,a,b\n0,1,x\n1,1,1\n", "line 2: 'x' is not a number"),
        ("0,2,2\n\n7,1,1\n", "line 3: the label '7'"),
        ("1,NA,NA\n0,2,2\n", "line 1: 'NA' is not a number"),
        ("1,,\n0,2,2\n", "line 1: '' is not a number"),
        ("cat,2,2\n0,2,2\n", "line 1: 'cat' is not a number"),
        ("1 0,5 0,3\n", "line 1: '1 0' is not a number"),
        ("0,1_0,2\n", "line 1: '1_0' is not a number"),
        ('0,"1,234",2.5\n', "line 1: .*ambiguous"),
        ("0,1,2\n0,2,2\n", "line 1: may be a header or a point"),
        ("a,b,label\n0,2,1\n", "line 1: the label must be the first column"),
    ],
)
def test_bad_data_is_named_by_row(data, message, tmp_path):
    if isinstance(data, str):
        (path := tmp_path / "data.csv").write_text(data)
        data = path
    with pytest.raises(InputError, match=message):
        robustness(PRIMER, data, eps=0.1)


def test_channels_in_the_wrong_place_are_refused():
    with pytest.raises(InputError, match=r"row 0: has shape \[2, 2, 3\]"):
        robustness(model([node("Flatten", "x", "y")], [1, 3, 2, 2]), (np.zeros((1, 2, 2, 3)), [0]))


def test_the_command(digits, tmp_path, capsys):
    np.savez(data := tmp_path / "digits.npz", x=digits[0].reshape(-1, 8, 8), y=digits[1])
    saved = str(tmp_path / "c")
    assert run(["robustness", str(DIGITS), str(data), "--eps", "1/255", "--json", "-o", saved]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["certified"] == printed["unbroken"] <= printed["clean"] <= len(printed["points"])
    assert run(["recheck", saved, str(DIGITS), str(data)]) == 0


def test_a_stored_certificate_still_opens():
    data = ([[2, 1], [0.5, 2.5]], [0, 1])
    assert recheck(ROOT / "tests/stored/v1-robustness.cert", PRIMER, data, exact=True)
