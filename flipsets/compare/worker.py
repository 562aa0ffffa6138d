"""Running one solver in a process of its own, so that its memory is its own and a crash costs one row."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic, perf_counter
from typing import Any

import cloudpickle
import numpy as np

from flipsets.applicants import Applicants
from flipsets.certificates import certifier
from flipsets.compare.trials import Trial, Verdict, trial_of
from flipsets.errors import FlipsetsError
from flipsets.options import Options
from flipsets.problem import Problem
from flipsets.solvers.isolated import START_SECONDS, close_workers
from flipsets.solving import best_reachable, solve_rows

#: The rows are solved once more, in one call, if one by one they took less than this.
BATCH_SECONDS = 10.0
#: A row's process is killed after twice its time limit (for the solver, then the prover) and this.
GRACE_SECONDS = 20.0


@dataclass
class Measured:
    """A solver's trials, in the order of the rows."""

    trials: list[Trial] = field(default_factory=list)
    batch_seconds: float | None = None
    peak_bytes: int | None = None


def measure(problem: Problem, denied: Applicants, options: Options, tick: Callable[[], None]) -> Measured:
    """Solve each row alone. After a crash or a hang, a new process goes on with the next row."""
    measured = Measured()
    while (done := len(measured.trials)) < len(denied):
        rest = denied.take(np.arange(done, len(denied)))
        with closing(_replies(problem, rest, options)) as replies:
            for reply in replies:
                if isinstance(reply, FlipsetsError):
                    raise reply
                if isinstance(reply, Measured):
                    measured.batch_seconds = None if done else reply.batch_seconds
                    measured.peak_bytes = reply.peak_bytes
                elif len(measured.trials) < len(denied):
                    measured.trials.append(reply)
                    tick()
    return measured


def _replies(problem: Problem, denied: Applicants, options: Options) -> Generator[Any, None, None]:
    try:
        request = cloudpickle.dumps((problem, denied, options))
    except (TypeError, AttributeError, pickle.PicklingError) as error:
        raise FlipsetsError(
            f"the problem and each solver must be picklable to be compared: {error}"
        ) from None
    process = subprocess.Popen(
        [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
    )
    assert process.stdin and process.stdout
    allowed = 2 * (options.time_limit or np.inf) + GRACE_SECONDS
    began, wait, reply = perf_counter(), allowed + START_SECONDS, None
    try:
        with process.stdin:
            process.stdin.write(request)
        while not isinstance(reply, Measured):
            watchdog = threading.Timer(min(wait, threading.TIMEOUT_MAX), process.kill)
            began, watchdog.daemon = perf_counter(), True
            watchdog.start()
            try:
                reply = pickle.load(process.stdout)
            finally:
                watchdog.cancel()
            wait = allowed
            if reply is not None:
                yield reply
    except (EOFError, OSError, pickle.UnpicklingError):
        seconds = perf_counter() - began
        what = "was killed for overrunning" if seconds >= wait else f"died with exit status {process.wait()}"
        yield Trial(Verdict.FAILED, seconds, f"the solver's process {what}")
    finally:
        process.kill()
        process.stdout.close()
        process.wait()


def serve() -> None:
    """The worker. Its replies are None when it is warm, a `Trial` for each row, and a `Measured`."""
    with os.fdopen(os.dup(1), "wb") as pipe:
        os.dup2(2, 1)  # what a solver prints must not reach the pipe
        for reply in _work():
            pickle.dump(reply, pipe)
            pipe.flush()


def _work() -> Iterator[Trial | Measured | FlipsetsError | None]:
    try:
        problem, denied, options = pickle.load(sys.stdin.buffer)
        _warm_up(problem, denied.take([0]), options)
        yield None
        total = 0.0
        for row in range(len(denied)):
            person, began = denied.take([row]), perf_counter()
            answers = solve_rows(problem, person, options)
            total += (seconds := perf_counter() - began)
            yield trial_of(problem, answers, options, seconds)
        began = perf_counter()
        if total < BATCH_SECONDS:
            solve_rows(problem, denied, options)
        yield Measured([], perf_counter() - began if total < BATCH_SECONDS else None, _peak_bytes())
    except FlipsetsError as error:
        yield error
    except Exception as error:
        yield FlipsetsError(f"the solver's process could not run: {type(error).__name__}: {error}")


def _warm_up(problem: Problem, person: Applicants, options: Options) -> None:
    """Import, start and prepare whatever a first row would be charged for."""
    brief = replace(options, items=1, time_limit=min(options.time_limit or 1.0, 1.0))
    solve_rows(problem, person, brief)
    best_reachable(problem, person, replace(brief, time_limit=0.01))
    certifier(problem).infeasible(person.row(0), deadline=monotonic() + 0.2)


def _peak_bytes() -> int | None:
    """The peak resident memory of this process or of one that it started, whichever is larger."""
    if sys.platform == "win32":
        return None
    import resource

    close_workers()
    own, children = (
        resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    with suppress(OSError):  # on Linux, ru_maxrss starts from the size of the process that started this one
        own = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return max(own, children) * (1 if sys.platform == "darwin" else 1024)
