"""Workers on a Dask cluster. Dask places the tasks, and runs a lost worker's again."""

import os
import pickle
import threading
import time
import warnings
from collections import OrderedDict
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from dataclasses import dataclass, replace
from queue import Empty, SimpleQueue
from typing import Any

from ...models.errors import InputError, excerpt
from ...models.run import Lost, OutOfTime, Task
from ..threads import blas_threads
from .workers import TICK, WORKERS_DIED, Ended, Executor, Scheduler, perform

try:
    import distributed
except ImportError:
    raise InputError("a scheduler needs Dask: install soundly[dask]") from None

CONNECT_SECONDS = 10
SMALL_BYTES = 1 << 18
"""A context up to this size goes with each task, which is quicker than asking who has it."""
CONTEXTS_KEPT = 4


@dataclass(frozen=True)
class _Context:
    value: Any
    key: str
    packed: bytes


class Cluster(Executor):
    grain = 0.25

    def __init__(self, client: distributed.Client) -> None:
        self._client, self._count, self._counted = client, 0, -float("inf")
        self._running: dict[distributed.Future, tuple[Task, _Context]] = {}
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

    def submit(self, task: Task) -> None:
        if not (self._latest and self._latest.value is task.context):
            packed = pickle.dumps(task.context, 5)
            self._latest = _Context(task.context, os.urandom(16).hex(), packed)
        self._send(task, self._latest, None)

    def _send(self, task: Task, context: _Context, lacking: str | None) -> None:
        """As a dependency, a context would draw all tasks to the workers that hold it already."""
        packed = context.packed if lacking or len(context.packed) <= SMALL_BYTES else None
        call = pickle.dumps((task.function, task.argument, task.run), 5)
        place: dict[str, Any] = (
            {"workers": [lacking], "allow_other_workers": True} if lacking else {}
        )
        key = f"soundly-{os.urandom(16).hex()}"
        with self._connection(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            future = self._client.submit(_on_worker, context.key, packed, call, key=key, **place)
        self._running[future] = task, context
        future.add_done_callback(self._ended.put)

    def collect(self) -> Ended | None:
        try:
            future = self._ended.get(timeout=TICK)
        except Empty:
            return None
        if future not in self._running:
            return None
        task, context = self._running.pop(future)
        try:
            with self._connection():
                answer: Any = future.result()
        except distributed.KilledWorker:
            return task, Lost(WORKERS_DIED)
        except ImportError as error:
            raise InputError(f"the cluster needs this release of soundly: {error}") from None
        finally:
            future.release()
        if isinstance(answer, bytes):
            return task, pickle.loads(answer)
        self._send(task, context, lacking=answer)
        return None

    def cancel(self) -> None:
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
        client.close()


_contexts: OrderedDict[str, Any] = OrderedDict()
_lock = threading.Lock()


def _on_worker(key: str, packed: bytes | None, call: bytes) -> bytes | str:
    """The task's value, or the worker's address if it lacks the context."""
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
    function, argument, run = pickle.loads(call)
    state = worker.state.tasks.get(worker.get_current_task())

    def stop_if_unwanted(measure: Callable[[], float], subject: str) -> None:
        if state and state.state == "cancelled":
            raise OutOfTime

    with blas_threads(0):
        value = perform(function, context, argument, replace(run, progress=stop_if_unwanted))
    stop_if_unwanted(float, "")  # a task that was cut short has no value
    return pickle.dumps(value, 5)
