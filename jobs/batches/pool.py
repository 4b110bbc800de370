"""Worker processes on this machine, joined to it by pipes.

The standard pools break as a whole when one worker dies, cannot stop a single task, and run the
user's script again in each worker unless they fork.
"""

import os
import pickle
import signal
import threading
import time
import traceback
import warnings
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from ...models.run import Lost, Task
from ..threads import become_worker
from .workers import TICK, WORKERS_DIED, Ended, Executor, can_fork, perform

ATTEMPTS = 3
FORK_GRAIN, SPAWN_GRAIN = 0.025, 0.5


@dataclass(eq=False)
class _Worker:
    process: Any
    pipe: Any
    context: Any
    task: Task | None = None
    since: float = 0


class Pool(Executor):
    def __init__(self, count: int) -> None:
        self._count, self._workers = count, list[_Worker]()
        self._queue: deque[Task] = deque()
        self._losses: Counter[Task] = Counter()
        self._lifeline: tuple[Any, ...] = ()

    @property
    def count(self) -> int:
        """With no worker to be had, this process does the tasks."""
        return max(self._count, 1)

    @property
    def grain(self) -> float:
        return FORK_GRAIN if self._workers or can_fork() else SPAWN_GRAIN

    def submit(self, task: Task) -> None:
        self._queue.append(task)
        self._dispatch()

    def _dispatch(self) -> None:
        while self._queue:
            idle = [worker for worker in self._workers if worker.task is None]
            if not idle and len(self._workers) == self._count:
                return
            try:
                worker = idle[0] if idle else self._start(self._queue[0].context)
            except OSError:  # no more processes, memory or open files are to be had
                self._count = len(self._workers)
                return
            task = self._queue.popleft()
            news = [] if worker.context is task.context else [task.context]
            worker.task, worker.context = task, task.context
            worker.since = time.monotonic()
            message = pickle.dumps((task.function, news, task.argument, task.run), 5)
            with suppress(OSError):  # it has died, which `collect` will see
                worker.pipe.send_bytes(message)

    def _start(self, context: Any) -> _Worker:
        if forks := can_fork():
            from multiprocessing import get_context
        else:
            from loky.backend import get_context
        launcher: Any = get_context("fork" if forks else "loky")
        self._lifeline = self._lifeline or launcher.Pipe(duplex=False)
        ours, theirs = launcher.Pipe()
        # A fork has the context for nothing, but also pipes that it must not keep open.
        inherited = [self._lifeline[1], ours, *(w.pipe for w in self._workers)] * forks
        arguments = theirs, self._lifeline[0], inherited, context if forks else None
        process = launcher.Process(target=_serve, args=arguments, daemon=True)
        with warnings.catch_warnings(), theirs:
            # Python also counts the idle threads of libraries that a worker never calls.
            warnings.filterwarnings("ignore", ".*multi-threaded", DeprecationWarning)
            process.start()
        self._workers.append(_Worker(process, ours, arguments[-1]))
        return self._workers[-1]

    def collect(self) -> Ended | None:
        from multiprocessing.connection import wait

        if not self._count:
            task = self._queue.popleft()
            call = task.function, task.context, task.argument, task.run
            return task, perform(*pickle.loads(pickle.dumps(call, 5)))  # on copies, as a worker
        ready = wait([worker.pipe for worker in self._workers if worker.task], TICK)
        # The one that has had its task longest goes first, so that none is passed over for ever.
        for worker in sorted(self._workers, key=lambda worker: worker.since):
            if (task := worker.task) is None:
                continue
            if worker.pipe in ready:
                return self._receive(worker, task)
            if time.monotonic() > worker.since + task.limit:
                self._dismiss([worker])
                self._dispatch()
                return task, Lost("timeout")
        return None

    def _receive(self, worker: _Worker, task: Task) -> Ended | None:
        try:
            message = worker.pipe.recv_bytes()
        except (EOFError, OSError):
            self._dismiss([worker])
            self._losses[task] += 1
            if is_hopeless := self._losses[task] >= ATTEMPTS:
                del self._losses[task]
            else:
                self._queue.appendleft(task)
            self._dispatch()
            return (task, Lost(WORKERS_DIED)) if is_hopeless else None
        worker.task = None
        self._dispatch()
        value, error = pickle.loads(message)
        if error:
            raise error
        return task, value

    def cancel(self) -> None:
        self._queue.clear()
        self._dismiss([worker for worker in self._workers if worker.task])

    def close(self) -> None:
        self._dismiss(list(self._workers))
        for end in self._lifeline:
            end.close()

    def _dismiss(self, workers: list[_Worker]) -> None:
        for worker in workers:
            if worker.process.is_alive():
                with suppress(OSError):
                    os.kill(worker.process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        for worker in workers:
            worker.process.join()
            worker.pipe.close()
            self._workers.remove(worker)


def _serve(pipe: Any, lifeline: Any, inherited: list[Any], context: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the client's to act on
    for end in inherited:
        end.close()
    with suppress(RuntimeError):  # refused a thread, it outlives a killed client by one task
        threading.Thread(target=_die_with_client, args=[lifeline], daemon=True).start()
    become_worker()
    with suppress(EOFError, OSError):
        while True:
            function, news, argument, run = pickle.loads(pipe.recv_bytes())
            context = news[0] if news else context
            try:
                answer = pickle.dumps((perform(function, context, argument, run), None), 5)
            except Exception as error:
                error.add_note(traceback.format_exc())
                answer = pickle.dumps((None, error))
            pipe.send_bytes(answer)


def _die_with_client(lifeline: Any) -> None:
    """Nothing is ever sent. The pipe closes when the client ends, even by a kill."""
    with suppress(EOFError, OSError):
        lifeline.recv_bytes()
    os._exit(1)
