"""The search and every built-in MILP solver on the same rows, as `flipsets compare` reports them."""

from collections.abc import Iterator

from benchmarks import instances
from benchmarks.harness import Suite
from benchmarks.results import Table
from flipsets.compare import compare, summary

SOLVERS = ("search", "highs", "cbc", "pyomo:highs", "pyomo:cbc")


def tables(suite: Suite) -> Iterator[Table]:
    instance = instances.taiwan(suite, "logistic")
    if solvers := list(filter(suite.wants, suite.size(SOLVERS, SOLVERS[:2]))):
        summaries = compare(instance.problem, instance.people, solvers, rows=suite.size(100, 3)).summaries
        for name, each in summaries.items():
            suite.check(not each.wrong + each.failed, f"{name}: {each.wrong} wrong, {each.failed} failed")
        header, *lines = summary.table(list(summaries.values()))
        yield Table("backends", (instance.name, *header[1:]), list(map(tuple, lines)))
