"""What a problem takes from its reference population, so that it can be stored without it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from flipsets.actions import ActionSet
from flipsets.applicants import Applicants, Column
from flipsets.arrays import Bools, Floats
from flipsets.costs import Cost, needs_population, rank, statistic
from flipsets.errors import DataError, FlipsetsError
from flipsets.models import Additive
from flipsets.space import Evaluation

if TYPE_CHECKING:
    from flipsets.problem import Problem


@dataclass(frozen=True)
class Population:
    """`statistics`: each feature's scale or percentiles. `baselines`: mean model inputs, for reasons."""

    statistics: dict[str, dict[str, Any]] = field(default_factory=dict)
    baselines: dict[str, list[float]] = field(default_factory=dict)


def read_reference(reference: Any, columns: tuple[Column, ...]) -> Applicants:
    from flipsets.tables import read_applicants

    try:
        people = read_applicants(reference, columns)
    except FlipsetsError as error:
        raise DataError(f"cost.reference: {error}") from None
    for row, fault in people.faults.items():
        raise DataError(f"cost.reference, row {row + 1}: {fault}")
    return people


def cost_statistics(
    cost: Cost, actions: ActionSet, columns: tuple[Column, ...], known: dict[str, dict[str, Any]]
) -> dict[str, dict[str, Any]]:
    """The `known` statistics, with any others that the cost needs."""
    actionable = set(actions.actionable) - known.keys()
    wanted = [c for c in columns if c.name in actionable and needs_population(cost, actions[c.name])]
    read = tuple(column for column in wanted if column.in_data)
    samples = {}
    if cost.reference is not None and read:
        for column, values in zip(read, read_reference(cost.reference, read).values, strict=True):
            ranks = rank(actions[column.name], values[column.usable(values)])
            samples[column.name] = ranks[ranks == ranks]
    return known | {c.name: statistic(cost, c.name, actions[c.name], samples.get(c.name)) for c in wanted}


def near_cutoff(margins: Floats) -> Bools:
    """Those at or just above the pass mark: the nearest tenth of those who pass, and at least 30 of them."""
    passing = np.sort(margins[margins >= 0])
    last = float(passing[: max(30, len(passing) // 10)].max(initial=-1.0))
    return (margins >= 0) & (margins <= last)


def mean_inputs(problem: "Problem") -> dict[str, list[float]]:
    """An additive model's mean inputs over `all` the reference, and over those `near_cutoff`.

    There are none unless the reference has every column of the model.
    """
    if problem.cost.reference is None or not isinstance(problem.model.form, Additive):
        return {}
    scored = {j for node in problem.space.inputs[0] for j in node.reads}
    read = [j for j, column in enumerate(problem.columns) if column.in_data and j in scored]
    try:
        people = read_reference(problem.cost.reference, tuple(problem.columns[j] for j in read))
    except DataError:
        return {}
    old = np.repeat([[column.start] for column in problem.columns], len(people), axis=1)
    old[read] = people.values
    with np.errstate(all="ignore"):
        today = Evaluation(problem.columns, old)
        inputs = np.array(
            [np.broadcast_to(today.value(node), len(people)) for node in problem.space.inputs[0]]
        )
        margins = problem.cutoff.sign * (problem.model.form(inputs) - problem.cutoff.value)
    margins[~np.isfinite(margins)] = np.nan
    groups = {"all": ~np.isnan(margins), "near_cutoff": near_cutoff(margins)}
    return {
        name: np.sort(inputs[:, rows]).mean(axis=1).tolist() for name, rows in groups.items() if rows.any()
    }
