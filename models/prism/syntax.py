"""The grammar of PRISM's programs and properties, and the trees that it gives."""

import re
from functools import cache
from typing import Any, NamedTuple

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

from ..errors import InputError, case_hint, excerpt
from ..files import FilePath, read_text, with_newlines

MAX_BYTES = 1 << 24
COMMENT = r"//[^\n]*"

_EXPRESSIONS = rf"""
!?expression: implication | implication "?" implication ":" expression -> choice
!?implication: equivalence | equivalence "=>" implication -> infix
!?equivalence: disjunction | equivalence "<=>" disjunction -> infix
!?disjunction: conjunction | disjunction "|" conjunction -> infix
!?conjunction: negation | conjunction "&" negation -> infix
!?negation: equality | "!" negation -> prefix
!?equality: relation | equality ("=" | "!=") relation -> infix
!?relation: sum | relation ("<" | "<=" | ">" | ">=") sum -> infix
!?sum: product | sum ("+" | "-") product -> infix
!?product: power | product ("*" | "/") power -> infix
!?power: signed | power "^" signed -> infix
!?signed: atom | "-" signed -> prefix
?atom: (NUMBER | NAME | QUOTED) -> leaf
    | "(" expression ")"
    | FUNCTION "(" expression ("," expression)* ")" -> call

?declaration: constant | formula | label
constant: "const" [type] NAME ["=" expression] | old_type NAME ["=" expression]
!type: "int" | "double" | "bool"
!old_type: "rate" | "prob"
formula: "formula" NAME "=" expression
label: "label" QUOTED "=" expression

FUNCTION.2: /(min|max|floor|ceil|round|pow|mod|log|func)(?=\s*\()/
NAME: /[A-Za-z_][A-Za-z0-9_]*/
NUMBER: /([0-9]*\.)?[0-9]+([eE][+-]?[0-9]+)?/
QUOTED: /"[^"\n]*"/
%ignore /\s+|{COMMENT.replace("/", chr(92) + "/")}/
"""
_GRAMMARS = {
    "program": r"""
start: (kind | declaration ";" | "global" variable | module | copy | rewards | init)*
kind: NAME
variable: NAME ":" (range | type) ["init" expression] ";"
range: "[" expression ".." expression "]"
module: "module" NAME (variable | command)* "endmodule"
copy: "module" NAME "=" NAME "[" renaming ("," renaming)* "]" "endmodule"
renaming: NAME "=" NAME
command: action expression "->" (certain | branch ("+" branch)*) ";"
!action: "[" [NAME] "]"
certain: update
branch: expression ":" update
update: "true" | assignment ("&" assignment)*
assignment: "(" NAME "'" "=" expression ")"
rewards: "rewards" [QUOTED] item* "endrewards"
item: [action] expression ":" expression ";"
init: "init" expression "endinit"
""",
    "property": r"""
?start: declaration | property | "?" expression
property: [QUOTED ":"] (query | filter)
filter: "filter" "(" filter_name "," query ["," expression] ")"
!filter_name: NAME | "&" | "|" | "+"
query: OPERATOR ["{" expression "}"] [WAY] asked "[" path "]"
!asked: "=" "?" | ("<" | "<=" | ">" | ">=") sum
path: "F" [bound] expression -> eventually
    | "G" [bound] expression -> always
    | expression "U" [bound] expression -> until
    | "C" [bound] -> cumulative
    | ("S" | "LRA") -> average
!bound: ("<" | "<=") sum
OPERATOR: /[PRT](?=(min|max)?\b)/
WAY: "min" | "max"
""",
}
_KEYWORDS = {
    "program": "mdp dtmc const int double bool formula label global module endmodule init endinit "
    "rewards endrewards true false",
    "property": "const int double bool formula label filter Pmin Pmax Rmin Rmax Tmin Tmax LRA",
}
_FUNCTIONS = "min|max|floor|ceil|round|pow|mod|log"
_CASED = re.compile(
    rf"""{COMMENT}|"[^"\n]*"|\b(?P<function>{_FUNCTIONS})(?=\s*\(|\s*=\s*\?)|(?P<word>\w\w+)"""
    r"|(?P<letter>^[prt]|(?<=\[)\s*+[fgcs]\b|(?<=[\w\")]\s)u\b)",
    re.I,
)
"""The words that may be meant as keywords."""
_CHAINED = ("&", "|", "+", "*")


