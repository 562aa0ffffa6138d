"""The textbook MILPs that the engines are measured against, on HiGHS with its defaults and no gap.

Both cover stepped features with summed costs, and no rules or effects. Each returns the least cost for every
applicant: infinite if HiGHS says that there is none, and NaN if it stops without an answer.
"""

from collections.abc import Iterator

import highspy
import numpy as np

from flipsets.applicants import Applicants
from flipsets.arrays import Floats
from flipsets.models import Trees
from flipsets.problem import Problem
from flipsets.solvers import Milp, MilpBuilder
from flipsets.solvers.highs import load
from flipsets.space import Evaluation, Variable


def textbook_linear(problem: Problem, applicants: Applicants, seconds: float = np.inf) -> Floats:
    """Ustun et al.'s formulation: a binary for each value that improves the score."""
    return np.array([_solve(_linear(problem, old), seconds) for old in applicants.values.T])


def textbook_trees(problem: Problem, applicants: Applicants, seconds: float = np.inf) -> Floats:
    """The leaf formulation: a binary for each value, a column for each leaf, and two rows for each split."""
    return np.array([_solve(_trees(problem, old), seconds) for old in applicants.values.T])


def _moves(problem: Problem, old: Floats) -> Iterator[tuple[Variable, Floats, Floats]]:
    """Each variable with its allowed new values and their costs."""
    if len(problem.space.requirements) > 1 or problem.space.minimises_peak or problem.actions.all_effects:
        raise ValueError("the textbook formulations cover summed costs, with no rules, limits or effects")
    today = Evaluation(problem.columns, old[:, None])
    for variable in problem.space.variables:
        values = variable.ladder[variable.allows(today, variable.ladder)]
        yield variable, values, variable.price(today.old[variable.index], values)


def _linear(problem: Problem, old: Floats) -> Milp:
    builder, slack = MilpBuilder(), problem.space.requirements[0].rows[0].slack
    today = float(Evaluation(problem.columns, old).value(slack))
    columns, gains = [], []
    for variable, values, costs in _moves(problem, old):
        gain = Evaluation(problem.columns, old, {variable.index: values}).value(slack) - today
        better = np.broadcast_to(gain > 0, values.shape)
        columns.append(builder.add_binaries(int(better.sum()), cost=costs[better]))
        gains.append(np.broadcast_to(gain, values.shape)[better])
        builder.add_row(columns[-1], upper=1.0)
    builder.add_row(np.concatenate(columns), np.concatenate(gains), lower=-today)
    return builder.build()


def _trees(problem: Problem, old: Floats) -> Milp:
    builder, trees, inputs = MilpBuilder(), problem.model.form, problem.space.inputs[0]
    assert isinstance(trees, Trees)
    binaries, own = {}, {}
    for variable, values, costs in _moves(problem, old):
        own[variable.index] = np.append(old[variable.index], values)
        binaries[variable.index] = builder.add_binaries(len(values) + 1, cost=np.append(0.0, costs))
        builder.add_row(binaries[variable.index], lower=1.0, upper=1.0)
    after, nodes = Evaluation(problem.columns, old, own), trees.nodes
    leaves: list[int] = []
    values_of_leaves: list[float] = []

    def below(node: int) -> list[int]:
        """Add a subtree and return its leaves' columns. A split on an immutable feature has one side."""
        if nodes.input[node] < 0:
            leaves.append(builder.add_column(upper=1.0))
            values_of_leaves.append(nodes.value[node])
            return leaves[-1:]
        read = inputs[nodes.input[node]]
        x = after.value(read)
        goes_left = np.where(np.isnan(x), nodes.missing_left[node], x <= nodes.value[node])
        if not read.support:
            return below(nodes.left[node] if goes_left else nodes.right[node])
        sides = below(nodes.left[node]), below(nodes.right[node])
        for side, goes in zip(sides, (goes_left, ~goes_left), strict=True):
            chosen = binaries[min(read.support)][goes]
            builder.add_row([*side, *chosen], [1.0] * len(side) + [-1.0] * len(chosen), upper=0.0)
        return sides[0] + sides[1]

    for root in nodes.roots:
        builder.add_row(below(root), lower=1.0, upper=1.0)
    sign, cutoff = problem.cutoff.sign, problem.cutoff.value
    need = cutoff * trees.divisor - trees.intercept
    builder.add_row(leaves, sign * np.array(values_of_leaves), lower=sign * need)
    return builder.build()


def _solve(milp: Milp, seconds: float) -> float:
    highs = highspy.Highs()
    settings = {
        "output_flag": False,
        "threads": 1,
        "mip_rel_gap": 0.0,
        "mip_abs_gap": 0.0,
        "time_limit": seconds,
    }
    for key, value in settings.items():
        highs.setOptionValue(key, value)
    load(highs, milp)
    highs.run()
    if highs.getModelStatus() == highspy.HighsModelStatus.kOptimal:
        return float(highs.getObjectiveValue())
    return np.inf if highs.getModelStatus() == highspy.HighsModelStatus.kInfeasible else np.nan
