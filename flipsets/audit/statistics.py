"""Estimates with 95% confidence intervals, which treat a run's applicants as a sample of those to come."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from flipsets.arrays import Floats, Ints

Z = NormalDist().inv_cdf(0.975)
#: A group with fewer people than this is too small to judge.
SMALL = 30


class Estimate(NamedTuple):
    """Each part is None where the data cannot give it."""

    value: float | None = None
    low: float | None = None
    high: float | None = None


class Tally(NamedTuple):
    """`hits` of `total`, of whom `undecided` more might be hits."""

    hits: int
    total: int
    undecided: int


def wilson(count: int, total: int) -> tuple[float, float]:
    """Wilson's score interval for a share."""
    if not total:
        return 0.0, 1.0
    centre = (count + Z**2 / 2) / (total + Z**2)
    half = Z * math.sqrt(count * (total - count) / total + Z**2 / 4) / (total + Z**2)
    return centre - half if count else 0.0, centre + half if count < total else 1.0


def share(count: int, total: int, undecided: int = 0) -> Estimate:
    """A share. Its interval runs from none of the undecided belonging to it, to all of them."""
    if not total:
        return Estimate()
    return Estimate(count / total, wilson(count, total)[0], wilson(count + undecided, total)[1])


def share_gap(first: Tally, second: Tally) -> Estimate:
    """The first share minus the second, with Newcombe's hybrid score interval."""
    if not first.total or not second.total:
        return Estimate()

    def least(ahead: Tally, behind: Tally) -> float:
        """The low end of `ahead - behind`, with the undecided all counted for `behind`."""
        most_behind = behind.hits + behind.undecided
        p, q = ahead.hits / ahead.total, most_behind / behind.total
        return (
            p
            - q
            - math.hypot(p - wilson(ahead.hits, ahead.total)[0], wilson(most_behind, behind.total)[1] - q)
        )

    gap = first.hits / first.total - second.hits / second.total
    return Estimate(gap, least(first, second), -least(second, first))


def median(values: Floats) -> Estimate:
    """The median, between the order statistics that the binomial distribution gives (six values or more)."""
    if not (n := len(values)):
        return Estimate()
    ordered, k = np.sort(values), np.arange(1, n // 2 + 1)
    log_masses = np.append(0.0, np.cumsum(np.log((n - k + 1) / k))) - n * math.log(2)
    rank = int((np.cumsum(np.exp(log_masses)) <= 0.025).sum())
    ends = (float(ordered[rank - 1]), float(ordered[n - rank])) if rank else (None, None)
    return Estimate(float(np.median(ordered)), *ends)


def score_bands(scores: Floats) -> Ints:
    """Each score's band: up to ten quantile bands, of about `2 * SMALL` people or more.

    Ties stay together, and unknown scores form band -1.
    """
    known = scores[scores == scores]
    count = min(10, len(known) // (2 * SMALL))
    edges = np.quantile(known, np.arange(1, count) / count) if count > 1 else np.zeros(0)
    return np.where(scores == scores, edges.searchsorted(scores), -1)


def banded_gap(
    first: Floats, first_bands: Ints, second: Floats, second_bands: Ints, binary: bool
) -> Estimate:
    """The first mean minus the second within bands, averaged with Mantel-Haenszel weights `mn / (m + n)`.

    The interval is normal. For `binary` values each band's variance adds a success and a failure (Agresti and
    Caffo), so that a band where all are alike does not look certain. Otherwise a band needs two of each.
    """

    def variance_of_mean(values: Floats) -> float:
        if not binary:
            return float(values.var(ddof=1)) / len(values)
        rate = (float(values.sum()) + 1) / (len(values) + 2)
        return rate * (1 - rate) / (len(values) + 2)

    total = gap = variance = 0.0
    for band in np.intersect1d(first_bands, second_bands):
        a, b = first[first_bands == band], second[second_bands == band]
        if binary or min(len(a), len(b)) > 1:
            weight = len(a) * len(b) / (len(a) + len(b))
            total += weight
            gap += weight * float(a.mean() - b.mean())
            variance += weight**2 * (variance_of_mean(a) + variance_of_mean(b))
    if not total:
        return Estimate()
    half = Z * math.sqrt(variance)
    return Estimate(gap / total, (gap - half) / total, (gap + half) / total)


def sample(rows: Ints, size: int) -> Ints:
    """At most `size` of the rows, drawn with a fixed seed and kept in order."""
    return rows if len(rows) <= size else np.sort(np.random.default_rng(0).choice(rows, size, replace=False))
