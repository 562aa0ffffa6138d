"""The MILP of one applicant: requirements, cuts and an objective on a menu, and the way back to an action."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from functools import cached_property

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.formulation import curves, networks, trees
from flipsets.formulation.layout import Ensemble, Layout, as_ratio, unprinted
from flipsets.formulation.menu import CHANGED, SIZE, Menu
from flipsets.formulation.programme import Linear, Programme, Selection, combine
from flipsets.models import Network
from flipsets.options import Cuts
from flipsets.solvers import Milp
from flipsets.space.nodes import Apply, Node, Operation, Requirement, Row, Score
from flipsets.space.variables import LARGEST_MOVE


class Aim(Enum):
    """What is minimised."""

    TOTAL = "the sum of the features' costs"
    PEAK = "the largest of the features' costs"
    TIE = "the number of features, and then the size of the moves"
    SHORTFALL = "the negative of the layout's goal"


@dataclass(frozen=True)
class Goal:
    """An aim, with ceilings on the total cost and on each feature's."""

    aim: Aim
    total: float = np.inf
    peak: float = np.inf


@dataclass
class Lessons:
    """What earlier items and failed solutions have added to an applicant's MILP."""

    cuts: Cuts = Cuts.MINIMAL
    #: The variables that each earlier item acts on, unless the cuts are on whole actions.
    acted: list[Bools] = field(default_factory=list)
    #: Boxes `[least, greatest][variable]` that hold no further item. NaN leaves a variable free.
    boxes: list[Floats] = field(default_factory=list)
    #: Further edges for the arguments of each enclosure.
    edges: dict[Node, list[list[float]]] = field(default_factory=dict)
    #: Further values at which a ranged variable's squared cost has a tangent.
    tangents: dict[int, list[float]] = field(default_factory=dict)
    #: The rows that get a margin when one is asked for. The open ends of curves always do.
    soft: set[Row] = field(default_factory=set)

    def cut_rows(self, menu: Menu) -> list[Bools]:
        """For each cut, the options of which an action must use one. A disjoint cut asks for more."""
        moves = menu.table[0, CHANGED] > 0
        insides = [acted[menu.variable] for acted in self.acted]
        rows = [moves != inside if self.cuts is Cuts.SUBSETS else ~moves & inside for inside in insides]
        return rows + [~options_in(box, menu) & ~np.isnan(box[0, menu.variable]) for box in self.boxes]


def feature_weight(variables: int) -> float:
    """What one more feature counts for in a tie: more than the sizes of all moves together."""
    return LARGEST_MOVE * variables + 1


def options_in(box: Floats, menu: Menu) -> Bools:
    """The options that lie in a box. An infinite range stands for a value that is missing."""
    least, greatest = box[:, menu.variable]
    inside: Bools = (
        (menu.start >= least) & (menu.start <= greatest) & (menu.end >= least) & (menu.end <= greatest)
    )
    inside |= np.isinf(least) & np.isnan(menu.start)
    return inside


def tabled_choices(layout: Layout, menu: Menu, ensemble: Ensemble) -> list[tuple[int, Floats | float] | None]:
    """Each input's source and cells, or None for an input that needs rows of its own."""
    inputs: list[tuple[int, Floats | float] | None] = []
    for number in (layout.index[cell] for cell in ensemble.cells):
        form = layout.forms[number]
        if form.parts:
            (k,) = form.parts
            inputs.append((k, menu.table[0, number, menu.variable == k]))
        else:
            inputs.append(None if form.atoms else (-1, menu.known.constant[number]))
    return inputs


