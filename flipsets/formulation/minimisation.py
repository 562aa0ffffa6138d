"""One minimisation for one applicant: presolve, solve, replay, and refine until the incumbent meets the bound.

It is a generator that yields actions and is sent their replay, so that many applicants share each replay.
"""

from collections.abc import Generator
from dataclasses import replace
from typing import TypeVar

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.engine import End
from flipsets.formulation import ranges
from flipsets.formulation.instance import TOLERANCE, Action, Instance, Presolved
from flipsets.formulation.milp import Goal, Objective, RecourseMilp
from flipsets.formulation.option_table import OptionTable
from flipsets.formulation.presolve import dominance, heuristics, leaves
from flipsets.formulation.presolve.lagrangian import lagrangian_bounds
from flipsets.formulation.repair import Repair, roundings
from flipsets.formulation.solver_calls import Stopped
from flipsets.solvers import Outcome, Stop

T = TypeVar("T")
#: Yields `own[variable, action]`; is sent which actions were accepted, and their printed values.
Replaying = Generator[Floats, tuple[Bools, Floats], T]

_COSTS = (Objective.TOTAL, Objective.PEAK)
_DOUBT = 1e-6  # how far a solver's optimum may be above the incumbent before it is disbelieved
_EXACT = 1e-14  # how far a solution may miss a row, relatively, and count as on it
_LAST_DIGITS = 1e-9  # moves of this size, from an open edge, are too small for a solver to see
_ROUNDS = 200  # solves in one minimisation, at an effort of 1
_FEW_OPTIONS, _FIRST_RISE = 40, 1.01  # for a first ceiling without a warm start
_DWARFED = 1e3  # an optimum is confirmed without the options that cost this many times as much
_GROWTH = 1.5  # of the ceiling, for trees and networks


def minimise(instance: Instance, goal: Goal, least: float = 0.0) -> Replaying[None]:
    """Make the instance's incumbent optimal for a goal, or leave it None if the solver finds nothing.

    `least` is a hint at the optimum from below.
    """
    minimisation = _Minimisation(instance, goal, least)
    try:
        for _ in range(round(_ROUNDS * max(instance.calls.settings.effort, 1))):
            if (yield from minimisation.round()) and not minimisation.widen():
                return
        raise Stopped(End.WORK_LIMIT, "no solution held exactly")
    except Stopped as stopped:
        if stopped.end < End.FAILED and instance.structure.has_score_atom:
            yield from minimisation.offer_warm_start()
        raise


def presolved_milp(
    instance: Instance, goal: Goal, ceiling: float, margin: float, stage: int = -1
) -> RecourseMilp | None:
    """The MILP of the actions within a ceiling on the objective and a stage's radii; None if there plainly are none."""
    if (options := _affordable(instance, goal, ceiling)) is None:
        return None
    if len(instance.radii) > 1:
        if not options.covers(near := ranges.within(options, instance.today, instance.radii[stage])):
            return None
        options = options.subset(near)
    goal = _under_ceiling(goal, ceiling)
    reduced = leaves.within_reach(instance.structure, options, goal.total) if ceiling < np.inf else options
    return None if reduced is None else instance.build(reduced, goal, margin)


def _under_ceiling(goal: Goal, ceiling: float) -> Goal:
    if goal.objective is Objective.PEAK:
        return replace(goal, peak=min(goal.peak, ceiling))
    return replace(goal, total=min(goal.total, ceiling)) if goal.objective is Objective.TOTAL else goal


def _affordable(instance: Instance, goal: Goal, ceiling: float) -> OptionTable | None:
    """The options that presolve leaves under a ceiling; None if it leaves some variable none."""
    options, bounds = instance.presolve(goal.peak)
    if goal.objective is Objective.PEAK:
        return dominance.affordable(options, instance.cuts, ceiling)
    if (total := _under_ceiling(goal, ceiling).total) == np.inf:
        return options
    kept = bounds.with_option <= total * (1 + TOLERANCE)
    return options.subset(kept) if options.covers(kept) else None


