"""What a call asks of a model: one objective, or several queries, and the result for several."""

import re
import time
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ...models.errors import InputError, excerpt, located
from ...models.files import FilePath
from ...models.mdp.model import Mdp
from ...models.mdp.objectives import Objective
from ...models.mdp.query import Options, choose_objective, chosen_queries
from ...models.mdp.question import Question
from ...models.run import Run
from ...report import mdp as words
from ...verify.verdict import Verdict
from ..result import Result, worst_of
from .inputs import as_constants, check_constants, read_model
from .solutions import Solution


class Request:
    """Queries are read before the model, which may take long to build."""

    def __init__(
        self,
        objective: Objective | str | None,
        options: Options,
        props: FilePath | None,
        const: Any,
    ) -> None:
        self._objective, self._options, self._constants = objective, options, as_constants(const)
        texts = chosen_queries(objective, options, props is not None)
        self._props, self._properties, self.queries = props, None, dict[str, tuple[Any, str]]()
        if props is not None or texts:
            self._read(texts)
        self.is_several = len(self.queries) > 1 or (props is not None and not texts)

    def _read(self, texts: list[str]) -> None:
        """With a file, a query may be the name or the number of one of the file's."""
        from ...models.prism.properties import Properties
        from ...models.prism.syntax import read_source

        with located(self._props) if self._props else nullcontext():
            self._properties = Properties(read_source(self._props) if self._props else "")
            if not texts and not self._properties.queries:
                raise InputError("has no query")
        listed = {query.name: query for query in self._properties.queries}
        numbered = {str(k): query for k, query in enumerate(listed.values(), 1)} | listed
        for text in texts or listed:
            if text in numbered:
                self.queries[numbered[text].name] = numbered[text], str(self._props)
                continue
            if listed and "[" not in text:
                known = ", ".join(map(excerpt, list(listed)[:20]))
                raise InputError(f"{self._props}: has no query {excerpt(text)} (there are {known})")
            with located(place := f"the query {excerpt(text, 80)}"):
                if not (typed := self._properties.adopt(text)):
                    raise InputError("is empty")
            for query in typed:
                name = (
                    query.text if query.name.isdigit() or query.name in self.queries else query.name
                )
                self.queries[name] = query, place

    def load(self, model: Any, run: Run) -> Mdp:
        own = self._properties.open_constants if self._properties else []
        mdp = read_model(model, self._constants, run)
        check_constants(model, mdp, [name for name in self._constants if name not in own])
        return mdp

    def question(self, mdp: Mdp, name: str | None = None, graded: bool = False) -> Question:
        if self._properties is None:
            given = self._objective
            return Question(
                "solve",
                given if isinstance(given, Objective) else choose_objective(mdp, self._options),
            )
        query, place = self.queries[next(iter(self.queries)) if name is None else name]
        with located(place):
            discount = self._options.get("discount")
            return self._properties.question(query, mdp, self._constants, discount, graded)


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
            now = time.monotonic()
            share = replace(
                run, deadline=now + (run.deadline - now) / (len(request.queries) - done)
            )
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
