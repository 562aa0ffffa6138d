"""One batch to solve: the problem, the rows and every option that shapes the output."""

import hashlib
import os
from collections.abc import Generator, Iterable, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import cache
from importlib import metadata
from typing import Any

import numpy as np

import flipsets
from flipsets.batch import storage
from flipsets.batch.checks import refuse_duplicate_ids, refuse_other_scores
from flipsets.batch.progress import Report, progress_bar
from flipsets.batch.stream import solve_blocks
from flipsets.batch.tabulate import Tabulated
from flipsets.batch.workers import Job, open_pool
from flipsets.errors import DataError, ProblemError, suggest
from flipsets.options import Options
from flipsets.problem import Problem
from flipsets.results import STATUSES
from flipsets.solving import check_options
from flipsets.tables.source import Block, Source
from flipsets.tables.table import Reading


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@dataclass(frozen=True)
class Settings:
    """The options of `solve_many` that are not those of `Options` or `Reading`. See docs/batches.md."""

    id: str | None = None
    groups: Sequence[str] = ()
    check_score: str | None = None
    workers: int | None = 1
    executor: Any = None
    client: Any = None
    isolate: bool = True
    progress: bool | Report | None = False

    def __post_init__(self) -> None:
        for key, value in (("id", self.id), ("groups", self.groups), ("check_score", self.check_score)):
            is_index = hasattr(value, "get_loc")  # as groups, frame.columns is a list of names
            if hasattr(value, "to_frame") and not (key == "groups" and is_index):
                raise ProblemError(f"{key}: expected the name of a column of the data, got the column itself")
        groups = [self.groups] if isinstance(self.groups, str) else self.groups
        object.__setattr__(self, "groups", tuple(dict.fromkeys(map(str, groups))))
        if self.workers not in (None, -1) and not (isinstance(self.workers, int) and self.workers > 0):
            raise ProblemError(f"workers: expected a whole number, 1 or more, got {self.workers!r}")


class Request:
    def __init__(self, problem: Problem, data: Any, **options: Any) -> None:
        kinds = (Options, Reading, Settings)
        known = [field.name for kind in kinds for field in fields(kind)]
        for key in options.keys() - known:
            raise ProblemError(f"unknown option {key!r}; {suggest(key, known)}")
        solving, reading, settings = (
            {field.name: options[field.name] for field in fields(kind) if field.name in options}
            for kind in kinds
        )
        self.problem, self.options, self.settings = problem, Options(**solving), Settings(**settings)
        check_options(problem, self.options)
        self.solver = self.options.solver
        if self.solver not in ("auto", "search"):
            from flipsets.batch.plugins import contained

            self.solver = contained(self.solver, self.settings.isolate)
        labels = (self.settings.id, self.settings.check_score, *self.settings.groups)
        self.source = Source(
            data, problem.columns, [name for name in labels if name is not None], Reading(**reading)
        )
        self._stamp = self._file_stamp()

    def check(self) -> None:
        """Refuse duplicate ids and other scores, before anything is solved or written."""
        if self.settings.id is not None:
            refuse_duplicate_ids(self.source, self.settings.id)
        if self.settings.check_score is not None:
            refuse_other_scores(self.problem, self.source, self.settings.check_score)

    def parts(self, counts: Sequence[int] = (0,) * len(STATUSES)) -> Generator[Tabulated, None, None]:
        """The answers in order, after the rows that `counts` (by status) says are done."""
        settings, job = self.settings, Job(self.problem, replace(self.options, solver=self.solver))
        workers = all_cores() if settings.workers in (None, -1) else settings.workers or 1
        done, total = sum(counts), np.array(counts)
        with (
            open_pool(
                job, workers, settings.client if settings.executor is None else settings.executor
            ) as pool,
            progress_bar(settings.progress, self.source.count_rows, done) as report,
        ):
            for block, answers in solve_blocks(job, self.source.blocks(), pool, done):
                ids = None if settings.id is None else block.labels[settings.id].fill_null("")
                groups = {name: block.labels[name].replace("", None) for name in settings.groups}
                self.refuse_changed_file()
                yield Tabulated(self.problem, answers, block.start, ids, groups)
                total += np.bincount(answers.status, minlength=len(STATUSES))
                report(total.tolist())

    def _file_stamp(self) -> tuple[int, int] | None:
        with self.source.refusing():
            status = self.source.path.stat() if self.source.path else None
        return (status.st_size, status.st_mtime_ns) if status else None

    def refuse_changed_file(self) -> None:
        if self._file_stamp() != self._stamp:
            raise DataError(f"{self.source.path}: the file changed while it was being solved; start again")

    def data_hash(self) -> str:
        """SHA-256 of the file or, for a frame, of the values and labels that are read from it."""
        if self.source.path:
            with self.source.refusing():
                return storage.file_hash(self.source.path)
        return rows_hash(self.source.blocks())

    @property
    def stated(self) -> dict[str, Any]:
        """The options that can change a byte of the output, and no others."""
        options = self.options
        return {
            "items": int(options.items),
            "cuts": options.cuts.value,
            "solver": getattr(options.solver, "name", options.solver),
            "time_limit": options.time_limit and float(options.time_limit),
            "effort": float(options.effort),
            "prove": bool(options.prove),
            "id": self.settings.id,
            "groups": list(self.settings.groups),
            "check_score": self.settings.check_score,
            **asdict(self.source.reading),
        }


def manifest_of(problem: Problem, data_hash: str, stated: dict[str, Any], file_format: str) -> dict[str, Any]:
    """The part of run.json that identifies a run."""
    if file_format not in storage.FILE_FORMATS:
        raise ProblemError(f"format: expected csv or parquet, got {file_format!r}")
    return {
        "format": storage.FORMAT,
        "version": storage.VERSION,
        "options": stated | {"format": file_format},
        "inputs": {"problem": problem.hash, "data": data_hash},
        "versions": _versions(),
    }


def rows_hash(blocks: Iterable[Block]) -> str:
    digest = hashlib.sha256()
    for block in blocks:
        texts = [cells.tolist() for cells in block.applicants.texts.values()]
        labels = [cells.to_list() for cells in block.labels.values()]
        digest.update(
            block.applicants.values.tobytes() + ascii((texts, labels, block.applicants.faults)).encode()
        )
    return digest.hexdigest()


@cache
def _versions() -> dict[str, str]:
    from flipsets.solvers import solver_versions

    libraries = {name: metadata.version(name) for name in ("numpy", "numba", "polars")}
    return {"flipsets": flipsets.__version__, **libraries, **solver_versions()}
