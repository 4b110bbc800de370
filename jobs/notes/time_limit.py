"""A limit on the time of one line of a block. Most of what a line may call knows no deadline."""

import ctypes
import threading
from collections.abc import Callable
from typing import TypeVar

from ...models.notes.trees import NotUnderstood

_Value = TypeVar("_Value")


class _Interrupt(BaseException):
    """Like Ctrl-C, it is no `Exception`, so that nothing on the way takes it for its own."""


def within(seconds: float, work: Callable[[], _Value]) -> _Value:
    """In any thread, and on any system. A call into C ends first."""
    worker, done = ctypes.c_ulong(threading.get_ident()), threading.Event()

    def watch() -> None:
        patience = min(seconds, threading.TIMEOUT_MAX)
        while not done.wait(patience):
            ctypes.pythonapi.PyThreadState_SetAsyncExc(worker, ctypes.py_object(_Interrupt))
            patience = 1  # Python drops an exception that arrives in a finaliser.

    watcher = threading.Thread(target=watch, daemon=True)
    try:
        try:
            watcher.start()
            return work()
        finally:
            done.set()
            watcher.join()
    except _Interrupt:
        done.set()
        raise NotUnderstood(f"it takes more than {seconds:g} seconds") from None
