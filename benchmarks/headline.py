"""`solve_many`, replay and output tables included, against the textbook formulations on default HiGHS."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from benchmarks import instances
from benchmarks.baselines import textbook_linear, textbook_trees
from benchmarks.harness import Instance, Suite, cpu, spread, timed
from benchmarks.results import Seconds, Table, Times, at_least, under
from flipsets.tables import read_applicants

COLUMNS = ("Instance", "Case", "Rows", "Per row", "Baseline rows", "Baseline per row", "Ratio", "Target")
#: case: (options, the most rows, or None for the baseline's own, the target)
LINEAR = {
    "one action": ({}, 30_000, 1_000),
    "ten items": ({"items": 10}, 3_000, 300),
    "one action, highs": ({"solver": "highs"}, None, 4),
}
TREES = {
    "one action": ({}, None, 300),
    "one action, more rows": ({}, 2_000, 300),
    "one action, highs": ({"solver": "highs"}, None, 3),
}


def tables(suite: Suite) -> Iterator[Table]:
    ratios = Table("headline", COLUMNS)
    single = Table(
        "single", ("A warm `solve`", "Items", "Median", "99th percentile", "Target for the median")
    )
    runs = (
        ("taiwan logistic", partial(instances.taiwan, model="logistic"), textbook_linear, 300, LINEAR),
        ("give me some credit", instances.give_me_some_credit, textbook_linear, 300, LINEAR),
        ("taiwan xgboost", partial(instances.taiwan, model="xgboost"), textbook_trees, 20, TREES),
    )
    for name, make, baseline, rows, cases in runs:
        if suite.wants(name):
            instance = make(suite)
            _against(suite, ratios, instance, baseline, suite.size(rows, max(rows // 60, 1)), cases)
            _single(suite, single, instance, cases is LINEAR)
    yield from (ratios, single)


def _against(
    suite: Suite, table: Table, instance: Instance, baseline: Callable, rows: int, cases: dict
) -> None:
    """The baseline solves evenly spaced rows. Ten items are set against ten of its solves."""
    problem, denied = instance.problem, instance.denied
    sample = spread(len(denied), rows)
    applicants = read_applicants(denied[sample], problem.columns)
    seconds, costs = cpu(lambda: baseline(problem, applicants))
    suite.check(not np.isnan(costs).any(), f"{instance.name}: the baseline left rows unsolved")
    for case, (options, most, target) in cases.items():
        chosen = np.union1d(sample, spread(len(denied), suite.size(most, 50))) if most else sample
        solved = timed(problem, denied[chosen], suite.size(3, 0), **options)
        suite.check(solved.proved == 1, f"{instance.name}, {case}: only {solved.proved} of rows were proved")
        suite.check_costs(f"{instance.name}, {case}", solved.costs[chosen.searchsorted(sample)], costs)
        theirs = Seconds(seconds / len(sample) * options.get("items", 1))
        ratio = Times(theirs / solved.per_row)
        cells = (solved.rows, solved.per_row, len(sample), theirs, ratio, at_least(ratio, target))
        table.add(instance.name, case, *cells)


def _single(suite: Suite, table: Table, instance: Instance, has_target: bool) -> None:
    people = instance.denied[spread(len(instance.denied), suite.size(200, 3))].to_dicts()
    for items in (1, 5):
        instance.problem.solve(people[0], items=items)
        times = [cpu(partial(instance.problem.solve, person, items=items))[0] for person in people]
        median, tail = map(Seconds, np.quantile(times, [0.5, 0.99]))
        table.add(instance.name, items, median, tail, under(median, 0.002) if has_target else None)
