"""Divisors that can come as near to zero as they like, such as a continuous income with a `min` of 0.

The MILP keeps such a divisor above a floor, so its optimum says nothing about what lies under it. A relaxation of
that part bounds its cost from below. If the bound is lower than the optimum, the floor has to go down.
"""

import numpy as np

from flipsets.formulation.instance import Instance
from flipsets.formulation.milp import Goal, Objective
from flipsets.formulation.minimisation import presolved_milp

#: The floors that are tried in turn, as shares of a divisor's value today.
FLOORS = (1e-2, 1e-4, 1e-6, 1e-8)
#: How near, relatively, an optimal cost is to the infimum over a continuum.
_GAP = 1e-9


def set_floors(instance: Instance, share: float) -> None:
    instance.refinements.floors = {
        divisor: share * np.asarray(instance.evaluation(instance.today).value(divisor), float).item()
        for divisor in instance.structure.divisors
    }


def none_cheaper_under_floors(instance: Instance, objective: Objective, cost: float) -> bool:
    """Whether no action that takes a divisor under its floor can cost less. `cost` may be infinite."""
    floors = instance.refinements.floors
    goals = [Goal(objective, divisor_at_most=(divisor, floors[divisor])) for divisor in instance.floored]
    # The relaxation holds whatever its own floors are. Under low ones, solvers wrongly call it infeasible.
    set_floors(instance, FLOORS[0])
    try:
        return all(_lower_bound(instance, goal, cost) >= cost * (1 - _GAP) for goal in goals)
    finally:
        instance.refinements.floors = floors


def _lower_bound(instance: Instance, goal: Goal, ceiling: float) -> float:
    if (model := presolved_milp(instance, goal, ceiling, margin=0.0)) is None:
        return np.inf
    outcome = instance.calls.solve(model.milp)
    instance.calls.check_limits(outcome)
    if outcome.values is None:
        outcome = instance.calls.second_opinion(model.milp, None, outcome)
    return outcome.objective
