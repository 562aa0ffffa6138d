"""Keeping a MILP on the scale of its answer, when a feature's bounds are far wider than any sensible move.

A solver's tolerances are relative to the largest numbers in a row, so beside a `max` of a billion it loses moves of
a few hundred. Such a range is cut into pieces, of which a MILP holds only the near ones, or the affordable ones.
Breakpoints change no solution, so nothing here has to be exact.
"""

import numpy as np

from flipsets.arrays import Bools, Floats
from flipsets.formulation.option_table import OptionTable
from flipsets.formulation.structure import Structure

#: The radii of a variable, as multiples of its size today.
_MULTIPLES = np.array([2.0**4, 2.0**10, 2.0**16])
#: A size is at least this share of the range, and a piece that is trimmed keeps this share of the size.
_LEAST_SHARE = 2.0**-20
_FEW_STEPS = 16
#: A piece is trimmed if it goes this many times as far as can be afforded.
_EXCESS = 8
_HALVINGS = 2.0 ** -np.arange(48)


def radii(structure: Structure, today: Floats) -> list[Floats]:
    """Ever larger distances that each variable may move, of which the last are infinite."""
    if structure.all_listed:
        return [np.full(len(today), np.inf)]
    levels = np.full((len(_MULTIPLES), len(today)), np.inf)
    for k, variable in enumerate(structure.variables):
        if not structure.listed[k] and variable.column.usable(today[k : k + 1]).all():
            width = variable.bounds[1] - variable.bounds[0]
            step = float(variable.grid.step) if variable.grid else 0.0
            distances = max(abs(today[k]), width * _LEAST_SHARE, _FEW_STEPS * step) * _MULTIPLES
            levels[:, k] = np.where(64 * distances < width, distances, np.inf)
    return [*(level for level in levels if np.isfinite(level).any()), np.full(len(today), np.inf)]


def within(options: OptionTable, today: Floats, radius: Floats) -> Bools:
    """The options that lie within each variable's radius. Radii are breakpoints, so no piece crosses one."""
    middle = (options.start + options.end) / 2
    return ~(np.abs(middle - today[options.variable]) > radius[options.variable])


def trimming(
    structure: Structure, options: OptionTable, today: Floats, ceiling: float
) -> list[tuple[int, float]]:
    """The variables, and breakpoints of theirs, that part the affordable start of a long piece from the rest."""
    found = []
    straddles = options.is_piece & (options.least_cost <= ceiling) & (options.greatest_cost > ceiling)
    for k, end in zip(options.variable[straddles].tolist(), options.end[straddles], strict=True):
        variable, moves = structure.variables[k], (end - today[k]) * _HALVINGS
        least = _FEW_STEPS * float(variable.grid.step) if variable.grid else _LEAST_SHARE * abs(today[k])
        too_dear = variable.price(np.full(len(moves), today[k]), today[k] + moves) > ceiling
        if len(moves := moves[too_dear & (np.abs(moves) >= least)]) and moves[-1] / moves[0] <= 1 / _EXCESS:
            found.append((k, float(today[k] + 2 * moves[-1])))
    return found
