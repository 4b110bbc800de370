"""What the names in an expression mean, and how variables are packed into machine words."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from lark import Token

from ..errors import InputError, case_hint, excerpt, located
from ..mdp.floats import simple_number
from ..mdp.names import Names
from ..numbers import Array, Integer, parse_number
from .syntax import Node, Part, at, fault
from .terms import BOOL, DOUBLE, FALSE, INT, TRUE, Frame, Term, applied, constant, leaf, value_of

LEAST_INT, MOST_INT = -(1 << 31), (1 << 31) - 1
STATES_AT_ONCE = 1 << 15
MAX_CALLS = 6_000
"""Python's own limit would stop a table written as a few hundred `? :`."""


@contextmanager
def shallow() -> Iterator[None]:
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, MAX_CALLS))
    try:
        yield
    except RecursionError:
        raise InputError("an expression is nested too deeply") from None
    finally:
        sys.setrecursionlimit(before)


@dataclass(frozen=True, eq=False)
class Variable:
    """It is stored as its value less `low`, in some bits of one word."""

    name: str
    term: Term
    low: int
    high: int
    word: int
    shift: int

    @property
    def mask(self) -> int:
        return (1 << (self.high - self.low).bit_length()) - 1

    def read(self, words: Array) -> Array:
        stored = (words[self.word] >> self.shift) & self.mask
        return stored != 0 if self.term.kind == BOOL else stored + self.low if self.low else stored


class Layout:
    """A state is a column of int64 words."""

    def __init__(self) -> None:
        self.variables: dict[Term, Variable] = {}
        self.width, self._used = 1, 0

    def add(self, name: str, kind: str, low: int, high: int) -> Variable:
        if self._used + (bits := (high - low).bit_length()) > 62:
            self.width, self._used = self.width + 1, 0
        term = leaf(kind, max(-low, high, 1).bit_length())
        self.variables[term] = Variable(name, term, low, high, self.width - 1, self._used)
        self._used += bits
        return self.variables[term]

    def names(self, words: Array) -> list[str]:
        """Such as x=1,done=false."""
        columns = [
            np.where(v.read(words), "true", "false") if v.term.kind == BOOL else v.read(words)
            for v in self.variables.values()
        ]
        pattern = ",".join(f"{variable.name}=%s" for variable in self.variables.values())
        rows = zip(*(column.tolist() for column in columns), strict=True)
        return [pattern % row for row in rows] if columns else ["()"] * words.shape[1]

    def frame(self, words: Array, others: Callable[[Term], Array] | None = None) -> Frame:
        def read(term: Term) -> Array:
            if others is not None and term not in self.variables:
                return others(term)
            return self.variables[term].read(words)

        return Frame(words.shape[1], read, lambda k: f", in state {self.names(words[:, [k]])[0]}")


