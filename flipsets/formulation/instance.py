"""One applicant's instance of the MILP between solves: its options, cuts, refinements and incumbent."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.floats import below
from flipsets.formulation import pieces, ranges
from flipsets.formulation.cuts import NoGoodCuts
from flipsets.formulation.milp import Goal, Objective, RecourseMilp, Refinements
from flipsets.formulation.option_table import CHANGED, COST, SIZE, OptionTable
from flipsets.formulation.presolve import dominance
from flipsets.formulation.presolve.lagrangian import Bounds, lagrangian_bounds
from flipsets.formulation.presolve.screen import Screen
from flipsets.formulation.solver_calls import SolverCalls
from flipsets.formulation.structure import Structure
from flipsets.formulation.tabulation import tabulate
from flipsets.options import Cuts
from flipsets.space import Evaluation
from flipsets.space.nodes import Node
from flipsets.space.variables import tie_per_change

#: Costs this close, relatively, are equal.
TOLERANCE = 2e-10
_RELAXATIONS = 8  # in one minimisation
_WHOLE_STEPS = np.array([-(2**13), 2**13])


@dataclass(frozen=True)
class Action:
    """Each variable's value and true cost, whether it moves, and the size of all the moves."""

    own: Floats
    costs: Floats
    acted: Bools
    size: float

    @property
    def total(self) -> float:
        return float(self.costs.sum())

    @property
    def peak(self) -> float:
        return float(self.costs.max(initial=0.0))

    @property
    def tie_break(self) -> float:
        return tie_per_change(len(self.own)) * int(self.acted.sum()) + self.size

    def meets(self, goal: Goal) -> bool:
        return self.total <= goal.total * (1 + TOLERANCE) and self.peak <= goal.peak * (1 + TOLERANCE)


class Presolved(NamedTuple):
    options: OptionTable
    bounds: Bounds


