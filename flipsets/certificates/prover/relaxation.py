"""The linear relaxation of one case, whose duals are the multipliers of a leaf.

Each quantity is a convex combination of its corners, so the relaxation is exactly as strong as the checker's rule
for a sum of rows. The program maximises the slack of the rows that must be beaten.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from flipsets.arrays import Floats
from flipsets.certificates import checker
from flipsets.certificates.checker import INF, Box, Form, FullSystem, Number, Quantity, Row, Shape, closes
from flipsets.certificates.prover.corners import Corners, Outline
from flipsets.certificates.prover.points import best_point
from flipsets.certificates.prover.programs import best_slack, exact_multipliers
from flipsets.certificates.prover.steps import Multipliers, written

Atom = tuple[Quantity, Shape]

#: Slacks, in rows scaled to 1. Above the first, the duals cannot close a case. Below the second they may do so beyond
#: doubt, and the checker then need not see them until the proof is whole.
_TIGHT, _CLEAR = 1e-7, -1e-5
#: Rounds of adding the point at which a curved term beats the relaxation.
_ROUNDS = 30


class Mixture(NamedTuple):
    """What the relaxation takes of each of a quantity's corners. `pull[shape]` is how much the bound leans on it."""

    outline: Outline
    corners: Corners
    weights: Floats
    pull: Floats


@dataclass
class Solution:
    """Multipliers that close the case, or else the relaxation's best point."""

    programs: int = 0
    size: int = 0  # of the last one's matrix
    multipliers: Multipliers | None = None
    mixtures: list[Mixture] = field(default_factory=list)
    values: dict[Quantity, float] = field(default_factory=dict)
    atoms: dict[Atom, float] = field(default_factory=dict)

    def add(self, mixture: Mixture) -> None:
        outline, corners, weights, _ = mixture
        self.mixtures.append(mixture)
        self.values[outline.quantity] = float(corners.positions @ weights)
        atoms = ((outline.quantity, shape) for shape in outline.shapes)
        self.atoms |= zip(atoms, (corners.values @ weights).tolist(), strict=True)

    def terms(self, value: checker.Value) -> list[float]:
        """What a number or a form is the sum of, at this point."""
        if not isinstance(value, Form):
            return [float(value)]
        return [
            float(value.constant),
            *(float(c) * self.atoms.get(atom, np.nan) for atom, c in value.terms.items()),
        ]

    def satisfies(self, row: Row) -> bool:
        terms = self.terms(row.form)
        rounding = 1e-9 * sum(map(abs, terms))
        return sum(terms) > rounding if row.strict else sum(terms) >= -rounding


