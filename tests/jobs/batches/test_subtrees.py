"""One instance on several workers."""

import pickle
import subprocess
import sys

import pytest
from builders import CONTROLLER, HOLDS
from clusters import cancelling, many_inputs

import soundly
from soundly.jobs.batches import pool
from soundly.jobs.batches.workers import perform
from soundly.jobs.certify import decide
from soundly.jobs.inputs import load_problem
from soundly.models.network.activations import RELU
from soundly.models.run import Lost, Run
from soundly.solvers.network import attack, crew


class Copies:
    """Three workers that are due at once, get copies of everything, and end out of order."""

    count, grain = 3, 1e-9

    def __init__(self, tamper=lambda outcome: outcome):
        self.tasks, self.tamper = 0, tamper

    def results(self, offer, ahead=False):
        running = []
        while True:
            while len(running) < self.count and (task := offer()):
                running.append(task)
            if not running:
                return
            self.tasks += 1
            task = running.pop(self.tasks % len(running))
            call = pickle.dumps((task.function, task.context, task.argument, task.run))
            yield task, self.tamper(pickle.loads(pickle.dumps(perform(*pickle.loads(call)))))


def decided(network, claim, workers):
    return decide(*load_problem(soundly.load_network(network), claim), Run(workers=workers))


@pytest.mark.parametrize("problem", [cancelling(0.02), many_inputs()], ids=["inputs", "neurons"])
def test_subtrees_join_into_one_certificate(problem, tmp_path):
    result = decided(*problem, workers := Copies())
    assert result.verdict == "proved" and workers.tasks > 3
    result.save(tmp_path / "joined.cert")
    assert soundly.recheck(tmp_path / "joined.cert", *problem).shows == "proved"


def test_the_joined_proof_passes_in_rationals():
    result = decided(*(problem := cancelling(0.05)), workers := Copies())
    assert workers.tasks and soundly.recheck(result, *problem, exact=True).shows == "proved"


def spike():
    """1 at (0.3, 0.7), and 0 beyond 0.0001 of there."""
    hidden = [[1, 0], [-1, 0], [0, 1], [0, -1], [1, -1], [1, -1]], [-0.3, 0.3, -0.7, 0.7, 0, 0]
    peak = [[-1e4] * 4 + [0, 0], [0, 0, 0, 0, 1, 0], [0, 0, 0, 0, 0, 1]], [1, 0, 0]
    claim = soundly.require([(0, 1), (0, 1)], soundly.Y[0] <= 0.05)
    return [hidden, peak, ([[1, 1, -1]], [0])], claim


def test_a_worker_finds_the_counterexample(monkeypatch):
    monkeypatch.setattr(attack.Attack, "refine", lambda *_: None)
    result = decided(*spike(), workers := Copies())
    assert workers.tasks and result.verdict == "violated"
    x, y = result.counterexample.input
    assert abs(x - 0.3) + abs(y - 0.7) < 1e-4


@pytest.mark.parametrize("problem", [cancelling(0.02), many_inputs()], ids=["inputs", "neurons"])
def test_a_lost_subtree_is_not_proved(problem):
    result = decided(*problem, Copies(lambda outcome: Lost("gone")))
    assert (result.verdict, result.reason) == ("unknown", "gone") and result.proved_share < 1


def test_a_false_counterexample_is_not_believed():
    def forge(outcome):
        return crew._Outcome(None, outcome.points, soundly.models.numbers.exact_array([0.5, 0.5]))

    assert decided(*cancelling(0.02), Copies(forge)).verdict == "unknown"


def test_a_network_travels_with_its_own_relu():
    copy = pickle.loads(pickle.dumps(soundly.load_network(CONTROLLER)))
    assert all(layer.activation is RELU for layer in copy.layers.values())


def test_an_easy_instance_starts_no_worker(monkeypatch):
    monkeypatch.setattr(pool, "FORK_GRAIN", 60)
    monkeypatch.setattr(pool, "SPAWN_GRAIN", 60)
    monkeypatch.delattr(pool.Pool, "_start")
    assert soundly.certify(CONTROLLER, HOLDS, jobs=2).verdict == "proved"


SCRIPT = """
import threading, soundly
from soundly.jobs.batches import pool
print("once")
pool.FORK_GRAIN = pool.SPAWN_GRAIN = 1e-3
if {threaded}:
    threading.Thread(target=threading.Event().wait, daemon=True).start()
started, start = [], pool.Pool._start
pool.Pool._start = lambda *given: started.append(1) or start(*given)
problem = {problem}, soundly.require([(0, 1), (0, 1)], soundly.Y[0] <= 0.001)
print(soundly.recheck(soundly.certify(*problem, jobs=2), *problem).shows, len(started) > 1)
"""


@pytest.mark.parametrize("threaded", [False, True], ids=["forked", "as in a notebook"])
def test_a_script_needs_no_main_guard(threaded, tmp_path):
    (tmp_path / "mine.py").write_text(SCRIPT.format(threaded=threaded, problem=cancelling(1)[0]))
    printed = subprocess.check_output([sys.executable, "mine.py"], cwd=tmp_path, timeout=60)
    assert printed.split() == [b"once", b"proved", b"True"]


def test_a_worker_of_the_users_own_pool_works_alone(tmp_path):
    program = (
        "import functools, multiprocessing, soundly\n"
        "from soundly.jobs.batches import pool\n"
        "pool.FORK_GRAIN = pool.SPAWN_GRAIN = 1e-9\n"
        "claim = soundly.require([(0, 1), (0, 1)], soundly.Y[0] <= 0.01)\n"
        "with multiprocessing.get_context('fork').Pool(1) as mine:\n"
        f"    print(mine.apply(soundly.certify, [{cancelling(1)[0]}, claim], dict(jobs=2)).verdict)"
    )
    printed = subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, timeout=60)
    assert printed.split() == [b"proved"]
