"""Running one command on one core, and measuring it. Linux only."""

import os
import signal
import subprocess
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@dataclass(frozen=True)
class Measurement:
    seconds: float
    """Of processor time, with the processes that it waited for."""
    wall_seconds: float
    megabytes: float


def measure(command: list[str], limit: float, printed: Path) -> Measurement:
    """The command and its children are killed after `limit` seconds."""
    environment = os.environ | ONE_THREAD
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # it would slow every Python tool's start
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    with printed.open("wb") as log:
        start = time.perf_counter()
        process = subprocess.Popen(
            command, stdout=log, stderr=subprocess.DEVNULL, env=environment, start_new_session=True
        )

        def kill() -> None:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)

        timer = threading.Timer(limit, kill)
        timer.start()
        try:
            _, process.returncode, usage = os.wait4(process.pid, 0)
            wall_seconds = time.perf_counter() - start
        finally:
            timer.cancel()
            kill()
    seconds = usage.ru_utime + usage.ru_stime
    return Measurement(seconds, wall_seconds, usage.ru_maxrss * 1024 / 1e6)
