"""Columns of cells to `Applicants`. Each cell is read on its own, so chunking cannot change a value."""

import math
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flipsets.applicants import Applicants, Column
from flipsets.arrays import Floats, Ints
from flipsets.tables.cells import EITHER, BadCell, level_of, number_of
from flipsets.tables.table import Chunk

#: A column as it came: from a file or a polars frame, or NumPy numbers.
Cells = pl.Series | NDArray[Any]


def to_applicants(chunk: Chunk, columns: tuple[Column, ...], decimal: str | None = None) -> Applicants:
    values, texts, faults = np.empty((len(columns), chunk.rows)), {}, dict(chunk.faults)
    for j, column in enumerate(columns):
        if not column.in_data:
            values[j] = column.start
        elif column.levels is None:
            _read_numbers(chunk.cells[column.name], column, decimal, values[j], faults)
        else:
            texts[j] = _read_levels(pl.Series(chunk.cells[column.name]), column, decimal, values[j], faults)
    return Applicants(columns, values, texts, dict(sorted(faults.items())))


def join_applicants(parts: Sequence[Applicants]) -> Applicants:
    """One or more parts, end to end."""
    if len(parts) == 1:
        return parts[0]
    starts = accumulate(map(len, parts), initial=0)
    return Applicants(
        parts[0].columns,
        np.concatenate([part.values for part in parts], axis=1),
        {j: np.concatenate([part.texts[j] for part in parts]) for j in parts[0].texts},
        {
            at + row: fault
            for at, part in zip(starts, parts, strict=False)
            for row, fault in part.faults.items()
        },
    )


def _read_numbers(
    cells: Cells, column: Column, decimal: str | None, out: Floats, faults: dict[int, str]
) -> None:
    """Plain numbers are converted in bulk. The rest go to `number_of`, once per distinct cell."""
    if isinstance(cells, np.ndarray) and (cells.dtype.kind != "f" or cells.dtype == np.float64):
        np.add(cells, 0.0, out=out)  # adding zero leaves no negative zero
        odd = np.isinf(out)
    elif (cells := pl.Series(cells)).dtype.is_integer() or cells.dtype in (pl.Float64, pl.Boolean):
        np.add((cells.cast(pl.Float64) if cells.dtype == pl.Boolean else cells).to_numpy(), 0.0, out=out)
        odd = np.isinf(out)
    else:
        decimal = None if cells.dtype.is_numeric() else decimal
        plain = cells = as_text(cells)  # a float32 means its own shortest decimal
        if decimal == ",":
            plain = cells.str.replace_many([".", ","], ["x", "."])
        elif decimal == EITHER:
            plain = cells.str.replace(r"\.\d{3}$", "x")
        np.add(plain.cast(pl.Float64, strict=False).to_numpy(), 0.0, out=out)
        odd = ~np.isfinite(out)
        if cells.null_count():
            odd &= cells.is_not_null().to_numpy()
    if column.boolean:
        odd |= (out != 0) & (out != 1) & (out == out)
    if odd.any():
        rows = np.flatnonzero(odd)
        numbers, codes = _read_distinct(
            pl.Series(cells).gather(rows), rows, number_of, column, decimal, faults
        )
        out[rows] = numbers.astype(float)[codes]


def _read_levels(
    cells: pl.Series, column: Column, decimal: str | None, out: Floats, faults: dict[int, str]
) -> NDArray[np.object_]:
    decimal = "." if cells.dtype.is_numeric() else decimal
    levels, codes = _read_distinct(as_text(cells), np.arange(len(cells)), level_of, column, decimal, faults)
    out[:] = np.array([math.nan if level is None else column.encode(level) for level in levels])[codes]
    return levels[codes]


def _read_distinct(
    cells: pl.Series,
    rows: Ints,
    read: Callable[[Any, Column, str | None], Any],
    column: Column,
    decimal: str | None,
    faults: dict[int, str],
) -> tuple[NDArray[np.object_], Ints]:
    """What each distinct cell means (None if it is bad), and the index of each cell among them."""
    distinct = cells.unique()
    codes = cells.replace_strict(distinct, np.arange(len(distinct))).to_numpy() if len(cells) else rows
    meanings, bad = np.full(len(distinct), None, object), {}
    for code, cell in enumerate(distinct.to_list()):
        try:
            meanings[code] = read(cell, column, decimal)
        except BadCell as fault:
            bad[code] = f"{column.name}: {fault}"
    if bad:
        hit = np.isin(codes, list(bad))
        for row, code in zip(rows[hit].tolist(), codes[hit].tolist(), strict=True):
            faults.setdefault(row, bad[code])
    return meanings, codes


def as_text(cells: pl.Series) -> pl.Series:
    """Any column as text. Whole numbers have no decimal point, whatever their type."""
    if cells.dtype.is_float():
        return cells.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Binary, pl.Duration):
        return pl.Series([None if cell is None else str(cell) for cell in cells.to_list()], dtype=pl.String)
    return cells.cast(pl.String)
