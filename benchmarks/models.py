"""Large models, one applicant at a time under a limit of 5 s: the median, the tail, and the share proved."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from benchmarks import generated, instances, tree_instances
from benchmarks.harness import Instance, Suite, timed
from benchmarks.results import Seconds, Share, Table, at_least, under

LIMIT = 5
#: (kind, data, trees, depth, actionable features)
ENSEMBLES = (
    *(("boosted", data, 500, 6, 8) for data in tree_instances.DATASETS),
    *(("forest", data, 100, 10, 8) for data in tree_instances.DATASETS),
    ("boosted", "heloc", 100, 4, 20),
    ("boosted", "heloc", 500, 6, 20),
)
NAMES = {"heloc": "HELOC", "givemecredit": "Give Me Some Credit", "hmeq": "HMEQ"}
COLUMNS = ("Model", "Actionable", "Rows", "Median", "99th percentile", "Action or proof", "Proved", "Target")


def tables(suite: Suite) -> Iterator[Table]:
    table = Table("ensembles", COLUMNS)
    for instance in _ensembles(suite):
        cells = _one_by_one(instance, suite.size(200, 3), seconds=30)
        table.add(*cells, at_least(cells[-1], 0.99))
    yield table
    table = Table("networks", COLUMNS)
    for units, instance in _networks(suite):
        cells = _one_by_one(instance, suite.size(50, 2), seconds=20)
        table.add(*cells, f"median {under(cells[3], 1)}" if units == 16 else None)
    yield table


def _ensembles(suite: Suite) -> Iterator[Instance]:
    if not suite.data:
        yield generated.boosted(*suite.size((500, 6), (20, 3)))
        return
    for kind, data, trees, depth, free in suite.size(ENSEMBLES, [("forest", "hmeq", 10, 4, 8)]):
        name = f"{NAMES[data]}, {kind}, {trees} trees of depth {depth}"
        if suite.wants(f"{name}, {free}"):
            problem, people = getattr(tree_instances, kind)(suite.data, data, trees, depth, free)
            yield Instance(name, problem, pl.from_pandas(people))


def _networks(suite: Suite) -> Iterator[tuple[int, Instance]]:
    for units in suite.size((16, 32, 64), (4,)):
        if units <= 16 and suite.wants(f"taiwan network {units}"):
            yield units, instances.network(instances.taiwan(suite, "logistic"), units)
        if suite.data and suite.wants(f"heloc network {units}"):
            yield units, instances.network(instances.raw_heloc(suite), units)


def _one_by_one(instance: Instance, rows: int, seconds: float) -> tuple:
    """The first denied rows, until there are `rows` of them or they have taken `seconds` in all."""
    problem, people, solved = instance.problem, instance.denied, []
    timed(problem, people[:1], warm=True, time_limit=0.5)
    while len(solved) < min(rows, len(people)) and sum(each.per_row for each in solved) < seconds:
        solved.append(timed(problem, people.slice(len(solved), 1), warm=True, time_limit=LIMIT))
    median, tail = map(Seconds, np.quantile([each.per_row for each in solved], [0.5, 0.99]))
    proved = [not np.isnan(each.costs[0]) for each in solved]
    answered = [done or len(each.batch.flipsets) > 0 for done, each in zip(proved, solved, strict=True)]
    shares = Share(np.mean(answered)), Share(np.mean(proved))
    return instance.name, len(problem.actions.actionable), len(solved), median, tail, *shares
