"""What is done about rounding: the nearby actions that are tried, and the answer to a failed replay."""

from collections import Counter

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.formulation.instance import Instance
from flipsets.formulation.option_table import OptionTable
from flipsets.formulation.structure import Structure
from flipsets.space.nodes import Requirement, Row

MARGINS = (0.0, 1e-7, 3e-6, 1e-4)
_BLEND = np.geomspace(1e-7, 1, 15)  # from a solution on the boundary towards one with a margin
_CUTS_BEFORE_MARGIN = 8
_NOISE = 1e-11  # as a share of the move along a piece
_FAR_STEPS = 1e6  # past this many steps, a solver's relative tolerance can hide one of them


def roundings(
    structure: Structure, options: OptionTable, chosen: Ints, own: Floats, with_margin: Floats | None
) -> list[Floats]:
    """The actions that a solution may stand for, cheapest first. `with_margin` has the same integers."""
    if not options.is_piece[chosen].any():
        return [own]
    origin, start, end, _ = options.points[:, chosen]
    # A solver's rounding must neither show in a value nor keep it from the end of its piece.
    noise = _NOISE * np.abs(own - origin) * structure.continuous
    neat = np.where(np.abs(own - end) < noise, end, np.where(np.abs(own) < noise, 0.0, own))
    tries = [own] if np.array_equal(neat, own, equal_nan=True) else [neat, own]
    if with_margin is not None:
        tries += _between(structure, own, with_margin)
    for k, variable in enumerate(structure.variables):
        if variable.grid and abs(own[k] - start[k]) > _FAR_STEPS * variable.grid.step:
            shorter = variable.snap(own[k], np.sign(start[k] - own[k]) * np.array([2, 1]))
            tries = [np.where(np.arange(len(own)) == k, value, own) for value in shorter] + tries
    clipped = [each.clip(np.minimum(start, end), np.maximum(start, end)) for each in tries]
    # A move of next to nothing is best not made at all.
    idle = np.abs(own - origin) <= np.maximum(4 * np.abs(start - origin), 1e-14 * np.abs(end - origin))
    idle &= (origin != start) & structure.continuous
    return [np.where(idle, origin, each) for each in clipped if idle.any()] + clipped


def _between(structure: Structure, boundary: Floats, inner: Floats) -> list[Floats]:
    return [np.where(structure.continuous, boundary + share * (inner - boundary), inner) for share in _BLEND]


class Repair:
    """Keeps the solver from actions that failed the replay, for one minimisation.

    A point gets a no-good cut. A continuum cannot, so there the rows that failed get a `margin`, which grows.
    """

    def __init__(self, instance: Instance) -> None:
        self.instance, self._level = instance, 0
        self._boundary: Floats | None = None  # the last continuous action that failed with no margin
        self._failures: Counter[Requirement] = Counter()

    @property
    def margin(self) -> float:
        return MARGINS[self._level]

    def towards(self, accepted: Floats) -> list[Floats]:
        """Actions from the last failure with no margin to an accepted one that acts on the same features.

        A margin can push a solution into another piece, where the boundary solution is out of its reach.
        """
        if self._boundary is None or not self._level:
            return []
        today = self.instance.today
        if ((self._boundary == today) != (accepted == today)).any():
            return []
        return _between(self.instance.structure, self._boundary, accepted)

    def reject(self, options: OptionTable, chosen: Ints, own: Floats, refined: bool) -> None:
        """`refined` says that an enclosure was loose at this action, and is now tighter."""
        structure, margin_rows = self.instance.structure, self.instance.refinements.margin_rows
        suspects, rows = self._failing(own)
        columns = frozenset().union(*(each.support for each in suspects)) if suspects else structure.position
        involved: Bools = np.array([column in columns for column in structure.position], bool)
        self._failures.update(suspects)
        if (involved & structure.continuous & options.is_piece[chosen]).any():
            if not self._level:
                self._boundary = own
            if refined or self._widen_margin(rows):
                return
            self.instance.gave_up_values = True
        elif any(self._failures[each] >= _CUTS_BEFORE_MARGIN for each in suspects):
            margin_rows.update(row for row in rows if row.strict)  # many actions have a slack of exactly 0
            self._level = max(self._level, 1)
        ends = np.sort([options.start[chosen], options.end[chosen]], axis=0)
        least, greatest = np.where(structure.continuous, ends, own)
        self.instance.cut_off_box(least, greatest, involved)

    def _failing(self, own: Floats) -> tuple[list[Requirement], set[Row]]:
        """A requirement that surely fails, or else all that may; and their rows that do not surely hold."""
        structure, after = self.instance.structure, self.instance.evaluation(own)
        verdicts = [(each, *after.holds(each)) for each in (*structure.limits, *structure.requirements)]
        suspects = [each for each, _, possibly in verdicts if not np.all(possibly)][:1]
        suspects = suspects or [each for each, surely, _ in verdicts if not np.all(surely)]
        if not suspects:  # the model's library had the last word
            return [], {each.rows[0] for each in structure.requirements if each.kind == "score"}
        return suspects, {
            row for each in suspects for row in each.rows if not np.all(after.row_holds(row)[0])
        }

    def _widen_margin(self, rows: set[Row]) -> bool:
        """Give these rows the margin, or a larger one if they have it. False if they have the largest."""
        margin_rows = self.instance.refinements.margin_rows
        if rows <= margin_rows or not self._level:
            if self._level + 1 == len(MARGINS):
                return False
            self._level += 1
        margin_rows |= rows
        return True
