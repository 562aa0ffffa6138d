"""The recourse MILP of one applicant, after Ustun, Spangher and Liu (2019).

With a binary y[j,o] for each option o of each actionable feature j:

    minimise    sum of cost[j,o] * y[j,o]
    subject to  sum over o of y[j,o] = 1                  for each feature j
                score + sum of gain[j,o] * y[j,o] >= cut-off
                a no-good cut for each earlier item

Rules are further rows like the score's, and one with alternatives is a big-M disjunction. A feature with too many
values to list has pieces for options (`encodings.columns`). A score that is not a sum over features gets
columns and rows of its own (`encodings.expressions`).
"""

from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.formulation.cuts import NoGoodCuts
from flipsets.formulation.encodings.columns import OptionColumns
from flipsets.formulation.encodings.expressions import Approximation, Expressions
from flipsets.formulation.encodings.linear import Linear, RowBuilder, combine
from flipsets.formulation.option_table import CHANGED, SIZE, OptionTable
from flipsets.formulation.structure import Structure
from flipsets.options import Cuts
from flipsets.solvers import Milp
from flipsets.space.nodes import Node, Requirement, Row
from flipsets.space.variables import tie_per_change


class Objective(Enum):
    """What is minimised."""

    TOTAL = "the sum of the features' costs"
    PEAK = "the largest of the features' costs"
    TIE_BREAK = "the number of features, and then the size of the moves"
    SHORTFALL = "the negative of `Structure.maximised`"


@dataclass(frozen=True)
class Goal:
    """An objective, with ceilings on the total cost and on each feature's.

    `divisor_at_most` asks instead for a relaxation, with no floors, of the actions that take a divisor so low.
    """

    objective: Objective
    total: float = np.inf
    peak: float = np.inf
    divisor_at_most: tuple[Node, float] | None = None


@dataclass
class Refinements(Approximation):
    """What earlier solutions have shown to need a closer approximation."""

    #: Further values at which a ranged variable's squared cost has a tangent cut.
    tangents: dict[int, list[float]] = field(default_factory=dict)
    #: The rows that get a margin when one is asked for. The open ends of curves always do.
    margin_rows: set[Row] = field(default_factory=set)
    #: How many more solutions may lie on a relaxed piece, before every step is made whole.
    relaxations: int = 0


