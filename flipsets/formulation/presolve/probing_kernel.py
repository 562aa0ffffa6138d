"""The compiled part of probing: split the options into boxes, and rule boxes out by a linear relaxation.

Big M is weak over a wide box and strong over a narrow one. Probing narrow boxes gives each option a lower bound
on the cost of any approved action that uses it, so that the solver is left with few options and few free units.
"""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.compiled import inner, kernel
from flipsets.formulation.presolve.screen import Clauses

_NEWTON_STEPS = 5
_ROOM = 1e-11  # for rounding, relative to the size of a bound's terms
_TIE = 1 + 1e-9  # the ceiling stays this far above the best action, so as to keep its ties


class Net(NamedTuple):
    """Units are numbered through all layers; the last is the slack, which must reach zero."""

    starts: Ints  # [layer] its first unit
    weights: Floats  # [unit, unit of the layer before]
    biases: Floats


class Vertices(NamedTuple):
    """Options by variable and then by value. An option has one vertex, or one for each end of a piece."""

    variable: Ints
    position: Floats
    cost: Floats  # [option, vertex] a lower bound
    inputs: Floats  # [option, vertex, unit] what it adds to the first layer
    true_cost: Floats  # [option] at its first vertex
    clauses: Clauses


class Box(NamedTuple):
    """The options left, `members[starts[v] : starts[v + 1]]` for variable v, and scratch space."""

    members: Ints
    starts: Ints
    gains: Floats  # [member, vertex]
    best: Ints  # [variable] the member that the last bound chose
    direction: Floats  # [unit]


@inner
def _maximise_lagrangian(options: Vertices, box: Box, price: float) -> tuple[float, float]:
    """The gain and the cost of the vertices that make `gain - price * cost` greatest."""
    gain = cost = 0.0
    for v in range(len(box.best)):
        most, its_gain, its_cost = -np.inf, 0.0, 0.0
        for m in range(box.starts[v], box.starts[v + 1]):
            for side in range(box.gains.shape[1]):
                spent = options.cost[box.members[m], side]
                if box.gains[m, side] - price * spent > most:
                    most, its_gain, its_cost = box.gains[m, side] - price * spent, box.gains[m, side], spent
                    box.best[v] = m
        gain, cost = gain + its_gain, cost + its_cost
    return gain, cost


@inner
def _dual_bound(options: Vertices, box: Box, ceiling: float) -> tuple[float, float]:
    """A bound on the gains under the ceiling, and its multiplier, by cutting planes on the dual."""
    dear_gain, dear_cost = _maximise_lagrangian(options, box, 0.0)
    bound, best_price = dear_gain, 0.0
    if dear_cost > ceiling:
        cheap_gain, cheap_cost = _maximise_lagrangian(options, box, 1e100)
        for _ in range(_NEWTON_STEPS if cheap_cost < dear_cost else 0):
            price = max((dear_gain - cheap_gain) / (dear_cost - cheap_cost), 0.0)
            gain, cost = _maximise_lagrangian(options, box, price)
            value = gain + price * (ceiling - cost) + _ROOM * price * ceiling
            if value < bound:
                bound, best_price = value, price
            if cost <= cheap_cost or cost >= dear_cost:
                break
            if cost > ceiling:
                dear_gain, dear_cost = gain, cost
            else:
                cheap_gain, cheap_cost = gain, cost
    return bound, best_price


@inner
def _linearise(
    net: Net, options: Vertices, box: Box, bounds: Floats, layer: int, unit: int, sign: float
) -> float:
    """Fill in gains such that `sign * unit <= sum of gains + result`, by a chord or tangent per ReLU."""
    direction = box.direction
    direction.fill(0.0)
    direction[unit], constant, size = sign, 0.0, 0.0
    for depth in range(layer, -1, -1):
        for u in range(net.starts[depth], net.starts[depth + 1]):
            weight, low, high = direction[u], bounds[u, 0], bounds[u, 1]
            if depth < layer and low < 0:
                if high > 0 and weight > 0:
                    weight *= high / (high - low)
                    constant -= weight * low
                elif high <= -low:
                    weight = 0.0
            if depth == 0:
                direction[u] = weight
            if weight != 0:
                constant, size = constant + weight * net.biases[u], size + abs(weight * net.biases[u])
                for k in range(net.starts[depth] - net.starts[depth - 1] if depth else 0):
                    direction[net.starts[depth - 1] + k] += weight * net.weights[u, k]
    for m in range(box.starts[-1]):
        for side in range(box.gains.shape[1]):
            gain = 0.0
            for u in range(0 if layer else unit, net.starts[1] if layer else unit + 1):
                gain += direction[u] * options.inputs[box.members[m], side, u]
            box.gains[m, side] = gain
    return constant + _ROOM * (1 + size)


