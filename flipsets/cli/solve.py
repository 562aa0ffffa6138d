"""flipsets solve"""

import sys
import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from flipsets.cli.arguments import add_inputs, add_solving, reading, stated_problem, warn_of_draft
from flipsets.cli.terminal import command, say
from flipsets.errors import FlipsetsError
from flipsets.report.text import plural

if TYPE_CHECKING:
    from flipsets.batch import Run
    from flipsets.problem import Problem
    from flipsets.results import Status

SHOWN = 25  # rows, on a terminal
_MEANINGS = {
    "approved": "approved as they are",
    "recourse": "denied, with a way to be approved",
    "infeasible": "denied, and proved to have no way",
    "none_found": "denied, with neither an action nor a proof",
    "invalid": "could not be used",
}


def add_arguments(parser: ArgumentParser) -> None:
    add_inputs(parser)
    add = parser.add_argument
    add("--out", metavar="DIR", help="write a run folder; repeating the command resumes it")
    add("--format", choices=("csv", "parquet"), help="of the run folder's tables (default: csv)")
    add("--id", metavar="COLUMN", help="the column of ids (default: row numbers from 1)")
    add("--group", metavar="COLUMN", action="append", default=[], help="compare its groups in the report")
    add("--check-score", metavar="COLUMN", help="refuse unless the model reproduces these production scores")
    add_solving(solving := parser.add_argument_group("solving"), items=5)
    add = solving.add_argument
    add("--solver", default="auto", help="auto (default), search, highs, cbc or pyomo:NAME")
    add("--time-limit", type=float, metavar="SECONDS_PER_ROW", help="also stop a row by the clock")
    add("--workers", type=int, metavar="N", help="threads (default: all cores)")
    add("--scheduler", metavar="DASK_ADDRESS", help="solve on a Dask cluster")


def run(arguments: Namespace) -> int:
    from flipsets.batch import solve_to_folder
    from flipsets.results import Status

    if arguments.format and arguments.out is None:
        raise FlipsetsError("--format is that of a run folder; add --out DIR")
    began, problem = time.monotonic(), stated_problem(arguments)
    same = ("items", "cuts", "solver", "effort", "time_limit", "prove", "workers", "id", "check_score")
    options = {key: getattr(arguments, key) for key in same} | reading(arguments)
    options |= {"groups": arguments.group, "executor": arguments.scheduler}
    if arguments.out is None:
        counts = _print_results(problem, arguments.data, options)
    else:
        try:
            saved = solve_to_folder(
                problem,
                arguments.data,
                arguments.out,
                format=arguments.format or "csv",
                progress=None,
                **options,
            )
        except KeyboardInterrupt as stop:
            stop.add_note("The same command resumes the run.")
            raise
        counts = saved.counts
        say(f"{plural(len(saved), 'row')} in {arguments.out} ({time.monotonic() - began:.1f} s)")
        say(*summary(counts), *_advice(saved))
    warn_of_draft(arguments, problem)
    return int(counts[Status.INVALID] > 0)


def _print_results(problem: "Problem", data: str, options: dict[str, Any]) -> Mapping["Status", int]:
    from flipsets.batch.request import Request
    from flipsets.results import STATUSES

    request, counts = Request(problem, data, **options), Counter["Status"]()
    request.check()
    shown = SHOWN if sys.stdout.isatty() else sys.maxsize
    for part in request.parts():
        for row in range(min(len(part.answers), shown - counts.total())):
            say(f"id {part.ids[row]}")
            print(part.answers.result(problem, row), end="\n\n")
        counts.update(STATUSES[code] for code in part.answers.status.tolist())
    if counts.total() != 1:
        rest = (
            f"; the first {shown} are shown, and --out DIR keeps them all" if counts.total() > shown else ""
        )
        say(f"{plural(counts.total(), 'row')}{rest}", *summary(counts))
    return counts


def summary(counts: Mapping["Status", int]) -> list[str]:
    numbers = {str(status): f"{number:,}" for status, number in counts.items() if number}
    width = max(map(len, numbers.values()), default=0)
    return [
        f"  {numbers[s]:>{width}}  {s:<10}  {meaning}" for s, meaning in _MEANINGS.items() if s in numbers
    ]


def _advice(saved: "Run") -> list[str]:
    import polars as pl

    from flipsets.results import Status

    lines = []
    for status in (Status.INVALID, Status.NONE_FOUND):
        if saved.counts[status]:
            rows = saved.scan("results").filter(pl.col("status") == status.value).select("id", "reason")
            first = rows.head(3).collect(engine="streaming")
            lines += [f"{status}, id {id}: {reason}" for id, reason in first.rows()]
            if more := saved.counts[status] - len(first):
                lines.append(f"{status}: {more:,} more; see the reason column of {saved.path('results')}")
    return [*lines, "Next:", f"  {command('verify', saved.folder)}", f"  {command('report', saved.folder)}"]
