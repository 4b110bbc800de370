"""Time exact MDP solving beside Storm and pymdptoolbox. See docs/benchmarks.md."""

import random
import statistics
import tempfile
import time
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import gymnasium
import mdptoolbox.mdp
import numpy as np
import stormpy
from threadpoolctl import threadpool_limits

import soundly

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
    end = len(states)
    lines = ["@type: MDP", "@value_type: rational", "@parameters", "", "@reward_models", "earned"]
    lines += ["@nr_states", str(end + 1), "@nr_choices", str(end * ACTIONS + 1), "@model"]
    for state, actions in (states | {end: {0: {"to": {}, "reward": 0}}}).items():
        lines.append(f"state {state} [0]" + {0: " init", end: " end"}.get(state, ""))
        for action, entry in actions.items():
            row = {successor: DISCOUNT * p for successor, p in entry["to"].items()}
            lines.append(f"\taction {action} [{entry['reward']}]")
            lines += [f"\t\t{s} : {p}" for s, p in (row | {end: 1 - sum(row.values())}).items()]
    with tempfile.NamedTemporaryFile("w", suffix=".drn") as file:
        print(*lines, sep="\n", file=file, flush=True)
        return stormpy.build_model_from_drn[stormpy.Rational](file.name)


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
        if str(checked[0]).split()[0] != str(result.value):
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
        (solver := mdptoolbox.mdp.PolicyIteration(moves, rewards, 0.99)).run()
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
