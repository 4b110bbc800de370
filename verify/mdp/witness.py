"""Taking vectors out of a witness, and the two facts about ranks that every proof here uses."""

import numpy as np

from ...models.mdp.model import Mdp
from ...models.mdp.policy import Policy
from ...models.mdp.problems import Witness
from ...models.mdp.scaled import Scaled
from ...models.numbers import Array, Integer, Rational
from ...models.sparse import shared
from ..verdict import Rejected, insist


def _fits(length: int, size: int | range) -> bool:
    return length in size if isinstance(size, range) else length == size


def numbers(witness: Witness, name: str, size: int | range) -> Scaled:
    part = witness.get(name)
    if not isinstance(part, Scaled) or not _fits(len(part), size):
        raise Rejected(f"the witness's {name} are missing, or too few or too many")
    is_exact = set(map(type, shared(part.numerators)[0])) <= {int, Integer, Rational}
    insist(is_exact and type(part.scale) in (int, Integer), f"the {name} are not exact")
    insist(part.scale > 0, f"the scale of the {name} is not positive")
    return part


def integers(witness: Witness, name: str, size: int | range, stop: int | None = None) -> Array:
    part = witness.get(name)
    if not isinstance(part, np.ndarray) or part.ndim != 1 or not _fits(len(part), size):
        raise Rejected(f"the witness's {name} is missing, or too short or too long")
    insist(part.dtype.kind == "i", f"the {name} is not made of integers")
    insist(stop is None or ((part >= 0) & (part < stop)).all(), f"the {name} is out of range")
    return part.astype(np.int64, copy=False)


def floats(witness: Witness, name: str, size: int) -> Array:
    part = witness.get(name)
    if not isinstance(part, np.ndarray) or part.shape != (size,) or part.dtype != np.float64:
        raise Rejected(f"the witness's {name} is missing, or too short or too long")
    return part


def deterministic(witness: Witness, name: str, mdp: Mdp) -> Array:
    """A choice for each state."""
    choices = integers(witness, name, mdp.size, mdp.choices)
    insist((mdp.owner[choices] == np.arange(mdp.size)).all(), "a state takes another's action")
    return choices


def randomised(witness: Witness, name: str, mdp: Mdp) -> Policy:
    support = integers(witness, name, range(mdp.choices + 1), mdp.choices)
    policy = Policy(mdp, support, numbers(witness, f"{name} probabilities", len(support)).exact())
    insist(policy.is_valid, "a policy's probabilities are not a distribution")
    return policy


def lowers(mdp: Mdp, rank: Array) -> Array:
    """By choice: whether some successor has a smaller rank. Such choices cannot go on for ever."""
    return mdp.per_choice(np.minimum, rank[mdp.successor]) < rank[mdp.owner]


def keeps(mdp: Mdp, rank: Array) -> Array:
    """By choice: whether every successor has the same rank.

    If each of some choices keeps or lowers the rank, an end component of them uses only those
    that keep it: at its least rank none can lower it, so it never leaves that rank.
    """
    return mdp.per_choice(np.logical_and, rank[mdp.successor] == rank[mdp.source])
