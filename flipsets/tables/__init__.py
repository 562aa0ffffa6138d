"""Tables of applicants, as people save them: files, frames and arrays."""

from typing import Any

import numpy as np

from flipsets.applicants import Applicants, Column
from flipsets.tables.cells import one_applicant

__all__ = ["one_applicant", "read_applicants"]


def read_applicants(source: Any, columns: tuple[Column, ...], **options: Any) -> Applicants:
    """Every row of a file, a frame or an array."""
    import os

    import polars as pl

    from flipsets.tables.cells import match_names
    from flipsets.tables.convert import to_applicants

    if isinstance(source, str | os.PathLike):
        text = open(source, encoding="utf-8-sig").read()  # noqa: SIM115
        frame = pl.read_csv(text.encode(), infer_schema=False)
    else:
        frame = (
            pl.from_numpy(source, [c.name for c in columns if c.in_data], orient="row")
            if isinstance(source, np.ndarray)
            else pl.DataFrame(source)
        )
    places = match_names([c.name for c in columns if c.in_data], frame.columns)
    return to_applicants({name: frame[:, i] for name, i in places.items()}, len(frame), columns)
