"""Which actions a network can take in each state, and the only steps that add to that.

An action *can be taken* if at some observation within the noise no action of the state has a larger
output. Invariant: each `taken` action can be, and each action that can be is `possible`.
"""

from collections.abc import Iterable

import numpy as np

from ...models.network.perturbation import Perturbation
from ...models.network.proof import ProofTree
from ...models.numbers import Array, Rational, float_above
from ...models.policy.controller import Controller
from ...models.policy.evidence import ActionEvidence, Goal
from ...models.property.conditions import Y
from ...models.property.unsafe_set import Case, Property
from ...models.run import Run
from ..network.claims import PropertyProof
from ..network.leads import batches, bound_forms, differences, exact_outputs_at, outputs_at, relax
from ..network.replay import check_proof
from ..verdict import insist


def _unbeaten(own: Array, others: Array, offered: Array) -> Array:
    """Where an offered output in `own` is at least each other offered one in `others`."""
    others = np.where(offered, others, -np.inf)
    is_top = others.argmax(axis=1)[:, None] == np.arange(others.shape[1])
    top, second = (a.max(axis=1)[:, None] for a in (others, np.where(is_top, -np.inf, others)))
    return offered & (own >= np.where(is_top, second, top))


def actions_at(controller: Controller, rows: Array, inputs: Array, run: Run) -> tuple[Array, Array]:
    """At these inputs: the actions that may be taken, and those that surely can be."""
    network, offered = controller.network, controller.offered[rows]
    lower, upper = outputs_at(network, inputs)
    possible = _unbeaten(upper, lower, offered)
    taken = possible.copy()
    for part in batches(network, np.flatnonzero(possible.sum(axis=1) > 1)):
        run.check_time()
        low, high = exact_outputs_at(network, inputs[part].astype(np.float64))
        possible[part] = _unbeaten(high, low, offered[part])
        taken[part] = _unbeaten(low, high, offered[part])
    return possible, taken


class Actions:
    """With no noise. The checker evaluates the network itself, so this needs no evidence."""

    def __init__(self, controller: Controller, run: Run) -> None:
        self.controller, self.run, rows = controller, run, np.arange(len(controller.states))
        self.possible, self.taken = actions_at(controller, rows, controller.observations, run)

    @property
    def undecided(self) -> Array:
        return self.possible & ~self.taken


class NoisyActions(Actions):
    """Within a box around each observation. It starts with every action possible."""

    def __init__(self, clean: Actions, noise: Perturbation) -> None:
        self.controller, self.run, self.noise = clean.controller, clean.run, noise
        self.network, self.eps = clean.controller.network, noise.eps or Rational(0)
        insist(not (fault := noise.fault(self.network.inputs)), fault)
        self.possible = (self.controller.offered if self.eps else clean.possible).copy()
        self.taken, self.evidence = clean.taken.copy(), ActionEvidence()

    def _insist_offered(self, rows: Array, *outputs: Array) -> None:
        height, width = self.possible.shape
        for columns in outputs:
            within = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
            insist(
                within.all() and self.controller.offered[rows, columns].all(),
                "a step names an action that its state lacks",
            )

    @np.errstate(all="ignore")
    def by_bounds(self, rows: Array, outputs: Array, rivals: Array, spare: float = 0) -> Array:
        """Exclude each output whose rival is larger by linear bounds. Returns which those are."""
        self._insist_offered(rows, outputs, rivals)
        insist((outputs != rivals).all(), "an action is its own rival")
        distinct, goals = np.unique(rows, return_inverse=True)
        radii = np.full(len(distinct), float_above(self.eps))
        region = self.noise.around(self.controller.points(distinct), radii)
        relaxation = relax(self.network, *region, "linear", self.run)
        forms = differences(rivals, outputs, self.network.outputs)
        holds = bound_forms(relaxation, goals, forms, np.zeros(len(goals)), spare) > 0
        self.possible[rows[holds], outputs[holds]] = False
        for row, output, rival in np.array([rows, outputs, rivals]).T[holds].tolist():
            self.evidence.rivals.setdefault((row, output), rival)
        return holds

    def claim(self, goal: Goal) -> Property:
        row, own, leads = goal
        self._insist_offered(np.array([row]), np.array([own]))
        rivals = [k for k in np.flatnonzero(self.controller.offered[row]).tolist() if k != own]
        wins = (tuple(Y[rival] <= Y[own] for rival in rivals),)
        is_matched = tuple((Y[own] <= Y[rival],) for rival in rivals)
        box = self.noise.box(self.controller.points(row), self.eps)
        case = Case(box, is_matched if leads else wins)
        return Property(self.network.inputs, self.network.outputs, (case,))

    def by_search(self, goal: Goal, proof: PropertyProof, tree: ProofTree) -> None:
        about = proof.network is self.network and proof.claim == self.claim(goal)
        insist(about and proof.proved, "the proof is unfinished, or about something else")
        self._record(goal, tree)

    def by_tree(self, goal: Goal, tree: ProofTree, exact: bool) -> None:
        check_proof(self.network, self.claim(goal), tree, exact, Run(self.run.deadline))
        self._record(goal, tree)

    def _record(self, goal: Goal, tree: ProofTree) -> None:
        is_own = np.arange(self.network.outputs) == goal.output
        self.possible[goal.row] &= is_own if goal.leads else ~is_own
        self.evidence.trees[goal] = tree

    def by_inputs(self, rows: Array, outputs: Array, inputs: Array) -> Array:
        """Keep the inputs that are within the noise, and take their action. Returns which do."""
        self._insist_offered(rows, outputs)
        points, inputs = self.controller.points(rows), inputs.astype(np.float64)
        insist(np.isfinite(inputs).all(), "a noisy observation is not finite")
        _, taken = actions_at(self.controller, rows, inputs, self.run)
        holds = self.noise.allows(points, inputs, taken[np.arange(len(rows)), outputs])
        self.taken[rows[holds], outputs[holds]] = True
        for k in np.flatnonzero(holds).tolist():
            self.evidence.inputs[int(rows[k]), int(outputs[k])] = inputs[k]
        return holds

    def _batches(self, rows: Array) -> Iterable[Array]:
        """Places in `rows`, in batches that keep equal rows together."""
        order = np.argsort(rows, kind="stable")
        for part in batches(self.network, np.unique(rows)):
            self.run.check_time()
            yield order[slice(*np.searchsorted(rows, [part[0], part[-1] + 1], sorter=order))]

    def replay(self, evidence: ActionEvidence, exact: bool) -> None:
        """Raises Rejected unless every step of the evidence holds."""
        bounded = np.array([(*pair, k) for pair, k in evidence.rivals.items()], int).reshape(-1, 3)
        self._insist_offered(*bounded.T)
        for part in self._batches(bounded[:, 0]):
            insist(self.by_bounds(*bounded[part].T).all(), "linear bounds do not exclude an action")
        for done, (goal, tree) in enumerate(evidence.trees.items()):
            self.run.progress(
                lambda done=done: done / len(evidence.trees), "of the proofs replayed"
            )
            self.by_tree(goal, tree, exact)
        pairs, inputs = np.array(list(evidence.inputs), int), list(evidence.inputs.values())
        for part in batches(self.network, np.arange(len(pairs))):
            holds = self.by_inputs(
                pairs[part, 0], pairs[part, 1], np.array([inputs[k] for k in part])
            )
            insist(holds.all(), "a noisy observation is too far away, or takes another action")
