"""Each estimate against a published or separately worked figure."""

import numpy as np
import pytest

from flipsets.audit import statistics
from flipsets.audit.statistics import Estimate, Tally


def near(*values):
    return pytest.approx(values, abs=1e-4)


@pytest.mark.parametrize(("count", "total"), [(81, 263), (15, 148), (0, 20), (1, 29), (7, 7)])
def test_wilson_matches_statsmodels(count, total):
    proportion = pytest.importorskip("statsmodels.stats.proportion")
    expected = proportion.proportion_confint(count, total, method="wilson")
    assert statistics.wilson(count, total) == pytest.approx(expected, abs=1e-12)


def test_undecided_rows_widen_the_interval_but_not_the_share():
    # Wilson's intervals for 6 and 8 of 10 are (0.3127, 0.8318) and (0.4902, 0.9433).
    assert statistics.share(6, 10) == near(0.6, 0.3127, 0.8318)
    assert statistics.share(6, 10, undecided=2) == near(0.6, 0.3127, 0.9433)
    assert statistics.share(0, 0) == Estimate()


@pytest.mark.parametrize(("a", "m", "b", "n"), [(56, 70, 48, 80), (9, 10, 3, 10), (0, 10, 0, 20)])
def test_a_gap_between_shares_matches_statsmodels(a, m, b, n):
    proportion = pytest.importorskip("statsmodels.stats.proportion")
    expected = proportion.confint_proportions_2indep(a, m, b, n, method="newcomb")
    assert statistics.share_gap(Tally(a, m, 0), Tally(b, n, 0)) == near(a / m - b / n, *expected)


def test_a_gap_allows_for_the_undecided_on_both_sides():
    gap = statistics.share_gap(Tally(50, 70, 6), Tally(48, 80, 4))
    assert gap.low == statistics.share_gap(Tally(50, 70, 0), Tally(52, 80, 0)).low
    assert gap.high == statistics.share_gap(Tally(56, 70, 0), Tally(48, 80, 0)).high


def test_the_medians_interval_is_a_pair_of_order_statistics():
    # Of 10 fair coins, at most one is heads with chance 11/1024, and at most two with 56/1024 > 0.025.
    assert statistics.median(np.arange(10.0, 0, -1)) == (5.5, 2, 9)
    assert statistics.median(np.arange(1.0, 101)) == (50.5, 40, 61)
    assert statistics.median(np.arange(5.0)) == (2, None, None)


def test_a_banded_gap_weights_each_band():
    # Band 0: means 2 and 1, weight 1, variance 1 + 1. Band 1: means 12 and 8, weight 4/3, variance 4 + 1/3.
    first, second = np.array([1.0, 3, 10, 14, 99]), np.array([0.0, 2, 7, 7, 9, 9])
    gap = statistics.banded_gap(first, np.array([0, 0, 1, 1, 2]), second, np.array([0, 0, 1, 1, 1, 1]), False)
    half = 1.959964 * (2 + 16 / 9 * 13 / 3) ** 0.5 / (7 / 3)
    assert gap == near(19 / 7, 19 / 7 - half, 19 / 7 + half)


def test_a_band_where_all_are_alike_is_not_certain():
    # With a success and a failure added, each side has variance 0.9 * 0.1 / 10.
    ones, band = np.ones(8), np.zeros(8, int)
    assert statistics.banded_gap(ones, band, ones, band, True) == near(0, -0.2630, 0.2630)


def test_bands_keep_equal_scores_together():
    scores = np.repeat([1.0, 2, 3], 60)
    assert statistics.score_bands(scores).tolist() == np.repeat([0, 1, 2], 60).tolist()
    assert set(statistics.score_bands(np.arange(119.0))) == {0}
    assert np.bincount(statistics.score_bands(np.arange(5000.0))).tolist() == [500] * 10


def test_a_sample_is_repeatable_and_in_order():
    rows = np.arange(0, 2000, 2)
    drawn = statistics.sample(rows, 50)
    assert drawn.tolist() == sorted(set(drawn) & set(rows)) == statistics.sample(rows, 50).tolist()
    assert len(drawn) == 50
