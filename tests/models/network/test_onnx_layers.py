"""Each operator on seeded random attributes, against onnxruntime."""

import numpy as np
import pytest
from builders import model, node, run_onnx
from onnx import TensorProto, helper

import soundly
from soundly.models.network.onnx_reference import reading_agrees
from soundly.models.network.tails import with_tail
from soundly.models.numbers import exact_array
from soundly.verify.network.witness import enclose_outputs


def whole(*values):
    return np.array(values, np.int64)


def geometry(random, axes, pooling=False):
    taps = random.integers(1, 4, axes)
    attributes = {"kernel_shape": taps.tolist(), "strides": random.integers(1, 4, axes).tolist()}
    if random.random() < 0.3:
        # onnxruntime has no dilation with these, and mishandles a stride longer than the window.
        attributes["strides"] = np.minimum(attributes["strides"], taps).tolist()
        return attributes | {"auto_pad": random.choice(["VALID", "SAME_UPPER", "SAME_LOWER"])}
    attributes["dilations"] = random.integers(1, 3, axes).tolist()
    attributes["pads"] = random.integers(0, np.tile(taps, 2) if pooling else 3, 2 * axes).tolist()
    return attributes | ({"ceil_mode": int(random.integers(2))} if pooling else {})


def conv(random):
    axes, group = int(random.integers(1, 4)), int(random.integers(1, 3))
    given = geometry(random, axes)
    kernel = random.normal(size=(2 * group, 2, *given["kernel_shape"]))
    shape = [int(random.integers(1, 3)), 2 * group, *[6, 5, 5][:axes]]
    return model(
        [node("Conv", "x w b", "y", group=group, **given)],
        shape,
        w=kernel,
        b=kernel.ravel()[: 2 * group],
    )


def conv_transpose(random):
    axes, group = int(random.integers(1, 3)), int(random.integers(1, 3))
    given = geometry(random, axes)
    if "pads" in given:
        given["output_padding"] = random.integers(0, given["strides"]).tolist()
    if "pads" in given and random.random() < 0.3:
        del given["pads"]
        given["output_shape"] = [4 * stride + 1 for stride in given["strides"]]
    kernel = random.normal(size=(2 * group, 3, *given["kernel_shape"]))
    step = node("ConvTranspose", "x w b", "y", group=group, **given)
    return model([step], [1, 2 * group, *[5] * axes], w=kernel, b=random.normal(size=3 * group))


def pool(random):
    axes, operator = int(random.integers(1, 3)), random.choice(["MaxPool", "AveragePool"])
    given = geometry(random, axes, pooling=True)
    if operator == "AveragePool":
        given["count_include_pad"] = int(random.integers(2))
    return model([node(operator, "x", "y", **given)], [1, 2, *[7, 6][:axes]], opset=19)


def reduce(random):
    operator = random.choice(["ReduceMean", "ReduceSum", "ReduceMax", "ReduceLogSumExp"])
    axes = (random.permutation(3)[: random.integers(3)] - 3 * random.integers(2)).tolist()
    given = {"keepdims": int(random.integers(2))}
    if random.random() < 0.5:
        step = node(operator, "x", "y", **given, **({"axes": axes} if axes else {}))
        return model([step], [2, 3, 4], opset=11)
    step = node(operator, "x a", "y", noop_with_empty_axes=int(random.integers(2)), **given)
    return model([step], [2, 3, 4], opset=18, a=whole(*axes))


def pad(random):
    mode = random.choice(["constant", "reflect", "edge", "wrap"])
    pads = random.integers(-(mode == "constant"), 3, 4).tolist()
    if mode != "wrap" and random.random() < 0.3:
        return model([node("Pad", "x", "y", mode=mode, pads=pads, value=0.5)], [4, 3], opset=9)
    step = node("Pad", "x p v a", "y", mode=mode)
    return model(
        [step], [2, 4, 3], opset=19, p=whole(*pads), v=random.choice([0, 1.5]), a=whole(-1, 1)
    )


def slices(random):
    step = int(random.choice([-2, -1, 1, 2]))
    start, end = random.choice([0, -5, -9, 1]), random.choice([-1, 3, 2**62])
    start, end = (start, end) if step > 0 else (random.choice([end, -9]), -(2**62))
    constants = {"s": whole(start, 1), "e": whole(end, 3), "a": whole(-1, 0), "t": whole(step, 1)}
    return model([node("Slice", "x s e a t", "y")], [3, 2, 5], **constants)


