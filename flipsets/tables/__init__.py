"""Tables of applicants, as people save them: files, frames and arrays. Polars loads on first use."""

from typing import Any

from flipsets.applicants import Applicants, Column
from flipsets.tables.single import one_applicant
from flipsets.tables.table import Reading

__all__ = ["Reading", "one_applicant", "read_applicants"]


def read_applicants(source: Any, columns: tuple[Column, ...], **options: Any) -> Applicants:
    """Every row of a file, a frame or an array. The options are those of `Reading`."""
    from flipsets.tables.convert import join_applicants
    from flipsets.tables.source import Source

    return join_applicants(
        [block.applicants for block in Source(source, columns, (), Reading(**options)).blocks()]
    )
