"""The decision columns: a binary for each option, and for each piece the distance along it."""

from collections.abc import Mapping

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.formulation import pieces
from flipsets.formulation.encodings.linear import NO_COLUMNS, Linear, RowBuilder
from flipsets.formulation.option_table import COST, OptionTable
from flipsets.formulation.structure import Structure

#: A continuous piece's column runs from 0 to this, so that the solver's tolerance is small beside it.
_SPAN = 2.0**14
#: HiGHS's cuts lose solutions if a row's coefficients are a billion times apart. So a unit of a short piece's column
#: is the whole piece, or at least this share of its values; for a divisor, whose row holds its range, of that range.
_LEAST_STRIDE = 2.0**-20
#: The most steps that one binary switches on, since it may miss 0 by the solver's tolerance.
_MOST_STEPS = 2.0**20
_RELAXED_STEPS = 2.0**16


class OptionColumns:
    """Column o is the binary of option o. The pieces' distances follow, in order.

    The action's cost is at least `cost @ x[priced]`, and `owner` is the variable of each of those columns.
    With `relax`, a piece of very many steps is `relaxed`: its distance is continuous, since solvers misjudge
    such large integers.
    """

    def __init__(
        self, builder: RowBuilder, structure: Structure, options: OptionTable, named: bool, relax: bool
    ) -> None:
        self.builder, self.structure, self.options = builder, structure, options
        self.binaries = builder.add_binaries(len(options), names=self._option_names() if named else None)
        names = [f"one_value_{variable.name}" for variable in structure.variables] if named else None
        count = len(structure.variables)
        builder.add_rows(count, options.variable, self.binaries, lower=1.0, upper=1.0, names=names)

        finite = np.isfinite(options.table[0])
        self._undefined = None if finite.all() else ~finite
        table = options.table if self._undefined is None else np.where(finite, options.table, 0.0)
        # Rows are stated relative to each variable's first option, which keeps them sparse and well scaled.
        base = table[0][:, options.first]
        self._base = base.sum(axis=1)
        self._gains = table[0] - base[:, options.variable]
        self._low = options.per_variable(np.minimum, table.min(axis=0)).sum(axis=1)
        self._high = options.per_variable(np.maximum, table.max(axis=0)).sum(axis=1)
        self.priced, self.cost, self.owner = self.binaries, options.cost_bound[0], options.variable

        self.pieces = options.is_piece.nonzero()[0]
        self._lengths = np.array([self._length(option) for option in self.pieces.tolist()])
        self.relaxed = np.zeros(len(options), bool)
        self.relaxed[self.pieces] = relax & (self._lengths > _RELAXED_STEPS)
        self._lengths[self.relaxed[self.pieces]] = _SPAN
        if len(self.pieces):
            self._add_distances(table, named)

    def linear(self, row: int) -> Linear:
        """The known part and the tables of a linear form, or one of the table's last three rows."""
        known = self.options.known
        constant, error = (float(known.constant[row]), float(known.error[row])) if row >= 0 else (0.0, 0.0)
        used = self._gains[row].nonzero()[0]
        return Linear(
            constant + float(self._base[row]),
            used,
            self._gains[row][used],
            constant + float(self._low[row]),
            constant + float(self._high[row]),
            error,
            NO_COLUMNS if self._undefined is None else self._undefined[row].nonzero()[0],
        )

    def decode(self, solution: Floats) -> tuple[Ints, Floats]:
        """Each variable's option, and its value."""
        options, values = self.options, self.options.origin.copy()
        for k, option in enumerate(self.pieces.tolist()):
            if solution[option] > 0.5:
                distance, direction = solution[len(options) + k], options.end[option] - values[option]
                variable = self.structure.variables[options.variable[option]]
                if variable.is_continuous:
                    values[option] += direction * distance / self._lengths[k]
                elif self.relaxed[option]:
                    values[option] = variable.snap(values[option] + direction * distance / self._lengths[k])
                else:
                    values[option] = variable.snap(values[option], np.sign(direction) * distance)
        chosen = np.flatnonzero(solution[: len(options)] > 0.5)
        return chosen, values[chosen]

    def add_tangent_cuts(self, tangents: Mapping[int, list[float]], ceiling: float) -> None:
        """Price each piece of a squared cost by its tangents, with further ones at each variable's `tangents`."""
        for k, option in enumerate(self.pieces.tolist()):
            position = self.options.variable[option]
            if self.structure.variables[position].cost.kind == "l2" and self.options.sag[option]:
                self._add_segments(k, tangents.get(position, []), ceiling)

    def _add_segments(self, piece: int, tangents: list[float], ceiling: float) -> None:
        """Split a distance into a column for each tangent. Their slopes rise, so they fill in order."""
        options, option, length = self.options, self.pieces[piece], self._lengths[piece]
        distance = len(options) + piece
        (first, last), sag = options.table[:, COST, option], options.sag[option]
        touches, ends = pieces.tangent_points(options.origin[option], options.end[option], tangents)
        slopes = last - first + 4 * sag * (2 * touches - 1)
        rises = slopes * np.diff(ends)
        kept = first + rises.cumsum() - rises <= max(ceiling, first)
        segments = self.builder.add_columns(int(kept.sum()), upper=np.diff(ends)[kept] * length)
        coefficients = np.append(np.ones(len(segments)), -1.0)
        self.builder.add_row(np.append(segments, distance), coefficients, lower=0, upper=0)
        self.cost[[option, distance]] = first, 0.0
        self._price(segments, slopes[kept] / length, np.full(len(segments), options.variable[option]))

    def _price(self, columns: Ints, cost: Floats, owner: Ints) -> None:
        self.priced = np.append(self.priced, columns)
        self.cost = np.append(self.cost, cost)
        self.owner = np.append(self.owner, owner)

    def _length(self, option: int) -> float:
        """The upper bound of a piece's column."""
        start, end = self.options.start[option], self.options.end[option]
        variable = self.structure.variables[self.options.variable[option]]
        if variable.grid:
            return float(abs(variable.grid.nearest(end) - variable.grid.nearest(start)))
        in_divisor = self.options.variable[option] in self.structure.in_divisors
        size = variable.move_unit if in_divisor else max(abs(start), abs(end))
        return float(np.clip(abs(end - start) / (size * _LEAST_STRIDE), 1.0, _SPAN))

    def _add_distances(self, table: Floats, named: bool) -> None:
        """Each piece gets `0 <= distance <= length * binary`, in whole steps if its variable has a grid."""
        builder, owner = self.builder, self.options.variable[self.pieces]
        variables = self.structure.variables
        names = [f"{variables[k].name}_along_{o}" for k, o in zip(owner, self.pieces, strict=True) if named]
        whole = ~self.structure.continuous[owner] & ~self.relaxed[self.pieces]
        distances = builder.add_columns(len(owner), upper=self._lengths, integer=whole, names=names or None)
        slopes = (table[-1][:, self.pieces] - table[0][:, self.pieces]) / self._lengths
        self._gains = np.hstack([self._gains, slopes])
        self._price(distances, slopes[COST], owner)
        for distance, switch, length in zip(
            distances.tolist(), self.pieces.tolist(), self._lengths.tolist(), strict=True
        ):
            if length > _MOST_STEPS:  # the binary switches on blocks of steps, and each block its steps
                length = np.ceil(np.sqrt(length))
                blocks = builder.add_column(upper=length, integer=True)
                builder.add_row([blocks, switch], [1.0, -length], upper=0.0)
                switch = blocks
            builder.add_row([distance, switch], [1.0, -length], upper=0.0)

    def _option_names(self) -> list[str]:
        options, names = self.options, []
        for k, start, end, moves in zip(
            options.variable, options.origin, options.end, options.moves, strict=True
        ):
            column = self.structure.variables[k].column
            if moves:
                value = column.decode(start) if column.levels else f"{start:.15g}"
                names.append(f"{column.name}_{value}{'' if start == end else f'_to_{end:.15g}'}")
            else:
                names.append(f"{column.name}_stays")
        return names
