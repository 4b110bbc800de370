"""What a call asks of a model: one objective, or several queries."""

from contextlib import nullcontext
from typing import Any

from ...models.errors import InputError, excerpt, located
from ...models.files import FilePath
from ...models.mdp.model import Mdp
from ...models.mdp.objectives import Objective
from ...models.mdp.query import Options, choose_objective, chosen_queries
from ...models.mdp.question import Question
from ...models.run import Run
from .inputs import as_constants, check_constants, read_model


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
