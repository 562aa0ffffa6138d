"""Where to split a box so that the best leaves of an ensemble can no longer all be reached."""

from collections import defaultdict
from collections.abc import Iterator
from fractions import Fraction
from itertools import accumulate, pairwise
from typing import NamedTuple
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
from flipsets.certificates.prover.steps import Step, split_after, split_before


class Test(NamedTuple):
    """What a node of a tree asks of an input."""

    read: int
    threshold: float
    missing_left: bool

    def goes_left(self, x: float) -> bool:
        return x <= self.threshold or (x != x and self.missing_left)


#: The tests on the way to a leaf, each with whether it goes left.
Path = list[tuple[Test, bool]]
#: For each test, the score at stake in the best leaves on its right, and on its left.
Stakes = dict[Test, list[float]]
Sources = dict[int, tuple[Quantity, Shape]]

_PATHS: WeakKeyDictionary[Ensemble, list[Path]] = WeakKeyDictionary()


def tree_split(score: EnsembleScore, box: Box, guide: Box | None) -> Step | None:
    """A split of the box, or None if it settles every best leaf.

    With a guiding point, it parts that point from the most score. Without one, it parts the best leaves that
    disagree most.
    """
    sources = {read: (quantity, shape) for quantity, each in score.reads.items() for read, shape in each}
    stakes, ranked = _stakes(score, sources, box, guide), []
    for read in sources:
        tests = sorted(test for test in stakes if test.read == read)
        lefts = accumulate(stakes[test][True] for test in tests)
        rights = reversed([*accumulate(stakes[test][False] for test in reversed(tests))])
        for test, left, right in zip(tests, lefts, rights, strict=True):
            both = left + right
            merit = sum(stakes[test]) * both if guide else (left + both / 8) * (right + both / 8)
            ranked.append((-merit, test))
    splits = (split for _, test in sorted(ranked) for split in _boundaries(box, *sources[test.read], test))
    return next(splits, None)


def _stakes(score: EnsembleScore, sources: Sources, box: Box, guide: Box | None) -> Stakes:
    """A tree's stake is its best leaf less the guide's leaf, or else less its worst. It goes on each open test."""
    leaves, lost = score.ensemble.leaf_sets, score.lost(box)
    ends = {read: _ends(box, *source) for read, source in sources.items()}
    if guide is None:
        digits = format(lost, f"0{len(leaves.values)}b")
        others = [digits.rfind("0", start, stop) for start, stop in pairwise(leaves.starts)]
    else:
        others = leaves.best(score.lost(guide))
        ends = {read: each + _ends(guide, *sources[read])[:1] for read, each in ends.items()}
    stakes: Stakes = defaultdict(lambda: [0.0, 0.0])
    paths = _paths(score.ensemble)
    for best, other in zip(leaves.best(lost), others, strict=True):
        for test, left in paths[best]:
            values = ends.get(test.read, [])
            if any(test.goes_left(x) != left for x in (values if guide is None else values[-1:])):
                stakes[test][left] += abs(leaves.values[best] - leaves.values[other])
    return stakes


def _ends(box: Box, quantity: Quantity, shape: Shape) -> list[float]:
    """An input's least and greatest values, as floats on the same side of every threshold; and NaN if it may be."""
    found = []
    for (a, is_open), (b, _), inside in quantity.cells(box.range(quantity), [shape]):
        low, high = sorted((shape.at(a, inside), shape.at(b, inside)))
        found += [low] if low != low else [float_above(low, bool(is_open) and low != high), float_above(high)]
    numbers = [x for x in found if x == x]
    return [*([min(numbers), max(numbers)] if numbers else []), *[x for x in found if x != x][:1]]


def _boundaries(box: Box, quantity: Quantity, shape: Shape, test: Test) -> Iterator[Step]:
    """Splits of a quantity between values that a test sends different ways."""
    span, before = box.range(quantity), None
    test = test._replace(threshold=exact(test.threshold))
    for low, high, inside in sorted(quantity.cells(span, [shape])):
        ends, here = (shape.at(low[0], inside), shape.at(high[0], inside)), shape(inside)
        if min(ends) <= test.threshold < max(ends) and not (low[1] and test.threshold in ends):
            slope = shape.at(inside + 1, inside) - here
            yield split_after(
                quantity, (inside + Fraction(test.threshold - here) / slope, 0 if slope > 0 else -1)
            )
        side = test.goes_left(here)
        if before not in (None, side) and low[0] != -INF and span[0] < low:
            yield split_before(quantity, low)
        before = side


def _paths(ensemble: Ensemble) -> list[Path]:
    """By the digit of the leaf; see `LeafSets`."""
    if (paths := _PATHS.get(ensemble)) is None:
        sets = ensemble.leaf_sets
        paths = [[] for _ in sets.values]
        for read, each in sets.splits.items():
            for tree, node, _, *sides in each:
                test = Test(read, ensemble.trees[tree].value[node], ensemble.trees[tree].missing_left[node])
                for left, leaves in zip((True, False), sides, strict=True):
                    while leaves:
                        place = leaves.bit_length()
                        paths[sets.starts[tree + 1] - place].append((test, left))
                        leaves ^= 1 << (place - 1)
        _PATHS[ensemble] = paths
    return paths
