"""How many threads BLAS may use for a job."""

from contextlib import AbstractContextManager, nullcontext
from functools import cache

from threadpoolctl import ThreadpoolController

from ..models.network.graph import Network

THREADED_WEIGHTS = 1 << 17

_controller = cache(ThreadpoolController)


def blas_threads_for(network: Network) -> AbstractContextManager[object]:
    """On small matrices threads gain nothing, and on a busy machine they cost a factor of ten."""
    if network.weights >= THREADED_WEIGHTS:
        return nullcontext()
    return _controller().limit(limits=1, user_api="blas")
