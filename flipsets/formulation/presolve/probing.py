"""Probing for a network: a lower bound on the cost of any approved action that uses each option."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.formulation.encodings.networks import InputRegion
from flipsets.formulation.presolve.screen import Screen
from flipsets.formulation.structure import NetworkRow

if TYPE_CHECKING:
    from flipsets.formulation.presolve.probing_kernel import Net

#: What probing may spend at an effort of 1, in multiplications if no unit were ever settled.
_WORK = 2e11


class Probed(NamedTuple):
    lower_bound: Floats  # [option], never above the ceiling
    action: Ints | None  # the options of a cheaper action that meets this row, if one was found


def probe(screen: Screen, ceiling: float, effort: float) -> Iterator[Probed]:
    """The result for each row on a network, among the actions that meet the screen's clauses."""
    return (_probe_row(screen, row, ceiling, effort) for row in screen.structure.network_rows)


def _probe_row(screen: Screen, row: NetworkRow, ceiling: float, effort: float) -> Probed:
    from flipsets.formulation.presolve import probing_kernel

    options, clauses = screen.options, screen.clauses
    region = InputRegion.of(screen.structure, options, ceiling, row.inputs)
    layers, (sign, need) = list(row.network.layers), options.known.score_row(row.form)
    layers[-1] = sign * layers[-1][0], sign * layers[-1][1] - need  # the output is now the row's slack
    net = _flattened(layers, region.low)

    position = np.nan_to_num(options.start)
    order = np.lexsort((position, options.variable))
    first_layer = region.tables.transpose(2, 0, 1) @ layers[0][0]
    cost, inputs, true_cost, gains = (
        np.ascontiguousarray(table[order])
        for table in (options.cost_bound.T, first_layer, options.least_cost, clauses.gains)
    )
    vertices = probing_kernel.Vertices(
        options.variable[order], position[order], cost, inputs, true_cost, clauses._replace(gains=gains)
    )
    units = net.starts[-1]
    boxes = int(effort * _WORK / (len(order) * net.starts[1] * units + net.weights.size * units))
    lower_bound, found = probing_kernel.probe(net, vertices, _influence(layers), ceiling, boxes)
    return Probed(lower_bound[order.argsort()], order[found] if found[0] >= 0 else None)


def _flattened(layers: list[tuple[Floats, Floats]], known: Floats) -> "Net":
    """The network as the kernel takes it, with the `known` part of its inputs in the first layer's biases."""
    from flipsets.formulation.presolve.probing_kernel import Net

    starts = np.cumsum([0, *(len(biases) for _, biases in layers)])
    weights = np.zeros((starts[-1], int(np.diff(starts).max())))
    for first, (layer, _) in zip(starts[1:-1], layers[1:], strict=True):
        weights[first : first + layer.shape[1], : len(layer)] = layer.T
    biases = np.concatenate([layers[0][1] + known @ layers[0][0], *(biases for _, biases in layers[1:])])
    return Net(starts, weights, biases)


def _influence(layers: list[tuple[Floats, Floats]]) -> Floats:
    """How much each unit matters to the output, if half the hidden units after it are on."""
    by_layer = [np.ones(1)]
    for layer, _ in layers[:0:-1]:
        by_layer.insert(0, np.abs(layer) @ by_layer[0] / (2 if len(by_layer) > 1 else 1))
    return np.concatenate(by_layer)
