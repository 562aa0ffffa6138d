"""One minimisation for one applicant: reduce, solve, replay, and learn from each solution that falls short.

It is a generator that yields actions and is sent their replay, so that many applicants share each replay.
"""

from collections.abc import Generator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.engine import End
from flipsets.formulation import guesses, reduction
from flipsets.formulation.applicant import TOLERANCE, Applicant, Point
from flipsets.formulation.budget import Stopped
from flipsets.formulation.encoding import Aim, Encoding, Goal
from flipsets.formulation.menu import CHANGED, COST, Menu
from flipsets.formulation.repair import Repair, versions
from flipsets.solvers import Outcome, Stop

T = TypeVar("T")
#: Yields `own[variable, action]`; is sent which actions were accepted, and their printed values.
Replaying = Generator[Floats, tuple[Bools, Floats], T]

_DOUBT = 1e-6  # how far a solver's optimum may be above a known action before it is disbelieved
_EXACT = 1e-14  # how far a solution may miss a row, relatively, and count as on it
_LAST_DIGITS = 1e-9  # moves of this size, from an open edge, are too small for a solver to see
_ROUNDS = 200  # solves in one minimisation, at an effort of 1
_FEW_OPTIONS, _FIRST_RISE = 40, 1.01  # for a first ceiling without a greedy action
_GROWTH = 1.5  # of the ceiling, for trees and networks


def minimise(applicant: Applicant, goal: Goal, least: float = 0.0) -> Replaying[None]:
    """Make `applicant.best` optimal for a goal, or leave it None if the solver finds nothing.

    `least` is a hint at the optimum from below.
    """
    stage = _Stage(applicant, goal, least)
    try:
        for _ in range(round(_ROUNDS * max(applicant.budget.options.effort, 1))):
            if (yield from stage.round()):
                return
        raise Stopped(End.WORK_LIMIT, "no solution held exactly")
    except Stopped as stopped:
        if stopped.end is not End.FAILED and applicant.layout.has_score:
            yield from stage.offer_greedy()
        raise


