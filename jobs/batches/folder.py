"""Results on disk, each saved as it finishes: NAME.cert, and then the record NAME.json.

A record's seal says that this installation's checker made or accepted this very file, for these
inputs. A copy of the file has another seal, so what comes from elsewhere is checked again.
"""

import hashlib
import json
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...models.certificate import Certificate, read_certificate
from ...models.delimited import write_table
from ...models.errors import InputError
from ...models.files import FilePath, read_bytes, write_atomically
from ..output import check_destination

SUMMARY, ROBUSTNESS_FILE = "summary.csv", "robustness.cert"
MAX_RECORD_BYTES = 1 << 26


def digest_of(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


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
        return digest_of(os.stat(__file__).st_mtime_ns, inputs, facts, identity)

    def remove(self, file: str) -> None:
        try:
            (self.path / file).unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"{self.path / file}: cannot be replaced: {error.strerror}") from None

    def summarise(self, rows: Iterable[Sequence[str]]) -> None:
        write_table(self.path / SUMMARY, rows)


def begin(path: FilePath, inputs: Iterable[object]) -> Folder:
    """For a run that is starting. A summary stands only for one that has ended."""
    folder = Folder(path)
    check_destination(folder.path / SUMMARY, [i for i in inputs if isinstance(i, str | Path)])
    folder.remove(SUMMARY)
    return folder
