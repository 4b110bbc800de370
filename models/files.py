"""Reading input files and writing output files."""

import bz2
import codecs
import gzip
import io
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
_NOT_TEXT = "line {}: is not UTF-8 text; save the file as UTF-8"


def past_limit(limit: int) -> InputError:
    size = f"{limit >> 20} MiB" if limit % (1 << 30) else f"{limit >> 30} GiB"
    return InputError(f"holds more than the limit of {size}")


def read_bytes(path: FilePath, limit: int) -> bytes:
    """The contents of a file, unpacked if it is named .gz, .xz or .bz2, up to `limit` bytes."""
    opener, contents = PACKERS.get(Path(path).suffix.lower(), open), io.BytesIO()
    try:
        size = os.path.getsize(path)
        with opener(path, "rb") as stream:
            while size <= limit and contents.write(stream.read(1 << 22)):
                size = contents.tell()
    except (OSError, EOFError, ValueError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"cannot be read: {getattr(error, 'strerror', None) or error}") from None
    if size > limit:
        raise past_limit(limit)
    return contents.getvalue()


def read_undecoded(path: FilePath, limit: int) -> bytes:
    """A text file's bytes, for a format whose own words are all ASCII."""
    data = read_bytes(path, limit).removeprefix(codecs.BOM_UTF8)
    if b"\0" in data[:8]:  # as in UTF-16, or a workbook
        raise InputError(_NOT_TEXT.format(1))
    return data


def read_text(path: FilePath, limit: int) -> str:
    try:
        return read_undecoded(path, limit).decode()
    except UnicodeDecodeError as error:
        raise InputError(_NOT_TEXT.format(error.object.count(b"\n", 0, error.start) + 1)) from None


def with_newlines(text: str) -> str:
    """Each line ends with \\n, however it was saved."""
    return text.replace("\r\n", "\n").replace("\r", "\n")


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
