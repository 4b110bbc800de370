"""`reach` beside one search of the fully unrolled loop: python benchmarks/loops.py"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import soundly
from soundly.jobs.loop.inputs import load_loop
from soundly.models.loop.unrolling import unrolled

PENDULUM = Path(__file__).parents[1] / "examples" / "pendulum"
JOBS = [
    ("balance", 50),
    ("balance", 100),
    ("balance", 10_000),
    ("weakened", 50),
    ("invariant", None),
]
LIMIT = 30


def timed(job: Callable[..., Any], *inputs: Any, **options: Any) -> tuple[Any, str]:
    start = time.process_time()
    result = job(*inputs, progress=False, **options)
    return result, f"{time.process_time() - start:.2f}" + " (unknown)" * (
        result.verdict == "unknown"
    )


def main() -> None:
    soundly.reach(PENDULUM / "balance.toml", steps=1)
    print("| loop | steps | verdict | `reach`, s | `recheck`, s | one search, s |")
    print("| --- " * 6 + "|")
    for name, steps in JOBS:
        path, baseline = PENDULUM / f"{name}.toml", ""
        result, ours = timed(soundly.reach, path, steps=steps, jobs=1)
        _, again = timed(soundly.recheck, result, path)
        if steps and steps <= 100:
            whole = unrolled(load_loop(path, None, steps), steps)
            _, baseline = timed(soundly.certify, whole.network, whole.claim, timeout=LIMIT, jobs=1)
        print(f"| {name} | {steps or 'all'} | {result.verdict} | {ours} | {again} | {baseline} |")


if __name__ == "__main__":
    main()
