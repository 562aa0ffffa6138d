"""What an action costs: the stated cost, and each feature's share of it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import Field, WithJsonSchema, model_validator

from flipsets.actions.features import STORED_FUNCTION, CostType, Feature
from flipsets.applicants import Column
from flipsets.arrays import Floats
from flipsets.errors import ProblemError, suggest
from flipsets.spec import Spec, show

_OWN_COST = 'give it its own cost, such as cost = "l1" with scale = 1, or a table in costs'
_SPREADS: dict[str, Callable[[Floats], Any]] = {
    "mad": lambda values: np.median(np.abs(values - np.median(values))),
    "range": np.ptp,
    "std": np.std,
}
#: Where both the values and the curve are longer than this, looking them up in order keeps the search in cache.
_LONG = 1024


class Cost(Spec):
    """The `[cost]` table. `reference` is a file or a frame: the population for percentiles and scales."""

    type: CostType
    scale: Literal["none", "mad", "range", "std"] = "none"
    reference: Annotated[Any, WithJsonSchema({"type": "string"})] = Field(
        default=None, exclude=True, repr=False
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.scale != "none" and self.type not in ("l1", "l2"):
            raise ValueError(f"scale goes with l1 and l2, not with {self.type}")
        return self


def measure(cost: Cost, feature: Feature) -> str:
    """How a feature's move is measured: a type of cost, or `curve`, or `function`."""
    if isinstance(feature.costs, tuple):
        return "curve"
    if callable(feature.costs) or feature.costs == STORED_FUNCTION:
        return "function"
    if feature.type == "category" or (feature.costs is not None and feature.cost is None):
        return "count"
    return feature.cost or ("l1" if feature.scale and cost.type not in ("l1", "l2") else cost.type)


def needs_population(cost: Cost, feature: Feature) -> bool:
    kind = measure(cost, feature)
    return "percentile" in kind or (kind in ("l1", "l2") and cost.scale != "none" and feature.scale is None)


def statistic(cost: Cost, name: str, feature: Feature, population: Floats | None) -> dict[str, Any]:
    """What a feature's cost takes from the usable values (or ranks) of the reference population.

    A range needs no population. It is then that of the feature's own bounds, and is marked so.
    """
    percentiles = "percentile" in measure(cost, feature)
    if population is None and cost.scale == "range" and not percentiles:
        ends = feature.values or (feature.min or 0, 1 if feature.max is None else feature.max)
        ranks = np.array(range(len(ends)) if feature.type == "ordinal" else ends, float)
        return {"scale": _spread(cost, name, ranks), "of_bounds": True}
    if population is None and feature.start is not None:
        raise ProblemError(
            f"features.{name}: a lever has no percentiles or spread in a population; {_OWN_COST}"
        )
    if population is None:
        wanted = measure(cost, feature) if percentiles else cost.scale
        raise ProblemError(f'cost: {wanted} needs a population; set reference = "population.csv"')
    if not len(population):
        raise ProblemError(f"features.{name}: the reference has no usable value of this feature; {_OWN_COST}")
    if not percentiles:
        return {"scale": _spread(cost, name, population)}
    values, counts = np.unique(population, return_counts=True)
    midpoints = (2 * counts.cumsum() - counts) / (2 * len(population))
    return {"values": values.tolist(), "percentiles": midpoints.tolist()}


def _spread(cost: Cost, name: str, population: Floats) -> float:
    """The values are sorted first, so that their order cannot change the last digit."""
    if not np.ptp(population) or not (spread := float(_SPREADS[cost.scale](np.sort(population)))):
        raise ProblemError(
            f"features.{name}: its {cost.scale} is zero, so it cannot scale a cost; "
            "set scale = 1 (or another number) on this feature"
        )
    return spread


def rank(feature: Feature, values: Floats) -> Floats:
    """Where values stand for directions, limits and costs: an ordinal's rank, or else the values themselves."""
    if feature.type != "ordinal" or feature.values is None:
        return values
    if feature.has_text_levels:
        return np.where(values < len(feature.values), values, np.nan)
    levels = np.array(feature.values)
    order = levels.argsort()
    found = order[levels[order].searchsorted(values).clip(max=len(levels) - 1)]
    return np.where(levels[found] == values, found, np.nan)


def move_cost(change: Any, weight: Any, scale: float, power: float, fixed: float) -> Any:
    """The cost of a change of position, for arrays and in compiled code alike. `power` is 0, 1 or 2."""
    size = np.abs(change) * (1 / scale)
    if power == 0:
        return fixed + weight * np.fmax(np.fmin(size, 1.0), 1.0)  # ones, in the shape of `size`
    return fixed + weight * (size if power == 1 else size * size)


