"""Runs a solver in a worker process, so that a hang or a crash costs one solve and not the program.

Workers are reused, and each serves one thread at a time. That also makes PuLP and Pyomo, which keep
global state and redirect the standard streams, safe to use from threads.
"""

import atexit
import os
import sys
import tempfile
import threading
from dataclasses import dataclass

from flipsets.processes import Crash, Overrun, Unsendable, Workers, pickled
from flipsets.solvers.milp import Milp
from flipsets.solvers.protocol import NO_LIMITS, Limits, Outcome, Solver, Stop, failure

GRACE_SECONDS = 5.0  # past the time limit, to write the model and read the solution

_workers = Workers(quiet=True)


def patience(limits: Limits) -> float:
    """The seconds after which a solve counts as hung."""
    return min(1.1 * limits.allowed_seconds + GRACE_SECONDS, threading.TIMEOUT_MAX)


@dataclass(frozen=True)
class IsolatedSolver:
    """`backend` is killed if it overruns its time limit. Its class may come from a script or a notebook."""

    backend: Solver

    @property
    def name(self) -> str:
        return self.backend.name

    @property
    def can_be_sent(self) -> bool:
        try:
            with _workers.lease() as worker:
                worker.load(pickled(self.backend))
        except Unsendable:
            return False
        return True

    def solve(self, milp: Milp, limits: Limits = NO_LIMITS) -> Outcome:
        folder = tempfile.TemporaryDirectory(prefix="flipsets-", ignore_cleanup_errors=True)
        try:
            with folder, _workers.lease() as worker:
                worker.load(pickled(self.backend))
                return worker.call(_solve, milp, limits, seconds=patience(limits), scratch=folder.name)
        except Overrun:
            return Outcome(Stop.TIME_LIMIT, raw_status="killed for overrunning the time limit")
        except Crash as crash:
            return Outcome(Stop.FAILED, raw_status=f"the solver's process {crash}")


def _solve(backend: Solver, milp: Milp, limits: Limits) -> Outcome:
    try:
        return backend.solve(milp, limits)
    except Exception as error:
        return failure(error)


def _forget_workers() -> Workers:
    global _workers
    former, _workers = _workers, Workers(quiet=True)
    return former


@atexit.register
def close_workers() -> None:
    """End the workers. Their CPU time then counts in `os.times()` as that of children."""
    _forget_workers().close()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_forget_workers)  # the parent goes on using them
