"""One applicant's flipset: minimise the cost, break ties, add a no-good cut, and repeat."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from flipsets.arrays import Floats
from flipsets.engine import End
from flipsets.formulation import divisors
from flipsets.formulation.instance import TOLERANCE, Action, Instance
from flipsets.formulation.milp import Goal, Objective
from flipsets.formulation.minimisation import Replaying, minimise
from flipsets.formulation.option_table import CHANGED, SIZE
from flipsets.formulation.presolve.peak import least_peak
from flipsets.formulation.presolve.ties import tied_actions
from flipsets.formulation.solver_calls import Stopped
from flipsets.space.variables import tie_per_change

#: Room for rounding in a ceiling that must admit the action that it comes from.
_ROOM = 1 + 1e-13
_DOUBT = 1e-6  # an action that is this much cheaper, relatively, refutes an optimum
_UNDER_FLOOR = "a further item may exist where a ratio's divisor is almost 0; give the divisor a min above 0"
_GAVE_UP = "a further item may exist among continuous values that failed the replay; give the features a step"


class Item(NamedTuple):
    own: Floats
    optimal: bool


@dataclass
class Listing:
    """A row's items so far, and how the list ended."""

    items: list[Item] = field(default_factory=list)
    end: End = End.ENOUGH
    reason: str = ""

    def stop(self, instance: Instance, stopped: Stopped) -> "Listing":
        self.end, self.reason = stopped.end, stopped.reason
        if instance.incumbent is not None:
            self.items.append(Item(instance.incumbent.own, False))
        return self


def flipset(instance: Instance, count: int) -> Replaying[Listing]:
    """At most `count` items, by rising cost."""
    listing, least = Listing(), 0.0
    try:
        while len(listing.items) < count:
            best, is_proved = yield from _cheapest_at_any_divisor(instance, least)
            doubt = _GAVE_UP if instance.gave_up_values else "" if is_proved else _UNDER_FLOOR
            if best is None:  # with no item, this claim needs a certificate in any case
                is_complete = not doubt or not listing.items
                listing.end, listing.reason = (End.EXHAUSTED, "") if is_complete else (End.FAILED, doubt)
                break
            least = best.peak if instance.structure.space.minimises_peak else best.total
            best = yield from _break_tie(instance, best)
            listing.items.append(Item(best.own, not doubt))
            if len(listing.items) < count:
                instance.cut_off_item(best)
    except Stopped as stopped:
        listing.stop(instance, stopped)
    return listing


def best_score(instance: Instance) -> Replaying[Listing]:
    """The one allowed action with the best score."""
    divisors.set_floors(instance, divisors.FLOORS[1])
    try:
        yield from minimise(instance, Goal(Objective.SHORTFALL))
    except Stopped as stopped:
        return Listing().stop(instance, stopped)
    best = instance.incumbent
    return Listing(end=End.EXHAUSTED) if best is None else Listing([Item(best.own, True)])


def _cheapest_at_any_divisor(instance: Instance, least: float) -> Replaying[tuple[Action | None, bool]]:
    """The cheapest action above ever lower floors on divisors, and whether none under the last can be cheaper."""
    objective = Objective.PEAK if instance.structure.space.minimises_peak else Objective.TOTAL
    best, cost = None, np.inf
    for share in divisors.FLOORS:
        divisors.set_floors(instance, share)
        instance.incumbent = None
        try:
            yield from _cheapest(instance, least)
        finally:  # a stop keeps the best action above any floor
            if instance.incumbent is not None and instance.value(instance.incumbent, objective) < cost:
                best, cost = instance.incumbent, instance.value(instance.incumbent, objective)
            instance.incumbent = best
        if divisors.none_cheaper_under_floors(instance, objective, cost):
            return best, True
    return best, False


def _cheapest(instance: Instance, least: float) -> Replaying[None]:
    """Make the incumbent an action of least cost, given that none costs less than `least`."""
    structure = instance.structure
    if not structure.space.minimises_peak:
        yield from minimise(instance, Goal(Objective.TOTAL), least)
        return
    if structure.all_listed and not structure.ensembles:
        # A lower bound on the largest cost is usually attained, which saves minimising it.
        peak = max(least, least_peak(instance.screen(), instance.calls.effort))
        yield from minimise(instance, Goal(Objective.TOTAL, peak=peak + TOLERANCE * peak))
        if instance.incumbent is not None:
            return
    yield from minimise(instance, Goal(Objective.PEAK), least)
    if instance.incumbent is not None:
        yield from minimise(instance, Goal(Objective.TOTAL, peak=_peak_ceiling(instance, instance.incumbent)))


def _peak_ceiling(instance: Instance, best: Action) -> float:
    if not instance.structure.space.minimises_peak:
        return np.inf
    return best.peak * (1 + TOLERANCE if instance.structure.all_listed else _ROOM)


def _break_tie(instance: Instance, best: Action) -> Replaying[Action]:
    """Among the actions of the same cost, the one with the fewest features and then the smallest moves."""
    peak, is_continuous = _peak_ceiling(instance, best), instance.structure.continuous.any()
    if not _may_tie(instance, best, peak):
        return best
    total = best.total * (_ROOM if is_continuous else 1 + TOLERANCE)
    try:
        yield from minimise(instance, Goal(Objective.TIE_BREAK, total, peak))
    except Stopped as stopped:
        if stopped.end is End.TIME_LIMIT:
            raise  # any other stop is repeatable, and the action is cheapest all the same
    other = instance.incumbent or best
    if other.total < best.total * (1 - _DOUBT):
        raise instance.calls.failure(End.FALSE_OPTIMAL, "called an action optimal, but a cheaper one exists")
    # On a continuum, the solver's tolerance alone buys a slightly smaller move at the same cost.
    noise = 1e-4 * best.size if is_continuous and other.total >= best.total * (1 - TOLERANCE) else 0.0
    return other if other.tie_break < best.tie_break - noise else best


def _may_tie(instance: Instance, best: Action, peak: float) -> bool:
    """False if no action that would win the tie costs the same."""
    options, bounds = instance.presolve(peak)
    penalties = tie_per_change(len(best.own)) * options.table[0, CHANGED] + options.table[0, SIZE]
    ceiling = best.total * (1 + TOLERANCE)
    tied = tied_actions(options, bounds, best.total, ceiling, penalties, best.tie_break - 1e-12)
    return tied is None or bool(len(tied) and instance.screen(peak).passes(tied).any())
