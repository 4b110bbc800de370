"""What a checker can conclude."""

from enum import StrEnum


class Verdict(StrEnum):
    PROVED = "proved"
    VIOLATED = "violated"
    SOLVED = "solved"
    INFEASIBLE = "infeasible"
    UNKNOWN = "unknown"
    ACCEPTED = "accepted"
    REJECTED = "rejected"


class Rejected(Exception):
    """The evidence does not establish its claim. That refutes nothing."""


def insist(condition: object, fault: str) -> None:
    if not condition:
        raise Rejected(fault)
