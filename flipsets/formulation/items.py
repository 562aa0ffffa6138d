"""One applicant's items: the minimisations that make an item cheapest, and the cut that follows it."""

from dataclasses import dataclass, field

import numpy as np

from flipsets.arrays import Floats
from flipsets.engine import End
from flipsets.formulation import reduction
from flipsets.formulation.applicant import TOLERANCE, Applicant, Point
from flipsets.formulation.budget import Stopped
from flipsets.formulation.encoding import Aim, Goal, feature_weight
from flipsets.formulation.guesses import Screen, least_peak
from flipsets.formulation.menu import CHANGED, SIZE
from flipsets.formulation.stage import Replaying, minimise
from flipsets.options import Cuts

#: Room for rounding in a ceiling that must admit the action that it comes from.
_ROOM = 1 + 1e-13


@dataclass
class Listing:
    """A row's actions so far, whether each is optimal, and how the list ended."""

    items: list[tuple[Floats, bool]] = field(default_factory=list)
    end: End = End.ENOUGH
    reason: str = ""

    def stop(self, applicant: Applicant, stopped: Stopped) -> "Listing":
        self.end, self.reason = stopped.end, stopped.reason
        if applicant.best is not None:
            self.items.append((applicant.best.own, False))
        return self


def flipset(applicant: Applicant, count: int) -> Replaying[Listing]:
    listing, least = Listing(), 0.0
    aim = Aim.PEAK if applicant.layout.space.minimises_peak else Aim.TOTAL
    try:
        while len(listing.items) < count:
            if (best := (yield from cheapest(applicant, least))) is None:
                listing.end = End.EXHAUSTED
                break
            listing.items.append(((yield from _settle_tie(applicant, best)).own, True))
            least = best.measure(aim)
            if len(listing.items) < count:
                _add_cut(applicant)
    except Stopped as stopped:
        listing.stop(applicant, stopped)
    return listing


def best_score(applicant: Applicant) -> Replaying[Listing]:
    try:
        yield from minimise(applicant, Goal(Aim.SHORTFALL))
    except Stopped as stopped:
        return Listing().stop(applicant, stopped)
    return Listing(end=End.EXHAUSTED) if applicant.best is None else Listing([(applicant.best.own, True)])


def cheapest(applicant: Applicant, least: float = 0.0) -> Replaying[Point | None]:
    """An action of least cost, given that none costs less than `least`."""
    if not applicant.layout.space.minimises_peak:
        yield from minimise(applicant, Goal(Aim.TOTAL), least)
        return applicant.best
    if all(applicant.layout.listed) and not applicant.layout.ensembles:
        # A lower bound on the largest cost is usually attained, which saves minimising it.
        screen = Screen(applicant.layout, applicant.reduced()[0], applicant.lessons)
        peak = max(least, least_peak(screen, applicant.budget.effort))
        yield from minimise(applicant, Goal(Aim.TOTAL, peak=peak + TOLERANCE * peak))
        if applicant.best is not None:
            return applicant.best
    yield from minimise(applicant, Goal(Aim.PEAK), least)
    if applicant.best is not None:
        yield from minimise(applicant, Goal(Aim.TOTAL, peak=_peak(applicant, applicant.best)))
    return applicant.best


def _peak(applicant: Applicant, best: Point) -> float:
    room = 1 + TOLERANCE if all(applicant.layout.listed) else _ROOM
    return best.measure(Aim.PEAK) * room if applicant.layout.space.minimises_peak else np.inf


def _settle_tie(applicant: Applicant, best: Point) -> Replaying[Point]:
    """Among the actions of the same cost, the one with the fewest features and then the smallest moves."""
    cost, peak = best.measure(Aim.TOTAL), _peak(applicant, best)
    menu, relaxation = applicant.reduced(peak)
    penalties = feature_weight(len(best.own)) * menu.table[0, CHANGED] + menu.table[0, SIZE]
    tied = reduction.ties(
        menu, relaxation, cost, cost * (1 + TOLERANCE), penalties, best.measure(Aim.TIE) - 1e-12
    )
    if tied is None or (len(tied) and Screen(applicant.layout, menu, applicant.lessons).passes(tied).any()):
        sliding = applicant.layout.continuous.any()
        try:
            yield from minimise(applicant, Goal(Aim.TIE, cost * (_ROOM if sliding else 1 + TOLERANCE), peak))
        except Stopped as stopped:
            if stopped.end is End.TIME_LIMIT:
                raise  # any other stop is repeatable, and the action is cheapest all the same
        # On a continuum, the solver's tolerance alone buys a slightly smaller move.
        other = applicant.best
        if other and other.measure(Aim.TIE) < best.measure(Aim.TIE) - 1e-4 * best.size * sliding:
            best = other
    applicant.best = best
    return best


def _add_cut(applicant: Applicant) -> None:
    best, applicant.best = applicant.best, None
    assert best is not None
    if applicant.lessons.cuts is Cuts.ACTIONS:
        applicant.exclude(best.own, best.own)
    else:
        applicant.exclude_features(best.acted)
