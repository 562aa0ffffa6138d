"""The compiled walk through a tree ensemble."""

import numpy as np

from flipsets.arrays import Floats
from flipsets.compiled import kernel
from flipsets.models.forms import Nodes


@kernel
def sum_leaves(nodes: Nodes, rows: Floats, intercept: float, single: bool) -> Floats:
    """Each row's leaves, added in tree order; `single` rounds to float32 after every addition."""
    totals = np.full(len(rows), intercept)
    for start in range(0, len(rows), 256):  # a few rows at a time keep both rows and tree in cache
        for root in nodes.roots:
            for row in range(start, min(start + 256, len(rows))):
                node = root
                while nodes.input[node] >= 0:
                    x = rows[row, nodes.input[node]]
                    goes_left = nodes.missing_left[node] if np.isnan(x) else x <= nodes.value[node]
                    node = nodes.left[node] if goes_left else nodes.right[node]
                total = totals[row] + nodes.value[node]
                totals[row] = np.float32(total) if single else total
    return totals
