"""Workers on a Dask cluster. Dask places the tasks, and runs a lost worker's again."""

import logging
import math
import os
import pickle
import threading
import time
import warnings
from collections import OrderedDict, deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from queue import Empty, SimpleQueue
from typing import Any

from ...models.errors import InputError, excerpt
from ...models.run import Lost, OutOfTime, Task
from ..threads import blas_threads, keep_freed_memory
from .workers import TICK, WORKERS_DIED, Ended, Executor, Scheduler, perform

try:
    import distributed
except ImportError:
    raise InputError("a scheduler needs Dask: install soundly[dask]") from None

CONNECT_SECONDS = 10
SMALL_BYTES = 1 << 18
"""A context up to this size goes with each task, which is quicker than asking who has it."""
CONTEXTS_KEPT = 4
BUNDLE_SECONDS, MAX_BUNDLE = 0.75, 16
"""Dask spends about 10 ms on a task, so short ones travel together."""


@dataclass(frozen=True)
class _Context:
    value: Any
    key: str
    packed: bytes


class Cluster(Executor):
    grain = 0.25

    def __init__(self, client: distributed.Client) -> None:
        self._client, self._count, self._counted = client, 0, -math.inf
        self._running: dict[distributed.Future, tuple[list[Task], _Context]] = {}
        self._pending: deque[tuple[Task, _Context]] = deque()
        self._answers: deque[Ended] = deque()
        self._done, self._seconds = 0, 0.0
        self._ended: SimpleQueue[distributed.Future] = SimpleQueue()
        self._latest: _Context | None = None

    @property
    def count(self) -> int:
        """Workers may come and go."""
        if time.monotonic() > self._counted + 1:
            with self._connection():
                threads: Any = self._client.nthreads()
            self._count, self._counted = sum(threads.values()), time.monotonic()
        return self._count

    @contextmanager
    def _connection(self) -> Iterator[None]:
        gone = InputError("the connection to the scheduler is lost")
        if self._client.status != "running":
            raise gone
        try:
            yield
        except (OSError, CancelledError):
            raise gone from None

    @property
    def _bundle_size(self) -> int:
        """It grows slowly, so that a short list is not bundled at all."""
        fitting = BUNDLE_SECONDS * self._done / (self._seconds or 1)
        return max(int(min(fitting, self._done / 8, MAX_BUNDLE)), 1)

    @property
    def depth(self) -> int:
        return 3 * self._bundle_size

    def submit(self, task: Task) -> None:
        if not (self._latest and self._latest.value is task.context):
            packed = pickle.dumps(task.context, 5)
            self._latest = _Context(task.context, os.urandom(16).hex(), packed)
        self._pending.append((task, self._latest))

    def _flush(self) -> None:
        count, pending = max(self.count, 1), self._pending
        while pending and len(self._running) < 2 * count:
            size, context = min(self._bundle_size, math.ceil(len(pending) / count)), pending[0][1]
            tasks = []
            while pending and pending[0][1] is context and len(tasks) < size:
                tasks.append(pending.popleft()[0])
            self._send(tasks, context)

    def _send(self, tasks: list[Task], context: _Context, lacking: str | None = None) -> None:
        """As a dependency, a context would draw all tasks to the workers that hold it already."""
        packed = context.packed if lacking or len(context.packed) <= SMALL_BYTES else None
        calls = pickle.dumps([(task.function, task.argument, task.run) for task in tasks], 5)
        options: dict[str, Any] = {"key": f"soundly-{os.urandom(16).hex()}"}
        options |= {"workers": [lacking], "allow_other_workers": True} if lacking else {}
        with self._connection(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            future = self._client.submit(_on_worker, context.key, packed, calls, **options)
        self._running[future] = tasks, context
        future.add_done_callback(self._ended.put)

    def collect(self) -> Ended | None:
        if not self._answers:
            self._flush()
            with suppress(Empty):
                if (future := self._ended.get(timeout=TICK)) in self._running:
                    self._receive(future, *self._running.pop(future))
        return self._answers.popleft() if self._answers else None

    def _receive(self, future: distributed.Future, tasks: list[Task], context: _Context) -> None:
        try:
            with self._connection():
                answer: Any = future.result()
        except distributed.KilledWorker:
            if len(tasks) == 1:
                self._answers.append((tasks[0], Lost(WORKERS_DIED)))
                return
            for task in tasks:  # only one of them is to blame
                self._send([task], context)
            return
        except ImportError as error:
            raise InputError(f"the cluster needs this release of soundly: {error}") from None
        finally:
            future.release()
        if isinstance(answer, str):
            self._send(tasks, context, lacking=answer)
            return
        values, seconds = pickle.loads(answer)
        self._answers.extend(zip(tasks, values, strict=False))
        self._pending.extendleft((task, context) for task in reversed(tasks[len(values) :]))
        self._done, self._seconds = self._done + len(values), self._seconds + seconds

    def cancel(self) -> None:
        self._pending.clear()
        self._answers.clear()
        while self._running:
            self._running.popitem()[0].release()


@contextmanager
def connected(scheduler: Scheduler) -> Iterator[Cluster]:
    """A client that was passed in stays open."""
    if isinstance(scheduler, distributed.Client):
        yield Cluster(scheduler)
        return
    # Given no address, Dask would start a cluster, and listen on ports.
    if not isinstance(scheduler, str) or not scheduler.strip():
        raise InputError(f"a scheduler is an address or a Dask client, not {excerpt(scheduler)}")
    try:
        client = distributed.Client(scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise InputError(f"the scheduler {excerpt(scheduler)} cannot be reached: {error}") from None
    try:
        yield Cluster(client)
    finally:
        # If the scheduler is gone, Dask logs a traceback for giving up on it.
        log, silence = logging.getLogger("distributed.client"), lambda _: False
        log.addFilter(silence)
        client.close()
        log.removeFilter(silence)


_contexts: OrderedDict[str, Any] = OrderedDict()
_lock = threading.Lock()


def _on_worker(key: str, packed: bytes | None, calls: bytes) -> bytes | str:
    """The values of the tasks that there was time for, or the worker's address if it lacks the
    context."""
    worker = distributed.get_worker()
    with _lock:
        if key not in _contexts:
            if packed is None:
                return worker.address
            _contexts[key] = pickle.loads(packed)
        _contexts.move_to_end(key)
        context = _contexts[key]
        if len(_contexts) > CONTEXTS_KEPT:
            _contexts.popitem(last=False)
    state = worker.state.tasks.get(worker.get_current_task())
    was_stopped = False

    def stop_if_unwanted(measure: Callable[[], float], subject: str) -> None:
        nonlocal was_stopped
        if was_stopped := was_stopped or bool(state and state.state == "cancelled"):
            raise OutOfTime

    keep_freed_memory()
    start, values = time.monotonic(), []
    with blas_threads(0):
        for function, argument, run in pickle.loads(calls):
            run = replace(run, progress=stop_if_unwanted)
            values.append(perform(function, context, argument, run))
            if was_stopped:  # what was cut short has no value, even if it is wanted again by now
                raise OutOfTime
            if time.monotonic() > start + BUNDLE_SECONDS:
                break
    return pickle.dumps((values, time.monotonic() - start), 5)
