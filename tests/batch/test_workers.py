"""Other processes and a real Dask cluster on loopback write the same bytes as one thread."""

import os
import signal
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import pytest

from flipsets import processes, solving
from flipsets.batch import solve_to_folder
from flipsets.batch.execution import remote, tasks
from flipsets.errors import FlipsetsError
from tests.batch.cases import contents, crowd

LOOPBACK = {
    "host": "127.0.0.1",
    "dashboard_address": None,
    "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"},
}


@pytest.fixture
def solve(case, tmp_path, monkeypatch):
    monkeypatch.setattr(tasks, "LARGEST_TASK", 8)

    def solved(name, **options):
        run = solve_to_folder(case[0].replace(), crowd(500), tmp_path / name, items=2, **options)
        return contents(run.folder)

    return solved


class Counting(Executor):
    def __init__(self, inner):
        self.inner, self.carried = inner, []

    def submit(self, function, token, job, rows):
        self.carried.append(job is not None)
        return self.inner.submit(function, token, job, rows)


def test_any_executor_gets_the_problem_once(solve):
    with ProcessPoolExecutor(1, get_context("spawn")) as processes, ThreadPoolExecutor(3) as threads:
        counting = Counting(processes)
        assert solve("processes", executor=counting) == solve("threads", executor=threads) == solve("alone")
    assert sum(counting.carried) <= 2 < 20 < len(counting.carried)


def test_a_long_milp_run_moves_to_processes(problem, monkeypatch):
    people = crowd(30)
    expected = problem.solve_many(people, solver="highs")
    monkeypatch.setattr(processes, "WORTHWHILE_SECONDS", 0)
    monkeypatch.setattr(solving, "solve_rows", None)  # this process can solve nothing
    assert list(problem.solve_many(people, solver="highs", workers=2)) == list(expected)


def test_dask_survives_the_death_of_a_worker(solve):
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **LOOPBACK) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        victims = [min(client.run(os.getpid).values())]

        def kill(counts):
            if sum(counts) > 100 and victims:
                os.kill(victims.pop(), signal.SIGKILL)

        assert solve("address", executor=cluster.scheduler_address, progress=kill) == solve("alone")
        assert not victims
        assert solve("client", client=client) == solve("alone")


def test_a_scheduler_that_has_gone_is_one_line_and_leaves_nothing(solve, monkeypatch, tmp_path):
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(remote, "CONNECT_SECONDS", 0.2)
    with distributed.LocalCluster(n_workers=0, silence_logs=50, **LOOPBACK) as cluster:
        address = cluster.scheduler_address
    with pytest.raises(FlipsetsError, match="no Dask scheduler answers"):
        solve("new/run", executor=address)
    assert not list(tmp_path.iterdir())
