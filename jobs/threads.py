"""How a job uses the machine: the threads of BLAS, and freed memory."""

import ctypes
import platform
from contextlib import AbstractContextManager, nullcontext
from functools import cache

import numpy as np
from threadpoolctl import ThreadpoolController

from .environment import limit_threads

THREADED_ENTRIES = 1 << 17

_controller = cache(ThreadpoolController)


def blas_threads(entries: int, most: int | None = None) -> AbstractContextManager[object]:
    """On small matrices threads gain nothing, and on a busy machine they cost a factor of ten."""
    # Having freed one large block, glibc reuses smaller ones and stops mapping each afresh.
    np.empty(30 << 20, np.uint8)
    if (limit := most if entries >= THREADED_ENTRIES else 1) is None:
        return nullcontext()
    # After a fork, any new limit would make OpenBLAS start all its threads again.
    blas = _controller().select(user_api="blas")
    if all(library.num_threads <= limit for library in blas.lib_controllers):
        return nullcontext()
    return blas.limit(limits=limit)


def become_worker() -> None:
    """One thread from now on, also for libraries that are loaded later."""
    limit_threads(1)
    blas_threads(0)


@cache
def keep_freed_memory() -> None:
    """Dask has glibc give back each freed array at once, which doubles a search's time."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, library = -1, -3, ctypes.CDLL(None)
        library.mallopt(mmap_threshold, 32 << 20)
        library.mallopt(trim_threshold, 128 << 20)
