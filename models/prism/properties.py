"""Queries in PRISM's notation, one at a time or in a file."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

from lark import Token

from ..errors import InputError, bare_excerpt, case_hint, excerpt
from ..mdp.model import STEPS, Mdp
from ..mdp.names import States
from ..mdp.objectives import Average, Horizon, Objective, Reach, RewardUntil, Stay, discounted
from ..mdp.question import Question, Threshold
from ..numbers import Rational
from .conditions import holding, labelled, scope_of
from .scope import Scope, shallow
from .syntax import COMMENT, Node, Part, fault, parse, parse_expression, written
from .terms import DOUBLE, INT

MAX_QUERY = 100_000
MAX_STATEMENTS = 10_000
_TOKEN = re.compile(r'"[^"\n]*"|[^\s"\w]|\w+|\n|"')
_UNFINISHED = {*"&|=+-*/^?:!<>", "const", "int", "double", "bool", "formula", "label"}
_GOING_ON = (*"\n[&|=+-*/^?:<>", "!=")
_OTHER_OPERATORS = {
    r"\bmulti\s*\(": "multi",
    r"\bquantile\s*\(": "quantile",
    r"<<": "<<...>> (a coalition)",
    r"\b(?:S|LRA)(?:min|max)?\s*(?:=\s*\?|[<>][^\[\]]*\[)": "S (a long-run probability)",
    r"\bA\s*\[": "A",
    r"\bE\s*\[": "E",
    r"\b[FGUC]\s*(?:\^\s*)?\{": "^{rew...} (a reward bound)",
    r"\b[FGU]\s*(?:[\[>]|=)": ">=, = or [a,b] on steps",
    r"\[\s*I\s*=": "I (an instantaneous reward)",
    r"\[.*\b[PRS](?:min|max)?\s*(?:[<>{]|=\s*\?)[^\]]*\[": "P or R inside another",
    r"\bX\s*[\w\"(!]": "X",
    r"[\w\")]\s*\bW\b\s*[\w\"(!<]": "W",
    r"[\w\")]\s*\bR\b\s*[\w\"(!<]": "R (release)",
    r"\[.*\b[FGU]\b.*\b[FGU]\b|\[\s*[!(][\s!(]*[FG]\b": "F, G or U inside a formula (LTL)",
    r"\[.*\{": "{...} (write filter instead)",
    r"\[.*\|\|": "|| (a condition)",
}
_EXAMPLES = (
    'examples are Pmax=? [F "goal"], P>=0.5 [!"hole" U<=100 x=3], R{"cost"}min=? [F "goal"] '
    "and Rmax=? [C<=10]"
)
_SUMMARIES = ("min", "max", "avg", "range")
_QUANTIFIERS = {"forall": True, "&": True, "exists": False, "|": False}


@dataclass(frozen=True)
class Statement:
    name: str
    """Its own, or else its number in the file."""
    text: str
    line: int = 1
    column: int = 1

    def parsed(self) -> Any:
        if len(self.text) > MAX_QUERY:
            raise InputError(
                f"line {self.line}: is longer than the limit of {MAX_QUERY:,} characters"
            )
        try:
            return parse("property", self.text, self.line, self.column)
        except InputError as error:
            bare = re.sub(r'"[^"\n]*"', '""', self.text)
            for pattern, operator in _OTHER_OPERATORS.items():
                if len(bare) < 2000 and re.search(pattern, bare, re.S):
                    where = f"line {self.line}, column {self.column}"
                    raise InputError(f"{where}: the operator {operator} is not supported") from None
            raise InputError(f"{error}; {_EXAMPLES}") from None


def _statements(text: str) -> Iterator[Statement]:
    """Each ends at a semicolon, or with its line unless it plainly goes on."""
    text = re.sub(rf'("[^"\n]*")|{COMMENT}', lambda match: match[1] or "", text) + "\n;;"
    start, depth, line, column, line_start, lines = None, 0, 1, 1, 0, 1
    last = ""
    for token, following in pairwise(_TOKEN.finditer(text)):
        if (word := token[0]) == "\n":
            lines, line_start = lines + 1, token.end()
        elif start is None and word != ";":
            start, depth, line, column = token.start(), 0, lines, token.start() - line_start + 1
        depth += (word in "([{") - (word in ")]}")
        last = last if word == "\n" else word
        is_over = (
            word == "\n"
            and depth <= 0
            and last not in _UNFINISHED
            and not text.startswith(_GOING_ON, following.start())
        )
        if start is not None and (word == ";" or is_over):
            yield Statement("", text[start : token.start()].strip(), line, column)
            start = None


class Properties:
    """The queries of a file or a command line, and what it declares for them."""

    def __init__(self, text: str) -> None:
        self._declared: dict[str, Part] = {}
        self.queries = self.adopt(text)

    def adopt(self, text: str) -> list[Statement]:
        """Take on its declarations, and return its queries."""
        queries: dict[str, Statement] = {}
        for count, statement in enumerate(_statements(text)):
            if count == MAX_STATEMENTS:
                raise InputError(f"has more than the limit of {MAX_STATEMENTS:,} statements")
            if re.match(r"(const|formula|label)\b", statement.text):
                name = (tree := statement.parsed()).children[-2]
                if self._declared.setdefault(str(name), tree) is not tree:
                    raise fault(name, f"the name {excerpt(name)} is already taken")
                continue
            title = re.match(r'"([^"\n]*)"\s*:', statement.text)
            if (name := title[1] if title else str(len(queries) + 1)) in queries:
                raise InputError(f"line {statement.line}: two queries are named {excerpt(name)}")
            queries[name] = replace(statement, name=name)
        return list(queries.values())

    @property
    def open_constants(self) -> list[str]:
        return [
            n
            for n, tree in self._declared.items()
            if tree.data == "constant" and not tree.children[2]
        ]

    def question(
        self, query: Statement, mdp: Mdp, constants: Mapping[str, Any], discount: Any, graded: bool
    ) -> Question:
        with shallow():
            reader = _Reader(mdp, self._declared, constants, discount)
            return reader.question(query.parsed(), mdp.choices > mdp.size and not graded)


class _Reader:
    def __init__(
        self,
        mdp: Mdp,
        declared: Mapping[str, Part],
        constants: Mapping[str, Any],
        discount: Any,
    ) -> None:
        self.mdp, self.scope, self.discount = mdp, scope_of(mdp), discount
        self._declared, self._constants, self._nodes = declared, constants, 0
        for name, tree in declared.items():
            if name in self.scope or (tree.data == "label" and name[1:-1] in mdp.labels):
                raise fault(tree.children[-2], f"the model already has the name {excerpt(name)}")

    def _is_known(self, leaf: Node) -> bool:
        """To the model."""
        if leaf.op == "number" or leaf.token in self.scope or leaf.token in ("true", "false"):
            return True
        return (name := leaf.token.strip('"')) in self.mdp.labels or name in self.mdp.numbers

    def _expanded(self, node: Node, inside: tuple[str, ...] = ()) -> Node:
        """With the file's own names written out, so that the claim needs only the model."""
        self._nodes += 1
        if self._nodes > MAX_QUERY:
            raise fault(node.token, "the query is too long once its formulas are written out")
        if node.operands:
            return node._replace(operands=[self._expanded(n, inside) for n in node.operands])
        if (tree := self._declared.get(node.token)) is None:
            if not self._is_known(node) and (hint := case_hint(node.token, self._declared)):
                raise fault(node.token, f"{excerpt(node.token)} is not declared{hint}")
            return node
        if node.token in inside:
            raise fault(node.token, f"{excerpt(node.token)} is defined in terms of itself")
        definition = tree.children[-1] and self._expanded(tree.children[-1], (*inside, node.token))
        if tree.data != "constant":
            return definition
        alone = Scope(dict(self._constants))
        if definition:
            alone.given[str(node.token)] = self.scope.value(definition)
        alone.declare(tree.children[1], Part("constant", [*tree.children[:2], None]))
        text = str(alone.value(node)).lower()
        is_whole_double = alone.term(node).kind == DOUBLE and "/" not in text
        return parse_expression(text + ".0" * is_whole_double)

    def _value(self, node: Node, *kinds: str) -> Any:
        return self.scope.value(self._expanded(node), *kinds)

    def _states(self, node: Node) -> States:
        """A union of labels, or its complement, is kept by name."""
        node = self._expanded(node)
        is_negated = node.op == "!"
        inner = node.operands[0] if is_negated else node
        leaves = inner.operands if inner.op == "|" else [inner]
        if inner.op == "name" and inner.token in ("true", "false"):
            return States((), (inner.token == "true") != is_negated)
        if any(n.operands or n.token in self.scope or n.token in ("true", "false") for n in leaves):
            holding(self.mdp, node)
            return States((), is_negated, written(inner))
        for leaf in leaves:
            labelled(self.mdp, leaf.token)
        return States(tuple(leaf.token.strip('"') for leaf in leaves), is_negated)

    def _steps(self, bound: Part | None) -> int | None:
        if bound is None:
            return None
        relation, limit = bound.children
        if (steps := self._value(limit, INT) - (relation == "<")) < 0:
            raise fault(relation, "this bound allows no step, not even the start")
        return steps

    def question(self, tree: Any, has_choices: bool) -> Question:
        if getattr(tree, "data", None) != "property":
            raise InputError(f"is not a query; {_EXAMPLES}")
        query, summary, states = tree.children[1], None, None
        if query.data == "filter":
            word, query, condition = query.children
            summary = word.children[0]
            states = States((), True) if condition is None else self._states(condition)
        operator, structure, way, asked, path = query.children
        relation, bound = asked.children
        threshold = None
        if relation != "=":
            threshold = Threshold(str(relation), Rational(self._value(bound, INT, DOUBLE)))
            if str(operator) == "P" and not 0 <= threshold.bound <= 1:
                raise fault(relation, "a bound on a probability must be in [0, 1]")
            # A bound must hold under every policy.
            way = way or ("min" if threshold.is_lower and has_choices else "max")
        if has_choices and not way:
            raise fault(
                operator,
                f"the model has choices, so the query must say {operator}max or {operator}min",
            )
        objective = self._objective(operator, structure, path, way == "min")
        return Question(
            "solve",
            objective,
            threshold=threshold,
            states=states,
            summary=_summary(summary, threshold),
        )

    def _objective(self, operator: Token, structure: Any, path: Part, minimise: bool) -> Objective:
        kind, parts = path.data, path.children
        if self.discount is not None and kind != "cumulative":
            raise InputError("discount does not go with this query")
        if structure and operator != "R":
            raise fault(operator, "only R names a reward structure")
        if operator == "P" and kind in ("eventually", "until", "always"):
            steps, states = self._steps(parts[-2]), self._states(parts[-1])
            if kind == "always":
                return Stay(states, steps, minimise=minimise)
            avoid = ~self._states(parts[0]) if kind == "until" else States()
            return Reach(states, avoid, steps, minimise=minimise)
        if operator == "P" or kind in ("until", "always") or (kind == "eventually" and parts[0]):
            name = {
                "until": "U",
                "always": "G",
                "eventually": "F with a step bound",
                "cumulative": "C",
            }
            raise fault(
                operator, f"the operator {name.get(kind, 'S')} is not supported under {operator}"
            )
        of = STEPS if operator == "T" else self._structure(operator, structure)
        summed: dict[str, Any] = {"of": of, "minimise": minimise}
        if kind == "eventually":
            return RewardUntil(self._states(parts[1]), **summed)
        if kind == "average":
            return Average(**summed)
        discount, steps = 1 if self.discount is None else self.discount, self._steps(parts[0])
        return (
            discounted(discount, **summed) if steps is None else Horizon(steps, discount, **summed)
        )

    def _structure(self, operator: Token, node: Node | None) -> str:
        names = list(self.mdp.amounts)
        if node is not None and node.op == "quoted":
            if self.mdp.is_listed and node.token[1:-1] not in names:
                known = ", ".join(map(excerpt, names[:10])) or "none"
                raise fault(
                    node.token,
                    f"there is no reward structure {excerpt(node.token[1:-1])} (there are: {known})"
                    + case_hint(node.token[1:-1], names),
                )
            return node.token[1:-1]
        if not 1 <= (number := 1 if node is None else self._value(node, INT)) <= len(names):
            raise fault(operator, f"the model has no reward structure {bare_excerpt(number)}")
        return names[number - 1]


def _summary(word: Token | None, threshold: Threshold | None) -> str:
    """All states meet a lower bound if the least value does, and so on."""
    if word is None or word == "state":
        return str(word or "")
    if threshold and word in _QUANTIFIERS:
        return "min" if threshold.is_lower == _QUANTIFIERS[word] else "max"
    if word not in (*_SUMMARIES, *_QUANTIFIERS):
        hint = case_hint(word, (*_SUMMARIES, *_QUANTIFIERS, "state"))
        raise fault(word, f"the filter {excerpt(word)} is not supported{hint}")
    if threshold or word in _QUANTIFIERS:
        raise fault(
            word, f"the filter {excerpt(word)} needs {'=?' if threshold else 'a bound, as in P>=1'}"
        )
    return str(word)
