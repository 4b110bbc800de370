"""Replaying a saved proof tree, in floats or in rationals."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...models.network.graph import Network
from ...models.network.proof import (
    Entries,
    ExactLeaf,
    Hints,
    Method,
    NeuronTree,
    ProofTree,
    Tightening,
)
from ...models.numbers import Array, Rational, exact_array
from ...models.property.conditions import Row
from ...models.property.unsafe_set import Case, Property
from ...models.run import Run
from ...models.sparse import owned_by
from ..verdict import Verdict, insist
from .exact import ExactGoal, Form, check_steps
from .goals import CaseProof
from .neurons import NeuronProof, check_depth
from .rule import check_columns

MAX_WAITING_BYTES = 1 << 32
"""A small file can describe a tree so wide and deep that its open goals would fill the memory."""


def check_proof(
    network: Network, claim: Property, tree: ProofTree, exact: bool, run: Run
) -> Verdict:
    """Accepts if the tree shows that no input is unsafe, and raises Rejected otherwise."""
    _check_form(network, claim, tree)
    replay, done = _replay_exactly if exact else _replay, 0
    for case, root in zip(claim.cases, tree.roots.tolist(), strict=True):
        with np.errstate(all="ignore"):
            for count in replay(network, case, tree, root, run):
                done += count
                run.progress(lambda done=done: done / len(tree.children), "of the proof replayed")
    return Verdict.ACCEPTED


def _within(values: Array, stop: int) -> bool:
    return bool(((values >= 0) & (values < stop)).all())


def _is_sorted(values: Array) -> bool:
    return bool((values[:-1] <= values[1:]).all())


def _check_table(name: str, table: Entries, height: int, width: int) -> None:
    insist(len(table.row) == len(table.column) == len(table.value), f"the {name} are incomplete")
    insist(_is_sorted(table.row) and _within(table.row, height), f"the {name} are not in order")
    insist(_within(table.column, width), f"one of the {name} is out of range")
    insist(np.isfinite(table.value).all(), f"one of the {name} is not finite")


def _check_neuron_tree(tree: NeuronTree, case: Case) -> None:
    longest, splits = max([1, *map(len, case.disjuncts)]), len(tree.split_node)
    insist(tree.disjunct < len(case.disjuncts), "a step names no disjunct")
    insist(len(tree.split_column) == len(tree.split_point) == splits, "the splits are incomplete")
    insist((tree.split_node <= 2 * np.arange(splits)).all(), "a child comes before its parent")
    ended = np.sort(np.concatenate([tree.split_node, tree.leaf_node]))
    insist(np.array_equal(ended, np.arange(2 * splits + 1)), "the nodes do not form a tree")
    insist(_within(tree.split_column, len(tree.columns)), "a split names no variable")
    insist(np.isfinite(tree.split_point).all(), "a split's point is not finite")
    insist(tree.multipliers.shape[1] == longest, "a refutation needs a multiplier for each row")
    insist(
        ((tree.multipliers >= 0) & (tree.multipliers <= 1)).all(), "a multiplier is not in [0, 1]"
    )
    _check_table("pushes", tree.pushes, len(tree.leaf_node), len(tree.columns))


def _check_form(network: Network, claim: Property, tree: ProofTree) -> None:
    """After this every index is in range, and no node is reached twice, so a replay ends."""
    nodes, refutations = len(tree.children), len(tree.refutation_node)
    insist(0 <= tree.ramp[0] < tree.ramp[1] <= 1, "the ramp is not within [0, 1]")
    insist(len(tree.roots) == len(claim.cases), "there is not one root for each box")
    insist(len(tree.split_variable) == len(tree.split_point) == nodes, "the splits are incomplete")
    inner = tree.children != -1
    insist((tree.children > np.arange(nodes))[inner].all(), "a child comes before its parent")
    reached = np.concatenate([tree.roots, tree.children[inner], tree.children[inner] + 1])
    insist(np.array_equal(np.sort(reached), np.arange(nodes)), "the nodes do not form a tree")
    insist(_within(tree.split_variable[inner], network.variables), "a split names no variable")
    insist(np.isfinite(tree.split_point).all(), "a split's point is not finite")
    insist(len(tree.refutation_disjunct) == refutations, "the refutations are incomplete")
    insist(_is_sorted(tree.refutation_node), "the refutations are not in order")
    insist(_within(tree.refutation_node, nodes), "a refutation names no node")
    insist(all(node < nodes for node in (*tree.exact, *tree.refinements)), "a step names no node")
    longest = max([1, *(len(rows) for case in claim.cases for rows in case.disjuncts)])
    for name, table, height, width in (
        ("multipliers", tree.multipliers, refutations, longest),
        ("slopes", tree.slopes, refutations, network.variables),
        ("pushes", tree.pushes, refutations, network.variables),
        ("cuts", tree.cuts, nodes, 2 * network.inputs),
    ):
        _check_table(name, table, height, width)
    multipliers = tree.multipliers.value
    insist(((multipliers >= 0) & (multipliers <= 1)).all(), "a multiplier is not in [0, 1]")


def _refutations(tree: ProofTree, nodes: Array, case: Case) -> tuple[Array, Array, Array]:
    """For the refutations at these nodes: the place in `nodes`, the number, and the disjunct."""
    goals, numbers = owned_by(tree.refutation_node, nodes)
    disjuncts = tree.refutation_disjunct[numbers]
    exact = (disjunct for node in nodes.tolist() for disjunct in tree.exact.get(node, ()))
    count = len(case.disjuncts)
    insist(_within(disjuncts, count) and max(exact, default=-1) < count, "a step names no disjunct")
    return goals, numbers, disjuncts


def _replay(network: Network, case: Case, tree: ProofTree, root: int, run: Run) -> Iterator[int]:
    proof = CaseProof(network, case, tree.ramp, root, run)
    longest, step = proof.rows.members.shape[1], proof.refutations_at_once
    while proof.waiting:
        proof.take()
        nodes = proof.batch.labels
        goals, numbers, disjuncts = _refutations(tree, nodes, case)
        for goal, node in enumerate(nodes.tolist()):
            for disjunct, steps in tree.exact.get(node, {}).items():
                proof.refute_exactly(goal, disjunct, steps)
        for part in (slice(start, start + step) for start in range(0, len(goals), step)):
            hints = Hints(
                tree.multipliers.dense(numbers[part], longest, 0.0),
                tree.slopes.dense(numbers[part], network.variables, np.nan),
                tree.pushes.dense(numbers[part], network.variables, 0.0)
                if len(tree.pushes.row)
                else None,
            )
            proof.refute(goals[part], disjuncts[part], hints)
        for goal, node in enumerate(nodes.tolist() if tree.refinements else ()):
            for refinement in tree.refinements.get(node, ()):
                if isinstance(refinement, Tightening):
                    proof.relaxation.tighten(goal, refinement)
                else:
                    _replay_neurons(proof, goal, refinement)
        cuts = tree.cuts.dense(nodes, 2 * network.inputs, np.nan).reshape(len(nodes), 2, -1)
        children = tree.children[nodes]
        variables = np.where(children >= 0, tree.split_variable[nodes], -1)
        left_open = proof.branch(cuts.swapaxes(0, 1), variables, tree.split_point[nodes], children)
        insist(not len(left_open), f"the leaf at node {min(left_open, default=0)} is not refuted")
        waiting = sum(goals.limits.nbytes for goals in proof.waiting)
        insist(waiting <= MAX_WAITING_BYTES, "too many of its goals are open at once")
        yield len(nodes)
    insist(proof.proved, "a goal was left open")


def _replay_neurons(proof: CaseProof, goal: int, tree: NeuronTree) -> None:
    _check_neuron_tree(tree, proof.case)
    neurons, done = NeuronProof(proof, goal, tree.disjunct, tree.columns), 0
    latest = np.maximum.accumulate(tree.split_node)
    while done < len(latest):
        # All the next splits whose nodes exist by now. The tree's form makes that at least one.
        part = slice(done, done := int(np.searchsorted(latest, neurons.count)))
        neurons.split(tree.split_node[part], tree.split_column[part], tree.split_point[part])
    step = min(proof.refutations_at_once, 128)
    for start in range(0, len(tree.leaf_node), step):
        rows = np.arange(start, min(start + step, len(tree.leaf_node)))
        pushes = tree.pushes.dense(rows, len(tree.columns), 0.0)
        bounds = neurons.refute(
            tree.leaf_node[rows], tree.multipliers[rows], tree.shares[rows], pushes
        )
        insist((bounds > 0).all(), "a leaf of a tree of neurons is not refuted")


def _replay_exactly(
    network: Network, case: Case, tree: ProofTree, root: int, run: Run
) -> Iterator[int]:
    whole = ExactGoal.within(network, case.box, Method(intervals=True, ramp=tree.ramp), run)
    stack = [(root, whole, frozenset(range(len(case.disjuncts))))]
    while stack:
        node, goal, remaining = stack.pop()
        _, numbers, disjuncts = _refutations(tree, np.array([node]), case)
        for disjunct, steps in tree.exact.get(node, {}).items():
            check_steps(whole.narrowed(goal.lower, goal.upper), case.disjuncts[disjunct], steps)
            remaining -= {disjunct}
        forms: dict[int, Form] = {}
        for number, disjunct in zip(numbers.tolist(), disjuncts.tolist(), strict=True):
            rows, given = case.disjuncts[disjunct], _exact_row(tree.multipliers, number)
            multipliers = [given.get(k, Rational(0)) for k in range(len(rows))]
            leaf = ExactLeaf(
                multipliers, _exact_row(tree.slopes, number), _exact_row(tree.pushes, number)
            )
            forms[disjunct] = goal.combination(rows, leaf)
            if goal.closes(rows, leaf, forms[disjunct]):
                remaining -= {disjunct}
        for refinement in tree.refinements.get(node, ()):
            if isinstance(refinement, Tightening):
                goal.relaxation.tighten(refinement)
            else:
                _check_neuron_tree(refinement, case)
                _replay_neurons_exactly(goal, case.disjuncts[refinement.disjunct], refinement)
                remaining -= {refinement.disjunct}
        if remaining:
            child = int(tree.children[node])
            insist(child >= 0, f"the leaf at node {node} is not refuted")
            if remaining <= forms.keys() and case.box.ball is None:
                goal = _cut(goal, [forms[d] for d in remaining], _exact_row(tree.cuts, node))
            halves = goal.halves(int(tree.split_variable[node]), Rational(tree.split_point[node]))
            stack += [(child + 1, halves[1], remaining), (child, halves[0], remaining)]
        yield 1


def _replay_neurons_exactly(goal: ExactGoal, rows: Sequence[Row], tree: NeuronTree) -> None:
    check_columns(goal.network, tree.columns)
    splits = {node: k for k, node in enumerate(tree.split_node.tolist())}
    leaves = {node: k for k, node in enumerate(tree.leaf_node.tolist())}
    stack = [(0, goal.relaxation, 0)]
    while stack:
        node, relaxation, depth = stack.pop()
        check_depth(depth)
        if (k := splits.get(node)) is not None:
            variable, point = int(tree.columns[tree.split_column[k]]), Rational(tree.split_point[k])
            below, above = relaxation.halves(variable, point)
            stack += [(2 * k + 1, below, depth + 1), (2 * k + 2, above, depth + 1)]
            continue
        k = leaves[node]
        pushes = {int(tree.columns[c]): push for c, push in _exact_row(tree.pushes, k).items()}
        leaf = ExactLeaf(list(exact_array(tree.multipliers[k, : len(rows)])), pushes=pushes)
        form = goal.combination(rows, leaf, relaxation.choosing(tree.columns, tree.shares[k]))
        insist(form.least[0] > 0, "a leaf of a tree of neurons is not refuted")


def _exact_row(table: Entries, row: int) -> dict[int, Rational]:
    _, entries = owned_by(table.row, np.array([row]))
    return {int(table.column[k]): Rational(float(table.value[k])) for k in entries}


def _cut(goal: ExactGoal, forms: list[Form], cuts: dict[int, Rational]) -> ExactGoal:
    """Move each face as far towards its cut as every open disjunct's bound allows."""
    lower, upper = goal.relaxation.lower.copy(), goal.relaxation.upper.copy()
    for column, point in cuts.items():
        is_upper, i = divmod(column, goal.network.inputs)
        slopes = [(form.gradient[0, i], form.least[0]) for form in forms]
        if is_upper and all(g > 0 for g, _ in slopes):
            upper[i] = min(
                upper[i], max(point, *(goal.lower[i] - least / g for g, least in slopes))
            )
        if not is_upper and all(g < 0 for g, _ in slopes):
            lower[i] = max(
                lower[i], min(point, *(goal.upper[i] - least / g for g, least in slopes))
            )
    return replace(goal, lower=lower, upper=upper)
