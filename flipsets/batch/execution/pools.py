"""Where a batch's tasks run: in this thread, on threads, on local processes, or somewhere remote."""

import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from flipsets import processes
from flipsets.applicants import Applicants
from flipsets.batch.execution import remote
from flipsets.batch.execution.job import Job, Timed

Submit = Callable[[Applicants], Future[Timed]]


@dataclass(frozen=True)
class Pool:
    """`width` tasks can run at once."""

    width: int
    submit: Submit


@contextmanager
def open_pool(job: Job, workers: int, executor: Any = None, *, may_crash: bool = False) -> Iterator[Pool]:
    """`executor` is a `concurrent.futures.Executor`, a Dask client, or a Dask scheduler's address.

    With `may_crash`, what would be solved in this process is solved in others.
    """
    with ExitStack() as stack:
        if executor is None or isinstance(executor, ThreadPoolExecutor):
            yield _local_pool(job, workers, executor, may_crash, stack)
        else:
            yield _remote_pool(job, workers, executor, stack)


def _local_pool(
    job: Job, workers: int, given: ThreadPoolExecutor | None, may_crash: bool, stack: ExitStack
) -> Pool:
    if given is None and workers == 1 and not may_crash:
        return Pool(1, lambda rows: _finished(job.solve(rows)))
    # The search releases the GIL. Building a small MILP holds it for longer than solving takes.
    holds_gil = not job.options.uses_search and isinstance(job.options.solver, str) and given is None
    delay = 0.0 if may_crash else processes.WORTHWHILE_SECONDS if holds_gil else math.inf
    threads = given or _threads(workers, stack)
    return Pool(threads._max_workers, _moving_to_processes(job, threads, delay, stack))


def _remote_pool(job: Job, workers: int, executor: Any, stack: ExitStack) -> Pool:
    if isinstance(executor, Executor):
        width = getattr(executor, "_max_workers", workers)
        solve = remote.on_executor(job, executor, width)
    else:
        client = stack.enter_context(remote.connect(executor)) if isinstance(executor, str) else executor
        width, solve = remote.on_dask(job, client)
    # A remote task is awaited by a thread of its own; twice as many hide the transfers.
    threads = _threads(2 * width, stack)
    return Pool(width, lambda rows: threads.submit(solve, rows))


def _threads(count: int, stack: ExitStack) -> ThreadPoolExecutor:
    threads = ThreadPoolExecutor(count, "flipsets")
    stack.callback(threads.shutdown, wait=False, cancel_futures=True)
    return threads


def _moving_to_processes(job: Job, threads: Executor, delay: float, stack: ExitStack) -> Submit:
    """The threads solve for `delay` seconds. After that each hands its tasks to a process, if the job can go there."""
    move_at = time.monotonic() + delay
    workers: processes.Workers | None = None

    def solve(applicants: Applicants) -> Timed:
        nonlocal workers
        if (current := workers) is not None:
            try:
                return _solve_apart(job, current, applicants)
            except processes.Unsendable:
                workers = None
        return job.solve(applicants)

    def submit(applicants: Applicants) -> Future[Timed]:
        nonlocal workers, move_at
        if time.monotonic() >= move_at:
            move_at = math.inf
            with suppress(processes.Unsendable):
                workers = stack.enter_context(closing(processes.Workers(job)))
        return threads.submit(solve, applicants)

    return submit


def _solve_apart(job: Job, workers: processes.Workers, applicants: Applicants) -> Timed:
    """A row takes the blame only if it ends two processes: the first may have been killed from outside."""
    for _ in range(2 if len(applicants) == 1 else 1):
        with suppress(processes.Crash):
            return workers.call(Job.solve, applicants)
    return job.trace_failure(
        applicants, partial(_solve_apart, job, workers), "the solver crashed on this row"
    )


def _finished(timed: Timed) -> Future[Timed]:
    future: Future[Timed] = Future()
    future.set_result(timed)
    return future
