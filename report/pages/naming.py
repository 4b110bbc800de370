"""Sentences about a network, with its variables' names and units, and real signs."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ...models.case import Quantity

_NUMBER = r"(?:float(?:32)?\([^()]*\)|-?\d+(?:\.\d+)?(?:e[-+]?\d+)?(?:/\d+)?)"
_VARIABLE = r"\b[XY]_\d+\b"
_PHRASE = re.compile(
    # A unit follows a number only where the phrase is whole, and has no coefficients.
    rf"(?<![*])(?<![-+=<>] ){_VARIABLE}(?: in [\[(]{_NUMBER}, {_NUMBER}[\])]"
    rf"|(?: \+ {_VARIABLE})* (?:[<>]=?|=) (?:{_VARIABLE} [-+] )*(?>{_NUMBER})(?![*]))"
    rf"|{_VARIABLE}|[<>]=|(?<=[\d)])\*|(?<= )-(?= )"
)
_SIGNS = {"<=": "≤", ">=": "≥", "*": "·", "-": "−"}
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


@dataclass(frozen=True)
class Naming:
    inputs: Sequence[Quantity] = ()
    outputs: Sequence[Quantity] = ()

    def quantity(self, variable: str) -> Quantity:
        known, index = self.inputs if variable[0] == "X" else self.outputs, int(variable[2:])
        plain = Quantity(variable[0] + variable[2:].translate(_LOWERED))
        return known[index] if index < len(known) else plain

    def label(self, variable: str) -> str:
        """For an axis or a table."""
        name, unit = self.quantity(variable)
        return f"{name} ({unit})" if unit else name

    def key(self) -> list[str]:
        """Names in the wrong order would turn a claim round, so a reviewer must see the order."""
        sides = {"X": self.inputs, "Y": self.outputs}
        variables = [f"{side}_{k}" for side, named in sides.items() for k in range(len(named))]
        pairs = "; ".join(f"{Naming().label(v)} is {self.label(v)}" for v in variables)
        if not pairs:
            return []
        return [f"The names and units are the case file's, and are not checked: {pairs}."]

    def words(self, text: str) -> str:
        """As in "altitude ≥ 500 m", from "Y_3 >= 500"."""
        text = re.sub(r"\|([fm]\(.\) - [fm]\(.'\)|. - .')\|", _norm, text)
        text = re.sub(r"\bsqrt\((\d+)\)|\bsqrt", lambda root: f"√{root[1] or ''}", text)
        return _PHRASE.sub(lambda phrase: self._phrase(phrase[0]), text)

    def _phrase(self, phrase: str) -> str:
        units = {self.quantity(variable).unit for variable in re.findall(_VARIABLE, phrase)}
        named = re.sub(
            rf"{_VARIABLE}|[<>]=|\*|^-$|-(?= )",
            lambda part: _SIGNS.get(part[0]) or self.quantity(part[0]).name,
            phrase,
        )
        return f"{named} {units.pop()}".rstrip() if " " in phrase and len(units) == 1 else named


def _norm(inside: re.Match[str]) -> str:
    return "‖{}‖".format(inside[1].replace("-", "−").replace("'", "′"))
