"""Reading VNN-LIB 1.0, and 2.0 for one network. The assertions describe the unsafe set.

An expression is evaluated as its bracket closes, so deep nesting needs no recursion.
"""

import functools
import itertools
import math
import operator
import re
from dataclasses import replace
from typing import Any

from ..errors import InputError, excerpt, located
from ..files import FilePath, read_undecoded, with_newlines
from ..numbers import Rational, nearest_float32, parse_number
from .conditions import (
    Condition,
    Junction,
    Row,
    Term,
    Variable,
    all_of,
    any_of,
    bounded,
    total,
    variable_name,
)
from .normal_form import MAX_ENTRIES, property_from_unsafe
from .unsafe_set import Declaration, Declared, Property

MAX_BYTES = 1 << 26
MAX_NESTING = 4_000
MAX_WORK = 10_000_000
"""How many terms may be gone over, beyond one for each character. Nesting repeats them."""

_NAME = r'[^\s();"|\[\]]+(?:\s*+\[\s*+(?:\d++\s*+,\s*+)*+(?:\d++\s*+)?\])?'
# Most of an image's file is bounds on single inputs, so such a command is one token.
_BOUND = rf"\(assert \((?P<sense>[<>])= (?P<name>{_NAME}) (?P<limit>[-+.\de]+)\)\)"
_TOKEN = re.compile(rf';[^\r\n]*|{_BOUND}|[()]|"[^"]*"|\|[^|]*\||{_NAME}|[^\s();"|]+|["|]')
_TENSOR = re.compile(r"([a-z]\w*)(?:\[((?:\d{1,9},){0,31}\d{1,9})?\])?")
_VARIABLE = re.compile(r"([xy])_(0|[1-9][0-9]{0,8})")
_COMPARISONS = {
    "<=": operator.le,
    "<": operator.lt,
    ">=": operator.ge,
    ">": operator.gt,
    "=": operator.eq,
    "==": operator.eq,
}
_ONE = Rational(1)
_DECLARATIONS = ("declare-input", "declare-output", "declare-hidden", "equal-to", "isomorphic-to")
_IGNORED_COMMANDS = ("set-logic", "set-info", "set-option", "get-model")


def vnnlib_text(path: FilePath) -> str:
    with located(path):
        return read_undecoded(path, MAX_BYTES).decode(errors="replace")


def read_vnnlib(path: FilePath) -> Property:
    text = vnnlib_text(path)
    with located(path):
        return parse_vnnlib(text)


def parse_vnnlib(text: str) -> Property:
    script = _Script(text)
    stack: list[tuple[int, list[Any]]] = []
    position = 0
    try:
        for match in _TOKEN.finditer(text):
            token, position = match[0], match.start()
            if match["sense"] and not stack:
                script.bound(*match.group("sense", "name", "limit"))
            elif token == "(":
                stack.append((position, []))
                if len(stack) > MAX_NESTING:
                    raise InputError(f"brackets are nested more than {MAX_NESTING:,} deep")
            elif token[0] == ";":
                continue
            elif token in ('"', "|"):
                raise InputError(f"this {token} is never closed")
            elif not stack:
                raise InputError(f"expected '(' to start a command, not {excerpt(token)}")
            elif match["sense"]:
                raise InputError("an assertion inside another command; is a bracket missing?")
            elif token != ")":
                stack[-1][1].append(_word(token))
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
        line = with_newlines(text[:position]).count("\n") + 1
        raise InputError(f"line {line}: {error}") from None
    inputs, outputs = script.count("X"), script.count("Y")
    if not inputs:
        raise InputError("declares no input; expected (declare-const X_0 Real)")
    claim = property_from_unsafe(all_of(script.assertions), inputs, outputs or None)
    return replace(claim, declaration=script.network)


def _word(token: str) -> str:
    return "".join(token.lower().split())


def _work(head: str, item: Any) -> int:
    """About how many terms an operator goes over in this argument."""
    if isinstance(item, Term):
        return len(item.coefficients)
    if head in ("and", "or"):
        return len(item.parts) // 16 if isinstance(item, Junction) else 0  # They are only listed.
    if isinstance(item, Junction):
        return sum(_work(head, part) for part in item.parts)
    return 10 + len(item.terms) if isinstance(item, Row) else 0


