"""What a solver is asked, and what it answers."""

import operator
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from math import inf
from typing import Protocol, runtime_checkable

from flipsets.arrays import Floats
from flipsets.solvers.milp import Milp

Option = bool | int | float | str

SENSES = {"=": operator.eq, ">=": operator.ge, "<=": operator.le}
DEFAULT_SECONDS = 600.0  # so that no solve runs for ever unless it is given math.inf


@dataclass(frozen=True, eq=False)
class Limits:
    """The settings of one solve.

    `nodes` caps the branch-and-bound nodes and, unlike `seconds`, gives the same outcome on every run.
    With `cutoff`, only solutions whose objective is at most that value (within tolerance) are wanted.
    `start` is a value for every column; it is ignored unless it is feasible.
    """

    seconds: float | None = None
    nodes: int | None = None
    cutoff: float | None = None
    start: Floats | None = None

    @property
    def allowed_seconds(self) -> float:
        return DEFAULT_SECONDS if self.seconds is None else float(self.seconds)


NO_LIMITS = Limits()


class Stop(StrEnum):
    """Why a solver stopped. Each is the solver's claim, made in floating point."""

    OPTIMAL = "optimal"
    INFEASIBLE = "infeasible"
    CUTOFF = "cutoff"  # nothing is as cheap as Limits.cutoff; the model may or may not be feasible
    UNBOUNDED = "unbounded"  # the relaxation has no finite optimum
    TIME_LIMIT = "time_limit"
    WORK_LIMIT = "work_limit"
    GAP_LIMIT = "gap_limit"  # an option allowed a gap: the incumbent may not be optimal
    FAILED = "failed"


class Refuted(StrEnum):
    """Which of a solver's claims a check showed to be false."""

    SOLUTION = "solution"
    INFEASIBILITY = "infeasibility"
    OPTIMALITY = "optimality"


@dataclass(frozen=True, eq=False)
class Outcome:
    """Why the solver stopped and, apart from that, the incumbent (`values`) if there is one.

    `bound` is the solver's lower bound on the optimum, and `raw_status` its own words, or the error.
    """

    stop: Stop
    values: Floats | None = None
    objective: float = inf
    bound: float = -inf
    nodes: int = 0
    raw_status: str = ""
    seconds: float = 0.0
    refuted: Refuted | None = None  # the stop is then `FAILED`


@runtime_checkable
class Solver(Protocol):
    """Anything that solves a `Milp`. It must be picklable, and safe to call from several threads."""

    @property
    def name(self) -> str: ...

    def solve(self, milp: Milp, limits: Limits = NO_LIMITS) -> Outcome: ...


def failure(error: Exception) -> Outcome:
    return Outcome(Stop.FAILED, raw_status=" ".join(f"{type(error).__name__}: {error}".split()))


def with_limits(options: Mapping[str, Option], limits: Mapping[str, float | None]) -> dict[str, Option]:
    """A solver's options with limits added under its own names. Where both set one, the lower holds."""
    merged = dict(options)
    for key, limit in limits.items():
        if limit is not None and limit < float(merged.get(key, inf)):
            merged[key] = limit
    return merged
