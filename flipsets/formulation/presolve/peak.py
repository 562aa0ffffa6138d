"""A lower bound on the largest of the features' costs, for the `max_percentile` objective."""

from bisect import bisect_left
from dataclasses import replace

import numpy as np

from flipsets.formulation.option_table import COST
from flipsets.formulation.presolve.probing import probe
from flipsets.formulation.presolve.screen import Screen


def least_peak(screen: Screen, effort: float) -> float:
    """A cost below which some row is out of reach, even if every feature may cost that much."""
    options, clauses = screen.options, screen.clauses

    def may_reach(peak: float) -> bool:
        kept = options.least_cost <= peak
        best_gains = options.per_variable(np.maximum, np.where(kept, clauses.gains.T, -np.inf))
        if not clauses.hold(best_gains.sum(axis=1)[None])[0]:
            return False
        if not screen.structure.network_rows:
            return True
        free = options.subset(kept)
        free.table[:, COST] = 0.0
        probed = probe(replace(screen, options=free), np.inf, effort / 4)
        return all(each.lower_bound.min() < np.inf for each in probed)

    levels = np.unique(np.append(options.least_cost, 0.0)).tolist()
    return float(levels[bisect_left(levels, True, hi=len(levels) - 1, key=may_reach)])
