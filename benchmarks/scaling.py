"""Generated instances that grow in one direction at a time, and their export for solver developers."""

import json
from collections.abc import Iterator
from pathlib import Path

from benchmarks import generated
from benchmarks.harness import Instance, Suite, race
from benchmarks.results import Table
from flipsets.formulation import formulate
from flipsets.solvers import write_milp
from flipsets.tables import read_applicants

EXPORTED_ROWS = 3


def _cases(suite: Suite) -> Iterator[tuple[str, Instance, int]]:
    """A name, an instance and a number of items."""
    series = (
        ("features", suite.size((10, 20, 50, 100, 200), (10, 200)), lambda n: generated.linear(features=n)),
        ("levels", suite.size((10, 100, 1_000, 10_000), (10, 10_000)), lambda n: generated.linear(levels=n)),
        ("trees", suite.size((10, 30, 100, 300, 1_000), (10,)), generated.boosted),
        ("items", suite.size((1, 3, 10, 30, 100), (3,)), lambda n: generated.linear()),
    )
    for what, sizes, make in series:
        for size in sizes:
            if suite.wants(name := f"{size:,} {what if size > 1 else what[:-1]}"):
                yield name, make(size), size if what == "items" else 1


def tables(suite: Suite) -> Iterator[Table]:
    columns = ("Rows", "auto", "Proved", "Rows", "highs", "Proved", "auto against the best")
    table = Table("scaling", ("Size", "Instance", *columns))
    for name, instance, items in _cases(suite):
        options = {"items": items, "time_limit": suite.size(3, 0.2)}
        *both, lag = race(suite, name, instance, suite.size(1.0, 0.0), **options)
        cells = [cell for each in both for cell in (each.rows, each.per_row, each.proved)]
        table.add(name, instance.name, *cells, lag)
    yield table


def export(suite: Suite, folder: Path) -> None:
    """For each instance, its first denied rows as MPS with their optima, and files for `flipsets compare`."""
    folder.mkdir(parents=True, exist_ok=True)
    optima = {}
    for name, instance in {instance.name: instance for _, instance, _ in _cases(suite)}.items():
        problem, people = instance.problem, instance.denied[:EXPORTED_ROWS]
        (folder / f"{name}.json").write_text(json.dumps(problem.document))
        instance.denied.write_csv(folder / f"{name}.csv")
        applicants = read_applicants(people, problem.columns)
        for row, cost in enumerate(problem.solve_many(people).results["cost"]):
            write_milp(formulate(problem, applicants, row), folder / (file := f"{name}-{row + 1}.mps"))
            optima[file] = cost
    (folder / "optima.json").write_text(json.dumps(optima, indent=1))
    print(f"Wrote {len(optima)} programs, and their optima, in {folder}")
