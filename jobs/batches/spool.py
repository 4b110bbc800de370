"""Arrays that wait for a certificate, kept out of memory."""

import os
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, MutableMapping
from typing import Any, TypeVar

import numpy as np

from ...models.errors import InputError
from ...models.numbers import Array

IN_MEMORY = 1 << 21
K = TypeVar("K")


class Scratch:
    """Bytes in memory at first, and then in a file with no name, which ends with the process."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY)  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def append(self, data: bytes) -> int:
        try:
            with self._lock:
                start = self._file.seek(0, os.SEEK_END)
                self._file.write(data)
                self._file.flush()  # or a fork would hold a copy of the buffer
        except OSError as error:
            raise InputError(f"{tempfile.gettempdir()}: cannot be written: {error}") from None
        return start

    def read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)


class Spool(MutableMapping[K, Array]):
    """Flat arrays by name. Each look-up reads one."""

    def __init__(self, scratch: Scratch, arrays: Mapping[K, Array] | None = None) -> None:
        self._scratch = scratch
        self._places: dict[K, tuple[int, int, np.dtype]] = {}
        self.update(arrays or {})

    def __setitem__(self, key: K, array: Array) -> None:
        self._places[key] = self._scratch.append(array.tobytes()), array.nbytes, array.dtype

    def join(self, key: K, arrays: Iterable[Array], kind: np.dtype) -> None:
        """Store them end to end, as one."""
        start = self._scratch.append(b"")
        for array in arrays:
            self._scratch.append(array.astype(kind).tobytes())
        self._places[key] = start, self._scratch.append(b"") - start, kind

    def __getitem__(self, key: K) -> Array:
        start, size, kind = self._places[key]
        return np.frombuffer(self._scratch.read(start, size), kind)

    def __contains__(self, key: object) -> bool:
        return key in self._places

    def __delitem__(self, key: K) -> None:
        del self._places[key]

    def __iter__(self) -> Iterator[K]:
        return iter(self._places)

    def __len__(self) -> int:
        return len(self._places)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)
