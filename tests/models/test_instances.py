import pytest

from soundly import InputError
from soundly.models.instances import read_instances

SAME = {
    "plain": "a.onnx,p.vnnlib,1.5\nb.onnx,q.vnnlib,60",
    "windows": "\ufeffa.onnx, p.vnnlib, 1.5\r\n\r\n,,\r\nb.onnx,q.vnnlib,60\r\n",
    "semicolons": "Runs, May;;\nNet;Property;Timeout (s)\na.onnx;p.vnnlib;1,5\nb.onnx;q.vnnlib;60",
    "other order": "timeout_s,vnnlib,onnx,expected\n1.5,p.vnnlib,a.onnx,sat\n60,q.vnnlib,b.onnx,",
    "pandas": ",0,1,2\n0,a.onnx,p.vnnlib,1.5\n1,b.onnx,q.vnnlib,60.0",
    "remarks": "# c.onnx,r.vnnlib,1\na.onnx\tp.vnnlib\t1.5\n# more\nb.onnx\tq.vnnlib\t60",
}


def read(tmp_path, text):
    (tmp_path / "list.csv").write_bytes(text.encode())
    return read_instances(tmp_path / "list.csv")


@pytest.mark.parametrize("form", SAME)
def test_forms_of_one_list(tmp_path, form):
    found = [(i.network, i.property, i.seconds()) for i in read(tmp_path, SAME[form])]
    assert found == [("a.onnx", "p.vnnlib", 1.5), ("b.onnx", "q.vnnlib", 60)]


@pytest.mark.parametrize("first", ["a.onx,p.vnlib,5", "a.onnx,,5", "a.onnx,p,5"])
def test_a_first_row_with_a_slip_is_no_title(tmp_path, first):
    assert [i.line for i in read(tmp_path, f"{first}\nb.onnx,q.vnnlib,5")] == [1, 2]


def test_paths_are_from_the_lists_folder_and_may_be_packed(tmp_path):
    (tmp_path / "nets").mkdir()
    (tmp_path / "nets/a.onnx.gz").touch()
    (instance,) = read(tmp_path, "nets\\a.onnx,p.vnnlib")
    assert (instance.path(instance.network), instance.seconds()) == (
        tmp_path / "nets/a.onnx.gz",
        None,
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "not a list"),
        ("onnx,vnnlib,timeout\n", "no instances"),
        ("a.onnx p.vnnlib 5\n", "line 1: needs"),
        ('a.onnx,p.vnnlib,5\n"b.onnx,p.vnnlib,5\n', "line 2"),
    ],
)
def test_what_is_no_list(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "row", ["a.onnx;p.vnnlib;1.200", "a.onnx,p.vnnlib,0", "a.onnx,p.vnnlib,nan"]
)
def test_a_doubtful_timeout_is_that_rows_error(tmp_path, row):
    (instance,) = read(tmp_path, row)
    with pytest.raises(InputError, match="the timeout"):
        instance.seconds()
