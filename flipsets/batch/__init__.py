"""Whole tables of applicants: solving them, the run folder, and verifying it."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from flipsets.batch.many import Batch, solve_many, solve_to_folder
from flipsets.batch.run import Run
from flipsets.batch.solved import Solved

if TYPE_CHECKING:
    from flipsets.batch.recheck import Verification
    from flipsets.batch.verification import verify

__all__ = ["Batch", "Run", "Solved", "Verification", "solve_many", "solve_to_folder", "verify"]


def __getattr__(name: str) -> Any:
    """The checker loads on first use, since many runs need no certificate."""
    if name in ("Verification", "verify"):
        return getattr(import_module("flipsets.batch.verification"), name)
    raise AttributeError(f"module 'flipsets.batch' has no attribute {name!r}")
