"""A MILP under construction: a menu's columns, linear expressions in them, and rows that binaries switch."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.formulation import pieces
from flipsets.formulation.layout import Layout
from flipsets.formulation.menu import COST, Menu
from flipsets.solvers import MilpBuilder

#: A continuous piece's column runs from 0 to this, so that the solver's tolerance is small beside it.
SPAN = 2.0**14
#: The most steps that one binary switches on, since it may miss 0 by the solver's tolerance.
_MOST_STEPS = 2.0**20
_NONE = np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Linear:
    """`constant + coefficients @ x[columns]`, from `low` to `high`, give or take `error`.

    It is not a number if `constant` is not, or if one of the binaries `undefined` is 1.
    """

    constant: float
    columns: Ints
    coefficients: Floats
    low: float
    high: float
    error: float = 0.0
    undefined: Ints = field(default_factory=lambda: _NONE)

    @classmethod
    def of(cls, constant: float) -> "Linear":
        return cls(constant, _NONE, np.zeros(0), constant, constant)

    @classmethod
    def any_of(cls, binaries: Ints) -> "Linear":
        """The sum of binaries of which at most one is 1."""
        return cls(0.0, binaries, np.ones(len(binaries)), 0.0, 1.0)

    def value(self, solution: Floats) -> float:
        return self.constant + float(self.coefficients @ solution[self.columns])


def combine(terms: Iterable[tuple[float, Linear]], constant: float = 0.0) -> Linear:
    terms = list(terms)
    return Linear(
        constant + sum(c * term.constant for c, term in terms),
        np.concatenate([_NONE, *(term.columns for _, term in terms)]),
        np.concatenate([_NONE, *(c * term.coefficients for c, term in terms)]),
        constant + sum(c * (term.low if c > 0 else term.high) for c, term in terms),
        constant + sum(c * (term.high if c > 0 else term.low) for c, term in terms),
        sum(abs(c) * term.error for c, term in terms),
        np.concatenate([_NONE, *(term.undefined for _, term in terms)]),
    )


class Selection(NamedTuple):
    """Binaries of which exactly one is 1, and the value that each stands for."""

    columns: Ints
    values: Floats

    @property
    def linear(self) -> Linear:
        finite = np.isfinite(self.values)
        if not finite.any():
            return Linear.of(np.nan)
        values = self.values[finite]
        low, high = float(values.min()), float(values.max())
        return Linear(low, self.columns[finite], values - low, low, high, undefined=self.columns[~finite])


class Programme:
    """Column o is the binary of option o. Each piece has a further column, for how far along it to go."""

    def __init__(
        self, layout: Layout, menu: Menu, tangents: Mapping[int, list[float]], ceiling: float, named: bool
    ) -> None:
        self.layout, self.menu, self.named = layout, menu, named
        self.builder = MilpBuilder()
        self.options = self.builder.add_binaries(len(menu.variable), names=self._names())
        count = len(layout.variables)
        titles = [f"one_value_{variable.name}" for variable in layout.variables] if named else None
        self.builder.add_rows(count, menu.variable, self.options, lower=1.0, upper=1.0, names=titles)
        self.pieces = menu.is_piece.nonzero()[0]
        self.lengths = np.array([self._length(option) for option in self.pieces.tolist()])
        #: `columns` are those that carry `cost`, and `owner` is the variable of each.
        self.owner = menu.variable
        finite = np.isfinite(menu.table[0])
        self._undefined = None if finite.all() else ~finite
        table = menu.table if self._undefined is None else np.where(finite, menu.table, 0.0)
        # Rows are stated relative to each variable's first option, which keeps them sparse and well scaled.
        base = table[0][:, menu.first]
        self._base = base.sum(axis=1)
        self._matrix = table[0] - base[:, menu.variable]
        self._low = menu.each(np.minimum, table.min(axis=0)).sum(axis=1)
        self._high = menu.each(np.maximum, table.max(axis=0)).sum(axis=1)
        self.cost, self._segments = menu.cost[0], _NONE
        if len(self.pieces):
            self._add_pieces(table)
        for k, option in enumerate(self.pieces.tolist()):
            if layout.variables[position := menu.variable[option]].cost.kind == "l2" and menu.sag[option]:
                self._add_tangents(k, tangents.get(position, []), ceiling)
        self.columns = np.append(np.arange(len(self._matrix[0])), self._segments)

    def _names(self) -> list[str] | None:
        if not self.named:
            return None
        names = []
        for k, start, end, row in zip(
            self.menu.variable, self.menu.points[0], self.menu.end, self.menu.table[0].T, strict=True
        ):
            column = self.layout.variables[k].column
            if not row[-2]:
                names.append(f"{column.name}_stays")
            else:
                reach = "" if start == end else f"_to_{end:.15g}"
                names.append(
                    f"{column.name}_{column.decode(start) if column.levels else f'{start:.15g}'}{reach}"
                )
        return names

    def _length(self, option: int) -> float:
        grid = self.layout.variables[self.menu.variable[option]].grid
        if grid is None:
            return SPAN
        return float(abs(grid.nearest(self.menu.end[option]) - grid.nearest(self.menu.start[option])))

    def _add_pieces(self, table: Floats) -> None:
        owner, count = self.menu.variable[self.pieces], len(self.pieces)
        variables = [self.layout.variables[k] for k in owner]
        names = (
            [f"{v.name}_along_{o}" for v, o in zip(variables, self.pieces, strict=True)]
            if self.named
            else None
        )
        whole = np.array([not variable.is_continuous for variable in variables])
        along = self.builder.add_columns(count, upper=self.lengths, integer=whole, names=names)
        slopes = (table[-1][:, self.pieces] - table[0][:, self.pieces]) / self.lengths
        self._matrix = np.hstack([self._matrix, slopes])
        self.cost, self.owner = np.append(self.cost, slopes[COST]), np.append(self.owner, owner)
        for column, option, length in zip(
            along.tolist(), self.pieces.tolist(), self.lengths.tolist(), strict=True
        ):
            if length > _MOST_STEPS:
                blocks = np.ceil(np.sqrt(length))
                middle = self.builder.add_column(upper=blocks, integer=True)
                self.builder.add_row([middle, option], [1.0, -blocks], upper=0.0)
                option, length = middle, blocks
            self.builder.add_row([column, option], [1.0, -length], upper=0.0)

    def _add_tangents(self, k: int, tangents: list[float], ceiling: float) -> None:
        """Price piece k, on a parabola, by segments of its tangents. Rising slopes fill them in order."""
        menu, option, along = self.menu, self.pieces[k], len(self.options) + k
        (first, last), sag = menu.table[:, COST, option], menu.sag[option]
        touches, ends = pieces.envelope(menu.points[0, option], menu.end[option], tangents)
        slopes = last - first + 4 * sag * (2 * touches - 1)
        rises = slopes * np.diff(ends)
        kept = first + rises.cumsum() - rises <= max(ceiling, first)
        segments = self.builder.add_columns(int(kept.sum()), upper=np.diff(ends)[kept] * self.lengths[k])
        self.builder.add_row(
            np.append(segments, along), np.append(np.ones(len(segments)), -1.0), lower=0, upper=0
        )
        self.cost[[option, along]] = first, 0.0
        self.cost = np.append(self.cost, slopes[kept] / self.lengths[k])
        self.owner = np.append(self.owner, np.full(len(segments), menu.variable[option]))
        self._segments = np.append(self._segments, segments)

    def tables(self, row: int) -> Linear:
        """The known part and the tables of a form, or one of the table's last three rows."""
        known = self.menu.known
        constant, error = (float(known.constant[row]), float(known.error[row])) if row >= 0 else (0.0, 0.0)
        used = self._matrix[row].nonzero()[0]
        return Linear(
            constant + float(self._base[row]),
            used,
            self._matrix[row][used],
            constant + float(self._low[row]),
            constant + float(self._high[row]),
            error,
            _NONE if self._undefined is None else self._undefined[row].nonzero()[0],
        )

    def column(self, low: float, high: float) -> Linear:
        """A new continuous quantity, on a column from 0 to 1."""
        added = self.builder.add_columns(1, upper=1.0)
        return Linear(low, added, np.array([high - low]), low, high)

    def equate(self, left: Linear, right: Linear) -> None:
        gap = combine([(1, left), (-1, right)])
        self.builder.add_row(gap.columns, gap.coefficients, lower=-gap.constant, upper=-gap.constant)

    def require(self, slack: Linear, least: float = 0.0, when: Linear | None = None, name: str = "") -> None:
        """Require `slack >= least`: always, or when a 0-1 expression is 1, by the smallest valid big M."""
        if when is None:
            self.builder.add_row(slack.columns, slack.coefficients, lower=least - slack.constant, name=name)
        elif (big := least - slack.low) > 0:
            self.require(combine([(1, slack), (-big, when)], big), least, name=name)

    def forbid(self, binaries: Ints, when: Linear | None = None) -> None:
        """Require that the binaries are all 0."""
        if len(binaries):
            total = Linear(0.0, binaries, -np.ones(len(binaries)), -float(len(binaries)), 0.0)
            self.require(total, when=when)

    def choice(self, count: int) -> Ints:
        """New binaries, of which exactly one is 1."""
        binaries = self.builder.add_binaries(count)
        self.builder.add_row(binaries, lower=1.0, upper=1.0)
        return binaries

    def shares(self, binaries: Ints) -> Ints:
        """For each binary, a new column from 0 up to it."""
        shares = self.builder.add_columns(len(binaries), upper=1.0)
        self.rows([shares, binaries], [1.0, -1.0], upper=0.0)
        return shares

    def rows(
        self,
        columns: list[Ints],
        coefficients: list[Floats | float],
        lower: float = -np.inf,
        upper: float = np.inf,
    ) -> None:
        """One row for each position in the arrays of columns."""
        count = len(columns[0])
        factors = np.column_stack([np.broadcast_to(c, count) for c in coefficients])
        self.builder.add_rows(
            count, np.arange(count)[:, None], np.column_stack(columns), factors, lower=lower, upper=upper
        )
