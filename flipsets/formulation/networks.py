"""Rows for a ReLU network: big M for each unit that can be either on or off under the cost ceiling."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.formulation.layout import Layout
from flipsets.formulation.menu import Clauses, Menu
from flipsets.formulation.programme import Linear, Programme, combine
from flipsets.models import Network
from flipsets.space.nodes import Node

#: Prices of cost, relative to a form's greatest gain over the ceiling, at which the bounds are tried.
_PRICES = np.geomspace(0.05, 8, 14)
#: What probing may spend at an effort of 1, in multiplications if no unit were ever settled.
_PROBING_WORK = 2e11
_ROOM = 1e-12  # for rounding in the bounds, relatively


@dataclass(frozen=True)
class Box:
    """Where a network's inputs lie: `tables` of affordable options, plus anything from `low` to `high`."""

    menu: Menu
    ceiling: float
    tables: Floats  # [end, input, option]
    low: Floats
    high: Floats

    @classmethod
    def of(cls, layout: Layout, menu: Menu, ceiling: float, inputs: Sequence[Node]) -> "Box":
        """The box of the inputs' tables and known parts."""
        numbers = [layout.index[node] for node in inputs]
        tables, known = (
            np.nan_to_num(menu.table[:, numbers], posinf=0.0, neginf=0.0),
            menu.known.constant[numbers],
        )
        return cls(menu, ceiling, tables, known, known)

    def greatest(self, weights: Floats) -> Floats:
        """A bound on each `weights[k] @ inputs`, with the ceiling relaxed by a multiplier."""
        menu, gains = self.menu, weights @ self.tables
        best = menu.each(np.maximum, gains.max(axis=0)).sum(axis=1)
        if 0 < self.ceiling < np.inf:
            for price in _PRICES[:, None] * (best - gains[0][:, menu.first].sum(axis=1)) / self.ceiling:
                net = (gains - price[:, None] * menu.cost[:, None]).max(axis=0)
                best = np.minimum(best, menu.each(np.maximum, net).sum(axis=1) + price * self.ceiling)
        bound: Floats = best + weights.clip(min=0) @ self.high + weights.clip(max=0) @ self.low
        return bound


def above(network: Network, bounds: list[Floats], weights: Floats, bias: Floats) -> tuple[Floats, Floats]:
    """An affine function of the inputs that is at least `weights @ (the last bounded layer's output) + bias`.

    Each ReLU is replaced by its chord where more is better, and by zero or its input where less is.
    """
    for (layer, offsets), (low, high) in zip(network.layers[: len(bounds)][::-1], bounds[::-1], strict=True):
        chord = np.where(low >= 0, 1.0, np.where(high <= 0, 0.0, high / (high - low)))
        bias = bias - weights.clip(min=0) @ (chord * low.clip(max=0))
        weights = weights * np.where(weights > 0, chord, high > -low)
        weights, bias = weights @ layer.T, bias + weights @ offsets
    return weights, bias


def propagate(network: Network, box: Box) -> list[Floats]:
    """The least and the greatest input of every unit, layer by layer."""
    bounds: list[Floats] = []
    for layer, offsets in network.layers:
        weights, bias = np.vstack([-layer.T, layer.T]), np.append(-offsets, offsets)
        slopes, constant = above(network, bounds, weights, bias)
        most = box.greatest(slopes) + constant
        if bounds:
            low, high = bounds[-1].clip(min=0)
            most = np.minimum(most, weights.clip(min=0) @ high + weights.clip(max=0) @ low + bias)
        most += _ROOM * (np.abs(most) + np.abs(constant))
        bounds.append(most.reshape(2, -1) * [[-1.0], [1.0]])
    return bounds


def floors(
    network: Network, box: Box, sign: float, need: float, clauses: Clauses, effort: float
) -> tuple[Floats, Ints | None]:
    """Each option's floor on the cost of `sign * score >= need`; and a cheap action that meets it, if any.

    Actions also meet the clauses. No floor is above the box's ceiling.
    """
    from flipsets.formulation import probing

    menu, layers = box.menu, list(network.layers)
    layers[-1] = sign * layers[-1][0], sign * layers[-1][1] - need
    starts = np.cumsum([0, *(len(biases) for _, biases in layers)])
    weights, sway = np.zeros((starts[-1], int(np.diff(starts).max()))), [np.ones(1)]
    for first, (layer, _) in zip(starts[-2:0:-1], layers[:0:-1], strict=True):
        weights[first : first + layer.shape[1], : len(layer)] = layer.T
        sway.insert(0, np.abs(layer) @ sway[0] / (2 if len(sway) > 1 else 1))
    biases = np.concatenate([layers[0][1] + box.low @ layers[0][0], *(biases for _, biases in layers[1:])])
    order = np.lexsort((np.nan_to_num(menu.start), menu.variable))
    tables = [menu.cost.T, box.tables.transpose(2, 0, 1) @ layers[0][0], menu.least_cost, clauses.gains]
    cost, inputs, true_cost, gains = (np.ascontiguousarray(table[order]) for table in tables)
    position = np.nan_to_num(menu.start[order])
    options = probing.Options(
        menu.variable[order], position, cost, inputs, true_cost, clauses._replace(gains=gains)
    )
    boxes = int(effort * _PROBING_WORK / (len(order) * starts[1] * starts[-1] + weights.size * starts[-1]))
    net = probing.Net(starts, weights, biases)
    floor, found = probing.probe(net, options, np.concatenate(sway), box.ceiling, boxes)
    return floor[order.argsort()], order[found] if found[0] >= 0 else None


def score(programme: Programme, network: Network, inputs: list[Linear], box: Box) -> Linear:
    """The network's score, for actions that cost no more than the box's ceiling."""
    if not np.isfinite([x.constant for x in inputs]).all():
        return Linear.of(np.nan)
    builder, bounds = programme.builder, propagate(network, box)
    moving = [k for k, x in enumerate(inputs) if x.low < x.high]
    columns = builder.add_columns(len(moving), upper=1.0)
    # Each layer is `matrix @ x[columns] + constant`, so that a unit that is always on needs no column.
    matrix, constant = np.zeros((len(inputs), len(moving))), np.array([x.low for x in inputs])
    for position, k in enumerate(moving):
        x = inputs[k]
        matrix[k, position] = x.high - x.low
        gap = combine([(1, x)], -x.low)
        programme.equate(gap, Linear(0.0, columns[[position]], matrix[k, [position]], 0.0, gap.high))
    for depth, ((layer, offsets), (low, high)) in enumerate(zip(network.layers, bounds, strict=True)):
        matrix, constant = layer.T @ matrix, constant @ layer + offsets
        if depth == len(bounds) - 1:
            break
        free = np.flatnonzero((low < 0) & (high > 0))
        count, rows = len(free), np.arange(len(free))[:, None]
        on = builder.add_binaries(count)
        outputs = programme.shares(on)  # as shares of `high`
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
