"""Rows for curves, ratios and products of expressions in several variables.

Piecewise-linear curves and products are exact. A smooth curve or a ratio is enclosed piece by piece, and its
pieces are cut finer wherever a solution shows the enclosure to be loose.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.formulation.layout import all_edges
from flipsets.formulation.programme import Linear, Programme, Selection, combine
from flipsets.models import Curve
from flipsets.space.decimals import decimal_places, printable

_AROUND = np.array([-1 / 4, -1 / 32, -1 / 256, 0, 1 / 256, 1 / 32, 1 / 4])
_FIRST_CUTS = 8
_WIDEST_CELL = 4  # as the greatest divisor in it over the least
#: A ratio needs bounds that a solver can work with, so a continuous divisor has a floor: a hundredth of where
#: it starts, kept between these shares of its greatest value.
_LEAST_DIVISOR = np.array([1e-6, 1e-4])


@dataclass(frozen=True)
class Enclosure:
    """A `value` that only approximates `exact(*arguments)`, with the ends of its first argument's pieces."""

    value: Linear
    arguments: tuple[Linear, ...]
    exact: Callable[..., float]
    ends: Floats

    def refinement(self, solution: Floats) -> list[list[float]]:
        """New edges for each argument; none if the solution is as good as exact."""
        at = [np.float64(argument.value(solution)) for argument in self.arguments]
        exact = self.exact(*at)
        if not abs(self.value.value(solution) - exact) > 1e-9 * (abs(exact) + 1e-3 * abs(self.value.high)):
            return []
        index = int(self.ends.searchsorted(at[0]))
        width = np.diff(self.ends[max(index - 2, 0) : index + 2]).max(initial=0.0)
        return [list(at[0] + width * _AROUND), *([float(x)] for x in at[1:])]


def _intervals(x: Linear, edges: Floats, unit: float) -> tuple[Floats, Floats, Floats, Bools]:
    """Where `edges[i - 1] < x <= edges[i]` can hold: a point inside, the closed ends, and which are open."""
    short = _short(edges)
    below, above = np.append(-np.inf, edges), np.append(edges, np.inf)
    if unit:
        scale = np.rint(1 / unit)
        steps = np.rint(edges * scale)
        steps -= steps / scale > edges
        low = np.append(np.rint(x.low * scale), np.maximum(steps + 1, np.rint(x.low * scale))) / scale
        high = np.append(np.minimum(steps, np.rint(x.high * scale)), np.rint(x.high * scale)) / scale
        is_open = np.zeros((2, len(low)), bool)
    else:
        low, high = np.append(x.low, short).clip(min=x.low), np.append(short, x.high).clip(max=x.high)
        low = np.where(low - high <= x.error, np.minimum(low, high), low)
        is_open = np.array([np.append(False, (short <= edges) & (short >= x.low - x.error)),
                            np.append((short > edges) & (short <= x.high + x.error), False)])  # fmt: skip
    kept = low <= high
    inside = np.clip((low + high) / 2, np.nextafter(below, np.inf), above)
    return inside[kept], low[kept], high[kept], is_open[:, kept]


def _short(edges: Floats) -> Floats:
    """The decimal that an edge stands for: a bin that is closed on the left has the float just below it."""
    near = printable(edges)
    return np.where(np.abs(near - edges) <= 2 * np.spacing(np.abs(edges)), near, edges)


def _margin(x: Linear, edges: Floats, margin: float) -> Floats:
    return margin * np.maximum(np.abs(edges), (x.high - x.low) / 16)


def _choose(programme: Programme, x: Linear, count: int) -> tuple[Ints, Ints]:
    """A binary for each of `count` intervals, and one more if x can be missing."""
    binaries = programme.choice(count + bool(len(x.undefined)))
    if len(x.undefined):
        lacks = Linear.any_of(binaries[count:])
        programme.require(combine([(1, Linear.any_of(x.undefined)), (-1, lacks)]))
        programme.forbid(x.undefined, Linear.any_of(binaries[:count]))
    return binaries[:count], binaries[count:]


