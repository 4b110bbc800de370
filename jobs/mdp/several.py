"""The result of `solve` for several queries."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...models.errors import InputError
from ...models.files import FilePath
from ...models.mdp.model import Mdp
from ...models.mdp.question import Question
from ...models.run import Run
from ...report import mdp as words
from ...verify.verdict import Verdict
from ..result import Result, worst_of
from .requests import Request
from .solutions import Solution


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Solutions(Result):
    """The answers to several queries. result[name] is one."""

    queries: Mapping[str, str]
    """The text of each, by name."""
    results: Mapping[str, Solution]
    refused: Mapping[str, str]
    """Why each of the others could not be asked."""

    @staticmethod
    def of(
        request: Request, mdp: Mdp, answer: Callable[[Mdp, Question, Run], Solution], run: Run
    ) -> "Solutions":
        """Each query gets an equal share of the time that is left."""
        results, refused = dict[str, Solution](), dict[str, str]()
        for done, name in enumerate(request.queries):
            share = run.share(1 / (len(request.queries) - done))
            try:
                results[name] = answer(mdp, request.question(mdp, name), share)
            except InputError as error:
                refused[name] = str(error)
        verdicts = [result.verdict for result in results.values()]
        verdicts += [Verdict.UNKNOWN] * len(refused)
        answered = len(verdicts) - verdicts.count(Verdict.UNKNOWN)
        return Solutions(
            verdict=worst_of(verdicts),
            reason=f"{answered} of {len(verdicts)} queries answered, on {mdp.size:,} states",
            claim="\n".join(result.claim for result in results.values()),
            assumptions=mdp.notes,
            evidence=" ".join(dict.fromkeys(filter(None, (r.evidence for r in results.values())))),
            queries={name: query.text for name, (query, _) in request.queries.items()},
            results=results,
            refused=refused,
        )

    def __getitem__(self, name: str) -> Solution:
        if name in self.refused:
            raise InputError(self.refused[name])
        return self.results[name]

    def certificate_paths(self, path: FilePath) -> dict[str, Path]:
        """For out.cert, such as out.time_max.cert. A name that suits no file gives its number."""
        given, names = Path(path), list(self.queries)
        is_plain = len({name.lower() for name in names}) == len(names) and all(
            re.fullmatch(r"[A-Za-z_][\w-]{0,60}", name, re.A) or name == str(k)
            for k, name in enumerate(names, 1)
        )
        return {
            name: given.with_name(f"{given.stem}.{name if is_plain else k}{given.suffix}")
            if len(names) > 1
            else given
            for k, name in enumerate(names, 1)
            if name in self.results and self.results[name].certificate
        }

    def save(self, path: FilePath) -> None:
        """Write each query's certificate, with its name before the suffix."""
        for name, target in self.certificate_paths(path).items():
            self.results[name].save(target)

    def to_json(self) -> dict[str, Any]:
        def entry(name: str) -> dict[str, Any]:
            if name in self.refused:
                return {"verdict": "refused", "reason": self.refused[name]}
            return self.results[name].to_json()

        listed = [
            {"name": name, "query": text} | entry(name) for name, text in self.queries.items()
        ]
        return super().to_json() | {"results": listed}

    def _findings(self) -> dict[str, str]:
        rows = {}
        for number, (name, text) in enumerate(self.queries.items(), 1):
            result = self.results.get(name)
            outcome = (
                f"refused: {self.refused[name]}"
                if result is None
                else f"{result.verdict}: {result.reason}"
            )
            rows[f"Query {number}"] = f"{words.name(' '.join(text.split()))}\n{outcome}"
        return rows
