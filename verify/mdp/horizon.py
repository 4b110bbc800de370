"""A fixed number of steps. Induction is the definition here, so there is nothing to search for."""

from collections.abc import Iterator

import numpy as np

from ...models.errors import InputError
from ...models.mdp.model import Mdp
from ...models.mdp.policy import Policy, Schedule
from ...models.mdp.scaled import Scaled
from ...models.numbers import Array, Rational, gcd, lcm, zeros
from ...models.run import Run
from ..verdict import insist
from .bellman import Backup, pushed

MAX_BITS = 10_000_000


def by_step(schedule: Schedule, steps: int) -> Schedule:
    insist(len(schedule) in (1, steps), "the policy has another number of steps")
    return schedule if len(schedule) == steps else schedule * steps


def sweeps(backup: Backup, values: Scaled, given: Schedule = ()) -> Iterator[tuple[Scaled, Policy]]:
    """The values with one more step to go, again and again, with the policy for that step.

    Without given policies, which are taken from the last, each state's first best action wins.
    """
    mdp, remaining = backup.mdp, list(given)
    common = lcm(*set(backup.units))
    factors = common // backup.units
    while remaining or not given:
        q = backup.apply(values) * factors
        policy = remaining.pop() if given else Policy.choosing(mdp, mdp.first_best(q))
        values = Scaled.of(policy.mean(q), values.scale * common)
        shared = gcd(values.scale, *(n.numerator for n in values.numerators))
        if shared > 1 and all(n.denominator == 1 for n in values.numerators):
            values = Scaled(values.numerators // shared, values.scale // shared)
        yield values, policy


def backward(
    backup: Backup, final: Scaled, steps: int, given: Schedule
) -> tuple[Scaled, Scaled, Schedule]:
    """The values with `steps` to go, those with one fewer, and the policy for each step."""
    if steps * (lcm(*set(backup.units)).bit_length() - 1) > MAX_BITS:
        raise InputError(f"over {steps:,} steps the values would pass {MAX_BITS:,} bits")
    values, ahead, policies = final, final, []
    induction = sweeps(backup, final, by_step(given, steps) if given else ())
    for done in range(steps):
        ahead, (values, policy) = values, next(induction)
        is_same = not given and policies and np.array_equal(policy.support, policies[-1].support)
        policies.append(policies[-1] if is_same else policy)
        backup.run.progress(lambda done=done: done / steps, "of the steps done")
    return values, ahead, tuple(reversed(policies))


def visits_within(mdp: Mdp, schedule: Schedule, steps: int, discount: Rational, run: Run) -> Array:
    """By choice: the expected discounted number of times that it is made."""
    here, total = mdp.start_vector, zeros(mdp.choices)
    for policy in by_step(schedule, steps) if steps else ():
        run.check_time()
        masses = policy.spread(here)
        total, here = total + masses, discount * pushed(mdp, masses)
    return total
