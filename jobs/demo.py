"""The examples that ship with the package: one proof, and on request a tour of every command."""

import os
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from ..models.case import read_case
from ..models.errors import InputError
from ..models.files import FilePath, write_atomically
from .certify import Certification, certify
from .output import make_folder
from .reports.places import check_report, is_free

EXAMPLES = Path(__file__).parent.parent / "examples"
FOLDER, TOUR = EXAMPLES / "braking", EXAMPLES / "tour.toml"
STORY = (
    "A small network advises a car. Its inputs are the gap to the car ahead (X_0, in m), its own "
    "speed (X_1, in m/s) and that car's speed (X_2). It scores three actions, and the highest "
    "wins: cruise (Y_0), coast (Y_1) and brake (Y_2). Does it always brake when it is closing "
    "fast on a car nearby?"
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Demo(Certification):
    network: Path
    property: Path
    report: Path | None = None

    def _findings(self) -> dict[str, str]:
        files = f"{self.network}\n{self.property}"
        report = f"{self.report} has this and an example of every other command."
        rows = {"Question": STORY, "Files": files} | super()._findings()
        return rows | ({"Report": report} if self.report else {})


def demo(*, report: FilePath | None = None) -> Demo:
    """Prove that a small controller always brakes when it is closing fast on a car nearby.

    With `report`, also run an example of each command, and write their report there. Copies of
    the examples go beside it, with the certificates.
    """
    if report is not None:
        _tour(report := Path(report))
    network, property = FOLDER / "controller.onnx", FOLDER / "brakes_when_close.vnnlib"
    result = certify(network, property)
    return Demo(**vars(result), network=network, property=property, report=report)


def _copies(report: Path) -> dict[Path, bytes]:
    """By the place of its copy, each file that the tour needs. The case itself is first."""
    from .reports.deriving import files_of

    files = [TOUR, *(Path(f) for given in read_case(TOUR).requirements for f in files_of(given))]
    folder = report.with_name(f"{report.stem}-examples")
    return {folder / file.relative_to(EXAMPLES): file.read_bytes() for file in files}


def _in_the_way(copies: dict[Path, bytes]) -> list[Path]:
    return [
        path
        for path, data in copies.items()
        if os.path.lexists(path) and not (path.is_file() and path.read_bytes() == data)
    ]


def free_place() -> str:
    """soundly-demo/report.html, or soundly-demo-2/… if that would replace anything but our own."""
    names = (Path(f"soundly-demo{f'-{k}' * (k > 1)}", "report.html") for k in count(1))
    report = next(
        name
        for name in names
        if not os.path.lexists(name.parent)
        or (name.parent.is_dir() and is_free(name) and not _in_the_way(_copies(name)))
    )
    make_folder(report.parent)
    return str(report)


def _tour(report: Path) -> None:
    from .reports.case import run_case

    check_report(report, [])
    copies = _copies(report)
    if blocking := _in_the_way(copies):
        raise InputError(f"{blocking[0]}: is not the demo's own, so it is left as it is")
    for path, data in copies.items():
        make_folder(path.parent)
        write_atomically(path, data)
    run_case(next(iter(copies)), report, None, run_scripts=False, progress=False)
