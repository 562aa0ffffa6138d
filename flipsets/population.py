"""What a problem takes from its reference population, so that it can be stored without it."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from flipsets.actions import ActionSet
from flipsets.applicants import Column
from flipsets.arrays import Bools, Floats
from flipsets.costs import Cost, measure, needs_population, rank, statistic
from flipsets.errors import DataError, FlipsetsError
from flipsets.models import Additive
from flipsets.space import Evaluation

if TYPE_CHECKING:
    from flipsets.problem import Problem

Statistics = dict[str, dict[str, Any]]


@dataclass(frozen=True)
class Population:
    """`statistics`: each feature's scale or percentiles. `baselines`: mean model inputs, for reasons.

    Given to a `Problem`, it stands for the reference, which is read only for what it lacks.
    """

    statistics: Statistics = field(default_factory=dict)
    baselines: dict[str, list[float]] = field(default_factory=dict)


class Sample:
    """The reference's values of the columns that a problem still needs, read at once."""

    def __init__(self, problem: "Problem", known: Population) -> None:
        self._problem, self._known = problem, known
        actions, reference = problem.actions, problem.cost.reference
        unknown = set(actions.actionable) - known.statistics.keys()
        lacking = {name for name in unknown if needs_population(problem.cost, actions[name])}
        scored = {part for name in problem.model.features for part in actions[name].ratio or [name]}
        self._lacking = [column for column in problem.columns if column.name in lacking]
        self._values: dict[Column, Floats] = {}
        self._has_inputs = False
        if reference is not None and not known.baselines and isinstance(problem.model.form, Additive):
            with suppress(DataError):  # the reference need not have the model's other columns
                self._values, self._has_inputs = self._read(lacking | scored), True
        if reference is not None and not self._has_inputs:
            self._values = self._read(lacking)

    def _read(self, names: set[str]) -> dict[Column, Floats]:
        if not (columns := tuple(c for c in self._problem.columns if c.name in names and c.in_data)):
            return {}
        from flipsets.tables import read_applicants

        try:
            people = read_applicants(self._problem.cost.reference, columns)
        except FlipsetsError as error:
            raise DataError(f"cost.reference: {error}") from None
        for row, fault in people.faults.items():
            raise DataError(f"cost.reference, row {row + 1}: {fault}")
        return dict(zip(columns, people.values, strict=True))

    def statistics(self) -> Statistics:
        """Those that were known, with any others that the cost needs."""
        statistics = dict(self._known.statistics)
        for column in self._lacking:
            feature, ranks = self._problem.actions[column.name], None
            if (values := self._values.get(column)) is not None:
                ranks = rank(feature, values[column.usable(values)])
                ranks = ranks[ranks == ranks]
            statistics[column.name] = statistic(self._problem.cost, column.name, feature, ranks)
        return statistics

    def baselines(self) -> dict[str, list[float]]:
        """An additive model's mean inputs over `all` the reference, and over those `near_cutoff`.

        There are none unless the reference has every column of the model.
        """
        problem, values = self._problem, self._values
        if not (self._has_inputs and values):
            return self._known.baselines
        old = np.array(np.broadcast_arrays(*(values.get(column, column.start) for column in problem.columns)))
        with np.errstate(all="ignore"):
            today = Evaluation(problem.columns, old)
            inputs = np.array(
                [np.broadcast_to(today.value(node), old.shape[1]) for node in problem.space.inputs[0]]
            )
            margins = problem.cutoff.sign * (problem.model.form(inputs) - problem.cutoff.value)
        margins[~np.isfinite(margins)] = np.nan
        groups = {"all": ~np.isnan(margins), "near_cutoff": near_cutoff(margins)}
        return {
            name: np.sort(inputs[:, rows]).mean(axis=1).tolist()
            for name, rows in groups.items()
            if rows.any()
        }


def near_cutoff(margins: Floats) -> Bools:
    """Those at or just above the pass mark: the nearest tenth of those who pass, and at least 30 of them."""
    passing = np.sort(margins[margins >= 0])
    last = float(passing[: max(30, len(passing) // 10)].max(initial=-1.0))
    return (margins >= 0) & (margins <= last)


def still_true(problem: "Problem", actions: ActionSet, changed: set[str]) -> Population:
    """What is known of the population after a problem's `changed` parts are replaced, and it has these `actions`."""
    if "cost" in changed:
        return Population()
    statistics = {
        name: known
        for name, known in problem.population.statistics.items()
        if _basis(problem.cost, actions, name) == _basis(problem.cost, problem.actions, name)
        and not known.get("of_bounds")
    }
    baselines = problem.population.baselines
    if "model" in changed or (problem.cost.reference is not None and changed & {"actions", "approve"}):
        baselines = {}
    elif "approve" in changed:
        baselines = {name: means for name, means in baselines.items() if name != "near_cutoff"}
    return Population(statistics, baselines)


def _basis(cost: Cost, actions: ActionSet, name: str) -> tuple[Any, ...]:
    """All that a feature's statistic depends on, beside the population and the `[cost]` table."""
    feature = actions[name]
    levels = feature.values if feature.type == "ordinal" else None
    wanted = feature.can_act and needs_population(cost, feature)
    return wanted, "percentile" in measure(cost, feature), levels, actions.special_codes(name)