def split_and_join(random):
    axis, way = int(random.integers(-2, 2)), random.integers(3)
    inputs, given, opset = [
        (["x"], {"split": [1, 4]}, 11),
        (["x", "n"], {}, 13),
        (["x"], {"num_outputs": 2}, 18),
    ][way]
    steps = [helper.make_node("Split", inputs, ["a", "b"], axis=axis, **given)]
    steps += [node("Concat", "b c a b", "y", axis=axis)]
    return model(steps, [5, 5], opset, n=whole(3, 2), c=random.normal(size=(5, 5)))


def gather(random):
    steps = [node("Gather", "x i", "a", axis=int(random.integers(-2, 2)))]
    steps += [node("Unsqueeze", "a u", "b"), node("Expand", "b e", "c"), node("Squeeze", "c", "y")]
    return model(steps, [3, 4], i=random.integers(-3, 3, (2, 2)), u=whole(0, -1), e=whole(2))


def normalise(random):
    names = dict(zip("sbmv", random.normal(size=(4, 3)), strict=True))
    step = node("BatchNormalization", "x s b m v", "y", epsilon=random.choice([1e-5, 0.3]))
    return model([step], [2, 3, 2, 2][: random.integers(2, 5)], **names | {"v": abs(names["v"])})


def activation(random):
    limits = dict(zip("lh", random.normal(size=2), strict=True))
    step, opset = [
        (node("LeakyRelu", "x", "y", alpha=random.normal()), 14),
        (node("LeakyRelu", "x", "y"), 14),
        (node("PRelu", "x s", "y"), 14),
        (node("Clip", "x l h", "y"), 14),
        (helper.make_node("Clip", ["x", "", "h"], ["y"]), 14),
        (node("Clip", "x l big", "y"), 14),
        (node("Clip", "x", "y", min=-0.5), 9),
        (node("Max", "x s l", "y"), 14),
        (node("Min", "s x", "y"), 14),
        (node("Sum", "x s x", "y"), 14),
        *((node(name, "x", "y"), 14) for name in ("Abs", "Neg", "Sigmoid", "Tanh", "Softplus")),
        *((node(name, "x", "y"), 14) for name in ("GlobalAveragePool", "GlobalMaxPool", "Dropout")),
        (node("Cast", "x", "y", to=TensorProto.FLOAT), 14),
    ][random.integers(19)]
    return model([step], [1, 3, 3], opset, s=random.normal(size=(3, 1)), big=np.inf, **limits)


def softmax(random):
    step = node(
        random.choice(["Softmax", "LogSoftmax"]), "x", "y", axis=int(random.integers(-2, 2))
    )
    return model(
        [step], [[2, 3], [1, 4], [2, 2, 2]][random.integers(3)], int(random.choice([11, 13]))
    )


def rnn(random):
    direction = random.choice(["forward", "reverse", "bidirectional"])
    count = 1 + (direction == "bidirectional")
    names = random.choice(["Tanh", "Relu", "Sigmoid"], count).tolist()
    outputs = [["y"], ["", "y"]][random.integers(2)]
    step = helper.make_node(
        "RNN",
        ["x", "w", "r", "b", "", "h"],
        outputs,
        direction=direction,
        hidden_size=3,
        activations=names,
    )
    shapes = {"w": (3, 2), "r": (3, 3), "b": (6,), "h": (2, 3)}
    return model(
        [step], [3, 2, 2], **{n: random.normal(size=(count, *s)) for n, s in shapes.items()}
    )


def assert_reads_as_onnxruntime(source, output=None, place=0):
    network, random = (
        with_tail(soundly.load_network(source, output=output)),
        np.random.default_rng(1),
    )
    point = random.normal(size=network.inputs).astype(np.float32).astype(float)
    expected = pytest.approx(run_onnx(source, point, place), rel=1e-4, abs=2e-5)
    assert network.evaluate(point) == expected
    centre, radius = enclose_outputs(network, exact_array(point))
    assert centre.astype(float) == expected and radius.max() < 1e-20
    # Back through each operator's transpose, too.
    box = soundly.require([(x, x) for x in point])
    assert soundly.bounds(network, box, method="zonotope").lower == expected
    return network


BUILDERS = {conv: 14, conv_transpose: 16, pool: 30, reduce: 16, pad: 12, slices: 10}
BUILDERS |= {split_and_join: 8, gather: 4, normalise: 4, activation: 60, softmax: 10, rnn: 6}


@pytest.mark.parametrize(("build", "seed"), [(b, s) for b, n in BUILDERS.items() for s in range(n)])
def test_operators(build, seed):
    assert_reads_as_onnxruntime(build(np.random.default_rng(seed)))


