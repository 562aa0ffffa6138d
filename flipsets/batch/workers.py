"""Where rows are solved: in this thread, on threads, on any executor, or on a Dask cluster."""

import math
import pickle
import time
from collections.abc import Callable, Iterator
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any
from uuid import uuid4

import cloudpickle
import numpy as np

from flipsets import solving
from flipsets.applicants import Applicants
from flipsets.batch import processes
from flipsets.batch.answers import join, take_applicants, unanswered
from flipsets.errors import FlipsetsError, ProblemError, missing_extra
from flipsets.options import Options
from flipsets.problem import Problem
from flipsets.results import Answers

#: Answers, and the seconds that they took.
Timed = tuple[Answers, float]

CONNECT_SECONDS = 15
WAIT_FOR_WORKERS_SECONDS = 300


@dataclass(frozen=True)
class Job:
    problem: Problem
    options: Options

    def solve(self, applicants: Applicants) -> Timed:
        """An error that is no refusal is traced to its rows, and costs only those."""
        began = time.perf_counter()
        try:
            return solving.solve_rows(self.problem, applicants, self.options), time.perf_counter() - began
        except (FlipsetsError, MemoryError, ImportError):
            raise
        except Exception as error:
            reason = " ".join(f"solving failed: {type(error).__name__}: {error}".split())
        return self.in_halves(applicants, self.solve, reason)

    def in_halves(self, applicants: Applicants, solve: Callable[[Applicants], Timed], reason: str) -> Timed:
        if len(applicants) <= 1:
            return unanswered(applicants, len(self.problem.space.variables), reason), 0.0
        halves = np.array_split(np.arange(len(applicants)), 2)
        parts = [solve(take_applicants(applicants, rows)) for rows in halves]
        return join([answers for answers, _ in parts]), sum(seconds for _, seconds in parts)


@dataclass(frozen=True)
class Pool:
    """`width` tasks can run at once."""

    width: int
    submit: Callable[[Applicants], "Future[Timed]"]


@contextmanager
def open_pool(job: Job, workers: int, executor: Any = None) -> Iterator[Pool]:
    """`executor` is a `concurrent.futures.Executor`, a Dask client, or a Dask scheduler's address."""
    with ExitStack() as stack:
        if isinstance(executor, ThreadPoolExecutor):
            yield Pool(executor._max_workers, lambda rows: executor.submit(job.solve, rows))
            return
        if isinstance(executor, Executor):
            width = getattr(executor, "_max_workers", workers)
            solve = _on_executor(job, executor, width)
        elif executor is not None:
            client = stack.enter_context(_connect(executor)) if isinstance(executor, str) else executor
            width, solve = _on_dask(job, client)
        elif workers == 1:
            yield Pool(1, lambda rows: _done(job.solve(rows)))
            return
        elif job.options.uses_search or not isinstance(job.options.solver, str):
            width, solve = workers, job.solve
        else:
            yield _threads_then_processes(job, workers, stack)
            return
        # A remote task is awaited by a thread of its own; twice as many hide the transfers.
        threads = ThreadPoolExecutor(width if executor is None else 2 * width, "flipsets")
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)
        yield Pool(width, lambda rows: threads.submit(solve, rows))


def _threads_then_processes(job: Job, workers: int, stack: ExitStack) -> Pool:
    """Building a small MILP holds the GIL for longer than solving it, so a long run moves to processes."""
    threads = ThreadPoolExecutor(workers, "flipsets")
    solve: Callable[[Applicants], Timed] = job.solve
    stack.callback(threads.shutdown, wait=False, cancel_futures=True)
    switch_at = time.monotonic() + processes.WORTHWHILE_SECONDS

    def submit(applicants: Applicants) -> "Future[Timed]":
        nonlocal solve, switch_at
        if time.monotonic() >= switch_at:
            switch_at = math.inf
            with suppress(ProblemError):  # a problem that cannot be pickled stays on threads
                solve = _on_executor(job, stack.enter_context(processes.local_processes(workers)), workers)
        return threads.submit(solve, applicants)

    return Pool(workers, submit)


def _done(timed: Timed) -> "Future[Timed]":
    future: Future[Timed] = Future()
    future.set_result(timed)
    return future


_jobs: dict[str, Job] = {}  # in a worker process: the last few that it was sent


def _solve_sent(token: str, pickled: bytes | None, applicants: Applicants) -> Timed | None:
    """Runs on a worker. None asks for the job."""
    if (job := _jobs.get(token)) is None:
        if pickled is None:
            return None
        job = _jobs.setdefault(token, pickle.loads(pickled))
        for stale in list(_jobs)[:-4]:
            _jobs.pop(stale, None)
    return job.solve(applicants)


def _pickled(job: Job) -> bytes:
    try:
        return bytes(cloudpickle.dumps(job))
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise ProblemError(f"the problem cannot be sent to other processes ({error}); use workers=") from None


def _on_executor(job: Job, executor: Executor, width: int) -> Callable[[Applicants], Timed]:
    """The job goes with the first tasks, and after that only to a worker that asks for it."""
    token, pickled = uuid4().hex, _pickled(job)
    offers = iter([pickled] * width)

    def solve(applicants: Applicants) -> Timed:
        try:
            timed = executor.submit(_solve_sent, token, next(offers, None), applicants).result()
            timed = timed or executor.submit(_solve_sent, token, pickled, applicants).result()
        except BrokenExecutor as error:
            raise FlipsetsError(f"executor: {error}") from None
        assert timed is not None
        return timed

    return solve


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("a Dask scheduler", "dask") from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise FlipsetsError(f"scheduler: no Dask scheduler answers at {address!r}") from None


def _on_dask(job: Job, client: Any) -> tuple[int, Callable[[Applicants], Timed]]:
    """The job is a task's result, so that Dask copies it to each worker once, and can make it again."""
    if not hasattr(client, "wait_for_workers"):
        raise ProblemError(
            f"executor: expected a concurrent.futures executor or a Dask client, got {client!r}"
        )
    from distributed import KilledWorker

    try:
        client.wait_for_workers(1, timeout=WAIT_FOR_WORKERS_SECONDS)
    except TimeoutError:
        raise FlipsetsError("scheduler: it has no workers; start some with `dask worker ADDRESS`") from None
    token = uuid4().hex
    pickled = client.submit(bytes, _pickled(job), key=f"flipsets-problem-{token}")

    def solve(applicants: Applicants) -> Timed:
        try:
            key = f"flipsets-rows-{uuid4().hex}"
            timed: Timed = client.submit(_solve_sent, token, pickled, applicants, key=key).result()
            return timed
        except KilledWorker:
            return job.in_halves(applicants, solve, "solving failed: every worker that took this row died")
        except FlipsetsError:
            raise
        except Exception as error:
            raise FlipsetsError(f"scheduler: the cluster failed: {error!r}") from error

    return max(sum(client.nthreads().values()), 1), solve