class Node(NamedTuple):
    """An operator or function with its operands, or a leaf: "number", "name" or "quoted"."""

    op: str
    operands: list["Node"]
    token: Token


class Part(NamedTuple):
    """Anything but an expression: the name of its rule in the grammar, and what that matched."""

    data: str
    children: list[Any]


def read_source(path: FilePath) -> str:
    return with_newlines(read_text(path, MAX_BYTES))


def at(token: Token) -> str:
    return f"line {token.line}, column {token.column}"


def fault(token: Token, message: str) -> InputError:
    return InputError(f"{at(token)}: {message}")


def written(node: Node) -> str:
    """An expression as text that parses to the same."""
    if not node.operands:
        return str(node.token)
    if node.op.isalpha():
        return f"{node.op}({', '.join(map(written, node.operands))})"
    parts = [
        f"({written(inner)})" if _needs_brackets(inner, node) else written(inner)
        for inner in node.operands
    ]
    if node.op == "?":
        return f"{parts[0]} ? {parts[1]} : {parts[2]}"
    return node.op + parts[0] if len(parts) == 1 else f" {node.op} ".join(parts)


def _needs_brackets(inner: Node, outer: Node) -> bool:
    if not inner.operands or inner.op.isalpha():
        return False
    return outer.op not in ("&", "|") or inner.op in ("&", "|", "<=>", "=>", "?")


@v_args(inline=True)
class _Nodes(Transformer[Token, Any]):
    def __default__(self, data: Any, children: Any, meta: Any) -> Any:
        return Part(str(data), children)

    def leaf(self, token: Token) -> Node:
        return Node(token.type.lower(), [], token)

    def prefix(self, token: Token, operand: Node) -> Node:
        return Node(str(token), [operand], token)

    def infix(self, left: Node, token: Token, right: Node) -> Node:
        """A long chain stays flat, so that nothing recurses along it."""
        if token in _CHAINED and left.op == token:
            left.operands.append(right)
            return left
        return Node(str(token), [left, right], token)

    def choice(self, test: Node, token: Token, yes: Node, colon: Token, no: Node) -> Node:
        return Node("?", [test, yes, no], token)

    def call(self, token: Token, *operands: Node) -> Node:
        if token == "func" and len(operands) > 1 and operands[0].op == "name":
            token, operands = operands[0].token, operands[1:]
        if not re.fullmatch(_FUNCTIONS, token):
            raise fault(token, f"there is no function {excerpt(token)}")
        return Node(str(token), list(operands), token)


@cache
def _parser(kind: str) -> Lark:
    return Lark(_GRAMMARS[kind] + _EXPRESSIONS, parser="lalr", transformer=_Nodes())


def parse(kind: str, text: str, line: int = 1, column: int = 1) -> Any:
    """A program or a property as a Part, in which each expression is a Node.

    The text starts at this line and column of its file.
    """
    reading: Any = _parser(kind).parse_interactive(text)
    place = reading.lexer_thread.state.line_ctr
    place.line, place.column, place.line_start_pos = line, column, 1 - column
    try:
        return reading.resume_parse()
    except UnexpectedCharacters as error:
        line = error.line
        column = error.column
        words = f"{excerpt(error.char)} is not understood here"
    except UnexpectedToken as error:
        line, column = error.token.line or line, error.token.column or column
        if error.token.type == "$END":
            words = "is not understood: it ends too soon"
        else:
            hint = "; is a ';' missing before it?" if _follows_a_line(text, error) else ""
            words = f"{excerpt(error.token)} is not understood here{hint}"
    raise InputError(f"line {line}, column {column}: {words}{miscased(kind, text)}")


def miscased(kind: str, text: str) -> str:
    """A hint about the first keyword that is in another letter case."""
    known = {"function": _FUNCTIONS.split("|"), "word": _KEYWORDS[kind].split()}
    known["letter"] = [*"PRTFGCSU"] * (kind == "property")
    words = dict.fromkeys((m[0].strip(), m.lastgroup) for m in _CASED.finditer(text))
    return next(filter(None, (case_hint(word, known[group]) for word, group in words if group)), "")


def parse_expression(text: str) -> Node:
    """The parser of properties reads one after a question mark, as each is slow to build."""
    return parse("property", f"?{text}")


def _follows_a_line(text: str, error: UnexpectedToken) -> bool:
    before = text[: error.token.start_pos].rpartition("\n")[2]
    return "SEMICOLON" in error.expected and not before.strip()