def steps(programme: Programme, curve: Curve, x: Linear, unit: float, margin: float) -> Selection:
    """A step curve of x. With a `margin`, x keeps that far, relatively, from the open end of its piece."""
    if not np.isfinite(x.constant):
        return Selection(programme.choice(1), np.array([curve.missing]))
    inside, low, high, is_open = _intervals(x, all_edges(curve), unit)
    binaries, lacks = _choose(programme, x, len(inside))
    columns = np.append(binaries, lacks)
    low = low + np.where(is_open[0], _margin(x, low, margin), -unit / 4 - x.error)
    high = high - np.where(is_open[1], _margin(x, high, margin), -unit / 4 - x.error)
    programme.require(
        combine([(1, x), (-1, Selection(columns, np.append(low, [x.low] * len(lacks))).linear)])
    )
    programme.require(
        combine([(-1, x), (1, Selection(columns, np.append(high, [x.high] * len(lacks))).linear)])
    )
    return Selection(columns, np.append(curve(inside), [curve.missing] * len(lacks)))


def _is_missing(top: Linear, bottom: Linear) -> bool:
    """A ratio that lacks a part today stays missing, whatever is done."""
    return bool(len(top.undefined)) or not np.isfinite(top.constant + bottom.constant) or bottom.high <= 0


def ratio_steps(
    programme: Programme, curve: Curve, top: Linear, bottom: Linear, units: Floats, margin: float
) -> Selection:
    """A step curve of a ratio with a positive divisor: `top / bottom > edge` is `top - edge * bottom > 0`."""
    if _is_missing(top, bottom):
        return Selection(programme.choice(1), np.array([curve.missing]))
    edges = all_edges(curve)
    binaries = programme.choice(len(edges) + 1)
    short = _short(edges)
    for k, (edge, unit) in enumerate(zip(short, units[1] * 10.0 ** -decimal_places(short), strict=True)):
        gap = combine([(1, top), (-edge, bottom)])
        unit = min(unit, units[0]) if min(unit, units[0]) > 8 * gap.error else 0.0
        closed, strict = -(unit / 2 or gap.error), unit / 2 or margin * (gap.high - gap.low)
        above, below = (closed, strict) if edge > edges[k] else (strict, closed)
        programme.require(gap, above, Linear.any_of(binaries[k + 1 :]))
        programme.require(combine([(-1, gap)]), below, Linear.any_of(binaries[: k + 1]))
    return Selection(
        binaries, curve(np.append(edges, np.nextafter(edges[-1:], np.inf) if len(edges) else 0.0))
    )


def sloped(
    programme: Programme, curve: Curve, x: Linear, unit: float, margin: float, cuts: Iterable[float]
) -> tuple[Linear, Enclosure | None]:
    """Any other curve of x: x is a point along one piece, and the value is as far along its secant."""
    if not np.isfinite(x.constant):
        return Linear.of(curve.missing if np.isfinite(curve.missing) else np.nan), None
    if curve.is_affine and not len(x.undefined):
        return combine([(curve.slopes[0], x)], curve.offsets[0]), None
    edges = all_edges(curve)
    if curve.function:  # each is convex or concave, and defined or not, between these edges
        first = np.linspace(x.low, x.high, _FIRST_CUTS + 1)[1:-1]
        edges = np.unique([*edges, *cuts, *first, -1.0, -1e-300, 0.0])
    inside, low, high, is_open = _intervals(x, edges, unit)
    # The piece's own formula holds up to its open ends.
    formulas = curve.arrays[0].searchsorted(inside)
    raw = Curve(function=curve.function)
    probes = np.array([low, (low + high) / 2, high])
    probes = np.where(np.isfinite(raw(probes)), probes, inside + (probes - inside) * (1 - 1e-12))
    at = curve.arrays[1][formulas] + curve.arrays[2][formulas] * raw(probes)
    at = np.where(np.isin(inside, list(curve.codes)) | (curve.arrays[2][formulas] == 0), curve(inside), at)
    kept = np.isfinite(at).all(axis=0)
    low, high, is_open, at = low[kept], high[kept], is_open[:, kept], at[:, kept]
    binaries, lacks = _choose(programme, x, len(low))
    columns = np.append(binaries, lacks)
    low, high = np.append(low, [x.low] * len(lacks)), np.append(high, [x.high] * len(lacks))
    at = np.hstack([at, np.full((3, len(lacks)), curve.missing)])
    shares = programme.shares(columns)
    programme.equate(x, _along(columns, shares, low, high))
    if margin:
        inset = 16 * margin * is_open
        programme.rows([shares[: len(binaries)], binaries], [1.0, -inset[0]], lower=0.0)
        programme.rows([shares[: len(binaries)], binaries], [1.0, inset[1] - 1], upper=0.0)
    value = _along(columns, shares, at[0], at[2])
    if not curve.function:
        return value, None
    # A convex or concave function is at most twice as far from its secant as it is in the middle.
    bulge = np.where((high - low > 1.5 * unit) & np.isfinite(at[1]), 2 * at[1] - at[0] - at[2], 0.0)
    band = Linear(0.0, programme.shares(columns), bulge, bulge.min(initial=0.0), bulge.max(initial=0.0))
    value = combine([(1, value), (1, band)])
    return value, Enclosure(value, (x,), lambda at: float(curve(np.asarray(at))), np.union1d(low, high))


