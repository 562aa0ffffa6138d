"""Linear expressions with known bounds, and the rows that they make: equalities, big-M rows and choices."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.solvers import MilpBuilder

NO_COLUMNS = np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Linear:
    """`constant + coefficients @ x[columns]`, from `low` to `high`, give or take `error`.

    It is not a number if `constant` is not, or if one of the binaries `undefined` is 1. If one of the binaries
    `above` or `below` is 1, what it stands for may lie any distance above or below it.
    """

    constant: float
    columns: Ints
    coefficients: Floats
    low: float
    high: float
    error: float = 0.0
    undefined: Ints = field(default_factory=lambda: NO_COLUMNS)
    above: tuple[int, ...] = ()
    below: tuple[int, ...] = ()

    @classmethod
    def of(cls, constant: float) -> "Linear":
        return cls(constant, NO_COLUMNS, np.zeros(0), constant, constant)

    @classmethod
    def any_of(cls, binaries: Ints) -> "Linear":
        """The sum of binaries of which at most one is 1."""
        return cls(0.0, binaries, np.ones(len(binaries)), 0.0, 1.0)

    def value(self, solution: Floats) -> float:
        return self.constant + float(self.coefficients @ solution[self.columns])

    def may_reach(self, least: float) -> bool:
        return self.high + self.error >= least or bool(self.above)


def combine(terms: Iterable[tuple[float, Linear]], constant: float = 0.0) -> Linear:
    """`constant` plus the sum of factor * expression, with bounds by interval arithmetic."""
    terms = list(terms)
    return Linear(
        constant + sum(c * term.constant for c, term in terms),
        np.concatenate([NO_COLUMNS, *(term.columns for _, term in terms)]),
        np.concatenate([NO_COLUMNS, *(c * term.coefficients for c, term in terms)]),
        constant + sum(c * (term.low if c > 0 else term.high) for c, term in terms),
        constant + sum(c * (term.high if c > 0 else term.low) for c, term in terms),
        sum(abs(c) * term.error for c, term in terms),
        np.concatenate([NO_COLUMNS, *(term.undefined for _, term in terms)]),
        tuple(binary for c, term in terms if c for binary in (term.above if c > 0 else term.below)),
        tuple(binary for c, term in terms if c for binary in (term.below if c > 0 else term.above)),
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


def interpolated(binaries: Ints, shares: Ints, first: Floats, last: Floats) -> Linear:
    """The point that lies a share of the way from `first` to `last`, on the piece whose binary is 1."""
    start, finite = Selection(binaries, first).linear, np.isfinite(first)
    ends = np.append(first[finite], last[finite])
    return replace(
        start,
        columns=np.append(start.columns, shares[finite]),
        coefficients=np.append(start.coefficients, (last - first)[finite]),
        low=float(ends.min(initial=start.low)),
        high=float(ends.max(initial=start.high)),
    )


class RowBuilder(MilpBuilder):
    """A builder that also takes `Linear` expressions."""

    def minimise(self, value: Linear) -> None:
        self.add_cost(value.columns, value.coefficients)
        self.offset += value.constant

    def equate(self, left: Linear, right: Linear) -> None:
        gap = combine([(1, left), (-1, right)])
        self.add_row(gap.columns, gap.coefficients, lower=-gap.constant, upper=-gap.constant)

    def require(self, slack: Linear, least: float = 0.0, when: Linear | None = None, name: str = "") -> None:
        """Require `slack >= least`: always, or when a 0-1 expression is 1, by the smallest valid big M."""
        if when is None:
            if slack.above:
                excused = Linear.any_of(np.unique(slack.above))
                slack = combine([(1, slack), (max(least - slack.low, 0.0), excused)])
            self.add_row(slack.columns, slack.coefficients, lower=least - slack.constant, name=name)
        elif (big_m := least - slack.low) > 0:
            self.require(combine([(1, slack), (-big_m, when)], big_m), least, name=name)

    def forbid(self, binaries: Ints, when: Linear | None = None) -> None:
        """Require that the binaries are all 0."""
        if len(binaries):
            total = Linear(0.0, binaries, -np.ones(len(binaries)), -float(len(binaries)), 0.0)
            self.require(total, when=when)

    def choice(self, count: int) -> Ints:
        """New binaries, of which exactly one is 1."""
        binaries = self.add_binaries(count)
        self.add_row(binaries, lower=1.0, upper=1.0)
        return binaries

    def shares(self, binaries: Ints) -> Ints:
        """For each binary, a new column from 0 up to it."""
        shares = self.add_columns(len(binaries), upper=1.0)
        self.parallel_rows([shares, binaries], [1.0, -1.0], upper=0.0)
        return shares

    def parallel_rows(
        self,
        columns: list[Ints],
        coefficients: list[Floats | float],
        lower: float = -np.inf,
        upper: float = np.inf,
    ) -> None:
        """One row for each position in the arrays of columns."""
        count = len(columns[0])
        factors = np.column_stack([np.broadcast_to(c, count) for c in coefficients])
        rows = np.arange(count)[:, None]
        self.add_rows(count, rows, np.column_stack(columns), factors, lower=lower, upper=upper)

    def product(self, switch: Linear, x: Linear) -> Linear:
        """`switch * x` exactly, for a switch that is 0 or 1."""
        if not np.isfinite(x.constant):
            return x
        low, high = min(x.low, 0.0), max(x.high, 0.0)
        value = Linear(low, self.add_columns(1, upper=1.0), np.array([high - low]), low, high)
        for sign in (1, -1):
            self.require(combine([(sign, value), (-sign, x)]), when=switch)
            self.require(combine([(sign, value)]), when=combine([(-1, switch)], 1.0))
        return replace(value, error=x.error, undefined=x.undefined)
