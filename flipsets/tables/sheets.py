"""Workbooks. A sheet is read whole."""

import io
import re
import zipfile
import zlib
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from pathlib import Path

import polars as pl

from flipsets.errors import DataError, suggest
from flipsets.limits import check_limit
from flipsets.tables.cells import fold
from flipsets.tables.convert import as_text
from flipsets.tables.delimited import any_filled
from flipsets.tables.frames import Frame
from flipsets.tables.table import HEADER_ROWS, Reading, Table, header_fit

SHEET_CELLS = 10**8
UNPACKED_BYTES = 2**32
_SHEET = re.compile(r"xl/worksheets/[^/]+\.xml")
_ERROR_CELL = re.compile(rb'(<(?:\w+:)?c (?:[^<>]* )?)t="e"')
_LAST_CELL = re.compile(rb'<(?:\w+:)?dimension ref="\w+:(([A-Z]{1,3})(\d{1,9}))"')


def open_sheet(path: Path, wanted: Sequence[str], reading: Reading) -> Table:
    """The sheet that holds the wanted names, from the row below them, as text."""
    import fastexcel

    _check_size(path)
    folded = frozenset(map(fold, wanted))
    try:
        book = fastexcel.read_excel(_with_errors_as_text(path))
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


def _with_errors_as_text(path: Path) -> Path | bytes:
    """The reader takes a cell such as #DIV/0! for an empty one. Retyped as text, it reads as in a CSV file."""
    with suppress(zipfile.BadZipFile, zlib.error), zipfile.ZipFile(path) as archive:
        if any(b't="e"' in archive.read(name) for name in filter(_SHEET.fullmatch, archive.namelist())):
            with zipfile.ZipFile(retyped := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as copy:
                for name in archive.namelist():
                    part = archive.read(name)
                    copy.writestr(
                        name, _ERROR_CELL.sub(rb'\1t="str"', part) if _SHEET.fullmatch(name) else part
                    )
            return retyped.getvalue()
    return path


def _check_size(path: Path) -> None:
    """The reader allocates every cell up to the last, so one stray cell in the far corner would abort it."""
    with suppress(zipfile.BadZipFile, zlib.error), zipfile.ZipFile(path) as archive:
        check_limit(
            "the unpacked size in bytes", sum(part.file_size for part in archive.infolist()), UNPACKED_BYTES
        )
        for name in filter(_SHEET.fullmatch, archive.namelist()):
            with archive.open(name) as sheet:
                if last := _LAST_CELL.search(sheet.read(4096)):
                    columns = reduce(lambda number, letter: 26 * number + letter - ord("@"), last[2], 0)
                    check_limit(
                        f"the cells of a sheet, up to {last[1].decode()}", columns * int(last[3]), SHEET_CELLS
                    )
