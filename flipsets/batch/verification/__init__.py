"""Checking a finished run again, with no solver: `folder` walks it in `slices`, and `rows` checks each row."""

from flipsets.batch.verification.folder import verify
from flipsets.batch.verification.rows import Verification

__all__ = ["Verification", "verify"]
