"""Verifying a run folder: its hashes, then every row, on several cores if that is worth it."""

import os
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

from flipsets import processes
from flipsets.batch.output.run import Run
from flipsets.batch.verification.rows import RowChecker, Rows, Verification
from flipsets.batch.verification.slices import read_tasks
from flipsets.errors import FlipsetsError

#: Tasks that may wait for each worker: enough to keep it busy while the next slice is read.
_BACKLOG = 16


def verify(folder: str | os.PathLike[str], workers: int = 1) -> Verification:
    """Every failure in a finished run, each as one line. Several `workers` are processes."""
    if workers < 1:
        raise FlipsetsError(f"workers: expected a whole number, 1 or more, got {workers!r}")
    run, total, between_files = Run.open(folder), Verification(), list[str]()
    total.failures += [
        f"hash: {name} is missing, or is not the file that was written" for name in run.changed_files()
    ]
    try:
        if run.problem.hash != run.manifest["inputs"].get("problem"):
            total.failures.append("hash: problem.json is not the problem that was solved")
        for part in _check_all(run, read_tasks(run, between_files), workers):
            total.checked += part.checked
            total.failures += part.failures
    except FlipsetsError as error:
        between_files.append(f"no further action or certificate can be checked: {error}")
    total.failures += between_files
    return total


def _check_all(run: Run, tasks: Iterator[Rows], workers: int) -> Iterator[Verification]:
    """Here at first, and in processes once that has taken a while."""
    here, left = RowChecker(run.problem, run.manifest["options"]), len(run)
    began = time.monotonic()
    for rows in tasks:
        yield here.check(rows)
        left -= len(rows.results)
        if (
            workers > 1
            and left > len(rows.results)
            and time.monotonic() > began + processes.WORTHWHILE_SECONDS
        ):
            yield from _check_in_processes(RowChecker(run.problem, run.manifest["options"]), tasks, workers)


def _check_in_processes(checker: RowChecker, tasks: Iterator[Rows], count: int) -> Iterator[Verification]:
    waiting = deque[Future[Verification]]()
    try:
        with ThreadPoolExecutor(count) as threads, closing(processes.Workers(checker)) as workers:
            for rows in tasks:
                waiting.append(threads.submit(workers.call, RowChecker.check, rows))
                if len(waiting) > _BACKLOG * count:
                    yield waiting.popleft().result()
            for future in waiting:
                yield future.result()
    except processes.Crash as crash:
        raise FlipsetsError(f"a worker process {crash}; try --workers 1") from None
