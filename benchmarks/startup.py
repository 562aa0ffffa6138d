"""Wall time of the command line: its help, the first solve after installing, and later ones."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import instances
from benchmarks.harness import Suite
from benchmarks.results import Seconds, Table, under


def _command(words: list[object], cache: Path | None, repeats: int) -> tuple[Seconds, Seconds, str]:
    """The median wall time, the mean CPU time, and what the last run said on standard error."""
    environment, times = os.environ | ({"NUMBA_CACHE_DIR": str(cache)} if cache else {}), []
    spent = sum(os.times()[2:4])
    for _ in range(repeats):
        began = time.perf_counter()
        command = [sys.executable, "-m", "flipsets", *map(str, words)]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=True)
        times.append(time.perf_counter() - began)
    return Seconds(statistics.median(times)), Seconds((sum(os.times()[2:4]) - spent) / repeats), done.stderr


def tables(suite: Suite) -> Iterator[Table]:
    table, repeats = Table("startup", ("Command", "Wall time", "CPU time", "Target")), suite.size(5, 1)
    table.add("`flipsets --help`", *_command(["--help"], None, repeats)[:2])
    for model in filter(suite.wants, suite.size(("logistic", "xgboost"), ("logistic",))):
        instance = instances.taiwan(suite, model)
        with tempfile.TemporaryDirectory() as name:
            problem, row, cache = (Path(name, file) for file in ("problem.json", "row.csv", "cache"))
            instance.denied[:1].write_csv(row)
            if suite.data:
                problem = suite.data / f"taiwan/{model}.toml"
            else:
                problem.write_text(json.dumps(instance.problem.document))
            words, case = ["solve", problem, row], f"`flipsets solve`, one row, {instance.name}"
            if not suite.quick:
                seconds, busy, said = _command(words, cache, 1)
                suite.check("compiling" in said, f"{case}: the compilation was not announced")
                table.add(f"{case}, nothing compiled", seconds, busy, under(seconds, 30))
            seconds, busy, said = _command(words, None if suite.quick else cache, repeats)
            suite.check(suite.quick or "compiling" not in said, f"{case}: it compiled again")
            table.add(case, seconds, busy, under(seconds, 2))
    yield table
