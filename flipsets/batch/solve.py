"""Solving a whole table, into memory or into a run folder."""

import os
from contextlib import closing
from pathlib import Path
from typing import Any

import polars as pl

from flipsets.batch.execution.answers import join
from flipsets.batch.output.in_memory import Batch
from flipsets.batch.output.manifest import manifest_of
from flipsets.batch.output.run import Run
from flipsets.batch.output.tables import Tabulated
from flipsets.batch.output.writer import writing
from flipsets.batch.request import Request
from flipsets.problem import Problem


def solve_many(problem: Problem, data: Any, *, items: int = 1, **options: Any) -> Batch:
    """Solve every row of a frame, an array or a file. docs/batches.md lists the options."""
    request = Request(problem, data, items=items, **options)
    request.check()
    parts = list(request.parts())
    ids = None if request.settings.id is None else pl.concat([part.ids for part in parts], rechunk=True)
    groups = {name: pl.concat([part.groups[name] for part in parts]) for name in request.settings.groups}
    whole = Tabulated(problem, join([part.answers for part in parts]), 0, ids, groups)
    return Batch(whole, data, request.data_hash() if request.source.path else None, request.stated)


def solve_to_folder(
    problem: Problem,
    data: Any,
    folder: str | os.PathLike[str],
    *,
    items: int = 1,
    format: str = "csv",
    **options: Any,
) -> Run:
    """Like `solve_many`, in bounded memory. Calling it again resumes the run.

    If the earlier call's process died, the rest is solved in worker processes, where a crash costs one row.
    """
    request = Request(problem, data, items=items, **options)
    manifest = manifest_of(problem, request.data_hash(), request.stated, format)
    request.check()
    with writing(Path(folder), problem, manifest) as writer:
        if writer:
            with closing(request.parts(writer.counts, may_crash=writer.after_crash)) as parts:
                for part in parts:
                    writer.add(part)
    return Run.open(folder)
