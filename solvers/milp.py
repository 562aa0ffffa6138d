"""The sparse mixed-integer linear programme that every solver takes, and its builder."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import inf
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flipsets.arrays import Bools, Floats, Ints


class Constraint(NamedTuple):
    """One side of a row, as modelling libraries and file formats take it."""

    row: int
    terms: list[tuple[int, float]]  # (column, coefficient)
    sense: str  # =, >= or <=
    side: float


@dataclass(frozen=True, eq=False)
class Milp:
    """Minimise `cost @ x + offset` with `row_lower <= A x <= row_upper` and `lower <= x <= upper`.

    `x[j]` is whole where `integer[j]`. Row i of A holds `coefficients[starts[i]:starts[i + 1]]` in the
    columns `indices[starts[i]:starts[i + 1]]`, with no zero and no column twice. Arrays are read-only.
    Names serve only to export the model; an empty name or tuple stands for none.
    """

    cost: Floats
    lower: Floats
    upper: Floats
    integer: Bools
    starts: Ints
    indices: Ints
    coefficients: Floats
    row_lower: Floats
    row_upper: Floats
    offset: float = 0.0
    column_names: tuple[str, ...] = ()
    row_names: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                value.setflags(write=False)

    @property
    def n_columns(self) -> int:
        return len(self.cost)

    @property
    def n_rows(self) -> int:
        return len(self.row_lower)

    @cached_property
    def entry_rows(self) -> Ints:
        """The row of each coefficient."""
        return np.arange(self.n_rows).repeat(self.starts[1:] - self.starts[:-1])

    def row(self, index: int) -> list[tuple[int, float]]:
        """The (column, coefficient) pairs of one row."""
        span = slice(self.starts[index], self.starts[index + 1])
        return list(zip(self.indices[span].tolist(), self.coefficients[span].tolist(), strict=True))

    def constraints(self) -> Iterator[Constraint]:
        """Each row as one `=`, or as a `>=` and a `<=` for its finite bounds."""
        bounds = zip(self.row_lower.tolist(), self.row_upper.tolist(), strict=True)
        for row, (lower, upper) in enumerate(bounds):
            sides = [("=", lower)] if lower == upper else [(">=", lower), ("<=", upper)]
            yield from (
                Constraint(row, self.row(row), sense, side) for sense, side in sides if abs(side) < inf
            )

    def widened(self, room: Floats) -> "Milp":
        """With both bounds of each inequality moved out by that row's `room`."""
        room = np.where(self.row_lower < self.row_upper, room, 0.0)
        return replace(self, row_lower=self.row_lower - room, row_upper=self.row_upper + room)

    def objective(self, values: Floats) -> float:
        return float(self.cost @ values) + self.offset

    def violation(self, values: Floats) -> float:
        """The largest amount by which a row is missed, relative to one plus the size of its terms."""
        terms = self.coefficients * values[self.indices]
        activity = np.bincount(self.entry_rows, terms, self.n_rows)
        size = np.bincount(self.entry_rows, np.abs(terms), self.n_rows)
        missed = np.maximum(self.row_lower - activity, activity - self.row_upper)
        return float((missed / (1 + size)).max(initial=0.0))


