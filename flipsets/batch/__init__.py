"""Whole tables of applicants: solving them, the run folder, and verifying it.

solve           the entry points, `solve_many` and `solve_to_folder`
request         their options, and the `input_checks` that come before any solving
execution/      rows to answers, on threads, on processes or on a cluster
output/         answers to tables, in memory or in a run folder
verification/   a run folder, checked again with no solver
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from flipsets.batch.output.in_memory import Batch
from flipsets.batch.output.run import Run
from flipsets.batch.output.solved import Solved
from flipsets.batch.solve import solve_many, solve_to_folder

if TYPE_CHECKING:
    from flipsets.batch.verification import Verification, verify

__all__ = ["Batch", "Run", "Solved", "Verification", "solve_many", "solve_to_folder", "verify"]


def __getattr__(name: str) -> Any:
    """The checker loads on first use, since many runs need no certificate."""
    if name in ("Verification", "verify"):
        return getattr(import_module("flipsets.batch.verification"), name)
    raise AttributeError(f"module 'flipsets.batch' has no attribute {name!r}")
