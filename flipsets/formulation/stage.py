"""One minimisation for one applicant: reduce, solve, replay, and learn from each solution that falls short.

It is a generator that yields actions and is sent their replay, so that many applicants share each replay.
"""

from collections import Counter
from collections.abc import Generator
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.engine import End
from flipsets.formulation import guesses, pieces, reduction
from flipsets.formulation.budget import Budget, Stopped
from flipsets.formulation.encoding import Aim, Encoding, Goal, Lessons, feature_weight
from flipsets.formulation.guesses import Screen
from flipsets.formulation.layout import Layout
from flipsets.formulation.menu import CHANGED, COST, SIZE, Menu, menus
from flipsets.solvers import Outcome, Stop
from flipsets.space import Evaluation
from flipsets.space.nodes import Requirement

T = TypeVar("T")
#: Yields `own[variable, action]`; is sent which actions were accepted, and their printed values.
Replaying = Generator[Floats, tuple[Bools, Floats], T]

#: Costs this close, relatively, are equal.
TOLERANCE = 2e-10
_DOUBT = 1e-6  # how far a solver's optimum may be above a known action before it is disbelieved
_MARGINS = (0.0, 1e-8, 1e-6, 1e-4)
_BLEND = np.append(np.geomspace(1e-6, 1, 13), 1.0)  # from a boundary solution towards one with a margin
_ROUNDS = 200  # solves in one minimisation, at an effort of 1
_CUTS_BEFORE_MARGIN = 8
_FEW_OPTIONS, _FIRST_RISE = 40, 1.01
_GROWTH = 1.5  # of the ceiling on cost, for trees and networks


@dataclass(frozen=True)
class Point:
    """An action, with each variable's cost and size of move."""

    own: Floats
    costs: Floats
    acted: Bools
    size: float

    def measure(self, aim: Aim) -> float:
        if aim is Aim.TIE:
            return feature_weight(len(self.own)) * int(self.acted.sum()) + self.size
        return float(self.costs.max(initial=0.0) if aim is Aim.PEAK else self.costs.sum())

    def meets(self, goal: Goal) -> bool:
        room = 1 + TOLERANCE
        return self.measure(Aim.TOTAL) <= goal.total * room and self.measure(Aim.PEAK) <= goal.peak * room


