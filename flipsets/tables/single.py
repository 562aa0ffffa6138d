"""One applicant, read without a frame library."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from flipsets.applicants import Applicants, Column
from flipsets.errors import DataError
from flipsets.tables.cells import BadCell, level_of, match_names, number_of


def one_applicant(applicant: Any, columns: tuple[Column, ...]) -> Applicants:
    """From a mapping, a pandas Series, a frame of one row, or values in the order of the columns."""
    names = [column.name for column in columns if column.in_data]
    cells = _as_mapping(applicant, names)
    if not all(name in cells for name in names):
        listed = list(cells.values())
        cells = {name: listed[i] for name, i in match_names(names, [str(key) for key in cells]).items()}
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
            faults.setdefault(0, f"{column.name}: {fault}")
        if column.levels is not None:
            texts[j] = np.array([level], object)
        values.append(value)
    return Applicants(columns, np.array(values, np.float64).reshape(-1, 1), texts, faults)


def _as_mapping(applicant: Any, names: list[str]) -> Mapping[Any, Any]:
    if isinstance(applicant, Mapping):
        return applicant
    if hasattr(type(applicant), "columns"):
        if len(applicant) != 1:
            raise DataError(f"expected one applicant, got {len(applicant):,} rows; use solve_many")
        present = applicant.column_names if hasattr(type(applicant), "column_names") else applicant.columns
        return {name: np.asarray(applicant[name])[0] for name in present}
    if hasattr(applicant, "iloc"):
        return dict(zip(applicant.index, applicant.to_numpy(), strict=True))
    if hasattr(applicant, "_asdict"):
        return dict(applicant._asdict())
    if isinstance(applicant, np.ndarray | np.void):
        if applicant.dtype.names and applicant.size == 1:
            return {name: np.ravel(applicant[name])[0] for name in applicant.dtype.names}
        applicant = list(np.ravel(applicant))
    if isinstance(applicant, list | tuple) and len(applicant) == len(names):
        return dict(zip(names, applicant, strict=True))
    raise DataError(f"expected an applicant as a mapping with the keys {', '.join(names)}")
