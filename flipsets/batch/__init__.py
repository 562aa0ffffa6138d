"""Whole tables of applicants: solving them, the run folder, and verifying it."""

from flipsets.batch.many import Batch, solve_many, solve_to_folder
from flipsets.batch.recheck import Verification
from flipsets.batch.run import Run
from flipsets.batch.solved import Solved
from flipsets.batch.verification import verify

__all__ = ["Batch", "Run", "Solved", "Verification", "solve_many", "solve_to_folder", "verify"]
