"""Presolve for tree ensembles: options with which even the best affordable leaves fall short."""

import numpy as np

from flipsets.arrays import Bools
from flipsets.formulation.cells import Ensemble
from flipsets.formulation.encodings.trees import Choices, TreeInput, reachable_leaves
from flipsets.formulation.option_table import OptionTable
from flipsets.formulation.structure import Structure


def within_reach(structure: Structure, options: OptionTable, ceiling: float) -> OptionTable | None:
    """The options with which each ensemble might meet its row under the ceiling; None if there are too few."""
    for form, ensemble in structure.tree_rows:
        inputs = [TreeInput.of_table(structure, options, cell) for cell in ensemble.cells]
        choices = Choices.of(options.variable, options.least_cost, inputs)
        if not options.covers(kept := _may_reach(ensemble, choices, ceiling, *options.known.score_row(form))):
            return None
        options = options.subset(kept)
    return options


def _may_reach(ensemble: Ensemble, choices: Choices, ceiling: float, sign: float, need: float) -> Bools:
    """The entries with which `sign * score` might reach `need`, by each tree's best affordable leaf."""
    trees = ensemble.trees
    leaves = reachable_leaves(ensemble, choices, ceiling)
    need -= sign * trees.intercept / trees.divisor + abs(sign) * trees.rounding
    alive = np.ones(len(choices.group), bool)
    if len(leaves.first) < len(trees.nodes.roots):
        return ~alive
    while True:
        allowed = leaves.allowed & alive
        cheapest = choices.cheapest(allowed)
        spare = min(ceiling, np.finfo(float).max) - cheapest.sum(axis=1, keepdims=True)
        allowed &= choices.cost <= (spare + cheapest)[:, choices.group]
        gains = np.where(allowed, sign * leaves.value[:, None], -np.inf)
        kept: Bools = np.maximum.reduceat(gains, leaves.first, axis=0).sum(axis=0) >= need
        if kept.sum() in (0, alive.sum()):
            return kept
        alive = kept
