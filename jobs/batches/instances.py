"""Certifying a list of instances. This process reads and saves, and workers search and check."""

import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

from ...models.certificate import Certificate
from ...models.errors import InputError, located
from ...models.files import FilePath
from ...models.instances import NETWORK_FILE, Instance, read_instances
from ...models.network.graph import Network
from ...models.property.unsafe_set import Property
from ...models.property.vnnlib import parse_vnnlib, vnnlib_text
from ...models.run import Lost, Run, Task, deadline_after
from ...verify.verdict import Rejected, Verdict
from ..certify import Certification, decide, replayed
from ..inputs import load_network, load_problem
from ..threads import blas_threads
from .folder import Folder, begin, digest_of
from .results import ERROR, HEADER, Batch, Row, batch_of, names_of
from .spool import Scratch, Spool
from .workers import OUT_OF_MEMORY, InProcess, each

GRACE_SECONDS = 10
"""Past its timeout, a row's worker is taken to hang."""
_RECORDED = ("verdict", "reason", "seconds", "assumptions", "warnings")


@dataclass(frozen=True)
class _Question:
    row: Row
    text: str
    """The property's. Workers need no shared disk."""
    float32: bool
    timeout: float | None
    inputs: str
    """A digest of all that the verdict is about."""
    saved: Certificate | None


@lru_cache(16)
def _parsed(text: str) -> Property:
    return parse_vnnlib(text)


def _answer(network: Network, question: _Question, run: Run) -> Row | Lost:
    """On a worker. Whatever goes wrong is this row's alone."""
    start, row = time.monotonic(), question.row
    try:
        result, resumed = _result(network, question, run)
    except InputError as error:
        return replace(row, verdict=ERROR, reason=str(error))
    except MemoryError:
        raise
    except Exception as error:
        return Lost(f"this is a fault in soundly: {error!r}")
    return replace(
        row,
        verdict=str(result.verdict),
        reason=result.reason,
        seconds=round(time.monotonic() - start, 3),
        resumed=resumed,
        assumptions=result.assumptions,
        warnings=result.warnings,
        counterexample=result.counterexample,
        certificate=result.certificate,
    )


def _result(network: Network, question: _Question, run: Run) -> tuple[Certification, bool]:
    deadline = deadline_after(question.timeout)
    with located(question.row.inputs[1]):
        network, claim = load_problem(network, _parsed(question.text), question.float32)
    if question.saved:
        with suppress(Rejected):
            return replayed(question.saved, network, claim, run), True
        deadline = deadline_after(question.timeout)
    with blas_threads(network.weights):
        return decide(network, claim, replace(run, deadline=deadline)), False


def _place_of(network: Path) -> tuple[str, str]:
    """After a link, `..` leads elsewhere. A link to the file has its own external weights."""
    return os.path.realpath(network.parent), network.name


def _all_about(network: Network) -> list[str]:
    """Its digest leaves out its tail, its type and its shapes, which can change a row's answer."""
    rest = (field.name for field in fields(network) if field.name != "nodes")
    return [network.digest, *(repr(getattr(network, name)) for name in rest)]