class Encoding:
    """`margin` is the share of their range by which soft rows and open ends must hold; it moves no column."""

    def __init__(
        self,
        layout: Layout,
        menu: Menu,
        lessons: Lessons,
        goal: Goal,
        margin: float = 0.0,
        named: bool = False,
    ) -> None:
        self.layout, self.menu, self.lessons, self.goal, self.margin = layout, menu, lessons, goal, margin
        self.programme = Programme(layout, menu, lessons.tangents, goal.total, named)
        self.enclosures: dict[Node, curves.Enclosure] = {}
        self._linears: dict[Node, Linear] = {}
        self._atoms: dict[Node, Linear] = {}
        for requirement in layout.requirements:
            self._require(requirement)
        self._add_cuts()
        self._add_objective()

    @cached_property
    def milp(self) -> Milp:
        return self.programme.builder.build()

    def linear(self, node: Node) -> Linear:
        if node not in self._linears:
            number = self.layout.index[node]
            value = self.programme.tables(number)
            if atoms := self.layout.forms[number].atoms:
                factors = self.menu.known.coefficients[number].tolist()
                value = combine(
                    [(1, value), *zip(factors, (self._atom(atom) for _, atom in atoms), strict=True)]
                )
            self._linears[node] = value
        return self._linears[node]

    def _unit(self, node: Node) -> float:
        unit = float(self.menu.known.unit[self.layout.index[node]])
        return unit if unit > 8 * self.linear(node).error else 0.0

    def _atom(self, atom: Node) -> Linear:
        if atom not in self._atoms:
            self._atoms[atom], enclosure = self._encode(atom)
            if enclosure:
                self.enclosures[atom] = enclosure
        return self._atoms[atom]

    def _encode(self, atom: Node) -> tuple[Linear, curves.Enclosure | None]:
        programme, edges = self.programme, self.lessons.edges.get(atom, [[], []])
        match atom:
            case Apply(curve) if curve.is_step:
                return self._steps(atom).linear, None
            case Apply(curve, argument):
                x, unit = self.linear(argument), self._unit(argument)
                return curves.sloped(programme, curve, x, unit, self.margin, edges[0])
            case Operation("*", switch, x_node):
                return curves.product(programme, self.linear(switch), self.linear(x_node)), None
            case Operation("/", top, bottom):
                ends = [[*edges[0], *self._few_values(bottom)], edges[1]]
                parts = self.linear(top), self.linear(bottom)
                return curves.quotient(programme, *parts, self._unit(bottom), ends, self._ratio_limits(atom))
            case Score(model, inputs) if isinstance(model.form, Network):
                values = [self.linear(node) for node in inputs]
                return networks.score(programme, model.form, values, self._box(inputs)), None
        return self._trees(self.layout.ensembles[atom]), None

    def _ratio_limits(self, ratio: Node) -> Floats:
        """The least and the greatest value of a ratio with which each binding row could hold."""
        limits = np.array([-np.inf, np.inf])
        for form in self.layout.binding:
            number, slope = self.layout.index[form.node], 0.0
            others: list[tuple[float, Node | None]] = []
            for k, (_, atom) in enumerate(form.atoms):
                factor, inner = float(self.menu.known.coefficients[number][k]), atom
                if isinstance(atom, Apply) and atom.curve.is_affine and unprinted(atom.argument) is ratio:
                    others.append((factor * atom.curve.offsets[0], None))
                    factor, inner = factor * atom.curve.slopes[0], ratio
                if inner is ratio:
                    slope += factor
                else:
                    others.append((factor, atom))
            nested = (node for _, atom in others if atom for node in atom.walk())
            if not slope or any(as_ratio(node) for node in nested):
                continue
            terms = [(factor, self._atom(atom) if atom else Linear.of(1.0)) for factor, atom in others]
            rest = combine([(1, self.programme.tables(number)), *terms])
            limit = -(rest.high + rest.error) / slope
            limits = np.fmax(limits, [limit, -np.inf]) if slope > 0 else np.fmin(limits, [np.inf, limit])
        return limits

    def _few_values(self, node: Node) -> list[float]:
        """A form's values, if it is a short table over one variable."""
        number = self.layout.index[node]
        form = self.layout.forms[number]
        if form.atoms or len(form.parts) != 1:
            return []
        values = self.menu.table[0, number, self.menu.variable == min(form.parts)]
        return (
            list(values[np.isfinite(values)] + self.menu.known.constant[number]) if len(values) <= 256 else []
        )

    def _steps(self, atom: Apply) -> Selection:
        if ratio := as_ratio(atom.argument):
            top, bottom = map(self.linear, ratio)
            units = np.array([self._unit(node) for node in ratio])
            return curves.ratio_steps(self.programme, atom.curve, top, bottom, units, self.margin)
        x = self.linear(atom.argument)
        return curves.steps(self.programme, atom.curve, x, self._unit(atom.argument), self.margin)

    def _box(self, inputs: Sequence[Node]) -> networks.Box:
        box = networks.Box.of(self.layout, self.menu, self.goal.total, inputs)
        pairs = [(self.linear(node), self.programme.tables(self.layout.index[node])) for node in inputs]
        low, high = np.array([(whole.low - part.low, whole.high - part.high) for whole, part in pairs]).T
        return replace(box, low=box.low + low, high=box.high + high)

    def _trees(self, ensemble: Ensemble) -> Linear:
        groups, costs, columns = [self.menu.variable], [self.menu.least_cost], [self.programme.options]
        inputs = []
        for cell, tabled in zip(
            ensemble.cells, tabled_choices(self.layout, self.menu, ensemble), strict=True
        ):
            if tabled is None:
                assert isinstance(cell, Apply)
                selection = self._steps(cell)
                tabled = len(self.layout.variables) + len(groups) - 1, selection.values
                groups.append(np.full(len(selection.columns), tabled[0]))
                costs.append(np.zeros(len(selection.columns)))
                columns.append(selection.columns)
            inputs.append(tabled)
        choices = trees.menu_choices(np.concatenate(groups), np.concatenate(costs), inputs)
        return trees.score(self.programme, ensemble, choices, np.concatenate(columns), self.goal.total)

    def _least(self, row: Row, slack: Linear) -> float:
        """What a slack must reach. On a lattice, half a unit either side of zero makes the row exact."""
        if unit := self._unit(row.slack):
            return unit / 2 if row.strict else -unit / 2
        number = self.layout.index[row.slack]
        for _, atom in self.layout.forms[number].atoms:
            if (ensemble := self.layout.ensembles.get(atom)) and ensemble.step:
                return ensemble.least_slack(self.menu.known.constant[number], row.strict)
        if self.margin and row in self.lessons.soft:
            span = slack.high - slack.low
            return self.margin * (max(min(span, abs(slack.constant)), min(span, 1.0)) or 1.0)
        if not len(slack.columns) and row.strict and slack.constant == slack.error == 0:
            return 1.0
        return 0.0 if self._is_continuous(row) else -slack.error

    def _is_continuous(self, row: Row) -> bool:
        return any(self.layout.variables[self.layout.position[j]].is_continuous for j in row.slack.support)

    def _require(self, requirement: Requirement) -> None:
        """One alternative is chosen, and switches its rows on."""
        programme, alternatives = self.programme, []
        for rows in requirement.alternatives:
            slacks = [self.linear(row.slack) for row in rows]
            if all(np.isfinite(slack.constant) for slack in slacks):
                alternatives.append([(x, self._least(row, x)) for row, x in zip(rows, slacks, strict=True)])
        if len(requirement.alternatives) > 1:  # judged without the margin, which must not change the columns
            alternatives = [
                rows for rows in alternatives if all(x.high + x.error >= min(least, 0.0) for x, least in rows)
            ]
        if not alternatives:
            programme.builder.add_row([], lower=1.0, name=requirement.title)
        switches: list[Linear | None] = [None] * len(alternatives)
        if len(alternatives) > 1:
            switches = [Linear.any_of(binary) for binary in programme.choice(len(alternatives))[:, None]]
        for conjunction, when in zip(alternatives, switches, strict=True):
            for slack, least in conjunction:
                programme.forbid(slack.undefined, when)
                if not len(slack.columns) and least == 0:
                    least = -slack.error
                if slack.low < least or len(slack.columns):
                    programme.require(slack, least, when, requirement.title if programme.named else "")

    def _add_cuts(self) -> None:
        for row in self.lessons.cut_rows(self.menu):
            self.programme.builder.add_row(row.nonzero()[0], lower=1.0)
        if self.lessons.cuts is Cuts.DISJOINT and self.lessons.acted:
            used = np.any(self.lessons.acted, axis=0)[self.menu.variable]
            self.programme.forbid(np.flatnonzero(used & (self.menu.table[0, CHANGED] > 0)))

    def _add_objective(self) -> None:
        programme, builder, goal = self.programme, self.programme.builder, self.goal
        if goal.aim is Aim.TOTAL:
            builder.add_cost(programme.columns, programme.cost)
        elif goal.aim is Aim.TIE:
            weight = feature_weight(len(self.layout.variables))
            self._minimise(combine([(weight, programme.tables(CHANGED)), (1, programme.tables(SIZE))]))
        elif goal.aim is Aim.SHORTFALL:
            assert self.layout.goal is not None
            value = self.linear(self.layout.goal)
            programme.forbid(value.undefined)
            self._minimise(combine([(-1, value)]) if np.isfinite(value.constant) else Linear.of(0.0))
        count = len(self.layout.variables)
        if goal.aim is Aim.PEAK:
            scale = float(self.menu.cost.max(initial=0.0)) or 1.0
            peak = builder.add_column(cost=scale, upper=1.0, name="largest_cost")
            rows, columns = (
                np.append(programme.owner, np.arange(count)),
                np.append(programme.columns, [peak] * count),
            )
            builder.add_rows(
                count, rows, columns.astype(np.int64), np.append(programme.cost, [-scale] * count), upper=0.0
            )
        elif goal.peak < np.inf and len(programme.pieces):
            builder.add_rows(count, programme.owner, programme.columns, programme.cost, upper=goal.peak)
        if goal.total < np.inf and (goal.aim is Aim.TIE or self.layout.has_score):
            builder.add_row(programme.columns, programme.cost, upper=goal.total)

    def _minimise(self, value: Linear) -> None:
        self.programme.builder.add_cost(value.columns, value.coefficients)
        self.programme.builder.offset += value.constant

    def decode(self, solution: Floats) -> tuple[Ints, Floats]:
        """Each variable's option, and its value."""
        menu, programme = self.menu, self.programme
        chosen = np.flatnonzero(solution[: len(menu.variable)] > 0.5)
        values = menu.points[0].copy()
        for k, option in enumerate(programme.pieces.tolist()):
            along, direction = solution[len(menu.variable) + k], menu.end[option] - values[option]
            if solution[option] > 0.5:
                variable = self.layout.variables[menu.variable[option]]
                if variable.is_continuous:
                    values[option] += direction * along / programme.lengths[k]
                else:
                    values[option] = variable.snap(values[option], np.sign(direction) * along)
        return chosen, values[chosen]
