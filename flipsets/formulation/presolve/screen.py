"""A quick feasibility test for many actions at once, by look-ups in the option table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.formulation.cuts import NoGoodCuts
from flipsets.formulation.option_table import OptionTable
from flipsets.formulation.structure import NetworkRow, Structure
from flipsets.space.nodes import Node


class Clauses(NamedTuple):
    """Rows `sum of gains[option, row] >= needs[row]`. In each clause, all rows of some alternative hold."""

    gains: Floats
    needs: Floats
    alternatives: Ints  # each one's first row, and then the number of rows
    clauses: Ints  # each one's first alternative, and then the number of alternatives

    def hold(self, totals: Any) -> Bools:
        """For each action's `totals[action, row]`."""
        met = np.logical_and.reduceat(totals >= self.needs, self.alternatives[:-1], axis=1)
        held: Bools = np.asarray(np.logical_or.reduceat(met, self.clauses[:-1], axis=1).all(axis=1))
        return held


@dataclass(frozen=True)
class Screen:
    """Judges actions `picks[action, variable]`, which take the start of each of those options.

    What it rejects is surely not an item. What it passes may still break a row that has atoms.
    """

    structure: Structure
    options: OptionTable
    cuts: NoGoodCuts

    @cached_property
    def clauses(self) -> Clauses:
        """The requirements that tables can refute, and then the cuts."""
        known, (forms, strict, alternatives, clauses) = self.options.known, self.structure.clauses
        needs = np.where(strict, known.unit[forms] / 2, 0.0) - known.error[forms] - known.constant[forms]
        gains = self.options.table[:, forms].max(axis=0)
        gains = np.where(np.isfinite(gains), gains, -np.inf)
        if cuts := self.cuts.rows(self.options):  # each is a clause of one alternative of one row
            gains, needs = np.vstack([gains, *cuts]), np.append(needs, np.ones(len(cuts)))
            further = 1 + np.arange(len(cuts))
            alternatives = np.append(alternatives, alternatives[-1] + further)
            clauses = np.append(clauses, clauses[-1] + further)
        return Clauses(np.ascontiguousarray(gains.T), needs, alternatives, clauses)

    @property
    def has_scores(self) -> bool:
        """Whether it can evaluate an ensemble or a network."""
        return bool(self.structure.tree_rows or self.structure.network_rows)

    def meets_clauses(self, picks: Ints) -> Bools:
        return self.clauses.hold(sum(self.clauses.gains[options] for options in picks.T))

    def score_slack(self, picks: Ints) -> Floats:
        """The least slack of the rows on ensembles and networks."""
        structure, known = self.structure, self.options.known
        scores = [
            (form, trees.on_cells(self._values(trees.cells, picks))) for form, trees in structure.tree_rows
        ]
        scores += [(row.form, self._network_score(row, picks)) for row in structure.network_rows]
        slacks = [
            known.coefficients[form][0] * score + known.constant[form] + known.error[form]
            for form, score in scores
        ]
        least: Floats = np.min(slacks, axis=0, initial=np.inf)
        return np.where(np.isnan(least), -np.inf, least)

    def passes(self, picks: Ints) -> Bools:
        return self.meets_clauses(picks) & (not self.has_scores or self.score_slack(picks) >= 0)

    def _network_score(self, row: NetworkRow, picks: Ints) -> Floats:
        """By matrix products, which are faster than the model's own ordered sums. Rounding favours the row."""
        units = self._values(row.inputs, picks)
        for depth, (weights, biases) in enumerate(row.network.layers):
            units = weights.T @ (units.clip(min=0) if depth else units) + biases[:, None]
        score: Floats = units[0] + np.sign(self.options.known.coefficients[row.form][0]) * 1e-12
        return score

    def _values(self, nodes: Sequence[Node], picks: Ints) -> Floats:
        numbers = [self.structure.number[node] for node in nodes]
        values = np.repeat(self.options.known.constant[numbers][:, None], len(picks), axis=1)
        for row, number in zip(values, numbers, strict=True):
            for k in self.structure.forms[number].tables:
                row += self.options.table[0, number][picks[:, k]]
        return values
