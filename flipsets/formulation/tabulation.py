"""From applicants to their option tables: every table of the problem, evaluated at every option."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from flipsets.arrays import Bools, Floats
from flipsets.formulation import pieces
from flipsets.formulation.option_table import CHANGED, COST, ORIGIN, SAG, SIZE, START, Known, OptionTable
from flipsets.formulation.structure import Structure
from flipsets.space import Evaluation, Variable
from flipsets.space.decimals import decimal_places
from flipsets.space.evaluation import EPSILON
from flipsets.space.nodes import Node, Operation


def tabulate(
    structure: Structure, values: Floats, breakpoints: Sequence[Sequence[float]] = ()
) -> list[OptionTable]:
    """All the options of each applicant in `values[column, row]`; one row only if a variable is ranged.

    `breakpoints` are further places at which to cut each ranged variable.
    """
    old, rows = values[:, :, None], values.shape[1]
    ends, allowed = _candidates(structure, old, breakpoints)
    sizes = [mask.shape[1] for mask in allowed]
    spans = [slice(*span) for span in pairwise(accumulate(sizes, initial=0))]
    sides = 1 if structure.all_listed else 2
    table = np.zeros((rows, sides, len(structure.forms) + 3, sum(sizes)))
    points = np.zeros((rows, 4, sum(sizes)))
    error = np.zeros((rows, len(structure.forms)))
    for side in range(sides):
        own = {variable.index: ends[k][side] for k, variable in enumerate(structure.variables)}
        for k, variable in enumerate(structure.variables):
            new = own[variable.index]
            points[:, START + side :, spans[k]] = new[:, None]
            _price(variable, old[variable.index], new, allowed[k], table[:, side, :, spans[k]])
        moved = Evaluation(structure.space.columns, old, own)
        for number, form in enumerate(structure.forms):
            for k, node in form.tables.items():
                table[:, side, number, spans[k]] = moved.value(node)
                noise = moved.error(node)
                error[:, number] += np.where(allowed[k] & np.isfinite(noise), noise, 0.0).max(axis=1)
    points[:, ORIGIN], points[:, SAG] = points[:, START], 0.0
    for k, variable in enumerate(structure.variables):
        if not structure.listed[k]:
            _finish_pieces(variable, table[0, :, :, spans[k]], points[0, :, spans[k]])
    kept = np.hstack([np.zeros((rows, 0), bool), *allowed])
    for number in structure.separable:  # no move may lead to a value that the model rejects
        kept &= np.isfinite(table[:, 0, number]) | (table[:, 0, CHANGED] == 0)
    owner = np.arange(len(sizes)).repeat(sizes)
    return [
        OptionTable(known, owner, table[row], points[row]).subset(kept[row])
        for row, known in enumerate(_known(structure, values, error))
    ]


def _candidates(
    structure: Structure, old: Floats, breakpoints: Sequence[Sequence[float]]
) -> tuple[list[tuple[Floats, Floats]], list[Bools]]:
    """For each variable, as `[row, option]` with today's value first: the starts and ends, and what is allowed."""
    today, rows = Evaluation(structure.space.columns, old), old.shape[1]
    ends, allowed = [], []
    for k, variable in enumerate(structure.variables):
        if structure.listed[k]:
            start = end = variable.ladder
            allowed.append(_prepend(True, variable.allows(today, start), rows))
        else:
            further = breakpoints[k] if breakpoints else ()
            start, end = pieces.pieces(variable, today, [*structure.breakpoints[k], *further])
            allowed.append(np.ones((1, 1 + len(start)), bool))
        stay = old[variable.index]
        ends.append((_prepend(stay, start, rows), _prepend(stay, end, rows)))
    return ends, allowed


def _prepend(first: Any, others: Any, rows: int) -> Any:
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
    """For counting the decimal places that a form's exact values can have."""

    def _count_places(self, node: Node) -> Any:
        """A ratio of features carries a factor `usable / usable`, which is 1 if it is anything."""
        if isinstance(node, Operation) and node.operator == "/" and not node.support:
            same = (self.value(node) == 1) & (self.places(node.left) + self.places(node.right) == 0)
            return np.where(same, 0.0, np.inf)
        return super()._count_places(node)


def _known(structure: Structure, values: Floats, error: Floats) -> list[Known]:
    rows = values.shape[1]
    today = Evaluation(structure.space.columns, values)
    finest = {variable.index: _finest(variable, values[variable.index]) for variable in structure.variables}
    lattice = _Lattice(structure.space.columns, values, finest)
    continuous = {variable.index for variable in structure.variables if variable.is_continuous}
    constant, unit = np.zeros((2, rows, len(structure.forms)))
    coefficients = {}
    for number, form in enumerate(structure.forms):
        constant[:, number] = today.value(form.known)
        error[:, number] += np.nan_to_num(today.error(form.known), posinf=0.0)
        if not form.node.support & continuous:
            unit[:, number] = 10.0 ** -lattice.places(form.node)
        if form.atoms:
            coefficients[number] = np.array([np.broadcast_to(today.value(c), rows) for c, _ in form.atoms]).T
    error *= 1 + len(structure.variables) / 4  # for adding the parts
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
