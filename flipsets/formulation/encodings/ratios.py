"""Rows for a ratio of two expressions, whose divisor is positive: exact thresholds, or McCormick envelopes."""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Floats
from flipsets.formulation.encodings.curves import FIRST_INTERVALS, Enclosure, decimal_edges
from flipsets.formulation.encodings.linear import Linear, RowBuilder, Selection, combine, interpolated
from flipsets.formulation.structure import all_edges
from flipsets.models import Curve
from flipsets.space.decimals import decimal_places

_WIDEST_CELL = 4  # as the greatest divisor in it over the least
_LEAST_DIVISOR = np.array([1e-6, 1e-4])


class Parts(NamedTuple):
    """A ratio's numerator and divisor, each with the unit of which it is a multiple, or zero."""

    top: Linear
    bottom: Linear
    top_unit: float
    bottom_unit: float

    @property
    def is_missing(self) -> bool:
        """A ratio that lacks a part today stays missing, whatever is done."""
        top, bottom = self.top, self.bottom
        return bool(len(top.undefined)) or not np.isfinite(top.constant + bottom.constant) or bottom.high <= 0


class _Cells(NamedTuple):
    """A grid over divisor and numerator, with the range of the ratio in each cell."""

    least_divisor: Floats
    greatest_divisor: Floats
    least_top: Floats
    greatest_top: Floats
    least_ratio: Floats
    greatest_ratio: Floats


def steps(builder: RowBuilder, curve: Curve, parts: Parts, margin: float) -> Selection:
    """A step curve of a ratio. `top / bottom > edge` is the linear row `top - edge * bottom > 0`."""
    if parts.is_missing:
        return Selection(builder.choice(1), np.array([curve.missing]))
    edges = all_edges(curve)
    binaries, decimals = builder.choice(len(edges) + 1), decimal_edges(edges)
    units = np.minimum(parts.bottom_unit * 10.0 ** -decimal_places(decimals), parts.top_unit)
    for k, (edge, unit) in enumerate(zip(decimals, units, strict=True)):
        gap = combine([(1, parts.top), (-edge, parts.bottom)])
        half = unit / 2 if unit > 8 * gap.error else 0.0
        closed, strict = -(half or gap.error), half or margin * (gap.high - gap.low)
        above, below = (closed, strict) if edge > edges[k] else (strict, closed)
        builder.require(gap, above, Linear.any_of(binaries[k + 1 :]))
        builder.require(combine([(-1, gap)]), below, Linear.any_of(binaries[: k + 1]))
    past_the_last = np.nextafter(edges[-1:], np.inf) if len(edges) else 0.0
    return Selection(binaries, curve(np.append(edges, past_the_last)))


def mccormick(
    builder: RowBuilder, parts: Parts, divisors: list[float], numerators: list[float], limits: Floats
) -> Linear | Enclosure:
    """The ratio itself, by McCormick's envelope of `ratio * bottom = top` on a grid of cells.

    It is exact wherever the divisor is at the end of a cell. `divisors` and `numerators` are further breakpoints.
    Near a divisor of 0 the ratio is so large that solvers go wrong, so cells keep to the ratio's `limits`.
    """
    top, bottom = parts.top, parts.bottom
    if parts.is_missing:
        return Linear.of(np.nan)
    if bottom.low == bottom.high:
        return combine([(1 / bottom.low, top)])
    floor = float(np.clip(bottom.constant / 100, *(_LEAST_DIVISOR * bottom.high)))
    least = bottom.low if bottom.low > bottom.error else min(parts.bottom_unit or floor, bottom.high)
    ends = _divisor_ends(least, bottom.high, divisors)
    cells = _grid(ends, np.unique(np.clip([top.low, top.high, *numerators], top.low, top.high)), limits)
    near, far, least_top, greatest_top, low, high = cells
    if not len(near):
        return Linear.of(np.nan)
    # In the chosen cell, divisor and ratio are shares of their ranges, and `both` stands for their product.
    binaries = builder.choice(len(near))
    divisor, ratio = builder.shares(binaries), builder.shares(binaries)
    both = builder.shares(divisor)
    builder.parallel_rows([both, ratio], [1.0, -1.0], upper=0.0)
    builder.parallel_rows([both, ratio, divisor, binaries], [1.0, -1.0, -1.0, 1.0], lower=0.0)
    columns = [binaries, divisor, ratio, both]
    terms = [low * near, low * (far - near), (high - low) * near, (high - low) * (far - near)]
    builder.parallel_rows(columns, [terms[0] - least_top, *terms[1:]], lower=0.0)
    builder.parallel_rows(columns, [terms[0] - greatest_top, *terms[1:]], upper=0.0)
    builder.equate(top, Linear(0.0, np.concatenate(columns), np.concatenate(terms), top.low, top.high))
    builder.equate(bottom, interpolated(binaries, divisor, near, far))
    value = interpolated(binaries, ratio, low, high)
    return Enclosure(value, (bottom, top), lambda divisor, numerator: numerator / divisor, ends)


def _divisor_ends(least: float, greatest: float, breakpoints: list[float]) -> Floats:
    """The breakpoints within a range, with geometrically spaced ones unless they are many and close."""
    ends = np.unique(np.clip([least, greatest, *breakpoints], least, greatest))
    if len(ends) < FIRST_INTERVALS or (ends[1:] > _WIDEST_CELL * ends[:-1]).any():
        ends = np.union1d(ends, np.geomspace(least, greatest, FIRST_INTERVALS + 1)[1:-1])
    return ends


def _grid(divisors: Floats, numerators: Floats, limits: Floats) -> _Cells:
    """The cells between breakpoints in which the ratio can be within its limits."""
    (near, far), (lower, upper) = (
        (ends[:-1], ends[1:]) if len(ends) > 1 else (ends, ends) for ends in (divisors, numerators)
    )
    near, far, lower, upper = *np.repeat([near, far], len(lower), axis=1), *np.tile([lower, upper], len(near))
    corners = np.array([lower / near, lower / far, upper / near, upper / far])
    low, high = corners.min(axis=0).clip(min=limits[0]), corners.max(axis=0).clip(max=limits[1])
    return _Cells(*np.array([near, far, lower, upper, low, high])[:, low <= high])
