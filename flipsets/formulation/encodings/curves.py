"""Rows for a curve of an expression that is not a table: a binary for each interval between its edges.

Step and piecewise-linear curves are exact. A smooth curve is enclosed around its secants, which are cut finer
wherever a solution shows the enclosure to be loose.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flipsets import floats
from flipsets.arrays import Bools, Floats, Ints
from flipsets.formulation.encodings.linear import Linear, RowBuilder, Selection, combine, interpolated
from flipsets.formulation.pieces import AROUND
from flipsets.formulation.structure import all_edges
from flipsets.models import Curve
from flipsets.space.decimals import printable

FIRST_INTERVALS = 8  # of an enclosure, before any refinement


@dataclass(frozen=True)
class Enclosure:
    """A `value` that only approximates `exact(*arguments)`, with the breakpoints of its first argument."""

    value: Linear
    arguments: tuple[Linear, ...]
    exact: Callable[..., float]
    breakpoints: Floats

    def refinement(self, solution: Floats) -> list[list[float]]:
        """New breakpoints for each argument; none if the solution is as good as exact."""
        at = [np.float64(argument.value(solution)) for argument in self.arguments]
        exact = self.exact(*at)
        if not abs(self.value.value(solution) - exact) > 1e-9 * (abs(exact) + 1e-3 * abs(self.value.high)):
            return []
        index = int(self.breakpoints.searchsorted(at[0]))
        width = np.diff(self.breakpoints[max(index - 2, 0) : index + 2]).max(initial=0.0)
        return [list(at[0] + width * AROUND), *([float(x)] for x in at[1:])]


class _Intervals(NamedTuple):
    """The intervals `edges[i - 1] < x <= edges[i]` that x can reach, closed."""

    inside: Floats  # a point of each
    low: Floats
    high: Floats
    is_open: Bools  # [low or high, interval]: whether that end does not itself belong

    def subset(self, kept: Bools) -> "_Intervals":
        return _Intervals(self.inside[kept], self.low[kept], self.high[kept], self.is_open[:, kept])


def decimal_edges(edges: Floats) -> Floats:
    """The decimal that an edge stands for: a bin that is closed on the left has the float just below it."""
    near = printable(edges)
    return np.where(np.abs(near - edges) <= 2 * np.spacing(np.abs(edges)), near, edges)


def _intervals(x: Linear, edges: Floats, unit: float) -> _Intervals:
    """If x is a multiple of `unit`, intervals end at such multiples, and none is open."""
    if unit:
        scale = np.rint(1 / unit)
        steps = np.rint(edges * scale)
        steps -= steps / scale > edges
        low = np.append(np.rint(x.low * scale), np.maximum(steps + 1, np.rint(x.low * scale))) / scale
        high = np.append(np.minimum(steps, np.rint(x.high * scale)), np.rint(x.high * scale)) / scale
        is_open = np.zeros((2, len(low)), bool)
    else:
        ends = decimal_edges(edges)
        low, high = np.append(x.low, ends).clip(min=x.low), np.append(ends, x.high).clip(max=x.high)
        low = np.where(low - high <= x.error, np.minimum(low, high), low)
        open_low = np.append(False, (ends <= edges) & (ends >= x.low - x.error))
        open_high = np.append((ends > edges) & (ends <= x.high + x.error), False)
        is_open = np.array([open_low, open_high])
    below, above = np.append(-np.inf, edges), np.append(edges, np.inf)
    inside = np.clip((low + high) / 2, floats.above(below), above)
    return _Intervals(inside, low, high, is_open).subset(low <= high)


def _choose_interval(builder: RowBuilder, x: Linear, count: int) -> tuple[Ints, int]:
    """A binary for each of `count` intervals, then one more if x can be missing; and how many more that is."""
    missing = min(len(x.undefined), 1)
    binaries = builder.choice(count + missing)
    if missing:
        builder.require(combine([(1, Linear.any_of(x.undefined)), (-1, Linear.any_of(binaries[count:]))]))
        builder.forbid(x.undefined, Linear.any_of(binaries[:count]))
    return binaries, missing


def steps(builder: RowBuilder, curve: Curve, x: Linear, unit: float, margin: float) -> Selection:
    """A step curve of x. With a `margin`, x keeps that far, relatively, from an open end of its interval."""
    if not np.isfinite(x.constant):
        return Selection(builder.choice(1), np.array([curve.missing]))

    def inset(ends: Floats, is_open: Bools) -> Floats:
        return np.where(
            is_open, margin * np.maximum(np.abs(ends), (x.high - x.low) / 16), -unit / 4 - x.error
        )

    inside, low, high, is_open = _intervals(x, all_edges(curve), unit)
    binaries, missing = _choose_interval(builder, x, len(inside))
    low = np.append(low + inset(low, is_open[0]), [x.low] * missing)
    high = np.append(high - inset(high, is_open[1]), [x.high] * missing)
    builder.require(combine([(1, x), (-1, Selection(binaries, low).linear)]))
    builder.require(combine([(-1, x), (1, Selection(binaries, high).linear)]))
    return Selection(binaries, np.append(curve(inside), [curve.missing] * missing))


def piecewise_linear(
    builder: RowBuilder, curve: Curve, x: Linear, unit: float, margin: float, breakpoints: Iterable[float]
) -> Linear | Enclosure:
    """Any other curve of x: x lies a share of the way along one interval, and the value as far along its secant."""
    if not np.isfinite(x.constant):
        return Linear.of(curve.missing if np.isfinite(curve.missing) else np.nan)
    if curve.is_affine and not len(x.undefined):
        return combine([(curve.slopes[0], x)], curve.offsets[0])
    edges = all_edges(curve)
    if curve.function:  # each is convex or concave, and defined or not, between these edges
        evenly = np.linspace(x.low, x.high, FIRST_INTERVALS + 1)[1:-1]
        edges = np.unique([*edges, *breakpoints, *evenly, -1.0, -1e-300, 0.0])
    intervals = _intervals(x, edges, unit)
    values = _low_middle_high(curve, intervals)
    defined = np.asarray(np.isfinite(values).all(axis=0))
    _, low, high, is_open = intervals.subset(defined)
    count = len(low)
    binaries, missing = _choose_interval(builder, x, count)
    low, high = np.append(low, [x.low] * missing), np.append(high, [x.high] * missing)
    at_low, at_middle, at_high = np.hstack([values[:, defined], np.full((3, missing), curve.missing)])
    shares = builder.shares(binaries)
    builder.equate(x, interpolated(binaries, shares, low, high))
    if margin:
        inset, columns = 16 * margin * is_open, [shares[:count], binaries[:count]]
        builder.parallel_rows(columns, [1.0, -inset[0]], lower=0.0)
        builder.parallel_rows(columns, [1.0, inset[1] - 1], upper=0.0)
    secant = interpolated(binaries, shares, at_low, at_high)
    if not curve.function:
        return secant
    # A convex or concave function is at most twice as far from its secant as it is in the middle.
    bulge = np.where(
        (high - low > 1.5 * unit) & np.isfinite(at_middle), 2 * at_middle - at_low - at_high, 0.0
    )
    band = Linear(0.0, builder.shares(binaries), bulge, bulge.min(initial=0.0), bulge.max(initial=0.0))
    value = combine([(1, secant), (1, band)])
    return Enclosure(value, (x,), lambda at: float(curve(np.asarray(at))), np.union1d(low, high))


def beyond(curve: Curve, x: Linear) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """The `above` and `below` of a curve of x: past its last edge, it goes the way of its slope."""
    edges = all_edges(curve)
    if curve.function or (x.above and (edges >= x.high).any()) or (x.below and (edges <= x.low).any()):
        return x.above + x.below, x.above + x.below
    ways = [(curve.slopes[-1], x.above), (-curve.slopes[0], x.below)]
    return (
        tuple(binary for slope, binaries in ways if slope > 0 for binary in binaries),
        tuple(binary for slope, binaries in ways if slope < 0 for binary in binaries),
    )


def _low_middle_high(curve: Curve, intervals: _Intervals) -> Floats:
    """A curve's values at both ends and the middle of each interval. Its formula there holds up to open ends."""
    (edges, offsets, slopes), (inside, low, high, _) = curve.arrays, intervals
    piece, function = edges.searchsorted(inside), Curve(function=curve.function)
    points = np.array([low, (low + high) / 2, high])
    points = np.where(np.isfinite(function(points)), points, inside + (points - inside) * (1 - 1e-12))
    is_constant = np.isin(inside, list(curve.codes)) | (slopes[piece] == 0)
    return np.where(is_constant, curve(inside), offsets[piece] + slopes[piece] * function(points))
