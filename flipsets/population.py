"""What a problem takes from its reference population, so that it can be stored without it."""

from dataclasses import dataclass, field
from typing import Any

from flipsets.actions import ActionSet
from flipsets.applicants import Applicants, Column
from flipsets.costs import Cost, needs_population, rank, statistic
from flipsets.errors import DataError, FlipsetsError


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


def cost_statistics(cost: Cost, actions: ActionSet, columns: tuple[Column, ...]) -> dict[str, dict[str, Any]]:
    wanted = [c for c in columns if c.name in actions.actionable and needs_population(cost, actions[c.name])]
    read = tuple(column for column in wanted if column.in_data)
    samples = {}
    if cost.reference is not None:
        for column, values in zip(read, read_reference(cost.reference, read).values, strict=True):
            ranks = rank(actions[column.name], values[column.usable(values)])
            samples[column.name] = ranks[ranks == ranks]
    return {c.name: statistic(cost, c.name, actions[c.name], samples.get(c.name)) for c in wanted}
