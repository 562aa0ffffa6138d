"""What one cell means. Whole columns take a fast path for plain numbers, and come here for the rest."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from flipsets.applicants import Applicants, Column
from flipsets.errors import DataError, suggest
from flipsets.spec import show

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "none", ".", "?"})
TRUTH = {"true": 1.0, "yes": 1.0, "t": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "f": 0.0, "n": 0.0}
_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?", re.ASCII)
#: By decimal mark: digits in groups of three, and how to make them plain.
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}([, '’]\d{3})+(\.\d*)?", re.ASCII),  # noqa: RUF001
    ",": re.compile(r"[+-]?[1-9]\d{0,2}([. '’]\d{3})+(,\d*)?", re.ASCII),  # noqa: RUF001
}
_TO_PLAIN = {".": str.maketrans("", "", ", '’"), ",": str.maketrans(",", ".", ". '’")}  # noqa: RUF001


class BadCell(ValueError):
    """A cell that makes its row invalid."""


def fold(text: str) -> str:
    """A name or a level without its letter case and stray spaces."""
    return " ".join(text.split()).casefold()


def match_names(wanted: Iterable[str], present: Sequence[str]) -> dict[str, int]:
    """Where each wanted column is. An exact name wins; otherwise letter case and stray spaces do not count."""
    exact: dict[str, list[int]] = {}
    folded: dict[str, list[int]] = {}
    for position, name in enumerate(present):
        exact.setdefault(name, []).append(position)
        folded.setdefault(fold(name), []).append(position)
    found, names = {}, list(wanted)
    for name in names:
        places = exact.get(name) or [i for i in folded.get(fold(name), ()) if present[i] not in names]
        if not places:
            spare = [other for other in present if other not in names] or present
            raise DataError(f"there is no column {name!r}; {suggest(name, spare)}")
        if len(places) > 1:
            raise DataError(
                f"columns {places[0] + 1} and {places[1] + 1} are both named {name!r}; rename or remove one"
            )
        found[name] = places[0]
    return found


def read_number(text: str, decimal: str | None = None) -> float:
    """The number that `text` spells. Without a `decimal` mark, a text with two readings is refused."""
    text = " ".join(text.split()).replace("\N{MINUS SIGN}", "-")
    readings = set()
    for mark in decimal or ".,":
        plain = text.translate(_TO_PLAIN[mark]) if _GROUPED[mark].fullmatch(text) else text
        if mark == "," and plain is text:
            plain = text.replace(".", "x").replace(",", ".")
        if _PLAIN.fullmatch(plain):
            readings.add(float(plain))
            if plain is text:
                break
    if len(readings) > 1:
        low, high = sorted(readings, key=abs)
        raise BadCell(
            f"{text!r} could be {show(low)} or {show(high)}; say which with --decimal , or --decimal ."
        )
    if not readings:
        raise BadCell(f"{text!r} is not a number")
    return readings.pop()


def number_of(cell: Any, column: Column, decimal: str | None = None) -> float:
    """A cell of a numeric column; NaN if it is missing."""
    if isinstance(cell, str):
        word = cell.strip().casefold()
        number = math.nan if word in MISSING else TRUTH[word] if word in TRUTH else read_number(cell, decimal)
    elif isinstance(cell, np.float32 | np.float16):
        number = float(str(cell))  # its own shortest decimal
    elif isinstance(cell, float | Real | Decimal | np.bool_):
        number = math.inf if isinstance(cell, int) and abs(cell) > 1e308 else float(cell)
    elif _is_null(cell):
        return math.nan
    else:
        raise BadCell(f"{str(cell)!r} is not a number")
    if math.isinf(number):
        raise BadCell(f"{str(cell)!r} is not a finite number")
    if column.boolean and number == number and number not in (0, 1, *column.special):
        raise BadCell(f"{show(number)} is neither 0 nor 1")
    return number + 0.0


def level_of(cell: Any, column: Column, decimal: str | None = None) -> str | None:
    """A cell of a text column: the level that it spells, or else its own text; None if it is missing."""
    if _is_null(cell):
        return None
    text = show(float(str(cell))) if isinstance(cell, float | np.floating) else str(cell)
    if text in column.codes:
        return text
    levels, word = column.levels or (), fold(text)
    alike = [level for level in levels if fold(level) == word]
    if not alike and word in MISSING:
        return None
    if not alike and (number := _spelt(text, decimal)) is not None:
        alike = [level for level in levels if _spelt(level, ".") == number]
    if len(alike) > 1:
        raise BadCell(f"{text!r} could be the level {alike[0]!r} or {alike[1]!r}")
    return alike[0] if alike else text.strip()


def _spelt(text: str, decimal: str | None) -> float | None:
    """The number or truth value in a text, so that 1.0 finds the level "1" and TRUE the level "yes"."""
    if len(word := fold(text)) > 1 and word in TRUTH:
        return TRUTH[word]
    try:
        return read_number(text, decimal)
    except BadCell:
        return None


def _is_null(cell: Any) -> bool:
    return (
        cell is None
        or (isinstance(cell, float | np.floating) and bool(cell != cell))
        or type(cell).__name__ in ("NAType", "NaTType")
    )


def one_applicant(applicant: Any, columns: tuple[Column, ...]) -> Applicants:
    """One applicant from a mapping, a pandas Series, a frame of one row, or values in the columns' order."""
    cells = _as_mapping(applicant, columns)
    if not all(column.name in cells for column in columns if column.in_data):
        listed = list(cells.values())
        places = match_names([c.name for c in columns if c.in_data], [str(name) for name in cells])
        cells = {name: listed[place] for name, place in places.items()}
    values, texts, faults = [], {}, dict[int, str]()
    for j, column in enumerate(columns):
        value, level = column.start, None
        try:
            if column.levels is not None:
                level = level_of(cells[column.name], column)
                value = math.nan if level is None else column.encode(level)
            elif column.in_data:
                value = number_of(cells[column.name], column)
        except BadCell as fault:
            value = math.nan
            faults.setdefault(0, f"{column.name}: {fault}")
        if column.levels is not None:
            texts[j] = np.array([level], object)
        values.append(value)
    return Applicants(columns, np.array(values, np.float64).reshape(-1, 1), texts, faults)


def _as_mapping(applicant: Any, columns: tuple[Column, ...]) -> Mapping[Any, Any]:
    if isinstance(applicant, Mapping):
        return applicant
    if hasattr(applicant, "columns"):
        if len(applicant) != 1:
            raise DataError(f"expected one applicant, got {len(applicant):,} rows; use solve_many")
        names = getattr(applicant, "column_names", applicant.columns)
        return {name: applicant[name].to_numpy()[0] for name in names}
    if hasattr(applicant, "index") and hasattr(applicant, "iloc"):
        return dict(zip(applicant.index, applicant.to_numpy(), strict=True))
    names = [column.name for column in columns if column.in_data]
    if isinstance(applicant, np.ndarray | np.void):
        if applicant.dtype.names and applicant.size == 1:
            return {name: np.ravel(applicant[name])[0] for name in applicant.dtype.names}
        applicant = list(np.ravel(applicant))
    if isinstance(applicant, list | tuple) and len(applicant) == len(names):
        return dict(zip(names, applicant, strict=True))
    raise DataError(f"expected an applicant as a mapping with the keys {', '.join(names)}")
