"""An actionable feature as a decision variable: the values it can take, and what each costs."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, cast

import numpy as np

from flipsets.actions import Feature
from flipsets.applicants import Column
from flipsets.arrays import Bools, Floats
from flipsets.costs import FeatureCost, rank
from flipsets.space.decimals import decimal_places, printable, subtract
from flipsets.space.evaluation import Evaluation
from flipsets.space.nodes import Node

#: No move counts as larger than this, even from a missing value or from far outside the bounds.
LARGEST_MOVE = 4.0


def tie_per_change(variable_count: int) -> float:
    """What a changed feature adds to the tie-breaker: more than the sizes of all moves together."""
    return LARGEST_MOVE * variable_count + 1


@dataclass(frozen=True)
class Grid:
    """The `size` values `start + k * step`, each as the float nearest to that decimal. It is never listed."""

    start: Fraction
    step: Fraction
    size: int

    @cached_property
    def _integers(self) -> tuple[int, int, int]:
        scale = math.lcm(self.start.denominator, self.step.denominator)
        return int(self.start * scale), int(self.step * scale), scale

    def at(self, indices: Any) -> Floats:
        first, stride, scale = self._integers
        if max(abs(first) + stride * (self.size + 2), scale) < 2**53:
            values: Floats = (first + np.asarray(indices, float) * stride) / scale
            return values
        exact = np.vectorize(
            lambda k: (first + int(k) * stride) / scale if np.isfinite(k) else k, otypes=[float]
        )
        return np.asarray(exact(indices))

    def nearest(self, values: Any) -> Floats:
        """The index of the nearest value, which may lie outside the grid."""
        indices: Floats = np.rint((values - float(self.start)) / float(self.step))
        return indices


@dataclass(frozen=True, eq=False)
class Variable:
    """It keeps today's value, or moves to one that `allows` accepts. Text levels are their codes."""

    index: int  # of its column
    column: Column
    feature: Feature
    cost: FeatureCost
    max_decrease: Node | None  # known, and never negative
    max_increase: Node | None

    @property
    def name(self) -> str:
        return self.column.name

    @property
    def is_continuous(self) -> bool:
        return self.feature.is_continuous

    @cached_property
    def bounds(self) -> tuple[float, float]:
        """The least and the greatest rank (see `costs.rank`) that an action may lead to."""
        low, high = self.feature.min, self.feature.max
        ranks = np.array([0, 1]) if self._listed is None else rank(self.feature, self._listed)
        return float(ranks.min() if low is None else low), float(ranks.max() if high is None else high)

    @cached_property
    def _listed(self) -> Floats | None:
        values = self.feature.values
        return None if values is None else np.sort([self.column.encode(value) for value in values])

    @cached_property
    def grid(self) -> Grid | None:
        """None for a continuous variable, and for one with listed values."""
        if self.is_continuous or self._listed is not None:
            return None
        low, high, step = (Fraction(repr(number)) for number in (*self.bounds, self.feature.step or 1.0))
        return Grid(low, step, (high - low) // step + 1)

    @cached_property
    def size(self) -> float:
        """How many values it has."""
        return self.grid.size if self.grid else np.inf if self._listed is None else len(self._listed)

    @cached_property
    def filled(self) -> float | None:
        """Where `when_missing` leads."""
        move = self.feature.when_missing
        return None if move is None else self.column.encode(move.to)

    @cached_property
    def ladder(self) -> Floats:
        """All its values in rising order, with that of `when_missing`. Look at `size` first."""
        values = self.grid.at(np.arange(self.grid.size)) if self.grid else self._listed
        assert values is not None
        return values if self.filled is None else np.union1d(values, [self.filled])

    @cached_property
    def _landmarks(self) -> Floats:
        """Values that are as large, and have as many decimals, as any of its own."""
        ends = [*self.bounds, self.feature.step or 0.0] if self._listed is None else self._listed
        return np.array([*ends, self.filled or 0.0])

    @cached_property
    def magnitude(self) -> float:
        return float(np.abs(self._landmarks).max())

    @cached_property
    def places(self) -> float:
        """The decimal places that its values need."""
        return np.inf if self.is_continuous else float(decimal_places(self._landmarks).max())

    def snap(self, values: Any, shift: Any = 0) -> Floats:
        """The nearest grid value or printable value, moved by `shift` steps or units of the last digit."""
        if self.grid:
            return self.grid.at(self.grid.nearest(values) + shift)
        return printable(values, shift, min(self.magnitude or 1.0, 1e4))  # loose bounds must not cost digits

    def window(self, today: Evaluation) -> tuple[Any, Any]:
        """The ranks that each applicant's action may reach, wide by a rounding error at a relative limit."""
        low, high = cast(tuple[Any, Any], self.bounds)
        old = rank(self.feature, today.old[self.index])
        if self.feature.direction == "increase":
            low = np.fmax(low, old)
        elif self.max_decrease is not None:
            low = np.fmax(low, old - self._reach(today, self.max_decrease, old))
        if self.feature.direction == "decrease":
            high = np.fmin(high, old)
        elif self.max_increase is not None:
            high = np.fmin(high, old + self._reach(today, self.max_increase, old))
        return low, high

    @staticmethod
    def _reach(today: Evaluation, limit: Node, old: Floats) -> Any:
        return today.value(limit) + today.error(limit) + 2 * np.spacing(np.abs(old) + today.value(limit))

    def allows(self, today: Evaluation, new: Floats) -> Bools:
        """Where moving to `new`, which is one of the variable's values, is an allowed change."""
        old, (low, high) = today.old[self.index], self.window(today)
        ranks = rank(self.feature, new)
        usable = self.column.usable(old)
        allowed: Bools = (new != old) & ((ranks >= low) & (ranks <= high) & self.column.usable(new))
        if self.filled is not None:
            return np.where(usable, allowed & self.holds_value(new), new == self.filled)
        return allowed if usable.all() else allowed & usable

    def can_move_to(self, today: Evaluation, new: Floats) -> Bools:
        """`allows`, for any number."""
        allowed = self.allows(today, new)
        return allowed & self.holds_value(new) if self.filled is None else allowed

    def holds_value(self, values: Floats) -> Bools:
        """Where a value is on the grid or in the list, whatever the bounds."""
        if self._listed is not None:
            return np.isin(values, self._listed)
        return np.isfinite(values) if self.grid is None else self.snap(values) == values

    def price(self, old: Floats, new: Floats, allowed: Any = True, shown: bool = False) -> Floats:
        """The cost of each allowed change; the arguments broadcast. One that is `shown` sheds float noise."""
        move = self.feature.when_missing
        as_decimals = shown and not self.cost.statistic.get("values")  # percentiles are no short decimals
        cost = self.cost(old, new, allowed, subtract if as_decimals else np.subtract)
        return cost if move is None else np.where(self.column.usable(old), cost, move.cost)

    @cached_property
    def move_unit(self) -> float:
        """The range that sizes of moves are measured in; 0 for a category, where every move has size 1."""
        return 0.0 if self.feature.type == "category" else self.bounds[1] - self.bounds[0] or 1.0

    def move_origin(self, old: Floats) -> Floats:
        """The rank that sizes of moves are measured from."""
        (low, high), farthest = self.bounds, LARGEST_MOVE * self.move_unit
        origin: Floats = np.fmax(np.fmin(rank(self.feature, old), low + farthest), high - farthest)
        return origin

    def move_size(self, old: Floats, new: Floats) -> Floats:
        """The size of each change as a share of the variable's range. It breaks ties in cost."""
        if not self.move_unit:
            return np.ones(np.broadcast(old, new).shape)
        return np.abs(rank(self.feature, new) - self.move_origin(old)) / self.move_unit
