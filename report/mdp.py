"""Findings about an MDP, in words and as JSON."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR
from fractions import Fraction
from itertools import islice
from typing import Any

from ..models.mdp.model import STEPS, Mdp
from ..models.mdp.names import Name, States, text
from ..models.mdp.objectives import (
    Average,
    Discounted,
    Horizon,
    Objective,
    Reach,
    RewardUntil,
    Safety,
    Soft,
    Stay,
    discount_of,
)
from ..models.mdp.policy import Schedule
from ..models.numbers import Interval, format_rounded, rational
from ..models.property.words import listing

SHOWN_ROWS = 20


def number(value: Any, longest: int = 24) -> str:
    """Exact if that is short. A rounded number is marked with ~, and an interval rounds outward."""
    if isinstance(value, Interval):
        ends = (
            format_rounded(value.lower, ROUND_FLOOR, 12),
            format_rounded(value.upper, ROUND_CEILING, 12),
        )
        return f"[{ends[0]}, {ends[1]}]"
    if isinstance(value, float):
        return "undefined" if math.isnan(value) else str(value)
    exact = rational(value)
    if Fraction(decimal := format_rounded(exact, digits=10)) == exact:
        return decimal
    return str(exact) if len(str(exact)) <= longest else f"~{decimal}"


def headline_number(value: Any) -> str:
    words = number(value, 60)
    if words.startswith("~"):
        return f"{words} (a fraction of {len(str(rational(value))):,} characters)"
    return f"{words} (~{format_rounded(value, digits=10)})" if "/" in words else words


def plain(value: Any) -> Any:
    """For JSON: exact numbers become strings, and so do keys."""
    if isinstance(value, Mapping):
        return {text(key): plain(part) for key, part in value.items()}
    if isinstance(value, Interval | list):
        return [plain(part) for part in value]
    if isinstance(value, tuple):
        return text(value)
    if isinstance(value, Fraction):
        return str(rational(value))
    return number(value) if isinstance(value, float) else value


def name(value: Name) -> str:
    """With control characters escaped, so that a name cannot forge a line of the result."""
    return text(value) if text(value).isprintable() else repr(text(value))


def names(values: Iterable[Name]) -> str:
    return listing(list(values), name, ", ", SHOWN_ROWS) or "none"


def numbers_by_name(values: Mapping[Any, Any], words: Callable[[Any], str] = number) -> str:
    return listing(list(values), lambda key: f"{name(key)}: {words(values[key])}", ", ")


def action_words(action: Any) -> str:
    """An action, or probabilities by action."""
    if not isinstance(action, Mapping):
        return name(action)
    return name(next(iter(action))) if len(action) == 1 else numbers_by_name(action)


def table(header: Sequence[str], rows: Iterable[Sequence[str]], count: int) -> str:
    shown = [header, *islice(rows, SHOWN_ROWS)]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in shown]
    return "\n".join(lines + [f"({count - SHOWN_ROWS:,} more)"] * (count > SHOWN_ROWS))


def states_words(states: States) -> str:
    listed = " or ".join(
        [*map(name, states.names), *[f"({name(states.condition)})"] * bool(states.condition)]
    )
    if not listed:
        return "any state" if states.negated else "no state"
    return f"any state but {listed}" if states.negated else listed


def summary_words(summary: str, states: States) -> str:
    among = "all states" if states == ~States() else f"the states in {states_words(states)}"
    return {
        "min": f"Where it is least among {among}",
        "max": f"Where it is greatest among {among}",
        "avg": f"On average over {among}",
        "range": f"From each of {among}",
    }.get(summary, f"From the one state in {states_words(states)}")


def start_words(mdp: Mdp) -> str:
    initial = mdp.labels["init"].nonzero()[0].tolist() if mdp.is_listed else []
    if len(initial) == 1 and list(mdp.start) == initial:
        return "the initial state"
    if len(mdp.start) == 1:
        return f"state {name(mdp.states[next(iter(mdp.start))])}"
    weights = {mdp.states[state]: weight for state, weight in mdp.start.items()}
    return f"a random state ({numbers_by_name(weights)})"


def amount_words(mdp: Mdp, amount: str) -> str:
    if amount == STEPS:
        return "number of steps"
    if (amount := mdp.amount_name(amount)) not in mdp.amounts:
        return f"number of entries into {name(amount)}"
    return (
        amount
        if amount in ("reward", "cost")
        else f"{'reward' if mdp.is_listed else 'cost'} {name(amount)}"
    )


def objective_words(mdp: Mdp, objective: Objective) -> str:
    if isinstance(objective, RewardUntil):
        amount = amount_words(mdp, objective.of)
        return f"expected {amount} until reaching {states_words(objective.target)}"
    if isinstance(objective, Stay):
        time = "ever" if objective.within is None else f"{objective.within:,} steps"
        return f"probability of staying in {states_words(objective.inside)} for {time}"
    if isinstance(objective, Reach):
        avoid = "" if objective.avoid == States() else f" before {states_words(objective.avoid)}"
        within = "" if objective.within is None else f" within {objective.within:,} steps"
        return f"probability of reaching {states_words(objective.target)}{avoid}{within}"
    discount = f"discount {number(discount_of(objective), 10**9)}"
    if isinstance(objective, Safety):
        margins = (
            f"-1 in {states_words(objective.failure)} and 1 elsewhere"
            if objective.margins is None
            else numbers_by_name(dict(objective.margins))
        )
        return f"safety value with {discount} and margins {margins}"
    amount = amount_words(mdp, objective.of)
    if isinstance(objective, Soft):
        temperature = number(objective.temperature, 10**9)
        return f"soft value of the {amount} with {discount} and temperature {temperature}"
    if isinstance(objective, Horizon):
        discounted = f" with {discount}" if objective.discount < 1 else ""
        return f"expected {amount} over {objective.steps:,} steps{discounted}"
    if isinstance(objective, Discounted):
        return f"expected {amount} with {discount}"
    return (
        f"long-run average {amount} per step"
        if isinstance(objective, Average)
        else f"expected total {amount} with no discount"
    )


def budget_words(mdp: Mdp, budgets: Mapping[str, Any]) -> str:
    return " and ".join(
        f"the expected {amount_words(mdp, key)} at most {number(b, 10**9)}"
        for key, b in budgets.items()
    )


def summing_words(objective: Objective) -> str:
    if isinstance(objective, Reach):
        avoid = "" if objective.avoid == States() else f" or {states_words(objective.avoid)}"
        return f"summed until reaching {states_words(objective.target)}{avoid}"
    return f"summed with discount {number(discount_of(objective), 10**9)}"


def policy_words(schedule: Schedule) -> str:
    """A line to follow a claim about a policy that came from a certificate."""
    if not schedule:
        return ""
    step = " at the first step" * (len(schedule) > 1)
    return f"\nThe policy{step} is {{{numbers_by_name(schedule[0], action_words)}}}."
