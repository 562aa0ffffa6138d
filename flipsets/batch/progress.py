"""A progress bar with the rate, the time left and the counts by status."""

import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from flipsets.results import STATUSES

#: Takes the count of each status so far.
Report = Callable[[Sequence[int]], None]


@contextmanager
def progress_bar(wanted: bool | Report | None, total: Callable[[], int], done: int = 0) -> Iterator[Report]:
    """With None, the bar shows only on a terminal. `total` is called only if it shows."""
    if callable(wanted):
        yield wanted
        return
    if not (bool(sys.stderr) and sys.stderr.isatty() if wanted is None else wanted):
        yield lambda counts: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TimeRemainingColumn

    columns = (BarColumn(16), TaskProgressColumn(), TimeRemainingColumn(), "{task.description}")
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task, began = bar.add_task("starting", total=total(), completed=done), time.monotonic()

        def report(counts: Sequence[int]) -> None:
            rate = (sum(counts) - done) / max(time.monotonic() - began, 1e-3)
            tally = ", ".join(f"{n:,} {status}" for status, n in zip(STATUSES, counts, strict=True) if n)
            bar.update(task, completed=sum(counts), description=f"{rate:,.{int(rate < 10)}f} rows/s  {tally}")

        yield report