@inner
def _list_members(options: Vertices, box: Box, alive: Bools, ceiling: float, cheapest: Floats) -> float:
    """List the affordable options, and return the box's least cost; infinite if the box holds nothing."""
    cheapest.fill(np.inf)
    for o in range(len(alive)):
        if alive[o]:
            cheapest[options.variable[o]] = min(cheapest[options.variable[o]], options.cost[o, 0])
    least, count = cheapest.sum(), 0
    if least > ceiling or least == np.inf:
        return np.inf
    for o in range(len(alive)):
        v = options.variable[o]
        alive[o] = alive[o] and options.cost[o, 0] - cheapest[v] <= ceiling - least
        if alive[o]:
            box.members[count], count = o, count + 1
            box.starts[v + 1] = count
    return float(least) if _may_hold(options.clauses, box, False) else np.inf


@inner
def _may_hold(clauses: Clauses, box: Box, chosen: bool) -> bool:
    """Whether the clauses might hold somewhere in the box or, if `chosen`, hold at its chosen members."""
    for clause in range(len(clauses.clauses) - 1):
        held = False
        for alternative in range(clauses.clauses[clause], clauses.clauses[clause + 1]):
            met = True
            for row in range(clauses.alternatives[alternative], clauses.alternatives[alternative + 1]):
                total = 0.0
                for v in range(len(box.best)):
                    most = -np.inf
                    for m in range(box.starts[v], box.starts[v + 1]):
                        if m == box.best[v] or not chosen:
                            most = max(most, clauses.gains[box.members[m], row])
                    total += most
                met = met and total >= clauses.needs[row]
            held = held or met
        if not held:
            return False
    return True


@inner
def _tighten_units(
    net: Net, options: Vertices, box: Box, bounds: Floats, ceiling: float, spreads: Floats
) -> None:
    """Bound the units that could be on or off, and note how far each variable moves each of them."""
    for layer in range(len(net.starts) - 2):
        for unit in range(net.starts[layer], net.starts[layer + 1]):
            for side in range(2):
                if bounds[unit, 0] < 0 < bounds[unit, 1]:
                    sign = 2.0 * side - 1
                    most = (
                        _linearise(net, options, box, bounds, layer, unit, sign)
                        + _dual_bound(options, box, ceiling)[0]
                    )
                    bounds[unit, side] = sign * min(sign * bounds[unit, side], most)
            if bounds[unit, 0] < 0 < bounds[unit, 1]:
                _spread(box, spreads[unit])


@inner
def _spread(box: Box, spreads: Floats) -> None:
    for v in range(len(spreads)):
        low, high = np.inf, -np.inf
        for m in range(box.starts[v], box.starts[v + 1]):
            low, high = min(low, box.gains[m, 0]), max(high, box.gains[m, 0])
        spreads[v] = high - low


@inner
def _approved_cost(net: Net, options: Vertices, box: Box) -> float:
    """The cost of the chosen members' first vertices, if they meet the network's row and the others."""
    values, cost = box.direction, 0.0
    for u in range(len(values)):
        values[u] = net.biases[u]
    for m in box.best:
        cost += options.true_cost[box.members[m]]
        for u in range(net.starts[1]):
            values[u] += options.inputs[box.members[m], 0, u]
    for layer in range(1, len(net.starts) - 1):
        for u in range(net.starts[layer], net.starts[layer + 1]):
            for k in range(net.starts[layer] - net.starts[layer - 1]):
                values[u] += net.weights[u, k] * max(values[net.starts[layer - 1] + k], 0.0)
    return cost if values[-1] > _ROOM and _may_hold(options.clauses, box, True) else np.inf


