"""What a side of a claim is parsed into, whether it came from LaTeX or from a block."""

from collections.abc import Iterator, Mapping
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

from ..errors import InputError
from ..numbers import fraction, parse_number
from ..reals import MAX_BITS, Exact, TooLarge

MAX_DEPTH = 100
MAX_WRITTEN_DIGITS, MAX_EXPONENT_DIGITS = MAX_BITS // 6, 4


class NotUnderstood(InputError):
    """There may be a meaning, but it is not one that is known here."""


class TooDeep(NotUnderstood):
    def __init__(self) -> None:
        super().__init__(f"it is nested more than {MAX_DEPTH} deep")


class Written(NamedTuple):
    """A number as it was written."""

    value: Exact
    unit: Exact
    """What its last digit counts."""
    is_decimal: bool
    """Only a decimal can be a rounded number under =."""
    is_cut: bool = False
    """It ends in dots, so digits may have been dropped with no rounding."""

    def times(self, factor: Exact) -> "Written":
        return self._replace(value=self.value * factor, unit=self.unit * abs(factor))


@lru_cache(1024)
def written(text: str) -> Written:
    digits, _, exponent = text.lower().partition("e")
    if len(digits.replace(".", "")) > MAX_WRITTEN_DIGITS:
        raise TooLarge(f"a number is written with more than {MAX_WRITTEN_DIGITS:,} digits")
    if len(exponent.lstrip("+-")) > MAX_EXPONENT_DIGITS:
        raise TooLarge(f"a number's exponent has more than {MAX_EXPONENT_DIGITS} digits")
    places = len(digits.partition(".")[2]) - int(exponent or 0)
    is_decimal = "." in digits or places > 0
    return Written(fraction(parse_number(text)), Fraction(10) ** -places, is_decimal)


class Node:
    """A part of a side. Two nodes are equal only if they are the same one.

    | kind | data | parts |
    | --- | --- | --- |
    | number | Written | |
    | name, value | the name; a text, or a value that is already known | |
    | set | | a list |
    | sum, negative, power | | operands |
    | product | an operator before each part | factors |
    | list | its brackets | entries |
    | function | the name of one that LaTeX writes | arguments |
    | series | "sum" or "prod", and the index | first, last, term |
    | either | what is ambiguous | the readings, the usual one first |
    | call | the keywords of the last arguments | a function, then arguments |
    | lambda | the parameters | the body |
    | entry | | a list, and a position from 1 |
    | field | its name | a record |
    """

    __slots__ = ("data", "depth", "kind", "parts", "topics")

    def __init__(self, kind: str, *parts: "Node", data: Any = None) -> None:
        self.kind, self.parts, self.data = kind, parts, data
        self.depth: int = 1
        self.topics: frozenset[str] = frozenset([data] if kind == "either" else ())
        for part in parts:
            self.depth, self.topics = max(self.depth, part.depth + 1), self.topics | part.topics
        if self.depth > MAX_DEPTH:
            raise TooDeep

    def read_as(self, choices: Mapping[str, int]) -> "Node":
        """With one reading of each ambiguity, by default the first."""
        if self.kind == "either":
            return self.parts[choices.get(self.data, 0)].read_as(choices)
        if not self.topics:
            return self
        return Node(self.kind, *(part.read_as(choices) for part in self.parts), data=self.data)

    def walk(self) -> Iterator["Node"]:
        yield self
        for part in self.parts:
            yield from part.walk()

    def free_names(self) -> set[str]:
        if self.kind == "name":
            return {self.data}
        *others, last = [set(), *(part.free_names() for part in self.parts)]
        bound = {"lambda": slice(None), "series": slice(1, None)}.get(self.kind)
        return set().union(*others, last - set(self.data[bound]) if bound else last)

    @property
    def lone(self) -> Written | None:
        """The number, if this is nothing but a number with perhaps a sign."""
        if self.kind == "negative" and (inner := self.parts[0].lone):
            return inner.times(Fraction(-1))
        return self.data if self.kind == "number" else None


def literal(text: str) -> Node:
    return Node("number", data=written(text))


def product(*factors: Node, operators: str = "") -> Node:
    """An operator is one of · × * / or a space, and the first is there only to line them up."""
    if len(factors) == 1:
        return factors[0]
    return Node("product", *factors, data=operators or " " * len(factors))


def function(name: str, *arguments: Node) -> Node:
    return Node("function", *arguments, data=name)
