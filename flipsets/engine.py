"""What an engine hands back. Nothing in it is trusted until it has been replayed or proved."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np

from flipsets.arrays import Bools, Floats, Ints


class End(IntEnum):
    """Why an engine stopped listing a row's items."""

    ENOUGH = 0  # it found as many as were asked for
    EXHAUSTED = 1  # it claims that no further item exists
    WORK_LIMIT = 2
    TIME_LIMIT = 3
    FAILED = 4  # for this and what follows, see `Proposals.reasons`
    BAD_ACTION = 5  # it gave an action that is not allowed or not approved, and could not go on
    FALSE_INFEASIBLE = 6  # it said that no action, or no further item, exists, but one does
    FALSE_OPTIMAL = 7  # it called an action cheapest, but one is cheaper


@dataclass
class Proposals:
    """The items that an engine found for some applicants, ordered by applicant and then by rising cost."""

    owner: Ints  # [item] the applicant's row
    own: Floats  # [variable, item] the value after the person's own action; today's where nothing is done
    optimal: Bools  # [item]
    end: Ints  # [row] an `End`
    nodes: Ints  # [row]
    reasons: dict[int, str] = field(default_factory=dict)
    #: For a row that a MILP solver called infeasible: {"solver": ..., "status": its raw status}.
    verdicts: dict[int, dict[str, Any]] = field(default_factory=dict)
    rejected: int = 0  # answers that failed the exact replay, even where a retry then succeeded
    build_seconds: float = 0.0
    solve_seconds: float = 0.0

    @classmethod
    def empty(cls, variables: int, rows: int) -> "Proposals":
        none, zeros = np.zeros(0, np.int64), np.zeros(rows, np.int64)
        return cls(none, np.zeros((variables, 0)), none.astype(bool), zeros, zeros.copy())
