"""Keeps a user's own solver from hanging or crashing a whole batch."""

import pickle
import threading
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import cloudpickle

from flipsets.solvers import NO_LIMITS, Limits, Milp, MilpBuilder, Outcome, Solver, Stop, get_solver, isolated
from flipsets.solvers.checked import CheckedSolver
from flipsets.solvers.protocol import failure


def contained(spec: Any, isolate: bool) -> Any:
    """A built-in solver as it is. Any other runs in a process of its own, or else on a watched thread."""
    solver = get_solver(spec)
    assert isinstance(solver, CheckedSolver)
    if type(solver.backend).__module__.startswith("flipsets."):
        return spec
    with suppress(pickle.PicklingError, AttributeError, TypeError):
        if isolate and _arrives(pickled := cloudpickle.dumps(solver.backend)):
            return CheckedSolver(isolated.IsolatedSolver(_Shipped(pickled)), solver.name)
    return CheckedSolver(_Watched(solver.backend), solver.name)


def _arrives(pickled: bytes) -> bool:
    trial = isolated.IsolatedSolver(_Shipped(pickled, only_load=True))
    return trial.solve(MilpBuilder().build()).stop is Stop.OPTIMAL


@dataclass(frozen=True)
class _Shipped:
    """A solver sent by value, so that its class may come from a script or a notebook."""

    pickled: bytes
    only_load: bool = False
    name = "shipped"

    def solve(self, milp: Milp, limits: Limits = NO_LIMITS) -> Outcome:
        backend: Solver = pickle.loads(self.pickled)
        return Outcome(Stop.OPTIMAL) if self.only_load else backend.solve(milp, limits)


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
                outcome.set_result(
                    failure(error if isinstance(error, Exception) else RuntimeError("it exited"))
                )

        threading.Thread(target=run, daemon=True).start()
        try:
            return outcome.result(isolated.patience(limits))
        except TimeoutError:
            return Outcome(Stop.TIME_LIMIT, raw_status="abandoned for overrunning the time limit")
