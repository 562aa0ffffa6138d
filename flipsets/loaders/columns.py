"""Columns: what a pipeline has made of one raw feature so far.

A column keeps two views. `shape` is its formula, which a linear model or a network uses. `exact` repeats the
library's own float arithmetic, so that a later threshold or bin edge can be moved back onto the raw feature.
NaN is a missing value in both, and `UNDEFINED` a value that some step rejects.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from flipsets.arrays import Floats
from flipsets.errors import ModelError
from flipsets.floats import ALWAYS, above, before_float32, below, last_alike
from flipsets.loaders.pieces import IDENTITY, cuts, inside, pieces_at, step_curve, tidy_curve
from flipsets.models import UNDEFINED, Curve, Levels

Operation = Callable[[Floats], Any]
REACH = 1e37  # thresholds are traced back this far, short of where float32 overflows
NO_FORMULA = math.nan  # the slope of a piece that is monotone, but that no `Curve` can state


@dataclass(eq=False)
class Raw:
    """A raw feature, and what the steps that read it reveal about how the library wants it."""

    name: str
    blank: float | None = math.nan  # a missing text value
    categories: list[Any] | None = None  # of a pandas category column
    special: tuple[float, ...] = ()
    stand_ins: tuple[str, ...] = ()  # levels that stand for a missing value


@dataclass(frozen=True, eq=False)
class Column:
    """A function of one raw feature. Each method gives the column after one more step."""

    raw: Raw
    shape: Curve | Levels = IDENTITY
    operations: tuple[Operation, ...] = ()  # the library's own arithmetic, in order
    size: float = 0.0  # of the constants that cancel within the formula, for bounding rounding errors
    renamed: Mapping[str | None, str] = field(default_factory=dict)  # by an imputer, ahead of an encoder
    sparse: bool = False  # whether the library holds it in a sparse matrix

    @staticmethod
    def of(raw: Raw, shape: Curve | Levels) -> "Column":
        """A column that is computed just as its formula says."""
        return Column(raw, shape, (shape,) if isinstance(shape, Curve) else ())

    def exact(self, x: Floats) -> Floats:
        for operation in self.operations:
            x = _apply(operation, x)
        return x

    def then(self, outer: Curve, operation: Operation | None = None) -> "Column":
        """`outer` of this column, where `operation` is how the library computes `outer`."""
        operation, inner = operation or outer, self.shape
        if self.renamed:
            raise ModelError(f"feature {self.raw.name!r} is text, but the model reads it as a number")
        if isinstance(inner, Levels):
            given = np.array([*inner.values.values(), inner.other, inner.missing])
            *values, other, missing = _apply(operation, given).tolist()
            return replace(self, shape=Levels(dict(zip(inner.values, values, strict=True)), other, missing))
        # In each cell between these edges, both curves are one piece. The last point is the missing value.
        edges = np.union1d(cuts(inner), self._crossings(inner, cuts(outer)))
        points = np.append(inside(edges), np.nan)
        middle = self.exact(points)
        (offsets, slopes), (shifts, scales) = pieces_at(inner, points), pieces_at(outer, middle)
        flat, function = (slopes == 0) | (scales == 0), inner.function
        if outer.function:
            # A curve can hold function(x) and log(x + 1), but no function of any other value.
            plain = inner.function is None and (slopes[~flat] == 1).all()
            plus_one = plain and outer.function == "log" and (offsets[~flat] == 1).all()
            known = plus_one or (plain and (offsets[~flat] == 0).all())
            function = "log1p" if plus_one else outer.function
            offsets, slopes = np.zeros_like(points), np.full_like(points, 1.0 if known else NO_FORMULA)
        with np.errstate(all="ignore"):
            sloped = np.where(np.isnan(scales), 0.0, shifts + scales * offsets)
            offsets = np.where(flat, _apply(operation, middle), sloped)
            slopes = np.where(flat, 0.0, scales * slopes)
        shape = tidy_curve(edges, offsets[:-1], slopes[:-1], function, offsets[-1])
        sizes = abs(scales[~flat]) * (self.size + bool(outer.function)) + abs(shifts[~flat])
        if shape.is_step:
            return replace(self, shape=shape, operations=(shape,), size=0.0)
        operations = (*self.operations, operation)
        return replace(self, shape=shape, operations=operations, size=float(sizes.max(initial=0)))

    def _crossings(self, inner: Curve, targets: Floats) -> Floats:
        """The raw values at which this column passes each target."""
        if not self.operations:
            return targets
        edges = cuts(inner)
        sloped = pieces_at(inner, inside(edges))[1] != 0
        low, high = np.append(-REACH, above(edges))[sloped], np.append(edges, REACH)[sloped]
        piece, target = np.nonzero(
            (self.exact(low)[:, None] <= targets) != (self.exact(high)[:, None] <= targets)
        )
        return last_alike(lambda x: self.exact(x) <= targets[target], low[piece], high[piece])

    def affine(self, slope: float, offset: float, operation: Operation | None = None) -> "Column":
        return self.then(Curve(offsets=(float(offset),), slopes=(float(slope),), missing=math.nan), operation)

    def monotone(self, operation: Operation) -> "Column":
        """A monotone function of this column that has no formula, so that only thresholds can follow it."""
        return self.then(Curve(slopes=(NO_FORMULA,), missing=math.nan), operation)

    def zeroed(self) -> "Column":
        """Zero wherever this column is not rejected: it adds nothing, but says which rows are invalid."""
        return self.then(step_curve([], [0.0], missing=0.0))

    def clip(self, low: float | None, high: float | None) -> "Column":
        low = -ALWAYS if low is None else max(low, -ALWAYS)
        high = ALWAYS if high is None else min(high, ALWAYS)
        if low >= high:
            return self.then(step_curve([], [high]))
        return self.then(Curve((low, high), (low, 0.0, high), (0.0, 1.0, 0.0), missing=math.nan))._trimmed()

    def _trimmed(self) -> "Column":
        """Without the pieces beyond any real number, which an open-ended range leaves."""
        if isinstance(self.shape, Levels):
            return self
        curve = self.shape
        first, last = np.searchsorted(curve.edges, [-REACH, REACH])
        pieces = slice(first, last + 1)
        curve = replace(
            curve, edges=curve.edges[first:last], offsets=curve.offsets[pieces], slopes=curve.slopes[pieces]
        )
        return replace(self, shape=curve)

    def within(self, low: float, high: float, outside: float = UNDEFINED) -> "Column":
        """This column where low < value <= high, and `outside` elsewhere."""
        edges = (max(low, -ALWAYS), min(high, ALWAYS))
        return self.then(Curve(edges, (outside, 0.0, outside), (0.0, 1.0, 0.0), missing=math.nan))._trimmed()

    def fill(self, value: float) -> "Column":
        """With `value` for a missing value. `UNDEFINED` rejects missing values."""
        return self.then(Curve(missing=float(value)))

    def blank_out(self, low: float, high: float, single: bool = False) -> "Column":
        """With the values in [low, high] missing; `single` compares them as float32."""
        edges = before_float32([below(low), high]).tolist() if single else [float(below(low)), high]
        return self.then(Curve(tuple(edges), (0.0, math.nan, 0.0), (1.0, 0.0, 1.0), missing=math.nan))

    def lookup(self, values: Mapping[Any, float], other: float, missing: float) -> "Column":
        """A number for each category. Categories are all text, or all numbers."""
        texts = [isinstance(level, str) for level in values]
        if not any(texts) and not self.renamed:
            codes = {float(level): float(value) for level, value in values.items()}
            return self.then(step_curve([], [other], missing, codes))
        if self.operations or isinstance(self.shape, Levels) or not all(texts):
            raise ModelError(f"feature {self.raw.name!r} is read both as a number and as text")
        table: dict[Any, float] = {None: missing, **{str(level): float(v) for level, v in values.items()}}
        table |= {old: table.get(new, other) for old, new in self.renamed.items()}
        missing = table.pop(None)
        return replace(self, shape=Levels(table, float(other), float(missing)), renamed={})

    def encode(self, categories: Sequence[Any], other: float) -> "Column":
        """The position of each value in a pandas category column."""
        self.raw.categories = list(categories)
        return self.lookup({level: code for code, level in enumerate(categories)}, other, math.nan)


def combine(columns: Sequence[Column], rule: Callable[[Floats, Floats], tuple[Any, Any]]) -> Column:
    """One column from several of the same feature.

    `rule` maps their offsets and slopes, as [column, cell], to an offset and a slope for each cell.
    """
    raw, shapes = columns[0].raw, [column.shape for column in columns]
    if others := {column.raw.name for column in columns} - {raw.name}:
        raise ModelError(
            f"a term joins the features {raw.name!r} and {min(others)!r}, which is not supported"
        )
    curves = [shape for shape in shapes if isinstance(shape, Curve)]
    tables = [shape for shape in shapes if isinstance(shape, Levels)]
    functions = {curve.function for curve in curves if not curve.is_step}
    if (curves and tables) or len(functions) > 1:
        raise ModelError(f"feature {raw.name!r} is read in two ways that cannot be joined")
    with np.errstate(invalid="ignore"):
        if tables:
            levels = list(dict.fromkeys(level for table in tables for level in table.values))
            cells = np.array([[*table(levels), table.other, table.missing] for table in tables])
            *values, other, missing = np.asarray(rule(cells, np.zeros_like(cells))[0], float).tolist()
            return Column(raw, Levels(dict(zip(levels, values, strict=True)), other, missing))
        edges = np.unique(np.concatenate([cuts(curve) for curve in curves]))
        parts = np.array([pieces_at(curve, np.append(inside(edges), np.nan)) for curve in curves])
        offsets, slopes = np.broadcast_arrays(*rule(parts[:, 0], parts[:, 1]))
    slopes = np.where(np.isfinite(offsets), slopes, 0.0)
    shape = tidy_curve(edges, offsets[:-1] + 0.0, slopes[:-1], next(iter(functions), None), offsets[-1])
    return Column(raw, shape, (shape,), sum(column.size for column in columns))


def _apply(operation: Operation, x: Floats) -> Floats:
    """The operation, except that a rejected value stays rejected and an infinite result is rejected."""
    rejected = np.isinf(x)
    with np.errstate(all="ignore"):
        result = np.asarray(operation(np.where(rejected, 1.0, x)), float)
    return np.where(rejected | np.isinf(result), UNDEFINED, result)
