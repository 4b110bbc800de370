"""Time and weigh every command and function at three sizes: everything.py [--only NAME...]"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from processes import measure

SOUNDLY = [sys.executable, "-m", "soundly"]
IN_PYTHON = """
import json, os, sys, time, soundly
clock = lambda: time.process_time() + sum(os.times()[2:4])
for command, inputs, options in json.loads(sys.argv[1]):  # the first call loads the libraries
    name = {"report": "write_report"}.get(command, command)
    function = getattr(soundly.graph if name in ("path", "shield") else soundly, name)
    start = clock()
    function(*inputs, **options)
print(clock() - start)
"""
NO_CERTIFICATE = ("check", "prove")
ALWAYS_EXACT = ("solve", "path", "shield")


class Timer:
    def __init__(self, limit: float) -> None:
        self.limit, self.megabytes, self.headline = limit, 0.0, ""

    def __call__(self, *words: Any) -> str:
        run = measure([*SOUNDLY, *map(str, words)], self.limit, printed := Path("printed"))
        self.megabytes, self.headline = run.megabytes, printed.read_text("utf-8")[:9]
        return f"{run.seconds:.2f}" if run.wall_seconds < self.limit else f"over {self.limit:g}"


def cells(job: list[Any], tiny: list[Any], timer: Timer, saved: str) -> list[str]:
    command, inputs, options = job
    words = [command, *inputs, *(w for key, value in options.items() for w in (f"--{key}", value))]
    is_folder = command == "report" or (command == "certify" and len(inputs) == 1)
    saved += "" if is_folder else ".cert"
    whole = timer(*words, *([] if command in NO_CERTIFICATE else ["-o", saved]))
    found = [whole + " (unknown)" * timer.headline.startswith("unknown"), f"{timer.megabytes:.0f}"]
    measure(
        [sys.executable, "-c", IN_PYTHON, json.dumps([tiny, job])], timer.limit, Path("printed")
    )
    found += [f"{float(Path('printed').read_text() or 'nan'):.3f}"]
    found += ["" if command == "report" else timer(*words, "--report", f"{saved}.html")]
    if not os.path.exists(saved):
        return [*found, "", ""]
    given = inputs[: 0 if command == "report" else 1 if command in ALWAYS_EXACT else 2]
    if command == "evaluate":
        given = [*inputs, options["observations"]] if "observations" in options else inputs[:1]
    is_exact = command in ALWAYS_EXACT or (command == "evaluate" and len(given) == 1)
    again = timer("recheck", saved, *given)
    found += [again if "accepted" in Path("printed").read_text("utf-8") else f"{again} (failed)"]
    return [*found, "" if is_exact else timer("recheck", saved, *given, "--exact")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", help="jobs whose names start so")
    parser.add_argument("--limit", type=float, default=30, help="seconds for each run")
    parser.add_argument("--seed", help="by default the inputs are new each time")
    parser.add_argument("--keep", help="a folder for the inputs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        # Another process makes them, as a child's peak memory starts from its parent's.
        generator = [sys.executable, Path(__file__).with_name("generated.py")]
        seed = [options.seed] * bool(options.seed)
        subprocess.run([*generator, folder := options.keep or scratch, *seed], check=True)
        os.chdir(folder)
        timer, tiny = Timer(options.limit), {}
        print(f"`--help` takes {timer('--help')} s and {timer.megabytes:.0f} MB.\n")
        print("| job | size | command | MB | in Python | with `--report` | `recheck` | `--exact` |")
        print("| --- " * 8 + "|")
        for number, (name, size, *job) in enumerate(json.loads(Path("jobs.json").read_text())):
            if name.startswith(tuple(options.only or [""])):
                labels = ["", size.split()[0]] if name in tiny else [name, size]
                found = cells(job, tiny.setdefault(name, job), timer, f"saved{number}")
                print(f"| {' | '.join(labels + found)} |", flush=True)


if __name__ == "__main__":
    main()
