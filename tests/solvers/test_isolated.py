"""A solver that hangs or dies costs one solve, and leaves no process and no file."""

import os
import subprocess
import sys
import tempfile
import time

import pytest
from filelock import FileLock

from flipsets.solvers import Limits, Stop, get_solver, isolated
from flipsets.solvers.isolated import IsolatedSolver
from tests.solvers.doubles import Breaks, Hangs
from tests.solvers.instances import cover


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


@pytest.mark.parametrize(("how", "status"), [("exit", "exit status 3"), ("raise", "out of licences")])
def test_a_crash_is_an_outcome_and_the_next_solve_works(scratch, capfd, how, status):
    outcome = get_solver(IsolatedSolver(Breaks(how))).solve(cover())
    assert outcome.stop is Stop.FAILED and status in outcome.raw_status
    assert get_solver("highs[isolate=true]").solve(cover()).objective == 3
    assert list(scratch.iterdir()) == []
    assert capfd.readouterr() == ("", "")


def test_a_hung_executable_is_killed(scratch, tmp_path, monkeypatch):
    monkeypatch.setattr(isolated, "GRACE_SECONDS", 1)
    lock = tmp_path / "lock"
    outcome = get_solver(IsolatedSolver(Hangs(str(lock)))).solve(cover(), Limits(seconds=0.1))
    assert (outcome.stop, outcome.raw_status) == (Stop.TIME_LIMIT, "killed for overrunning the time limit")
    with FileLock(lock, timeout=20):
        assert list(scratch.iterdir()) == []


def test_nothing_outlives_a_killed_parent(scratch, tmp_path):
    lock = tmp_path / "lock"
    script = (
        "import sys; from flipsets.solvers.isolated import IsolatedSolver;"
        "from tests.solvers import doubles, instances;"
        "IsolatedSolver(doubles.Hangs(sys.argv[1])).solve(instances.cover())"
    )
    environment = {**os.environ, "TMPDIR": str(scratch), "PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen([sys.executable, "-c", script, lock], env=environment) as parent:
        while not lock.exists() and parent.poll() is None:
            time.sleep(0.05)
        assert list(scratch.iterdir())
        parent.kill()
    with FileLock(lock, timeout=20):
        assert list(scratch.iterdir()) == []
