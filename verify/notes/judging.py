"""The verdict on one link. Every comparison is of exact numbers, or of balls that hold them."""

import math
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from ...models.notes.trees import Node, NotUnderstood, Written
from ...models.numbers import rational
from ...models.reals import Real, Undecided, sign
from .arithmetic import squeezed
from .evaluation import Evaluator
from .rounding import is_rounded_in_place, rounds_to

Status = Literal["exact", "rounded", "wrong", "unchecked"]
SIGNS = {"<": {-1}, "≤": {-1, 0}, ">": {1}, "≥": {0, 1}}
_SEVERITY = ("exact", "rounded", "unchecked", "wrong")


class Finding(NamedTuple):
    verdict: Status
    true_value: Any = None
    """Of the side that is worked out: the left, unless that is the one stated as a number."""
    reason: str = ""
    mismatch: tuple[Node, Node] | None = None
    """In a wrong equation, the first entry that differs: as worked out, and as stated."""


def worst(findings: Iterable[Finding]) -> Finding:
    return max(findings, key=lambda finding: _SEVERITY.index(finding.verdict))


def judge(left: Node, relation: str, right: Node, evaluate: Evaluator) -> Finding:
    """Raises InputError where a side has no value."""
    if relation in ("∈", "∉"):
        value, members = evaluate(left), _entries(left, evaluate) or [left]
        inside = {_is_member(evaluate(member), right, evaluate) for member in members}
        if relation == "∉" and len(members) > 1 and True in inside:
            raise NotUnderstood("∉ may be said of the list, or of each entry")
        return _decided(inside == {relation == "∈"}, value)
    worked = right if _is_stated(left) and not _is_stated(right) else left
    pairs = list(entry_pairs(left, right, evaluate))
    if relation in ("=", "≈"):
        findings = [_equation(*pair, relation == "≈", evaluate) for pair in pairs]
        found = worst(findings)
        if found.mismatch and len(pairs) > 1:
            found = found._replace(reason=f"at entry {findings.index(found) + 1}")
        return found._replace(true_value=None if found.verdict == "unchecked" else evaluate(worked))
    values = [(evaluate(a), evaluate(b)) for a, b in pairs]
    if relation == "≠":
        return _decided(not all(_are_equal(*pair) for pair in values), evaluate(worked))
    return _decided(all(_order(*pair) in SIGNS[relation] for pair in values), evaluate(worked))


def _decided(holds: bool, value: Any) -> Finding:
    return Finding("exact" if holds else "wrong", value)


def _is_stated(node: Node) -> bool:
    return bool(node.lone) or node.kind == "list" and all(map(_is_stated, node.parts))


def entry_pairs(left: Node, right: Node, evaluate: Evaluator) -> Iterator[tuple[Node, Node]]:
    """Lists are compared entry by entry. A row or a column may stand for a list."""
    sides = [_entries(node, evaluate) for node in (left, right)]
    if sides == [None, None]:
        yield left, right
        return
    if _shape(evaluate(left)) != _shape(evaluate(right)):
        if _shape(squeezed(evaluate(left))) != _shape(squeezed(evaluate(right))):
            raise NotUnderstood("the two sides do not have the same shape")
        sides = [list(_leaves(node, evaluate)) for node in (left, right)]
    for one, other in zip(sides[0] or (), sides[1] or (), strict=True):
        yield from entry_pairs(one, other, evaluate)


def _shape(value: Any) -> Any:
    return tuple(map(_shape, value)) if isinstance(value, tuple) else None


def _entries(node: Node, evaluate: Evaluator) -> list[Node] | None:
    if not isinstance(value := evaluate(node), tuple):
        return None
    if not value:
        raise NotUnderstood("a list is empty")
    if node.kind == "list":
        return list(node.parts)
    return [Node("entry", node, Node("value", data=Fraction(i + 1))) for i in range(len(value))]


def _leaves(node: Node, evaluate: Evaluator) -> Iterator[Node]:
    if (entries := _entries(node, evaluate)) is None:
        yield node
    for entry in entries or ():
        yield from _leaves(entry, evaluate)


def _is_infinite(value: Any) -> bool:
    return isinstance(value, float) and math.isinf(value)


def _order(left: Any, right: Any) -> int:
    if not all(isinstance(x, Fraction | Real) or _is_infinite(x) for x in (left, right)):
        raise NotUnderstood("only numbers and texts can be compared")
    if _is_infinite(left) or _is_infinite(right):
        left, right = (x if _is_infinite(x) else 0 for x in (left, right))
        return (left > right) - (left < right)
    return sign(left - right)


def _are_equal(left: Any, right: Any) -> bool:
    if isinstance(left, str) and isinstance(right, str):
        return left == right
    return _order(left, right) == 0


def _is_member(value: Any, where: Node, evaluate: Evaluator) -> bool:
    if where.kind == "set":
        return any(_are_equal(value, evaluate(entry)) for entry in where.parts[0].parts)
    lower, below, above, upper = interval_of(where)
    is_above = _order(evaluate(lower), value) in SIGNS[below]
    return is_above and _order(value, evaluate(upper)) in SIGNS[above]


def interval_of(node: Node) -> tuple[Node, str, str, Node]:
    """Its ends, and between them the relations that they have to a member."""
    if node.kind != "list" or len(node.parts) != 2 or node.data not in ("()", "[]", "[)", "(]"):
        raise NotUnderstood("the right side is neither an interval nor a list in braces")
    below, above = ("<" if bracket in "()" else "≤" for bracket in node.data)
    return node.parts[0], below, above, node.parts[1]


def _as_rough(number: Written) -> Written:
    """After ≈, a whole number's last zeros may only hold places: 1024 ≈ 1000."""
    unit = number.unit
    if not number.is_decimal and isinstance(number.value, Fraction) and number.value:
        digits = str(rational(number.value / unit))
        unit *= 10 ** (len(digits) - len(digits.rstrip("0")))
    return number._replace(unit=unit, is_decimal=True)


def _equation(left: Node, right: Node, is_rough: bool, evaluate: Evaluator) -> Finding:
    undecided = None
    try:
        if _are_equal(evaluate(left), evaluate(right)):
            return Finding("exact")
    except Undecided as error:
        undecided = error
    stated = [(other, side) for other, side in ((left, right), (right, left)) if side.lone]
    for other, side in stated:
        number: Any = side.lone
        number = _as_rough(number) if is_rough else number
        is_decimal = other.lone is not None and other.lone.is_decimal
        if number.is_decimal and rounds_to(evaluate(other), number, is_decimal):
            return Finding("rounded")
    if not stated and is_rounded_in_place(left, right, evaluate, _are_equal):
        return Finding("rounded")
    if undecided:
        return Finding("unchecked", reason=str(undecided))
    if is_rough and not stated:
        return Finding("unchecked", reason="≈ between two expressions states no precision")
    return Finding("wrong", mismatch=stated[0] if stated else (left, right))
