"""The guard that keeps text in a CSV file from becoming a spreadsheet formula."""

from typing import TypeVar

import polars as pl

Text = TypeVar("Text", pl.Series, pl.Expr)

RISKY_START = r"^[=+\-@\t\r']"
_NEGATIVE_NUMBER = r"^-\d+(\.\d+)?(e[+-]?\d+)?$"


def guard(cells: pl.Series, numbers: bool = False) -> pl.Series:
    """One `'` before each cell that starts like a formula. With `numbers`, negative numbers stay bare."""
    risky = cells.str.contains(RISKY_START)
    if not risky.any():
        return cells
    if numbers:
        risky &= ~cells.str.contains(_NEGATIVE_NUMBER)
    return ("'" + cells).zip_with(risky.fill_null(False), cells).alias(cells.name)


def unguard(cells: Text) -> Text:
    return cells.str.strip_prefix("'")
