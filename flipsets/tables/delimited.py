"""CSV and its relatives, streamed in blocks of whole records. Every cell is read as text."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO

import numpy as np
import polars as pl

from flipsets import limits
from flipsets.errors import DataError
from flipsets.tables.cells import decimal_mark, fold, match_names
from flipsets.tables.table import HEADER_ROWS, Chunk, Reading, header_fit

BLOCK_CHARACTERS = 2**22
LINE_LENGTH = 2**22
COLUMNS = 100_000
SAMPLE_CHARACTERS = 2**20  # from which the decimal mark is told


@contextmanager
def open_text(path: Path, reading: Reading) -> Iterator[IO[str]]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding=reading.codec, newline="") as file:
            yield file
    except UnicodeError:
        raise DataError(
            f"the file is not {reading.encoding.upper()} text; name its encoding, such as --encoding cp1252 "
            "or --encoding utf-16"
        ) from None
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise DataError(f"the compressed file is damaged ({error})") from None


def next_line(file: IO[str]) -> str:
    line = file.readline(LINE_LENGTH + 1)
    limits.check_limit("the length of a line", len(line), LINE_LENGTH)
    return line


class Delimited:
    """The header is the line, and the delimiter the character, that yield the most of the `wanted` names."""

    def __init__(self, path: Path, wanted: Sequence[str], numeric: Sequence[str], reading: Reading) -> None:
        self.path, self.reading = path, reading
        with open_text(path, reading) as file:
            lines = list(islice(iter(lambda: next_line(file), ""), HEADER_ROWS))
        if lines and "\0" in lines[0]:
            raise DataError(
                f"the file is not {reading.encoding.upper()} text; if it is UTF-16, pass --encoding"
            )
        folded = frozenset(map(fold, wanted))
        candidates = [
            (row, end, delimiter)
            for delimiter in reading.delimiter or ",;\t|"
            for row, end in _first_rows(lines, delimiter)
        ]
        if not any(cell.strip() for row, _, _ in candidates for cell in row):
            raise DataError("the file is empty; it needs a header row with the names of the columns")
        self.names, self.header_end, self.delimiter = max(candidates, key=lambda c: header_fit(c[0], folded))
        limits.check_limit("the number of columns", len(self.names), COLUMNS)
        self.decimal = reading.decimal or self._decimal_mark(match_names(numeric, self.names))

    def _decimal_mark(self, places: Mapping[str, int]) -> str | None:
        """The mark that the first rows show."""
        sample = next(self.chunks(places, SAMPLE_CHARACTERS), None) if places else None
        cells = pl.concat(map(pl.Series, sample.cells.values())) if sample else pl.Series(dtype=pl.String)
        if self.delimiter == "," and not cells.str.contains(",", literal=True).any():
            return None
        # The mark depends only on the pattern of the digits, and patterns are few.
        patterns = cells.filter(cells.str.contains("[.,]")).str.replace_all("[1-9]", "1").unique()
        return decimal_mark(patterns, self.delimiter)

    def chunks(self, places: Mapping[str, int], size: int | None = None) -> Iterator[Chunk]:
        with open_text(self.path, self.reading) as file:
            for _ in range(self.header_end):
                file.readline()
            while text := file.read(size or BLOCK_CHARACTERS):
                if (chunk := self._parse(self._records(text + next_line(file), file), places)).rows:
                    yield chunk

    def _records(self, text: str, rest: IO[str]) -> bytes:
        """Strict CSV for the records that start in `text`. The last may go on in the `rest` of the file."""
        if '"' not in text:
            return (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).encode()
        if _is_strict(data := text.encode(), self.delimiter):
            return data
        lines, tidy = io.StringIO(text, newline=""), io.StringIO()
        reader = csv.reader(chain(lines, rest), delimiter=self.delimiter, skipinitialspace=True, strict=True)
        writer = csv.writer(tidy, delimiter=self.delimiter)
        while (start := lines.tell()) < len(text):
            try:
                writer.writerow(next(reader))
            except csv.Error:
                line = text[start : start + 60].splitlines()[0]
                raise DataError(f"a quotation mark is out of place in the row that starts {line!r}") from None
        return tidy.getvalue().encode()

    def _parse(self, records: bytes, places: Mapping[str, int]) -> Chunk:
        # Two columns past the header catch a row whose cells have shifted, as after an unquoted 1,234.
        width = len(self.names)
        data = self.delimiter.join(map(str, range(width + 2))).encode() + b"\n" + records

        def read(columns: Sequence[int]) -> pl.DataFrame:
            return pl.read_csv(
                data,
                columns=columns,
                separator=self.delimiter,
                infer_schema=False,
                truncate_ragged_lines=True,
            )

        frame = read(sorted({*places.values(), width, width + 1}))
        if frame.to_series().str.strip_chars().fill_null("").eq("").any():
            frame = frame.filter(read(range(width + 2)).select(any_filled(pl.all())).to_series())
        long = frame.select(any_filled(pl.nth(-2, -1))).to_series().arg_true()
        fault = (
            f"the row has more cells than the header's {width}; quote any cell that holds {self.delimiter!r}"
        )
        return Chunk(
            {name: frame[str(i)] for name, i in places.items()}, len(frame), dict.fromkeys(long, fault)
        )


def any_filled(columns: pl.Expr) -> pl.Expr:
    return pl.any_horizontal(columns.str.strip_chars().ne("").fill_null(False))


def _first_rows(lines: list[str], delimiter: str) -> Iterator[tuple[list[str], int]]:
    """Each row, with the number of its last line."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    with suppress(csv.Error):
        for row in reader:
            yield row, reader.line_num


def _is_strict(data: bytes, delimiter: str) -> bool:
    """Whether quotation marks only enclose whole cells, and no line ends in a bare CR."""
    octets = np.frombuffer(b"\n" + data + b"\n", np.uint8)
    quotes = np.flatnonzero(octets == ord('"'))
    outside = np.concatenate([octets[quotes[::2] - 1], octets[quotes[1::2] + 1]])
    enclosed = len(quotes) % 2 == 0 and np.isin(outside, list(f'"\r\n{delimiter}'.encode())).all()
    return bool(enclosed) and data.count(b"\r") == data.count(b"\r\n")
