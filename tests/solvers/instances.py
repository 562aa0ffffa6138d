"""Small seeded models for the solver tests."""

import itertools

import numpy as np

from flipsets.solvers import MilpBuilder


def cover(cost=(1, 2, 3), weights=(0.3, 0.5, 0.2), need=0.7, offset=0.0):
    """By default the optimum is (1, 1, 0), at cost 3."""
    builder = MilpBuilder()
    builder.add_row(builder.add_binaries(len(cost), cost=cost), weights, lower=need)
    builder.offset = offset
    return builder.build()


def knapsack(seed, groups=4, levels=4, cost_scale=1.0, row_scale=1.0):
    """A multiple-choice knapsack with a choice exactly on the boundary, and its optimum by enumeration."""
    rng = np.random.default_rng(seed)
    cost = rng.random((groups, levels)).cumsum(axis=1) * cost_scale
    gain = rng.random((groups, levels)).cumsum(axis=1) * row_scale
    cost[:, 0] = gain[:, 0] = 0
    choices = np.array(list(itertools.product(range(levels), repeat=groups)))
    costs, gains = (table[np.arange(groups), choices].sum(axis=1) for table in (cost, gain))
    need = gains[np.argmin(np.where(gains >= np.median(gains), costs, np.inf))]
    builder = MilpBuilder()
    x = builder.add_binaries(cost.size, cost=cost.ravel())
    builder.add_rows(groups, x // levels, x, lower=1, upper=1)
    builder.add_row(x, gain.ravel(), lower=need)
    return builder.build(), costs[gains >= need].min()


def market_split(*, slack):
    """Far too hard to finish. With slack any point is feasible; without, no solver finds one."""
    weights = np.random.default_rng(0).integers(0, 100, (6, 50))
    builder = MilpBuilder()
    x = builder.add_binaries(50)
    for row in weights:
        over, under = builder.add_columns(2, cost=1, upper=np.inf if slack else 0)
        builder.add_row([*x, over, under], [*row, -1, 1], lower=row.sum() // 2, upper=row.sum() // 2)
    return builder.build()


def every_kind():
    """Each kind of bound and row, with unused columns. The optimum is -9.5."""
    builder = MilpBuilder()
    free = builder.add_column(cost=1, lower=-np.inf, name="free")
    whole = builder.add_column(cost=-1, integer=True, name="e1")
    negative = builder.add_column(cost=1, lower=-np.inf, upper=-1, integer=True, name="debt <= 3")
    fixed = builder.add_column(lower=1.5, upper=1.5, name="end")
    tied = builder.add_column(lower=-9, upper=9, name="größe\n* x")
    builder.add_column(lower=2, upper=5, integer=True, name="free")
    builder.add_column(lower=-np.inf, name="n" * 400)
    builder.add_row([free], lower=-2.5, upper=7, name="st")
    builder.add_row([whole, fixed], lower=2, upper=9)
    builder.add_row([negative], 2, lower=-7)
    builder.add_row([tied, free], lower=1, upper=1)
    builder.add_row([free, whole])
    builder.add_row([], lower=-1, upper=1)
    builder.add_row([free, whole], upper=100)
    builder.offset = 3
    return builder.build()
