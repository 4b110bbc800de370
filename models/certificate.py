"""The envelope that every certificate shares. Its format is in docs/certificates.md."""

import io
import json
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .array_files import member_bytes, parse_npy, read_archive
from .errors import InputError, bare_excerpt, excerpt, located
from .files import FilePath, replacing
from .numbers import Array

FORMAT = "soundly certificate"
VERSION = 1
PROOF, COUNTEREXAMPLE, RANGES, ROBUSTNESS, LIPSCHITZ, MDP_ANSWER, POLICY, LOOP = KINDS = (
    "network proof",
    "network counterexample",
    "network ranges",
    "network robustness",
    "lipschitz bound",
    "mdp answer",
    "policy answer",
    "loop answer",
)
MAX_BYTES = 1 << 30
MAX_HEADER_BYTES = 1 << 27
MAX_ENTRIES = 1 << 27
_HEADER = "certificate.json"


@dataclass(frozen=True)
class Certificate:
    """Evidence for a claim about the inputs with these hashes. Data only, and untrusted."""

    kind: str
    claim: Mapping[str, Any]
    hashes: Mapping[str, str]
    body: Mapping[str, Any] = field(repr=False)
    arrays: Mapping[str, Array] = field(default_factory=dict, repr=False, compare=False)

    def save(self, path: FilePath) -> None:
        header = {"format": FORMAT, "version": VERSION, "kind": self.kind}
        header |= {"claim": dict(self.claim), "hashes": dict(self.hashes), "body": dict(self.body)}
        text = json.dumps(header, allow_nan=False).encode()
        if len(text) > MAX_HEADER_BYTES:
            raise InputError(f"{path}: not written: it is past the limit of 128 MiB of JSON")
        with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
            # A bare ZipInfo has a fixed date, so equal certificates are equal files.
            archive.writestr(zipfile.ZipInfo(_HEADER), text, zipfile.ZIP_DEFLATED, 1)
            for name in self.arrays:  # one at a time, as a data set's are read from disk
                np.save(stream := io.BytesIO(), self.arrays[name], allow_pickle=False)
                member = zipfile.ZipInfo(f"{name}.npy")
                archive.writestr(member, stream.getbuffer(), zipfile.ZIP_DEFLATED, 1)


def read_certificate(path: FilePath) -> Certificate:
    with located(path):
        try:
            with read_archive(path, MAX_BYTES) as archive:
                return _unpack(archive)
        except InputError:
            raise
        except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError) as error:
            raise InputError(
                f"is not a certificate, or is damaged ({bare_excerpt(error, 80)})"
            ) from None
        except (KeyError, OverflowError, TypeError, ValueError) as error:
            raise InputError(
                f"is not a well-formed certificate ({bare_excerpt(error, 80)})"
            ) from None


def _unpack(archive: zipfile.ZipFile) -> Certificate:
    if archive.getinfo(_HEADER).file_size > MAX_HEADER_BYTES:
        raise InputError(f"holds more than the limit of {MAX_HEADER_BYTES >> 20} MiB of JSON")
    header = json.loads(member_bytes(archive, _HEADER))
    if header["format"] != FORMAT:
        raise ValueError("its format is not ours")
    if header["version"] != VERSION:
        raise InputError(
            f"has format version {excerpt(header['version'])}; this release reads version {VERSION}"
        )
    claim, hashes, body = [dict(header[name]) for name in ("claim", "hashes", "body")]
    names = [name for name in archive.namelist() if name.endswith(".npy")]
    arrays = {name.removesuffix(".npy"): parse_npy(member_bytes(archive, name)) for name in names}
    if any(array.ndim != 1 or array.dtype.kind not in "if" for array in arrays.values()):
        raise ValueError("an array is not a flat list of numbers")
    # Shares stay single bytes, where a checker widens every other number to eight.
    if sum(len(a) for name, a in arrays.items() if not name.endswith("shares")) > MAX_ENTRIES:
        raise InputError(f"holds more than the limit of {MAX_ENTRIES:,} numbers")
    return Certificate(str(header["kind"]), claim, hashes, body, arrays)
