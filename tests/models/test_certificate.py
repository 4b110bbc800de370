import io
import json
import os
import zipfile

import numpy as np
import pytest

from soundly import InputError
from soundly.models import certificate as envelope
from soundly.models.certificate import Certificate, read_certificate

SAMPLE = Certificate("kind", {"a": 1}, {"network": "00"}, {"b": "1/3"}, {"c": np.arange(3)})
HEADER = {
    "format": "soundly certificate",
    "version": 1,
    "kind": "",
    "claim": {},
    "hashes": {},
    "body": {},
}


def test_round_trip(tmp_path):
    SAMPLE.save(tmp_path / "c")
    again = read_certificate(tmp_path / "c")
    assert again == SAMPLE and again.arrays["c"].tolist() == [0, 1, 2]


def test_a_failed_write_keeps_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(28, "No space left on device")

    (tmp_path / "c").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space"):
        SAMPLE.save(tmp_path / "c")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_member_cannot_be_unpacked_many_times(tmp_path):
    SAMPLE.save(tmp_path / "c")
    with zipfile.ZipFile(tmp_path / "c", "a") as archive:
        archive.writestr("c.npy", archive.read("c.npy"))
    with pytest.raises(InputError, match="one name"):
        read_certificate(tmp_path / "c")


def npy(array):
    np.save(stream := io.BytesIO(), array, allow_pickle=True)
    return stream.getvalue()


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"certificate.json": json.dumps(HEADER | {"version": 2})}, "version '2'"),
        ({"certificate.json": "[" * 100_000}, "certificate"),
        ({"a.npy": npy(np.array([print], object))}, "pickled objects"),
        ({"a.npy": npy(np.eye(2))}, "not a flat list of numbers"),
        ({"a.npy": npy(np.arange(9))[:-8]}, "not a well-formed"),
        ({"a.npy": bytes(2 << 20)}, "more than the limit"),
    ],
)
def test_refusals(members, message, tmp_path, monkeypatch):
    monkeypatch.setattr(envelope, "MAX_BYTES", 1 << 20)
    with zipfile.ZipFile(tmp_path / "c", "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in ({"certificate.json": json.dumps(HEADER)} | members).items():
            archive.writestr(name, contents)
    with pytest.raises(InputError, match=message):
        read_certificate(tmp_path / "c")
