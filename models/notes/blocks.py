"""The grammar of a line in a `soundly` block. See docs/notes.md."""

from functools import cache
from typing import Any, NamedTuple

import lark

from ..errors import InputError, case_hint, excerpt
from .trees import Node, literal, product

GRAMMAR = r"""
?start: NAME ":=" expression -> definition
    | NAME "(" arguments ")" ":=" expression -> function_definition
    | chain -> claim
    | "for" "all" names ("with" chain ("," chain)*)? ":" chain -> general_claim
chain: sum (RELATION sum | RELATION interval)+
interval: "[" sum "," sum ")" -> closed_open | "(" sum "," sum "]" -> open_closed
names: NAME ("," NAME)*
?expression: sum | atom "->" expression -> function
sum: term ((PLUS | MINUS) term)*
term: signed (TIMES signed)*
?signed: power | MINUS signed -> negative
?power: postfix | postfix "^" signed
?postfix: atom
    | NAME "(" arguments ")" -> call
    | postfix "[" sum "]" -> entry
    | postfix "." NAME -> field
arguments: argument ("," argument)*
?argument: expression | NAME RELATION expression -> keyword
?atom: NUMBER -> number
    | NUMBER "%" -> percentage
    | NAME -> name
    | TEXT -> text
    | "(" sum ")"
    | "(" sum "," ")" -> round_list
    | "(" sum ("," sum)+ ")" -> round_list
    | "[" sum ("," sum)* "]" -> square_list

RELATION: /<=|>=|!=|~=|[=≈≠<>≤≥∈]|in\b/
NAME: /(?!in\b)[^\W\d_]\w*/
NUMBER: /([0-9]+(\.[0-9]+)?|\.[0-9]+)([eE][+-]?[0-9]+)?/
TEXT: /"[^"]*"/
PLUS: "+"
MINUS: /-(?!>)|−/
TIMES: /[*\/·×]/
%ignore /\s+|#.*/
"""
_SPELLINGS = {"<=": "≤", ">=": "≥", "!=": "≠", "~=": "≈", "in": "∈"}


class Definition(NamedTuple):
    name: str
    value: Node


class Chain(NamedTuple):
    sides: tuple[Node, ...]
    relations: tuple[str, ...]
    columns: tuple[tuple[int, int], ...]
    """Where each relation starts and ends in the line, from 0."""


class Statement(NamedTuple):
    chain: Chain
    symbols: tuple[str, ...] = ()
    hypotheses: tuple[Chain, ...] = ()


class BadLine(InputError):
    def __init__(self, fault: str, column: int) -> None:
        super().__init__(fault)
        self.column = column


def _names(nodes: Any) -> tuple[str, ...]:
    if not all(isinstance(node, Node) and node.kind == "name" for node in nodes):
        raise InputError("a function's parameters must be names")
    return tuple(node.data for node in nodes)


def _series(name: Any, term: Node, *limits: Any) -> Node:
    if len(term.data) != 1 or len(limits) != 2 or not all(isinstance(n, Node) for n in limits):
        raise BadLine(f"write {name}(k -> term, first, last)", name.start_pos)
    return Node("series", *limits, *term.parts, data=(str(name), *term.data))


@lark.v_args(inline=True)
class _Builder(lark.Transformer):
    def definition(self, name: str, value: Node) -> Definition:
        return Definition(str(name), value)

    def function_definition(self, name: str, parameters: Any, body: Node) -> Definition:
        return Definition(str(name), Node("lambda", body, data=_names(parameters)))

    def function(self, head: Node, body: Node) -> Node:
        return Node("lambda", body, data=_names(head.parts if head.kind == "list" else [head]))

    def claim(self, chain: Chain) -> Statement:
        return Statement(chain)

    def general_claim(self, symbols: tuple[str, ...], *chains: Chain) -> Statement:
        return Statement(chains[-1], tuple(map(str, symbols)), chains[:-1])

    def chain(self, *parts: Any) -> Chain:
        relations = tuple(_SPELLINGS.get(word, str(word)) for word in parts[1::2])
        return Chain(parts[::2], relations, tuple((r.start_pos, r.end_pos) for r in parts[1::2]))

    def arguments(self, *parts: Any) -> tuple[Any, ...]:
        return parts

    names = arguments

    def keyword(self, name: str, relation: Any, value: Node) -> tuple[str, Node]:
        if relation != "=":
            raise BadLine(f"{excerpt(relation)} was not expected here", relation.start_pos)
        return str(name), value

    def call(self, name: Any, arguments: tuple[Any, ...]) -> Node:
        if str(name) in ("sum", "prod") and getattr(arguments[0], "kind", "") == "lambda":
            return _series(name, *arguments)
        named = [argument for argument in arguments if not isinstance(argument, Node)]
        plain = arguments[: len(arguments) - len(named)]
        if len(dict(named)) < len(named) or not all(isinstance(part, Node) for part in plain):
            raise BadLine("named arguments come last, and each comes once", name.start_pos)
        return Node("call", self.name(name), *plain, *dict(named).values(), data=tuple(dict(named)))

    def sum(self, first: Node, *rest: Any) -> Node:
        pairs = zip(rest[::2], rest[1::2], strict=True)
        terms = [term if sign == "+" else Node("negative", term) for sign, term in pairs]
        return Node("sum", first, *terms) if terms else first

    def term(self, *parts: Any) -> Node:
        return product(*parts[::2], operators=" " + "".join(parts[1::2]).replace("*", "·"))

    def negative(self, _: str, value: Node) -> Node:
        return Node("negative", value)

    def power(self, base: Node, exponent: Node) -> Node:
        return Node("power", base, exponent)

    def entry(self, values: Node, position: Node) -> Node:
        return Node("entry", values, position)

    def field(self, record: Node, name: str) -> Node:
        return Node("field", record, data=str(name))

    def number(self, text: str) -> Node:
        return literal(str(text))

    def percentage(self, text: str) -> Node:
        share = literal(str(text)).data.times(literal("0.01").data.value)
        return Node("number", data=share._replace(is_decimal=True))

    def name(self, name: str) -> Node:
        return Node("name", data=str(name))

    def text(self, quoted: str) -> Node:
        return Node("value", data=quoted[1:-1])

    def round_list(self, *entries: Node) -> Node:
        return Node("list", *entries, data="()")

    def square_list(self, *entries: Node) -> Node:
        return Node("list", *entries, data="[]")

    def closed_open(self, *ends: Node) -> Node:
        return Node("list", *ends, data="[)")

    def open_closed(self, *ends: Node) -> Node:
        return Node("list", *ends, data="(]")


@cache
def _parser() -> lark.Lark:
    return lark.Lark(GRAMMAR, parser="lalr", transformer=_Builder())


def parse_line(
    text: str, unfinished: str = "a line must be a whole definition with := or a whole claim"
) -> Definition | Statement:
    try:
        return _parser().parse(text)  # pyright: ignore[reportReturnType]
    except lark.UnexpectedCharacters as error:
        raise BadLine(
            f"{excerpt(error.char)} was not expected here", error.pos_in_stream or 0
        ) from None
    except lark.UnexpectedToken as error:
        if error.token.type != "$END":
            words = (text.lstrip()[:3], str(error.token))
            hint = max(case_hint(word, ("for", "all", "with", "in")) for word in words)
            raise BadLine(
                f"{excerpt(error.token)} was not expected here{hint}", error.pos_in_stream or 0
            ) from None
        raise BadLine(unfinished, error.token.end_pos or 0) from None
