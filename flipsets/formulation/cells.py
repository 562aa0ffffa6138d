"""A tree ensemble restated over cells: the intervals into which its thresholds cut each input."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.models import Curve, Trees
from flipsets.space.nodes import Apply, Node


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Input i lies in cell number `cells[i]`, and a split sends it left if that is at most `split[node]`."""

    trees: Trees
    cells: tuple[Apply, ...]
    split: Ints

    @classmethod
    def of(cls, trees: Trees, inputs: tuple[Node, ...]) -> "Ensemble":
        split = np.zeros(len(trees.nodes.input), np.int64)
        cells = []
        for number, node in enumerate(inputs):
            reads_it = trees.nodes.input == number
            thresholds, split[reads_it] = np.unique(trees.nodes.value[reads_it], return_inverse=True)
            cells.append(_cell(node, thresholds))
        return cls(trees, tuple(cells), split)

    @cached_property
    def on_cells(self) -> Trees:
        """The same score, as a function of the cells."""
        nodes = self.trees.nodes
        values = np.where(nodes.input < 0, nodes.value, self.split)
        return replace(self.trees, nodes=nodes._replace(value=values))

    @cached_property
    def step(self) -> float:
        """A power of two of which every sum of leaves is an exact multiple, as with votes; or else zero."""
        values = np.append(self.trees.nodes.value[self.trees.nodes.input < 0], self.trees.intercept)
        most = np.abs(values).max() * (len(self.trees.nodes.roots) + 1)
        steps = (2.0**-bits for bits in range(11) if most * 2**bits < 2**24)  # exact even in float32
        return next((step for step in steps if not (values % step).any()), 0.0)

    def least_slack(self, constant: float, strict: bool) -> float:
        """For the slack `constant` plus or minus the score: half a `step` below its least value that passes."""
        multiples = np.rint(-constant * self.trees.divisor / self.step) + np.arange(-1, 2)
        slacks = multiples * self.step / self.trees.divisor + constant
        return float(slacks[slacks > 0 if strict else slacks >= 0][0]) - self.step / self.trees.divisor / 2


def _cell(node: Node, thresholds: Floats) -> Apply:
    """How many thresholds lie below a tree's input, as one step curve of the feature if possible."""

    def count(value: float) -> float:
        return float(thresholds.searchsorted(value)) if np.isfinite(value) else value

    size = len(thresholds) + 1
    cell = Curve(tuple(thresholds.tolist()), tuple(map(float, range(size))), (0.0,) * size, missing=np.nan)
    if isinstance(node, Apply):
        curve = node.curve
        if curve.is_step:
            codes = {code: count(value) for code, value in curve.codes.items()}
            offsets = tuple(map(count, curve.offsets))
            counted = replace(
                curve, offsets=offsets, codes=codes, function=None, missing=count(curve.missing)
            )
            return Apply(counted, node.argument)
        if curve.is_affine and (curve.offsets, curve.slopes) == ((0,), (1,)):
            return Apply(replace(cell, missing=count(curve.missing)), node.argument)
    return Apply(cell, node)
