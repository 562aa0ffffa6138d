"""The audit of a run: who can recover from a denial, at what cost, who cannot and why."""

from flipsets.audit.audit import Audit
from flipsets.audit.comparison import Comparison

__all__ = ["Audit", "Comparison"]