class MilpBuilder:
    """Collects columns and rows. Scalars are broadcast; `build` may be called again after adding more.

    A column named twice in a row, or in `add_cost`, gets the sum of its coefficients.
    """

    def __init__(self) -> None:
        self.n_columns = 0
        self.n_rows = 0
        self.offset = 0.0
        self._columns = _Table(np.float64, np.float64, np.bool_)  # lower, upper, integer
        self._costs = _Table(np.int64, np.float64)  # column, cost
        self._rows = _Table(np.float64, np.float64)  # lower, upper
        self._entries = _Table(np.int64, np.int64, np.float64)  # row, column, coefficient
        self._column_names: dict[int, str] = {}
        self._row_names: dict[int, str] = {}

    def add_columns(
        self,
        count: int,
        *,
        cost: ArrayLike = 0.0,
        lower: ArrayLike = 0.0,
        upper: ArrayLike = inf,
        integer: ArrayLike = False,
        names: Sequence[str] | None = None,
    ) -> Ints:
        """Add `count` columns and return their indices."""
        added = np.arange(self.n_columns, self.n_columns + count)
        self._columns.append(count, lower, upper, integer)
        self._costs.append(count, added, cost)
        if names is not None:
            self._column_names.update(zip(added.tolist(), names, strict=True))
        self.n_columns += count
        return added

    def add_binaries(self, count: int, *, cost: ArrayLike = 0.0, names: Sequence[str] | None = None) -> Ints:
        """Add `count` columns that are 0 or 1, and return their indices."""
        return self.add_columns(count, cost=cost, upper=1.0, integer=True, names=names)

    def add_column(
        self,
        *,
        cost: float = 0.0,
        lower: float = 0.0,
        upper: float = inf,
        integer: bool = False,
        name: str = "",
    ) -> int:
        """Add one column and return its index."""
        names = [name] if name else None
        return int(self.add_columns(1, cost=cost, lower=lower, upper=upper, integer=integer, names=names)[0])

    def add_cost(self, columns: ArrayLike, cost: ArrayLike) -> None:
        """Add to the cost of existing columns."""
        self._costs.append(np.size(columns), columns, cost)

    def add_row(
        self,
        columns: ArrayLike,
        coefficients: ArrayLike = 1.0,
        *,
        lower: float = -inf,
        upper: float = inf,
        name: str = "",
    ) -> None:
        """Require `lower <= coefficients @ x[columns] <= upper`."""
        self._entries.append(np.size(columns), self.n_rows, columns, coefficients)
        self._rows.append(1, lower, upper)
        if name:
            self._row_names[self.n_rows] = name
        self.n_rows += 1

    def add_rows(
        self,
        count: int,
        rows: ArrayLike,
        columns: ArrayLike,
        coefficients: ArrayLike = 1.0,
        *,
        lower: ArrayLike = -inf,
        upper: ArrayLike = inf,
        names: Sequence[str] | None = None,
    ) -> None:
        """Add `count` rows from (row, column, coefficient) triplets in any order; `rows` counts from 0.

        The three arrays broadcast, so rows of equal length can be given as matrices:
        `add_rows(n, np.arange(n)[:, None], np.column_stack([x, y]), [1, -1], upper=0)` says x <= y.
        """
        rows, columns, coefficients = (a.ravel() for a in np.broadcast_arrays(rows, columns, coefficients))
        _check_range("row", rows, count)
        self._entries.append(len(rows), rows + self.n_rows, columns, coefficients)
        self._rows.append(count, lower, upper)
        if names is not None:
            self._row_names.update(zip(range(self.n_rows, self.n_rows + count), names, strict=True))
        self.n_rows += count

    def build(self) -> Milp:
        lower, upper, integer = self._columns.arrays()
        row_lower, row_upper = self._rows.arrays()
        costed, costs = self._costs.arrays()
        rows, columns, coefficients = self._entries.arrays()
        _check_range("column", np.concatenate([columns, costed]), self.n_columns)
        if not np.isfinite(np.concatenate([costs, coefficients, [self.offset]])).all():
            raise ValueError("a cost or coefficient is infinite or NaN")
        if not (np.concatenate([lower, row_lower, -upper, -row_upper]) < inf).all():
            raise ValueError("a bound is NaN, or infinite on the wrong side")

        keys = rows * self.n_columns + columns
        if not (keys[1:] > keys[:-1]).all():
            keys, merged = np.unique(keys, return_inverse=True)
            coefficients = np.bincount(merged, coefficients)
            rows, columns = np.divmod(keys, self.n_columns)
        kept = coefficients != 0
        return Milp(
            cost=np.bincount(costed, costs, self.n_columns).astype(np.float64),
            lower=lower,
            upper=upper,
            integer=integer,
            starts=rows[kept].searchsorted(np.arange(self.n_rows + 1)),
            indices=columns[kept],
            coefficients=coefficients[kept],
            row_lower=row_lower,
            row_upper=row_upper,
            offset=float(self.offset),
            column_names=_listed(self._column_names, self.n_columns),
            row_names=_listed(self._row_names, self.n_rows),
        )


class _Table:
    """Parallel arrays that grow by doubling, so that an append is one slice assignment to each."""

    def __init__(self, *dtypes: type[np.generic]) -> None:
        self._size = 0
        self._arrays = [np.empty(256, dtype) for dtype in dtypes]

    def append(self, count: int, *values: ArrayLike) -> None:
        end = self._size + count
        if end > len(self._arrays[0]):
            self._arrays = [np.concatenate([a[: self._size], np.empty(end, a.dtype)]) for a in self._arrays]
        for array, value in zip(self._arrays, values, strict=True):
            array[self._size : end] = value
        self._size = end

    def arrays(self) -> list[NDArray[Any]]:
        return [array[: self._size] for array in self._arrays]


def _check_range(kind: str, indices: Ints, count: int) -> None:
    outside = indices[(indices < 0) | (indices >= count)]
    if len(outside):
        raise ValueError(f"{kind} {outside[0]} does not exist: there are {count}")


def _listed(names: dict[int, str], count: int) -> tuple[str, ...]:
    return tuple(names.get(index, "") for index in range(count)) if names else ()
