"""Choosing an objective from options, or from a query in PRISM's notation."""

import re
from typing import Any, TypedDict

from ..errors import InputError, excerpt
from .model import Mdp
from .names import States
from .objectives import Average, Horizon, Objective, Reach, Safety, Soft, discounted

_NAME = r'"[^"]*"|\w+'
_UNION = rf"(?:{_NAME})(?:\s*\|\s*(?:{_NAME}))*"
_SET = rf"!\s*(?:{_NAME})|(?:!\s*)?\(\s*{_UNION}\s*\)|{_UNION}"
_STEPS = r"(?:\s*<=\s*(?P<steps>\d{1,9})\b)?"
_ASKS = r"\s*(?P<way>max|min)?\s*=\s*\?\s*\[\s*"
_PROBABILITY = re.compile(
    rf"P{_ASKS}(?:F|(?P<through>{_SET})\s*\bU)\b{_STEPS}\s*(?P<target>{_SET})\s*\]"
)
_REWARD = re.compile(
    rf'R\s*(?:\{{\s*"(?P<of>[^"]*)"\s*\}})?{_ASKS}(?:(?P<average>S|LRA)|C{_STEPS})\s*\]'
)
MAX_QUERY = 10_000


class Options(TypedDict, total=False):
    """The command line's ways to state an objective."""

    query: str | None
    discount: Any
    horizon: int | None
    average: bool
    temperature: Any
    safety: Any
    of: str | None
    minimise: bool


def choose_objective(
    mdp: Mdp, objective: Objective | str | None, options: Options, graded: bool
) -> Objective:
    """With nothing said, the reward under the model's discount, or its total if it has none."""
    for key in options.keys() - Options.__annotations__.keys():
        raise InputError(f"there is no option {excerpt(key)}")
    given: dict[str, Any] = {k: v for k, v in options.items() if v is not None and v is not False}

    def only(*allowed: str) -> None:
        for key in sorted(given.keys() - set(allowed)):
            raise InputError(f"{key} does not go with {allowed[0]}")

    if isinstance(objective, Objective):
        only("an objective")
        return objective
    if objective is not None:
        only("a query", "discount")
        given["query"] = objective
    if "query" in given:
        only("query", "discount")
        has_choices = mdp.choices > mdp.size and not graded
        return _parse(str(given["query"]), given.get("discount"), has_choices)
    discount = given.get("discount", 1 if mdp.discount is None else mdp.discount)
    summed = {key: given[key] for key in ("of", "minimise") if key in given}
    if "horizon" in given:
        only("horizon", "discount", "of", "minimise")
        return Horizon(given["horizon"], discount, **summed)
    if "average" in given:
        only("average", "of", "minimise")
        return Average(**summed)
    if "temperature" in given:
        only("temperature", "discount", "of")
        return Soft(discount, given["temperature"], **summed)
    if "safety" in given:
        only("safety", "discount")
        return Safety(discount, failure=given["safety"])
    return discounted(discount, **summed)


def _parse(query: str, discount: Any, has_choices: bool) -> Objective:
    text = query.strip().removesuffix(";") if len(query) <= MAX_QUERY else ""
    if not (match := _PROBABILITY.fullmatch(text) or _REWARD.fullmatch(text)):
        raise InputError(
            f'the query {excerpt(query, 80)} is not understood; examples are Pmax=? [F "goal"], '
            'Pmin=? [!"hole" U<=100 "goal"], R{"cost"}min=? [C<=10] and Rmax=? [LRA]'
        )
    parts = match.groupdict()
    if has_choices and not parts["way"]:
        raise InputError(
            f"the model has choices, so the query must say {text[0]}max or {text[0]}min"
        )
    if discount is not None and (parts.get("target") or parts["average"]):
        raise InputError("discount does not go with this query")
    minimise, steps = parts["way"] == "min", None if parts["steps"] is None else int(parts["steps"])
    if parts.get("target"):
        avoid = ~_states(parts["through"] or "true")
        return Reach(_states(parts["target"]), avoid, steps, minimise=minimise)
    summed: dict[str, Any] = {"of": parts["of"] or "reward", "minimise": minimise}
    discount = 1 if discount is None else discount
    if parts["average"]:
        return Average(**summed)
    return discounted(discount, **summed) if steps is None else Horizon(steps, discount, **summed)


def _states(text: str) -> States:
    if text in ("true", "false"):
        return States((), text == "true")
    return States(tuple(name.strip('"') for name in re.findall(_NAME, text)), text[0] == "!")