class Instance:
    """`old[column]` is the applicant today. `incumbent` is the best replayed action for the item in hand.

    `cuts_ranges` is false for a MILP that must hold every option at once, where the far pieces would only harm.
    """

    def __init__(
        self,
        structure: Structure,
        old: Floats,
        options: OptionTable | None,
        calls: SolverCalls,
        cuts_ranges: bool = True,
    ) -> None:
        self.structure, self.old, self.calls = structure, old, calls
        self.cuts, self.refinements = NoGoodCuts(calls.settings.cuts), Refinements()
        self.incumbent: Action | None = None
        #: The results of `presolve`, by peak, until the options or the cuts change.
        self.presolved: dict[float, Presolved] = {}
        #: The divisors that some MILP so far has kept above a floor, in order.
        self.floored: dict[Node, None] = {}
        #: Whether a run of continuous values was cut off because one of them kept failing the replay.
        self.gave_up_values = False
        self._options = options
        self._breakpoints: list[list[float]] = [[] for _ in structure.variables]
        #: How far each variable may move, in each of the stages of a minimisation.
        self.radii = ranges.radii(structure, self.today)[0 if cuts_ranges else -1 :]
        self._cuts_ranges = cuts_ranges
        for radius in self.radii[:-1]:
            for k in np.flatnonzero(radius < np.inf).tolist():
                self._breakpoints[k] += [self.today[k] - radius[k], self.today[k] + radius[k]]

    @property
    def all_options(self) -> OptionTable:
        if self._options is None:
            (self._options,) = tabulate(self.structure, self.old[:, None], self._breakpoints)
        return self._options

    @property
    def today(self) -> Floats:
        """Each variable's value today."""
        return self.old[list(self.structure.position)]

    def presolve(self, peak: float = np.inf) -> Presolved:
        """The undominated options that cost no more than `peak`, and their bounds."""
        if peak not in self.presolved:
            options = dominance.affordable(self.all_options, self.cuts, peak)
            options = dominance.undominated(self.structure, options, self.cuts)
            self.presolved[peak] = Presolved(options, lagrangian_bounds(self.structure, options, self.cuts))
        return self.presolved[peak]

    def screen(self, peak: float = np.inf) -> Screen:
        return Screen(self.structure, self.presolve(peak).options, self.cuts)

    def build(
        self, options: OptionTable, goal: Goal, margin: float = 0.0, named: bool = False
    ) -> RecourseMilp:
        model = RecourseMilp(self.structure, options, self.cuts, self.refinements, goal, margin, named)
        self.floored |= dict.fromkeys(model.expressions.floored)
        return model

    def evaluation(self, own: Floats) -> Evaluation:
        values = {variable.index: own[k : k + 1] for k, variable in enumerate(self.structure.variables)}
        return Evaluation(self.structure.space.columns, self.old[:, None], values)

    def priced(self, options: OptionTable, chosen: Ints, own: Floats) -> Action:
        """An action within the chosen options."""
        if self.structure.all_listed:
            table = options.table[0].take(chosen, axis=1)
            return Action(own, table[COST], table[CHANGED] > 0, float(table[SIZE].sum()))
        today = self.today
        acted = (own != today) & ~np.isnan(own)
        costs, size = np.zeros(len(own)), 0.0
        for k in np.flatnonzero(acted).tolist():
            move = today[k : k + 1], own[k : k + 1]
            costs[k] = self.structure.variables[k].price(*move).item()
            size += self.structure.variables[k].move_size(*move).item()
        return Action(own, costs, acted, size)

    def value(self, action: Action, objective: Objective) -> float:
        """An action's true value under an objective."""
        if objective is Objective.SHORTFALL:
            assert self.structure.maximised is not None
            return -float(np.asarray(self.evaluation(action.own).value(self.structure.maximised)).item())
        if objective is Objective.TIE_BREAK:
            return action.tie_break
        return action.peak if objective is Objective.PEAK else action.total

    def cut_off_item(self, item: Action) -> None:
        """Add an item's no-good cut, and start on the next."""
        self.incumbent = None
        if self.cuts.kind is Cuts.ACTIONS:
            self.cut_off_box(item.own, item.own)
        else:
            self.cuts.feature_sets.append(item.acted)
            self.presolved.clear()

    def cut_off_box(self, least: Floats, greatest: Floats, involved: Bools | bool = True) -> None:
        """Forbid the actions that put every involved variable within these values, or leave it missing."""
        box = np.where(involved, np.where(np.isnan(least), -np.inf, [least, greatest]), np.nan)
        for k in np.flatnonzero(np.isfinite(box[0]) & ~np.array(self.structure.listed, bool)).tolist():
            self._add_breakpoints(k, [float(below(box[0, k])), box[1, k]])
        self.cuts.boxes.append(box)
        self.presolved.clear()

    def trim(self, ceiling: float) -> None:
        """Cut the pieces of which only a small part costs no more than `ceiling`, so that presolve drops the rest."""
        if self._cuts_ranges and ceiling < np.inf and not self.structure.all_listed:
            for k, value in ranges.trimming(self.structure, self.all_options, self.today, ceiling):
                self._add_breakpoints(k, [value])

    def allow_relaxations(self) -> None:
        self.refinements.relaxations = _RELAXATIONS if self._cuts_ranges else 0

    def make_whole_near(self, variables: Ints, own: Floats) -> None:
        """Give the steps around a solution on relaxed pieces a short piece of their own, which is exact."""
        self.refinements.relaxations -= 1
        for k in variables.tolist():
            self._add_breakpoints(k, list(self.structure.variables[k].snap(own[k], _WHOLE_STEPS)))

    def refine_costs(self, options: OptionTable, chosen: Ints, action: Action) -> bool:
        """Add tangent cuts or breakpoints where a chosen piece's cost is too low at the action. True if any."""
        refined, allowed = False, TOLERANCE * action.total / (2 * len(chosen) + 1)
        for k in np.flatnonzero(options.is_piece[chosen] & action.acted).tolist():
            (origin, start, end, sag), variable = options.points[:, chosen[k]], self.structure.variables[k]
            first, last = options.cost_bound[:, chosen[k]]
            bound = first + (last - first) * (action.own[k] - origin) / (end - origin)
            if variable.cost.kind in ("l1", "count") or action.costs[k] - bound <= allowed:
                continue
            if variable.cost.kind == "l2":
                tangents = self.refinements.tangents.setdefault(k, [])
                added = pieces.more_tangents(origin, end, action.own[k], tangents, allowed / sag)
                tangents.extend(added)
                refined |= bool(len(added))
            else:
                refined |= self._add_breakpoints(
                    k, pieces.more_breakpoints(variable, start, end, action.own[k])
                )
        return refined

    def refine_enclosures(self, model: RecourseMilp, solution: Floats) -> bool:
        """Add breakpoints to the curves and ratios that are loose at a solution. True if any is new."""
        refined = False
        for atom, enclosure in model.expressions.enclosures.items():
            breakpoints = self.refinements.breakpoints.setdefault(atom, [[], []])
            for known, new in zip(breakpoints, enclosure.refinement(solution), strict=False):
                refined |= not set(new) <= set(known)
                known += new
        return refined

    def _add_breakpoints(self, variable: int, breakpoints: list[float]) -> bool:
        if new := set(breakpoints).difference(self._breakpoints[variable]):
            self._breakpoints[variable] += sorted(new)
            self._options = None
            self.presolved.clear()
        return bool(new)
