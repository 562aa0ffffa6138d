"""Parquet, JSON Lines and Excel files, and the choice of a reader by suffix."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from flipsets.errors import DataError, suggest
from flipsets.tables.cells import fold
from flipsets.tables.convert import as_text
from flipsets.tables.delimited import (
    BLOCK_CHARACTERS,
    SAMPLE_CHARACTERS,
    Delimited,
    any_filled,
    next_line,
    open_text,
)
from flipsets.tables.frames import Frame
from flipsets.tables.table import HEADER_ROWS, Chunk, Reading, Table, chunk_rows, header_fit


def open_file(path: Path, wanted: Sequence[str], numeric: Sequence[str], reading: Reading) -> Table:
    """`wanted` names find the header; the `numeric` ones among them show the decimal mark."""
    path.stat()
    if not path.is_file():
        raise DataError("expected a file; a folder or a pipe cannot be read")
    suffix = Path(path.name.lower().removesuffix(".gz")).suffix
    if suffix in (".parquet", ".pq"):
        return Parquet(path, reading.decimal)
    if suffix in (".jsonl", ".ndjson", ".json"):
        return JsonLines(path, reading)
    if suffix in (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"):
        return _sheet(path, wanted, reading)
    return Delimited(path, wanted, numeric, reading)


class Parquet:
    def __init__(self, path: Path, decimal: str | None) -> None:
        self.scan, self.decimal = pl.scan_parquet(path.resolve(), glob=False), decimal
        self.names = self.scan.collect_schema().names()

    def chunks(self, places: Mapping[str, int]) -> Iterator[Chunk]:
        scan = self.scan.select(pl.nth(sorted({*places.values()})))
        for frame in scan.collect_batches(chunk_size=chunk_rows(len(places))):
            yield Chunk({name: frame[self.names[i]] for name, i in places.items()}, len(frame))


class JsonLines:
    """An object per line. The columns are the keys of the first lines; a key that a line lacks is missing."""

    decimal = None

    def __init__(self, path: Path, reading: Reading) -> None:
        self.path, self.reading = path, reading
        with open_text(path, reading) as file:
            text = file.read(SAMPLE_CHARACTERS) + next_line(file)
        self.names = list({key: None for record in _objects(text, 0) for key in record})
        if not self.names:
            raise DataError("the file is empty")

    def chunks(self, places: Mapping[str, int]) -> Iterator[Chunk]:
        schema, lines = {self.names[i]: pl.String for i in places.values()}, 0
        with open_text(self.path, self.reading) as file:
            while text := file.read(BLOCK_CHARACTERS):
                text = _one_line_end(text + next_line(file))
                try:
                    frame = pl.read_ndjson(text.encode(), schema=schema)
                except pl.exceptions.PolarsError:
                    # Python also reads the NaN that it writes, and names the line that is wrong.
                    records = _objects(text, lines)
                    frame = pl.DataFrame(
                        {key: [_text(r.get(key)) for r in records] for key in schema}, schema
                    )
                lines += text.count("\n")
                yield Chunk({name: frame[self.names[i]] for name, i in places.items()}, len(frame))


def _one_line_end(text: str) -> str:
    return text.replace("\r\n", "\n").replace("\r", "\n")


def _text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json.dumps(value)


def _objects(text: str, lines_before: int) -> list[dict[str, Any]]:
    records = []
    for number, line in enumerate(_one_line_end(text).split("\n"), lines_before + 1):
        if line.strip():
            try:
                records.append({**json.loads(line)})
            except (ValueError, TypeError, RecursionError):
                raise DataError(
                    f"line {number} is not a JSON object; JSON Lines has one on each line"
                ) from None
    return records


def _sheet(path: Path, wanted: Sequence[str], reading: Reading) -> Table:
    """The sheet that holds the wanted names, from the row below them, as text."""
    import fastexcel

    folded = frozenset(map(fold, wanted))
    try:
        book = fastexcel.read_excel(path)
        if reading.sheet not in (None, *book.sheet_names):
            raise DataError(
                f"there is no sheet {reading.sheet!r}; {suggest(str(reading.sheet), book.sheet_names)}"
            )
        headers = {}
        for name in [reading.sheet] if reading.sheet else book.sheet_names:
            top = book.load_sheet(name, header_row=None, n_rows=HEADER_ROWS, dtypes="string").to_polars()
            fits = [header_fit(row, folded) for row in top.iter_rows()] or [(0, 0)]
            headers[name] = max(fits), fits.index(max(fits))
        chosen = max(headers, key=lambda name: headers[name][0])
        rivals = [name for name, (fit, _) in headers.items() if fit[0] == len(folded) > 0]
        if len(rivals) > 1:
            raise DataError(f"the sheets {rivals[0]!r} and {rivals[1]!r} both fit; choose one with --sheet")
        # As text, a number keeps only nine decimals. As a boolean, only a cell that is text is empty.
        texts, numbers, typed = (
            book.load_sheet(chosen, header_row=None, dtypes=kind).to_polars()[headers[chosen][1] :]
            for kind in ("string", "float", "boolean")
        )
    except fastexcel.FastExcelError as error:
        raise DataError(f"cannot be read as a workbook: {str(error).splitlines()[0]}") from None
    if texts.is_empty():
        raise DataError(f"the sheet {chosen!r} is empty")
    cells = pl.DataFrame(
        as_text(number)
        .str.replace(".", reading.decimal or ".", literal=True)
        .zip_with(flag.is_not_null() & text.cast(pl.Float64, strict=False).is_not_null(), text)
        for text, number, flag in zip(texts, numbers, typed, strict=True)
    )
    body = cells[1:].filter(any_filled(pl.all()))
    return Frame([name or "" for name in cells.row(0)], len(body), body.to_series, reading.decimal)
