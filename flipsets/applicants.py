"""Applicants as the engines see them: one float64 row per column, with text levels as codes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flipsets.arrays import Bools, Floats, Ints
from flipsets.spec import show

#: A cell as users see it: a number, a text level, or None for a missing value.
Cell = float | str | None


@dataclass(frozen=True)
class Column:
    """A value that the problem uses.

    A text column's value is the index of its level; any other text gets the code `len(levels)`. An ordinal's
    levels come first and in order, so its code is its rank. Missing is NaN.
    """

    name: str
    levels: tuple[str, ...] | None = None
    special: tuple[float, ...] = ()
    boolean: bool = False
    in_data: bool = True  # False for a lever or a ratio
    start: float = math.nan  # a lever's value today

    @cached_property
    def codes(self) -> Mapping[str, float]:
        return {level: float(code) for code, level in enumerate(self.levels or ())}

    def encode(self, cell: float | str) -> float:
        return float(cell) if self.levels is None else self.codes.get(show(cell), float(len(self.levels)))

    def decode(self, value: float) -> Cell:
        """The cell for a value; text that is none of the levels is known only to `Applicants.cell`."""
        if math.isnan(value):
            return None
        return float(value) if self.levels is None else self.levels[int(value)]

    def usable(self, values: Floats) -> Bools:
        """Where a value is neither missing nor a special code."""
        usable: Bools = values == values
        for code in self.special:
            usable &= values != code
        return usable


@dataclass(frozen=True, eq=False)
class Applicants:
    """`values[column, row]`. `texts` keeps each text column as written, and `faults` why a row is unreadable."""

    columns: tuple[Column, ...]
    values: Floats
    texts: Mapping[int, NDArray[np.object_]] = field(default_factory=dict)
    faults: Mapping[int, str] = field(default_factory=dict)

    def __len__(self) -> int:
        return int(self.values.shape[1])

    def take(self, rows: Ints | Sequence[int]) -> "Applicants":
        """Some of the rows, without their faults."""
        texts = {column: cells[rows] for column, cells in self.texts.items()}
        return Applicants(self.columns, self.values.take(rows, axis=1), texts)

    def cell(self, column: int, row: int) -> Cell:
        if column in self.texts:
            text: Cell = self.texts[column][row]
            return text
        return self.columns[column].decode(self.values[column, row])

    def row(self, row: int) -> dict[str, Cell]:
        """One applicant's data, by name."""
        return {column.name: self.cell(j, row) for j, column in enumerate(self.columns) if column.in_data}

    def raw(self, values: Floats) -> dict[str, NDArray[Any]]:
        """Columns as a library takes them, for `values` that these same applicants have or could reach."""
        raw: dict[str, NDArray[Any]] = {}
        for j, column in enumerate(self.columns):
            raw[column.name] = values[j]
            if column.levels is not None:
                listed, levels = values[j] < len(column.levels), np.array([*column.levels, None], object)
                codes = np.where(listed, values[j], -1).astype(int)
                raw[column.name] = np.where(listed, levels[codes], self.texts[j])
        return raw
