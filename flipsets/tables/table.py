"""What every kind of table offers, and the options for reading a file."""

import codecs
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol

from numpy.typing import NDArray

from flipsets.errors import DataError
from flipsets.tables.cells import fold

if TYPE_CHECKING:
    import polars as pl

CHUNK_CELLS = 2**20
HEADER_ROWS = 100  # how far down a header is looked for
_NAMED = {"point": ".", "comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t"}


@dataclass(frozen=True)
class Reading:
    """How to read a file. What is None is worked out from the file, or refused if it is ambiguous."""

    encoding: str = "utf-8"
    delimiter: str | None = None
    decimal: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        for key in ("delimiter", "decimal"):
            object.__setattr__(self, key, _NAMED.get(getattr(self, key), getattr(self, key)))
        if self.decimal not in (None, ".", ","):
            raise DataError(f"decimal: expected point or comma, got {self.decimal!r}")
        if self.delimiter is not None and (len(self.delimiter.encode()) != 1 or self.delimiter in '"\r\n'):
            raise DataError(f"delimiter: expected one character, or tab, got {self.delimiter!r}")
        try:
            "".encode(self.encoding)
        except LookupError:
            raise DataError(f"encoding: {self.encoding!r} is unknown; try utf-8, cp1252 or utf-16") from None

    @property
    def codec(self) -> str:
        return "utf-8-sig" if codecs.lookup(self.encoding).name == "utf-8" else self.encoding


@dataclass(frozen=True)
class Chunk:
    """Consecutive rows of some columns, as they came. `faults` are rows that are broken as a whole."""

    cells: Mapping[str, "pl.Series | NDArray[Any]"]
    rows: int
    faults: Mapping[int, str] = field(default_factory=dict)


class Table(Protocol):
    @property
    def names(self) -> Sequence[str]: ...

    @property
    def decimal(self) -> str | None:
        """The decimal mark of numbers that are held as text."""

    def chunks(self, places: Mapping[str, int]) -> Iterator[Chunk]:
        """The columns at these positions, under these names. It can be called again."""


def chunk_rows(columns: int) -> int:
    return max(CHUNK_CELLS // max(columns, 16), 64)


def header_fit(row: Sequence[str | None], wanted: frozenset[str]) -> tuple[int, int]:
    """How much a row looks like the header: the wanted (folded) names in it, then its filled cells."""
    cells = [fold(cell) for cell in row if cell and cell.strip()]
    return len(wanted.intersection(cells)), len(cells)
