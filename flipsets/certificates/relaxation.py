"""The linear relaxation of one case, whose duals are the multipliers of a leaf.

Each quantity is a convex combination of the ends of its cells, so the relaxation is exactly as strong as the
checker's rule for a sum of rows. The program maximises the slack of the rows that must be beaten.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from flipsets.arrays import Floats
from flipsets.certificates.checker import (
    INF,
    LINEAR,
    Box,
    End,
    FullSystem,
    Kind,
    Number,
    Quantity,
    Range,
    Row,
    Shape,
    closes,
    envelope,
    exact,
    rational,
    total,
)
from flipsets.certificates.points import best_point
from flipsets.certificates.programs import best_slack, exact_multipliers

Atom = tuple[Quantity, Shape]
Multipliers = dict[str, Any]

#: Below this slack, in rows scaled to 1, the duals are worth showing to the checker.
TIGHT = 1e-7
#: Rounds of adding the point at which a curved term beats the relaxation.
ROUNDS = 30


def written(x: Number) -> int | float | str:
    """A rational as a proof holds it."""
    if x.denominator == 1 and abs(x) < 1e15:
        return int(x)
    return float(x) if abs(x) < 1e300 and exact(float(x)) == x else str(x)


class Corner(NamedTuple):
    end: End
    inside: Number  # a point of its cell


@dataclass
class Corners:
    """The ends of a quantity's cells, in order, and `values[shape, corner]`."""

    corners: list[Corner]
    shapes: list[Shape]
    exact: list[list[Number]]
    values: Floats
    positions: Floats


@dataclass
class Solution:
    """Multipliers that close the case, or else the relaxation's best point."""

    programs: int = 0
    size: int = 0  # of the last one's matrix
    multipliers: Multipliers | None = None
    values: dict[Quantity, float] = field(default_factory=dict)
    atoms: dict[Atom, float] = field(default_factory=dict)
    #: (how much it matters, split) for each way in which the point is not a real one.
    flaws: list[tuple[float, list[Any]]] = field(default_factory=list)

    def satisfies(self, row: Row) -> bool:
        terms = [
            float(row.form.constant),
            *(float(c) * self.atoms.get(a, np.nan) for a, c in row.form.terms.items()),
        ]
        return bool(
            sum(terms) >= (1e-9 if row.strict else -1e-9) * sum(map(abs, terms)) + row.strict * 1e-300
        )

    def split(self) -> list[Any] | None:
        return max(self.flaws, key=lambda flaw: flaw[0])[1] if self.flaws else None


