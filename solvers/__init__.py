"""A general MILP layer: one sparse model, one outcome, and interchangeable solvers."""

from flipsets.solvers.export import write_milp
from flipsets.solvers.milp import Milp, MilpBuilder
from flipsets.solvers.protocol import NO_LIMITS, Limits, Outcome, Solver, Stop
from flipsets.solvers.registry import (
    available_solvers,
    get_solver,
    register_solver,
    solver_versions,
    split_specs,
)

__all__ = [
    "NO_LIMITS",
    "Limits",
    "Milp",
    "MilpBuilder",
    "Outcome",
    "Solver",
    "Stop",
    "available_solvers",
    "get_solver",
    "register_solver",
    "solver_versions",
    "split_specs",
    "write_milp",
]
