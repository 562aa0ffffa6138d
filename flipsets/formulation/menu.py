"""An applicant's menu: the options of every variable, with a table of each form's value at each option."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.formulation import pieces
from flipsets.formulation.layout import Layout
from flipsets.space import Evaluation, Variable
from flipsets.space.decimals import decimal_places
from flipsets.space.evaluation import EPSILON
from flipsets.space.nodes import Node, Operation

#: The last three rows of a table, after those of the forms.
COST, CHANGED, SIZE = -3, -2, -1
_SAMPLES = 400


@dataclass(frozen=True)
class Known:
    """For each form: its known part, its atoms' coefficients, the float error of its tables, and `unit`.

    Every exact value of a form is a multiple of its unit, which is zero where no such number is of use.
    """

    constant: Floats
    coefficients: Mapping[int, Floats]
    error: Floats
    unit: Floats


class Clauses(NamedTuple):
    """Rows `sum of gains[option, row] >= needs[row]`. In each clause, all rows of some alternative hold."""

    gains: Floats
    needs: Floats
    alternatives: Ints  # each one's first row, and then the number of rows
    clauses: Ints  # each one's first alternative, and then the number of alternatives

    def hold(self, totals: Any) -> Bools:
        """For each action's `totals[action, row]`."""
        met = np.logical_and.reduceat(totals >= self.needs, self.alternatives[:-1], axis=1)
        held: Bools = np.asarray(np.logical_or.reduceat(met, self.clauses[:-1], axis=1).all(axis=1))
        return held


