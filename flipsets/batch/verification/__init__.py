"""Checking a finished run again, with no solver and no compiler.

folder   checks the hashes, and spreads the rows over processes
slices   reads the run's files side by side
rows     checks each row: its `decisions`, its `actions` and its certificates
"""

from flipsets.batch.verification.folder import verify
from flipsets.batch.verification.rows import Verification

__all__ = ["Verification", "verify"]
