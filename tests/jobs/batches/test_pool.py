import errno
import os

import pytest
from builders import CONTROLLER, HOLDS
from clusters import act, blas_threads, cancelling, many_inputs

import soundly
from soundly.jobs.batches import pool
from soundly.jobs.batches.workers import each, hire
from soundly.models.run import Lost, Run, Task


def answers(tasks, jobs=2):
    with hire(jobs, None, even_one=True) as workers, each(workers, tasks) as results:
        found = dict(filter(None, results))
    return [found[task] for task in tasks]


def test_each_fault_is_one_tasks_alone(tmp_path):
    actions, context = ["die once", "die", "allocate", "nothing"], ["a network"]
    tasks = [Task(act, context, (action, tmp_path / action), Run()) for action in actions]
    hang = Task(act, context, ("hang", tmp_path / "hang"), Run(), limit=0.2)
    again, dead, greedy, plain, hung = answers([*tasks, hang])
    assert os.getpid() not in (again[0], plain[0])
    assert all(isinstance(fault, Lost) for fault in (dead, greedy, hung))
    assert ("died" in str(dead), str(greedy), str(hung)) == (True, "out of memory", "timeout")
    assert [len((tmp_path / action).read_text()) for action in actions] == [2, 3, 1, 1]


def test_a_worker_keeps_its_context_and_has_one_thread(tmp_path):
    context = ["a network"]
    tasks = [Task(act, context, ("nothing", tmp_path / "log"), Run()) for _ in range(5)]
    *places, threads = answers([*tasks, Task(blas_threads, context, None, Run())], jobs=1)
    assert len(set(places)) == 1 and threads == {1}


@pytest.mark.parametrize(
    "options",
    [
        {"jobs": 0},
        {"jobs": 1.5},
        {"scheduler": ""},
        {"scheduler": 3},
        {"jobs": 2, "scheduler": "x"},
    ],
)
def test_bad_options(options):
    with pytest.raises(soundly.InputError, match="jobs|scheduler"):
        soundly.certify(CONTROLLER, HOLDS, **options)


def refuse_after(allowed, monkeypatch):
    """Returns a list with an entry for each attempt to start a worker."""
    attempts, start = [], pool.Pool._start

    def limited(*given):
        attempts.append(None)
        if len(attempts) > allowed:
            raise OSError(errno.EAGAIN, "Resource temporarily unavailable")
        return start(*given)

    monkeypatch.setattr(pool.Pool, "_start", limited)
    return attempts


@pytest.mark.parametrize("allowed", [0, 1])
def test_with_a_process_refused_the_work_goes_on(allowed, monkeypatch, tmp_path):
    attempts = refuse_after(allowed, monkeypatch)
    tasks = [Task(act, None, ("nothing", tmp_path / "log"), Run()) for _ in range(5)]
    (process,) = {process for process, _ in answers(tasks, jobs=3)}
    assert (process == os.getpid()) == (not allowed) and len(attempts) == allowed + 1
    assert (tmp_path / "log").read_text() == "x" * 5


@pytest.mark.parametrize("problem", [cancelling(0.02), many_inputs()], ids=["inputs", "neurons"])
def test_so_does_a_search_that_has_lent_its_subtrees(problem, monkeypatch):
    attempts = refuse_after(0, monkeypatch)
    for grain in ("FORK_GRAIN", "SPAWN_GRAIN"):
        monkeypatch.setattr(pool, grain, 1e-9)
    assert soundly.recheck(soundly.certify(*problem, jobs=2), *problem).shows == "proved"
    assert attempts
