"""Noticing that a proved property says nothing about the network."""

from collections import Counter
from collections.abc import Sequence

from ...models.network.proof import ExactLeaf, ExactSteps, ProofTree
from ...models.property.conditions import Row, Variable
from ...models.property.unsafe_set import Property

EMPTY_REGION = "the input region is empty"
IMPOSSIBLE_OUTPUT = "no output at all could meet the unsafe conditions"


def vacuity(claim: Property, tree: ProofTree) -> str | None:
    """Why the property would hold for any network, if the accepted `tree` shows that it would."""
    reasons = set()
    for case, root in zip(claim.cases, tree.roots.tolist(), strict=True):
        proofs = tree.exact.get(root, {})
        found = {_reason(rows, proofs.get(d, ())) for d, rows in enumerate(case.disjuncts)}
        reasons |= found or {IMPOSSIBLE_OUTPUT}
    if None in reasons:
        return None
    return IMPOSSIBLE_OUTPUT if IMPOSSIBLE_OUTPUT in reasons else EMPTY_REGION


def _reason(rows: Sequence[Row], steps: ExactSteps) -> str | None:
    """The network plays no part in a single leaf whose coefficients on the outputs cancel."""
    if len(steps) != 1 or not isinstance(leaf := steps[0], ExactLeaf) or leaf.pushes:
        return None
    on_outputs: Counter[Variable] = Counter()
    for multiplier, row in zip(leaf.multipliers, rows, strict=True):
        if multiplier:
            on_outputs.update({v: multiplier * c for v, c in row.terms if v[0] == "Y"})
    if any(on_outputs.values()):
        return None
    return IMPOSSIBLE_OUTPUT if on_outputs else EMPTY_REGION
