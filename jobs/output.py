"""Vetting a place for a certificate before the work starts, and not after it."""

import os
from collections.abc import Iterable
from pathlib import Path

from ..models.errors import InputError as InputError
from ..models.files import FilePath


def check_destination(path: FilePath | None, inputs: Iterable[FilePath]) -> None:
    if path is None:
        return
    if not os.path.isdir(Path(path).resolve().parent):
        raise InputError(f"{path}: cannot be written: its folder does not exist")
    if os.path.exists(path) and any(
        os.path.exists(i) and os.path.samefile(path, i) for i in inputs
    ):
        raise InputError(f"{path}: is one of the inputs; save the certificate under another name")
