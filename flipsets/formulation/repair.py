"""What is done about rounding: the nearby actions that are tried, and the answer to a failed replay."""

from collections import Counter

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.formulation.applicant import Applicant
from flipsets.formulation.layout import Layout
from flipsets.formulation.menu import Menu
from flipsets.space.nodes import Requirement

MARGINS = (0.0, 1e-7, 3e-6, 1e-4)
_BLEND = np.geomspace(1e-7, 1, 15)  # from a solution on the boundary towards one with a margin
_CUTS_BEFORE_MARGIN = 8
_NOISE = 1e-11  # as a share of the move along a piece
_FAR_STEPS = 1e6  # past this many steps, a solver's relative tolerance can hide one of them


def versions(layout: Layout, menu: Menu, chosen: Ints, own: Floats, inner: Floats | None) -> list[Floats]:
    """The actions that a solution may stand for, cheapest first. `inner` is the same with a margin."""
    if not menu.is_piece[chosen].any():
        return [own]
    origin, start, end, _ = menu.points[:, chosen]
    # A solver's rounding must neither show in a value nor keep it from the end of its piece.
    noise = _NOISE * np.abs(own - origin) * layout.continuous
    neat = np.where(np.abs(own - end) < noise, end, np.where(np.abs(own) < noise, 0.0, own))
    tries = [own] if np.array_equal(neat, own, equal_nan=True) else [neat, own]
    if inner is not None:
        tries += [np.where(layout.continuous, own + share * (inner - own), inner) for share in _BLEND]
    for k, variable in enumerate(layout.variables):
        if variable.grid and abs(own[k] - start[k]) > _FAR_STEPS * variable.grid.step:
            shorter = variable.snap(own[k], np.sign(start[k] - own[k]) * np.array([2, 1]))
            tries = [np.where(np.arange(len(own)) == k, value, own) for value in shorter] + tries
    clipped = [each.clip(np.minimum(start, end), np.maximum(start, end)) for each in tries]
    # A move of next to nothing is best not made at all.
    idle = np.abs(own - origin) <= np.maximum(4 * np.abs(start - origin), 1e-14 * np.abs(end - origin))
    idle &= (origin != start) & layout.continuous
    return [np.where(idle, origin, each) for each in clipped if idle.any()] + clipped


class Repair:
    """Keeps the solver from actions that failed the replay, for one minimisation.

    A point is cut off. A continuum cannot be, so there the rows that failed get a `margin`, which grows.
    """

    def __init__(self, applicant: Applicant) -> None:
        self.applicant, self._level = applicant, 0
        self._edge: Floats | None = None
        self._failures: Counter[Requirement] = Counter()

    @property
    def margin(self) -> float:
        return MARGINS[self._level]

    def towards(self, inner: Floats) -> list[Floats]:
        """Actions from the last failure with no margin to an accepted one that acts on the same features.

        A margin can push a solution into another piece, where the boundary solution is out of its reach.
        """
        layout, edge = self.applicant.layout, self._edge
        today = self.applicant.old[list(layout.position)]
        if edge is None or not self._level or ((edge == today) != (inner == today)).any():
            return []
        return [np.where(layout.continuous, edge + share * (inner - edge), inner) for share in _BLEND]

    def learn(self, menu: Menu, chosen: Ints, own: Floats, refined: bool) -> None:
        """`refined` says that an enclosure was loose at this action, and is now tighter."""
        layout, lessons = self.applicant.layout, self.applicant.lessons
        after = self.applicant.evaluation(own)
        verdicts = [(each, *after.holds(each)) for each in (*layout.limits, *layout.requirements)]
        suspects = [each for each, _, possibly in verdicts if not np.all(possibly)][:1]
        suspects = suspects or [each for each, surely, _ in verdicts if not np.all(surely)]
        rows = {row for each in suspects for row in each.rows if not np.all(after.row_holds(row)[0])}
        columns = frozenset().union(*(each.support for each in suspects)) if suspects else layout.position
        involved: Bools = np.array([column in columns for column in layout.position], bool)
        if not suspects:  # the model's library had the last word
            rows = {each.rows[0] for each in layout.requirements if each.kind == "score"}
        self._failures.update(suspects)
        if (involved & layout.continuous & menu.is_piece[chosen]).any():
            self._edge = self._edge if self._level else own
            if refined:
                return
            if self._level + 1 < len(MARGINS) or not rows <= lessons.soft:
                self._level += not self._level or rows <= lessons.soft
                lessons.soft |= rows
                return
        elif any(self._failures[each] >= _CUTS_BEFORE_MARGIN for each in suspects):
            lessons.soft.update(row for row in rows if row.strict)  # many actions have a slack of exactly 0
            self._level = max(self._level, 1)
        least, greatest = np.where(layout.continuous, np.sort(menu.points[1:3, chosen], axis=0), own)
        self.applicant.exclude(least, greatest, involved)
