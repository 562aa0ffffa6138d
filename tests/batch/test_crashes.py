"""A crash in machine code costs only its row, and a supervised command still answers to signals."""

import os
import signal
import subprocess
import sys

import polars as pl
import pytest
from filelock import FileLock

from flipsets import processes
from flipsets.batch import Run, solve_to_folder, verify
from flipsets.batch.output import writer
from tests.batch.cases import contents, crowd

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="the supervisor forks")

#: Runs in every Python process of a test, and makes the engines fail on the row whose debt is 99.
SITECUSTOMIZE = """
import ctypes, os, resource, sys, time
from importlib.machinery import PathFinder

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

class Hook:
    def find_spec(self, name, path, target=None):
        if name != "flipsets.solving.enumeration":
            return None
        spec = PathFinder.find_spec(name, path)
        load = spec.loader.exec_module

        def exec_module(module):
            load(module)
            sound = module.enumerate_items

            def faulty(problem, denied, options):
                if (denied.values[1] == 99).any():
                    {fault}
                return sound(problem, denied, options)

            module.enumerate_items = faulty

        spec.loader.exec_module = exec_module
        return spec

sys.meta_path.insert(0, Hook())
"""


@pytest.fixture
def people(tmp_path):
    frame = crowd(12).fill_nan(1).with_columns(debt=pl.when(ref="r9").then(99).otherwise("debt"))
    frame.write_csv(tmp_path / "people.csv")
    return tmp_path / "people.csv"


@pytest.fixture
def start(case, people, tmp_path):
    """Starts `flipsets solve --out run`, in which one row meets a fault."""

    commands = []

    def started(fault, *words):
        (tmp_path / "site").mkdir()
        (tmp_path / "site" / "sitecustomize.py").write_text(SITECUSTOMIZE.format(fault=fault))
        command = ["solve", case[1].with_name("problem.toml"), people, "--out", tmp_path / "run", *words]
        process = subprocess.Popen(
            [sys.executable, "-m", "flipsets", *command, "--items", "1"],
            env=os.environ | {"PYTHONPATH": str(tmp_path / "site")},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
        commands.append(process)
        return process

    yield started
    for process in commands:
        process.kill()


@pytest.mark.parametrize(
    ("fault", "solver", "workers"), [("ctypes.string_at(0)", "auto", "2"), ("os.abort()", "highs", "1")]
)
def test_one_command_finishes_with_only_that_row_undecided(
    start, problem, people, tmp_path, fault, solver, workers
):
    command = start(fault, "--solver", solver, "--workers", workers)
    _, errors = command.communicate(timeout=300)
    assert command.returncode == 0 and "the solver crashed; going on" in errors and "Traceback" not in errors
    results, expected = Run.open(tmp_path / "run").results, problem.solve_many(people, solver=solver)
    assert results.select("status", "reason").row(9) == (
        "none_found",
        "solving failed: the solver crashed on this row",
    )
    assert results.remove(id="10").equals(expected.table("results").remove(id="10"))
    assert verify(tmp_path / "run")


@pytest.mark.parametrize(
    ("send", "number", "status"),
    [(os.kill, signal.SIGINT, 130), (os.killpg, signal.SIGINT, 130), (os.kill, signal.SIGKILL, -9)],
    ids=["interrupted", "Ctrl-C", "killed"],
)
def test_a_signal_ends_the_supervised_child_too(start, tmp_path, send, number, status):
    command = start("print(flush=True); time.sleep(300)", "--workers", "2", "--solver", "highs")
    command.stdout.readline()
    send(command.pid, number)
    _, errors = command.communicate(timeout=60)  # the pipes close only when the child has gone
    assert command.returncode == status
    assert errors == ("flipsets: interrupted. The same command resumes the run.\n" if status > 0 else "")
    work = tmp_path / "run" / "flipsets.unfinished"
    assert (work / writer.WRITING).exists() == (status < 0)
    with FileLock(work / writer.LOCK, timeout=0):
        pass


@pytest.mark.parametrize("sent", [None, b"not a pickle"], ids=["cannot be pickled", "cannot be loaded"])
def test_a_job_that_cannot_leave_this_process_still_resumes(problem, people, tmp_path, monkeypatch, sent):
    def pickled(state):
        tried.append(state)
        if sent is None:
            raise processes.Unsendable
        return sent

    tried = []
    (work := tmp_path / "run" / "flipsets.unfinished").mkdir(parents=True)
    (work / writer.WRITING).touch()
    monkeypatch.setattr(processes, "pickled", pickled)
    for name in ("run", "whole"):
        solve_to_folder(problem, people, tmp_path / name)
    assert len(tried) == 1 and contents(tmp_path / "run") == contents(tmp_path / "whole")
