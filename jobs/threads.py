"""How many threads BLAS may use for a job."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache

from threadpoolctl import ThreadpoolController

THREADED_ENTRIES = 1 << 17

_controller = cache(ThreadpoolController)


def blas_threads(entries: int) -> AbstractContextManager[object]:
    """On small matrices threads gain nothing, and on a busy machine they cost a factor of ten."""
    if entries >= THREADED_ENTRIES:
        return nullcontext()
    return _controller().limit(limits=1, user_api="blas")
