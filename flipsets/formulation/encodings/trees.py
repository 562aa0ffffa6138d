"""Rows for a tree ensemble: a binary for each side of a split, and a column for each reachable leaf.

Inputs are selections among binaries, so a split is a set of binaries and needs no epsilon.

    sum of weight[leaf] over a tree = 1
    sum of weight[leaf] over the leaves of a tree that lie within a side <= binary[side]
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.formulation.cells import Ensemble
from flipsets.formulation.encodings.linear import Linear, RowBuilder
from flipsets.formulation.option_table import OptionTable
from flipsets.formulation.structure import Structure
from flipsets.space.nodes import Node


class TreeInput(NamedTuple):
    """The group of binaries that decides an input, and its cell at each. A fixed input has -1, and one cell."""

    source: int
    cells: Floats | float

    @classmethod
    def of_table(cls, structure: Structure, options: OptionTable, cell: Node) -> "TreeInput":
        number = structure.number[cell]
        if not structure.forms[number].tables:
            return cls(-1, options.known.constant[number])
        (variable,) = structure.forms[number].tables
        return cls(variable, options.table[0, number, options.variable == variable])


@dataclass(frozen=True)
class Choices:
    """Groups of binaries, called entries. In each group one entry is 1.

    Input i lies in cell `cells[i, entry]` if that entry of the group `source[i]` is the one. A fixed input has the
    source -1, and its one cell throughout.
    """

    group: Ints
    cost: Floats
    source: Ints
    cells: Floats

    @classmethod
    def of(cls, group: Ints, cost: Floats, inputs: Sequence[TreeInput]) -> "Choices":
        cells = np.zeros((len(inputs), len(group)))
        for row, (source, values) in zip(cells, inputs, strict=True):
            row[(group == source) | (source < 0)] = values
        return cls(group, cost, np.array([source for source, _ in inputs]), cells)

    @cached_property
    def first(self) -> Ints:
        return self.group.searchsorted(np.arange(self.group[-1] + 1))

    def cheapest(self, allowed: Bools) -> Floats:
        """For each row of allowed entries, the least cost in each group."""
        return np.minimum.reduceat(np.where(allowed, self.cost, np.inf), self.first, axis=1)


@dataclass(frozen=True)
class Leaves:
    """The leaves that can be reached under a ceiling, by tree, and the sides of the splits on the way."""

    tree: Ints
    value: Floats
    allowed: Bools  # [leaf, entry]: the entries that lead to it
    side_tree: Ints
    side_group: Ints
    sides: Bools  # [side, entry]: False for the entries that go the other way

    @cached_property
    def first(self) -> Ints:
        return np.flatnonzero(np.diff(self.tree, prepend=-1))


def reachable_leaves(ensemble: Ensemble, choices: Choices, ceiling: float) -> Leaves:
    """Walk all trees a level at a time, and leave any branch whose cheapest action is above the ceiling."""
    nodes = ensemble.trees.nodes
    at, tree = nodes.roots, np.arange(len(nodes.roots))
    usable = np.ones(len(choices.group), bool)
    for source, cells in zip(choices.source, choices.cells, strict=True):
        usable &= ~np.isinf(cells) | ((choices.group != source) & (source >= 0))
    allowed = np.tile(usable, (len(at), 1))
    found, sides = [], [(tree[:0], tree[:0], allowed[:0])]
    ceiling = min(ceiling, np.finfo(float).max)
    while len(at):
        is_leaf = nodes.input[at] < 0
        found.append((tree[is_leaf], nodes.value[at[is_leaf]], allowed[is_leaf]))
        at, tree, allowed = at[~is_leaf], tree[~is_leaf], allowed[~is_leaf]
        cells, source = choices.cells[nodes.input[at]], choices.source[nodes.input[at]]
        left = (cells <= ensemble.split[at][:, None]) | (np.isnan(cells) & nodes.missing_left[at][:, None])
        elsewhere = (choices.group != source[:, None]) & (source >= 0)[:, None]
        side = np.vstack([left | elsewhere, ~left | elsewhere])
        allowed = np.vstack([allowed, allowed]) & side
        kept = choices.cheapest(allowed).sum(axis=1) <= ceiling
        at, tree = np.append(nodes.left[at], nodes.right[at])[kept], np.tile(tree, 2)[kept]
        allowed, side, source = allowed[kept], side[kept], np.tile(source, 2)[kept]
        binds = ~side.all(axis=1)
        sides.append((tree[binds], source[binds], side[binds]))
    tree, value, allowed = map(np.concatenate, zip(*found, strict=True))
    side_tree, side_group, side = map(np.concatenate, zip(*sides, strict=True))
    order, side_order = tree.argsort(kind="stable"), side_tree.argsort(kind="stable")
    return Leaves(
        tree[order], value[order] / ensemble.trees.divisor, allowed[order],
        side_tree[side_order], side_group[side_order], side[side_order],
    )  # fmt: skip


def score(builder: RowBuilder, ensemble: Ensemble, choices: Choices, columns: Ints, ceiling: float) -> Linear:
    """The ensemble's score, for actions within the ceiling. `columns` are the entries' binaries."""
    trees = ensemble.trees
    leaves = reachable_leaves(ensemble, choices, ceiling)
    if len(leaves.first) < len(trees.nodes.roots):
        return Linear.of(np.nan)
    builder.forbid(columns[~leaves.allowed.any(axis=0)])
    low, high = (side.reduceat(leaves.value, leaves.first) for side in (np.minimum, np.maximum))
    sides, which = _distinct(~leaves.sides)
    binaries, flipped = _side_binaries(builder, choices, columns, sides)
    gains = np.zeros(len(columns))
    terms: list[tuple[Ints, Floats]] = [(columns, gains)]
    starts = np.append(leaves.first, len(leaves.tree))
    side_starts = leaves.side_tree.searchsorted(np.arange(len(starts)))
    for tree in np.flatnonzero(low < high):
        span, used = slice(*starts[tree : tree + 2]), slice(*side_starts[tree : tree + 2])
        values, allowed, groups = (
            leaves.value[span] - low[tree],
            leaves.allowed[span],
            leaves.side_group[used],
        )
        if (groups == groups[0]).all():  # a tree on one selection is a table
            gains += values @ (allowed & (choices.group == groups[0]))
            continue
        weights = builder.add_columns(len(values), upper=1.0)
        builder.add_row(weights, lower=1.0, upper=1.0)
        terms.append((weights, values))
        # The leaves that lie within a side, whichever branch they are on, weigh no more than its binary.
        ids = np.unique(which[used])
        rows, within = np.nonzero(sides[ids].astype(np.float32) @ allowed.T.astype(np.float32) == 0)
        builder.add_rows(
            len(ids),
            np.append(rows, np.arange(len(ids))),
            np.append(weights[within], binaries[ids]),
            np.append(np.ones(len(rows)), np.where(flipped[ids], 1.0, -1.0)),
            upper=flipped[ids],
        )
    base = trees.intercept / trees.divisor + float(low.sum())
    used_columns, coefficients = map(np.concatenate, zip(*terms, strict=True))
    return Linear(base, used_columns, coefficients, base, base + float((high - low).sum()), trees.rounding)


def _distinct(rows: Bools) -> tuple[Bools, Ints]:
    """The distinct rows, and which of them each row is. Packed bits sort far faster than `unique(axis=0)`."""
    packed = np.ascontiguousarray(np.packbits(rows, axis=1))
    _, first, which = np.unique(
        packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True
    )
    return rows[first], which


def _side_binaries(
    builder: RowBuilder, choices: Choices, columns: Ints, outside: Bools
) -> tuple[Ints, Bools]:
    """For each side, given by the entries outside it: a binary that is 1 inside or, if flipped, outside."""
    group = choices.group[outside.argmax(axis=1)]
    flipped = ~outside[np.arange(len(outside)), choices.first[group]]
    members, which = _distinct(
        np.where(flipped[:, None], outside, ~outside & (choices.group == group[:, None]))
    )
    binaries = columns[members.argmax(axis=1)]
    several = np.flatnonzero(members.sum(axis=1) != 1)
    binaries[several] = builder.add_binaries(len(several))
    rows, entries = members[several].nonzero()
    builder.add_rows(
        len(several),
        np.append(rows, np.arange(len(several))),
        np.append(columns[entries], binaries[several]),
        np.append(np.ones(len(rows)), -np.ones(len(several))),
        lower=0.0,
        upper=0.0,
    )
    return binaries[which], flipped
