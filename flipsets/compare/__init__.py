"""Comparing solvers on one problem: their time, work and memory, and whether their claims hold."""

from flipsets.compare.comparison import Comparison, compare
from flipsets.compare.summary import Summary
from flipsets.compare.trials import Trial, Verdict

__all__ = ["Comparison", "Summary", "Trial", "Verdict", "compare"]