class Listing:
    def __init__(
        self, float32: bool, reading: dict[str, Any], timeout: float | None, run: Run
    ) -> None:
        """`reading` has the options of `load_network`."""
        self._float32, self._reading, self._run = bool(float32), reading, run
        self._timeout, self._seed = timeout and float(timeout), int(run.seed)
        self._rows: list[Row] = []
        self._folder: Folder | None = None
        self._scratch, self._total = Scratch(), 0

    def certify(self, source: object, folder: FilePath | None) -> Batch:
        if not isinstance(source, str | os.PathLike) or NETWORK_FILE.search(os.fspath(source)):
            raise InputError("a network needs a property; only a list of instances stands alone")
        instances = read_instances(source)
        self._total = len(instances)
        self._folder = None if folder is None else begin(folder, [source], HEADER)
        with each(self._run.workers or InProcess(), self._tasks(instances)) as results:
            for ended in results:
                if ended:
                    self._receive(ended[0].argument, ended[1])
                self._show_progress()
        batch = batch_of(sorted(self._rows, key=lambda row: row.line), source)
        if folder is not None:
            batch.save(folder)
        return batch

    def _show_progress(self) -> None:
        subject = f"of {self._total:,} instances done"
        self._run.progress(lambda: len(self._rows) / self._total, subject)

    def _tasks(self, instances: list[Instance]) -> Iterator[Task]:
        """A network's rows go together, so that it is read once and sent to a worker once."""
        groups: dict[tuple[str, str], list[tuple[Instance, Row]]] = {}
        for instance, name in zip(instances, names_of(instances), strict=True):
            cells = instance.network, instance.property
            row = Row(instance.line, *cells, name)
            with self._faults([row]):
                row = replace(row, inputs=tuple(map(instance.path, cells)))
                groups.setdefault(_place_of(row.inputs[0]), []).append((instance, row))
        for group in groups.values():
            with self._faults([row for _, row in group]):
                network = load_network(group[0][1].inputs[0], **self._reading)
                for instance, row in group:
                    self._show_progress()
                    with self._faults([row]):
                        yield from self._task(network, instance, row)

    @contextmanager
    def _faults(self, rows: list[Row]) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            self._rows += [replace(row, verdict=ERROR, reason=str(error)) for row in rows]
        except MemoryError:
            self._rows += [replace(row, reason=OUT_OF_MEMORY) for row in rows]

    def _task(self, network: Network, instance: Instance, row: Row) -> Iterator[Task]:
        """None, if the folder has the answer."""
        timeout = min(filter(None, (instance.seconds(), self._timeout)), default=None)
        text, inputs, saved = vnnlib_text(row.inputs[1]), "", None
        if folder := self._folder:
            inputs = digest_of(_all_about(network), text, self._float32)
            facts = folder.facts(row.name, inputs)
            if facts and self._stands(facts, timeout):
                self._rows.append(self._resumed(row, facts, folder))
                return
            saved = folder.certificate(row.name)
        question = _Question(row, text, self._float32, timeout, inputs, saved)
        limit = timeout + GRACE_SECONDS if timeout and not saved else math.inf
        yield Task(_answer, network, question, Run(seed=self._seed), limit)

    def _stands(self, facts: dict[str, Any], timeout: float | None) -> bool:
        """A counterexample is always confirmed again, since that costs next to nothing."""
        if facts["verdict"] == Verdict.UNKNOWN:
            return (facts["timeout"], facts["seed"]) == (timeout, self._seed)
        return facts["verdict"] == Verdict.PROVED

    def _resumed(self, row: Row, facts: dict[str, Any], folder: Folder) -> Row:
        own = {name: facts[name] for name in _RECORDED}
        own |= {name: tuple(value) for name, value in own.items() if isinstance(value, list)}
        path = folder.certificate_path(row.name) if own["verdict"] == Verdict.PROVED else None
        return replace(row, **own, resumed=True, certificate=path)

    def _receive(self, question: _Question, row: Row | Lost) -> None:
        """A fault is not saved, so the next run tries that row again."""
        if isinstance(row, Lost):
            self._rows.append(replace(question.row, reason=str(row)))
            return
        certificate = row.certificate if isinstance(row.certificate, Certificate) else None
        if self._folder and row.verdict != ERROR:
            facts = {name: getattr(row, name) for name in ("network", "property", *_RECORDED)}
            facts |= {"timeout": question.timeout, "seed": self._seed}
            self._folder.put(row.name, question.inputs, facts, certificate)
            row = replace(row, certificate=certificate and self._folder.certificate_path(row.name))
        elif certificate:
            arrays = Spool(self._scratch, certificate.arrays)
            row = replace(row, certificate=replace(certificate, arrays=arrays))
        self._rows.append(row)