class _Script:
    def __init__(self, text: str) -> None:
        self._text, self._work = text, -len(text)
        self.variables: dict[str, Variable] = {}
        self.declared: set[Variable] = set()
        self.assertions: list[Condition] = []
        self.ending = ""
        self.network: Declaration | None = None

    def count(self, kind: str) -> int:
        if self.network:
            return math.prod(self.network.tensors[kind].shape)
        count = sum(variable[0] == kind for variable in self.declared)
        for index in range(count):
            if (kind, index) not in self.declared:
                name = variable_name((kind, index))
                raise InputError(f"{name} is not declared, though a later one is")
        return count

    def bound(self, sense: str, name: str, limit: str) -> None:
        if self.ending or (variable := self._variable(_word(name))) is None:
            return self.command(["assert", self.expression([f"{sense}=", _word(name), limit])])
        sign = _ONE if sense == "<" else -_ONE
        self.assertions.append(Row(((variable, sign),), -sign * self._number(limit), False))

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
            case ["vnnlib-version", str(version)]:
                if version != "<2.0>":
                    raise InputError(
                        f"VNN-LIB {excerpt(version)} is not supported; 1.0 and 2.0 are"
                    )
            case ["declare-network", str(name), *parts]:
                self._declare_network(name, parts)
            case [str(name), *_] if name in _IGNORED_COMMANDS:
                pass
            case [str(name), *_] if not name.startswith("declare-"):
                raise InputError(f"the command {excerpt(name)} is not supported")
            case _:
                raise InputError("expected (declare-const NAME Real) or (assert CONDITION)")

    def _declare(self, name: str, sort: str) -> None:
        if self.network:
            raise InputError("declare-const has no place beside declare-network")
        if not (match := _VARIABLE.fullmatch(name)):
            raise InputError(f"{excerpt(name)} is not a name such as X_0 or Y_0")
        if sort != "real":
            raise InputError(f"{name.upper()} must be Real, not {excerpt(sort)}")
        kind, index = match[1].upper(), int(match[2])
        if (kind, index) in self.declared:
            raise InputError(f"{name.upper()} is declared twice")
        self.declared.add((kind, index))
        self.variables[name] = kind, index

    def _declare_network(self, name: str, parts: list[Any]) -> None:
        if self.network or self.declared or self.assertions:
            raise InputError("only one network is supported, declared before all else")
        kinds = [part[0] if isinstance(part, tuple) else None for part in parts]
        if kinds != ["declare-input", "declare-output"]:
            raise InputError("only one input and then one output may be declared")
        tensors = {}
        for kind, (_, label, *words) in zip("XY", parts, strict=True):
            words = words[:-1] if words[-1:] == ["initialized"] else words
            match = _TENSOR.fullmatch("".join(map(str, words)))
            if not match or not match[0].endswith("]") or not re.fullmatch(r"\w+", str(label)):
                raise InputError("expected a declaration such as (declare-input X real [1, 5])")
            shape = tuple(map(int, match[2].split(","))) if match[2] else ()
            if not 0 < math.prod(shape) <= MAX_ENTRIES:
                raise InputError(f"a tensor must have 1 to {MAX_ENTRIES:,} entries")
            tensors[kind] = Declared(
                self._as_written(parts["XY".index(kind)][0], label), match[1], shape
            )
        if {tensor.element for tensor in tensors.values()} not in ({"real"}, {"float32"}):
            raise InputError("the element types must be both real, or both float32")
        if tensors["X"].name.lower() == tensors["Y"].name.lower():
            raise InputError("the input and the output need names that differ by more than case")
        self.network = Declaration(self._as_written("declare-network", name), tensors)

    def _as_written(self, command: str, name: str) -> str:
        found = re.search(rf"\(\s*{command}\s+({re.escape(name)})", self._text, re.I)
        return found[1] if found else name

    def _variable(self, word: str) -> Variable | None:
        if self.network is None or not (match := _TENSOR.fullmatch(word)):
            return self.variables.get(word)
        for kind, tensor in self.network.tensors.items():
            if tensor.name.lower() == match[1]:
                place, flat = list(map(int, match[2].split(","))) if match[2] else [], 0
                if len(place) != len(tensor.shape) or any(map(operator.ge, place, tensor.shape)):
                    raise InputError(f"{excerpt(word)} does not fit the shape {list(tensor.shape)}")
                for index, size in zip(place, tensor.shape, strict=True):
                    flat = flat * size + index
                return kind, flat
        raise InputError(f"{excerpt(match[1])} is not declared")

    def _number(self, word: str) -> Rational:
        number = bounded(parse_number(word))
        return nearest_float32(number) if self.network and self.network.is_float32 else number

    def expression(self, items: list[Any]) -> Term | Condition | tuple[Any, ...] | None:
        if not items:
            return None
        head, *arguments = items
        if not isinstance(head, str):
            raise InputError("expected an operator after '('")
        if head in _DECLARATIONS and arguments:
            return tuple(items)
        self._work += sum(_work(head, argument) for argument in arguments)
        if self._work > MAX_WORK:
            raise InputError("long expressions are nested too deeply; write them flat")
        if head in ("and", "or", "not", "=>"):
            return self._logical(head, [self._condition(argument) for argument in arguments])
        if head not in (*_COMPARISONS, "distinct", "!=", "+", "-", "*", "/"):
            raise InputError(f"{excerpt(head)} is not a supported operator; is a bracket missing?")
        terms = [self._term(argument) for argument in arguments]
        if len(terms) < (1 if head in ("+", "-", "*") else 2):
            raise InputError(f"too few arguments for {head}")
        if head in _COMPARISONS:
            links = [_COMPARISONS[head](a, b) for a, b in itertools.pairwise(terms)]
            return links[0] if len(links) == 1 else all_of(links)
        rounds = head in ("+", "-", "*", "/") and len(terms) > 1
        if rounds and self.network and self.network.is_float32:
            raise InputError(f"in a float32 query {head} rounds, which is not supported")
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
            case "*", _:  # The numbers first, so that a long sum is scaled only once.
                return functools.reduce(
                    operator.mul, sorted(terms, key=lambda t: len(t.coefficients))
                )
            case "/", [first, *rest]:
                return first * functools.reduce(operator.truediv, rest, Term({}, _ONE))
            case (("distinct" | "!="), [left, right]):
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
        if variable := self._variable(item):
            return Term({variable: _ONE})
        if re.fullmatch(r"-?\d+,\d+", item):
            raise InputError(f"{excerpt(item)} is not a number; write a decimal point")
        if _VARIABLE.fullmatch(item):
            raise InputError(f"{item.upper()} is not declared")
        return Term({}, self._number(item))

    @staticmethod
    def _condition(item: Any) -> Condition:
        if isinstance(item, Condition):
            return item
        if isinstance(item, str) and item in ("true", "false"):
            return all_of([]) if item == "true" else any_of([])
        raise InputError("expected a condition, such as (<= X_0 1)")
