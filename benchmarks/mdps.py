"""Time exact MDP solving beside Storm and pymdptoolbox. See docs/benchmarks.md."""

import random
import statistics
import time
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import gymnasium
import mdptoolbox.mdp
import numpy as np
import soundly
import stormpy
from threadpoolctl import threadpool_limits

DISCOUNT = Fraction(19, 20)
ACTIONS = 4

Garnet = dict[int, dict[int, dict[str, Any]]]


def garnet(size: int, successors: int, seed: int) -> Garnet:
    """Each action has a few random successors, with probabilities in thousandths."""
    draw = random.Random(seed)

    def action() -> dict[str, Any]:
        cuts = [0, *sorted(draw.sample(range(1, 1000), successors - 1)), 1000]
        shares = (Fraction(b - a, 1000) for a, b in zip(cuts, cuts[1:], strict=False))
        to = dict(zip(sorted(draw.sample(range(size), successors)), shares, strict=True))
        return {"to": to, "reward": draw.randint(0, 100)}

    return {state: {a: action() for a in range(ACTIONS)} for state in range(size)}


def timed(work: Callable[[], Any], runs: int) -> tuple[float, Any]:
    """The median processor time."""
    seconds = []
    for _ in range(runs):
        start, result = time.process_time(), work()
        seconds.append(time.process_time() - start)
    return statistics.median(seconds), result


def storm_model(states: Garnet) -> Any:
    """Storm's exact engine has no discount, so each step stops with probability 1 - discount."""
    builder, end, rewards = (
        stormpy.ExactSparseMatrixBuilder(has_custom_row_grouping=True),
        len(states),
        [],
    )
    for actions in [*states.values(), {0: {"to": {}, "reward": 0}}]:
        builder.new_row_group(len(rewards))
        for entry in actions.values():
            row = {state: DISCOUNT * p for state, p in entry["to"].items()}
            for state, p in (row | {end: 1 - sum(row.values())}).items():
                builder.add_next_value(len(rewards), state, stormpy.Rational(str(p)))
            rewards.append(stormpy.Rational(entry["reward"]))
    labels = stormpy.StateLabeling(end + 1)
    for label, state in (("init", 0), ("end", end)):
        labels.add_label(label)
        labels.add_label_to_state(label, state)
    earned = {"": stormpy.SparseExactRewardModel(optional_state_action_reward_vector=rewards)}
    return stormpy.SparseExactMdp(
        stormpy.SparseExactModelComponents(builder.build(), labels, earned)
    )


def report(task: str, ours: float, peer: str = "", theirs: float | None = None) -> None:
    beside = " | | " if theirs is None else f"{peer} | {theirs:.3g} | {theirs / ours:.1f}"
    print(f"| {task} | {ours:.3g} | {beside} |")


def against_storm(successors: int) -> None:
    query, ours, theirs = stormpy.parse_properties('Rmax=? [F "end"]')[0], 0.0, 0.0
    for seed in range(3):
        states = garnet(100, successors, seed)
        built = storm_model(states)
        own, result = timed(lambda s=states: soundly.solve({"states": s}, discount=DISCOUNT), 5)
        other, checked = timed(lambda m=built: stormpy.model_checking(m, query), 1)
        if str(checked.at(0)) != str(result.value):
            raise SystemExit("the two exact answers differ")
        ours, theirs = ours + own / 3, theirs + other / 3
    report(f"100 random states, {successors} successors", ours, "Storm, exact", theirs)


def against_toolbox() -> None:
    environment = gymnasium.make("Taxi-v4")
    table: Any = environment.unwrapped.P
    size = len(table) + 1
    moves, rewards = np.zeros((6, size, size)), np.zeros((size, 6))
    moves[:, -1, -1] = 1
    for state, actions in table.items():
        for action, ((p, after, reward, terminated),) in actions.items():
            moves[action, state, -1 if terminated else after], rewards[state, action] = p, reward

    def policy_iteration() -> Any:
        # Rounding can make it swap tied actions until its limit of 1,000 rounds, so it gets 20.
        (solver := mdptoolbox.mdp.PolicyIteration(moves, rewards, 0.99, max_iter=20)).run()
        return solver

    ours, result = timed(lambda: soundly.solve(environment, discount=0.99), 9)
    theirs, solver = timed(policy_iteration, 9)
    if not np.isclose(
        environment.unwrapped.initial_state_distrib @ solver.V[:-1], float(result.value)
    ):
        raise SystemExit("the two answers differ")
    report("Taxi, discount 0.99", ours, "pymdptoolbox, floats", theirs)


if __name__ == "__main__":
    print("| model | soundly s | peer | peer s | ratio |\n" + "| --- " * 5 + "|")
    with threadpool_limits(1):
        for successors in (3, 5, 10):
            against_storm(successors)
        against_toolbox()
        for size in (1000, 2000):
            large = {"states": garnet(size, 10, 0)}
            seconds, solved = timed(lambda m=large: soundly.solve(m, discount=DISCOUNT), 1)
            report(f"{size:,} random states, 10 successors: {solved.verdict}", seconds)