class Relaxation:
    def __init__(self, system: FullSystem, left_out: Collection[str], near: Mapping[str, Number]) -> None:
        self.system, self.left_out = system, left_out
        forms = [
            row.form
            for name, options in system.requirements.items()
            if name not in left_out
            for rows in options
            for row in rows
        ]
        forms += [form for x, y, xy in system.products.values() for form in (x.form, y.form, xy + x.form)]
        self.shapes: dict[Quantity, list[Shape]] = {}
        for quantity, shape in dict.fromkeys(atom for form in forms for atom in getattr(form, "terms", ())):
            self.shapes.setdefault(quantity, []).append(shape)
        self.index = {
            atom: k for k, atom in enumerate((q, s) for q, shapes in self.shapes.items() for s in shapes)
        }
        #: Points inside the cells of quantities with curved shapes.
        self.extra = {
            q: self._seeds(q, near.get(q.name))
            for q, shapes in self.shapes.items()
            if any(s.kind is Kind.CURVED for s in shapes)
        }
        self._corners: dict[tuple[Quantity, Range, int], Corners] = {}
        self._vectors: dict[str, tuple[Row, Floats]] = {}

    @staticmethod
    def _seeds(quantity: Quantity, near: Number) -> set[Number]:
        if near is None or quantity.today is None:
            return set()
        return {
            near + (near - quantity.today) * Fraction(way, 10**k) for k in (1, 3, 6) for way in (-1, 0, 1)
        }

    def corners(self, box: Box, quantity: Quantity) -> Corners:
        span, shapes, extra = box.range(quantity), self.shapes[quantity], self.extra.get(quantity, ())
        if (found := self._corners.get(key := (quantity, span, len(extra)))) is None:
            ends: dict[End, Number] = {}
            for low, high, inside in quantity.cells(span, [*shapes, Shape(min, sorted(extra))]):
                for x, side in low, high:
                    far = -side * 1e6 * (1 + abs(inside))  # stands for an end that is infinite
                    ends[exact(far) if abs(x) == INF else x, side] = inside
            corners = [Corner(*pair) for pair in sorted(ends.items())]
            corners = [corners[0], corners[-1]][: len(corners)] if shapes == [LINEAR] else corners
            table = [[shape.at(end[0], m) for end, m in corners] for shape in shapes]
            positions = np.array([end[0] for end, _ in corners], float)
            found = Corners(corners, shapes, table, np.array(table, float), positions)
            if len(self._corners) > 20_000:
                self._corners.clear()
            self._corners[key] = found
        return found

    def rows(self, box: Box) -> dict[str, Row]:
        rows = {name: row for name, row in box.rows.items() if name not in self.left_out}
        for name in self.system.products:
            rows |= {
                key: row
                for key, row in envelope(self.system, box, name).items()
                if hasattr(row.form, "terms")
            }
        return rows

    def _vector(self, name: str, row: Row) -> Floats:
        """A row's coefficient on each atom, and then its constant."""
        if name not in self._vectors or self._vectors[name][0] is not row:
            vector = np.zeros(len(self.index) + 1)
            vector[[*map(self.index.__getitem__, row.form.terms), -1]] = [
                *row.form.terms.values(),
                row.form.constant,
            ]
            self._vectors[name] = row, vector
        return self._vectors[name][1]

    def solve(self, box: Box) -> Solution:
        solution, rows = Solution(), self.rows(box)
        if not rows:
            return solution
        matrix = np.array([self._vector(name, row) for name, row in rows.items()])
        beaten = np.array([row.strict or name.startswith("score") for name, row in rows.items()])
        for _ in range(ROUNDS):
            each = {quantity: self.corners(box, quantity) for quantity in self.shapes}
            edges = np.cumsum([0, *map(len, self.shapes.values())])
            blocks = [
                matrix[:, a:b] @ c.values for (a, b), c in zip(pairwise(edges), each.values(), strict=True)
            ]
            slack, duals, weights = best_slack(blocks, matrix[:, -1], beaten)
            solution.programs, solution.size = solution.programs + 1, sum(block.size for block in blocks)
            if slack > TIGHT:
                break
            for multipliers in _roundings(dict(zip(rows, duals.tolist(), strict=True))):
                if closes(self.system, box, {name: rational(x) for name, x in multipliers.items()}):
                    solution.multipliers = multipliers
                    return solution
            if not self._refine(box, rows, duals):
                break
        pull = (duals + 1e-3 * duals.max() + 1e-12) @ np.abs(matrix)
        for (quantity, corners), mix, first in zip(each.items(), weights, edges, strict=False):
            solution.values[quantity] = float(corners.positions @ mix)
            mixed = corners.values @ mix
            solution.atoms |= zip(
                ((quantity, shape) for shape in corners.shapes), mixed.tolist(), strict=True
            )
            solution.flaws += _flaws(box, quantity, corners, mix, pull[first : first + len(mixed)])
        return solution

    def _refine(self, box: Box, rows: dict[str, Row], duals: Floats) -> bool:
        """Add the points at which curved terms are greatest for these duals. False if none is new."""
        if not self.extra:
            return False
        forms = (exact(y) * row.form for y, row in zip(duals.tolist(), rows.values(), strict=True))
        where = best_point(box, total(forms))
        new = [
            (q, x)
            for q, x in where.items()
            if q in self.extra and not any(x == c.end[0] for c in self.corners(box, q).corners)
        ]
        for quantity, x in new:
            self.extra[quantity].add(x)
        return bool(new)

    def ratio_splits(self, box: Box, solution: Solution) -> Iterator[list[Any]]:
        """Splits of the ratios that differ, in the solution, from the quotient of their parts."""
        for quotient, divisor, above in self.system.products.values() if solution.values else ():
            x, y = solution.values[quotient], solution.values[divisor]
            terms = getattr(above, "terms", {}).items()
            constant: Number = getattr(above, "constant", above)
            xy = float(constant) + sum(float(c) * solution.atoms[a] for a, c in terms)
            low, high = (float(end[0]) for end in box.range(quotient))
            if divisor.window[0][0] == 0 and abs(x * y - xy) > 1e-10 * (abs(xy) + 1e-3 * y):
                room = 0.0 if INF in (-low, high) else (high - low) / 20
                at = (
                    (x + xy / y) / 2
                    if y > 0 and room
                    else min(max(x, 4 * min(high, 0) - 1), 4 * max(low, 0) + 1)
                )
                at = float(f"{min(max(at, low + room), high - room):.12g}")
                if low < at < high and abs(at) < 1e12:
                    yield ["<=", quotient.name, at]

    def any_break(self, box: Box, quantity: Quantity) -> list[Any] | None:
        """A split between two of a quantity's cells, if it has more than one."""
        span = box.range(quantity)
        for shape in self.shapes.get(quantity, ()):
            for x in shape.breaks:
                for side in (0, -1):
                    if span[0] <= (x, side) and (x, side + 1) <= span[1]:
                        return ["<" if side else "<=", quantity.name, written(x)]
        return None

    def solve_exactly(self, box: Box) -> Multipliers | None:
        """Multipliers from the same program in rationals, for a slack of exactly zero or nearly so."""
        rows = self.rows(box)
        for _ in range(ROUNDS if rows else 0):
            each = {quantity: self.corners(box, quantity) for quantity in self.shapes}
            # A strict row for each open end gives a sum whose greatest value is zero, but is not attained.
            opens = [(q, end) for q in each for end in box.range(q) if end[1] and abs(end[0]) != INF]
            listed = [*rows.values(), *(Row(side * (q.form - x), True) for q, (x, side) in opens)]
            blocks = [
                [_along(row, quantity, corners) for row in listed] for quantity, corners in each.items()
            ]
            found = exact_multipliers(
                blocks, [row.form.constant for row in listed], [row.strict for row in listed]
            )
            if found is None:
                return None
            multipliers = {name: y for name, y in zip(rows, found, strict=False) if y}
            if closes(self.system, box, multipliers):
                return {name: written(y) for name, y in multipliers.items()}
            if not self._refine(box, rows, np.array(found[: len(rows)], float)):
                break
        return None