class _Stage:
    """`guess` is a ceiling that may be too low, which costs time only. It may come from a `greedy` action."""

    def __init__(self, applicant: Applicant, goal: Goal, least: float) -> None:
        self.applicant, self.goal, self.least = applicant, goal, least
        self.layout, self.budget, self.repair = applicant.layout, applicant.budget, Repair(applicant)
        self.greedy: tuple[Menu, Ints] | None = None
        self.guess = self._first_guess() if goal.aim in (Aim.TOTAL, Aim.PEAK) else np.inf

    @property
    def known(self) -> float:
        return np.inf if self.applicant.best is None else self._measure(self.applicant.best)

    def round(self) -> Replaying[bool]:
        """Solve once, and say whether that has settled the matter."""
        known, margin = self.known, self.repair.margin
        admits_best = not margin and self.goal.aim is not Aim.SHORTFALL  # repairs can cut the best action off
        ceiling = min(self.guess, known + abs(known) * (100 * margin or TOLERANCE))
        encoding = self._encode(ceiling)
        cutoff = ceiling if ceiling < np.inf and self.layout.has_score else None
        outcome = Outcome(Stop.CUTOFF)
        if encoding is not None:
            outcome = self.budget.solve(encoding.milp, cutoff, self._start(encoding))
            doubtful = self.guess >= known if outcome.values is None else bool(encoding.enclosures)
            if doubtful and not margin and self.layout.continuous.any():
                outcome = self.budget.second_opinion(encoding.milp, cutoff, outcome)
        if encoding is None or outcome.values is None:
            if self.guess < known:
                yield from self.offer_greedy()
                self.guess = self._raised(self.guess)
                return False
            if admits_best and (best := self.applicant.best) and best.size > _LAST_DIGITS:
                self.applicant.best = None
                raise self.budget.failure(f"said {outcome.stop}, but an approved action exists")
            return True
        bound, changed = yield from self._examine(encoding, outcome.values, outcome.objective)
        self.budget.check(outcome)
        if bound > self.guess * (1 + TOLERANCE):
            yield from self.offer_greedy()
            self.guess = np.inf
        if (known := self.known) == np.inf:
            return False
        if bound > known + _DOUBT * (abs(known) + _DOUBT * np.abs(encoding.milp.cost).max(initial=0)):
            if admits_best:
                raise self.budget.failure("called an action optimal, but a cheaper one exists")
            return True
        is_global = min(bound, known) <= ceiling + TOLERANCE * abs(ceiling)
        return is_global and (known <= bound + TOLERANCE * abs(bound) or not changed)

    def _start(self, encoding: Encoding) -> Floats | None:
        """The greedy action as a solution, if the options are the only columns."""
        menu = encoding.menu
        if self.greedy is None or encoding.milp.n_columns != len(menu.variable):
            return None
        values = self.greedy[0].start[self.greedy[1]][menu.variable]
        start: Floats = ((menu.start == values) | (np.isnan(values) & np.isnan(menu.start))).astype(float)
        return start

    def _measure(self, point: Point) -> float:
        if self.goal.aim is Aim.SHORTFALL and self.layout.goal is not None:
            return -float(np.asarray(self.applicant.evaluation(point.own).value(self.layout.goal)).item())
        return point.measure(self.goal.aim)

    def _first_guess(self) -> float:
        if self.goal.aim is Aim.TOTAL and (cost := self._search()) < np.inf:
            return cost * (1 + TOLERANCE)
        menu, relaxation = self.applicant.reduced(self.goal.peak)
        if self.layout.has_score:
            costs = np.sort(menu.table[-1, COST][menu.table[-1, COST] > 0])
            return self._raised(max(self.least, costs[len(costs) // 16 :][:1].sum()) / _GROWTH**0.5)
        floors = np.sort(relaxation.floor)[_FEW_OPTIONS:]
        if len(floors) < _FEW_OPTIONS or len(menu.table) > 1 or self.goal.aim is Aim.PEAK:
            return np.inf
        return max(float(floors[0]), self.least * _FIRST_RISE)  # a small MILP first gives an incumbent

    def _search(self) -> float:
        """Look for a cheap action without the solver, and keep what that shows about the options."""
        menu, relaxation = self.applicant.reduced(self.goal.peak)
        screen = guesses.Screen(self.layout, menu, self.applicant.lessons)
        relaxation, cost, picks = guesses.guess(screen, relaxation, self.budget.effort)
        if relaxation.floor.min(initial=np.inf) == np.inf:  # nothing is left for the solver but to say so
            menu = menu.only(menu.table[0, CHANGED] == 0)
            relaxation = reduction.relax(self.layout, menu, self.applicant.lessons)
        self.applicant.menus[self.goal.peak] = menu, relaxation
        self.greedy = None if picks is None else (screen.menu, picks)
        return cost

    def _raised(self, ceiling: float) -> float:
        menu = self.applicant.reduced(self.goal.peak)[0]
        dearest = menu.each(np.maximum, menu.table[-1, COST])
        most = dearest.max(initial=0.0) if self.goal.aim is Aim.PEAK else dearest.sum()
        return ceiling * _GROWTH if self.layout.has_score and 0 < ceiling * _GROWTH < most else np.inf

    def _encode(self, ceiling: float) -> Encoding | None:
        """The MILP of the actions within a ceiling on the aim; None if a finite one plainly admits none."""
        goal, lessons = self.goal, self.applicant.lessons
        if goal.aim in (Aim.TOTAL, Aim.TIE) and self.layout.probed and goal.peak not in self.applicant.menus:
            self._search()  # the options have changed, and a network's floors with them
        menu, relaxation = self.applicant.reduced(goal.peak)
        if goal.aim is Aim.PEAK:
            goal = replace(goal, peak=min(goal.peak, ceiling))
            menu = reduction.affordable(menu, lessons, ceiling)
        elif goal.aim is Aim.TOTAL:
            goal = replace(goal, total=min(goal.total, ceiling))
        if goal.total < np.inf:
            if not menu.covers(kept := relaxation.floor <= goal.total * (1 + TOLERANCE)):
                return None
            menu = menu.only(kept)
        narrowed = reduction.within_trees(self.layout, menu, goal.total) if ceiling < np.inf else menu
        return (
            None if narrowed is None else Encoding(self.layout, narrowed, lessons, goal, self.repair.margin)
        )

    def _examine(self, encoding: Encoding, solution: Floats, bound: float) -> Replaying[tuple[float, bool]]:
        """Replay a solution. Returns the bound that it stands for, and whether the MILP has changed since."""
        applicant, menu, inner = self.applicant, encoding.menu, None
        chosen, own = encoding.decode(solution)
        slides = (menu.is_piece[chosen] & self.layout.continuous).any()
        loose = slides and encoding.milp.violation(solution) > _EXACT  # the solver has used its tolerance
        if (loose or self.repair.margin) and (edge := self._vertex(encoding, solution)).values is not None:
            inner = own if self.repair.margin else None
            own, bound, solution = encoding.decode(edge.values)[1], edge.objective, edge.values
        point = yield from self._offer(menu, chosen, versions(self.layout, menu, chosen, own, inner))
        if point is not None and (tries := self.repair.towards(point.own)):
            yield from self._offer(menu, chosen, tries)
        refined = applicant.refine_enclosures(encoding, solution)
        if point is not None and self.goal.aim is Aim.SHORTFALL and not refined:
            # No row tests the score, so a value on the wrong side of an edge shows only as a lower score.
            allowed = (
                _DOUBT * (1 + abs(bound)) + encoding.linear(self.layout.forms[self.layout.main].node).error
            )
            point = point if self._measure(point) <= bound + allowed else None
        if point is None:
            self.budget.rejected += not refined
            self.repair.learn(menu, chosen, own, refined)
        elif self.goal.aim is not Aim.SHORTFALL and len(menu.table) > 1:
            refined |= applicant.refine_costs(menu, chosen, point)
        return bound, refined or point is None

    def _vertex(self, encoding: Encoding, solution: Floats) -> Outcome:
        """The best solution with the same integers and no margin, as a linear programme.

        A solver finds that vertex to the last digit, where its branch and bound only comes within tolerance.
        """
        milp = Encoding(self.layout, encoding.menu, self.applicant.lessons, encoding.goal).milp
        if milp.n_columns != len(solution):
            return Outcome(Stop.INFEASIBLE)
        lower, upper = (np.where(milp.integer, solution, side) for side in (milp.lower, milp.upper))
        return self.budget.solve(replace(milp, lower=lower, upper=upper, integer=np.zeros_like(milp.integer)))

    def offer_greedy(self) -> Replaying[None]:
        if self.greedy is not None:
            (menu, picks), self.greedy = self.greedy, None
            yield from self._offer(menu, picks, [menu.start[picks]])

    def _offer(self, menu: Menu, chosen: Ints, tries: list[Floats]) -> Replaying[Point | None]:
        """The first of some versions of an action that is accepted. It is kept if it is the best so far."""
        accepted, printed = yield np.array(tries).T
        if not accepted.any():
            return None
        point = self.applicant.point(menu, chosen, printed[:, accepted.argmax()])
        if point.meets(self.goal) and self._measure(point) < self.known:
            self.applicant.best = point
        return point
