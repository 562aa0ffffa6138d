"""From a library's columns and parameters to the inputs and the form of a model."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, Literal, NamedTuple

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.errors import ModelError
from flipsets.floats import ALWAYS, below
from flipsets.loaders.columns import Column, combine
from flipsets.loaders.pieces import IDENTITY, results, step_curve
from flipsets.models import UNDEFINED, Additive, Curve, Input, Levels, Model, Network, Nodes, Trees
from flipsets.models.forms import join_trees
from flipsets.models.validation import check_nodes

UNIT = 2.0**-53  # the relative error of one float64 operation


def additive_model(columns: Sequence[Column], weights: Iterable[float], intercept: float) -> Model:
    """intercept + the weighted sum of the columns, with one input a feature where a curve can hold it."""
    groups: dict[str, list[Column]] = defaultdict(list)
    for column, weight in zip(columns, weights, strict=True):
        groups[column.raw.name].append(column.fill(UNDEFINED).affine(weight, 0.0))
    inputs, size = list[Input](), 0.0
    for terms in groups.values():
        sloped = [term for term in terms if isinstance(term.shape, Curve) and not term.shape.is_step]
        joined = [term for term in terms if term not in sloped[1:]]
        total = combine(joined, lambda offsets, slopes: (offsets.sum(axis=0), slopes.sum(axis=0)))
        inputs += map(formula_input, [total, *sloped[1:]])
        size += sum(term.size + (_largest(term) if len(joined) > 1 else 0.0) for term in terms)
    # Each of the library's operations, and of ours in folding them, errs by UNIT times a partial result.
    noise = UNIT * (_operations(columns) + len(columns)) * (1 + 2 * size)
    return Model(tuple(inputs), Additive(float(intercept)), None, None, noise)


def network_model(columns: Sequence[Column], layers: Sequence[tuple[Floats, Floats]]) -> Model:
    """ReLU layers of (weights, biases) over the columns."""
    inputs = tuple(formula_input(column.fill(UNDEFINED)) for column in columns)
    gains, constant = np.ones(1), 0.0  # the network with every weight made positive bounds all partial sums
    for weights, biases in reversed(layers):
        gains, constant = abs(weights) @ gains, constant + float(abs(biases) @ gains)
    size = max(gains.max(), constant + 2 * gains @ [column.size for column in columns])
    operations = _operations(columns) + sum(len(weights) + 2 for weights, _ in layers)
    return Model(inputs, Network(tuple(layers)), None, None, float(UNIT * operations * size))


def formula_input(column: Column) -> Input:
    """The column as an input of an additive model or a network, which needs its formula."""
    if isinstance(column.shape, Curve) and np.isnan(column.shape.slopes).any():
        raise ModelError(
            f"feature {column.raw.name!r} passes through a power or quantile transform, or a function of a "
            "rescaled value, which only trees and bins can follow exactly: bin the result, or apply a "
            "logarithm or a square root to the raw feature instead"
        )
    return Input(column.raw.name, column.shape)


class Tree(NamedTuple):
    """One tree over a library's columns, as an array of each field of `Nodes`. Its root is node 0."""

    input: Any
    value: Any
    left: Any
    right: Any
    missing_left: Any
    cover: Any  # the training weight that reached each node


def ensemble(
    trees: Sequence[Tree],
    intercept: float = 0.0,
    divisor: float = 1.0,
    precision: Literal["float32", "float64"] = "float64",
) -> Trees:
    nodes = join_trees([tree[:-1] for tree in trees])
    return Trees(nodes, intercept, divisor, precision, np.concatenate([t.cover for t in trees], dtype=float))


