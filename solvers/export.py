"""MPS and LP files, for other solvers and for their developers.

HiGHS's writers would drop tiny coefficients, and CBC reads HiGHS's LP files without their integers.
"""

import re
from collections.abc import Iterator
from math import inf
from pathlib import Path

from flipsets.errors import FlipsetsError
from flipsets.solvers.milp import Milp

_MPS_SENSES = {"=": "E", ">=": "G", "<=": "L"}
_LP_TERMS_PER_LINE = 4  # keeps a line below the 560 characters that the format allows


def write_milp(milp: Milp, path: str | Path) -> None:
    """Write the model, unscaled and with every digit, in the format that the suffix names: .mps or .lp."""
    path = Path(path)
    lines = {".mps": _mps, ".lp": _lp}.get(path.suffix.lower())
    if lines is None:
        raise FlipsetsError(f"{path}: cannot tell the format from {path.suffix!r}; end it in .mps or .lp")
    text = "".join(f"{line}\n" for line in lines(milp))
    try:
        path.write_text(text, encoding="ascii", newline="\n")
    except OSError as error:
        raise FlipsetsError(f"{path}: cannot be written: {error.strerror}") from error


def _mps(milp: Milp) -> Iterator[str]:
    rows = list(_named_constraints(milp))
    entries = [[f"cost {cost!r}"] for cost in milp.cost.tolist()]
    for name, terms, _, _ in rows:
        for column, value in terms:
            entries[column].append(f"{name} {value!r}")
    columns = _safe_names("x", milp.column_names, milp.n_columns)

    yield from ("NAME flipsets FREE", "ROWS", " N cost")  # without FREE, CBC expects fixed-width fields
    yield from (f" {_MPS_SENSES[sense]} {name}" for name, _, sense, _ in rows)
    yield "COLUMNS"
    inside = False
    for name, integer, listed in zip(columns, milp.integer.tolist(), entries, strict=True):
        if integer != inside:
            inside = integer
            yield f" MARKER 'MARKER' '{'INTORG' if inside else 'INTEND'}'"
        yield from (f" {name} {entry}" for entry in listed)
    if inside:
        yield " MARKER 'MARKER' 'INTEND'"
    yield "RHS"
    if milp.offset:
        yield f" RHS cost {-milp.offset!r}"
    yield from (f" RHS {name} {side!r}" for name, _, _, side in rows)
    yield "BOUNDS"
    # Both bounds are always written: readers differ on the defaults of an integer column.
    for name, lower, upper in zip(columns, milp.lower.tolist(), milp.upper.tolist(), strict=True):
        if (lower, upper) == (-inf, inf):
            yield f" FR BOUND {name}"
        else:
            yield f" LO BOUND {name} {lower!r}" if lower > -inf else f" MI BOUND {name}"
            yield f" UP BOUND {name} {upper!r}" if upper < inf else f" PL BOUND {name}"
    yield "ENDATA"


def _lp(milp: Milp) -> Iterator[str]:
    columns = _safe_names("x", milp.column_names, milp.n_columns)

    def wrapped(terms: list[tuple[int, float]]) -> Iterator[str]:
        for first in range(0, len(terms), _LP_TERMS_PER_LINE):
            yield "".join(
                f" {value:+} {columns[j]}" for j, value in terms[first : first + _LP_TERMS_PER_LINE]
            )

    # The offset is the cost of a column fixed at one, since not every reader takes a constant.
    rows = list(_named_constraints(milp))
    costs = list(enumerate(milp.cost.tolist()))
    bounds = list(zip(milp.lower.tolist(), milp.upper.tolist(), strict=True))
    if milp.offset or not columns:
        costs.append((len(columns), milp.offset))
        bounds.append((1.0, 1.0))
        columns.append("constant")

    yield from ("Minimize", " cost:", *wrapped(costs), "Subject To")
    for name, terms, sense, side in rows:
        yield from (f" {name}:", *wrapped(terms or [(0, 0.0)]), f" {sense} {side!r}")
    yield "Bounds"
    for name, (lower, upper) in zip(columns, bounds, strict=True):
        yield f" {lower!r} <= {name} <= {upper:+}"
    if milp.integer.any():
        yield "General"
        yield from (f" {columns[index]}" for index in milp.integer.nonzero()[0])
    yield "End"


def _named_constraints(milp: Milp) -> Iterator[tuple[str, list[tuple[int, float]], str, float]]:
    """A row with two bounds is written twice: the width of an MPS range would be rounded."""
    names = _safe_names("r", milp.row_names, milp.n_rows)
    previous = -1
    for row, terms, sense, side in milp.constraints():
        yield names[row] + (".upper" if row == previous else ""), terms, sense, side
        previous = row


def _safe_names(prefix: str, names: tuple[str, ...], count: int) -> list[str]:
    """The index makes each name unique, and keeps it from being read as a keyword or a number."""
    return [
        f"{prefix}{index}_{re.sub(r'[^A-Za-z0-9.]+', '_', name)[:60]}".rstrip("_")
        for index, name in enumerate(names or [""] * count)
    ]
