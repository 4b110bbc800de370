"""The result of `soundly.mdp.chain`."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any

import numpy as np

from ...models.mdp.names import Name
from ...models.mdp.question import Question
from ...models.numbers import Array, Rational, exact_array
from ...report import mdp as words
from ...verify.mdp.chains import CheckedChain
from ...verify.mdp.valuation import Valuer
from ...verify.verdict import Verdict, insist
from ..result import Result
from .structures import groups, named
from .views import ByState, by_state, public


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Chain(Result):
    classes: tuple[tuple[Name, ...], ...]
    """The recurrent classes. A terminal state is one."""
    transient: tuple[Name, ...]
    stationary: tuple[Mapping[Name, Fraction], ...]
    """For each class, its stationary distribution."""
    times: Mapping[Name, Fraction]
    """By transient state: the expected steps until a recurrent class, which is w = N·1."""
    contraction: Fraction
    """1 - 1 / max w: among transient states, P contracts the weighted norm by this factor."""
    fundamental: Mapping[Name, Mapping[Name, Fraction]]
    """N = (I - P)⁻¹ among transient states. A row is found and checked when it is looked at."""
    absorption: Mapping[Name, tuple[Fraction, ...]]
    """By state, the probability of ending in each class. It too is found when looked at."""

    def weighted_norm(self, vector: Mapping[Name, Any]) -> Any:
        """max |x| / w, over the transient states."""
        return max((abs(vector[state]) / time for state, time in self.times.items()), default=0)

    def to_json(self) -> dict[str, Any]:
        found = {"classes": [*map(list, self.classes)], "stationary": list(self.stationary)}
        return super().to_json() | words.plain(
            found | {"times": self.times, "contraction": self.contraction}
        )

    def _findings(self) -> dict[str, str]:
        rows = ([words.numbers_by_name(distribution)] for distribution in self.stationary)
        return {
            "Claim": self.claim,
            "Classes": words.table(["stationary distribution"], rows, len(self.classes)),
            "Expected times": words.numbers_by_name(self.times),
            "Contraction": words.headline_number(self.contraction) if self.times else "",
        }


def answer_chain(valuer: Valuer, question: Question) -> Chain:
    insist(len(question.policy) == 1, "a chain needs one policy")
    mdp, chain = valuer.mdp, CheckedChain(question.policy[0].chain, valuer.ask, valuer.run)
    times, stationary = chain.times(), chain.stationary()
    transient, classes = np.flatnonzero(chain.transient).tolist(), groups(mdp, chain.classes)
    longest = Rational(max(times.numerators.max(), times.scale)) / times.scale

    @cache
    def visits_from(state: int) -> ByState:
        visits = chain.visits(
            f"visits from {state}", exact_array(1 * (np.arange(mdp.size) == state))
        )
        return by_state(mdp, visits.__getitem__, transient)

    @cache
    def chances() -> list[Array]:
        return [chain.absorption(mdp.number_of(members[0])) for members in classes]

    return Chain(
        verdict=Verdict.SOLVED,
        reason=f"recurrent classes: {len(classes):,}; transient states: {len(transient):,}",
        claim="These are the chain's recurrent classes, and its expected steps until it is in one.",
        classes=classes,
        transient=named(mdp, chain.transient),
        stationary=tuple(
            by_state(mdp, stationary.__getitem__, [*map(mdp.number_of, c)]) for c in classes
        ),
        times=by_state(mdp, times.__getitem__, transient),
        contraction=public(1 - 1 / longest),
        fundamental=ByState(mdp, visits_from, transient),
        absorption=ByState(mdp, lambda state: tuple(public(chance[state]) for chance in chances())),
    )
