import gzip
import itertools
import shutil

import numpy as np
import onnx
import pytest
from builders import CONTROLLER, model, node, run_onnx

import soundly
from soundly.models.network.onnx_reference import reading_agrees
from soundly.models.numbers import exact_array

RANDOM = np.random.default_rng(0)


def normal(*shape):
    return RANDOM.normal(size=shape)


def gemm(trans_a, trans_b, first, bias):
    a, b = (2, 3)[:: -1 if trans_a else 1], (3, 4)[:: -1 if trans_b else 1]
    operands = ("x W" if first else "W x") + (" C" if bias is not None else "")
    step = node("Gemm", operands, "y", transA=trans_a, transB=trans_b, alpha=-1.5, beta=0.3)
    constants = {"W": normal(*(b if first else a)), "C": normal(*(bias or ()))}
    return model([step], a if first else b, **constants)


def single(operator, operands, shape, constant, **attributes):
    return model([node(operator, operands, "y", **attributes)], shape, c=constant)


MODELS = [
    *itertools.starmap(gemm, itertools.product((0, 1), (0, 1), (0, 1), (None, (), (4,), (2, 1)))),
    *(
        single(operator, operands, [2, 1, 3], normal(*shape))
        for operator, operands in [
            ("Add", "c x"),
            ("Sub", "x c"),
            ("Sub", "c x"),
            ("Mul", "c x"),
            ("Div", "x c"),
        ]
        for shape in [(), (3,), (4, 1), (2, 1, 1, 1)]
    ),
    single("MatMul", "x c", [3], normal(3, 2)),
    single("MatMul", "x c", [2, 2, 3], normal(3, 4)),
    single("MatMul", "x c", [2, 3], normal(3)),
    single("MatMul", "c x", [3], normal(2, 3)),
    single("MatMul", "c x", [2, 3, 4], normal(2, 3)),
    single("MatMul", "x c", ["batch", 3], normal(3, 2)),
    model(
        [
            node("Reshape", "x s", "a"),
            node("Flatten", "a", "b", axis=-1),
            node("MatMul", "b W", "y"),
        ],
        [2, 6],
        s=np.array([0, -1, 2], np.int64),
        W=normal(2, 3),
    ),
    model(
        [node("Transpose", "x", "a", perm=[1, 0]), node("Relu", "a", "b"), node("Sub", "x b", "y")],
        [2, 2],
    ),
    model([node("Constant", "", "c", value_floats=[1.5, 0.1]), node("Mul", "x c", "y")], [2]),
]


def assert_agrees_with_onnxruntime(source):
    network, random = soundly.load_network(source), np.random.default_rng(1)
    point = random.normal(size=network.inputs).astype(np.float32).astype(float)
    expected = pytest.approx(run_onnx(source, point), rel=1e-4, abs=1e-5)
    assert network.evaluate(point) == expected
    assert network.evaluate(exact_array(point)).astype(float) == expected
    found = soundly.bounds(network, soundly.require([(x, x) for x in point]), method="zonotope")
    assert found.lower == expected and found.zonotope.centre == expected


@pytest.mark.parametrize("source", MODELS)
def test_operators(source):
    assert_agrees_with_onnxruntime(source)
    assert reading_agrees(source, soundly.load_network(source), []).all()


@pytest.mark.parametrize(
    "name",
    ["dynamo_mlp", "dynamo_mlp_external", "dynamo_residual", "legacy_mlp_opset9_unbatched"],
)
def test_exported_networks(data, name):
    assert_agrees_with_onnxruntime(data / "exporters" / f"{name}.onnx")


def test_gzip_gives_the_same_network(tmp_path):
    (tmp_path / "net.onnx.GZ").write_bytes(gzip.compress(CONTROLLER.read_bytes()))
    plain, packed = map(soundly.load_network, (CONTROLLER, tmp_path / "net.onnx.GZ"))
    assert plain.digest == packed.digest


def test_external_weights_are_hashed_and_stay_in_their_folder(tmp_path):
    (folder := tmp_path / "model").mkdir()
    path = folder / "net.onnx"
    onnx.save(
        onnx.load(CONTROLLER), path, save_as_external_data=True, location="w", size_threshold=0
    )
    assert soundly.load_network(path).digest == soundly.load_network(CONTROLLER).digest
    shutil.move(folder / "w", tmp_path / "w")
    outside = onnx.load(path, load_external_data=False)
    for tensor in outside.graph.initializer:
        tensor.external_data[0].value = "../w"
    path.write_bytes(outside.SerializeToString())
    with pytest.raises(soundly.InputError, match="external weights"):
        soundly.load_network(path)


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (model([node("Erf", "x", "y", name="act")], [2]), r"operator at node 'act' \(Erf\)"),
        (model([node("Relu", "x", "y", domain="mine")], [2]), r"mine\.Relu"),
        (model([node("Relu", "x", "y", alpha=0.1)], [2]), "attribute 'alpha'"),
        (single("Add", "x c", [2], [1, np.nan]), r"node 0 \(Add\): tensor 'c': .*\[1\], nan"),
        (single("Mul", "x c", [2], [np.inf, 1]), "not a finite number"),
        (single("Div", "x c", [2], [1, 0]), "divides by zero"),
        (single("Div", "c x", [2], [1, 1]), "divisor must be a constant"),
        (single("Mul", "x x", [2], 0), "must be a constant"),
        (single("MatMul", "x c", [2], normal(3, 3)), "cannot be multiplied"),
        (single("Add", "x missing", [2], 0), "'missing'"),
        (single("Add", "x c", [1, "width"], 0), "fixed size"),
        (single("Add", "x c", [1 << 20, 1 << 20], 0), "entries"),
        (single("Add", "x c", [1] * 33, 0), "more than 32 axes"),
        (model([node("Relu", "x", "a"), node("Relu", "a", "y")], [1 << 22]), "past the limit"),
    ],
)
def test_refusals_name_their_cause(source, message):
    with pytest.raises(soundly.InputError, match=message):
        soundly.load_network(source)


def test_a_file_cut_anywhere_is_refused(tmp_path):
    contents, path = CONTROLLER.read_bytes(), tmp_path / "cut.onnx"
    for length in [*range(0, len(contents), 97), *range(len(contents) - 12, len(contents))]:
        path.write_bytes(contents[:length])
        with pytest.raises(soundly.InputError, match=r"cut\.onnx"):
            soundly.load_network(path)