class Relaxation:
    """The requirements that are `left_out` have no rows here. See `Prover` for `near`."""

    def __init__(self, system: FullSystem, left_out: Collection[str], near: Mapping[str, Number]) -> None:
        self._system, self._left_out = system, left_out
        kept = [options for name, options in system.requirements.items() if name not in left_out]
        forms = [row.form for options in kept for rows in options for row in rows]
        forms += [form for x, y, xy in system.products.values() for form in (x.form, y.form, xy + x.form)]
        shapes: dict[Quantity, list[Shape]] = {}
        for quantity, shape in dict.fromkeys(
            atom for form in forms if isinstance(form, Form) for atom in form.terms
        ):
            shapes.setdefault(quantity, []).append(shape)
        self.outlines = {q: Outline(q, each, near.get(q.name)) for q, each in shapes.items()}
        atoms = ((quantity, shape) for quantity, each in shapes.items() for shape in each)
        self._place = {atom: place for place, atom in enumerate(atoms)}
        self._columns = [slice(*ends) for ends in pairwise(np.cumsum([0, *map(len, shapes.values())]))]
        self._is_curved = any(outline.is_curved for outline in self.outlines.values())
        self._vectors: dict[str, tuple[Row, Floats]] = {}

    def solve(self, box: Box) -> Solution:
        solution, rows = Solution(), self._rows(box)
        if not rows:
            return solution
        matrix = np.array([self._vector(name, row) for name, row in rows.items()])
        beaten = np.array([row.strict or name.startswith("score") for name, row in rows.items()])
        for _ in range(_ROUNDS):
            each = self._corners(box)
            blocks = [matrix[:, at] @ corners.values for at, corners in zip(self._columns, each, strict=True)]
            slack, duals, weights = best_slack(blocks, matrix[:, -1], beaten)
            solution.programs, solution.size = solution.programs + 1, sum(block.size for block in blocks)
            if slack > _TIGHT:
                break
            is_clear = slack < _CLEAR and self._is_beyond_doubt(box, slack, duals @ np.abs(matrix), each)
            for multipliers in _roundings(dict(zip(rows, duals.tolist(), strict=True))):
                exact = {name: checker.rational(x) for name, x in multipliers.items()}
                if is_clear or closes(self._system, box, exact):
                    solution.multipliers = multipliers
                    return solution
            if not self._refine(box, rows, duals):
                break
        pull = (duals + 1e-3 * duals.max() + 1e-12) @ np.abs(matrix)
        for outline, corners, mix, at in zip(
            self.outlines.values(), each, weights, self._columns, strict=True
        ):
            solution.add(Mixture(outline, corners, mix, pull[at]))
        return solution

    def solve_exactly(self, box: Box) -> Multipliers | None:
        """Multipliers from the same program in rationals, for a slack of exactly zero or nearly so."""
        rows = self._rows(box)
        # A strict row for each open end gives a sum whose greatest value is zero, but is not attained.
        opens = [(q, x, side) for q in self.outlines for x, side in box.range(q) if side and abs(x) != INF]
        listed = [*rows.values(), *(Row(side * (q.form - x), True) for q, x, side in opens)]
        for _ in range(_ROUNDS if rows else 0):
            each = zip(self.outlines, self._corners(box), strict=True)
            blocks = [[_along(row, quantity, corners) for row in listed] for quantity, corners in each]
            found = exact_multipliers(
                blocks, [row.form.constant for row in listed], [row.strict for row in listed]
            )
            if found is None:
                return None
            multipliers = {name: y for name, y in zip(rows, found, strict=False) if y}
            if closes(self._system, box, multipliers):
                return {name: written(y) for name, y in multipliers.items()}
            if not self._refine(box, rows, np.array(found[: len(rows)], float)):
                break
        return None

    def _is_beyond_doubt(self, box: Box, slack: float, weights: Floats, each: list[Corners]) -> bool:
        """Whether the corners say all, and the slack is more than the rounding in a sum with these absolute weights."""
        sizes = np.concatenate([*(np.abs(corners.values).max(axis=1) for corners in each), [1.0]])
        is_exact = all(outline.is_exact(box.range(quantity)) for quantity, outline in self.outlines.items())
        return is_exact and bool(-slack > 1e-8 * (weights @ sizes))

    def _corners(self, box: Box) -> list[Corners]:
        return [outline.corners(box.range(quantity)) for quantity, outline in self.outlines.items()]

    def _rows(self, box: Box) -> dict[str, Row]:
        rows = {name: row for name, row in box.rows.items() if name not in self._left_out}
        for product in self._system.products:
            envelope = checker.envelope(self._system, box, product)
            rows |= {name: row for name, row in envelope.items() if isinstance(row.form, Form)}
        return rows

    def _vector(self, name: str, row: Row) -> Floats:
        """A row's coefficient on each atom, and then its constant."""
        if name not in self._vectors or self._vectors[name][0] is not row:
            vector = np.zeros(len(self._place) + 1)
            vector[[self._place[atom] for atom in row.form.terms]] = [*row.form.terms.values()]
            vector[-1] = row.form.constant
            self._vectors[name] = row, vector
        return self._vectors[name][1]

    def _refine(self, box: Box, rows: dict[str, Row], duals: Floats) -> bool:
        """Add the points at which curved terms are greatest for these duals. False if none is new."""
        if not self._is_curved:
            return False
        forms = (checker.exact(y) * row.form for y, row in zip(duals.tolist(), rows.values(), strict=True))
        where = best_point(box, checker.total(forms))
        added = [self.outlines[quantity].refine(box.range(quantity), x) for quantity, x in where.items()]
        return any(added)


def _along(row: Row, quantity: Quantity, corners: Corners) -> list[Number]:
    """A row's terms in one quantity, at each of its corners."""
    terms = checker.by_quantity(row.form)[quantity]
    points = zip(corners.ends, corners.insides, strict=True)
    return [sum(c * shape.at(x, inside) for shape, c in terms) for (x, _), inside in points]


def _roundings(duals: dict[str, float]) -> Iterator[Multipliers]:
    """Short multipliers first, as they read better and can cancel exactly."""
    if (largest := max(duals.values())) > 0:
        shares = {name: y / largest for name, y in duals.items() if y > 0}
        if len(shares) <= 6:
            simple = {name: Fraction(y).limit_denominator(10_000) for name, y in shares.items()}
            if all(abs(y - shares[name]) < 1e-9 * y for name, y in simple.items()):
                yield {name: written(y) for name, y in simple.items()}
        yield shares