class RecourseMilp:
    """The MILP, and the way back from a solution to an action.

    `margin` is the share of their range by which `margin_rows` and open ends must hold. It changes no column.
    """

    def __init__(
        self,
        structure: Structure,
        options: OptionTable,
        cuts: NoGoodCuts,
        refinements: Refinements,
        goal: Goal,
        margin: float = 0.0,
        named: bool = False,
    ) -> None:
        self.structure, self.options, self.goal = structure, options, goal
        self._refinements, self._margin, self._named = refinements, margin, named
        self._builder = RowBuilder()
        self._columns = OptionColumns(self._builder, structure, options, named, refinements.relaxations > 0)
        self.relaxed = self._columns.relaxed
        self._columns.add_tangent_cuts(refinements.tangents, goal.total)
        self.expressions = Expressions(
            self._columns, refinements, goal.total, margin, bool(goal.divisor_at_most)
        )
        for requirement in structure.requirements:
            self._add_requirement(requirement)
        self._add_cuts(cuts)
        self._add_objective()
        self._add_ceilings()
        if goal.divisor_at_most:
            divisor, most = goal.divisor_at_most
            self._builder.require(combine([(-1, self.expressions.linear(divisor))], most))

    @cached_property
    def milp(self) -> Milp:
        return self._builder.build()

    def decode(self, solution: Floats) -> tuple[Ints, Floats]:
        """Each variable's option, and its value."""
        return self._columns.decode(solution)

    def _add_requirement(self, requirement: Requirement) -> None:
        """The score, or a rule. Of several alternatives, a binary chooses one and switches its rows on."""
        builder, alternatives = self._builder, self._possible_alternatives(requirement)
        if not alternatives:
            builder.add_row([], lower=1.0, name=requirement.title)
        switches: list[Linear | None] = [None] * len(alternatives)
        if len(alternatives) > 1:
            switches = [Linear.any_of(binary) for binary in builder.choice(len(alternatives))[:, None]]
        for rows, when in zip(alternatives, switches, strict=True):
            for slack, least in rows:
                builder.forbid(slack.undefined, when)
                if not len(slack.columns) and least == 0:
                    least = -slack.error
                if slack.low < least or len(slack.columns):
                    builder.require(slack, least, when, requirement.title if self._named else "")

    def _possible_alternatives(self, requirement: Requirement) -> list[list[tuple[Linear, float]]]:
        """The alternatives that could hold, with each row as its slack and the least that this must be."""
        alternatives = []
        for rows in requirement.alternatives:
            slacks = [self.expressions.linear(row.slack) for row in rows]
            if all(np.isfinite(slack.constant) for slack in slacks):
                alternatives.append([(x, self._least(row, x)) for row, x in zip(rows, slacks, strict=True)])
        if len(requirement.alternatives) == 1:
            return alternatives
        # These are judged without the margin, which must not change the columns.
        return [rows for rows in alternatives if all(x.may_reach(min(least, 0.0)) for x, least in rows)]

    def _least(self, row: Row, slack: Linear) -> float:
        """The right-hand side. On a lattice, half a unit either side of zero makes the row exact."""
        structure = self.structure
        if unit := self.expressions.unit(row.slack):
            return unit / 2 if row.strict else -unit / 2
        for _, atom in structure.form(row.slack).atoms:
            if (ensemble := structure.ensembles.get(atom)) and ensemble.step:
                constant = self.options.known.constant[structure.number[row.slack]]
                return ensemble.least_slack(constant, row.strict)
        if self._margin and row in self._refinements.margin_rows:
            span = slack.high - slack.low
            return self._margin * (max(min(span, abs(slack.constant)), min(span, 1.0)) or 1.0)
        if not len(slack.columns) and row.strict and slack.constant == slack.error == 0:
            return 1.0  # 0 > 0
        is_continuous = any(structure.continuous[structure.position[j]] for j in row.slack.support)
        return 0.0 if is_continuous else -slack.error

    def _add_cuts(self, cuts: NoGoodCuts) -> None:
        for row in cuts.rows(self.options):
            self._builder.add_row(row.nonzero()[0], lower=1.0)
        if cuts.kind is Cuts.DISJOINT:
            self._builder.forbid(np.flatnonzero(cuts.held_still(self.options) & self.options.moves))

    def _add_objective(self) -> None:
        builder, columns = self._builder, self._columns
        match self.goal.objective:
            case Objective.TOTAL:
                builder.add_cost(columns.priced, columns.cost)
            case Objective.PEAK:
                self._minimise_peak()
            case Objective.TIE_BREAK:
                weight = tie_per_change(len(self.structure.variables))
                builder.minimise(combine([(weight, columns.linear(CHANGED)), (1, columns.linear(SIZE))]))
            case Objective.SHORTFALL:
                assert self.structure.maximised is not None
                value = self.expressions.linear(self.structure.maximised)
                builder.forbid(value.undefined)
                if np.isfinite(value.constant):
                    builder.minimise(combine([(-1, value)]))

    def _minimise_peak(self) -> None:
        """Minimise a column that is at least each feature's cost."""
        columns, count = self._columns, len(self.structure.variables)
        scale = float(self.options.cost_bound.max(initial=0.0)) or 1.0
        peak = self._builder.add_column(cost=scale, upper=1.0, name="largest_cost")
        self._builder.add_rows(
            count,
            np.append(columns.owner, np.arange(count)),
            np.append(columns.priced, np.full(count, peak)),
            np.append(columns.cost, np.full(count, -scale)),
            upper=0.0,
        )

    def _add_ceilings(self) -> None:
        """Presolve has dropped the options above a ceiling; these rows are for what that leaves."""
        builder, columns, goal = self._builder, self._columns, self.goal
        if goal.objective is not Objective.PEAK and goal.peak < np.inf and len(columns.pieces):
            count = len(self.structure.variables)
            builder.add_rows(count, columns.owner, columns.priced, columns.cost, upper=goal.peak)
        # The rows of an ensemble or a network hold only for actions under the ceiling.
        if goal.total < np.inf and (goal.objective is Objective.TIE_BREAK or self.structure.has_score_atom):
            builder.add_row(columns.priced, columns.cost, upper=goal.total)
