"""Keeps a user's own solver from hanging or crashing a whole batch."""

import threading
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

from flipsets.solvers import NO_LIMITS, Limits, Milp, Outcome, Solver, Stop, get_solver, isolated
from flipsets.solvers.checked import CheckedSolver
from flipsets.solvers.protocol import failure


def contained(spec: Any, isolate: bool) -> Any:
    """A built-in solver as it is. Any other runs in a process of its own, or else on a watched thread."""
    solver = get_solver(spec)
    assert isinstance(solver, CheckedSolver)
    if type(solver.backend).__module__.startswith("flipsets."):
        return spec
    if isolate and (apart := isolated.IsolatedSolver(solver.backend)).can_be_sent:
        return CheckedSolver(apart, solver.name)
    return CheckedSolver(_Watched(solver.backend), solver.name)


@dataclass(frozen=True)
class _Watched:
    """A solve that overruns its time limit is left behind on its thread."""

    backend: Solver
    name = "watched"

    def solve(self, milp: Milp, limits: Limits = NO_LIMITS) -> Outcome:
        outcome: Future[Outcome] = Future()

        def run() -> None:
            try:
                outcome.set_result(self.backend.solve(milp, limits))
            except (Exception, SystemExit) as error:
                raised = error if isinstance(error, Exception) else RuntimeError("it exited")
                outcome.set_result(failure(raised))

        threading.Thread(target=run, daemon=True).start()
        try:
            return outcome.result(isolated.patience(limits))
        except TimeoutError:
            return Outcome(Stop.TIME_LIMIT, raw_status="abandoned for overrunning the time limit")
