"""A fixed number of steps. Induction is the definition here, so there is nothing to search for."""

from typing import Any

import numpy as np

from ...models.errors import InputError
from ...models.mdp.model import Mdp
from ...models.mdp.policy import Policy, Schedule
from ...models.mdp.scaled import Scaled
from ...models.numbers import Array, Rational, each, gcd, lcm, zeros
from ...models.run import Run
from ...models.sparse import shared
from ..verdict import insist
from .bellman import Backup, alike, pushed

MAX_BITS = 10_000_000
MANY_EDGES = 2000
"""From here it pays to look for choices that are alike."""


def by_step(schedule: Schedule, steps: int) -> Schedule:
    insist(len(schedule) in (1, steps), "the policy has another number of steps")
    return schedule if len(schedule) == steps else schedule * steps


def _reduced(numerators: Array, scale: Any) -> Scaled:
    """With equal numerators as one object, so that the next step can skip repeats."""
    few, places = shared(numerators)
    values, known = Scaled.of(few, scale), dict[Any, Any]()
    common = (
        1
        if Rational in set(map(type, values.numerators))
        else gcd(values.scale, *values.numerators)
    )
    few = values.numerators // common if common > 1 else values.numerators
    return Scaled(each(lambda n: known.setdefault(n, n), few)[places], values.scale // common)


def backward(
    mdp: Mdp, reward: Array, discount: Rational, final: Array, steps: int, given: Schedule, run: Run
) -> tuple[Scaled, Scaled, Schedule]:
    """The values with `steps` to go, those with one fewer, and the policy for each step.

    Without given policies, each state's first best action wins.
    """
    backup = Backup(mdp, reward, discount, run)
    common = int(lcm(*set(backup.units)))
    remaining, policies = list(by_step(given, steps) if given else ()), []
    longest = max((w.denominator for p in given for w in shared(p.weights)[0]), default=1)
    if steps * ((common * longest).bit_length() - 1) > MAX_BITS:
        raise InputError(f"over {steps:,} steps the values would pass {MAX_BITS:,} bits")
    backup.use_units(common)
    values = ahead = _reduced(final, 1)
    for done in range(steps):
        if len(mdp.successor) < MANY_EDGES:
            q = merit = backup.apply(values)
        else:
            samples, like = alike(mdp, reward, values)
            few = backup.among(samples).apply(values)
            q = merit = few[like]
            if 4 * len(few) < len(q):
                merit = np.unique(few, return_inverse=True)[1][like]
        if given:
            policies.append(remaining.pop())
        else:
            best = mdp.first_best(merit)
            is_same = policies and np.array_equal(best, policies[-1].support)
            policies.append(policies[-1] if is_same else Policy.choosing(mdp, best))
        chosen = policies[-1].mean(q) if given else q[policies[-1].support]
        ahead, values = values, _reduced(chosen, values.scale * common)
        run.progress(lambda done=done: done / steps, "of the steps done")
    return values, ahead, tuple(reversed(policies))


def visits_within(mdp: Mdp, schedule: Schedule, steps: int, discount: Rational, run: Run) -> Array:
    """By choice: the expected discounted number of times that it is made."""
    here, total = mdp.start_vector, zeros(mdp.choices)
    for policy in by_step(schedule, steps) if steps else ():
        run.check_time()
        masses = policy.spread(here)
        total, here = total + masses, discount * pushed(mdp, masses)
    return total
