"""Choosing a run's workers: this machine's cores, or a Dask cluster."""

import math
import os
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from numbers import Integral
from pathlib import Path
from typing import TYPE_CHECKING, Any, Union

from ...models.errors import InputError, excerpt
from ...models.run import Lost, Run, Task, Workers
from ..threads import blas_threads

if TYPE_CHECKING:
    from distributed import Client

Scheduler = Union[str, "Client"]
Ended = tuple[Task, Any]

TICK = 0.1
"""Seconds between two looks at the clock and the progress bar, while waiting."""
OUT_OF_MEMORY = "out of memory"
WORKERS_DIED = "each worker that tried it died, perhaps for lack of memory"


def perform(function: Callable[[Any, Any, Run], Any], context: Any, argument: Any, run: Run) -> Any:
    try:
        return function(context, argument, run)
    except MemoryError:
        return Lost(OUT_OF_MEMORY)


class Executor(ABC):
    """The half of `Workers` that a pool and a cluster share."""

    @property
    @abstractmethod
    def count(self) -> int: ...

    @property
    def depth(self) -> int:
        """How many independent tasks to draw for each worker, so that it never waits for one."""
        return 2

    @abstractmethod
    def submit(self, task: Task) -> None: ...

    @abstractmethod
    def collect(self) -> Ended | None:
        """Wait a tick for a task to end. What the task raises is raised here."""

    @abstractmethod
    def cancel(self) -> None:
        """Drop every task that has not been collected."""

    def results(
        self, offer: Callable[[], Task | None], ahead: bool = False
    ) -> Generator[Ended | None, None, None]:
        running = 0
        # The cores are the workers' now, and idle threads of BLAS would spin on them.
        with blas_threads(0), ExitStack() as cleanup:
            cleanup.callback(self.cancel)
            while True:
                room = max(self.count, 1) * (self.depth if ahead else 1)
                while running < room and (task := offer()):
                    self.submit(task)
                    running += 1
                if not running:
                    return
                ended = self.collect()
                running -= ended is not None
                yield ended


class InProcess:
    """For a job that is written for workers, when it has none."""

    count, grain = 1, math.inf

    def results(
        self, offer: Callable[[], Task | None], ahead: bool = False
    ) -> Generator[Ended | None, None, None]:
        while task := offer():
            yield task, perform(task.function, task.context, task.argument, task.run)


def each(workers: Workers, tasks: Iterable[Task]) -> closing[Generator[Ended | None, None, None]]:
    """For tasks that do not depend on one another. They are drawn as they are needed."""
    remaining = iter(tasks)
    return closing(workers.results(lambda: next(remaining, None), ahead=True))


def usable_cores() -> int:
    """Those that this process may run on, within its container's quota."""
    if sys.platform != "linux":
        return os.cpu_count() or 1
    cores = len(os.sched_getaffinity(0))
    with suppress(OSError, ValueError):  # with no quota, it reads "max"
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return min(cores, math.ceil(quota / period))
    return cores


def can_fork() -> bool:
    """A lock that another thread holds would stay locked, and macOS's libraries forbid it."""
    return sys.platform == "linux" and threading.active_count() == 1


def _may_have_children() -> bool:
    """The workers of a user's own pool may not."""
    module = sys.modules.get("multiprocessing")
    return not (module and module.current_process().daemon)


@contextmanager
def hire(
    jobs: int | None, scheduler: Scheduler | None, even_one: bool = False
) -> Iterator[Workers | None]:
    """None if this process should do the work. No process starts before there is a task for it.

    `even_one` asks for a worker on a single core too, so that a task's crash is not the job's.
    """
    if jobs is not None and not (isinstance(jobs, Integral) and jobs >= 1):
        raise InputError(f"the number of jobs must be a whole number from 1, not {excerpt(jobs)}")
    if scheduler is not None:
        if jobs is not None:
            raise InputError("give a number of jobs or a scheduler, not both")
        from .cluster import connected

        with connected(scheduler) as cluster:
            yield cluster
    elif _may_have_children() and ((count := jobs or usable_cores()) > 1 or even_one):
        from .pool import Pool

        with closing(Pool(int(count))) as pool:
            yield pool
    else:
        yield None
