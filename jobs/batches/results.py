"""What `certify` returns for a list of instances."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ...models.certificate import Certificate, read_certificate
from ...models.files import FilePath
from ...models.instances import Instance
from ...report.batches import counts_words, share_words, table_html, table_text
from ...verify.verdict import Verdict
from ..result import Result
from .folder import begin, digest_of

if TYPE_CHECKING:
    from ..certify import Counterexample

ERROR = "error"
COLUMNS = ("line", "network", "property", "verdict", "seconds", "reason")
HEADER = (*COLUMNS, "certificate")


@dataclass(frozen=True)
class Row:
    line: int
    network: str
    property: str
    """As the list has them."""
    name: str
    """Of its files in a folder of results."""
    verdict: str = "unknown"
    """"proved", "violated", "unknown", or "error" for bad input."""
    reason: str = ""
    seconds: float = 0.0
    resumed: bool = False
    """Whether it was found in the folder, and not searched for again."""
    inputs: tuple[Path, ...] = ()
    """The files of the network and the property."""
    assumptions: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    counterexample: "Counterexample | None" = None
    certificate: Certificate | Path | None = field(default=None, repr=False)
    """Its path, if it was saved in a folder. `recheck` takes either."""

    def to_json(self) -> dict[str, Any]:
        is_decided = self.verdict in (Verdict.PROVED, Verdict.VIOLATED)
        return {name: getattr(self, name) for name in (*COLUMNS, "resumed")} | {
            "error": None if is_decided else self.reason,
            "warnings": list(self.warnings),
            "counterexample": self.counterexample and self.counterexample.to_json(),
            "certificate": str(self.certificate) if isinstance(self.certificate, Path) else None,
        }


def names_of(instances: Sequence[Instance]) -> list[str]:
    """They do not depend on the order of the rows, and are safe on any file system."""
    seen: Counter[tuple[str, str]] = Counter()
    names = []
    for instance in instances:
        seen[cells := (instance.network, instance.property)] += 1
        files = (re.split(r"[/\\]", cell)[-1].removesuffix(".gz") for cell in cells)
        stems = (re.sub(r"[^\w.]+", "-", Path(file).stem, flags=re.A).strip("-.") for file in files)
        names.append("-".join([*(stem[:60] for stem in stems), digest_of(cells, seen[cells])[:12]]))
    return names


def cells_of(row: Row) -> list[str]:
    seconds = f"{row.seconds:.2f}"
    return [str(row.line), row.network, row.property, row.verdict, seconds, row.reason]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Batch(Result):
    """It is "proved" if every row is, "violated" if any is, and otherwise "unknown"."""

    rows: tuple[Row, ...]

    @property
    def counts(self) -> dict[str, int]:
        found = Counter(row.verdict for row in self.rows)
        return {name: found[name] for name in ("proved", "violated", "unknown", ERROR)}

    def save(self, path: FilePath) -> None:
        """Write each certificate, and the summary, into a folder."""
        folder = begin(path, self.inputs, HEADER)
        for row in self.rows:
            found, place = row.certificate, folder.certificate_path(row.name)
            if isinstance(found, Certificate):
                found.save(place)
            elif found and found.resolve() != place.resolve():
                read_certificate(found).save(place)
        files = (f"{row.name}.cert" if row.certificate else "" for row in self.rows)
        lines = ([*cells_of(row), file] for row, file in zip(self.rows, files, strict=True))
        folder.summarise(HEADER, lines)

    def to_json(self) -> dict[str, Any]:
        rows = [row.to_json() for row in self.rows]
        return super().to_json() | {"counts": self.counts, "rows": rows}

    def _table(self) -> list[Sequence[str]]:
        """A decided row needs no reason."""
        rows = (cells_of(row)[: 5 if row.certificate else 6] for row in self.rows)
        return [COLUMNS, *rows]

    def __repr__(self) -> str:
        return f"{table_text(self._table())}\n\n{super().__repr__()}"

    def _repr_html_(self) -> str:
        return super()._repr_html_() + table_html(self._table())


def batch_of(rows: Sequence[Row], source: FilePath) -> Batch:
    found, resumed = Counter(row.verdict for row in rows), sum(row.resumed for row in rows)
    undecided = found[Verdict.UNKNOWN] + found[ERROR]
    unbroken = Verdict.UNKNOWN if undecided else Verdict.PROVED
    return Batch(
        verdict=Verdict.VIOLATED if found[Verdict.VIOLATED] else unbroken,
        reason=counts_words(found),
        claim=share_words(found, len(rows)),
        assumptions=tuple(dict.fromkeys(text for row in rows for text in row.assumptions)),
        evidence="Each verdict is the checker's, and has a certificate."
        + f" Resumed: {resumed:,}." * bool(resumed),
        undecided=f"{undecided:,} of the instances." * bool(undecided),
        warnings=tuple(f"line {row.line}: {text}" for row in rows for text in row.warnings),
        inputs=(source,),
        rows=tuple(rows),
    )