@dataclass(eq=False)
class Scope:
    given: dict[str, Any] = field(default_factory=dict)
    """Values for the constants that the file leaves open."""
    layout: Layout = field(default_factory=Layout)
    words: Array = field(default_factory=lambda: np.zeros((1, 0), np.int64))
    """The states, once they are known."""
    used: dict[str, str] = field(default_factory=dict)
    """Those values as they were read."""
    _declared: dict[str, Part | Variable] = field(default_factory=dict)
    _terms: dict[Any, Term | None] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return name in self._declared

    @property
    def open_constants(self) -> list[str]:
        trees = {n: d for n, d in self._declared.items() if isinstance(d, Part)}
        return [n for n, tree in trees.items() if tree.data == "constant" and not tree.children[2]]

    @property
    def state_names(self) -> Names:
        return Names(self.words.shape[1], lambda part: self.layout.names(self.words[:, part]))

    def declare(self, name: Token | str, meaning: Part | Variable) -> None:
        if name in self._declared or name in ("true", "false"):
            place = f"{at(name)}: " if isinstance(name, Token) else ""
            raise InputError(f"{place}the name {excerpt(name)} is already taken")
        self._declared[str(name)] = meaning

    def fix_constants(self) -> None:
        """Even those that only a query needs, so that the result can state them all."""
        for name in self.open_constants:
            if name in self.given:
                self._named(name, Token("NAME", name))

    def case_hint(self, name: str) -> str:
        return case_hint(name, ["true", "false", *self._declared])

    def variable(self, name: str) -> Variable | None:
        return found if isinstance(found := self._declared.get(name), Variable) else None

    def term(
        self,
        node: Node,
        *kinds: str,
        renaming: Mapping[str, str] | None = None,
        label: Callable[[Token], Term] | None = None,
    ) -> Term:
        """With one of these types. `label` reads quoted names, and those that are not declared."""

        def build(node: Node) -> Term:
            token = node.token
            if node.operands:
                operands = [build(operand) for operand in node.operands]
                return self._once(
                    (node.op, *operands), token, lambda: applied(node.op, operands, token)
                )
            if node.op == "number":
                return self._once(("number", str(token)), token, lambda: _number(token))
            if token in ("true", "false"):
                return TRUE if token == "true" else FALSE
            declared = self._declared.get(token)
            # Formulas are written out before a module is renamed.
            if isinstance(declared, Part) and declared.data == "formula":
                key = (str(token), *(renaming or {}).items())
                return self._once(key, token, lambda: build(declared.children[1]))
            name = (renaming or {}).get(token, token)
            if name in self._declared:
                return self._named(name, token)
            if label is None:
                quoted = "a label cannot be used in a model: " * (node.op == "quoted")
                raise fault(token, f"{quoted}{excerpt(name)} is not declared{self.case_hint(name)}")
            return label(token)

        with shallow():
            found = build(node)
        if kinds and found.kind not in kinds:
            raise fault(node.token, f"expected {' or '.join(kinds)}, not {found.kind}")
        return found

    def value(self, node: Node, *kinds: str, renaming: Mapping[str, str] | None = None) -> Any:
        if (term := self.term(node, *kinds, renaming=renaming)).leaves:
            raise fault(node.token, "expected a constant, but this depends on the state")
        # Unlike an int, it can be printed however long it is.
        return (
            Integer(value_of(term)) if term.bits > 10_000 and term.kind == INT else value_of(term)
        )

    def _once(self, key: Any, token: Token, make: Callable[[], Term]) -> Term:
        """Equal expressions share a term, so that each is worked out once for a state."""
        if key not in self._terms:
            self._terms[key] = None
            try:
                self._terms[key] = make()
            except BaseException:
                del self._terms[key]
                raise
        if (term := self._terms[key]) is None:
            raise fault(token, f"{excerpt(token)} is defined in terms of itself")
        return term

    def _named(self, name: str, token: Token) -> Term:
        if isinstance(declared := self._declared[name], Variable):
            return declared.term
        return self._once((name,), token, lambda: self._constant(declared))

    def _constant(self, declaration: Part) -> Term:
        written, name, definition = declaration.children
        kind = INT if written is None else str(written.children[0])
        kind = kind if kind in (BOOL, INT) else DOUBLE
        if definition is not None:
            return constant(
                self.value(definition, *{DOUBLE: (INT, DOUBLE)}.get(kind, [kind])), kind
            )
        if name not in self.given:
            wanted = ",".join(f"{n}=..." for n in self.open_constants if n not in self.given)
            raise fault(name, f"the constant {name} has no value; give --const {wanted}")
        with located(f"the constant {name}"):
            value = _given(self.given[name], kind)
        self.used[str(name)] = str(value).lower()
        return constant(value, kind)

    def frames(
        self, others: Callable[[Term], Array] | None = None
    ) -> Iterator[tuple[slice, Frame]]:
        """All the states, some at a time. `others` gives a label's truth in all of them."""
        for start in range(0, self.words.shape[1], STATES_AT_ONCE):
            part = slice(start, start + STATES_AT_ONCE)
            read = others and (lambda term, part=part: others(term)[part])
            yield part, self.layout.frame(self.words[:, part], read)

    def truth(self, term: Term, others: Callable[[Term], Array] | None = None) -> Array:
        with shallow():
            return np.concatenate([frame.values(term) for _, frame in self.frames(others)])


def _number(token: Token) -> Term:
    with located(at(token)):
        return constant(parse_number(str(token)), INT if token.isdigit() else DOUBLE)


def _given(value: Any, kind: str) -> Any:
    if kind == BOOL:
        if (word := str(value).strip().lower()) not in ("true", "false"):
            raise InputError(f"must be true or false, not {excerpt(value)}")
        return word == "true"
    if (number := simple_number(value)).denominator != 1 and kind == INT:
        raise InputError(f"must be an integer, not {excerpt(value)}")
    return number
