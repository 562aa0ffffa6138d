"""A ranged variable, whose values are never listed: its pieces, their costs, and how they are refined."""

from collections.abc import Iterable

import numpy as np

from flipsets import floats
from flipsets.arrays import Floats
from flipsets.space import Evaluation, Variable

#: Where a refinement cuts a piece, as shares of its length either side of a solution.
AROUND = np.array([-1 / 4, -1 / 32, -1 / 256, 0, 1 / 256, 1 / 32, 1 / 4])
_FIRST_KNOTS = 16  # in a curved cost, before any refinement
_FIRST_TANGENTS = np.union1d(np.linspace(0, 1, 17), np.geomspace(2**-12, 2**-4, 9))
_AROUND_TANGENT = np.append(np.linspace(-1.5, 1.5, 25), [-4, -2.5, 2.5, 4])
_FEW = 32  # knots or steps that a refinement separates all at once


def isolating(value: float) -> list[float]:
    """The breakpoints that make a value a piece of its own."""
    return [float(floats.below(value)), value]


def pieces(variable: Variable, today: Evaluation, breakpoints: Iterable[float]) -> tuple[Floats, Floats]:
    """The end nearer to today's value, and the other end, of each run of allowed values between breakpoints."""
    old = today.old[variable.index]
    if not variable.column.usable(old).all():
        filled = np.array([] if variable.filled is None else [variable.filled])
        return filled, filled
    value = float(old.item())
    low, high = _window(variable, today, value)
    if not low <= high:
        return np.zeros(0), np.zeros(0)
    points = [value, *variable.column.special, *_priced(variable)]
    inner = np.unique(
        [*breakpoints, *_first_breakpoints(variable, low, high), *(e for p in points for e in isolating(p))]
    )
    inner = inner[(inner >= low) & (inner < high)]
    below, above = np.append(floats.below(low), inner), np.append(inner, high)
    first, last = variable.snap(below), variable.snap(above)
    first = np.where(first > below, first, variable.snap(below, 1))
    last = np.where(last <= above, last, variable.snap(above, -1))
    kept = (first <= last) & (first != value) & variable.column.usable(first)
    first, last = first[kept], last[kept]
    return np.where(first > value, first, last), np.where(first > value, last, first)


def _window(variable: Variable, today: Evaluation, old: float) -> tuple[float, float]:
    """The values that can be reached. A continuum gets no room for a limit's rounding, as a solver would use it."""
    low, high = variable.window(today)
    if variable.is_continuous and variable.max_decrease is not None:
        low = np.fmax(low, variable.snap(old - today.value(variable.max_decrease)))
    if variable.is_continuous and variable.max_increase is not None:
        high = np.fmin(high, variable.snap(old + today.value(variable.max_increase)))
    return float(np.asarray(low).item()), float(np.asarray(high).item())


def _priced(variable: Variable) -> list[float]:
    """The values that a table of costs names."""
    table = variable.feature.costs if isinstance(variable.feature.costs, dict) else {}
    return [float(key) for name, row in table.items() for key in (row if isinstance(row, dict) else [name])]


def _first_breakpoints(variable: Variable, low: float, high: float) -> Floats:
    knots = variable.cost.knots[0]
    knots = knots[(knots > low) & (knots < high)]
    return knots if len(knots) <= _FEW else knots[np.linspace(0, len(knots) - 1, _FIRST_KNOTS).astype(int)]


def sag(variable: Variable, old: float, start: Floats, end: Floats) -> Floats:
    """For each piece, a bound on how far the cost falls below its secant."""
    kind, knots = variable.cost.kind, variable.cost.knots[0]
    gaps = np.zeros(len(start))
    if kind in ("l1", "count"):
        return gaps
    low, high = np.minimum(start, end), np.maximum(start, end)
    weight = np.where(start > old, *variable.cost.weights[::-1])
    if kind == "l2":
        gaps = weight * np.square((high - low) / variable.cost.scale) / 4
    elif len(start):
        points = np.union1d(knots, np.append(low, high))
        ends = np.sort(np.append(low, high))
        position = variable.cost.position(points)
        rise = np.sign(points - old) * (position - np.interp(points, ends, variable.cost.position(ends)))
        dips = np.append(-rise, 0.0)
        spans = np.column_stack([points.searchsorted(low), points.searchsorted(high)]).ravel()
        gaps = np.maximum(np.maximum.reduceat(dips, spans)[::2], 0.0)
        if kind == "log_percentile":  # convex between knots when rising: Hoeffding's lemma bounds its sag
            bends = np.append(np.square(np.diff(position)) / 8, 0.0)
            gaps += np.where(start > old, np.maximum.reduceat(bends, spans)[::2], 0.0)
        gaps *= weight / variable.cost.scale
    return np.where(high - low > (float(variable.grid.step) * 1.5 if variable.grid else 0), gaps, 0.0)


def tangent_points(start: float, end: float, tangents: Iterable[float]) -> tuple[Floats, Floats]:
    """Where a parabola's tangents touch it, as shares of a piece, and where each takes over from the last."""
    shares = (np.fromiter(tangents, float) - start) / (end - start)
    touches = np.union1d(_FIRST_TANGENTS, shares[(shares > 0) & (shares < 1)])
    return touches, np.concatenate([[0.0], (touches[:-1] + touches[1:]) / 2, [1.0]])


def more_tangents(start: float, end: float, value: float, tangents: list[float], gap: float) -> Floats:
    """New tangents around `value`, unless the cost there is right to within `gap` times the sag."""
    touches, share = tangent_points(start, end, tangents)[0], (value - start) / (end - start)
    distance = np.abs(touches - share).min()
    if 4 * distance**2 <= gap:
        return np.zeros(0)
    added: Floats = value + (end - start) * distance * _AROUND_TANGENT
    return added


def more_breakpoints(variable: Variable, start: float, end: float, value: float) -> list[float]:
    """Breakpoints that bring the cost of a piece closer to the truth, most of all near `value`."""
    low, high = sorted((start, end))
    if variable.grid and high - low <= _FEW * variable.grid.step:
        return list(variable.snap(low, np.arange(_FEW)).clip(max=high))
    knots = variable.cost.knots[0]
    knots = knots[(knots > low) & (knots < high)]
    if not len(knots):
        return list((value + (high - low) * AROUND).clip(low, high))
    if len(knots) > _FEW:
        offsets = np.array([0, 1, 2, 3, 5, 9, len(knots) // 8, len(knots) // 3])
        knots = knots[(knots.searchsorted(value) + np.append(offsets, -offsets)).clip(0, len(knots) - 1)]
    return list(knots)
