"""A model's external weights come from its own folder, and from nowhere else."""

import numpy as np
import pytest
from builders import model, node
from onnx import TensorProto, helper

import soundly
from soundly.models.network import onnx_file


def outside(location, name="c", **more):
    tensor = TensorProto(name=name, dims=[1], data_type=TensorProto.FLOAT)
    tensor.data_location = TensorProto.EXTERNAL
    for key, value in {"location": location, **more}.items():
        tensor.external_data.add(key=key, value=str(value))
    return tensor


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "model/inner").mkdir(parents=True)
    for place in (tmp_path, folder, folder := folder.parent):
        (place / "w").write_bytes(np.float32(7).tobytes())
    (folder / "link").symlink_to(tmp_path / "w")
    (folder / "up").symlink_to(tmp_path)
    (tmp_path / "alias").symlink_to(folder)
    return folder


def load(folder, *tensors, as_node=False):
    constants = [helper.make_node("Constant", [], ["c"], value=tensors[0])] * as_node
    built = model([*constants, node("Add", "x c", "y")], [1])
    built.graph.initializer.extend(tensors[as_node:])
    (folder / "n.onnx").write_bytes(built.SerializeToString())
    return soundly.load_network(folder / "n.onnx")


@pytest.mark.parametrize("as_node", [False, True])
def test_only_its_own_folder_is_read(folder, as_node):
    for place, location in ((folder, "w"), (folder, "inner/w"), (folder.parent / "alias", "w")):
        assert load(place, outside(location), as_node=as_node).evaluate(np.ones(1)) == [8]
    for location in ("../w", "inner/../../w", folder.parent / "w", "link", "up/w", "../missing"):
        with pytest.raises(soundly.InputError, match="outside the model's folder"):
            load(folder, outside(location), as_node=as_node)


def test_the_model_cannot_name_another_folder(folder):
    (folder / "w").unlink()
    with pytest.raises(soundly.InputError, match="external weights"):
        load(folder, outside("w", basepath=folder.parent))


@pytest.mark.parametrize(
    "more", [{"offset": -1}, {"offset": 9}, {"length": 5}, {"length": "x"}, {"location": "a\0"}]
)
def test_bad_places(folder, more):
    with pytest.raises(soundly.InputError, match="external weights"):
        load(folder, outside(**{"location": "w"} | more))


def test_bytes_count_each_time_that_they_are_named(folder, monkeypatch):
    monkeypatch.setattr(onnx_file, "MAX_EXTERNAL_BYTES", 8)
    load(folder, outside("w"), outside("w", "d"))
    with pytest.raises(soundly.InputError, match="more than the limit"):
        load(folder, outside("w"), outside("w", "d"), outside("w", "e"))


def test_a_table_of_labels_is_read_like_any_tensor(folder, monkeypatch):
    monkeypatch.chdir(folder)
    picked = node("ArrayFeatureExtractor", "c best", "y", domain="ai.onnx.ml")
    built = model([node("ArgMax", "x", "best"), picked], [2])
    built.graph.initializer.append(outside("w"))
    with pytest.raises(soundly.InputError, match="'c': is stored in another file"):
        soundly.load_network(built)
    built.graph.initializer[0].data_location = TensorProto.DEFAULT
    with pytest.raises(soundly.InputError, match="'c': is damaged"):
        soundly.load_network(built)
