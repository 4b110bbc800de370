"""Where a report and its certificate go, and how a report names files."""

import hashlib
import os
import zipfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote, unquote_to_bytes

from ...models.errors import InputError
from ...models.files import FilePath
from ...report.pages.content import Input
from ...report.pages.marker import UNSEALED, origin_of
from ..output import check_destination, is_same_file

SUFFIXES = {".html": "html", ".htm": "html", ".md": "markdown", ".markdown": "markdown"}


def format_of(report: FilePath) -> str:
    if (kind := SUFFIXES.get(Path(report).suffix.lower())) is None:
        raise InputError(f"{report}: a report's name ends in .html or .md")
    return kind


def _has_content(path: FilePath) -> bool:
    return os.path.isfile(path) and os.path.getsize(path) > 0


def check_apart(path: FilePath, others: Iterable[FilePath]) -> None:
    check_destination(path, [])
    if os.path.exists(path) and not os.path.isfile(path):
        raise InputError(f"{path}: cannot be written: it is not a regular file")
    for other in others:
        if is_same_file(path, other) or os.path.realpath(path) == os.path.realpath(other):
            raise InputError(
                f"{path}: is one of the inputs, or another output; give it a name of its own"
            )


def check_report(report: FilePath, others: Iterable[FilePath]) -> None:
    """Only a report of ours is replaced."""
    format_of(report)
    check_apart(report, others)
    if not is_free(report):
        raise InputError(f"{report}: is not a report, so it is left as it is")


def is_free(report: FilePath) -> bool:
    return not _has_content(report) or origin_of(report) is not None


def check_unasked(certificate: Path, others: Iterable[FilePath]) -> Path:
    """For a name that we chose. It may take the place of an older certificate, and nothing else."""
    check_apart(certificate, others)
    if _has_content(certificate):
        try:
            with zipfile.ZipFile(certificate) as archive:
                archive.getinfo("certificate.json")
        except (OSError, KeyError, zipfile.BadZipFile):
            raise InputError(
                f"{certificate}: is not a certificate, so it is left as it is"
            ) from None
    return certificate


def check_folder(folder: Path, others: Iterable[FilePath]) -> None:
    """For a list's certificates and summary. They may take the place only of their own kind."""
    from ..batches.folder import SUMMARY, is_users_file
    from ..batches.results import HEADER

    if not os.path.isdir(folder):
        if os.path.lexists(folder):
            raise InputError(f"{folder}: is not a folder, so the certificates cannot go there")
        return
    others, summary = list(others), folder / SUMMARY
    for path in folder.glob("*.cert"):
        check_unasked(path, [])
    check_apart(summary, others)
    if is_users_file(summary, HEADER):
        raise InputError(f"{summary}: is not a summary of ours, so it is left as it is")


def pages_in(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.suffix.lower() in SUFFIXES)


def origin_for(report: Path, case: Path, certificates: Path) -> str:
    places = (os.fsencode(seen_from(report.parent, place)) for place in (case, certificates))
    return ";".join([*(quote(place).replace("--", "-%2D") for place in places), UNSEALED])


def places_named_by(report: Path) -> list[Path] | None:
    """Its case's file and its certificates' folder, if it is the report of a case."""
    parts = (origin_of(report) or "").split(";")
    if len(parts) != 3 or "%00" in "".join(parts):
        return None
    return [report.parent / os.fsdecode(unquote_to_bytes(part)) for part in parts[:2]]


def folder_beside(report: Path) -> Path:
    """For several certificates."""
    return report.with_name(f"{report.stem}-certificates")


def seen_from(folder: Path, path: FilePath) -> str:
    """As a command that runs in the folder would name it."""
    whole = Path(path).absolute()
    real = os.path.realpath
    whole = Path(real(whole)) if whole.name == ".." else Path(real(whole.parent), whole.name)
    try:
        name = Path(os.path.relpath(whole, real(folder))).as_posix()
    except ValueError:  # on another drive
        name = whole.as_posix()
    return f"./{name}" if name.startswith("-") else name


def hashed(folder: Path, path: FilePath) -> Input:
    name = seen_from(folder, path)
    if os.path.isfile(path):
        with suppress(OSError), open(path, "rb") as stream:
            return Input(name, hashlib.file_digest(stream, "sha256").hexdigest())
    return Input(f"{name} (cannot be read)", "")