def tree_model(columns: Sequence[Column], trees: Trees, accepts_missing: bool = True) -> Model:
    """Trees that go left where `column <= value`, rewritten over the raw features.

    Columns that come to the same input share it.
    """
    check_nodes(trees.nodes, len(columns))
    nodes = Nodes._make(array.copy() for array in trees.nodes)
    order = np.argsort(nodes.input, kind="stable")
    starts = nodes.input[order].searchsorted(np.arange(len(columns) + 1))
    inputs: dict[tuple[str, str], tuple[int, Input]] = {}
    domains = set()
    first_seen = {name: rank for rank, name in enumerate(dict.fromkeys(c.raw.name for c in columns))}
    unused = np.diff(starts) == 0
    for index in sorted(range(len(columns)), key=lambda j: (first_seen[columns[j].raw.name], unused[j])):
        name, splits = columns[index].raw.name, order[starts[index] : starts[index + 1]]
        transform = _move_splits(columns[index], nodes, splits, math.nan if accepts_missing else UNDEFINED)
        # A column that no split reads still decides which rows the model rejects.
        domain = (name, repr(Column.of(columns[index].raw, transform).zeroed().shape))
        if len(splits) or domain not in domains:
            domains.add(domain)
            entry = inputs.setdefault((name, repr(transform)), (len(inputs), Input(name, transform)))
            nodes.input[splits] = entry[0]
    return Model(tuple(item for _, item in inputs.values()), replace(trees, nodes=nodes), None, None)


def _move_splits(column: Column, nodes: Nodes, splits: Ints, missing: float) -> Curve | Levels:
    """Rewrite the splits on one column in place, and return the input that they then read.

    In general that input is the column's rank among the thresholds, a step function of the raw feature. If
    the rank only rises or only falls, the splits read the raw feature itself, at the edges of those steps.
    """
    if column.shape is IDENTITY and not column.renamed:
        return Curve(missing=missing)
    thresholds, rank = np.unique(nodes.value[splits], return_inverse=True)
    ranks = column.then(step_curve(thresholds, range(len(thresholds) + 1), missing)).shape
    nodes.value[splits] = rank + 0.5
    if isinstance(ranks, Levels) or ranks.codes or not np.isfinite(ranks.offsets).all():
        return ranks
    edges, offsets, _ = ranks.arrays
    rises = bool((np.diff(offsets) > 0).all())
    if not rises and not (np.diff(offsets) < 0).all():
        return ranks
    if math.isfinite(ranks.missing):
        nodes.missing_left[splits] = ranks.missing <= rank
    cells_before = offsets.searchsorted(rank + 0.5) if rises else (-offsets).searchsorted(-rank - 0.5)
    nodes.value[splits] = np.concatenate([[-ALWAYS], edges, [ALWAYS]])[cells_before]
    if not rises:
        nodes.left[splits], nodes.right[splits] = nodes.right[splits], nodes.left[splits]
        nodes.missing_left[splits] ^= True
    return Curve(missing=UNDEFINED if ranks.missing == UNDEFINED else math.nan)


class SplitColumns:
    """A model's `width` columns, followed by one for each distinct categorical split, which is 0 on its left.

    `before` gives, for each code, the last number that the library reads as a smaller code.
    """

    def __init__(self, columns: Sequence[Column], before: Callable[[Floats], Floats] = below) -> None:
        self.columns, self.width, self._before = list(columns), len(columns), before
        self._known: dict[tuple[int, tuple[int, ...]], int] = {}

    def membership(self, index: int, codes: Iterable[int], listed_left: bool) -> int:
        """The column that tests whether column `index` is among the codes."""
        key = (index, tuple(sorted(set(codes))))
        if key not in self._known:
            bounds = np.union1d(key[1], np.add(key[1], 1)).astype(float)
            sides = np.append(False, np.isin(bounds, key[1])) != listed_left
            self._known[key] = len(self.columns)
            self.columns.append(self.columns[index].then(step_curve(self._before(bounds), sides)))
        return self._known[key]


def codes_in_bitset(words: Any) -> list[int]:
    """The positions of the set bits in a run of 32-bit words, lowest first."""
    octets = np.asarray(words).astype("<u4").view(np.uint8)
    codes: list[int] = np.flatnonzero(np.unpackbits(octets, bitorder="little")).tolist()
    return codes


def _operations(columns: Sequence[Column]) -> int:
    """A bound on the roundings that any one column goes through."""
    return 8 + 6 * max(len(column.operations) for column in columns)


def _largest(column: Column) -> float:
    values = results(column.shape)
    return float(abs(values[np.isfinite(values)]).max(initial=0))
