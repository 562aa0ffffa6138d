"""Listing the actions that tie in cost, by meeting in the middle. Usually none does, which saves a solve."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.floats import above
from flipsets.formulation.option_table import OptionTable
from flipsets.formulation.presolve.lagrangian import Bounds

_MOST_SUMS = 2_000_000  # partial sums that may be listed


class _Half(NamedTuple):
    """Choices of options for some of the variables."""

    picks: Ints  # [choice, variable]
    sums: Floats  # [cost, reduced cost or penalty, choice]


def tied_actions(
    options: OptionTable, bounds: Bounds, cost: float, ceiling: float, penalties: Floats, most: float
) -> Ints | None:
    """The actions that cost `cost`, give or take `ceiling - cost`, and whose penalties add up to at most `most`.

    Rows count only through the bounds. None if the actions cannot be listed.
    """
    kept = np.flatnonzero(bounds.with_option <= ceiling)
    if options.is_piece[kept].any():
        return None
    ends = options.variable[kept].searchsorted(np.arange(len(options.first) + 1)).tolist()
    groups = [kept[first:last] for first, last in pairwise(ends)]
    terms = np.array([options.least_cost, bounds.reduced_costs, penalties])
    limits = np.array([[ceiling], [ceiling - bounds.dual], [most]])
    if not all(map(len, groups)) or not (halves := _halves(groups, terms, limits)):
        return None
    left, right = halves
    order = right.sums[0].argsort()
    wanted = [[2 * cost - ceiling], [above(ceiling)]] - left.sums[0]
    low, high = right.sums[0, order].searchsorted(wanted)
    if (counts := high - low).sum() > _MOST_SUMS:
        return None
    lefts = np.arange(len(left.picks)).repeat(counts)
    rights = order[np.arange(len(lefts)) + (high - counts.cumsum())[lefts]]
    fits = (left.sums[1:, lefts] + right.sums[1:, rights] <= limits[1:]).all(axis=0)
    return np.sort(np.hstack([left.picks[lefts[fits]], right.picks[rights[fits]]]), axis=1)


def _halves(groups: list[Ints], terms: Floats, limits: Floats) -> tuple[_Half, _Half] | None:
    """The choices within the limits. Each variable's group of options joins the half that is shorter so far."""
    fixed = np.array([[group[0] for group in groups if len(group) == 1]], np.int64)
    halves = _Half(fixed, terms[:, fixed].sum(axis=2)), _Half(fixed[:, :0], np.zeros((3, 1)))
    for group in (group for group in groups if len(group) > 1):
        shorter, longer = sorted(halves, key=lambda half: len(half.picks))
        if len(shorter.picks) * len(group) > _MOST_SUMS:
            return None
        sums = shorter.sums[:, :, None] + terms[:, None, group]
        rows, places = np.nonzero((sums <= limits[:, None]).all(axis=0))
        halves = _Half(np.column_stack([shorter.picks[rows], group[places]]), sums[:, rows, places]), longer
    return halves
