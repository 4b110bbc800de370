"""Whatever a file holds, a reader gives a result or one located InputError."""

import gzip
import io
import struct
import zipfile
from random import Random

import numpy as np
import pytest
import scipy.io
import scipy.sparse
from fuzzing import damaged_bytes, damaged_text
from samples import BINARIES, LAYERS, TEXTS, saved

import soundly
from soundly import InputError
from soundly.models.array_files import read_mat

READERS = TEXTS | BINARIES
LONG = "9" * 5000


@pytest.mark.parametrize("name", READERS)
def test_damaged_files(name, tmp_path):
    sample, random, outcomes = READERS[name], Random(0), set()
    sample.result(tmp_path)
    for _ in range(40):
        if name in TEXTS:
            contents = damaged_text(sample.contents.encode(), random)
        else:
            contents = damaged_bytes(sample.contents, random)
        try:
            outcomes.add(repr(sample.result(tmp_path, contents)))
        except InputError as error:
            outcomes.add(message := str(error))
            assert message.startswith(str(tmp_path)) and "\n" not in message, contents
    assert len(outcomes) > 1


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("prism", "init 0", f"init {LONG}", r"x starts at 9+\.\.\., outside"),
        ("properties", 'R{"time"}', f"R{{{LONG}}}", r"no reward structure 9+\.\.\.$"),
        ("properties", '"time"', '"\0"', r"no reward structure '\\x00'"),
        ("properties", "k+1", LONG, "line 3|steps"),
        ("properties", "G x!=2", "G x!=!", "line 4, column 15: '!' is not understood"),
        ("vnnlib 2", "[1, 2]", f"[{'1,' * 32}2]", "line 2: expected a declaration"),
        ("tra", "3 3 4", f"3 {'3' * 400} 4", "line 2: has more than the limit"),
        ("toml", '"home" }', f"0x{LONG} }}", "more than 4,300 digits"),
        ("toml", "0.9", LONG, "more than 4,300 digits"),
        ("csv", "0.25,0,,", "0.25,0,,\nhome,go,home,1e-9999,0,,", r"to 1 \+ 1e-9999, not 1"),
        ("loop", "n.npz", r"n\u0000.npz", "cannot be read"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_findings(name, old, new, message, tmp_path):
    with pytest.raises(InputError, match=message):
        TEXTS[name].result(tmp_path, TEXTS[name].contents.replace(old, new))


def test_a_long_constant_in_a_query(tmp_path):
    (question,) = TEXTS["properties"].result(tmp_path, f"const k = {LONG};\nPmax=? [F x<k]")
    assert f"x < {LONG}" in question


@pytest.mark.parametrize("step", ["f{0} & f{0}", "(x>0 ? f{0} : false) = (x>=0 ? f{0} : false)"])
def test_formulas_are_not_written_out(step, tmp_path):
    """There would be 2⁶⁰ copies of the first."""
    formulas = "".join(f"formula f{k + 1} = {step.format(k)};\n" for k in range(60))
    (path := tmp_path / "m.prism").write_text(
        f"formula f0 = 1/x > 0 & x < 3;\n{formulas}".replace("1/x", "x" if "&" in step else "1/x")
        + "module m x : [1..3]; [] f60 & x<3 -> (x'=x+1); endmodule"
    )
    assert soundly.mdp.load_model(path).size == 3


def test_a_chain_of_inputs_gets_its_bounds_from_one_end(tmp_path):
    lines = [f"(declare-const X_{k} Real) (assert (>= X_{k} 0))" for k in range(3000)]
    lines += [f"(assert (<= X_{k} (+ X_{k + 1} 1)))" for k in range(2999)]
    (path := tmp_path / "p.vnnlib").write_text("\n".join([*lines, "(assert (<= X_2999 1))"]))
    (case,) = soundly.load_property(path).cases
    assert [limit for limit, _ in case.box.upper] == list(range(3000, 0, -1))


def test_long_runs_in_notes(tmp_path):
    """Each took quadratic time, here minutes."""
    runs = ["$" + "\\text{$}1" * 40_000, "$2/3=0.1$" + "$" * 100_000 + " a"]
    assert TEXTS["markdown"].result(tmp_path, "\n\n".join(runs)) == ["wrong"]


@pytest.mark.parametrize("options", [{}, {"do_compression": True}, {"format": "4"}])
def test_mat_files_are_read_as_scipy_wrote_them(options, tmp_path):
    arrays = {"a": np.arange(6.0).reshape(2, 3), "b": np.float32([[0.1]]), "c": np.int16([[-3, 4]])}
    scipy.io.savemat(path := tmp_path / "n.mat", arrays, **options)
    found = read_mat(path)
    assert {n: a.tolist() for n, a in found.items()} == {n: a.tolist() for n, a in arrays.items()}


def npy(shape, kind="<f8"):
    header = {"descr": kind, "fortran_order": False, "shape": shape}
    return saved(np.lib.format.write_array_header_1_0, header)


def npz(member, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(stream := io.BytesIO(), "w", method) as archive:
        archive.writestr("weights.npy", member)
    return stream.getvalue()


MAT = saved(scipy.io.savemat, LAYERS)
DOUBLES = struct.pack("<II", 9, 32)


@pytest.mark.parametrize(
    ("name", "contents", "message"),
    [
        # SciPy's reader ends its process on an unknown type.
        ("n.mat", MAT.replace(DOUBLES, struct.pack("<II", 99, 32)), "is damaged"),
        ("n.mat", MAT[:-1], "cut short"),
        ("n.mat", MAT[:124] + b"\0\2IM" + bytes(400), "-v7"),
        ("n.mat", saved(scipy.io.savemat, {"w1": 1j * np.eye(2)}), "'w1' is not a full matrix"),
        ("n.mat", saved(scipy.io.savemat, {"w1": scipy.sparse.eye(2)}), "'w1' is not a full"),
        ("n.npy", npy((10**12, 2)), "cut short"),
        ("n.npy", npy((10**12,), "<U0"), "damaged"),
        ("n.npz", npz(npy((10**12, 0, 0))), "expected W of shape"),
        ("n.npz", npz(saved(np.save, np.eye(2)), zipfile.ZIP_BZIP2), "neither stored nor deflated"),
        ("n.onnx.gz", gzip.compress(b"abc")[:-3], "cannot be read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_binary_findings(name, contents, message, tmp_path):
    (path := tmp_path / name).write_bytes(contents)
    with pytest.raises(InputError, match=f"{name}: .*{message}"):
        soundly.load_network(path)
