"""What a search is asked of a subproblem, and what it answers."""

from typing import NamedTuple

#: Flags: a solution was FOUND; the search FINISHED, so none is better; another may be TIED with it.
FOUND, FINISHED, TIED = 1, 2, 4
#: Objectives within this relative distance are equal.
TOLERANCE = 1e-11


class Wanted(NamedTuple):
    """The least objective is known not to be below `floor`, and is of no use above `ceiling`."""

    floor: float
    ceiling: float
    any_will_do: bool  # stop at the first solution
