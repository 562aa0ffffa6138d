"""Running a comparison, and what it leaves: a table, the raw results and a performance profile."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property, partial
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from flipsets.applicants import Applicants
from flipsets.batch.input_checks import refuse_duplicate_ids
from flipsets.compare.machine import machine
from flipsets.compare.measuring import Measured, measure
from flipsets.compare.profile import profile_svg
from flipsets.compare.summary import Summary, summarise, table
from flipsets.compare.trials import Verdict, cross_examine
from flipsets.errors import DataError, ProblemError
from flipsets.options import Options
from flipsets.problem import Problem
from flipsets.report.text import plural, visible
from flipsets.solvers import get_solver, split_specs
from flipsets.solving import check_options, solve_rows
from flipsets.solving.enumeration import SEARCH
from flipsets.solving.triage import triage
from flipsets.tables.convert import join_applicants
from flipsets.tables.guard import guard
from flipsets.tables.source import Source
from flipsets.tables.table import Reading

FILES = ("comparison.json", "summary.txt", "summary.csv", "trials.csv", "profile.svg")
_SHOWN = 5  # wrong claims and failures, under the table


@dataclass(frozen=True, repr=False)
class Comparison:
    """Each solver's trials on the rows `ids`, judged against one another."""

    problem: Problem
    options: Options
    ids: Sequence[str]
    measured: Mapping[str, Measured]

    @cached_property
    def summaries(self) -> dict[str, Summary]:
        return {name: summarise(name, each, self.options.time_limit) for name, each in self.measured.items()}

    @property
    def summary(self) -> pl.DataFrame:
        """A line per solver."""
        return pl.DataFrame([asdict(summary) for summary in self.summaries.values()])

    @property
    def trials(self) -> pl.DataFrame:
        """The raw results: a line per solver and row."""
        same = ("seconds", "build_seconds", "solve_seconds", "nodes", "rejected", "engine", "reason")
        lines = [
            {"solver": name, "id": id, "verdict": trial.verdict.value, "status": trial.status.value}
            | {"cost": trial.items[0].cost if trial.items else None, "items": len(trial.items)}
            | {key: getattr(trial, key) for key in same}
            for name, each in self.measured.items()
            for id, trial in zip(self.ids, each.trials, strict=True)
        ]
        return pl.DataFrame(lines, schema_overrides={"cost": pl.Float64})

    @property
    def profile(self) -> str:
        """The performance profile, as SVG."""
        return profile_svg({name: each.trials for name, each in self.measured.items()})

    def __repr__(self) -> str:
        cells = [[visible(cell) for cell in line] for line in table(list(self.summaries.values()))]
        first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
        limit = f"{self.options.time_limit:g} s a row" if self.options.time_limit else "no time limit"
        lines = [
            f"{plural(len(self.ids), 'denied row')}, {plural(self.options.items, 'item')} each, {limit}",
            "",
        ]
        lines += ["  ".join([title.ljust(first), *map(str.rjust, rest, widths)]) for title, *rest in cells]
        faults = self.trials.filter(~pl.col("verdict").is_in([Verdict.SOLVED.value, Verdict.LIMIT.value]))
        for (name,), part in faults.group_by("solver", maintain_order=True):
            shown = part.select("id", "verdict", "reason").head(_SHOWN).rows()
            lines += [
                "",
                *(visible(f"{name}, id {id}: {verdict}: {reason}") for id, verdict, reason in shown),
            ]
            if len(part) > _SHOWN:
                lines.append(visible(f"{name}: {len(part) - _SHOWN:,} more"))
        return "\n".join(lines)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write `FILES`. An earlier comparison is replaced; any other folder must be empty."""
        check_folder(folder)
        options = {
            key: getattr(self.options, key) for key in ("items", "cuts", "time_limit", "effort", "prove")
        }
        record = {"problem": self.problem.hash, "options": options, "machine": machine()}
        text = json.dumps({**record, "solvers": self.summary.to_dicts()}, indent=2, default=float)
        tables = (
            frame.with_columns(guard(column) for column in frame.select(pl.col(pl.String))).write_csv()
            for frame in (self.summary, self.trials)
        )
        texts = (f"{text}\n", f"{self}\n", *tables, self.profile)
        Path(folder).mkdir(parents=True, exist_ok=True)
        for name, text in zip(FILES, texts, strict=True):
            Path(folder, name).write_text(text, encoding="utf-8", newline="")


def check_folder(folder: str | os.PathLike[str]) -> None:
    path = Path(folder)
    if path.exists() and not (path / FILES[0]).is_file() and (path.is_file() or any(path.iterdir())):
        raise DataError(f"{folder}: it holds something other than a comparison; choose a new or empty folder")


def compare(
    problem: Problem,
    data: Any,
    solvers: str | Sequence[Any] = (SEARCH, "highs", "cbc"),
    *,
    rows: int = 100,
    items: int = 1,
    time_limit: float | None = 10.0,
    id: str | None = None,
    progress: Callable[[str], None] = lambda solver: None,
    **options: Any,
) -> Comparison:
    """Solve the first `rows` denied rows of a frame, an array or a file with each solver in turn.

    A solver is a spec or a `Solver` object. The other options are those of `Options` and `Reading`.
    `progress` is called with a solver's name after each of its rows.
    """
    if isinstance(rows, bool) or not isinstance(rows, Integral) or rows < 1:
        raise ProblemError(f"rows: expected a whole number, 1 or more, got {rows!r}")
    if "solver" in options:
        raise ProblemError("unknown option 'solver'; did you mean 'solvers'?")
    reading = Reading(**{key.name: options.pop(key.name) for key in fields(Reading) if key.name in options})
    common = Options.of(items=items, time_limit=time_limit, **options)
    options_of = _options_by_solver(solvers, common)
    check_options(problem, common)
    source = Source(data, problem.columns, [] if id is None else [id], reading)
    ids, denied = _denied(problem, source, rows, id)
    if any(each.uses_search for each in options_of.values()):
        # Compile here, where it does not count as the search's memory.
        solve_rows(problem, denied.take([0]), replace(common, items=1, time_limit=0.01))
    raw = {name: measure(problem, denied, each, partial(progress, name)) for name, each in options_of.items()}
    judged = {
        name: replace(
            each,
            trials=[
                cross_examine(trial, [(other, theirs.trials[row]) for other, theirs in raw.items()])
                for row, trial in enumerate(each.trials)
            ],
        )
        for name, each in raw.items()
    }
    return Comparison(problem, common, ids, judged)


def _options_by_solver(solvers: str | Sequence[Any], common: Options) -> dict[str, Options]:
    named: dict[str, Options] = {}
    for spec in split_specs(solvers) if isinstance(solvers, str) else solvers:
        options = replace(common, solver=spec)
        if not options.uses_search:
            options = replace(options, solver=get_solver(spec))
        if (name := getattr(options.solver, "name", spec)) in named:
            raise ProblemError(f"solvers: {name} is listed twice; list each once")
        named[name] = options
    if not named:
        raise ProblemError("solvers: name at least one, such as search,highs,cbc")
    return named


def _denied(problem: Problem, source: Source, wanted: int, id: str | None) -> tuple[list[str], Applicants]:
    """The first denied rows; no more of the source is read than they need."""
    if id is not None:
        refuse_duplicate_ids(source, id)
    ids: list[str] = []
    parts = []
    for block in source.blocks():
        rows = np.flatnonzero(triage(problem, block.applicants).denied)[: wanted - len(ids)]
        parts.append(block.applicants.take(rows))
        ids.extend(map(str, rows + block.start + 1 if id is None else block.labels[id].fill_null("")[rows]))
        if len(ids) == wanted:
            break
    if not ids:
        raise DataError("no usable row is denied, so there is nothing to compare; `flipsets solve` says why")
    return ids, join_applicants(parts)
