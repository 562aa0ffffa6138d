"""What one cell means. Whole columns take a fast path for plain numbers, and come here for the rest."""

import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from decimal import Decimal
from functools import lru_cache
from numbers import Real
from typing import Any

import numpy as np

from flipsets.applicants import Column
from flipsets.errors import DataError, suggest
from flipsets.models.names import NAME_THE_COLUMNS, is_placeholder
from flipsets.spec import show

#: In place of a decimal mark: neither is preferred, so 1.234 is as doubtful as 1,234.
EITHER = ".,"
MISSING_LEVELS = frozenset({"", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null", "None"})
MISSING_NUMBERS = frozenset({*map(str.casefold, MISSING_LEVELS), ".", "?"})
TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_INITIALS = {word[0]: value for word, value in TRUTH.items()}
_CURRENCY = re.compile(r" ?[$€£¥] ?")
_SPACERS = " '\N{RIGHT SINGLE QUOTATION MARK}"
_NUMBERS = {
    mark: re.compile(
        rf"[+-]?(([1-9]\d{{0,2}}([{other}{_SPACERS}]\d{{3}})+|\d+)([{mark}]\d*)?|[{mark}]\d+)([eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, other in (".,", ",.")
}
_Float = float | np.floating


class BadCell(ValueError):
    """A cell that makes its row invalid."""


def fold(text: str) -> str:
    """A name or a level without its letter case and stray spaces."""
    return " ".join(unicodedata.normalize("NFKC", text).split()).casefold()


def match_names(wanted: Iterable[str], present: Sequence[str]) -> dict[str, int]:
    """Where each wanted column is. An exact name wins; otherwise letter case and spaces do not count."""
    names, found = dict.fromkeys(wanted), {}
    alike: dict[str, list[int]] = {}
    for position, name in enumerate(present):
        alike.setdefault(fold(name), []).append(position)
    for name in names:
        near = alike.get(fold(name), [])
        places = [i for i in near if present[i].strip() == name.strip()]
        if not (places := places or [i for i in near if present[i] not in names]):
            spare = [other for other in present if other not in names]
            raise DataError(f"there is no column {name!r}; {_column_advice(name, spare)}")
        if len(places) > 1:
            raise DataError(
                f"columns {places[0] + 1} and {places[1] + 1} are both named {name!r}; rename or remove one"
            )
        found[name] = places[0]
    return found


def _column_advice(name: str, spare: Sequence[str]) -> str:
    """What to do about an absent column, given the columns that nothing reads."""
    if is_placeholder(name) and spare and not any(map(is_placeholder, spare)):
        return f"if the model has no column names, {NAME_THE_COLUMNS}"
    return suggest(name, spare).replace("expected one of", "the others are") if spare else "add it"


def readings(text: str, marks: str = EITHER) -> dict[str, float]:
    """The number that a text spells under each decimal mark that fits it."""
    text = _CURRENCY.sub("", " ".join(text.split()), count=1).replace("\N{MINUS SIGN}", "-")
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    elif text.endswith("-"):  # as ledgers print it
        text = f"-{text[:-1]}"
    return {
        mark: float(text.translate(str.maketrans(mark, ".", EITHER.replace(mark, "") + _SPACERS)))
        for mark in marks
        if _NUMBERS[mark].fullmatch(text)
    }


def decimal_mark(cells: Iterable[str], delimiter: str) -> str | None:
    """A comma, if the cells hold numbers like 2,5 and none like 2.5. `EITHER` if 1.234 is in doubt."""
    certain = {"".join(readings(cell)) for cell in cells} & {".", ","}
    if certain == {","}:
        return ","
    return EITHER if "," in certain or (delimiter == ";" and not certain) else None


def read_number(text: str, decimal: str | None = None) -> float:
    """Without a `decimal` mark, a point is one, and a comma must have only one reading."""
    found = readings(text, decimal or ("." if text.count(".") == 1 and "," not in text else EITHER))
    if not found:
        mark = f" with {decimal!r} as the decimal mark" if decimal and readings(text) else ""
        raise BadCell(f"{text!r:.80} is not a number{mark}")
    if len(set(found.values())) > 1:
        raise BadCell(
            f"{text.strip()!r} is ambiguous: it is {show(found['.'])} with --decimal point "
            f"and {show(found[','])} with --decimal comma"
        )
    return found.popitem()[1]


def number_of(cell: Any, column: Column, decimal: str | None = None) -> float:
    """A cell of a numeric column; NaN if it is missing."""
    if isinstance(cell, str):
        if (word := cell.strip().casefold()) in MISSING_NUMBERS:
            return math.nan
        truth = TRUTH.get(word, _INITIALS.get(word) if column.boolean else None)
        number = read_number(cell, decimal) if truth is None else truth
    elif isinstance(cell, np.float32 | np.float16):
        number = float(str(cell))  # its own shortest decimal
    elif isinstance(cell, float | int | Real | Decimal | np.bool_):
        number = math.inf if isinstance(cell, int) and abs(cell) > 1e308 else float(cell)
    elif is_null(cell):
        return math.nan
    else:
        raise BadCell(f"{str(cell)!r:.80} is not a number")
    if math.isinf(number):
        raise BadCell(f"{str(cell)!r:.80} is not a number")
    if column.boolean and number == number and number not in (0, 1, *column.special):
        raise BadCell(f"{show(number)} is neither 0 nor 1")
    return number + 0.0


def level_of(cell: Any, column: Column, decimal: str | None = None) -> str | None:
    """A cell of a text column: the level that it spells, or else its own text; None if it is missing."""
    if is_null(cell):
        return None
    if not isinstance(cell, str):
        cell, decimal = text_of(cell), "."
    if (text := str(cell)) in column.codes:
        return text
    if (text := text.strip()) in column.codes:
        return text
    if text in MISSING_LEVELS:
        return None
    spellings = _spellings(column.levels)
    alike = spellings.get(fold(text)) or spellings.get(_spelt(text, decimal)) or [text]
    if len(alike) > 1:
        raise BadCell(f"{text!r} could be the level {alike[0]!r} or {alike[1]!r}")
    return alike[0]


@lru_cache(maxsize=1024)
def _spellings(levels: tuple[str, ...]) -> dict[str | float | None, list[str]]:
    found: dict[str | float | None, list[str]] = {}
    for level in levels:
        for key in {fold(level), _spelt(level, ".")} - {None}:
            found.setdefault(key, []).append(level)
    return found


def _spelt(text: str, decimal: str | None) -> float | None:
    """The number or truth value in a text, so that 1.0 finds the level "1" and TRUE the level "yes"."""
    try:
        return TRUTH[word] if (word := fold(text)) in TRUTH else read_number(text, decimal)
    except BadCell:
        return None


def text_of(cell: Any, decimal: str | None = None) -> str | None:
    """A cell as text; None if it is missing. A number gets the `decimal` mark that it will be read with."""
    if is_null(cell):
        return None
    if isinstance(cell, _Float):
        return show(float(str(cell))).replace(".", decimal or ".")
    if isinstance(cell, Decimal):
        return str(cell).replace(".", decimal or ".")
    return str(cell)


def is_null(cell: Any) -> bool:
    return (
        cell is None
        or (isinstance(cell, _Float) and bool(cell != cell))
        or type(cell).__name__ in ("NAType", "NaTType")
    )
