"""Curves as runs of cells: cell i holds the numbers in (edges[i-1], edges[i]]."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from flipsets.arrays import Floats
from flipsets.floats import above, below
from flipsets.models import Curve, Levels

IDENTITY = Curve(missing=math.nan)


def step_curve(
    edges: Iterable[Any],
    values: Iterable[Any],
    missing: float = math.nan,
    codes: Mapping[float, float] | None = None,
) -> Curve:
    offsets = tuple(map(float, values))
    return Curve(tuple(map(float, edges)), offsets, (0.0,) * len(offsets), None, codes or {}, float(missing))


def cuts(curve: Curve) -> Floats:
    """Edges between which the curve is one monotone piece. Each code gets a cell of its own."""
    codes = np.array(list(curve.codes), float)
    return np.unique(np.concatenate([curve.edges, codes, below(codes), [0.0] if curve.function else []]))


def inside(edges: Floats) -> Floats:
    """A number in each cell."""
    return np.append(edges, above(edges[-1]) if len(edges) else 0.0)


def pieces_at(curve: Curve, points: Floats) -> tuple[Floats, Floats]:
    """The offset and the slope that apply at each point. NaN stands for a missing value."""
    edges, offsets, slopes = curve.arrays
    cell = edges.searchsorted(points)
    flat = ~np.isfinite(points) | np.isin(points, list(curve.codes)) | (slopes[cell] == 0)
    with np.errstate(all="ignore"):
        return np.where(flat, curve(points), offsets[cell]), np.where(flat, 0.0, slopes[cell])


def tidy_curve(edges: Floats, offsets: Floats, slopes: Floats, function: str | None, missing: float) -> Curve:
    """The shortest curve over these cells: equal neighbours are joined, and a lone number becomes a code."""

    def differs() -> Any:
        same = (offsets[1:] == offsets[:-1]) | (np.isnan(offsets[1:]) & np.isnan(offsets[:-1]))
        return ~same | (slopes[1:] != slopes[:-1])

    changes = differs()
    lone = np.flatnonzero((edges[1:] == above(edges[:-1])) & (slopes[1:-1] == 0) & changes[:-1] & changes[1:])
    codes = dict(zip((edges[lone + 1] + 0.0).tolist(), offsets[lone + 1].tolist(), strict=True))
    edges, offsets, slopes = (np.delete(array, lone + 1) for array in (edges, offsets, slopes))
    keep = np.append(differs(), True)
    return Curve(
        edges=tuple((edges[keep[:-1]] + 0.0).tolist()),  # adding zero leaves no negative zero
        offsets=tuple((offsets[keep] + 0.0).tolist()),
        slopes=tuple((slopes[keep] + 0.0).tolist()),
        function=function if slopes.any() else None,
        codes=codes,
        missing=float(missing),
    )


def results(transform: Curve | Levels) -> Floats:
    """Every constant that a transform holds."""
    if isinstance(transform, Levels):
        return np.array([*transform.values.values(), transform.other, transform.missing])
    return np.array([*transform.offsets, *transform.codes.values(), transform.missing])
