"""What each feature costs against the plain case, and whether `auto` picks the fastest engine."""

from collections.abc import Iterator

from benchmarks import instances
from benchmarks.harness import Instance, Suite, race, timed_verify
from benchmarks.results import Seconds, Table, Times
from benchmarks.variants import variants, varied

COLUMNS = ("Case", "Rows", "auto", "Against plain", "Proved", "verify", "highs", "auto against the best")
FOR_TREES = (
    *("plain", "cost l1", "cost count", "cost max_percentile", "ten items, minimal", "max_changes 2"),
    *("rule: budget on 4", "effect", "time", "continuous, l1", "mostly infeasible", "prove"),
)
FOR_SCORECARDS = ("plain", "ten items, minimal", "rule: budget on 4", "effect", "mostly infeasible", "prove")


def tables(suite: Suite) -> Iterator[Table]:
    linear = instances.taiwan(suite, "logistic")
    yield _family(suite, "linear", linear, None, suite.size(0.6, 0.0))
    scorecard = instances.scorecard(linear)
    yield _family(suite, "scorecard", scorecard, suite.size(FOR_SCORECARDS, ("plain",)), suite.size(0.6, 0.0))
    trees = instances.taiwan(suite, "xgboost")
    yield _family(suite, "trees", trees, suite.size(FOR_TREES, ("plain",)), suite.size(1.5, 0.0))


def _family(
    suite: Suite, family: str, base: Instance, chosen: tuple[str, ...] | None, budget: float
) -> Table:
    table, plain = Table(f"features-{family}", (base.name, *COLUMNS[1:])), None
    cases = variants(base)
    wanted = [case for case in chosen or cases if suite.wants(f"{family} {case}")]
    for case in dict.fromkeys(wanted and ["plain", *wanted]):
        changes = cases[case]
        options = changes.pop("options", {}) | {"time_limit": suite.size(3, 0.5)}
        auto, highs, lag = race(suite, f"{family}, {case}", varied(base, **changes), budget, **options)
        plain = plain or auto.per_row
        checked = case.startswith(("plain", "mostly", "prove"))
        checking = Seconds(timed_verify(suite, case, auto) / auto.rows) if checked else None
        cells = (auto.per_row, Times(auto.per_row / plain), auto.proved, checking, highs.per_row)
        table.add(case, auto.rows, *cells, lag)
    return table
