"""The first line of every report, by which we know our own files."""

import re
from contextlib import suppress

from ...models.files import FilePath

_MARKER = re.compile(rb"(?:\xef\xbb\xbf)?(?:<!doctype html>)?<!-- soundly report ?([!-~]*) -->")


def marker(origin: str) -> str:
    return f"<!-- {f'soundly report {origin}'.strip()} -->"


def origin_of(path: FilePath) -> str | None:
    """None unless the file is a report. Only a case's report has an origin that is not empty."""
    with suppress(OSError), open(path, "rb") as stream:
        found = _MARKER.match(stream.read(1 << 14))
        return found and found[1].decode()
    return None
