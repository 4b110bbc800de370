"""Arithmetic with no delimiters, such as 1 + 0.9*2 = 2.8.

Nothing marks its ends, so it is taken only where what stands around it cannot be part of it.
"""

import re
from collections.abc import Iterator

from .tokens import PLAIN_FUNCTION

_BEFORE = (
    r"(?:^[ \t>]*+(?:(?:[-*+]|[0-9]+[.)]) +)?|(?:[,;:.] | [=≈]"
    r"|\b(?i:is|are|was|so|then|thus|hence|gives|gets?|have|that|because|since) ) *+)(?:\*\*)?"
)
_OPERAND = (
    rf"(?:[-−(√]|{PLAIN_FUNCTION})*+"
    r"(?:[0-9]++(?:[.,][0-9]++)*+(?:e-?[0-9]+)?|\.[0-9]++|π|e(?=\^))(?:[)!%°²³]|\.\.\.|…)*+"
)
_JOINT = r"\s*+[=≈] *+| *+(?:[<>]=|[-+−*/×·÷^<>≤≥]) *+(?:\n *+)?|(?=\()|, ?(?=[^=\n]{1,80}\))"
_RUN = re.compile(rf"{_BEFORE}({_OPERAND}(?:(?:{_JOINT}){_OPERAND})*+)", re.M)
_OPERATOR_WORDS = "times|over|of|plus|minus|divided|squared|cubed|factorial|mod|pi|to|out|and +a"
_AFTER = re.compile(
    r"(?:\*\*)?(?:[.,;?](?:\s|\Z)|[ \t]*+(?:\Z|\n(?!\s*[+×·/÷^=≈]))"
    r"| ++\([a-z]{2}| ++(?:and|so) ++[0-9]"
    rf"| ++(?!(?:{_OPERATOR_WORDS})\b)[a-z]{{2,}}+(?! *[-+*/×·^_(=0-9]))"
)
_OPEN_ENDED = re.compile(r"(?:[+/×·÷^(\\]|\s[-−*])\s*\Z")
_RELATION = re.compile("[=≈<>≤≥]")
_OPERATION = re.compile(r"[+*/×·÷^√²³]| [-−] |[a-z]\(")
"""A hyphen with no spaces may join a range or a date."""


def bare_arithmetic(text: str) -> Iterator[tuple[int, str]]:
    """Where each piece starts, and the piece."""
    for found in _RUN.finditer(text):
        start, piece = found.start(), found[1]
        if (
            _RELATION.search(piece)
            and _OPERATION.search(piece)
            and piece.count("(") == piece.count(")")
            and _AFTER.match(text, found.end())
            and not _OPEN_ENDED.search(text[max(start - 20, 0) : start])
            and not piece.endswith("!")  # It may be a factorial, or an exclamation.
        ):
            yield found.start(1), piece
