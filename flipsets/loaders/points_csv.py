"""The rows of a points table in a CSV file, as a library writes it or a spreadsheet saves it again."""

import csv
import io
from typing import NamedTuple

from flipsets.errors import ModelError
from flipsets.loaders.bins import Dialect
from flipsets.tables.cells import EITHER, BadCell, decimal_mark, fold, read_number
from flipsets.tables.table import HEADER_ROWS

HEADERS = (("variable", "bin", "points"), ("name", "value", "score"))


class Row(NamedTuple):
    feature: str
    bin: str
    points: str
    is_empty: bool = False  # no training row fell in the bin


def read_rows(text: str) -> tuple[list[Row], Dialect]:
    for delimiter in ",;\t":
        try:
            reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
            lines = [[cell.strip() for cell in line] for line in reader if "".join(line).strip()]
        except csv.Error as error:
            raise ModelError(f"not a readable CSV file: {error}") from None
        for start, header in enumerate(lines[:HEADER_ROWS]):
            for names in HEADERS:
                if set(names) <= set(map(fold, header)):
                    rows = _rows([*map(fold, header)], lines[start + 1 :], names, delimiter)
                    return rows, "toad" if names is HEADERS[1] else _dialect(rows, header)
    raise ModelError(
        "not a model file: expected XGBoost JSON, LightGBM text, PMML, skops, Flipsets JSON, or a CSV points "
        f"table with the columns {' or '.join(map('/'.join, HEADERS))}"
    )


def _rows(header: list[str], lines: list[list[str]], names: tuple[str, ...], delimiter: str) -> list[Row]:
    if uneven := [line for line in lines if len(line) != len(header)]:
        raise ModelError(f"the row {delimiter.join(uneven[0])!r:.80} does not have {len(header)} cells")
    for name in names:
        if header.count(name) > 1:
            raise ModelError(f"two columns are named {name!r}: rename or remove one")
    records, rows = [dict(zip(header, line, strict=True)) for line in lines], []
    printed = [record[names[2]] for record in records]
    decimal = decimal_mark(printed, delimiter)
    if decimal == EITHER and delimiter == ";":  # points have three decimals far more often than thousands
        decimal = "," if any("," in points for points in printed) else "."
    for record in records:
        feature, label, points = (record[name] for name in names)
        if not feature or not (label or feature == "basepoints"):
            raise ModelError(
                f"the row {delimiter.join(record.values())!r:.80} lacks a feature or a bin; "
                "fill it in, or remove a row of totals or notes"
            )
        try:
            points = str(read_number(points, decimal))
        except BadCell:
            raise ModelError(
                f"feature {feature!r}, bin {label!r:.60}: {points!r:.40} is not a number of points with one "
                "reading; write it like 1234.5"
            ) from None
        rows.append(Row(feature, label, points, record.get("count") in ("0", "0.0")))
    return rows


def _dialect(rows: list[Row], header: list[str]) -> Dialect:
    """optbinning and scorecardpy name their columns alike, but for the letter case."""
    if any(row.feature == "basepoints" for row in rows):
        return "scorecardpy"
    return (
        "optbinning" if "Variable" in header or any(row.bin == "Special" for row in rows) else "scorecardpy"
    )