@dataclass(frozen=True, eq=False)
class FeatureCost:
    """The cost of moving one feature: `fixed_cost + weight * |position(new) - position(old)| ** power`."""

    column: Column
    feature: Feature
    kind: str  # see `measure`
    statistic: Mapping[str, Any]

    def __post_init__(self) -> None:
        self._table  # noqa: B018  (checks its levels)

    @cached_property
    def weights(self) -> tuple[float, float]:
        """For a decrease, and for an increase."""
        down, up = self.feature.weight_decrease, self.feature.weight_increase
        return self.feature.weight if down is None else down, self.feature.weight if up is None else up

    @cached_property
    def knots(self) -> tuple[Floats, Floats]:
        """The points of the position curve; there are none for a plain distance."""
        if self.kind == "curve":
            values, positions = np.array(self.feature.costs).T.copy()
            return values, positions
        return np.array(self.statistic.get("values", ())), np.array(self.statistic.get("percentiles", ()))

    @property
    def scale(self) -> float:
        return self.feature.scale or float(self.statistic.get("scale", 1.0))

    @property
    def power(self) -> float:
        return {"count": 0.0, "l2": 2.0}.get(self.kind, 1.0)

    @property
    def is_plain(self) -> bool:
        """Whether `move_cost` alone gives the cost, with no table or function."""
        return self.kind != "function" and not self._table

    def position(self, values: Floats) -> Floats:
        ranks = rank(self.feature, values)
        if not len(self.knots[0]):
            return ranks
        if ranks.ndim == 1 and min(len(ranks), len(self.knots[0])) > _LONG:
            order, position = ranks.argsort(), np.empty(len(ranks))
            position[order] = np.interp(ranks[order], *self.knots)
        else:
            position = np.interp(ranks, *self.knots)
        return -np.log1p(-position) if self.kind == "log_percentile" else position

    def __call__(self, old: Floats, new: Floats, allowed: Any = True, subtract: Any = np.subtract) -> Floats:
        """The cost of each move from a usable value to a different one; the arguments broadcast.

        A user's function is asked only about the moves that are `allowed`.
        """
        down, up = self.weights
        change = subtract(self.position(new), self.position(old))
        weight = up if up == down else np.where(rank(self.feature, new) > rank(self.feature, old), up, down)
        fixed = self.feature.fixed_cost
        if self.kind == "function":
            return self._call_function(old, np.where(allowed, new, old)) * weight + fixed
        cost: Floats = move_cost(change, weight, self.scale, self.power, fixed)
        for source, target, amount in self._table:
            cost = np.where(
                (new == target) & (source is None or old == source), amount * weight + fixed, cost
            )
        return cost

    @cached_property
    def _table(self) -> list[tuple[float | None, float, float]]:
        """(from, to, cost) for each entry of a table of costs; `from` is None for any value."""
        entries: list[tuple[float | None, float, float]] = []
        for key, row in (self.feature.costs if isinstance(self.feature.costs, dict) else {}).items():
            if isinstance(row, dict):
                entries += [(self._level(key), self._level(to), amount) for to, amount in row.items()]
            else:
                entries.insert(0, (None, self._level(key), row))
        return entries

    def _level(self, key: str) -> float:
        try:
            return self.column.codes[key] if self.column.levels else float(key)
        except (KeyError, ValueError):
            hint = suggest(key, self.column.levels) if self.column.levels else "expected a number"
            raise ProblemError(f"features.{self.column.name}.costs: unknown level {key!r}; {hint}") from None

    def _call_function(self, old: Floats, new: Floats) -> Floats:
        place, levels = f"features.{self.column.name}.costs", self.column.levels
        if not callable(self.feature.costs):
            raise ProblemError(
                f"{place}: a Python function is not stored with a problem; solve with the original Problem"
            )

        def call(before: float, after: float) -> float:
            if before == after or np.isnan(before + after) or before in self.column.special:
                return 0.0
            today = None if levels and before == len(levels) else self.column.decode(before)
            cost = float(self.feature.costs(today, self.column.decode(after)))
            if not 0 <= cost < np.inf:
                raise ProblemError(
                    f"{place}: the function gave {cost} for {show(today)} to "
                    f"{show(self.column.decode(after))}; costs are finite and never negative"
                )
            return cost

        costs: Floats = np.vectorize(call, otypes=[float])(old, new)
        return costs
