"""Rows for a ReLU network: big M for each unit that can be either on or off under the cost ceiling.

A unit whose input a lies from L < 0 to U > 0 has a binary z and an output h:

    h >= a        h >= 0        h <= U * z        h <= a - L * (1 - z)
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flipsets.arrays import Floats
from flipsets.formulation.encodings.linear import Linear, RowBuilder, combine
from flipsets.formulation.option_table import OptionTable
from flipsets.formulation.structure import Structure
from flipsets.models import Network
from flipsets.space.nodes import Node

#: The Lagrange multipliers of the cost ceiling that are tried, relative to the greatest gain over the ceiling.
_MULTIPLIERS = np.geomspace(0.05, 8, 14)
_ROOM = 1e-12  # for rounding in the bounds, relatively


@dataclass(frozen=True)
class InputRegion:
    """Where a network's inputs lie: `tables` of affordable options, plus anything from `low` to `high`."""

    options: OptionTable
    ceiling: float
    tables: Floats  # [end, input, option]
    low: Floats
    high: Floats

    @classmethod
    def of(
        cls, structure: Structure, options: OptionTable, ceiling: float, inputs: Sequence[Node]
    ) -> "InputRegion":
        """The region of the inputs' tables and known parts."""
        numbers = [structure.number[node] for node in inputs]
        tables = np.nan_to_num(options.table[:, numbers], posinf=0.0, neginf=0.0)
        known = options.known.constant[numbers]
        return cls(options, ceiling, tables, known, known)

    def greatest(self, weights: Floats) -> Floats:
        """A bound on each `weights[k] @ inputs`, with the ceiling relaxed by a multiplier."""
        options, gains = self.options, weights @ self.tables
        best = options.per_variable(np.maximum, gains.max(axis=0)).sum(axis=1)
        if 0 < self.ceiling < np.inf:
            greatest_gain = best - gains[0][:, options.first].sum(axis=1)
            for price in _MULTIPLIERS[:, None] * greatest_gain / self.ceiling:
                net = (gains - price[:, None] * options.cost_bound[:, None]).max(axis=0)
                relaxed = options.per_variable(np.maximum, net).sum(axis=1) + price * self.ceiling
                best = np.minimum(best, relaxed)
        bound: Floats = best + weights.clip(min=0) @ self.high + weights.clip(max=0) @ self.low
        return bound


def _upper_bound(
    network: Network, bounds: list[Floats], weights: Floats, bias: Floats
) -> tuple[Floats, Floats]:
    """An affine function of the inputs that is at least `weights @ (the last bounded layer's output) + bias`.

    Each ReLU is replaced by its chord where more is better, and by zero or its input where less is.
    """
    for (layer, offsets), (low, high) in zip(network.layers[: len(bounds)][::-1], bounds[::-1], strict=True):
        chord = np.where(low >= 0, 1.0, np.where(high <= 0, 0.0, high / (high - low)))
        bias = bias - weights.clip(min=0) @ (chord * low.clip(max=0))
        weights = weights * np.where(weights > 0, chord, high > -low)
        weights, bias = weights @ layer.T, bias + weights @ offsets
    return weights, bias


def _propagate_bounds(network: Network, region: InputRegion) -> list[Floats]:
    """The least and the greatest input of every unit, layer by layer."""
    bounds: list[Floats] = []
    for layer, offsets in network.layers:
        weights, bias = np.vstack([-layer.T, layer.T]), np.append(-offsets, offsets)
        slopes, constant = _upper_bound(network, bounds, weights, bias)
        most = region.greatest(slopes) + constant
        if bounds:
            low, high = bounds[-1].clip(min=0)
            most = np.minimum(most, weights.clip(min=0) @ high + weights.clip(max=0) @ low + bias)
        most += _ROOM * (np.abs(most) + np.abs(constant))
        bounds.append(most.reshape(2, -1) * [[-1.0], [1.0]])
    return bounds


def score(builder: RowBuilder, network: Network, inputs: list[Linear], region: InputRegion) -> Linear:
    """The network's score, for actions that cost no more than the region's ceiling."""
    if not np.isfinite([x.constant for x in inputs]).all():
        return Linear.of(np.nan)
    bounds = _propagate_bounds(network, region)
    moving = [k for k, x in enumerate(inputs) if x.low < x.high]
    columns = builder.add_columns(len(moving), upper=1.0)
    # Each layer is `matrix @ x[columns] + constant`, so that a unit that is always on needs no column.
    matrix, constant = np.zeros((len(inputs), len(moving))), np.array([x.low for x in inputs])
    for position, k in enumerate(moving):
        x = inputs[k]
        matrix[k, position] = x.high - x.low
        gap = combine([(1, x)], -x.low)
        builder.equate(gap, Linear(0.0, columns[[position]], matrix[k, [position]], 0.0, gap.high))
    for depth, ((layer, offsets), (low, high)) in enumerate(zip(network.layers, bounds, strict=True)):
        matrix, constant = layer.T @ matrix, constant @ layer + offsets
        if depth == len(bounds) - 1:
            break
        free = np.flatnonzero((low < 0) & (high > 0))
        count, rows = len(free), np.arange(len(free))[:, None]
        on = builder.add_binaries(count)
        outputs = builder.shares(on)  # as shares of `high`
        terms = np.column_stack([np.tile(columns, (count, 1)), outputs, on])
        gap_terms = np.column_stack([-matrix[free], high[free]])
        builder.add_rows(count, rows, terms[:, :-1], gap_terms, lower=constant[free])
        builder.add_rows(
            count, rows, terms, np.column_stack([gap_terms, -low[free]]), upper=constant[free] - low[free]
        )
        columns = np.append(columns, outputs)
        matrix = np.hstack([matrix * (low >= 0)[:, None], np.diag(high)[:, free]])
        constant = constant * (low >= 0)
    low, high = bounds[-1][:, 0]
    undefined = np.concatenate([x.undefined for x in inputs])
    return Linear(constant[0], columns, matrix[0], low, high, _ROOM * max(-low, high), undefined)
