"""A quantity's corners in a case: the ends of its cells, between which all its shapes are straight."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from flipsets.arrays import Floats
from flipsets.certificates.checker import INF, LINEAR, End, Kind, Number, Quantity, Range, Shape, exact

#: How far out, relatively, a corner stands for an end that is infinite.
_FAR = 1e6
_MOST_KEPT = 2_000


def breaking_at(points: Iterable[Number]) -> Shape:
    """A shape that is only there for its breaks."""
    return Shape(min, sorted(points))


@dataclass(frozen=True)
class Corners:
    ends: Sequence[End]  # in order
    insides: Sequence[Number]  # a point of each one's cell
    values: Floats  # [shape, corner]
    positions: Floats
    is_listed: bool  # each of the quantity's values is a corner

    def within(self, span: Range) -> "Corners":
        kept = slice(bisect_left(self.ends, span[0]), bisect_right(self.ends, span[1]))
        return Corners(self.ends[kept], self.insides[kept], self.values[:, kept], self.positions[kept], True)


class Outline:
    """The shapes that rows apply to one quantity. A curved one gets more corners as the relaxation asks for them."""

    def __init__(self, quantity: Quantity, shapes: list[Shape], near: Number) -> None:
        self.quantity, self.shapes = quantity, shapes
        self.is_curved = any(shape.kind is Kind.CURVED for shape in shapes)
        self._inner: set[Number] = set()
        self._found: dict[Range, Corners] = {}
        self._listed: tuple[Range, Corners] | None = None
        if self.is_curved and near is not None and quantity.today is not None:
            offsets = (Fraction(way, 10**digits) for digits in (1, 3, 6) for way in (-1, 0, 1))
            self._inner = {near + (near - quantity.today) * offset for offset in offsets}

    def corners(self, span: Range) -> Corners:
        if (found := self._found.get(span)) is None:
            if self._listed and self._listed[0][0] <= span[0] and span[1] <= self._listed[0][1]:
                return self._listed[1].within(span)
            if len(self._found) > _MOST_KEPT:
                self._found.clear()
            found = self._found[span] = self._tabulate(span)
            if found.is_listed and not self._listed and self.quantity.points is not None:
                self._listed = span, found
        return found

    def is_exact(self, span: Range) -> bool:
        """Whether a sum of the shapes is always greatest at a corner."""
        bounded = INF not in (-span[0][0], span[1][0])
        return bounded and (not self.is_curved or self.corners(span).is_listed)

    def refine(self, span: Range, x: Number) -> bool:
        """Make a value a corner; false if it is one already."""
        if not self.is_curved or any(x == end for end, _ in self.corners(span).ends):
            return False
        self._inner.add(x)
        self._found.clear()
        return True

    def _tabulate(self, span: Range) -> Corners:
        cells, inside_of = self.quantity.cells(span, [*self.shapes, breaking_at(self._inner)]), {}
        for low, high, inside in cells:
            for x, side in low, high:
                inside_of[exact(-side * _FAR * (1 + abs(inside))) if abs(x) == INF else x, side] = inside
        ends, is_straight = sorted(inside_of), self.shapes == [LINEAR]
        if is_straight and len(ends) > 2:
            ends = [ends[0], ends[-1]]
        insides = [inside_of[end] for end in ends]
        values = [
            [shape.at(x, inside) for (x, _), inside in zip(ends, insides, strict=True)]
            for shape in self.shapes
        ]
        is_listed = not is_straight and all(low == high for low, high, _ in cells)
        return Corners(
            ends, insides, np.array(values, float), np.array([x for x, _ in ends], float), is_listed
        )
