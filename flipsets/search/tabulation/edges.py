"""Putting a ratio on the right side of an edge, where its float alone cannot tell: 1/3 is above 0.3333333333333333."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from flipsets.applicants import Column
from flipsets.arrays import Floats
from flipsets.space import Evaluation
from flipsets.space.decimals import decimal_places
from flipsets.space.exact import exact_value, float_above
from flipsets.space.nodes import Node


class AtEdges(Evaluation):
    """`edges` has, for each ratio, the sorted edges of the bins and the thresholds of the trees that read it."""

    def __init__(
        self,
        edges: Mapping[Node, Floats],
        columns: Sequence[Column],
        old: Any,
        own: Mapping[int, Floats] | None = None,
    ) -> None:
        super().__init__(columns, old, own)
        self._edges = edges

    def _compute(self, node: Node) -> Any:
        value = super()._compute(node)
        if (edges := self._edges.get(node)) is None:
            return value
        error = self.error(node.children[0])
        near = np.flatnonzero(np.append(edges, np.nan)[edges.searchsorted(value - error)] <= value + error)
        # A ratio that came out as a short decimal is that decimal.
        for flat in near[np.isinf(decimal_places(value.flat[near]))].tolist():
            place = np.unravel_index(flat, value.shape)
            old = {j: np.broadcast_to(self.old[j], value.shape)[place] for j in node.reads}
            own = {j: np.broadcast_to(self.own[j], value.shape)[place] for j in node.reads & self.own.keys()}
            value[place] = float_above(exact_value(node, Evaluation(self.columns, old, own)))
        return value
