"""Value and policy iteration a step at a time, to follow a calculation by hand."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from ...models.errors import InputError
from ...models.mdp.floats import simple_number
from ...models.mdp.names import Name
from ...models.mdp.objectives import as_steps
from ...models.mdp.policy import Policy
from ...models.mdp.policy_tables import as_policy
from ...models.mdp.scaled import Scaled
from ...models.numbers import Array, Rational, rational, zeros
from ...models.run import Run
from ...report import mdp as words
from ...solvers.mdp.advisor import Advisor
from ...verify.mdp.bellman import Backup
from ...verify.mdp.valuation import Valuer
from .inputs import load_model
from .policies import discounting
from .solve import policy_of
from .views import by_action, by_state, public


@dataclass(frozen=True, eq=False)
class Step:
    values: Mapping[Name, Fraction]
    q: Mapping[Name, Mapping[Name, Fraction]]
    """Built from these values."""
    policy: Policy
    """In value iteration, the first best action for these Q. In policy iteration, the one that
    has these values."""
    error: Fraction
    """The greatest distance from the checked optimum."""
    bound: Fraction
    """A bound on the error that needs no optimum: γ·|V_k - V_k-1| / (1 - γ) after a sweep, and
    otherwise |T V - V| / (1 - γ)."""


class Trace(tuple[Step, ...]):
    def __repr__(self) -> str:
        rows = (
            [
                str(k),
                words.numbers_by_name(s.values),
                words.numbers_by_name(s.policy, words.action_words),
                words.number(s.error),
                words.number(s.bound),
            ]
            for k, s in enumerate(self)
        )
        return words.table(["k", "values", "policy", "error", "bound"], rows, len(self))


class _Tracer:
    def __init__(self, model: Any, discount: Any) -> None:
        self.mdp = mdp = load_model(model)
        self.objective = discounting(mdp, discount)
        self._valuer = Valuer(mdp, Advisor(Run()), Run())
        self.discount = rational(self.objective.discount)
        self._backup = Backup(mdp, mdp.amount("reward"), self.discount, Run())
        self._optimum = self.values_of()

    def values_of(self, *policy: Policy) -> Array:
        found = self._valuer.following(*policy).value("values", self.objective)
        return np.array([found.at({state: Rational(1)}) for state in range(self.mdp.size)], object)

    def q(self, values: Array) -> Array:
        return self._backup.q(Scaled.of(values)).exact()

    def step(self, values: Array, q: Array, policy: Policy, change: Array) -> Step:
        error = np.abs(values - self._optimum).max()
        bound = np.abs(change).max() / (1 - self.discount)
        views = by_state(self.mdp, values.__getitem__), by_action(self.mdp, q.__getitem__)
        return Step(*views, policy, public(error), public(bound))


def value_iteration(model: Any, steps: int, *, discount: Any = None, initial: Any = None) -> Trace:
    """Step k holds V_k, from V_0 = `initial` or 0. A sweep updates every state at once."""
    tracer = _Tracer(model, discount)
    mdp, values, change, trace = tracer.mdp, zeros(tracer.mdp.size), None, []
    if initial is not None and not isinstance(initial, Mapping):
        if len(initial) != mdp.size:
            raise InputError(f"initial has {len(initial)} values for {mdp.size} states")
        initial = dict(zip(mdp.states, initial, strict=True))
    for state, value in (initial or {}).items():
        values[mdp.number_of(state)] = simple_number(value)
    for _ in range(as_steps(steps) + 1):
        best = mdp.first_best(q := tracer.q(values))
        change = q[best] - values if change is None else change
        trace.append(tracer.step(values, q, Policy.choosing(mdp, best), change))
        values, change = q[best], tracer.discount * (q[best] - values)
    return Trace(trace)


def policy_iteration(model: Any, policy: Any = None, *, discount: Any = None) -> Trace:
    """From `policy`, or each state's first action, until nothing changes. A tied action is kept."""
    tracer, trace = _Tracer(model, discount), []
    mdp = tracer.mdp
    policy = (
        Policy.choosing(mdp, mdp.first_choice[:-1])
        if policy is None
        else as_policy(mdp, policy_of(policy))
    )
    while True:
        values = tracer.values_of(policy)
        best = mdp.first_best(q := tracer.q(values))
        trace.append(tracer.step(values, q, policy, q[best] - values))
        if (tied := q[best] == values).all():
            return Trace(trace)
        policy = Policy.choosing(
            mdp, np.where(tied, policy.support, best) if policy.is_deterministic else best
        )
