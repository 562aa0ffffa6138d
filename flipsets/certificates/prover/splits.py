"""Where to split a case that its relaxation does not close."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

import numpy as np

from flipsets.certificates.checker import INF, LINEAR, Box, End, FullSystem, Number, Quantity, Range, exact
from flipsets.certificates.prover.corners import Outline, breaking_at
from flipsets.certificates.prover.points import Point
from flipsets.certificates.prover.relaxation import Mixture, Solution
from flipsets.certificates.prover.steps import Step, divides, split_after


def at_mixture(box: Box, solution: Solution) -> Step | None:
    """Split the quantity whose mixture of corners, being no single allowed value, flatters the bound most."""
    found = [flaw for mixture in solution.mixtures if (flaw := _flaw(box, mixture))]
    return max(found, key=lambda flaw: flaw[0])[1] if found else None


def _flaw(box: Box, mixture: Mixture) -> tuple[float, Step] | None:
    """How much it matters that a mixture is no allowed value, and a split that leaves the mixture out."""
    outline, corners, weights, pull = mixture
    if len(used := np.flatnonzero(weights > 1e-9)) < 2:
        return None
    quantity, mixed = outline.quantity, (corners.ends[used[0]], corners.ends[used[-1]])
    x = min(max(exact(float(corners.positions @ weights)), mixed[0][0]), mixed[1][0])
    if quantity.points is None and quantity.moves_to(x):
        allowed = [x]
    else:
        cells = quantity.cells(box.range(quantity), [breaking_at([x])])
        allowed = [end for low, high, _ in cells for end, _ in (low, high)]
    nearest = min(allowed, key=lambda end: abs(end - x))
    errors = np.abs(np.array([shape(nearest) for shape in outline.shapes], float) - corners.values @ weights)
    spread = np.ptp(corners.values, axis=1)
    if not (errors > 1e-12 * spread).any():
        return None
    ends: list[End]
    if quantity.points is not None:
        ends = [(max(end for end in allowed if end <= x), 0) if x < mixed[1][0] else (x, -1)]
    elif not (ends := [*_breaks(outline, mixed)]):  # it is curved there: split between x and the middle
        at = exact(float(Fraction(2 * x + mixed[0][0] + mixed[1][0], 4)))
        if not ((errors > 1e-10 * spread).any() and mixed[0][0] < at < mixed[1][0]):
            return None
        ends = [(at, 0)]
    return float(pull @ errors), split_after(quantity, min(ends, key=lambda end: abs(end[0] - x)))


def _breaks(outline: Outline, span: Range) -> Iterator[End]:
    """The ends within a span at which a quantity's allowed values, or any of its shapes, change."""
    quantity = outline.quantity
    breaks = {quantity.today, quantity.window[0][0], quantity.window[1][0], *quantity.special} - {None}
    breaks.update(x for shape in outline.shapes for x in shape.breaks)
    return _dividing(span, sorted(breaks))


def _dividing(span: Range, points: Iterable[Number]) -> Iterator[End]:
    return ((x, side) for x in points for side in (0, -1) if divides(span, (x, side)))


def at_any_break(box: Box, outlines: Iterable[Outline]) -> Iterator[Step]:
    """Splits between two cells of a quantity."""
    for outline in outlines:
        breaks = (x for shape in outline.shapes for x in shape.breaks)
        for end in _dividing(box.range(outline.quantity), breaks):
            yield split_after(outline.quantity, end)


def at_point(box: Box, point: Point, variables: Iterable[Quantity]) -> Step | None:
    """A split, at the point, of the first of these variables that is discrete and not yet fixed."""
    for variable in variables:
        (low, _), (high, _) = box.range(variable)
        if low < high and variable.points is not None:
            return split_after(variable, (point[variable], 0 if point[variable] < high else -1))
    return None


def at_ratio_limits(system: FullSystem, box: Box) -> Iterator[Step]:
    """Splits at the limits that rows put on a lone ratio. Its product rows then bind its parts."""
    for quotient, _, _ in system.products.values():
        for form, strict in box.rows.values():
            if len(form.terms) == 1 and (slope := form.terms.get((quotient, LINEAR))):
                end = Fraction(-form.constant) / slope, -(strict == (slope < 0))
                if divides(box.range(quotient), end):
                    yield split_after(quotient, end)


def at_loose_ratios(system: FullSystem, box: Box, solution: Solution) -> Iterator[Step]:
    """Splits of the ratios that differ, in the solution, from the quotient of their parts."""
    for quotient, divisor, above in system.products.values() if solution.values else ():
        x, y, xy = solution.values[quotient], solution.values[divisor], sum(solution.terms(above))
        is_ratio = divisor.window[0][0] == 0  # and not a structural effect
        if not is_ratio or abs(x * y - xy) <= 1e-10 * (abs(xy) + 1e-3 * y):
            continue
        low, high = (float(end) for end, _ in box.range(quotient))
        room = 0.0 if INF in (-low, high) else (high - low) / 20
        # An unbounded range is cut off a few times farther out each time.
        at = (x + xy / y) / 2 if y > 0 and room else min(max(x, 4 * min(high, 0) - 1), 4 * max(low, 0) + 1)
        at = float(f"{min(max(at, low + room), high - room):.12g}")
        if low < at < high and abs(at) < 1e12:
            yield split_after(quotient, (exact(at), 0))
