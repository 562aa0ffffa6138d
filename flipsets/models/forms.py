"""The three forms that every model is reduced to. Each maps inputs (one array row per input) to scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.errors import ModelError


@dataclass(frozen=True, eq=False)
class Additive:
    """intercept + the sum of the inputs, in exact arithmetic: a linear model or a scorecard."""

    intercept: float = 0.0

    def __call__(self, inputs: Floats) -> Floats:
        total = np.full(inputs.shape[1], self.intercept)
        for row in inputs:  # in order, so that a score does not depend on the size of the batch
            total += row
        return total


class Nodes(NamedTuple):
    """The nodes of all trees. A leaf has `input == -1`; children are indices into these same arrays."""

    roots: Ints
    input: Ints
    value: Floats  # a split's threshold (go left if input <= value), or a leaf's score
    left: Ints
    right: Ints
    missing_left: Bools


def join_trees(trees: Sequence[Sequence[Any]]) -> Nodes:
    """Nodes from each tree's own (input, value, left, right, missing_left), in which its root is node 0."""
    if not trees or any(len(array) != len(tree[0]) for tree in trees for array in tree):
        raise ModelError("not a valid model: it has no tree, or a tree's arrays differ in length")
    sizes = np.array([len(tree[0]) for tree in trees], np.int64)
    roots = np.cumsum(sizes) - sizes
    reads, value, left, right, missing_left = (
        np.concatenate([np.asarray(array, kind) for array in arrays])
        for arrays, kind in zip(zip(*trees, strict=True), ("i8", "f8", "i8", "i8", "?"), strict=True)
    )
    left, right = (np.where(reads < 0, -1, side + np.repeat(roots, sizes)) for side in (left, right))
    return Nodes(roots, reads, value, left, right, missing_left)


@dataclass(frozen=True, eq=False)
class Trees:
    """(intercept + one leaf per tree) / divisor, added in order and rounded to `precision` at each step.

    This is the libraries' own arithmetic, so the score is defined bit for bit, and rises with every leaf.
    """

    nodes: Nodes
    intercept: float = 0.0
    divisor: float = 1.0
    precision: Literal["float32", "float64"] = "float64"
    cover: Floats | None = None  # the training weight that reached each node, if the source has it

    @cached_property
    def rounding(self) -> float:
        """A bound on the distance from the score to the same sum in exact arithmetic."""
        sizes = np.where(self.nodes.input < 0, np.abs(self.nodes.value), 0.0)
        partial_sums = abs(self.intercept) + np.cumsum(np.maximum.reduceat(sizes, self.nodes.roots))
        unit = float(np.finfo(self.precision).eps)
        return unit * float(partial_sums.sum() + partial_sums[-1]) / self.divisor

    def thresholds(self, index: int) -> Floats:
        """The distinct thresholds of the splits on one input, in order."""
        return np.unique(self.nodes.value[self.nodes.input == index])

    def __call__(self, inputs: Floats) -> Floats:
        from flipsets.models.traversal import sum_leaves

        rows = np.ascontiguousarray(inputs.T)
        return sum_leaves(self.nodes, rows, self.intercept, self.precision == "float32") / self.divisor


@dataclass(frozen=True, eq=False)
class Network:
    """Layers of (weights[inputs, units], biases), in exact arithmetic, with a ReLU after all but the last."""

    layers: tuple[tuple[Floats, Floats], ...]

    def __call__(self, inputs: Floats) -> Floats:
        units = inputs
        for depth, (weights, biases) in enumerate(self.layers):
            active = np.maximum(units, 0.0) if depth else units
            units = np.repeat(biases[:, None], inputs.shape[1], axis=1)
            for weight, row in zip(weights, active, strict=True):  # BLAS would round by batch size
                units += weight[:, None] * row
        score: Floats = units[0]
        return score


Form = Additive | Trees | Network
