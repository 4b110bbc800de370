"""What every public function returns."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from ..models.certificate import Certificate
from ..models.errors import InputError
from ..models.files import FilePath
from ..report.summary import Summary
from ..verify.verdict import Verdict

_WORST_FIRST = (
    Verdict.VIOLATED,
    Verdict.INFEASIBLE,
    Verdict.UNKNOWN,
    Verdict.SOLVED,
    Verdict.PROVED,
)


class VacuityWarning(UserWarning):
    """A claim holds, in whole or in part, only because there is nothing for it to be about."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Result:
    """True in an `if` only when the verdict is "proved", "solved" or "accepted"."""

    verdict: Verdict
    reason: str
    """A few words to follow the verdict."""
    claim: str
    assumptions: tuple[str, ...] = ()
    evidence: str = ""
    undecided: str = ""
    warnings: tuple[str, ...] = ()
    certificate: Certificate | None = None
    inputs: tuple[Any, ...] = ()
    """What the job was given, paths or objects, in the order that `recheck` takes them."""

    def __bool__(self) -> bool:
        return self.verdict in (Verdict.PROVED, Verdict.SOLVED, Verdict.ACCEPTED)

    def save(self, path: FilePath) -> None:
        """Write the certificate."""
        if self.certificate is None:
            raise InputError(f"{path}: not written: the verdict {self.verdict} has no certificate")
        self.certificate.save(path)

    def to_json(self) -> dict[str, Any]:
        """What --json prints."""
        return {
            "verdict": str(self.verdict),
            "reason": self.reason,
            "claim": self.claim,
            "assumptions": list(self.assumptions),
            "evidence": self.evidence,
            "undecided": self.undecided,
            "warnings": list(self.warnings),
        }

    def _findings(self) -> dict[str, str]:
        return {"Claim": self.claim}

    def _summary(self) -> Summary:
        rows = self._findings() | {"Evidence": self.evidence, "Undecided": self.undecided}
        rows["Assumes"] = "\n".join(self.assumptions)
        return Summary(f"{self.verdict}: {self.reason}", rows)

    def __repr__(self) -> str:
        return self._summary().text()

    def _repr_html_(self) -> str:
        return self._summary().html(self.verdict)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Recheck(Result):
    shows: Verdict | None = None
    """The verdict that an accepted certificate supports, such as "proved" or "violated"."""
    answer: Any = None
    """For an MDP, a data set or a Lipschitz bound, the whole result again."""
    source: FilePath | None = None
    """The certificate's file, if it came from one."""

    def to_json(self) -> dict[str, Any]:
        answer = {} if self.answer is None else {"answer": self.answer.to_json()}
        return super().to_json() | {"shows": self.shows and str(self.shows)} | answer


def worst_of(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=_WORST_FIRST.index)


def warn_caller(result: Result) -> None:
    """Raise the result's warnings at the line that called the public function."""
    for warning in result.warnings:
        warnings.warn(warning, VacuityWarning, stacklevel=3)
