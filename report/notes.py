"""Words for the claims in notes."""

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from ..models.errors import InputError
from ..models.numbers import format_rounded, rational
from ..models.reals import Real, approximation

DIGITS = 10
LONGEST = 120


def _exact(value: Fraction) -> str:
    decimal = format_rounded(value, digits=40)
    return decimal if "e" not in decimal and Fraction(decimal) == value else str(rational(value))


def _rounded(value: Any, digits: int) -> str:
    try:
        return format_rounded(approximation(value, digits=digits + 10), digits=digits)
    except InputError:
        return value.ball().str(digits)


def plain(value: Any) -> Any:
    """For JSON. A fraction is exact, and any other number has 17 digits."""
    if isinstance(value, tuple):
        return [*map(plain, value)]
    if isinstance(value, Fraction | Real):
        return _exact(value) if isinstance(value, Fraction) else _rounded(value, 17)
    return None if value is None else str(value)


def shown(value: Any, digits: int = DIGITS) -> str:
    if isinstance(value, tuple):
        return f"({', '.join(shown(entry, digits) for entry in value)})"
    if isinstance(value, Fraction) and len(exact := _exact(value)) <= 3 * digits:
        return f"{exact} (~{_rounded(value, digits)})" if "/" in exact else exact
    if isinstance(value, Fraction | Real):
        return f"~{_rounded(value, digits)}"
    return f'"{value}"' if isinstance(value, str) else str(value)


def _short(text: str) -> str:
    text = text if len(text) <= LONGEST else f"{text[: LONGEST // 2]} … {text[-LONGEST // 2 :]}"
    return "".join(letter if letter.isprintable() else " " for letter in text)


def remarks(claim: Any) -> list[str]:
    parts = []
    if claim.verdict in ("wrong", "rounded") and claim.true_value is not None:
        # Enough digits to show where a long decimal goes wrong.
        longest = max(map(len, re.findall(r"\d*", claim.text)))
        value = shown(claim.true_value, min(max(DIGITS, longest + 3), LONGEST // 2))
        parts.append(f"the true value is {_short(value)}")
    return parts + [_short(claim.reason)] * bool(claim.reason)


def _about(claim: Any) -> str:
    parts = [_short(claim.text), *remarks(claim)]
    return f"{'error: ' * (claim.verdict == 'wrong')}{claim.verdict}: {'; '.join(parts)}"


def messages(claims: Sequence[Any], problems: Sequence[Any], every: bool) -> list[str]:
    """A claim in a block asks to be checked, so it is named if it is not."""
    order = {item.file: None for item in (*claims, *problems)}
    rank = {file: index for index, file in enumerate(order)}
    lines = [(problem, f"error: {problem.message}") for problem in problems] + [
        (claim, _about(claim))
        for claim in claims
        if every
        or claim.verdict == "wrong"
        or (claim.verdict, claim.kind) == ("unchecked", "block")
    ]
    lines.sort(key=lambda pair: (rank[pair[0].file], pair[0].line, pair[0].column))
    return [
        f"{item.file}:{item.line}:{item.column}: {text}" if item.line else f"{item.file}: {text}"
        for item, text in lines
    ]


def left_out(claims: Sequence[Any]) -> str:
    kinds = [claim.kind for claim in claims if claim.verdict == "unchecked"]
    names = {"symbolic": "with symbols", "numeric": "all in numbers", "block": "in blocks"}
    return ", ".join(f"{kinds.count(kind):,} {names[kind]}" for kind in names if kind in kinds)


def summary(claims: Sequence[Any], problems: Sequence[Any], counts: Mapping[str, int]) -> str:
    text = ", ".join(f"{count:,} {verdict}" for verdict, count in counts.items())
    text += f" ({left_out(claims)})" if counts["unchecked"] else ""
    text += f"; {len(problems):,} could not be read" if problems else ""
    return text if counts["unchecked"] < len(claims) else f"nothing could be checked: {text}"
