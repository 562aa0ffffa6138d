"""The linear program behind a leaf, in floats and in rationals.

Each block holds the rows' values at the corners of one quantity, `block[row][corner]`, and takes a convex
combination of its corners. A row's value is its constant plus what it takes from each block.
"""

import threading
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from flipsets.arrays import Bools, Floats

#: The rational simplex is not tried on a larger tableau.
LARGEST_TABLEAU = 60_000

_LOCAL = threading.local()


def _highs() -> Any:
    if not hasattr(_LOCAL, "highs"):
        import highspy

        _LOCAL.highs = highspy.Highs()
        tolerances = dict.fromkeys(("primal_feasibility_tolerance", "dual_feasibility_tolerance"), 1e-10)
        options = {"output_flag": False, "presolve": "off", "small_matrix_value": 1e-12, **tolerances}
        for option in (*options.items(), ("simplex_iteration_limit", 50_000)):
            _LOCAL.highs.setOptionValue(*option)
    return _LOCAL.highs


def best_slack(
    blocks: Sequence[Floats], constants: Floats, beaten: Bools
) -> tuple[float, Floats, list[Floats]]:
    """The greatest t for which the rows in `beaten` are at least t and the others at least 0, with rows scaled to 1.

    Then the rows' duals, and each block's weights. With no such t, every row counts as beaten.
    """
    import highspy

    count, sizes = len(constants), [block.shape[1] for block in blocks]
    constants = constants + sum(block[:, 0] for block in blocks)
    columns = np.hstack([block - block[:, :1] for block in blocks])
    scale = np.maximum(np.abs(columns).max(axis=1), np.abs(constants) * 1e-6)
    scale[scale == 0] = 1.0
    matrix = np.zeros((count + len(blocks), sum(sizes) + 1))
    matrix[:count, :-1] = columns / scale[:, None]
    matrix[count + np.repeat(np.arange(len(blocks)), sizes), np.arange(sum(sizes))] = 1.0
    highs, width, ones = _highs(), matrix.shape[1], np.ones(len(blocks))
    objective, lower, upper = np.zeros(width), np.zeros(width), np.full(width, np.inf)
    objective[-1], lower[-1], upper[-1] = -1.0, -np.inf, 1.0
    row_lower, row_upper = np.append(-constants / scale, ones), np.append(np.full(count, np.inf), ones)
    for chosen in (beaten, np.ones(count, bool)):
        matrix[:count, -1] = -1.0 * chosen
        column, row = np.nonzero(matrix.T)
        starts = np.searchsorted(column, np.arange(width)).astype(np.int32)
        highs.passModel(
            width, len(matrix), len(row), 1, 1, 0.0, objective, lower, upper, row_lower, row_upper,
            starts, row.astype(np.int32), matrix[row, column], np.zeros(width, np.int32),
        )  # fmt: skip
        highs.run()
        if highs.getModelStatus() == highspy.HighsModelStatus.kOptimal:
            found = highs.getSolution()
            values, duals = np.array(found.col_value), np.array(found.row_dual[:count])
            weights = np.split(values[:-1].clip(0), np.cumsum(sizes[:-1]))
            return values[-1], np.where(duals > 1e-13, duals, 0) / scale, [w / w.sum() for w in weights]
    return 0.0, np.zeros(count), [np.eye(1, size)[0] for size in sizes]


def exact_multipliers(
    blocks: Sequence[Sequence[Sequence[Any]]], constants: Sequence[Any], strict: Sequence[bool]
) -> list[Fraction] | None:
    """Multipliers y >= 0 whose sum of rows is at most 0, and below 0 or with weight on a strict row; or None.

    With u[b] the gain of block b over its first corner, it maximises y . strict - (y . base + sum u) subject
    to y . (corner - first corner) <= u[b], y . base + sum u <= 0 and sum y <= 1. The origin is feasible, so
    one phase of the simplex method does it; Bland's rule keeps it from cycling.
    """
    count, width = len(constants), len(constants) + len(blocks)
    base = [constant + sum(block[i][0] for block in blocks) for i, constant in enumerate(constants)]
    base += [1] * len(blocks)
    table = [[*base, 0], [*[1] * count, *[0] * len(blocks), 1]]
    for b, block in enumerate(blocks):
        gains = dict.fromkeys(tuple(row[k] - row[0] for row in block) for k in range(1, len(block[0])))
        table += [[*gain, *(-(other == b) for other in range(len(blocks))), 0] for gain in gains]
    if len(table) * width > LARGEST_TABLEAU:
        return None
    table.append([*(x - (i < count and strict[i]) for i, x in enumerate(base)), 0])
    free, basic = list(range(width)), list(range(width, width + len(table) - 1))
    while table[-1][-1] <= 0:
        entering = [j for j in range(width) if table[-1][j] < 0]
        if not entering:
            return None
        j = min(entering, key=free.__getitem__)
        ratios = ((Fraction(row[-1]) / row[j], basic[i], i) for i, row in enumerate(table[:-1]) if row[j] > 0)
        i = min(ratios)[2]
        pivot = Fraction(table[i][j])
        table[i][j] = 1
        table[i] = [x / pivot if x else 0 for x in table[i]]
        for k, row in enumerate(table):
            if k != i and (factor := row[j]):
                row[j] = 0
                table[k] = [x - factor * y if y else x for x, y in zip(row, table[i], strict=True)]
        free[j], basic[i] = basic[i], free[j]
    values = {name: row[-1] for name, row in zip(basic, table, strict=False)}
    return [Fraction(values.get(i, 0)) for i in range(count)]