def _along(row: Row, quantity: Quantity, corners: Corners) -> list[Number]:
    """A row's terms in one quantity, at each of its corners."""
    terms = [(shape, c) for (q, shape), c in row.form.terms.items() if q is quantity]
    return [sum(c * shape.at(end[0], m) for shape, c in terms) for end, m in corners.corners]


def _roundings(duals: dict[str, float]) -> Iterator[Multipliers]:
    """Short multipliers first, as they read better and can cancel exactly."""
    if (largest := max(duals.values())) > 0:
        shares = {name: y / largest for name, y in duals.items() if y > 0}
        if len(shares) <= 6:
            simple = {name: Fraction(y).limit_denominator(10_000) for name, y in shares.items()}
            if all(abs(y - shares[name]) < 1e-9 * y for name, y in simple.items()):
                yield {name: written(y) for name, y in simple.items()}
        yield shares


def _flaws(
    box: Box, quantity: Quantity, corners: Corners, mix: Floats, pull: Floats
) -> Iterator[tuple[float, list[Any]]]:
    """A split, if a quantity's mixture of corners is no single allowed value."""
    used = np.flatnonzero(mix > 1e-9)
    if len(used) < 2:
        return
    x, span = exact(float(corners.positions @ mix)), box.range(quantity)
    first, last = corners.corners[used[0]].end, corners.corners[used[-1]].end
    x = min(max(x, first[0]), last[0])
    width = np.ptp(corners.values, axis=1)
    if quantity.points is None and quantity.moves_to(x):
        nearest = x
    else:
        ends = [end for low, high, _ in quantity.cells(span, [Shape(min, [x])]) for end, _ in (low, high)]
        nearest = min(ends, key=lambda end: abs(end - x))
    errors = np.abs(np.array([shape(nearest) for shape in corners.shapes], float) - corners.values @ mix)
    if not (errors > 1e-12 * width).any():
        return
    if quantity.points is not None:
        splits = [("<=", max(end for end in ends if end <= x)) if x < last[0] else ("<", x)]
    else:
        splits = [("<=", exact(float(Fraction(2 * x + first[0] + last[0], 4))))]
        breaks = {quantity.today, quantity.window[0][0], quantity.window[1][0], *quantity.special} - {None}
        breaks.update(b for shape in corners.shapes for b in shape.breaks)
        between = [
            ("<" if side else "<=", b)
            for b in sorted(breaks)
            for side in (0, -1)
            if first <= (b, side) and (b, side + 1) <= last
        ]
        splits = between or (
            splits if (errors > 1e-10 * width).any() and first[0] < splits[0][1] < last[0] else []
        )
    if splits:
        operator, at = min(splits, key=lambda split: abs(split[1] - x))
        yield float(pull @ errors), [operator, quantity.name, written(at)]