class _Minimisation:
    """`trial_ceiling` keeps the MILP small. It may be below the optimum, which only costs time.

    `stage` indexes the instance's radii: the near values are searched first, and the far ones only if affordable.
    """

    def __init__(self, instance: Instance, goal: Goal, least: float) -> None:
        self.instance, self.goal = instance, goal
        self.structure, self.calls, self.repair = instance.structure, instance.calls, Repair(instance)
        self.warm_start: tuple[OptionTable, Ints] | None = None  # not yet replayed
        self.stage = 0
        instance.allow_relaxations()
        self.trial_ceiling = self._first_ceiling(least) if goal.objective in _COSTS else np.inf

    @property
    def upper_bound(self) -> float:
        """The incumbent's value."""
        incumbent = self.instance.incumbent
        return np.inf if incumbent is None else self.instance.value(incumbent, self.goal.objective)

    def round(self) -> Replaying[bool]:
        """Solve once, and say whether that has settled the matter."""
        upper, margin = self.upper_bound, self.repair.margin
        # A margin can cut the incumbent off, and so can a repair when no row tests the score.
        admits_incumbent = not margin and self.goal.objective is not Objective.SHORTFALL
        admits_incumbent &= self._is_near(self.instance.incumbent)
        ceiling = self._ceiling
        self._prepare(ceiling)
        model = presolved_milp(self.instance, self.goal, ceiling, margin, self.stage)
        outcome = Outcome(Stop.CUTOFF) if model is None else self._solve(model, ceiling, upper)
        if model is None or outcome.values is None:
            return (yield from self._without_solution(outcome.stop, admits_incumbent))
        bound, changed = yield from self._examine(model, outcome.values, outcome.objective)
        self.calls.check_limits(outcome)
        if bound > self.trial_ceiling * (1 + TOLERANCE):
            yield from self.offer_warm_start()
            self.trial_ceiling = np.inf
        if (upper := self.upper_bound) == np.inf:
            return False
        if bound > upper + _DOUBT * (abs(upper) + _DOUBT * np.abs(model.milp.cost).max(initial=0)):
            if admits_incumbent:
                raise self.calls.failure(
                    End.FALSE_OPTIMAL, "called an action optimal, but a cheaper one exists"
                )
            return True
        is_dwarfed = 0 < _DWARFED * upper < model.options.greatest_cost.max(initial=0.0)
        if is_dwarfed and ceiling > 2 * upper and self.goal.objective in _COSTS:
            return False  # solve again, under the incumbent's cost
        is_global = min(bound, upper) <= ceiling + TOLERANCE * abs(ceiling)
        return is_global and (upper <= bound + TOLERANCE * abs(bound) or not changed)

    def widen(self) -> bool:
        """Go on to the next stage that adds an option which could do better. False if there is none."""
        radii, today = self.instance.radii, self.instance.today
        if self.stage + 1 == len(radii):
            return False
        self._prepare(self._ceiling)
        cheaper = min(self._ceiling, self.upper_bound * (1 - 2 * TOLERANCE))
        if (options := _affordable(self.instance, self.goal, cheaper)) is None:
            return False
        counts = [ranges.within(options, today, radius).sum() for radius in radii]
        wider = [stage for stage, count in enumerate(counts) if count > counts[self.stage]]
        self.stage = min(wider, default=self.stage)
        return bool(wider)

    @property
    def _ceiling(self) -> float:
        upper = self.upper_bound
        return min(self.trial_ceiling, upper + abs(upper) * (100 * self.repair.margin or TOLERANCE))

    def _is_near(self, action: Action | None) -> bool:
        radii = self.instance.radii
        if action is None or self.stage + 1 == len(radii):
            return True
        return not (np.abs(action.own - self.instance.today) >= radii[self.stage]).any()

    def offer_warm_start(self) -> Replaying[None]:
        if self.warm_start is not None:
            (options, picks), self.warm_start = self.warm_start, None
            yield from self._offer(options, picks, [options.start[picks]])

    def _first_ceiling(self, least: float) -> float:
        if self.goal.objective is Objective.TOTAL and (cost := self._run_heuristics()) < np.inf:
            return cost * (1 + TOLERANCE)
        options, bounds = self.instance.presolve(self.goal.peak)
        if self.structure.has_score_atom:
            costs = np.sort(options.greatest_cost[options.greatest_cost > 0])
            cheap = costs[len(costs) // 16] if len(costs) else 0.0
            return self._raised(max(least, cheap) / _GROWTH**0.5)
        dearer = np.sort(bounds.with_option)[_FEW_OPTIONS:]
        if len(dearer) < _FEW_OPTIONS or options.is_ranged or self.goal.objective is Objective.PEAK:
            return np.inf
        return max(float(dearer[0]), least * _FIRST_RISE)  # a small MILP first gives an incumbent

    def _raised(self, ceiling: float) -> float:
        options = self.instance.presolve(self.goal.peak).options
        near = ranges.within(options, self.instance.today, self.instance.radii[self.stage])
        dearest = options.per_variable(np.maximum, np.where(near, options.greatest_cost, 0.0))
        most = dearest.max(initial=0.0) if self.goal.objective is Objective.PEAK else dearest.sum()
        return ceiling * _GROWTH if self.structure.has_score_atom and 0 < ceiling * _GROWTH < most else np.inf

    def _run_heuristics(self) -> float:
        """Find a warm start and return its cost. The bounds that probing gives on the way are kept."""
        instance, peak = self.instance, self.goal.peak
        options, bounds = instance.presolve(peak)
        cost, picks, bounds = heuristics.warm_start(instance.screen(peak), bounds, self.calls.effort)
        self.warm_start = None if picks is None else (options, picks)
        if bounds.with_option.min(initial=np.inf) == np.inf:  # nothing is left for the solver but to say so
            options = options.subset(~options.moves)
            bounds = lagrangian_bounds(self.structure, options, instance.cuts)
        instance.presolved[peak] = Presolved(options, bounds)
        return cost

    def _prepare(self, ceiling: float) -> None:
        limited = _under_ceiling(self.goal, ceiling)
        self.instance.trim(min(limited.total, limited.peak))
        is_probed = self.structure.network_rows and self.goal.objective in (
            Objective.TOTAL,
            Objective.TIE_BREAK,
        )
        if is_probed and self.goal.peak not in self.instance.presolved:
            self._run_heuristics()  # the options have changed, and need probing again

    def _solve(self, model: RecourseMilp, ceiling: float, upper: float) -> Outcome:
        cutoff = ceiling if ceiling < np.inf and self.structure.has_score_atom else None
        outcome = self.calls.solve(model.milp, cutoff, self._start(model))
        doubtful = (
            self.trial_ceiling >= upper if outcome.values is None else bool(model.expressions.enclosures)
        )
        if doubtful and not self.repair.margin and self.structure.continuous.any():
            return self.calls.second_opinion(model.milp, cutoff, outcome)
        return outcome

    def _start(self, model: RecourseMilp) -> Floats | None:
        """The warm start as a solution, if the options are the only columns."""
        if self.warm_start is None or model.milp.n_columns != len(model.options):
            return None
        (options, picks), start = self.warm_start, model.options.start
        values = options.start[picks][model.options.variable]
        solution: Floats = ((start == values) | (np.isnan(values) & np.isnan(start))).astype(float)
        return solution

    def _without_solution(self, stop: Stop, admits_incumbent: bool) -> Replaying[bool]:
        """Nothing lies under the ceiling. That settles the matter, unless the ceiling was on trial."""
        if self.trial_ceiling < self.upper_bound:
            yield from self.offer_warm_start()
            self.trial_ceiling = self._raised(self.trial_ceiling)
            return False
        if admits_incumbent and (incumbent := self.instance.incumbent) and incumbent.size > _LAST_DIGITS:
            raise self.calls.failure(End.FALSE_INFEASIBLE, f"said {stop}, but an approved action exists")
        return True

    def _examine(self, model: RecourseMilp, solution: Floats, bound: float) -> Replaying[tuple[float, bool]]:
        """Replay a solution. Returns the bound that it stands for, and whether the MILP has changed since."""
        instance, options, with_margin = self.instance, model.options, None
        chosen, own = model.decode(solution)
        if model.relaxed[chosen].any():
            yield from self._examine_relaxed(model, solution, chosen, own)
            return bound, True
        is_continuous = (options.is_piece[chosen] & self.structure.continuous).any()
        used_tolerance = is_continuous and model.milp.violation(solution) > _EXACT
        if used_tolerance or self.repair.margin:
            vertex = self._vertex(model, solution)
            if vertex.values is not None:
                with_margin = own if self.repair.margin else None
                own, bound, solution = model.decode(vertex.values)[1], vertex.objective, vertex.values
        tries = roundings(self.structure, options, chosen, own, with_margin)
        action = yield from self._offer(options, chosen, tries)
        if action is not None and (tries := self.repair.towards(action.own)):
            yield from self._offer(options, chosen, tries)
        refined = instance.refine_enclosures(model, solution)
        maximises_score = self.goal.objective is Objective.SHORTFALL
        if action is None or (maximises_score and not refined and not self._attains(model, action, bound)):
            self.calls.rejected += not refined
            self.repair.reject(options, chosen, own, refined)
            return bound, True
        if not maximises_score and options.is_ranged:
            refined |= instance.refine_costs(options, chosen, action)
        return bound, refined

    def _examine_relaxed(
        self, model: RecourseMilp, solution: Floats, chosen: Ints, own: Floats
    ) -> Replaying[None]:
        """Such a solution lies between steps. Rounded, it may be an incumbent; if it fails, that proves nothing."""
        instance, options = self.instance, model.options
        yield from self._offer(options, chosen, roundings(self.structure, options, chosen, own, None))
        instance.refine_enclosures(model, solution)
        if self.goal.objective is not Objective.SHORTFALL:
            instance.refine_costs(options, chosen, instance.priced(options, chosen, own))
        instance.make_whole_near(np.flatnonzero(model.relaxed[chosen]), own)

    def _attains(self, model: RecourseMilp, action: Action, bound: float) -> bool:
        """When no row tests the score, a value on the wrong side of an edge shows only as a lower score."""
        error = model.expressions.linear(self.structure.forms[self.structure.main].node).error
        return self.instance.value(action, self.goal.objective) <= bound + (_DOUBT * (1 + abs(bound)) + error)

    def _vertex(self, model: RecourseMilp, solution: Floats) -> Outcome:
        """The best solution with the same integers and no margin, as a linear programme.

        A solver finds that vertex to the last digit, where its branch and bound only comes within tolerance.
        """
        milp = self.instance.build(model.options, model.goal).milp
        if milp.n_columns != len(solution):
            return Outcome(Stop.INFEASIBLE)
        lower, upper = (np.where(milp.integer, solution, side) for side in (milp.lower, milp.upper))
        return self.calls.solve(replace(milp, lower=lower, upper=upper, integer=np.zeros_like(milp.integer)))

    def _offer(self, options: OptionTable, chosen: Ints, tries: list[Floats]) -> Replaying[Action | None]:
        """The first of some actions that the replay accepts. It becomes the incumbent if it is better."""
        accepted, printed = yield np.array(tries).T
        if not accepted.any():
            return None
        action = self.instance.priced(options, chosen, printed[:, accepted.argmax()])
        if action.meets(self.goal) and self.instance.value(action, self.goal.objective) < self.upper_bound:
            self.instance.incumbent = action
        return action
