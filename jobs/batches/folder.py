"""Results on disk, each saved as it finishes: NAME.cert, and then the record NAME.json.

A record's seal says that this installation's checker made or accepted this very file, for these
inputs. A copy of the file has another seal, so what comes from elsewhere is checked again.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any

from ...models.certificate import Certificate, read_certificate
from ...models.delimited import write_table
from ...models.errors import InputError
from ...models.files import FilePath, read_bytes, write_atomically
from ...report.pages.marker import opening_of
from ..output import check_destination

SUMMARY, ROBUSTNESS_FILE, PARTS = "summary.csv", "robustness.cert", "parts"
MAX_RECORD_BYTES = 1 << 26


def digest_of(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


@cache
def _installation() -> str:
    """It changes with any file that a verdict rests on."""
    root = Path(__file__).parents[2]
    files = (file for part in ("models", "verify", "jobs") for file in root.glob(f"{part}/**/*.py"))
    return digest_of(sorted((status.st_size, status.st_mtime_ns) for status in map(os.stat, files)))


def is_users_file(summary: Path, header: Sequence[str]) -> bool:
    """Whether something stands there that is not a summary with this header."""
    first_line = opening_of(summary).partition(b"\n")[0].rstrip()
    return os.path.lexists(summary) and first_line != ",".join(header).encode()


def _not_ours(path: Path) -> InputError:
    return InputError(
        f"{path}: is not from an earlier run of this kind, so it is left as it is; "
        "move it, or choose another folder"
    )


class Folder:
    def __init__(self, path: FilePath) -> None:
        self.path = Path(path)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(f"{path}: cannot be made a folder: {error.strerror}") from None

    def certificate_path(self, name: str) -> Path:
        return self.path / f"{name}.cert"

    def put(
        self, name: str, inputs: str, facts: dict[str, Any], certificate: Certificate | None
    ) -> None:
        """`inputs` is a digest of everything that the result is about."""
        if certificate:
            certificate.save(self.certificate_path(name))
        else:
            self.remove(self.certificate_path(name).name)
        record = facts | {"seal": self._seal(name, inputs, facts)}
        write_atomically(self.path / f"{name}.json", json.dumps(record, indent=1).encode())

    def facts(self, name: str, inputs: str) -> dict[str, Any] | None:
        """Those that were put, if the seal holds."""
        with suppress(AttributeError, KeyError, RecursionError, TypeError, ValueError):
            facts = json.loads(read_bytes(self.path / f"{name}.json", MAX_RECORD_BYTES))
            if facts.pop("seal") == self._seal(name, inputs, facts):
                return facts
        return None

    def certificate(self, name: str) -> Certificate | None:
        with suppress(InputError):
            return read_certificate(self.certificate_path(name))
        return None

    def _seal(self, name: str, inputs: str, facts: dict[str, Any]) -> str:
        identity = None
        with suppress(OSError), self.certificate_path(name).open("rb") as stream:
            status = os.fstat(stream.fileno())
            contents = hashlib.file_digest(stream, "sha256").hexdigest()
            identity = status.st_ino, status.st_ctime_ns, contents
        return digest_of(_installation(), inputs, facts, identity)

    def remove(self, file: str) -> None:
        try:
            (self.path / file).unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"{self.path / file}: cannot be replaced: {error.strerror}") from None

    def withdraw_summary(self, header: Sequence[str]) -> None:
        """One stands only for a run that has ended."""
        path = self.path / SUMMARY
        if is_users_file(path, header):
            raise _not_ours(path)
        self.remove(SUMMARY)

    def summarise(self, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
        self.withdraw_summary(header)
        write_table(self.path / SUMMARY, chain([header], rows))

    def parts(self) -> "Folder":
        """A data set's. A certificate with none beside it is one that the user saved."""
        whole, parts = self.path / ROBUSTNESS_FILE, self.path / PARTS
        if os.path.lexists(whole) and not parts.is_dir():
            raise _not_ours(whole)
        return Folder(parts)


def begin(path: FilePath, inputs: Iterable[object], header: Sequence[str]) -> Folder:
    """For a run that is starting, whose summary will have this header."""
    folder = Folder(path)
    check_destination(folder.path / SUMMARY, [i for i in inputs if isinstance(i, str | Path)])
    folder.withdraw_summary(header)
    return folder
