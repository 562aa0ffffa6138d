"""Tables in memory: pandas, polars and Arrow frames, NumPy arrays, and plain lists and mappings."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np
import polars as pl

from flipsets.errors import DataError
from flipsets.tables.cells import text_of
from flipsets.tables.convert import Cells
from flipsets.tables.table import Chunk, chunk_rows


@dataclass(frozen=True)
class Frame:
    """`column(position)` is called only for the columns that are used."""

    names: Sequence[str]
    rows: int
    column: Callable[[int], Cells]
    decimal: str | None = None

    def chunks(self, places: Mapping[str, int]) -> Iterator[Chunk]:
        whole, size = {name: self.column(i) for name, i in places.items()}, chunk_rows(len(places))
        for start in range(0, self.rows, size):
            part = (
                whole if self.rows <= size else {name: c[start : start + size] for name, c in whole.items()}
            )
            yield Chunk(part, min(size, self.rows - start))


def library_of(source: Any) -> str:
    """`pandas`, `pyarrow`, or for anything else `polars`: the kind of frame to hand back."""
    packages = {kind.__module__.partition(".")[0] for kind in type(source).__mro__}
    return next(iter(packages & {"pandas", "pyarrow"}), "polars")


def as_library(frame: pl.DataFrame, library: str) -> Any:
    if library != "pandas":
        return frame.to_arrow() if library == "pyarrow" else frame
    if find_spec("pyarrow"):
        return frame.to_pandas(use_threads=False)
    import pandas as pd

    return pd.DataFrame({cells.name: cells.to_numpy() for cells in frame})


def open_frame(source: Any, order: Sequence[str], decimal: str | None) -> Frame:
    """The columns of an array without names are taken to be `order`."""
    names, rows, column = _layout(source, order)
    return Frame([str(name) for name in names], rows, lambda i: _cells(column(i), decimal), decimal)


def _layout(source: Any, order: Sequence[str]) -> tuple[Sequence[Any], int, Callable[[int], Any]]:
    """The names of the columns, the number of rows, and the column at each position."""
    is_pandas = library_of(source) == "pandas"
    if is_pandas and source.ndim == 2:
        if source.index.name is not None and source.index.name not in source.columns:
            source = source.reset_index()  # a named index can be the id
        labels, unique = list(source.columns), source.columns.is_unique
        return labels, len(source), lambda i: source[labels[i]] if unique else source.iloc[:, i]
    if isinstance(source, pl.LazyFrame):
        source = source.collect()
    elif hasattr(source, "__arrow_c_stream__") and not is_pandas:
        source = source if isinstance(source, pl.DataFrame) else pl.DataFrame(source)
    if isinstance(source, pl.DataFrame):
        return source.columns, len(source), source.to_series
    columns = _columns(source, order)
    if len(lengths := {len(cells) for cells in columns.values()}) > 1:
        raise DataError(f"the columns differ in length: {min(lengths)} and {max(lengths)} rows")
    return list(columns), max(lengths, default=0), list(columns.values()).__getitem__


def _columns(source: Any, order: Sequence[str]) -> Mapping[Any, Any]:
    if isinstance(source, Mapping) and all(np.ndim(cells) == 1 for cells in source.values()):
        return source
    if isinstance(source, np.ndarray) and source.dtype.names:
        return {name: source[name] for name in source.dtype.names}
    if isinstance(source, list | tuple):
        if all(isinstance(row, Mapping) for row in source):
            keys = {key: None for row in source for key in row} or order
            return {key: [row.get(key) for row in source] for key in keys}
        source = np.array(source, object)
    if not isinstance(source, np.ndarray):
        raise DataError(f"expected a frame, an array or the path of a file, got a {type(source).__name__}")
    if source.shape[1:] != (len(order),):
        raise DataError(f"an array needs the columns {', '.join(order)}; its shape is {source.shape}")
    return dict(zip(order, np.asarray(source).T, strict=True))


def _cells(values: Any, decimal: str | None) -> Cells:
    """A column of one type stays as it is. Anything else becomes text, one cell at a time."""
    if isinstance(values, pl.Series) and values.dtype != pl.Object:
        return values
    dtype = getattr(values, "dtype", None)
    if isinstance(dtype, np.dtype) and dtype.kind in "biuf" and not np.ma.isMaskedArray(values):
        return values.to_numpy() if hasattr(values, "iloc") else np.asarray(values)
    if hasattr(getattr(values, "array", None), "__arrow_array__") and find_spec("pyarrow"):
        return pl.Series(values)
    cells = values.tolist() if hasattr(values, "tolist") else values
    return pl.Series([c if type(c) is str else text_of(c, decimal) for c in cells], dtype=pl.String)
