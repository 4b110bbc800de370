"""Places for what a job writes. They are vetted before the work starts, and not after it."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..models.errors import InputError as InputError
from ..models.files import FilePath


def is_same_file(path: FilePath, other: FilePath) -> bool:
    return os.path.exists(path) and os.path.exists(other) and os.path.samefile(path, other)


def check_destination(path: FilePath | None, inputs: Iterable[FilePath]) -> None:
    if path is None:
        return
    if not os.path.isdir(Path(path).resolve().parent):
        raise InputError(f"{path}: cannot be written: its folder does not exist")
    if any(is_same_file(path, given) for given in inputs):
        raise InputError(f"{path}: is one of the inputs; save the certificate under another name")


def make_folder(folder: Path) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{folder}: cannot be made: {error.strerror}") from None
