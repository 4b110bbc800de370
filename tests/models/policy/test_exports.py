import numpy as np
import pytest
from builders import model, node, run_onnx
from onnx import TensorProto

from soundly import InputError, evaluate, load_network, robustness

TABLE = np.random.default_rng(0).normal(size=(16, 4))
WHOLE, REAL = (node("Cast", a, b, to=to) for a, b, to in (("x", "i", 7), ("e", "h", 1)))
SCORES = node("MatMul", "h w", "z")
ENCODINGS = {
    "OneHot": [WHOLE, node("OneHot", "i depth pair", "e", axis=-1), REAL, SCORES],
    "Equal": [WHOLE, node("Unsqueeze", "i last", "u"), node("Equal", "u all", "e"), REAL, SCORES],
    "Gather": [WHOLE, node("Gather", "w i", "z")],
}
CONSTANTS = {"depth": [16], "pair": [0, 1], "last": [-1], "all": range(16)}


def lake_policy(encoding, **changes):
    constants = {name: np.array(v, np.int64) for name, v in (CONSTANTS | changes).items()}
    steps = [*ENCODINGS[encoding], node("ArgMax", "z", "a", axis=1), node("Cast", "a", "y", to=1)]
    return model(steps, ["batch"], w=TABLE, **constants)


@pytest.mark.parametrize("encoding", ENCODINGS)
@pytest.mark.parametrize("kind", [TensorProto.FLOAT, TensorProto.INT64])
def test_a_state_given_by_its_number(encoding, kind):
    source = lake_policy(encoding)
    expected = evaluate("gym:FrozenLake-v1", [int(run_onnx(source, [s])[0]) for s in range(16)])
    source.graph.input[0].type.tensor_type.elem_type = kind
    result = evaluate("gym:FrozenLake-v1", source)
    assert dict(result.policy) == dict(expected.policy)
    assert any("one-hot vector that the model makes" in note for note in result.assumptions)


@pytest.mark.parametrize(
    "source", [lake_policy("OneHot", pair=[1, 0]), lake_policy("Equal", all=range(1, 17))]
)
def test_another_encoding_is_refused(source):
    with pytest.raises(InputError, match="not a plain one-hot"):
        load_network(source)


def test_several_rows_of_probabilities_are_no_classes():
    with pytest.raises(InputError, match=r"shape \[1, 2, 3\], which is several rows"):
        robustness(model([node("Softmax", "x", "y")], [1, 2, 3]), ([[0] * 6], [0]), eps=1)


@pytest.mark.parametrize(
    "text",
    [
        "state,a,b\nup,1,0.5\nend,,\n",
        "\ufeffWhat it sees\r\n\r\nA;State;B;Notes\r\n1;up;0,5;fine\r\n;;;\r\n",
        ",state,a,b\n0,up,1,1/2\n",
    ],
)
def test_observations_as_people_save_them(text, tmp_path):
    (path := tmp_path / "seen.CSV").write_bytes(text.encode())
    states = {"up": {"x": {"to": "end", "reward": 1}, "y": {"to": "end"}}, "end": {}}
    result = evaluate({"states": states}, [np.eye(2)], observations=path, sweep=[0.2, 0.25])
    assert [case.value for case in result.worst_cases] == [(1, 1), (0, 1)]
