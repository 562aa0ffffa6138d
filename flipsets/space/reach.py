"""Rounding allowances for a search, which must hold wherever an action leads."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from flipsets.space.decimals import decimal_places
from flipsets.space.evaluation import Evaluation
from flipsets.space.nodes import Apply, Leaf, Node
from flipsets.space.variables import Variable


class Reach(Evaluation):
    """Sizes and decimal places that hold for every action, not just for one."""

    def __init__(self, variables: Sequence[Variable], today: Evaluation) -> None:
        self._variables = {variable.index: variable for variable in variables}
        super().__init__(today.columns, today.old)
        self._values = today._values

    def _size(self, node: Node) -> Any:
        if isinstance(node, Leaf) and node.support:
            if node.view == "changed":
                return 1.0
            return np.fmax(np.abs(self.old[node.column]), 0.0) + self._variables[node.column].magnitude
        if isinstance(node, Apply) and node.support:
            results = np.abs([*node.curve.offsets, *node.curve.codes.values(), node.curve.missing])
            return np.nan_to_num(super()._size(node), posinf=0.0) + results[np.isfinite(results)].max(
                initial=0.0
            )
        return super()._size(node)

    def _count_places(self, node: Node) -> Any:
        if isinstance(node, Leaf) and node.view in ("own", "action"):
            return np.maximum(decimal_places(self.old[node.column]), self._variables[node.column].places)
        return super()._count_places(node)
