"""A large portfolio and a large report. Their scripts run in processes of their own, and also run alone."""

import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import instances
from benchmarks.harness import Suite
from benchmarks.results import Table

_FIGURES = re.compile(r"^(.*?):? (\d[\d.]* s\b.*)$", re.MULTILINE)


def _record(table: Table, prefix: str, script: str, *words: object, only: str = "") -> None:
    command = [sys.executable, "-m", f"benchmarks.{script}", *map(str, words)]
    done = subprocess.run(
        command, cwd=Path(__file__).parent.parent, stdout=subprocess.PIPE, text=True, check=True
    )
    for step, figures in _FIGURES.findall(done.stdout):
        if only in step:
            table.add(prefix + step, figures)


def tables(suite: Suite) -> Iterator[Table]:
    table = Table("portfolio", ("Step", "Measured"))
    if suite.wants("portfolio"):
        _record(table, "", "portfolio", "--rows", suite.size(1_000_000, 2_000), "--verify")
    if suite.wants("ten million") and not suite.quick:
        _record(table, "", "portfolio", "--rows", 10_000_000, only="10,000,000")
    if suite.wants("threads") and not suite.quick:
        _record(table, "", "portfolio", "--threads")
    yield table
    table, rows = Table("report", ("Step", "Measured")), suite.size(100_000, 500)
    if not shutil.which("chromium"):
        print("The report is not timed: no chromium is on PATH", file=sys.stderr)
    elif suite.wants("report"):
        instance = instances.taiwan(suite, "logistic")
        with tempfile.TemporaryDirectory() as folder:
            problem, people = Path(folder, "problem.json"), Path(folder, "people.csv")
            problem.write_text(json.dumps(instance.problem.document))
            instance.people.write_csv(people)
            _record(table, f"{rows:,} rows: ", "report_size", problem, people, "--rows", rows)
    yield table
