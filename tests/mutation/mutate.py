"""Mutation testing: python tests/mutation/mutate.py CHECKER NOTES.json TEST...

CHECKER is a folder or a file in verify/. Each mutant runs in a forked process, against the tests
that reach its line: those that have killed its neighbours first, then the quickest. NOTES.json
remembers the dead. Those that live, with no reason in equivalent/, are listed.
"""

import gc
import importlib
import json
import os
import resource
import signal
import sys
import time
import tomllib
from collections import Counter, defaultdict
from pathlib import Path

import pytest
from _pytest.runner import runtestprotocol
from mutants import mutants_of

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
PATIENCE = float(os.environ.get("PATIENCE", 2))
"""Seconds of tests that a mutant must outlive. More can only shorten the list."""


def passes(item):
    return not any(report.failed for report in runtestprotocol(item, log=False))


def in_child(work):
    """What `work` yields, as far as it gets."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        os.setsid()
        resource.setrlimit(resource.RLIMIT_AS, (8 << 30, 8 << 30))
        try:
            for message in work():
                os.write(writer, json.dumps(message).encode() + b"\n")
        finally:
            os.killpg(0, signal.SIGKILL)
    os.close(writer)
    with open(reader) as stream:
        messages = [json.loads(line) for line in stream]
    os.waitpid(child, 0)
    return messages


class Mutation:
    def __init__(self, checker, notes):
        self.path = Path(notes)
        self.notes = json.loads(self.path.read_text()) if self.path.exists() else {}
        place = ROOT / "verify" / checker
        self.modules = {}
        for file in sorted(place.glob("*.py")) if place.is_dir() else [place]:
            name = ".".join(file.relative_to(ROOT).with_suffix("").parts)
            module = importlib.import_module(f"soundly.{name}")
            self.modules[str(file.relative_to(ROOT / "verify"))] = module, file.read_text("utf-8")

    def trace(self, items):
        """For each test that passes: its time, and the checker's lines that it reaches."""
        labels = {module.__file__: label for label, (module, _) in self.modules.items()}

        def on_line(frame, event, _):
            reached.add(f"{labels[frame.f_code.co_filename]}:{frame.f_lineno}")
            return on_line

        for item in items:
            reached, start = set(), time.process_time()
            sys.settrace(lambda frame, *_: on_line if frame.f_code.co_filename in labels else None)
            is_good = passes(item)
            sys.settrace(None)
            yield item.nodeid, time.process_time() - start, sorted(reached) * is_good

    def attempt(self, mutant, module, tests, items):
        """Yields each test before it runs, and None if all pass. A hang counts as a failure."""
        mutant.apply(module)
        start = time.process_time()
        for test in tests:
            yield test
            signal.setitimer(signal.ITIMER_PROF, limit := 3 + 3 * self.notes["tests"][test][0])
            signal.alarm(int(10 * limit))
            if not passes(items[test]):
                return
            if time.process_time() - start > PATIENCE:
                break
        yield None

    def pytest_runtestloop(self, session):
        items = {item.nodeid: item for item in session.items}
        known, dead = (self.notes.setdefault(key, {}) for key in ("tests", "dead"))
        if self.notes.get("sources") != (sources := [s for _, s in self.modules.values()]):
            self.notes["sources"] = sources
            known.clear()
        new = [item for test, item in items.items() if test not in known]
        known.update({test: rest for test, *rest in in_child(lambda: self.trace(new))})
        for name in ("certify", "check", "lipschitz", "prove", "reach", "recheck", "solve"):
            getattr(importlib.import_module("soundly"), name)
        gc.collect()
        reaching = defaultdict(set)
        for test in items.keys() & known.keys():
            for line in known[test][1]:
                reaching[line].add(test)
        tables = [tomllib.loads(f.read_text("utf-8")) for f in (HERE / "equivalent").glob("*.toml")]
        reasons = {
            name for table in tables for group in table["group"] for name in group["mutants"]
        }
        kills, self.counts = defaultdict(Counter), Counter()
        for label, (module, source) in self.modules.items():
            for mutant in mutants_of(label, source):
                neighbours = kills[label, mutant.function]
                if mutant.name not in dead and mutant.name not in reasons:
                    tests = set().union(*(reaching[f"{label}:{n}"] for n in mutant.lines))
                    order = sorted(tests, key=lambda t: (known[t][0] / (1 + 20 * neighbours[t]), t))
                    ran = in_child(lambda m=mutant, o=order, c=module: self.attempt(m, c, o, items))
                    if not ran:
                        raise RuntimeError(f"could not apply {mutant.name}")
                    if ran[-1] is None:
                        where = f"line {mutant.lines[0]}, {len(ran) - 1} of {len(tests)} tests"
                        print(f"{mutant.name}  # {where}", file=sys.stderr, flush=True)
                    else:
                        dead[mutant.name] = ran[-1]
                neighbours[dead.get(mutant.name)] += 1
                state = "equivalent" if mutant.name in reasons else "alive"
                self.counts["dead" if mutant.name in dead else state] += 1
            self.path.write_text(json.dumps(self.notes))
        return True


if __name__ == "__main__":
    plugin = Mutation(*sys.argv[1:3])
    pytest.main(
        ["-q", "--capture=sys", "--tb=no", "-p", "no:cacheprovider", *sys.argv[3:]], [plugin]
    )
    print(dict(plugin.counts))
    sys.exit(bool(plugin.counts["alive"]))