@dataclass(frozen=True, eq=False)
class Menu:
    """Options, ordered by variable. An option is one value, or a piece over which every table is affine.

    `table[0, row, option]` is a row's value at `start`, and `table[-1]` at `end`. The cost of a piece is at
    least its secant less `sag`. A continuous piece next to today's value has that as its `origin`.
    """

    known: Known
    variable: Ints
    table: Floats
    points: Floats  # [origin, start, end, sag][option]

    @property
    def start(self) -> Floats:
        return self.points[1]  # type: ignore[no-any-return]

    @property
    def end(self) -> Floats:
        return self.points[2]  # type: ignore[no-any-return]

    @property
    def sag(self) -> Floats:
        return self.points[3]  # type: ignore[no-any-return]

    @cached_property
    def is_piece(self) -> Bools:
        piece: Bools = np.abs(self.end - self.start) > 0
        return piece

    @cached_property
    def first(self) -> Ints:
        """Each variable's first option. In a whole menu, that one keeps today's value."""
        return self.variable.searchsorted(np.arange(self.variable[-1] + 1 if len(self.variable) else 0))

    @cached_property
    def cost(self) -> Floats:
        """A lower bound on the cost at both ends of each option."""
        cost: Floats = self.table[:, COST] - self.sag
        return cost

    @cached_property
    def least_cost(self) -> Floats:
        return self.table[0, COST]  # type: ignore[no-any-return]

    def each(self, reduction: np.ufunc, values: Any) -> Any:
        """A reduction of the last axis over each variable's options."""
        return reduction.reduceat(values, self.first, axis=-1)

    def only(self, kept: Bools) -> "Menu":
        """Some of the options, among them at least one of each variable."""
        at = kept.nonzero()[0]
        return Menu(self.known, self.variable[at], self.table.take(at, axis=2), self.points.take(at, axis=1))

    def covers(self, kept: Bools) -> bool:
        return bool(self.each(np.logical_or, kept).all())

    def sampled(self) -> "Menu":
        """With some points along each piece in its place. They need not be on the variable's grid."""
        if not self.is_piece.any():
            return self
        counts = np.where(self.is_piece, max(_SAMPLES // int(self.is_piece.sum()), 2), 1)
        at = np.arange(len(counts)).repeat(counts)
        shares = np.square(
            (np.arange(len(at)) - (counts.cumsum() - counts)[at]) / np.maximum(counts - 1, 1)[at]
        )
        table = self.table[0][:, at] + shares * (self.table[1] - self.table[0])[:, at]
        values = self.start[at] + shares * (self.end - self.start)[at]
        return Menu(
            self.known, self.variable[at], table[None], np.array([values, values, values, 0 * shares])
        )

    def collapsed(self, flat: Bools) -> "Menu":
        """With some pieces cut back to their starts."""
        table, points = self.table.copy(), self.points.copy()
        table[-1][:, flat], points[:3, flat], points[3, flat] = table[0][:, flat], points[1, flat], 0.0
        return replace(self, table=table, points=points)


def menus(layout: Layout, values: Floats, edges: Sequence[Sequence[float]] = ()) -> list[Menu]:
    """The whole menu of each applicant in `values[column, row]`; one row only if a variable is ranged.

    `edges` are further places at which to cut each ranged variable.
    """
    old = values[:, :, None]
    today = Evaluation(layout.space.columns, old)
    ends, allowed = [], []
    for k, variable in enumerate(layout.variables):
        if layout.listed[k]:
            start = end = variable.ladder
            allowed.append(_after(True, variable.allows(today, start), values.shape[1]))
        else:
            start, end = pieces.pieces(variable, today, [*layout.edges[k], *(edges[k] if edges else ())])
            allowed.append(np.ones((1, 1 + len(start)), bool))
        ends.append([_after(old[variable.index], side, values.shape[1]) for side in (start, end)])
    sizes = [mask.shape[1] for mask in allowed]
    spans = [slice(stop - size, stop) for size, stop in zip(sizes, np.cumsum(sizes), strict=True)]
    sides = 1 if all(layout.listed) else 2
    table = np.zeros((values.shape[1], sides, len(layout.forms) + 3, sum(sizes)))
    points = np.zeros((values.shape[1], 4, sum(sizes)))
    error = np.zeros((values.shape[1], len(layout.forms)))
    for side in range(sides):
        own = {variable.index: ends[k][side] for k, variable in enumerate(layout.variables)}
        moved = Evaluation(layout.space.columns, old, own)
        for k, variable in enumerate(layout.variables):
            points[:, 1 + side :, spans[k]] = own[variable.index][:, None]
            _price(
                variable, old[variable.index], own[variable.index], allowed[k], table[:, side, :, spans[k]]
            )
        for number, form in enumerate(layout.forms):
            for k, part in form.parts.items():
                table[:, side, number, spans[k]] = moved.value(part)
                noise = moved.error(part)
                error[:, number] += np.where(allowed[k] & np.isfinite(noise), noise, 0.0).max(axis=1)
    points[:, 0], points[:, 3] = points[:, 1], 0.0
    for k, variable in enumerate(layout.variables):
        if not layout.listed[k]:
            _finish_pieces(variable, table[0, :, :, spans[k]], points[0, :, spans[k]])
    owner = np.arange(len(sizes)).repeat(sizes)
    kept = np.hstack([np.zeros((values.shape[1], 0), bool), *allowed])
    for number in layout.separable:  # the model rejects these values
        undefined = ~np.isfinite(table[:, 0, number])
        kept &= ~undefined | (table[:, 0, CHANGED] == 0)
    return [
        Menu(known, owner, table[row], points[row]).only(kept[row])
        for row, known in enumerate(_known(layout, values, error))
    ]


def _after(first: Any, others: Any, rows: int) -> Any:
    """One column, and then others, for every row."""
    joined = np.empty((rows, 1 + others.shape[-1]), others.dtype)
    joined[:, :1], joined[:, 1:] = first, others
    return joined


def _price(variable: Variable, old: Floats, own: Floats, allowed: Bools, table: Floats) -> None:
    new = own[:, 1:]
    table[:, COST, 1:] = variable.price(old, new, allowed[:, 1:])
    table[:, CHANGED, 1:] = 1.0
    table[:, SIZE, 1:] = variable.move_size(old, new)


def _finish_pieces(variable: Variable, table: Floats, points: Floats) -> None:
    """Fill in the sags, and measure a continuous piece next to today's value from that value itself."""
    origin, start, end, sag = points
    old = start[0]
    if not variable.column.usable(start[:1]).all():
        return
    sag[1:] = pieces.sag(variable, old, start[1:], end[1:])
    if variable.is_continuous:
        near = np.abs(start - old) <= 1.5 * np.abs(variable.snap(start, 1) - start)
        for option in np.flatnonzero(near & (end != start)):
            share = abs((start[option] - old) / (end[option] - start[option]))
            here, there, stay = table[0, :, option], table[1, :, option], table[0, :, 0]
            no_jump = np.abs(here - stay) <= 2 * share * np.abs(there - here) + 8 * EPSILON * np.abs(stay)
            here[no_jump], origin[option] = stay[no_jump], old


class _Lattice(Evaluation):
    def _count_places(self, node: Node) -> Any:
        """A ratio of features carries a factor `usable / usable`, which is 1 if it is anything."""
        if isinstance(node, Operation) and node.operator == "/" and not node.support:
            same = (self.value(node) == 1) & (self.places(node.left) + self.places(node.right) == 0)
            return np.where(same, 0.0, np.inf)
        return super()._count_places(node)


def _known(layout: Layout, values: Floats, error: Floats) -> list[Known]:
    rows = values.shape[1]
    today = Evaluation(layout.space.columns, values)
    finest = {variable.index: _finest(variable, values[variable.index]) for variable in layout.variables}
    lattice = _Lattice(layout.space.columns, values, finest)
    continuous = {variable.index for variable in layout.variables if variable.is_continuous}
    constant, unit = np.zeros((2, rows, len(layout.forms)))
    coefficients = {}
    for number, form in enumerate(layout.forms):
        constant[:, number] = today.value(form.known)
        error[:, number] += np.nan_to_num(today.error(form.known), posinf=0.0)
        if not form.node.support & continuous:
            unit[:, number] = 10.0 ** -lattice.places(form.node)
        if form.atoms:
            coefficients[number] = np.array([np.broadcast_to(today.value(c), rows) for c, _ in form.atoms]).T
    error *= 1 + len(layout.variables) / 4  # for adding the parts
    unit[unit <= 8 * error] = 0.0
    return [
        Known(constant[row], {number: c[row] for number, c in coefficients.items()}, error[row], unit[row])
        for row in range(rows)
    ]


def _finest(variable: Variable, old: Floats) -> Floats:
    """Of each applicant's possible values, one with the most decimal places."""
    if variable.is_continuous:
        return old
    samples = variable.grid.at(np.arange(2)) if variable.grid else variable.ladder
    samples = np.append(samples, variable.filled or 0.0)
    places = decimal_places(samples)
    return np.where(decimal_places(old) > places.max(), old, samples[places.argmax()])
