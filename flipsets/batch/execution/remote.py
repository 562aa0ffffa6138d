"""Solving on the user's executor or on a Dask cluster. Each worker gets the problem once, and then only rows."""

import pickle
from concurrent.futures import BrokenExecutor, Executor
from typing import Any
from uuid import uuid4

from flipsets import processes
from flipsets.applicants import Applicants
from flipsets.batch.execution.job import Job, Solve, Timed
from flipsets.errors import FlipsetsError, ProblemError, missing_extra

CONNECT_SECONDS = 15
WAIT_FOR_WORKERS_SECONDS = 300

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


def on_executor(job: Job, executor: Executor, width: int) -> Solve:
    """The job goes with the first tasks, and after that only to a worker that asks for it."""
    token, pickled = uuid4().hex, processes.pickled(job)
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


def connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise missing_extra("a Dask scheduler", "dask") from None
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise FlipsetsError(f"scheduler: no Dask scheduler answers at {address!r}") from None


def on_dask(job: Job, client: Any) -> tuple[int, Solve]:
    """The cluster's number of threads, and how to solve on it.

    The job is a task's result, so that Dask copies it to each worker once, and can make it again.
    """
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
    pickled = client.submit(bytes, processes.pickled(job), key=f"flipsets-problem-{token}")

    def solve(applicants: Applicants) -> Timed:
        try:
            key = f"flipsets-rows-{uuid4().hex}"
            timed: Timed = client.submit(_solve_sent, token, pickled, applicants, key=key).result()
            return timed
        except KilledWorker:
            return job.trace_failure(applicants, solve, "every worker that took this row died")
        except FlipsetsError:
            raise
        except Exception as error:
            raise FlipsetsError(f"scheduler: the cluster failed: {error!r}") from error

    return max(sum(client.nthreads().values()), 1), solve
