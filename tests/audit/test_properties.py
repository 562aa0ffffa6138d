"""What the audit works out again equals brute force, with rules, effects, time and robustness."""

import os

import polars as pl
import pytest

from flipsets.audit import Audit
from tests.oracle import Case, plain


@pytest.mark.parametrize("seed", range(30 * int(os.environ.get("FLIPSETS_SEEDS", "1"))))
def test_responsiveness_cutoffs_and_replayed_plans(seed):
    case = Case(f"audit {seed}", "l1", joint=True)
    audit = Audit(case.problem().solve_many(pl.DataFrame([plain(case.row)]), items=3))
    for _, name, share in audit.responses.rows():
        flips = [case.passes(point) for point in case.points if point.moves.keys() == {name}]
        assert share == (pytest.approx(sum(flips) / len(flips)) if flips else None), name
    assert audit.compare(audit).broken.is_empty()
    thresholds = [case.threshold + shift for shift in (-1, 0, 1, 2)]
    swept = audit.cutoffs(values=plain(thresholds)).select("approved", "recourse", "infeasible").rows()
    for case.threshold, line in zip(thresholds, swept, strict=True):
        denied, found = not case.approved_today, bool(case.approved_actions)
        assert line == (not denied, denied and found, denied and not found)
