"""A Markov chain and an MDP with two states and symbolic entries, for fixed-size proofs."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...models.formulas.linear import det
from ...models.numbers import Array
from ...models.symbolic.substitution import substituted
from ...models.symbolic.terms import Term
from .. import Proof, array, closed_form, equal, inverse, reals, theorem

gamma = reals("gamma")


def assume_discount(proof: Proof) -> None:
    proof.assume(gamma >= 0, gamma < 1)


def distributions(proof: Proof, name: str, *sizes: int) -> Array:
    """Symbols that sum to 1 along the last axis, and are assumed to be at least 0."""
    free = array(name, *sizes[:-1], sizes[-1] - 1)
    found = np.concatenate([free, 1 - free.sum(axis=-1, keepdims=True)], axis=-1)
    proof.assume(entry >= 0 for entry in found.flat)
    return found


_MOVES = array("P", 2, 1)
CHAIN = np.concatenate([_MOVES, 1 - _MOVES], axis=1)


@cache
def _resolvent() -> Array:
    return inverse(np.eye(2, dtype=int) - gamma * CHAIN)


def as_chain(transitions: Array) -> dict[Term, Any]:
    """What turns a theorem about `CHAIN` into one about these transitions."""
    return dict(zip(_MOVES.flat, transitions[:, 0], strict=True))


def resolvent(transitions: Array) -> Array:
    """(I - γP)⁻¹, which SymPy finds once for every chain."""
    values = as_chain(transitions)
    return np.array([[substituted(entry, values) for entry in row] for row in _resolvent()])


@theorem
def two_state_determinant(proof: Proof) -> None:
    """With two states, det(I - γP) is 1 - γ times a positive number."""
    assume_discount(proof)
    P = distributions(proof, "P", 2, 2)
    rest = closed_form(det(np.eye(2, dtype=int) - gamma * P) / (1 - gamma))
    proof.show(rest > 0)
    proof.show(det(np.eye(2, dtype=int) - gamma * P) == (1 - gamma) * rest)


class Values(NamedTuple):
    """Of one policy."""

    P: Array
    V: Array
    Q: Array
    A: Array
    d: Array
    rho: Array
    J: Term


class SmallMdp:
    """Two states and two actions. `moves[s, a]` is the distribution of the next state."""

    def __init__(self, proof: Proof) -> None:
        assume_discount(proof)
        self._proof = proof
        self.moves = distributions(proof, "T", 2, 2, 2)
        self.start = distributions(proof, "mu", 2)
        self.reward = array("r", 2, 2)

    def values(self, policy: Array, mark: str = "", reward: Any = None) -> Values:
        """The closed forms, which are printed with `mark` after their names."""
        reward = self.reward if reward is None else reward

        def let(name: str, value: Any) -> Any:
            return self._proof.let(name + mark, value)

        P = let("P", np.array([policy[s] @ self.moves[s] for s in range(2)]))
        N = let("N", resolvent(P))
        V = let("V", N @ (policy * reward).sum(axis=1))
        Q = let("Q", reward + gamma * (self.moves @ V))
        d = let("d", (1 - gamma) * (self.start @ N))
        A, rho = let("A", Q - V[:, None]), let("rho", d[:, None] * policy)
        return Values(P, V, Q, A, d, rho, let("J", self.start @ V))

    def evaluate(self, policy: Array, mark: str = "") -> Values:
        """The same, with the step that shows their denominators to be positive."""
        found = self.values(policy, mark)
        self._proof.keep(self._proof.use(two_state_determinant, as_chain(found.P)))
        return found

    def flow(self, rho: Array) -> Term:
        """What leaves each state is what starts there, plus what arrives."""
        arriving = sum(rho[s] @ self.moves[s] for s in range(2))
        return equal(rho.sum(axis=1), (1 - gamma) * self.start + gamma * arriving)
