"""Progress on standard error, for runs that last long enough to need it."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from ..models.run import Progress

QUIET_SECONDS = 2


def percentage(share: float) -> str:
    """Rounded down, and never 100%: this is for work that is not finished."""
    return f"{min(math.floor(share * 1e4), 9999) / 100:g}%"


@contextmanager
def progress_bar(shown: bool) -> Iterator[Progress]:
    start = time.monotonic()
    due, bar = start + QUIET_SECONDS, None

    def show(measure: Callable[[], float], subject: str) -> None:
        nonlocal due, bar
        if not shown or time.monotonic() < due:
            return
        share = measure()
        text = f"{percentage(share)} {subject} after {time.monotonic() - start:.0f} s"
        # A log file should not fill up with redrawn bars.
        due = time.monotonic() + (0.25 if sys.stderr.isatty() else 10)
        if bar is None:
            from tqdm import tqdm

            tqdm.monitor_interval = 0  # its thread would keep workers from being forked
            layout = "{desc} |{bar}|"
            bar = tqdm(desc=text, initial=share, total=1, bar_format=layout, leave=False)
            cleanup.enter_context(bar)
        else:
            bar.n = share
            bar.set_description_str(text)

    with ExitStack() as cleanup:
        yield show
