"""The context of one run: its deadline, its seed, where progress goes, and who can help."""

import math
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, replace
from typing import Any, Protocol

from .errors import InputError

Progress = Callable[[Callable[[], float], str], None]
"""Takes a way to measure the share done, which it seldom needs, and what that is a share of."""


class OutOfTime(Exception):
    """The run's deadline has passed."""


class Lost(Exception):
    """A task gave no answer, however often it was tried. The message says why."""


@dataclass(frozen=True, eq=False)
class Task:
    """function(context, argument, run), in another process. It may be run twice."""

    function: Callable[[Any, Any, "Run"], Any]
    context: Any
    """What many tasks need, such as a network. A worker keeps it, so nobody may change it."""
    argument: Any
    run: "Run"
    """The function should report progress to it, which is how a cluster stops an unwanted task."""
    limit: float = math.inf
    """Seconds after which a local worker is taken to hang, and is stopped."""


class Workers(Protocol):
    @property
    def count(self) -> int:
        """How many tasks can run at once."""
        ...

    @property
    def grain(self) -> float:
        """In seconds, the least work that repays handing it out."""
        ...

    def results(
        self, offer: Callable[[], Task | None], ahead: bool = False
    ) -> Generator[tuple[Task, Any] | None, None, None]:
        """Each task with its value or a `Lost`, as it ends, and None now and then while waiting.

        `offer` is asked whenever a worker is free, or with `ahead` a task before that. It ends when
        nothing is running or offered. Closing it drops the tasks that are left.
        """
        ...


@dataclass(frozen=True)
class Run:
    deadline: float = math.inf
    seed: int = 0
    progress: Progress = lambda share, detail: None
    workers: Workers | None = None

    def __post_init__(self) -> None:
        if self.seed < 0:
            raise InputError(f"the seed must not be negative, as {self.seed} is")

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process gets the time that is left, as its clock may differ, and the seed."""
        return _received, (self.deadline - time.monotonic(), self.seed)

    def share(self, part: float) -> "Run":
        """The same run, with only this part of the time that is left."""
        now = time.monotonic()
        return replace(self, deadline=now + part * (self.deadline - now))

    def check_time(self) -> None:
        if time.monotonic() > self.deadline:
            raise OutOfTime


def _received(seconds: float, seed: int) -> Run:
    return Run(time.monotonic() + seconds, seed)


def deadline_after(seconds: float | None) -> float:
    if seconds is None:
        return math.inf
    if not seconds > 0:
        raise InputError(f"the timeout must be a positive number of seconds, not {seconds}")
    return time.monotonic() + seconds


def check_effort(seconds: object) -> None:
    if not isinstance(seconds, int | float) or not seconds >= 0:
        raise InputError(f"the effort must be a number of seconds, not {seconds}")
