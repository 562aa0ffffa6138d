"""Rows for a ratio of two expressions, whose divisor is positive: exact thresholds, or McCormick envelopes.

An envelope needs a bounded ratio, so a divisor that can come as near to zero as it likes is kept above a floor.
What lies under the floor has a relaxation of its own, the *tails*, with which `divisors` checks that
nothing better is there.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from flipsets import floats
from flipsets.arrays import Bools, Floats, Ints
from flipsets.formulation.encodings.curves import FIRST_INTERVALS, Enclosure, decimal_edges
from flipsets.formulation.encodings.linear import Linear, RowBuilder, Selection, combine, interpolated
from flipsets.formulation.structure import all_edges
from flipsets.models import Curve
from flipsets.space.decimals import decimal_places

_LONGEST_TAIL = 1e4  # as a multiple of the ratio at the floor
_WIDEST_CELL = 4  # as the greatest divisor in it over the least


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

    @property
    def needs_floor(self) -> bool:
        """Whether the divisor has no least positive value."""
        return not (self.is_missing or self.bottom_unit or self.bottom.low > self.bottom.error)


class _Cells(NamedTuple):
    """A grid over divisor and numerator, with the range of the ratio in each cell."""

    least_divisor: Floats
    greatest_divisor: Floats
    least_top: Floats
    greatest_top: Floats
    least_ratio: Floats
    greatest_ratio: Floats


class _Envelope(NamedTuple):
    """For each cell, the divisor as a share of the way from `near` to `far`, and the ratio from `first` to `last`."""

    divisor: Ints
    near: Floats
    far: Floats
    ratio: Ints
    first: Floats
    last: Floats
    top_columns: Ints
    top_coefficients: Floats

    def joined(self, other: "_Envelope") -> "_Envelope":
        pairs: list[Any] = list(zip(self, other, strict=True))
        return _Envelope(*map(np.concatenate, pairs))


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
    past_the_last = floats.above(edges[-1:]) if len(edges) else 0.0
    return Selection(binaries, curve(np.append(edges, past_the_last)))


def mccormick(
    builder: RowBuilder,
    parts: Parts,
    breakpoints: Sequence[list[float]],
    limits: Floats,
    floor: float,
    tails_to: float | None,
) -> Linear | Enclosure:
    """The ratio itself, by McCormick's envelope of `ratio * bottom = top` on a grid of cells.

    It is exact wherever the divisor is at the end of a cell. `breakpoints` are further ends for the divisor and the
    numerator. Near a divisor of 0 the ratio is so large that solvers go wrong, so cells keep to the ratio's `limits`.
    Unless `tails_to` is None there are tails, in which the ratio's column goes at least so far.
    """
    top, bottom = parts.top, parts.bottom
    if parts.is_missing:
        return Linear.of(np.nan)
    if bottom.low == bottom.high:
        return combine([(1 / bottom.low, top)])
    least = bottom.low if bottom.low > bottom.error else min(parts.bottom_unit or floor, bottom.high)
    ends = _divisor_ends(least, bottom.high, breakpoints[0])
    cells = _grid(ends, np.unique(np.clip([top.low, top.high, *breakpoints[1]], top.low, top.high)), limits)
    count, extremes, unbounded = len(cells.least_ratio), np.zeros(0), np.zeros(0, bool)
    if tails_to is not None:
        extremes, unbounded = _tail_ranges(top, least, tails_to, limits)
    if not count + len(extremes):
        return Linear.of(np.nan)
    binaries = builder.choice(count + len(extremes))
    envelope = _envelope(builder, binaries[:count], cells)
    if len(tails := binaries[count:]):
        envelope = envelope.joined(_tails(builder, tails, least, extremes))
    builder.equate(top, Linear(0.0, envelope.top_columns, envelope.top_coefficients, top.low, top.high))
    builder.equate(bottom, interpolated(binaries, envelope.divisor, envelope.near, envelope.far))
    value = replace(
        interpolated(binaries, envelope.ratio, envelope.first, envelope.last),
        above=tuple(tails[unbounded & (extremes > 0)].tolist()),
        below=tuple(tails[unbounded & (extremes < 0)].tolist()),
    )
    return Enclosure(value, (bottom, top), lambda divisor, numerator: numerator / divisor, ends)


def _envelope(builder: RowBuilder, binaries: Ints, cells: _Cells) -> _Envelope:
    near, far, least_top, greatest_top, low, high = cells
    divisor, ratio = builder.shares(binaries), builder.shares(binaries)
    both = builder.shares(divisor)  # stands for the product of the two shares
    builder.parallel_rows([both, ratio], [1.0, -1.0], upper=0.0)
    builder.parallel_rows([both, ratio, divisor, binaries], [1.0, -1.0, -1.0, 1.0], lower=0.0)
    columns = [binaries, divisor, ratio, both]
    terms = [low * near, low * (far - near), (high - low) * near, (high - low) * (far - near)]
    builder.parallel_rows(columns, [terms[0] - least_top, *terms[1:]], lower=0.0)
    builder.parallel_rows(columns, [terms[0] - greatest_top, *terms[1:]], upper=0.0)
    return _Envelope(divisor, near, far, ratio, low, high, np.concatenate(columns), np.concatenate(terms))


def _tail_ranges(top: Linear, floor: float, at_least: float, limits: Floats) -> tuple[Floats, Bools]:
    """For each sign that the ratio can have: how far from zero its column goes, and whether it can go further."""
    at_floor = np.array([top.low, top.high]) / floor
    low, high = np.sign(at_floor) * np.clip(at_least, np.abs(at_floor), _LONGEST_TAIL * np.abs(at_floor))
    extremes = np.array([max(low, limits[0]), min(high, limits[1])])
    possible = np.array([top.low < 0 and limits[0] < 0, top.high >= 0 and limits[1] >= 0])
    return extremes[possible], (np.abs(extremes) < np.abs(limits))[possible]


def _tails(builder: RowBuilder, binaries: Ints, floor: float, extremes: Floats) -> _Envelope:
    """Under the floor, all that is known is that the ratio is at least `top / floor` in size."""
    divisor, ratio, zeros = builder.shares(binaries), builder.shares(binaries), np.zeros(len(binaries))
    return _Envelope(
        divisor, zeros, zeros + floor, ratio, zeros, extremes, builder.shares(ratio), extremes * floor
    )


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
