"""Wall time of the command line: its help, the first solve after installing, and later ones."""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks import instances
from benchmarks.harness import Suite
from benchmarks.processes import Usage, command
from benchmarks.results import Table, under


def _median(repeats: int, *words: object, cache: Path | None = None) -> Usage:
    return sorted((command(*words, cache=cache) for _ in range(repeats)), key=lambda usage: usage.wall)[
        repeats // 2
    ]


def tables(suite: Suite) -> Iterator[Table]:
    table, repeats = Table("startup", ("Command", "Wall time", "CPU time", "Target")), suite.size(5, 1)
    usage = _median(repeats, "--help")
    table.add("`flipsets --help`", usage.wall, usage.cpu)
    for model in filter(suite.wants, suite.size(("logistic", "xgboost"), ("logistic",))):
        instance = instances.taiwan(suite, model)
        with tempfile.TemporaryDirectory() as name:
            problem, row, cache = (Path(name, file) for file in ("problem.json", "row.csv", "cache"))
            instance.denied[:1].write_csv(row)
            if suite.data:
                problem = suite.data / f"taiwan/{model}.toml"
            else:
                problem.write_text(json.dumps(instance.problem.document))
            case = f"`flipsets solve`, one row, {instance.name}"
            if not suite.quick:
                usage = command("solve", problem, row, cache=cache)
                suite.check("compiling" in usage.stderr, f"{case}: the compilation was not announced")
                table.add(f"{case}, nothing compiled", usage.wall, usage.cpu, under(usage.wall, 30))
            usage = _median(repeats, "solve", problem, row, cache=None if suite.quick else cache)
            suite.check(suite.quick or "compiling" not in usage.stderr, f"{case}: it compiled again")
            table.add(case, usage.wall, usage.cpu, under(usage.wall, 2))
    yield table
