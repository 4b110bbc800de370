"""Each limit of docs/limits.md on a reader: the last input that passes, and the first that fails.

Limits that would take seconds or gigabytes to reach are lowered.
"""

import bz2
import gzip
import lzma

import numpy as np
import pytest
import scipy.io
from builders import model, node, vnnlib_text
from samples import BINARIES, CSV, TEXTS, saved

import soundly
from soundly import InputError
from soundly.models import array_files
from soundly.models.files import read_bytes

READERS = TEXTS | BINARIES
MODULE = "module m x : [0..1]; [] true -> (x'=1); endmodule\n"


def numbered(text, count):
    return "".join(text.replace("#", str(k)) for k in range(count))


def asserting(*conditions, inputs=1):
    return vnnlib_text([(0, 1)] * inputs, *conditions)


def drn(states, rewards=0):
    head = (
        f"@type: DTMC\n@reward_models\n{numbered('r# ', rewards)}\n@nr_states\n{states}\n@model\n"
    )
    return head + numbered("state # init l#\naction 0\n0 : 1\n", states)


def constants(count):
    nodes = [node("ConstantOfShape", "s", f"c{k}") for k in range(count)]
    nodes.append(node("Sum", "x" + numbered(" c#", count), "y"))
    return model(nodes, [10], s=np.array([10])).SerializeToString()


CASES = {
    "brackets": ("vnnlib", 3998, lambda n: asserting(f"(< Y_0 {'(- ' * n}1{')' * n})"), "4,000"),
    "negations": (
        "vnnlib",
        9,
        lambda n: asserting(f"{'(not ' * n}(and{numbered(' (< Y_0 #)', 10)}){')' * n}"),
        "write them flat",
    ),
    "long comparisons": (
        "vnnlib",
        15,
        lambda n: asserting(
            f"(< (+{numbered(' X_#', 9)}) Y_0)", f"(or{numbered(' (< Y_0 #)', n)})", inputs=9
        ),
        "comparisons",
    ),
    "keys": ("toml", 98, lambda n: f"[states.a]\n{'a.' * n}a = 1", "more than 100 deep"),
    "integers": ("toml", 4300, lambda n: f"states.a.b = {{to='a', reward={'9' * n}}}", "4,300"),
    "costs": (
        "toml",
        9,
        lambda n: "[states.a]\n" + numbered("a# = {to='a', cost={c#=1}}\n", n),
        "10 rewards and costs",
    ),
    "decimals": (
        "csv",
        20_000,
        lambda n: CSV.replace("1.5", "." + "1" * (n - 1)),
        "too many digits",
    ),
    "titles": ("csv", 49, lambda n: "title\n\n" * n + CSV, "no header"),
    "header": ("csv", 99, lambda n: "state,action,next".ljust(n, ",") + "\na,b,a", "100 char"),
    "cells": ("csv", 33, lambda n: "state,action,next\na,b,a" + "\na" * (n - 1), "100 cells"),
    "rewards": ("drn", 10, lambda n: drn(1, n), "10 rewards and costs"),
    "labels": ("drn", 9, drn, "11 labels and 10 states"),
    "program's labels": (
        "prism",
        50,
        lambda n: MODULE + numbered('label "l#" = true;', n),
        "51 labels and 2 states",
    ),
    "statements": ("properties", 20, lambda n: numbered("const c# = 1;", n), "20 statements"),
    "points": ("point", 20, lambda n: "1," * n, "20 numbers"),
    "constants": ("onnx", 10, constants, "constants are past the limit"),
    "weights": ("npz", 100, lambda n: saved(np.savez, np.ones((1, n), np.int8)), "100 weights"),
}
LOWERED = {
    "property.vnnlib.MAX_WORK": 780,
    "property.normal_form.MAX_ENTRIES": 110,
    "mdp.building.MAX_AMOUNTS": 10,
    "mdp.model.MAX_MARKS": 100,
    "delimited.MAX_HEADER": 100,
    "delimited.MAX_CELLS": 100,
    "prism.properties.MAX_STATEMENTS": 20,
    "points.MAX_TENSOR_SIZE": 20,
    "network.onnx_file.MAX_WEIGHTS": 100,
    "network.arrays.MAX_WEIGHTS": 100,
}


@pytest.mark.parametrize("case", CASES)
def test_either_side_of_a_limit(case, tmp_path, monkeypatch):
    for name, value in LOWERED.items():
        monkeypatch.setattr(f"soundly.models.{name}", value)
    reader, most, make, message = CASES[case]
    try:
        READERS[reader].result(tmp_path, make(most))
    except InputError as error:  # No model is nested so deep, but it is read.
        assert case == "keys" and "the key 'a' is not one of" in str(error)
    with pytest.raises(InputError, match=message):
        READERS[reader].result(tmp_path, make(most + 1))


def test_a_table_of_a_thousand_conditions(tmp_path):
    def program(count):
        return MODULE + f'label "a" = ({numbered("x=# ? 1/(x+1) : ", count)}0) < 1;'

    (path := tmp_path / "m.prism").write_text(program(1000))
    assert soundly.mdp.load_model(path).labels["a"].tolist() == [False, True]
    path.write_text(MODULE + f'label "a" = {"!" * 6000}true;')
    with pytest.raises(InputError, match="nested too deeply"):
        soundly.mdp.load_model(path)


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [("", bytes), (".gz", gzip.compress), (".xz", lzma.compress), (".bz2", bz2.compress)],
)
def test_a_file_counts_as_unpacked(suffix, pack, tmp_path):
    (path := tmp_path / f"zeros{suffix}").write_bytes(pack(bytes(1 << 20)))
    assert read_bytes(path, 1 << 20) == bytes(1 << 20)
    path.write_bytes(path.read_bytes() + pack(b"\0"))
    with pytest.raises(InputError, match="more than the limit of 1 MiB"):
        read_bytes(path, 1 << 20)


@pytest.mark.parametrize("name", ["npz", "mat"])
def test_arrays_count_together_as_unpacked(name, tmp_path, monkeypatch):
    def packed(size):
        arrays = {"w1": np.zeros((size, 1)), "w2": np.zeros((1, size))}
        if name == "npz":
            return saved(np.savez_compressed, **arrays)
        return saved(scipy.io.savemat, arrays, do_compression=True)

    monkeypatch.setattr(array_files, "MAX_BYTES", 1 << 20)
    BINARIES[name].result(tmp_path, packed(65_500))
    with pytest.raises(InputError, match="more than the limit of 1 MiB"):
        BINARIES[name].result(tmp_path, packed(65_537))
