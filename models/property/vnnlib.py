"""Reading VNN-LIB 1.0, whose assertions describe the unsafe set.

An expression is evaluated as its bracket closes, so deep nesting needs no recursion.
"""

import functools
import itertools
import operator
import re
from typing import Any

from ..errors import InputError, excerpt, located
from ..files import FilePath, read_bytes
from ..numbers import parse_number
from .conditions import Condition, Term, Variable, Variables, all_of, any_of, total, variable_name
from .normal_form import property_from_unsafe
from .unsafe_set import Property

MAX_BYTES = 1 << 26
MAX_NESTING = 4_000

_TOKEN = re.compile(r';[^\r\n]*|[()]|"[^"]*"|\|[^|]*\||[^\s();"|]+|["|]')
_VARIABLE = re.compile(r"([xy])_(0|[1-9][0-9]{0,8})")
_COMPARISONS = {
    "<=": operator.le,
    "<": operator.lt,
    ">=": operator.ge,
    ">": operator.gt,
    "=": operator.eq,
}
_IGNORED_COMMANDS = ("set-logic", "set-info", "set-option", "get-model")


def read_vnnlib(path: FilePath) -> Property:
    with located(path):
        return parse_vnnlib(read_bytes(path, MAX_BYTES).decode("utf-8-sig", "replace"))


def parse_vnnlib(text: str) -> Property:
    script = _Script()
    stack: list[tuple[int, list[Any]]] = []
    position = 0
    try:
        for match in _TOKEN.finditer(text):
            token, position = match[0], match.start()
            if token == "(":
                stack.append((position, []))
                if len(stack) > MAX_NESTING:
                    raise InputError(f"brackets are nested more than {MAX_NESTING:,} deep")
            elif token[0] == ";":
                continue
            elif token in ('"', "|"):
                raise InputError(f"this {token} is never closed")
            elif not stack:
                raise InputError(f"expected '(' to start a command, not {excerpt(token)}")
            elif token != ")":
                stack[-1][1].append(token.lower())
                if token.lower() == "vnnlib-version":
                    raise InputError("this is VNN-LIB 2.0; only version 1.0 is supported")
            else:
                position, items = stack.pop()
                if stack:
                    stack[-1][1].append(script.expression(items))
                else:
                    script.command(items)
        if stack:
            position = stack[0][0]
            raise InputError("this bracket is never closed; the file may be cut short")
    except InputError as error:
        line = len(re.findall(r"\r\n?|\n", text[:position])) + 1
        raise InputError(f"line {line}: {error}") from None
    inputs, outputs = script.count("X"), script.count("Y")
    if not inputs:
        raise InputError("declares no input; expected (declare-const X_0 Real)")
    return property_from_unsafe(all_of(script.assertions), inputs, outputs or None)


class _Script:
    def __init__(self) -> None:
        self.variables: dict[str, Term] = {}
        self.declared: set[Variable] = set()
        self.assertions: list[Condition] = []
        self.ending = ""

    def count(self, kind: str) -> int:
        count = sum(variable[0] == kind for variable in self.declared)
        for index in range(count):
            if (kind, index) not in self.declared:
                name = variable_name((kind, index))
                raise InputError(f"{name} is not declared, though a later one is")
        return count

    def command(self, items: list[Any]) -> None:
        match items:
            case ["check-sat" | "exit" as ending]:
                self.ending = self.ending or ending
            case ["assert", *_] if self.ending:
                raise InputError(f"an assertion after ({self.ending}) is no part of the query")
            case ["assert", condition]:
                self.assertions.append(self._condition(condition))
            case ["assert", *_]:
                raise InputError("assert takes one condition; is a bracket missing?")
            case ["declare-const", str(name), str(sort)] | [
                "declare-fun",
                str(name),
                None,
                str(sort),
            ]:
                self._declare(name, sort)
            case [str(name), *_] if name in _IGNORED_COMMANDS:
                pass
            case [str(name), *_] if not name.startswith("declare-"):
                raise InputError(f"the command {excerpt(name)} is not supported")
            case _:
                raise InputError("expected (declare-const NAME Real) or (assert CONDITION)")

    def _declare(self, name: str, sort: str) -> None:
        if not (match := _VARIABLE.fullmatch(name)):
            raise InputError(f"{excerpt(name)} is not a name such as X_0 or Y_0")
        if sort != "real":
            raise InputError(f"{name.upper()} must be Real, not {excerpt(sort)}")
        kind, index = match[1].upper(), int(match[2])
        if (kind, index) in self.declared:
            raise InputError(f"{name.upper()} is declared twice")
        self.declared.add((kind, index))
        self.variables[name] = Variables(kind)[index]

    def expression(self, items: list[Any]) -> Term | Condition | None:
        if not items:
            return None
        head, *arguments = items
        if not isinstance(head, str):
            raise InputError("expected an operator after '('")
        if head in ("and", "or", "not", "=>"):
            return self._logical(head, [self._condition(argument) for argument in arguments])
        if head not in (*_COMPARISONS, "distinct", "+", "-", "*", "/"):
            raise InputError(f"{excerpt(head)} is not a supported operator; is a bracket missing?")
        terms = [self._term(argument) for argument in arguments]
        if len(terms) < (1 if head in ("+", "-", "*") else 2):
            raise InputError(f"too few arguments for {head}")
        if head in _COMPARISONS:
            links = [_COMPARISONS[head](a, b) for a, b in itertools.pairwise(terms)]
            return links[0] if len(links) == 1 else all_of(links)
        return self._arithmetic(head, terms)

    @staticmethod
    def _arithmetic(head: str, terms: list[Term]) -> Term | Condition:
        match head, terms:
            case "+", _:
                return total(terms)
            case "-", [only]:
                return -only
            case "-", [first, *rest]:
                return first - total(rest)
            case (("*" | "/"), _):
                return functools.reduce(operator.mul if head == "*" else operator.truediv, terms)
            case "distinct", [left, right]:
                return left != right
        raise InputError(f"{head} takes two terms")

    @staticmethod
    def _logical(head: str, parts: list[Condition]) -> Condition:
        match head, parts:
            case "and", [_, *_]:
                return all_of(parts)
            case "or", [_, *_]:
                return any_of(parts)
            case "not", [only]:
                return ~only
            case "=>", [_, *_, conclusion]:
                return ~all_of(parts[:-1]) | conclusion
        raise InputError(f"wrong number of arguments for {head}")

    def _term(self, item: Any) -> Term:
        if isinstance(item, Term):
            return item
        if not isinstance(item, str):
            raise InputError("expected a number or a variable, not a condition")
        if item in self.variables:
            return self.variables[item]
        if _VARIABLE.fullmatch(item):
            raise InputError(f"{item.upper()} is not declared")
        return Term({}, parse_number(item))

    @staticmethod
    def _condition(item: Any) -> Condition:
        if isinstance(item, Condition):
            return item
        if isinstance(item, str) and item in ("true", "false"):
            return all_of([]) if item == "true" else any_of([])
        raise InputError("expected a condition, such as (<= X_0 1)")
