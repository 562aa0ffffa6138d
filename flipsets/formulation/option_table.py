"""An applicant's options: the values that each variable may take, with what each costs and gains."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from flipsets.arrays import Bools, Floats, Ints

#: The last three rows of a table, after those of the linear forms. `SIZE` is that of the move.
COST, CHANGED, SIZE = -3, -2, -1
#: The rows of `OptionTable.points`.
ORIGIN, START, END, SAG = range(4)
_SAMPLES = 400


@dataclass(frozen=True)
class Known:
    """For each linear form: its known part, its atoms' coefficients, the float error of its tables, and `unit`.

    Every exact value of a form is a multiple of its unit, which is zero where no such number is of use.
    """

    constant: Floats
    coefficients: Mapping[int, Floats]
    error: Floats
    unit: Floats

    def score_row(self, form: int) -> tuple[float, float]:
        """The sign and the need with which a row on an ensemble or a network reads `sign * score >= need`."""
        return self.coefficients[form][0], -self.constant[form]


@dataclass(frozen=True, eq=False)
class OptionTable:
    """Options, ordered by variable. An option is one value, or a *piece* over which every table is affine.

    `table[0, row, option]` is a row's value at the option's start, and `table[-1]` at its end. If every variable
    is listed, these are the same.
    """

    known: Known
    variable: Ints
    table: Floats
    points: Floats  # [ORIGIN, START, END or SAG, option]

    def __len__(self) -> int:
        return len(self.variable)

    @property
    def origin(self) -> Floats:
        """Where a piece is measured from: today's value for a continuous one next to it, and else its start."""
        return self.points[ORIGIN, :]

    @property
    def start(self) -> Floats:
        """The value, or the end of the piece that is nearer to today's."""
        return self.points[START, :]

    @property
    def end(self) -> Floats:
        return self.points[END, :]

    @property
    def sag(self) -> Floats:
        """The most by which the cost along a piece falls below its secant."""
        return self.points[SAG, :]

    @property
    def is_ranged(self) -> bool:
        """Whether the table has both ends of each option."""
        return len(self.table) > 1

    @cached_property
    def is_piece(self) -> Bools:
        piece: Bools = np.abs(self.end - self.start) > 0
        return piece

    @property
    def moves(self) -> Bools:
        """The options that do not keep today's value."""
        return self.table[0, CHANGED, :] > 0

    @cached_property
    def first(self) -> Ints:
        """Each variable's first option. Unless a cost ceiling has dropped it, that one keeps today's value."""
        return self.variable.searchsorted(np.arange(self.variable[-1] + 1 if len(self.variable) else 0))

    @property
    def least_cost(self) -> Floats:
        return self.table[0, COST, :]

    @property
    def greatest_cost(self) -> Floats:
        return self.table[-1, COST, :]

    @cached_property
    def cost_bound(self) -> Floats:
        """`[end, option]`: the ends of a line that is nowhere above the cost."""
        cost: Floats = self.table[:, COST] - self.sag
        return cost

    def per_variable(self, reduction: np.ufunc, values: Any) -> Any:
        """A reduction of the last axis over each variable's options."""
        return reduction.reduceat(values, self.first, axis=-1)

    def covers(self, kept: Bools) -> bool:
        """Whether every variable has an option among these."""
        return bool(self.per_variable(np.logical_or, kept).all())

    def subset(self, kept: Bools) -> "OptionTable":
        """Some options, which must cover the variables."""
        at = kept.nonzero()[0]
        table, points = self.table.take(at, axis=2), self.points.take(at, axis=1)
        return OptionTable(self.known, self.variable[at], table, points)

    def sampled(self) -> "OptionTable":
        """With some points along each piece in its place, densest near its start. They may be off the grid."""
        if not self.is_piece.any():
            return self
        counts = np.where(self.is_piece, max(_SAMPLES // int(self.is_piece.sum()), 2), 1)
        at = np.arange(len(counts)).repeat(counts)
        place_in_piece = np.arange(len(at)) - (counts.cumsum() - counts)[at]
        shares = np.square(place_in_piece / np.maximum(counts - 1, 1)[at])
        table = self.table[0][:, at] + shares * (self.table[1] - self.table[0])[:, at]
        values = self.start[at] + shares * (self.end - self.start)[at]
        points = np.array([values, values, values, np.zeros(len(at))])
        return OptionTable(self.known, self.variable[at], table[None], points)

    def collapsed(self, pieces: Bools) -> "OptionTable":
        """With some pieces cut back to their starts."""
        table, points = self.table.copy(), self.points.copy()
        # A piece that is measured from today's value has, at its start, the cost of a last digit's move.
        origin, start, end, sag = points[:, pieces]
        share, (first, last) = (start - origin) / (end - origin), table[:, COST, pieces]
        table[0, COST, pieces] += share * np.maximum(last - first - 4 * sag * (1 - share), 0.0)
        table[-1][:, pieces] = table[0][:, pieces]
        points[:SAG, pieces], points[SAG, pieces] = points[START, pieces], 0.0
        return replace(self, table=table, points=points)
