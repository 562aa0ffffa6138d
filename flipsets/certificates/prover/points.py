"""Where the checker's bounds are reached, and the action that a point stands for."""

from weakref import WeakKeyDictionary

from flipsets.certificates.checker import (
    INF,
    LINEAR,
    Box,
    Form,
    GroupSystem,
    Number,
    Quantity,
    Range,
    Terms,
    Value,
    by_quantity,
    maximise,
)

Point = dict[Quantity, Number]
#: An action in the checker's numbers: the new own value of each feature that is acted on.
Moves = dict[str, Number]

_BEST_MOVES: WeakKeyDictionary[GroupSystem, Moves] = WeakKeyDictionary()


def best_point(box: Box, value: Value) -> Point:
    """Where a value is greatest in a box, or the open end that it approaches."""
    parts = by_quantity(value) if isinstance(value, Form) else {}
    return {quantity: _best_value(quantity, box.range(quantity), terms) for quantity, terms in parts.items()}


def _best_value(quantity: Quantity, span: Range, terms: Terms) -> Number:
    if len(terms) == 1 and terms[0][0] is LINEAR:
        return span[terms[0][1] > 0][0]
    (low, is_open), (high, _), inside = maximise(quantity, span, terms).cell
    candidates = [x for x in ((inside, low, high) if is_open else (low, high)) if abs(x) != INF]
    return max(candidates, key=lambda x: sum(c * shape.at(x, inside) for shape, c in terms))


def moves_at(part: GroupSystem, point: Point) -> Moves:
    """The action that puts a group's variables at a point."""
    moved = {q.name: x for q in part.variables if (x := point.get(q, q.today)) != q.today}
    return {name: x if part.usable(name) else part.features[name].filled for name, x in moved.items()}


def best_moves(part: GroupSystem) -> Moves:
    """The action behind a group's `best_share`. It may break the rules if the group is too large to list."""
    if (moves := _BEST_MOVES.get(part)) is None:
        if (after := part.best) is None or after is part:
            model = part.problem.models[0]
            point = best_point(part.root, model.sign * part.shares[model])
        else:
            point = {q: (after.own if part.usable(q.name) else after.changed)[q.name] for q in part.variables}
        moves = _BEST_MOVES[part] = moves_at(part, point)
    return moves
