"""Reading input files and writing output files."""

import bz2
import gzip
import lzma
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from .errors import InputError

FilePath = str | os.PathLike[str]
PACKERS = {".gz": gzip.open, ".xz": lzma.open, ".bz2": bz2.open}


def read_bytes(path: FilePath, limit: int) -> bytes:
    """The contents of a file, unpacked if it is named .gz, .xz or .bz2, up to `limit` bytes."""
    opener = PACKERS.get(Path(path).suffix.lower(), open)
    pieces: list[bytes] = []
    size = 0
    try:
        with opener(path, "rb") as stream:
            while size <= limit and (piece := stream.read(1 << 22)):
                pieces.append(piece)
                size += len(piece)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None
    if size > limit:
        raise InputError(f"holds more than the limit of {limit >> 20} MiB")
    return b"".join(pieces)


def read_text(path: FilePath, limit: int) -> str:
    try:
        return read_bytes(path, limit).decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"line {line}: is not UTF-8 text; save the file as UTF-8") from None


def write_atomically(path: FilePath, data: bytes) -> None:
    with replacing(path) as stream:
        stream.write(data)


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """Afterwards the file holds all that was written, or is as it was."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{path}: cannot be written: it is not a regular file")
    draft = target.with_name(f".{os.urandom(8).hex()}.partial")
    try:
        with open(draft, "xb") as stream:
            try:
                yield stream
                stream.flush()
                os.fsync(stream.fileno())
                stream.close()
                draft.replace(target)
            finally:
                draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}") from None
