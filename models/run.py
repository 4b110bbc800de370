"""The context of one run: its deadline, its seed and where progress goes."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass

from .errors import InputError

Progress = Callable[[float, str], None]


class OutOfTime(Exception):
    """The run's deadline has passed."""


@dataclass(frozen=True)
class Run:
    deadline: float = math.inf
    seed: int = 0
    progress: Progress = lambda share, detail: None

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfTime


def deadline_after(seconds: float | None) -> float:
    if seconds is None:
        return math.inf
    if not seconds > 0:
        raise InputError(f"the timeout must be a positive number of seconds, not {seconds}")
    return time.monotonic() + seconds
