"""Whole audits with published answers, the check of their certificates, and a grid too fine to list."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks import instances
from benchmarks.harness import Instance, Suite, Timed, cpu, timed, timed_verify
from benchmarks.results import Seconds, Table, under
from flipsets import ActionSet, Problem, Status, demo, linear_model

#: name: (problem, data, denied, without recourse)
AUDITS = {
    "HELOC, Kothari et al.": ("heloc/kothari2024.toml", "heloc/heloc_binary.csv", 3280, 727),
    "German, Kothari et al.": ("german/kothari2024.toml", "german/german_binary.csv", 229, 17),
    "Taiwan, Ustun et al., penalty 1": ("taiwan/ustun2019_l1_1.toml", "taiwan/credit_processed.csv", 2941, 0),
    "Taiwan, penalty 100": ("taiwan/ustun2019_l1_100.toml", "taiwan/credit_processed.csv", 2845, 36),
    "Taiwan, penalty 500": ("taiwan/ustun2019_l1_500.toml", "taiwan/credit_processed.csv", 2275, 1802),
}


def tables(suite: Suite) -> Iterator[Table]:
    columns = ("Audit", "Denied", "No recourse", "Per denied row", "Target", "verify", "Target", "explain")
    table = Table("audits", columns)
    for name, (problem, people, *known) in AUDITS.items() if suite.data else ():
        if suite.wants(name):
            instance = instances.from_files(suite, name, problem, people)
            counts = _audit(suite, table, replace(instance, people=instance.people[: suite.size(None, 300)]))
            suite.check(suite.quick or counts == known, f"{name}: {counts}, where {known} is known")
    if suite.wants("German, the demo"):
        shipped = replace(suite, data=Path(demo.__file__).parent)
        instance = instances.from_files(shipped, "German, the demo", "problem.toml", "german_credit.csv")
        _audit(suite, table, instance)
    yield table
    yield _fine_grid(suite)


def _audit(suite: Suite, table: Table, instance: Instance) -> list[int]:
    """Solve and verify the whole file, and charge it all to the denied rows."""
    timed(instance.problem, instance.people[:200])
    solved = timed(instance.problem, instance.people, suite.size(3, 0), warm=True)
    suite.check(not solved.batch.counts[Status.NONE_FOUND], f"{instance.name}: some rows are none_found")
    checking = timed_verify(suite, instance.name, solved)
    counts = [len(instance.denied), solved.batch.counts[Status.INFEASIBLE]]
    per_row = Seconds(solved.per_row * solved.rows / max(counts[0], 1))
    targets = (under(per_row, 1e-3), under(checking, 5)) if "HELOC" in instance.name else (None, None)
    table.add(instance.name, *counts, per_row, targets[0], checking, targets[1], _explain(suite, solved))
    return counts


def _explain(suite: Suite, solved: Timed) -> Seconds | None:
    """The median time to explain one of the first infeasible rows."""
    rows = np.flatnonzero(np.isinf(solved.costs))[: suite.size(9, 1)]
    times = [cpu(solved.batch[int(row)].explain)[0] for row in rows]
    return Seconds(np.median(times)) if times else None


def _fine_grid(suite: Suite) -> Table:
    """From stating the problem to its five-item flipset."""
    table = Table("fine-grid", ("Step 0.01 from 0 to 10 million", "Time", "Target"))
    features = {
        "income": {"type": "real", "min": 0, "max": 10_000_000, "step": 0.01},
        "cards": {"type": "integer", "min": 0, "max": 9, "weight": 400_000},
    }

    def solve(solver: str) -> dict[str, float]:
        model = linear_model({"income": 0.000003, "cards": -1}, -10)
        problem = Problem(model, ActionSet(features), approve="score >= 0", cost="l1")
        return problem.solve({"income": 1_234.56, "cards": 3}, solver=solver).flipset[0].actions

    for solver in filter(suite.wants, ("auto", "highs")):
        solve(solver)
        seconds, action = cpu(lambda solver=solver: solve(solver), suite.size(0.5, 0))
        suite.check(action == {"income": 4_333_333.34}, f"fine grid, {solver}: {action}")
        table.add(solver, seconds, under(seconds, 1))
    return table
