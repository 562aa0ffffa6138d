"""One batch to solve: the problem, the rows and every option that shapes the output."""

from collections.abc import Generator, Sequence
from dataclasses import asdict, dataclass, fields, replace
from typing import Any

import numpy as np

from flipsets.batch.execution.job import Job
from flipsets.batch.execution.pools import open_pool
from flipsets.batch.execution.tasks import solve_blocks
from flipsets.batch.input_checks import refuse_duplicate_ids, refuse_other_scores
from flipsets.batch.output import files
from flipsets.batch.output.manifest import rows_hash
from flipsets.batch.output.tables import Tabulated
from flipsets.batch.progress import Report, progress_bar
from flipsets.errors import DataError, ProblemError, suggest
from flipsets.options import Options
from flipsets.problem import Problem
from flipsets.processes import all_cores
from flipsets.results import STATUSES
from flipsets.solving import check_options
from flipsets.tables.source import Source
from flipsets.tables.table import Reading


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
    """Options, a solver or columns that cannot be used are refused at once."""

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
        if not self.options.uses_search:
            from flipsets.batch.execution.user_solvers import contained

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

    def parts(
        self, counts: Sequence[int] = (0,) * len(STATUSES), *, may_crash: bool = False
    ) -> Generator[Tabulated, None, None]:
        """The answers in order, after the rows that `counts` (by status) says are done.

        With `may_crash`, no row is solved in this process.
        """
        settings, job = self.settings, Job(self.problem, replace(self.options, solver=self.solver))
        workers = all_cores() if settings.workers in (None, -1) else settings.workers or 1
        executor = settings.client if settings.executor is None else settings.executor
        done, total = sum(counts), np.array(counts)
        with (
            open_pool(job, workers, executor, may_crash=may_crash) as pool,
            progress_bar(settings.progress, self.source.count_rows, done) as report,
        ):
            for block, answers in solve_blocks(job, self.source.blocks(), pool, done):
                ids = None if settings.id is None else block.labels[settings.id].fill_null("")
                groups = {name: block.labels[name].replace("", None) for name in settings.groups}
                self._refuse_changed_file()
                yield Tabulated(self.problem, answers, block.start, ids, groups)
                total += np.bincount(answers.status, minlength=len(STATUSES))
                report(total.tolist())

    def _file_stamp(self) -> tuple[int, int] | None:
        with self.source.refusing():
            status = self.source.path.stat() if self.source.path else None
        return (status.st_size, status.st_mtime_ns) if status else None

    def _refuse_changed_file(self) -> None:
        if self._file_stamp() != self._stamp:
            raise DataError(
                f"{self.source.path}: the file changed while it was being solved; start again in a new folder"
            )

    def data_hash(self) -> str:
        """SHA-256 of the file or, for a frame, of the values and labels that are read from it."""
        if self.source.path:
            with self.source.refusing():
                return files.file_hash(self.source.path)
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
