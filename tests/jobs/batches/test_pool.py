import os

import pytest
from builders import CONTROLLER, HOLDS
from clusters import act, blas_threads

import soundly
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
