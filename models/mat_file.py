"""MATLAB's files of versions 5 to 7, as far as they hold real matrices and cell arrays of them.

SciPy's reader of these versions unpacks with no limit, and a damaged file can crash its process.
The layout is that of MathWorks' "MAT-File Format", chapter 1.
"""

import math
import struct
import zlib
from collections.abc import Iterator

import numpy as np

from .errors import InputError, excerpt, located
from .files import past_limit
from .numbers import Array

_HEADER_BYTES = 128
_ORDERS = {b"\0\1IM": "<", b"\1\0MI": ">"}
_MATRIX, _COMPRESSED = 14, 15
_TYPES: dict[int, str] = dict(zip((1, 2, 3, 4, 5, 6, 7, 9, 12, 13), "bBhHiIfdqQ", strict=True))
_CELL, _NUMERIC, _COMPLEX = 1, range(6, 16), 0x800


def variables(data: bytes, limit: int) -> Iterator[tuple[str, Array]]:
    """Damage may also raise an error of struct, zlib or NumPy."""
    if not (order := _ORDERS.get(data[_HEADER_BYTES - 4 : _HEADER_BYTES])):
        raise ValueError("save it with -v7")
    room = limit
    for kind, contents in _elements(memoryview(data)[_HEADER_BYTES:], order):
        if kind == _COMPRESSED:
            unpacked = (unpacker := zlib.decompressobj()).decompress(contents, room + 1)
            if (room := room - len(unpacked)) < 0:
                raise past_limit(limit)
            if not unpacker.eof:
                raise ValueError("it is cut short")
            ((kind, contents),) = _elements(memoryview(unpacked), order)
        yield _matrix(kind, contents, order, is_entry=False)


def _elements(data: memoryview, order: str) -> Iterator[tuple[int, memoryview]]:
    while data:
        kind, size = struct.unpack_from(f"{order}II", data)
        # Up to four bytes share their tag's eight.
        start, kind, size = (4, kind & 0xFFFF, kind >> 16) if kind >> 16 else (8, kind, size)
        if (end := start + size) > len(data):
            raise ValueError("it is cut short")
        yield kind, data[start:end]
        data = data[end if kind == _COMPRESSED else end + -end % 8 :]


def _matrix(kind: int, data: memoryview, order: str, is_entry: bool) -> tuple[str, Array]:
    if kind != _MATRIX:
        raise ValueError("expected a matrix")
    if not data:
        return "", np.zeros(0)
    parts = _elements(data, order)
    flags, sizes, letters = [next(parts)[1] for _ in range(3)]
    (flags,), name = struct.unpack_from(f"{order}I", flags), str(letters, "latin-1")
    if flags & 0xFF == _CELL and not is_entry:
        with located(excerpt(name)):
            entries = (_matrix(*part, order, is_entry=True)[1] for part in parts)
            values = np.fromiter(entries, object)
    elif flags & 0xFF in _NUMERIC and not flags & _COMPLEX:
        kind, contents = next(parts)
        values = np.frombuffer(contents, order + _TYPES[kind])
    else:
        which = "an entry" if is_entry else excerpt(name)
        raise InputError(f"{which} is not a full matrix of real numbers")
    shape = np.frombuffer(sizes, f"{order}i").tolist()
    if len(shape) > 64 or math.prod(shape) != values.size:
        raise ValueError("a matrix does not have its stated size")
    return name, values.reshape(shape, order="F") if values.size else values
