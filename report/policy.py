"""Findings about a policy network in an MDP, in words."""

from collections.abc import Mapping, Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR
from typing import Any

from ..models.mdp.names import Name
from ..models.numbers import Interval, format_exact, format_rounded, rational
from ..models.policy.evidence import ActionEvidence
from ..models.property.words import listing
from .mdp import name, table

SHOWN_LOSSES = 5


def _at_most(value: Any) -> str:
    return format_rounded(value, ROUND_CEILING, 6)


def _between(ends: Interval) -> str:
    return f"[{format_rounded(ends.lower, ROUND_FLOOR, 6)}, {_at_most(ends.upper)}]"


def _eps(eps: Any) -> str:
    if not isinstance(eps, tuple):
        return format_exact(rational(eps))
    return f"({listing(eps, _eps, ', ')})"


def noise_reason(cases: Sequence[Any]) -> str:
    if not cases:
        return ""
    case = cases[-1]
    under = f"; under noise of {_eps(case.eps)},"
    if case.failure_probability is None:
        return f"{under} the value is in {_between(case.value)}"
    return f"{under} failure is at most {_at_most(case.failure_probability)}"


def noise_claim(cases: Sequence[Any]) -> str:
    def line(case: Any) -> str:
        failure = case.failure_probability
        fails = "" if failure is None else f" and failure is at most {_at_most(failure)}"
        return (
            f"\nif it is at most {_eps(case.eps)}, the value lies in {_between(case.value)}{fails}"
        )

    noise = "\nWhatever noise is added to each entry of the observation, at every step:"
    return noise + ";".join(map(line, cases)) + "." if cases else ""


def noise_table(cases: Sequence[Any]) -> str:
    def row(case: Any) -> list[str]:
        swayed = sum(len(actions) > 1 for _, actions in case.actions.items())
        if case.attained:
            known = "yes"
        elif case.reached_failure_probability is not None:
            least = format_rounded(case.reached_failure_probability, ROUND_FLOOR, 6)
            known = f"unknown; failure can reach {least}"
        else:
            known = "unknown"
        return [_eps(case.eps), f"{swayed:,}", f"{case.undecided:,}", known]

    header = ["noise", "states with several actions", "undecided actions", "bounds attained"]
    return table(header, map(row, cases), len(cases)) if cases else ""


def loss_table(losses: Sequence[Any]) -> str:
    rows = [
        [*map(name, loss[:3]), *(format_rounded(value, digits=4) for value in loss[3:])]
        for loss in losses[:SHOWN_LOSSES]
    ]
    more = f"\n({len(losses) - SHOWN_LOSSES:,} more)" * (len(losses) > SHOWN_LOSSES)
    header = ["state", "action", "best", "~visits", "~gap", "~loss"]
    return table(header, rows, len(rows)) + more if rows else ""


def policy_words(actions: Mapping[Name, tuple[Name, ...]]) -> str:
    acting = [(state, names) for state, names in actions.items() if names != (None,)]
    return listing(acting, lambda at: f"{name(at[0])}: {' or '.join(map(name, at[1]))}", ", ", 20)


def tie_words(states: int) -> str:
    return (
        f"In {states:,} of the states some outputs tie, or are too close to tell apart. The value, "
        "the regret and the failure cover any choice among them; other figures are for the first."
    )


def rounding_words(states: Sequence[Name]) -> str:
    return (
        f"Rounding matters here: in float32 the network may take another action in the "
        f"state{'s' * (len(states) > 1)} {listing(states, name, ', ')}."
    )


def undecided_words(ties_are_attained: bool, cases: Sequence[Any]) -> str:
    loose = [f"under noise of {_eps(case.eps)}" for case in cases if not case.attained]
    places = ["with no noise"] * (not ties_are_attained) + loose
    return (
        f"The bounds are proved, but may not be attained {listing(places, str, ', or ')}: "
        "some actions count as possible because they were not decided."
    ) * bool(places)


def evidence_words(levels: Sequence[ActionEvidence]) -> str:
    words = "Each action is proved, with rounding errors bounded. Values are checked exactly."
    bounded, searched, taken = (
        sum(len(getattr(level, part)) for level in levels) for part in ("rivals", "trees", "inputs")
    )
    noisy = (
        f"\nActions excluded under noise by linear bounds: {bounded:,}. Proofs by search for "
        f"others: {searched:,}. Noisy observations confirmed: {taken:,}."
    )
    return words + noisy * bool(levels)
