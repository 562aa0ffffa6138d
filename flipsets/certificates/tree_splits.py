"""Where to split a box so that the best leaves of an ensemble can no longer all be reached."""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import Any
from weakref import WeakKeyDictionary

from flipsets.certificates.checker import (
    INF,
    Box,
    Ensemble,
    EnsembleScore,
    Quantity,
    Shape,
    exact,
    float_above,
)
from flipsets.certificates.relaxation import written

#: A condition on the way to a leaf: (input, threshold, whether it goes left, whether a missing value does).
Turn = tuple[int, float, bool, bool]

_PATHS: WeakKeyDictionary[Ensemble, dict[int, tuple[Turn, ...]]] = WeakKeyDictionary()


def tree_split(bound: EnsembleScore, box: Box, guide: Box | None) -> list[Any] | None:
    """A split of the box, or None if it settles every best leaf.

    With a guiding point, it parts that point from the most score. Without one, it parts the best leaves that
    disagree most.
    """
    reads = {read: (q, shape) for q, each in bound.reads.items() for read, shape in each}
    leaves = bound.ensemble.leaf_sets
    values, bits = leaves.values, leaves.best(bound.lost(box))
    ends = {read: _ends(box, *source) for read, source in reads.items()}
    if guide is None:
        lost = format(bound.lost(box), f"0{len(values)}b")
        others = [lost.rfind("0", start, stop) for start, stop in pairwise(leaves.starts)]
    else:
        others = leaves.best(bound.lost(guide))
        here = {read: _ends(guide, *source)[0] for read, source in reads.items()}
    gains = [abs(values[bit] - values[other]) for bit, other in zip(bits, others, strict=True)]
    votes: dict[int, dict[tuple[float, bool], list[float]]] = defaultdict(
        lambda: defaultdict(lambda: [0.0, 0.0])
    )
    paths = _paths(bound.ensemble)
    for bit, gain in zip(bits, gains, strict=True):
        for read, at, left, missing_left in paths[bit]:
            if read in ends and any(_goes_left(x, at, missing_left) != left for x in ends[read]):  # noqa: SIM102
                if guide is None or _goes_left(here[read], at, missing_left) != left:
                    votes[read][at, missing_left][left] += gain
    ranked = []
    for read, tally in votes.items():
        keys = sorted(tally)
        lefts = accumulate(tally[key][1] for key in keys)
        rights = reversed([*accumulate(tally[key][0] for key in reversed(keys))])
        for key, left_gain, right_gain in zip(keys, lefts, rights, strict=True):
            both = left_gain + right_gain
            merit = sum(tally[key]) * both if guide else (left_gain + both / 8) * (right_gain + both / 8)
            ranked.append((-merit, read, key))
    for _, read, (at, missing_left) in sorted(ranked):
        for split in _boundaries(box, *reads[read], at, missing_left):
            return split
    return None


def _goes_left(x: float, at: float, missing_left: bool) -> bool:
    return x <= at or (x != x and missing_left)


def _ends(box: Box, quantity: Quantity, shape: Shape) -> list[float]:
    """An input's values at the ends of each cell, as floats on the same side of every threshold."""
    found = []
    for (a, is_open), (b, _), m in quantity.cells(box.range(quantity), [shape]):
        low, high = sorted((shape.at(a, m), shape.at(b, m)))
        found += [low] if low != low else [float_above(low, bool(is_open) and low != high), float_above(high)]
    numbers = [x for x in found if x == x]
    return [*([min(numbers), max(numbers)] if numbers else []), *[x for x in found if x != x][:1]]


def _boundaries(
    box: Box, quantity: Quantity, shape: Shape, at: float, missing_left: bool
) -> Iterator[list[Any]]:
    """Splits of a quantity between values that go different ways at a threshold."""
    span, threshold, before = box.range(quantity), exact(at), None
    for (a, is_open), (b, _), m in sorted(quantity.cells(span, [shape])):
        first, last = shape.at(a, m), shape.at(b, m)
        if (
            first == first
            and min(first, last) <= threshold < max(first, last)
            and not (is_open and threshold in (first, last))
        ):
            slope = shape.at(m + 1, m) - shape.at(m, m)
            yield [
                "<=" if slope > 0 else "<",
                quantity.name,
                written(m + Fraction(threshold - shape.at(m, m)) / slope),
            ]
        side = _goes_left(shape.at(m, m), threshold, missing_left)
        if before not in (None, side) and a != -INF and span[0] < (a, is_open):
            yield ["<=" if is_open else "<", quantity.name, written(a)]
        before = side


def _paths(ensemble: Ensemble) -> dict[int, tuple[Turn, ...]]:
    """The turns that lead to the leaf at each bit."""
    if (paths := _PATHS.get(ensemble)) is None:
        sets = ensemble.leaf_sets
        turns: dict[int, list[Turn]] = defaultdict(list)
        for read, each in sets.splits.items():
            for tree, node, _, *sides in each:
                at, missing_left = ensemble.trees[tree].value[node], ensemble.trees[tree].missing_left[node]
                for left, leaves in zip((True, False), sides, strict=True):
                    while leaves:
                        place = leaves.bit_length()
                        turns[sets.starts[tree + 1] - place].append((read, at, left, missing_left))
                        leaves ^= 1 << (place - 1)
        paths = _PATHS[ensemble] = {bit: tuple(turns[bit]) for bit in range(len(sets.values))}
    return paths