def _along(binaries: Ints, shares: Ints, first: Floats, last: Floats) -> Linear:
    """The point that lies a share of the way from `first` to `last`, on the piece whose binary is 1."""
    start, finite = Selection(binaries, first).linear, np.isfinite(first)
    ends = np.append(first[finite], last[finite])
    return replace(
        start,
        columns=np.append(start.columns, shares[finite]),
        coefficients=np.append(start.coefficients, (last - first)[finite]),
        low=float(ends.min(initial=start.low)),
        high=float(ends.max(initial=start.high)),
    )


def product(programme: Programme, switch: Linear, x: Linear) -> Linear:
    """`switch * x`, for a switch that is 0 or 1."""
    if not np.isfinite(x.constant):
        return x
    value = programme.column(min(x.low, 0.0), max(x.high, 0.0))
    for sign in (1, -1):
        programme.require(combine([(sign, value), (-sign, x)]), when=switch)
        programme.require(combine([(sign, value)]), when=combine([(-1, switch)], 1.0))
    return replace(value, error=x.error, undefined=x.undefined)


def quotient(
    programme: Programme, top: Linear, bottom: Linear, unit: float, cuts: list[list[float]], limits: Floats
) -> tuple[Linear, Enclosure | None]:
    """`top / bottom` by McCormick's envelope of `ratio * bottom`, on a grid of cells.

    It is exact wherever the divisor is at the end of a cell. `cuts` are more ends for divisor and numerator.
    Near a divisor of 0 the ratio is so large that solvers go wrong, so cells keep to the ratio's `limits`.
    """
    if _is_missing(top, bottom):
        return Linear.of(np.nan), None
    if bottom.low == bottom.high:
        return combine([(1 / bottom.low, top)]), None
    floor = float(np.clip(bottom.constant / 100, *(_LEAST_DIVISOR * bottom.high)))
    least = bottom.low if bottom.low > bottom.error else min(unit or floor, bottom.high)
    ends = np.unique(np.clip([least, bottom.high, *cuts[0]], least, bottom.high))
    if not cuts[0] or len(ends) < _FIRST_CUTS or (ends[1:] > _WIDEST_CELL * ends[:-1]).any():
        ends = np.union1d(ends, np.geomspace(least, bottom.high, _FIRST_CUTS + 1)[1:-1])
    levels = np.unique(np.clip([top.low, top.high, *cuts[1]], top.low, top.high))
    (near, far), (lower, upper) = (
        (side[:-1], side[1:]) if len(side) > 1 else (side, side) for side in (ends, levels)
    )
    near, far, lower, upper = *np.repeat([near, far], len(lower), axis=1), *np.tile([lower, upper], len(near))
    corners = np.array([lower / near, lower / far, upper / near, upper / far])
    low, high = corners.min(axis=0).clip(min=limits[0]), corners.max(axis=0).clip(max=limits[1])
    if not (kept := low <= high).any():
        return Linear.of(np.nan), None
    near, far, lower, upper, low, high = np.array([near, far, lower, upper, low, high])[:, kept]
    cells = programme.choice(len(near))
    divisor, ratio = programme.shares(cells), programme.shares(cells)
    both = programme.shares(divisor)
    programme.rows([both, ratio], [1.0, -1.0], upper=0.0)
    programme.rows([both, ratio, divisor, cells], [1.0, -1.0, -1.0, 1.0], lower=0.0)
    columns = [cells, divisor, ratio, both]
    terms = [low * near, low * (far - near), (high - low) * near, (high - low) * (far - near)]
    programme.rows(columns, [terms[0] - lower, *terms[1:]], lower=0.0)
    programme.rows(columns, [terms[0] - upper, *terms[1:]], upper=0.0)
    programme.equate(top, Linear(0.0, np.concatenate(columns), np.concatenate(terms), top.low, top.high))
    programme.equate(bottom, _along(cells, divisor, near, far))
    value = _along(cells, ratio, low, high)
    return value, Enclosure(value, (bottom, top), lambda divisor, numerator: numerator / divisor, ends)
