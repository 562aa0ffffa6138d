"""How to solve: the options of `solve`, `solve_many` and the command line that can change an answer."""

import math
from dataclasses import dataclass
from enum import StrEnum
from numbers import Integral, Real
from typing import Any

from flipsets import limits
from flipsets.errors import ProblemError, suggest


class Cuts(StrEnum):
    """What a no-good cut forbids to later items."""

    MINIMAL = "minimal"  # acting on all the features of an earlier item
    SUBSETS = "subsets"  # acting on exactly the same features
    DISJOINT = "disjoint"  # acting on any feature of an earlier item
    ACTIONS = "actions"  # the same action


def _check_positive(key: str, value: Any) -> None:
    if not isinstance(value, Real) or not 0 < float(value) < math.inf:
        raise ProblemError(f"{key}: expected a number above 0, got {value!r}")


@dataclass(frozen=True)
class Options:
    """`solver` is `auto`, `search`, `highs`, `cbc`, `pyomo:NAME` or a `Solver` object.

    `effort` multiplies the limit on work per row, which counts nodes so that answers are repeatable.
    `time_limit` is in seconds per row. `prove` adds certificates that each item is cheapest and that a
    complete flipset is complete.
    """

    items: int = 5
    cuts: Cuts = Cuts.MINIMAL
    solver: Any = "auto"
    time_limit: float | None = None
    effort: float = 1.0
    prove: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.items, bool) or not isinstance(self.items, Integral) or self.items < 1:
            raise ProblemError(f"items: expected a whole number, 1 or more, got {self.items!r}")
        limits.check_limit("items", self.items, limits.ITEMS)
        if self.cuts not in tuple(Cuts):
            raise ProblemError(f"cuts: unknown kind {self.cuts!r}; {suggest(str(self.cuts), map(str, Cuts))}")
        object.__setattr__(self, "cuts", Cuts(self.cuts))
        _check_positive("effort", self.effort)
        if self.time_limit is not None:
            _check_positive("time_limit", self.time_limit)
        if self.prove not in (True, False):
            raise ProblemError(f"prove: expected True or False, got {self.prove!r}")

    @property
    def uses_search(self) -> bool:
        """Whether the compiled search goes first, rather than a MILP solver."""
        return isinstance(self.solver, str) and self.solver in ("auto", "search")

    @classmethod
    def of(cls, **options: Any) -> "Options":
        """Like the constructor, but a misspelt option gets a suggestion."""
        known = cls.__dataclass_fields__
        for key in options.keys() - known.keys():
            raise ProblemError(f"unknown option {key!r}; {suggest(key, known)}")
        return cls(**options)
