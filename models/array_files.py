"""Arrays from NumPy's .npy and .npz, and MATLAB's .mat files. Names are read in lower case."""

import io
import math
import shutil
import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from .errors import InputError, bare_excerpt, excerpt
from .files import FilePath, past_limit, read_bytes
from .mat_file import variables
from .numbers import Array

MAX_BYTES = 1 << 31


@contextmanager
def _expecting(kind: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as error:  # ZIP, zlib, NumPy and SciPy each have errors of their own
        raise InputError(f"is not {kind}, or is damaged ({bare_excerpt(error, 100)})") from None


def read_archive(path: FilePath, limit: int) -> zipfile.ZipFile:
    """A ZIP file that unpacks to at most `limit` bytes, if `member_bytes` reads it."""
    archive = zipfile.ZipFile(io.BytesIO(data := read_bytes(path, limit)))
    members = archive.infolist()
    # The other methods unpack all that they are given at once.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise zipfile.BadZipFile("a member is neither stored nor deflated")
    if len(set(archive.namelist())) != len(members):
        raise zipfile.BadZipFile("two members have one name")
    if sum(member.compress_size for member in members) > len(data):
        raise zipfile.BadZipFile("its members overlap")
    if sum(member.file_size for member in members) > limit:
        raise past_limit(limit)
    return archive


def member_bytes(archive: zipfile.ZipFile, name: str) -> bytes:
    """In pieces, as one read would unpack all that there is before it looks at the stated size."""
    with archive.open(name) as stream:
        shutil.copyfileobj(stream, contents := io.BytesIO(), 1 << 22)
    return contents.getvalue()


def parse_npy(data: bytes) -> Array:
    """A view of the data. np.load would first allocate whatever size the header claims."""
    npy, stream = np.lib.format, io.BytesIO(data)
    is_first = npy.read_magic(stream) == (1, 0)
    try:
        header = (npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0)(stream)
    except Exception:  # its tokeniser has errors of its own
        raise ValueError("an array's header cannot be read") from None
    shape, is_fortran, dtype = header
    if dtype.hasobject:
        raise ValueError("an array holds pickled objects, not numbers")
    if (count := math.prod(shape)) * dtype.itemsize > len(data) or min(shape, default=0) < 0:
        raise ValueError("an array is cut short")
    values = np.frombuffer(data, dtype, count, stream.tell())
    # With no entries, it could still claim any number of rows.
    return values.reshape(shape, order="F" if is_fortran else "C") if count else values


def _by_name(arrays: Iterable[tuple[str, Array]]) -> dict[str, Array]:
    named: dict[str, Array] = {}
    for name, array in arrays:
        if name.lower() in named:
            raise InputError(f"two arrays are named {excerpt(name)}, letter case aside")
        named[name.lower()] = np.asarray(array) if array.size else np.zeros(0, array.dtype)
    return named


def read_npz(path: FilePath) -> dict[str, Array]:
    with _expecting("an .npz file of numbers"), read_archive(path, MAX_BYTES) as archive:
        return _by_name(
            (name.removesuffix(".npy"), parse_npy(member_bytes(archive, name)))
            for name in archive.namelist()
            if name.endswith(".npy") and not name.startswith("__MACOSX/")
        )


def read_npy(path: FilePath) -> Array:
    with _expecting("an .npy file of numbers"):
        return parse_npy(read_bytes(path, MAX_BYTES))


def read_mat(path: FilePath) -> dict[str, Array]:
    data = read_bytes(path, MAX_BYTES)
    with _expecting("a .mat file of version 7 or earlier"):
        if b"\0" not in data[:4]:
            return _by_name(each for each in variables(data, MAX_BYTES) if each[0])
        from scipy.io import loadmat  # Version 4 is never packed, and SciPy reads it in Python.

        with warnings.catch_warnings(action="error"):
            return _by_name(loadmat(io.BytesIO(data), spmatrix=False).items())
