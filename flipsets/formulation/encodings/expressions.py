"""From a node of the space to a linear expression: its tables, plus an encoding of each of its atoms."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from flipsets.arrays import Floats
from flipsets.formulation.cells import Ensemble
from flipsets.formulation.encodings import curves, networks, ratios, trees
from flipsets.formulation.encodings.columns import OptionColumns
from flipsets.formulation.encodings.linear import Linear, Selection, combine
from flipsets.formulation.structure import unprinted
from flipsets.models import Network
from flipsets.space.nodes import Apply, Node, Operation, Score, as_ratio

_FEW_DIVISORS = 256  # values of a divisor that each get a breakpoint from the start


@dataclass
class Approximation:
    """How closely an applicant's smooth curves and ratios are followed."""

    #: Further breakpoints for each argument of each enclosure.
    breakpoints: dict[Node, list[list[float]]] = field(default_factory=dict)
    #: For each divisor, the least that it may be if it has no least positive value.
    floors: dict[Node, float] = field(default_factory=dict)


class Expressions:
    """Encodes each atom once, for actions that cost no more than `ceiling`.

    `enclosures` are the atoms that are only approximated. `floored` are the divisors that have a floor; with
    `with_tails`, they can go under it.
    """

    def __init__(
        self,
        columns: OptionColumns,
        approximation: Approximation,
        ceiling: float,
        margin: float,
        with_tails: bool,
    ) -> None:
        self.enclosures: dict[Node, curves.Enclosure] = {}
        self.floored: list[Node] = []
        self._columns, self._builder = columns, columns.builder
        self._structure, self._options = columns.structure, columns.options
        self._approximation, self._with_tails = approximation, with_tails
        self._ceiling, self._margin = ceiling, margin
        self._linears: dict[Node, Linear] = {}
        self._atoms: dict[Node, Linear] = {}

    def linear(self, node: Node) -> Linear:
        if node not in self._linears:
            number = self._structure.number[node]
            value = self._columns.linear(number)
            if terms := self._terms(number):
                value = combine([(1, value), *((factor, self._atom(atom)) for factor, atom in terms)])
            self._linears[node] = value
        return self._linears[node]

    def unit(self, node: Node) -> float:
        """A number of which every exact value is a multiple, and that rounding cannot blur; or else zero."""
        unit = float(self._options.known.unit[self._structure.number[node]])
        return unit if unit > 8 * self.linear(node).error else 0.0

    def _terms(self, form: int) -> list[tuple[float, Node]]:
        """A linear form's atoms, each with this applicant's coefficient."""
        atoms = [atom for _, atom in self._structure.forms[form].atoms]
        return list(zip(self._options.known.coefficients[form].tolist(), atoms, strict=True)) if atoms else []

    def _atom(self, atom: Node) -> Linear:
        if atom not in self._atoms:
            encoded = self._encode(atom)
            if isinstance(encoded, curves.Enclosure):
                self.enclosures[atom], encoded = encoded, encoded.value
            self._atoms[atom] = self._with_unbounded_inputs(atom, encoded) if self._with_tails else encoded
        return self._atoms[atom]

    def _with_unbounded_inputs(self, atom: Node, value: Linear) -> Linear:
        """Where an input is unbounded, so is an atom: in both directions, unless it is a curve with a slope."""
        if isinstance(atom, Apply) and not atom.curve.is_step:
            above, below = curves.beyond(atom.curve, self.linear(atom.argument))
            return replace(value, above=above, below=below)
        unbounded = tuple(binary for x in self._inputs(atom) for binary in x.above + x.below)
        return replace(value, above=value.above + unbounded, below=value.below + unbounded)

    def _inputs(self, atom: Node) -> list[Linear]:
        if ensemble := self._structure.ensembles.get(atom):
            return [
                x for cell in ensemble.cells if self._structure.form(cell).atoms for x in self._inputs(cell)
            ]
        ratio = as_ratio(atom.argument) if isinstance(atom, Apply) else None
        return [self.linear(node) for node in (ratio or atom).children]

    def _encode(self, atom: Node) -> Linear | curves.Enclosure:
        match atom:
            case Apply(curve) if curve.is_step:
                return self._steps(atom).linear
            case Apply(curve, argument):
                x, unit, further = self.linear(argument), self.unit(argument), self._further(atom)[0]
                return curves.piecewise_linear(self._builder, curve, x, unit, self._margin, further)
            case Operation("*", switch, factor):
                return self._builder.product(self.linear(switch), self.linear(factor))
            case Operation("/"):
                return self._quotient(atom)
            case Score(model, inputs) if isinstance(model.form, Network):
                return self._network(model.form, inputs)
        return self._trees(self._structure.ensembles[atom])

    def _further(self, atom: Node) -> list[list[float]]:
        return self._approximation.breakpoints.get(atom, [[], []])

    def _steps(self, atom: Apply) -> Selection:
        if ratio := as_ratio(atom.argument):
            parts = self._parts(ratio)._replace(
                top=self._compared(ratio.left), bottom=self._compared(ratio.right)
            )
            return ratios.steps(self._builder, atom.curve, parts, self._margin)
        x, unit = self._compared(atom.argument), self.unit(atom.argument)
        return curves.steps(self._builder, atom.curve, x, unit, self._margin)

    def _parts(self, ratio: Operation) -> ratios.Parts:
        top, bottom = ratio.left, ratio.right
        return ratios.Parts(self.linear(top), self.linear(bottom), self.unit(top), self.unit(bottom))

    def _compared(self, node: Node) -> Linear:
        """A value to compare with an edge. A continuum gets no room for rounding, as a solver would use it all."""
        structure, value = self._structure, self.linear(node)
        is_continuous = any(structure.continuous[structure.position[column]] for column in node.support)
        return replace(value, error=0.0) if is_continuous else value

    def _quotient(self, ratio: Operation) -> Linear | curves.Enclosure:
        parts, (divisors, numerators) = self._parts(ratio), self._further(ratio)
        breakpoints = [*divisors, *self._few_values(ratio.right)], numerators
        limits, floor = self._limits(ratio), self._approximation.floors[ratio.right]
        if parts.needs_floor:
            self.floored.append(ratio.right)
        tails_to = (
            2 * self._structure.farthest_edge(ratio) if self._with_tails and parts.needs_floor else None
        )
        return ratios.mccormick(self._builder, parts, breakpoints, limits, floor, tails_to)

    def _few_values(self, node: Node) -> list[float]:
        """A node's values, if it is a short table."""
        options, number, form = self._options, self._structure.number[node], self._structure.form(node)
        if form.atoms or len(form.tables) != 1:
            return []
        values = options.table[0, number, options.variable == min(form.tables)]
        if len(values) > _FEW_DIVISORS:
            return []
        return list(values[np.isfinite(values)] + options.known.constant[number])

    def _limits(self, ratio: Node) -> Floats:
        """The least and the greatest value of a ratio with which each unconditional row could hold."""
        least, greatest = -np.inf, np.inf
        for form in self._structure.unconditional:
            slope, offset, others = 0.0, 0.0, []
            for factor, atom in self._terms(form):
                if atom is ratio:
                    slope += factor
                elif isinstance(atom, Apply) and atom.curve.is_affine and unprinted(atom.argument) is ratio:
                    slope += factor * atom.curve.slopes[0]
                    offset += factor * atom.curve.offsets[0]
                else:
                    others.append((factor, atom))
            if not slope or any(as_ratio(node) for _, atom in others for node in atom.walk()):
                continue
            terms = [(factor, self._atom(atom)) for factor, atom in others]
            rest = combine([(1, self._columns.linear(form)), *terms, (offset, Linear.of(1.0))])
            limit = -(rest.high + rest.error) / slope
            least, greatest = (
                (np.fmax(least, limit), greatest) if slope > 0 else (least, np.fmin(greatest, limit))
            )
        return np.array([least, greatest])

    def _network(self, network: Network, inputs: Sequence[Node]) -> Linear:
        values = [self.linear(node) for node in inputs]
        tables = [self._columns.linear(self._structure.number[node]) for node in inputs]
        # What an input's atoms add to its tables.
        low, high = np.array(
            [(x.low - y.low, x.high - y.high) for x, y in zip(values, tables, strict=True)]
        ).T
        region = networks.InputRegion.of(self._structure, self._options, self._ceiling, inputs)
        region = replace(region, low=region.low + low, high=region.high + high)
        return networks.score(self._builder, network, values, region)

    def _trees(self, ensemble: Ensemble) -> Linear:
        """An input that is no table gets a selection of its own, which costs nothing."""
        options = self._options
        groups, costs, columns = [options.variable], [options.least_cost], [self._columns.binaries]
        inputs = []
        for cell in ensemble.cells:
            if self._structure.form(cell).atoms:
                selection, group = self._steps(cell), len(self._structure.variables) + len(groups) - 1
                inputs.append(trees.TreeInput(group, selection.values))
                groups.append(np.full(len(selection.columns), group))
                costs.append(np.zeros(len(selection.columns)))
                columns.append(selection.columns)
            else:
                inputs.append(trees.TreeInput.of_table(self._structure, options, cell))
        choices = trees.Choices.of(np.concatenate(groups), np.concatenate(costs), inputs)
        return trees.score(self._builder, ensemble, choices, np.concatenate(columns), self._ceiling)
