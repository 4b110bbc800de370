"""The first line of every report, by which we know our own files."""

import hashlib
import os
import re
from contextlib import suppress

from ...models.files import FilePath

UNSEALED = "unsealed"
"""Ends a case's origin, until the page's hash takes its place."""
_MARKER = re.compile(rb"(?:\xef\xbb\xbf)?(?:<!doctype html>)?<!-- soundly report ?([!-~]*) -->")


def marker(origin: str) -> str:
    return f"<!-- {f'soundly report {origin}'.strip()} -->"


def opening_of(path: FilePath, size: int = 1 << 14) -> bytes:
    """Nothing unless it is a regular file: a pipe might never answer."""
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as stream:
            return stream.read(size)
    return b""


def origin_of(path: FilePath) -> str | None:
    """None unless the file is a report. Only a case's report has an origin that is not empty."""
    found = _MARKER.match(opening_of(path))
    return found and found[1].decode()


def _seal(page: str) -> str:
    """It shows up any edit, though it is no proof against a forger."""
    return hashlib.sha256(page.partition("\n")[2].rstrip().encode()).hexdigest()[:32]


def sealed(page: str) -> str:
    return page.replace(f";{UNSEALED} -->", f";{_seal(page)} -->", 1)


def unsealed(page: str) -> str:
    return re.sub(r"\A(.*;)[0-9a-f]{32}(?= -->\n)", rf"\g<1>{UNSEALED}", page)


def is_sealed(page: str) -> bool:
    return page.partition("\n")[0].endswith(f";{_seal(page)} -->")