@inner
def _fix_by_reduced_cost(options: Vertices, box: Box, alive: Bools, price: float, spare: float) -> None:
    """Drop the members whose net gain is more than `spare` below their variable's best."""
    for v in range(len(box.best)):
        most = -np.inf
        for m in range(box.starts[v], box.starts[v + 1]):
            cost = options.cost[box.members[m]]
            box.gains[m, 0] = max(box.gains[m, 0] - price * cost[0], box.gains[m, -1] - price * cost[-1])
            most = max(most, box.gains[m, 0])
        for m in range(box.starts[v], box.starts[v + 1]):
            alive[box.members[m]] = most - box.gains[m, 0] <= spare


@inner
def _branching_scores(box: Box, bounds: Floats, spreads: Floats, influence: Floats, scores: Floats) -> bool:
    """Share the relaxation's looseness among the variables. False if every unit is on or off."""
    loose = False
    _spread(box, scores)
    for v in range(len(scores)):
        scores[v] = 1e-9 * scores[v] + 1e-300
    for unit in range(len(bounds) - 1):
        low, high = bounds[unit, 0], bounds[unit, 1]
        if low < 0 < high:
            loose = True
            for v in range(len(scores)):
                scores[v] += influence[unit] * spreads[unit, v] * -low * high / (high - low) ** 2
    return loose


@kernel
def probe(net: Net, options: Vertices, influence: Floats, ceiling: float, boxes: int) -> tuple[Floats, Ints]:
    """A lower bound on the cost with each option, and the cheapest approved action that was met, if any.

    `influence` is how much each unit matters to the slack. At most `boxes` boxes are split.
    """
    count, variables, units = len(options.variable), options.variable[-1] + 1, len(net.biases)
    box = Box(
        np.zeros(count, np.int64), np.zeros(variables + 1, np.int64), np.zeros(options.cost.shape),
        np.zeros(variables, np.int64), np.zeros(units),
    )  # fmt: skip
    depth_limit = min(count, 24 * variables) + 2
    alive, bounds = np.ones((depth_limit, count), np.bool_), np.full((depth_limit, units, 2), np.inf)
    for unit in range(units):
        bounds[0, unit, 0] = -np.inf
    lower, found, preferred = np.full(count, np.inf), np.full(variables, -1), np.full(variables, -1)
    cheapest, scores, spreads = np.zeros(variables), np.zeros(variables), np.zeros((units, variables))
    top = 0
    while top >= 0:
        here, top, boxes = top, top - 1, boxes - 1
        if _list_members(options, box, alive[here], ceiling, cheapest) == np.inf:
            continue
        _tighten_units(net, options, box, bounds[here], ceiling, spreads)
        constant = _linearise(net, options, box, bounds[here], len(net.starts) - 2, units - 1, 1.0)
        most, price = _dual_bound(options, box, ceiling)
        if most + constant < 0:
            continue
        loose = _branching_scores(box, bounds[here], spreads, influence, scores)
        _maximise_lagrangian(options, box, price * (1 + 1e-9))
        for v in range(variables):
            preferred[v] = box.members[box.best[v]]
        cost = _approved_cost(net, options, box)
        if cost * _TIE < ceiling:
            ceiling, found = cost * _TIE, preferred.copy()
            boxes = boxes if cost > 0 else -1  # nothing is cheaper
        _fix_by_reduced_cost(options, box, alive[here], price, most + constant)
        least = _list_members(options, box, alive[here], ceiling, cheapest)
        if least == np.inf:
            continue
        chosen = -1
        for v in range(variables):
            if box.starts[v + 1] - box.starts[v] > 1 and (chosen < 0 or scores[v] > scores[chosen]):
                chosen = v
        if chosen < 0 or boxes < 0 or here + 1 == depth_limit or (not loose and options.cost.shape[1] > 1):
            for o in box.members[: box.starts[-1]]:
                lower[o] = min(lower[o], least + options.cost[o, 0] - cheapest[options.variable[o]])
            continue
        members = box.members[box.starts[chosen] : box.starts[chosen + 1]]
        middle = (options.position[members[0]] + options.position[members[-1]]) / 2
        top = here + 1
        for o in range(count):
            alive[top, o] = alive[here, o]
        for unit in range(units):
            bounds[top, unit, 0], bounds[top, unit, 1] = bounds[here, unit, 0], bounds[here, unit, 1]
        for o in members:
            same_side = (options.position[o] <= middle) == (options.position[preferred[chosen]] <= middle)
            alive[here, o], alive[top, o] = not same_side, same_side
    for o in range(count):
        lower[o] = min(lower[o], ceiling)
    return lower, found
