"""Verifying a run folder: its hashes, then every row, a slice at a time and on several cores."""

import os
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import lru_cache
from operator import methodcaller
from pathlib import Path

import polars as pl

from flipsets.batch import processes, storage
from flipsets.batch.recheck import Rechecker, Rows, Verification
from flipsets.batch.run import Run, reading
from flipsets.batch.tabulate import TableName
from flipsets.errors import FlipsetsError

SLICE_ROWS = 250_000  # in memory at once
TASK_ROWS = 1_000


def verify(folder: str | os.PathLike[str], workers: int = 1) -> Verification:
    """Every failure in a finished run, each as one line. Several `workers` are processes."""
    run, total = Run.open(folder), Verification()
    total.failures += [
        f"hash: {name} is missing, or is not the file that was written" for name in run.changed_files()
    ]
    try:
        if run.problem.hash != run.manifest["inputs"].get("problem"):
            total.failures.append("hash: problem.json is not the problem that was solved")
        for part in _check_all(run, workers, total.failures):
            total.checked += part.checked
            total.failures += part.failures
    except FlipsetsError as error:
        total.failures.append(f"no further action or certificate can be checked: {error}")
    return total


def _check_all(run: Run, workers: int, failures: list[str]) -> Iterator[Verification]:
    here, pool = Rechecker(run.problem, run.manifest["options"]), None
    deadline = time.monotonic() + processes.WORTHWHILE_SECONDS
    with ExitStack() as stack:
        for tasks in _slices(run, failures):
            while tasks and pool is None:
                yield here.check(tasks.pop(0))
                if workers > 1 and len(tasks) > 1 and time.monotonic() > deadline:
                    pool = stack.enter_context(processes.local_processes(workers))
            if pool:
                yield from pool.map(_check_there, [run.folder] * len(tasks), tasks)


@lru_cache(maxsize=1)
def _rechecker(folder: Path) -> Rechecker:
    run = Run.open(folder)
    return Rechecker(run.problem, run.manifest["options"])


def _check_there(folder: Path, rows: Rows) -> Verification:
    return _rechecker(folder).check(rows)


def _slices(run: Run, failures: list[str]) -> Iterator[list[Rows]]:
    """The run's rows in tasks. What belongs to no row, or to two, is added to `failures`."""

    def collect(name: TableName, query: Callable[[pl.LazyFrame], pl.LazyFrame]) -> pl.DataFrame:
        with reading(run.path(name)):
            return query(run.scan(name)).collect(engine="streaming")

    def window(scan: pl.LazyFrame) -> pl.LazyFrame:
        return scan.slice(start, SLICE_ROWS)

    start, counts, matched = 0, Counter[str](), Counter[str]()
    while len(results := collect("results", window)) + len(applicants := collect("applicants", window)):
        if not (ids := results["id"]).equals(applicants.to_series()):
            raise FlipsetsError("the results and the applicants do not list the same ids")
        lines = collect("flipsets", methodcaller("filter", pl.col("id").is_in(ids.implode())))
        wanted, proofs = set(ids), dict[str, list[bytes]]()
        with reading(path := run.folder / storage.CERTIFICATES):
            for id, _, text in storage.read_certificates(path):
                if id in wanted:
                    proofs.setdefault(str(id), []).append(text)
        failures += [f"decision, id {id}: it is listed twice" for id in ids.filter(~ids.is_first_distinct())]
        counts.update(dict(results["status"].value_counts().rows()))
        matched.update(action=len(lines), certificate=sum(map(len, proofs.values())))
        tasks = ids.to_frame().with_row_index("task").with_columns(pl.col("task") // TASK_ROWS).unique("id")
        by_task = lines.join(tasks, on="id", maintain_order="left").partition_by("task", as_dict=True)
        yield [
            Rows(
                part,
                applicants[task * TASK_ROWS : (task + 1) * TASK_ROWS],
                by_task.get((task,), lines.clear()),
                {id: proofs[id] for id in part["id"] if id in proofs},
            )
            for task, part in enumerate(results.iter_slices(TASK_ROWS))
        ]
        start += SLICE_ROWS
    stored = {
        "action": collect("flipsets", lambda scan: scan.select(pl.len())).item(),
        "certificate": sum(1 for _ in storage.read_certificates(run.folder / storage.CERTIFICATES)),
    }
    for kind, lines_stored in stored.items():
        if lines_stored != matched[kind]:
            failures.append(
                f"{kind}: {lines_stored:,} lines are stored, and the rows account for {matched[kind]:,}"
            )
    if counts != Counter(run.manifest["counts"]):
        failures.append("decision: the counts by status are not those in run.json")