class Applicant:
    """The state of one applicant's MILP. `best` is the best accepted action of the current minimisation."""

    def __init__(
        self, layout: Layout, old: Floats, whole: Menu | None, lessons: Lessons, budget: Budget
    ) -> None:
        self.layout, self.old, self.lessons, self.budget = layout, old, lessons, budget
        self.today = old[[variable.index for variable in layout.variables]]
        self.edges: list[list[float]] = [[] for _ in layout.variables]
        self.best: Point | None = None
        self._whole, self._margin = whole, 0
        self._reduced: dict[float, tuple[Menu, reduction.Relaxation]] = {}
        self._failures: Counter[Requirement] = Counter()

    @property
    def whole(self) -> Menu:
        if self._whole is None:
            (self._whole,) = menus(self.layout, self.old[:, None], self.edges)
        return self._whole

    def reduced(self, peak: float = np.inf) -> tuple[Menu, reduction.Relaxation]:
        """The options that are worth having among those that cost no more than `peak`, and their bounds."""
        if peak not in self._reduced:
            menu = reduction.affordable(self.whole, self.lessons, peak)
            menu = reduction.undominated(self.layout, menu, self.lessons)
            self._reduced[peak] = menu, reduction.relax(self.layout, menu, self.lessons)
        return self._reduced[peak]

    def exclude(self, box: Floats) -> None:
        """Cut off a box, `[least, greatest][variable]`."""
        for k in np.flatnonzero(np.isfinite(box[0]) & ~np.array(self.layout.listed, bool)).tolist():
            self._cut(k, [float(np.nextafter(box[0, k], -np.inf)), box[1, k]])
        self.lessons.boxes.append(box)
        self._reduced.clear()

    def exclude_features(self, acted: Bools) -> None:
        self.lessons.acted.append(acted)
        self._reduced.clear()

    def _cut(self, k: int, edges: list[float]) -> bool:
        if new := set(edges).difference(self.edges[k]):
            self.edges[k] += sorted(new)
            self._whole = None
            self._reduced.clear()
        return bool(new)

    def minimise(self, goal: Goal, least: float = 0.0) -> Replaying[None]:
        """Make `best` optimal for a goal, or leave it None if the solver finds nothing. `least` is a hint."""
        self._margin = 0
        guess, greedy = self._first_ceiling(goal, least)
        for _ in range(round(_ROUNDS * max(self.budget.options.effort, 1))):
            if goal.peak not in self._reduced and self.layout.scored and not self.layout.ensembles:
                self._first_ceiling(goal, least)  # probe the new options
            known = np.inf if self.best is None else self._measure(self.best, goal.aim)
            room = abs(known) * (TOLERANCE if not self._margin else 100 * _MARGINS[self._margin])
            ceiling = min(guess, known + room)
            encoding = self._encode(goal, ceiling)
            cutoff = ceiling if ceiling < np.inf and self.layout.has_score else None
            outcome = self.budget.solve(encoding.milp, cutoff) if encoding else Outcome(Stop.CUTOFF)
            if encoding is None or outcome.values is None:
                if guess < known:
                    if greedy is not None:
                        yield from self._offer(goal, greedy, [greedy.own])
                    guess, greedy = self._raised(goal, guess), None
                    continue
                if self.best is None or self._margin:
                    return
                self.best = None
                raise self.budget.failure(f"said {outcome.stop}, but an approved action exists")
            bound, learnt = yield from self._examine(goal, encoding, outcome)
            self.budget.check(outcome)
            if self.best is not None:
                known = self._measure(self.best, goal.aim)
                if bound > known + _DOUBT * (abs(known) + _DOUBT * np.abs(encoding.milp.cost).max(initial=0)):
                    if self._margin:
                        return
                    raise self.budget.failure("called an action optimal, but a cheaper one exists")
                if bound <= ceiling + TOLERANCE * abs(ceiling) and (
                    known <= bound + TOLERANCE * abs(bound) or not learnt
                ):
                    return
            if bound > guess * (1 + TOLERANCE):
                if greedy is not None:
                    yield from self._offer(goal, greedy, [greedy.own])
                guess, greedy = np.inf, None
        raise Stopped(
            End.WORK_LIMIT,
            f"{self.budget.solver.name} gave no answer that held exactly within the limit on work",
        )

    def _measure(self, point: Point, aim: Aim) -> float:
        if aim is Aim.SHORTFALL and self.layout.goal is not None:
            return -float(np.asarray(self._evaluation(point.own).value(self.layout.goal)).item())
        return point.measure(aim)

    def _first_ceiling(self, goal: Goal, least: float) -> tuple[float, Point | None]:
        """A guess at the optimum, and the greedy action that it comes from, if any. A wrong guess costs time only."""
        if goal.aim not in (Aim.TOTAL, Aim.PEAK):
            return np.inf, None
        menu, relaxation = self.reduced(goal.peak)
        if goal.aim is Aim.TOTAL:
            screen = Screen(self.layout, menu, self.lessons)
            relaxation, cost, picks = guesses.guess(screen, relaxation, self.budget.effort)
            if relaxation.floor.min(initial=0.0) == np.inf:  # nothing is left for the solver but to say so
                menu = menu.only(menu.table[0, CHANGED] == 0)
                self._reduced[goal.peak] = menu, reduction.relax(self.layout, menu, self.lessons)
                return np.inf, None
            self._reduced[goal.peak] = menu, relaxation
            if picks is not None:
                return cost * (1 + TOLERANCE), self._point(menu, picks, menu.start[picks])
            if cost < np.inf:
                return cost, None
            if not self.layout.has_score:  # a small MILP first gives an incumbent, if not the optimum
                floors = np.sort(relaxation.floor)[_FEW_OPTIONS:]
                few = len(floors) < _FEW_OPTIONS or len(menu.table) > 1
                return np.inf if few else max(floors[0], least * _FIRST_RISE), None
        costs = np.sort(menu.table[-1, COST][menu.table[-1, COST] > 0])
        return self._raised(goal, max(least, costs[len(costs) // 16 :][:1].sum()) / _GROWTH**0.5), None

    def _raised(self, goal: Goal, ceiling: float) -> float:
        menu = self.reduced(goal.peak)[0]
        dearest = menu.each(np.maximum, menu.table[-1, COST])
        most = dearest.max(initial=0.0) if goal.aim is Aim.PEAK else dearest.sum()
        return ceiling * _GROWTH if self.layout.has_score and 0 < ceiling * _GROWTH < most else np.inf

    def _encode(self, goal: Goal, ceiling: float) -> Encoding | None:
        """The MILP of the actions within a ceiling on the aim; None if there is plainly none under a finite one."""
        menu, relaxation = self.reduced(goal.peak)
        if goal.aim is Aim.PEAK:
            goal = replace(goal, peak=min(goal.peak, ceiling))
            menu = reduction.affordable(menu, self.lessons, ceiling)
        elif goal.aim is Aim.TOTAL:
            goal = replace(goal, total=min(goal.total, ceiling))
        if goal.total < np.inf:
            if not menu.covers(kept := relaxation.floor <= goal.total * (1 + TOLERANCE)):
                return None
            menu = menu.only(kept)
        narrowed = reduction.within_trees(self.layout, menu, goal.total) if ceiling < np.inf else menu
        if narrowed is None:
            return None
        return Encoding(self.layout, narrowed, self.lessons, goal, _MARGINS[self._margin])

    def _examine(self, goal: Goal, encoding: Encoding, outcome: Outcome) -> Replaying[tuple[float, bool]]:
        """Replay a solution. Returns the bound that it stands for, and whether the MILP has changed since."""
        assert outcome.values is not None
        chosen, own = encoding.decode(outcome.values)
        menu, bound, tries = encoding.menu, outcome.objective, [own]
        if self._margin and (polished := self._without_margin(encoding, outcome.values)).values is not None:
            edge, bound = encoding.decode(polished.values)[1], polished.objective
            tries = [edge, *(np.where(edge == own, own, edge + share * (own - edge)) for share in _BLEND)]
        origin, start, end, _ = menu.points[:, chosen]
        if len(encoding.programme.pieces):  # a move of next to nothing is best not made at all
            clipped = [np.clip(each, np.minimum(start, end), np.maximum(start, end)) for each in tries]
            idle = np.abs(tries[0] - origin) <= np.maximum(
                4 * np.abs(start - origin), 1e-14 * np.abs(end - origin)
            )
            idle &= origin != start
            tries = [*(np.where(idle, origin, each) for each in clipped), *clipped] if idle.any() else clipped
        point = self._point(menu, chosen, tries[0])
        accepted = yield from self._offer(goal, point, tries)
        learnt = self._refine_enclosures(encoding, outcome.values)
        if not accepted:
            self.budget.rejected += not learnt
            self._learn(tries[0], start, end, learnt)
        elif goal.aim is not Aim.SHORTFALL and menu.sag.any():
            learnt |= self._refine_costs(menu.points[:, chosen], point)
        return bound, learnt or not accepted

    def _refine_costs(self, chosen: Floats, point: Point) -> bool:
        refined, allowed = False, TOLERANCE * point.costs.sum() / (2 * len(point.own))
        for k in np.flatnonzero(chosen[3] > allowed).tolist():
            (origin, start, end, sag), variable = chosen[:, k], self.layout.variables[k]
            if variable.cost.kind == "l2":
                tangents = self.lessons.tangents.setdefault(k, [])
                tangents.extend(
                    added := pieces.more_tangents(origin, end, point.own[k], tangents, allowed / sag)
                )
                refined |= bool(len(added))
            else:
                refined |= self._cut(k, pieces.refinement(variable, start, end, point.own[k]))
        return refined

    def _without_margin(self, encoding: Encoding, solution: Floats) -> Outcome:
        """The best solution with the same integers and no margin: the infimum that the margin hid."""
        milp = Encoding(self.layout, encoding.menu, self.lessons, encoding.goal).milp
        if milp.n_columns != len(solution):
            return Outcome(Stop.INFEASIBLE)
        lower, upper = (np.where(milp.integer, solution, side) for side in (milp.lower, milp.upper))
        return self.budget.solve(replace(milp, lower=lower, upper=upper))

    def _offer(self, goal: Goal, point: Point, tries: list[Floats]) -> Replaying[bool]:
        """Replay some versions of an action, and keep the first that is accepted if it is the best so far."""
        accepted, printed = yield np.array(tries).T
        if not accepted.any():
            return False
        point = self._moved(point, printed[:, accepted.argmax()])
        if point.meets(goal) and (
            self.best is None or self._measure(point, goal.aim) < self._measure(self.best, goal.aim)
        ):
            self.best = point
        return True

    def _point(self, menu: Menu, chosen: Ints, own: Floats) -> Point:
        table = menu.table[0][:, chosen]
        start = Point(menu.start[chosen], table[COST], table[CHANGED] > 0, float(table[SIZE].sum()))
        if len(menu.table) == 1:
            return start
        return self._moved(Point(self.today, np.zeros(len(own)), np.zeros(len(own), bool), 0.0), own)

    def _moved(self, point: Point, own: Floats) -> Point:
        """A point, priced anew if its values have changed."""
        if all(self.layout.listed) or np.array_equal(point.own, own, equal_nan=True):
            return point
        acted = (own != self.today) & (own == own)
        costs, size = np.zeros(len(own)), 0.0
        for k in np.flatnonzero(acted).tolist():
            move = self.today[k : k + 1], own[k : k + 1]
            costs[k] = self.layout.variables[k].price(*move).item()
            size += self.layout.variables[k].move_size(*move).item()
        return Point(own, costs, acted, size)

    def _evaluation(self, own: Floats) -> Evaluation:
        values = {variable.index: own[k : k + 1] for k, variable in enumerate(self.layout.variables)}
        return Evaluation(self.layout.space.columns, self.old[:, None], values)

    def _refine_enclosures(self, encoding: Encoding, solution: Floats) -> bool:
        refined = False
        for atom, enclosure in encoding.enclosures.items():
            edges = self.lessons.edges.setdefault(atom, [[], []])
            for known, new in zip(edges, enclosure.refinement(solution), strict=False):
                refined |= not set(new) <= set(known)
                known += new
        return refined

    def _learn(self, own: Floats, start: Floats, end: Floats, refined: bool) -> None:
        """Keep the solver from an action that failed the replay: cut it off or, on a continuum, add a margin."""
        layout, after = self.layout, self._evaluation(own)
        verdicts = [(each, *after.holds(each)) for each in layout.requirements]
        suspects = [each for each, _, possibly in verdicts if not np.all(possibly)][:1]
        suspects = suspects or [each for each, surely, _ in verdicts if not np.all(surely)]
        columns = frozenset().union(*(each.support for each in suspects)) if suspects else layout.position
        involved = np.array([variable.index in columns for variable in layout.variables], bool)
        if not suspects or not all(np.all(after.holds(each)[0]) for each in layout.limits):
            involved[:] = True
        continuous = np.array([variable.is_continuous for variable in layout.variables], bool)
        sliding = (involved & continuous & (start != end)).any()
        if sliding and refined:
            return
        self._failures.update(suspects)
        rows = [row for each in suspects or layout.requirements[:1] for row in each.rows]
        if sliding:
            soft = {
                row for row in rows if not suspects or not np.all(after.row_holds(row)[0])
            } - self.lessons.soft
            self.lessons.soft |= soft
            if self._margin + 1 < len(_MARGINS) or soft:
                self._margin += not (soft and self._margin)
                return
        elif any(self._failures[each] >= _CUTS_BEFORE_MARGIN for each in suspects):
            self.lessons.soft.update(row for row in rows if row.strict)
            self._margin = max(self._margin, 1)
        box = np.where(continuous, np.sort([start, end], axis=0), own)
        box[:, np.isnan(own)] = [[-np.inf], [-np.inf]]
        self.exclude(np.where(involved, box, np.nan))
