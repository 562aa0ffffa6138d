"""Columns of cells to `Applicants`. Each cell is read on its own, so chunking cannot change a value."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flipsets.applicants import Applicants, Column
from flipsets.arrays import Floats, Ints
from flipsets.tables.cells import BadCell, level_of, number_of

#: A column as it came: from a file or a polars frame, or NumPy numbers.
Cells = pl.Series | NDArray[Any]


def to_applicants(
    cells: Mapping[str, Cells], rows: int, columns: tuple[Column, ...], decimal: str | None = None
) -> Applicants:
    values, texts, faults = np.empty((len(columns), rows)), {}, dict[int, str]()
    for j, column in enumerate(columns):
        if not column.in_data:
            values[j] = column.start
        elif column.levels is None:
            _read_numbers(cells[column.name], column, decimal, values[j], faults)
        else:
            texts[j] = _read_levels(pl.Series(cells[column.name]), column, decimal, values[j], faults)
    return Applicants(columns, values, texts, dict(sorted(faults.items())))


def _read_numbers(
    cells: Cells, column: Column, decimal: str | None, out: Floats, faults: dict[int, str]
) -> None:
    """Plain numbers are converted in bulk. The rest go to `number_of`, once per distinct cell."""
    if isinstance(cells, np.ndarray) and (cells.dtype.kind != "f" or cells.dtype == np.float64):
        out[:] = cells
        odd = np.isinf(out) if cells.dtype.kind == "f" else np.zeros(len(out), bool)
    else:
        cells = pl.Series(cells)
        if not (cells.dtype.is_integer() or cells.dtype in (pl.Float64, pl.Boolean)):
            cells = as_text(cells)  # a float32 means its own shortest decimal
        plain = cells
        if cells.dtype == pl.String and decimal == ",":
            plain = cells.str.replace_many([".", ","], ["x", "."])
        out[:] = plain.cast(pl.Float64, strict=False).to_numpy()
        odd = ~np.isfinite(out)
        if cells.null_count():
            odd &= cells.is_not_null().to_numpy()
    if column.boolean:
        odd |= (out != 0) & (out != 1) & (out == out)
    out += 0.0  # no negative zero
    if not odd.any():
        return
    rows = np.flatnonzero(odd)
    distinct, codes = _distinct(pl.Series(cells).gather(rows))
    numbers, bad = np.full(len(distinct), math.nan), {}
    for code, cell in enumerate(distinct):
        try:
            numbers[code] = number_of(cell, column, decimal)
        except BadCell as fault:
            bad[code] = f"{column.name}: {fault}"
    out[rows] = numbers[codes]
    _note(bad, rows, codes, faults)


def _read_levels(
    cells: pl.Series, column: Column, decimal: str | None, out: Floats, faults: dict[int, str]
) -> NDArray[np.object_]:
    distinct, codes = _distinct(cells if cells.dtype == pl.Float64 else as_text(cells))
    levels, bad = np.full(len(distinct), None, object), {}
    for code, cell in enumerate(distinct):
        try:
            levels[code] = level_of(cell, column, decimal)
        except BadCell as fault:
            bad[code] = f"{column.name}: {fault}"
    out[:] = np.array([math.nan if level is None else column.encode(level) for level in levels])[codes]
    _note(bad, np.arange(len(codes)), codes, faults)
    return levels[codes]


def as_text(cells: pl.Series) -> pl.Series:
    """Any column as text. Whole numbers have no decimal point, whatever their type."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series([None if cell is None else str(cell) for cell in cells.to_list()], dtype=pl.String)
    return cells.cast(pl.String)


def _distinct(cells: pl.Series) -> tuple[list[Any], Ints]:
    """The distinct cells, and the index of each cell among them."""
    distinct = cells.unique(maintain_order=True)
    codes = cells.replace_strict(distinct, np.arange(len(distinct)), return_dtype=pl.Int64)
    return distinct.to_list(), codes.to_numpy().astype(np.int64, copy=False)


def _note(bad: dict[int, str], rows: Ints, codes: Ints, faults: dict[int, str]) -> None:
    if bad:
        hit = np.isin(codes, list(bad))
        for row, code in zip(rows[hit].tolist(), codes[hit].tolist(), strict=True):
            faults.setdefault(row, bad[code])