def test_the_reference_evaluator_agrees_on_a_small_image_network():
    steps = [node("Conv", "x w", "a"), node("Sigmoid", "a", "b"), node("Flatten", "b", "c")]
    source = model([*steps, node("Softmax", "c", "y")], [1, 1, 3, 3], w=np.ones((1, 1, 2, 2)))
    for network in (soundly.load_network(source), with_tail(soundly.load_network(source))):
        assert reading_agrees(source, network, []).all()


LOGITS = {
    "legacy_actor_critic": "/act/Gemm_output_0",
    "dynamo_softmax_tail": "linear_1",
    "skl_classifier_scaler_zipmap": "add_result1",
    "keras_nhwc_conv": "sequential/dense/MatMul:0",
}
REFUSED = {
    "legacy_dropout_training": "/2/Dropout.*eval()",
    "dynamo_dropout_training": "node_native_dropout__1.*eval()",
}


def test_every_exporters_file(data):
    paths = sorted((data / "exporters").glob("*.onnx"))
    assert len(paths) == 23
    for path in paths:
        if path.stem in REFUSED:
            with pytest.raises(soundly.InputError, match=REFUSED[path.stem]):
                soundly.load_network(path)
            continue
        tail = soundly.load_network(path).tail
        assert (tail and tail.logits) == LOGITS.get(path.stem)
        if "critic" not in path.stem:  # Its output is an action, which the next test compares.
            assert_reads_as_onnxruntime(path, place=int("zipmap" in path.stem))


def test_choosing_an_output(data):
    path = data / "exporters/legacy_actor_critic.onnx"
    assert_reads_as_onnxruntime(path, "value", 1)
    actor, point = soundly.load_network(path, output="action"), np.array([1.0, -2, 0.5, 3])
    assert actor.tail.logits == "/act/Gemm_output_0"
    assert actor.evaluate(point).argmax() == run_onnx(path, point)[0]
    with pytest.raises(soundly.InputError, match="ArgMax.*GatherElements"):
        soundly.load_network(path, output="log_prob")
    result = soundly.bounds(path, box := soundly.require([(0, 1)] * 4), output="value")
    assert "'value'" in str(soundly.recheck(result, path, box, exact=True))
    with pytest.raises(soundly.InputError, match="winning class"):
        soundly.certify(actor, soundly.require([(0, 1)] * 4, soundly.Y[0] <= 1))


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([node("Erf", "x", "a", name="p"), node("Sin", "a", "y", name="q")], "'p'.*'q'"),
        ([node("Conv", "x w", "y", group=2)], r"Conv.*2 groups"),
        ([node("Conv", "x w", "y", strides=[0, 1])], "strides must be"),
        ([node("Conv", "x w", "y", dilations=[9, 9])], "larger than its padded input"),
        (
            [
                node(
                    "AveragePool",
                    "x",
                    "y",
                    kernel_shape=[1, 1],
                    strides=[4, 4],
                    auto_pad="SAME_UPPER",
                )
            ],
            "disagree",
        ),
        ([node("MaxPool", "x", "y")], "kernel_shape"),
        ([node("Pad", "x", "y", pads=[2**30] * 8)], "entries"),
        ([node("Cast", "x", "y", to=TensorProto.INT64)], "only to float or double"),
        ([node("BatchNormalization", "x s s s s", "y", training_mode=1)], r"eval\(\)"),
        ([helper.make_node("MaxPool", ["x"], ["a", "y"], kernel_shape=[2, 2])], "not supported"),
    ],
)
def test_refusals(steps, message):
    with pytest.raises(soundly.InputError, match=message):
        soundly.load_network(model(steps, [1, 1, 4, 4], w=np.ones((1, 1, 2, 2)), s=[1]))


def test_a_torch_module():
    torch = pytest.importorskip("torch", reason="torch is not installed")
    layers = [
        torch.nn.Conv2d(1, 2, 2),
        torch.nn.BatchNorm2d(2),
        torch.nn.Dropout(),
        torch.nn.Tanh(),
    ]
    module, point = torch.nn.Sequential(*layers), torch.arange(9.0).reshape(1, 1, 3, 3)
    network = soundly.load_network(module, input_shape=point.shape)
    assert module.training
    expected = module.eval()(point).detach().numpy().ravel()
    assert network.evaluate(np.arange(9.0)) == pytest.approx(expected, abs=1e-5)
    assert soundly.load_network(torch.nn.Sequential(torch.nn.Linear(3, 2))).inputs == 3

    class Hidden(torch.nn.Module):
        def forward(self, x):
            return x + 100 * x.data

    with pytest.raises(soundly.InputError, match="other outputs"):
        soundly.load_network(Hidden(), input_shape=(1, 2))
