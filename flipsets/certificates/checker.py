"""The exact checker of Flipsets certificates:  python -I -S checker.py certificate.json

This file is all that must be trusted. It uses the standard library only, and reads the stored problem itself.
docs/certificates.md specifies what it checks. Its parts, in order:

1. Numbers are exact. A float means its shortest decimal.
2. A *form* is a constant plus a sum of functions of one *quantity* each. A *box* gives each quantity a range.
3. A *model* is read from its JSON, and its cut-off is checked against the `approve` text.
4. A `Group` of tied features is *lowered* to rows, `form >= 0`. With an action in place of the unknowns,
   every form is a plain number, so the same code replays an action.
5. A *proof* splits the box into cases, and closes each with a sum of rows that is negative all over it.
"""

import ast
import hashlib
import json
import math
import re
import sys
from array import array
from bisect import bisect_left, bisect_right, insort
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from decimal import Decimal
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import accumulate, pairwise, product, repeat
from operator import getitem, itemgetter
from typing import Any, NamedTuple

FORMAT, VERSION = "flipsets-certificate", 1
MAX_STEPS = 2_000_000
MAX_BYTES = 512 * 2**20
MAX_RATIOS = 8  # a ratio of ratios doubles the work at each level
MAX_LISTED = 512  # a group with at most this many joint moves is maximised by listing them
TOLERANCE = Fraction(1, 10**9)  # of the claim that an action is cheapest
INF = math.inf

Json = Any
Number = Any  # an int or a Fraction; only the end of a range may be an infinite float
Value = Any  # a Number or a Form
End = tuple[Number, int]  # (x, 0) is x itself; (x, 1) lies just above x, and (x, -1) just below
Range = tuple[End, End]
Cell = tuple[Number, Number, Number, bool]  # its two ends, a point inside, and whether the ends are left out


class Rejected(Exception):
    """A check failed. The message names the step."""


class Missing(Rejected):
    """Arithmetic needs a value that the applicant lacks."""


class Empty(Exception):
    """A box holds no point."""


#: What reading a malformed document can raise. Each becomes a rejection.
MALFORMED = (
    ArithmeticError, AttributeError, LookupError, MemoryError, RecursionError, SyntaxError, TypeError,
    ValueError,
)  # fmt: skip


def need(holds: Any, fault: str) -> None:
    if not holds:
        raise Rejected(fault)


# 1. Numbers


def exact(x: float) -> Number:
    """The shortest decimal of a JSON number."""
    if x % 1 == 0 and abs(x) < 1e15:
        return int(x)
    return Fraction(*Decimal(repr(x)).as_integer_ratio())


def rational(x: Json) -> Number:
    """A number in a proof: a JSON number, or a text such as "-1/3"."""
    if isinstance(x, str):
        need(re.fullmatch(r"-?[0-9]{1,2000}(/[0-9]{1,2000})?", x), f"{x!r:.40} is not a fraction")
        return Fraction(x)
    return exact(x)


def float_above(x: Number, strictly: bool = False) -> float:
    """The least float whose decimal is at least x, or above it."""
    near = float(x)
    if math.isinf(near) or exact(near) > x or (exact(near) == x and not strictly):
        return near
    return math.nextafter(near, INF)


def show(cell: Json) -> str:
    return cell if isinstance(cell, str) else repr(float(cell)).removesuffix(".0")


def interpolate(xs: Sequence[Number], ys: Sequence[Number], x: Number) -> Number:
    """Linear between the points, and constant outside them."""
    i = bisect_right(xs, x)
    if i in (0, len(xs)):
        return ys[-1 if i else 0]
    return ys[i - 1] + Fraction(x - xs[i - 1]) / (xs[i] - xs[i - 1]) * (ys[i] - ys[i - 1])


# 2. Forms, quantities and boxes


@dataclass(eq=False)
class Shape:
    """A function of one number. `at(x, m)` applies to x the formula of the piece that holds m.

    Between the sorted `breaks` it is constant ("step"), linear ("line"), or else monotone and either convex
    or concave ("curved").
    """

    at: Callable[[Any, Any], Any]
    breaks: Sequence[Number] = ()
    kind: str = "step"


LINEAR = Shape(lambda x, m: x, (), "line")
RELU = Shape(lambda x, m: max(x, 0), [0], "line")
ABSOLUTE = Shape(lambda x, m: abs(x or 0), [0], "line")


def table(values: dict[Number, Number], other: Number = 0) -> Shape:
    return Shape(lambda x, m: values.get(m, other), sorted(values))


class Form:
    """constant + the sum of coefficient * shape(quantity). Where no term is left, a number stands instead."""

    def __init__(self, terms: dict[tuple["Quantity", Shape], Number], constant: Number = 0) -> None:
        self.terms, self.constant = terms, constant

    def __add__(self, other: Value) -> Value:
        return total([self, other])

    def __mul__(self, factor: Number) -> Value:
        need(not isinstance(factor, Form), "problem: a rule is not linear")
        if not factor:
            return 0
        return Form({atom: c * factor for atom, c in self.terms.items()}, self.constant * factor)

    def __sub__(self, other: Value) -> Value:
        return self + -1 * other

    def __rsub__(self, other: Value) -> Value:
        return -1 * self + other

    __radd__, __rmul__ = __add__, __mul__


def total(values: Iterable[Value]) -> Value:
    terms: dict[tuple[Quantity, Shape], Number] = {}
    above, below = 0, 1  # the constant; reducing it once is several times faster than adding Fractions
    for value in values:
        if type(value) is Form:
            for atom, c in value.terms.items():
                terms[atom] = terms[atom] + c if atom in terms else c
            value = value.constant
        if below % (unit := value.denominator):
            more = unit // math.gcd(below, unit)
            above, below = above * more, below * more
        above += value.numerator * (below // unit)
    constant = above if below == 1 else Fraction(above, below)
    terms = terms and {atom: c for atom, c in terms.items() if c}
    return Form(terms, constant) if terms else constant


class Grid:
    """The list of the floats nearest to start + k * step, up to `stop`. It is never written out."""

    def __init__(self, start: Number, stop: Number, step: Number) -> None:
        need(step > 0 and stop >= start, "problem: a grid is empty")
        self.start, self.step, self.size = start, step, (stop - start) // step + 1
        scale = math.lcm(start.denominator, step.denominator)
        unit = next((10**k for k in range(23) if 10**k % scale == 0), INF)
        self.short = max(abs(start), abs(stop), step) * unit < 10**15  # each float then means its own point

    def __len__(self) -> int:
        return int(self.size)

    def __getitem__(self, k: int) -> Number:
        point = self.start + k * self.step
        return point if self.short else exact(float(point))


def count_below(points: Any, end: End) -> int:
    """How many of the sorted points lie below an end."""
    x, side = end
    if type(points) is Grid and points.short and abs(x) != INF:
        whole, rest = divmod(x - points.start, points.step)
        return int(min(max(whole + (rest > 0 or side > 0), 0), points.size))
    return (bisect_right if side > 0 else bisect_left)(points, x)


@dataclass(eq=False)
class Quantity:
    """An unknown. It is `today`, or else lies in `window`, is one of any `points`, and is not `special`.

    A feature's own value is a *variable*. Any other quantity is computed from variables, and `derive` gives
    the least and the most that it can be in a box.
    """

    name: str
    window: Range = ((-INF, 1), (INF, -1))
    points: Any = None
    today: Number = None
    special: Sequence[Number] = ()
    derive: Callable[["Box"], tuple[Number, Number]] | None = None

    @property
    def form(self) -> Form:
        return Form({(self, LINEAR): 1})

    def moves_to(self, x: Number) -> bool:
        if not self.window[0] <= (x, 0) <= self.window[1] or x in self.special:
            return False
        return self.points is None or count_below(self.points, (x, 1)) > count_below(self.points, (x, 0))

    def indices(self, low: End, high: End) -> range:
        return range(count_below(self.points, low), count_below(self.points, (high[0], high[1] + 1)))

    def cells(self, span: Range, shapes: Iterable[Shape] = ()) -> Iterator[Cell]:
        """Its values in a span, in cells inside which no shape has a break."""
        if self.today is not None and span[0] <= (self.today, 0) <= span[1]:
            yield self.today, self.today, self.today, False
        low, high = max(span[0], self.window[0]), min(span[1], self.window[1])
        if low > high:
            return
        lists = [self.special, *(shape.breaks for shape in shapes)]
        near = [xs[bisect_left(xs, low[0]) : bisect_right(xs, high[0])] for xs in lists]
        if self.points is None:
            cuts = sorted({low[0], high[0]}.union(*near))
            yield from ((x, x, x, False) for x in cuts if low <= (x, 0) <= high and x not in self.special)
            for a, b in pairwise(cuts):
                inside = min(b - 1, 0) if a == -INF else a + 1 if b == INF else Fraction(a + b, 2)
                yield a, b, inside, True
            return
        run = self.indices(low, high)
        starts: Iterable[int] = range(run.start, run.stop + 1)
        if type(self.points) is Grid and len(run) > sum(map(len, near)):
            sides = {count_below(self.points, (x, side)) for xs in near for x in xs for side in (0, 1)}
            starts = sorted({run.start, run.stop}.union(k for k in sides if k in run))
        for first, end in pairwise(starts):
            if (a := self.points[first]) not in self.special:
                yield a, self.points[end - 1], a, False

    def hull(self, span: Range) -> Range:
        """The least range that holds all its values in a span."""
        if not (cells := list(self.cells(span))):
            raise Empty
        return min((a, int(out)) for a, _, _, out in cells), max((b, -out) for _, b, _, out in cells)


def maximise(quantity: Quantity, span: Range, terms: Sequence[tuple[Shape, Number]]) -> tuple[End, Number]:
    """A bound on the sum of coefficient * shape over a span, and the best point that was seen.

    A line peaks at an end of its cell, as does each term alone. A concave term lies above its chord by at
    most twice as much as at the midpoint, so a cell with curved terms is halved until that no longer matters.
    """
    shapes = [shape for shape, _ in terms]
    curved = [(shape, c) for shape, c in terms if shape.kind == "curved"]
    cells, halvings = list(quantity.cells(span, shapes)), 0
    if not cells:
        raise Empty
    bound = seen = (-INF, 0)
    where = None
    for a, b, m, out in cells:  # the list grows as cells are halved
        ends = [m - 1 if a == -INF else a, m + 1 if b == INF else b] if a != b else [a]
        values = [total([c * shape.at(x, m) for shape, c in terms]) for x in ends]
        if (a == -INF and (curved or values[0] > values[1])) or (
            b == INF and (curved or values[1] > values[0])
        ):
            return (INF, 0), m
        peak = (max(values), -1 if out and values[0] != values[1] else 0)
        if peak > seen:
            seen, where = peak, m if out and not peak[1] else ends[values.index(peak[0])]
        if curved and a != b:
            middle, bulge = Fraction(a + b, 2), 0
            for shape, c in curved:
                ya, yb, ym = (c * shape.at(x, m) for x in (a, b, middle))
                bulge += max(2 * ym - ya - yb, 0) + (abs(ya) + abs(yb)) * Fraction(1, 2**48)  # float error
            peak = min(peak[0] + bulge, sum(max(c * f.at(a, m), c * f.at(b, m)) for f, c in terms)), 0
            if (
                peak[0] > seen[0]
                and halvings < 400
                and (not out or bulge * 2**44 > sum(map(abs, values)) + 1e-3)
            ):
                halves = ((a, int(out)), (middle, 0)), ((middle, 1), (b, -out))
                cells += [cell for half in halves for cell in quantity.cells(half, shapes)]
                halvings += 1
                continue
        bound = max(bound, peak)
    return bound, where


class Row(NamedTuple):
    """form >= 0, or form > 0 if strict."""

    form: Value
    strict: bool = False


Alternatives = list[list[Row]]  # all the rows of at least one must hold


def compare(gap: Value, operator: str) -> Alternatives:
    """`gap OPERATOR 0`."""
    if operator == "==":
        return [[Row(gap), Row(-1 * gap)]]
    if operator == "!=":
        return [[Row(gap, True)], [Row(-1 * gap, True)]]
    return [[Row(gap if ">" in operator else -1 * gap, "=" not in operator)]]


class Box:
    """One case of a proof: the ranges that its splits leave, and the rows known to hold in it, by name."""

    def __init__(self, limits: dict[Quantity, Range], rows: dict[str, Row]) -> None:
        self.limits, self.rows = limits, rows
        self.memo: dict[Any, Any] = {}

    def range(self, quantity: Quantity) -> Range:
        if quantity.derive is None:
            return self.limits[quantity]
        if quantity not in self.memo:
            (low, high), (least, most) = self.limits.get(quantity, quantity.window), quantity.derive(self)
            self.memo[quantity] = max(low, (least, 0)), min(high, (most, 0))
        span: Range = self.memo[quantity]
        if span[0] > span[1]:
            raise Empty
        return span

    def narrow(self, quantity: Quantity, low: End, high: End) -> "Box":
        before = self.limits.get(quantity, quantity.window)
        span = quantity.hull((max(before[0], low), min(before[1], high)))
        return Box({**self.limits, quantity: span}, self.rows)

    def extent(self, value: Value) -> tuple[Number, Number]:
        """The least and the most that a value can be, term by term."""
        if not isinstance(value, Form):
            return value, value
        least = most = value.constant
        for (quantity, shape), c in value.terms.items():
            if (ends := self.memo.get((quantity, shape))) is None:
                span = self.range(quantity)
                ends = span[0][0], span[1][0]
                if shape in (LINEAR, RELU):
                    ends = shape.at(ends[0], None), shape.at(ends[1], None)
                else:
                    down, up = (maximise(quantity, span, [(shape, sign)])[0][0] for sign in (-1, 1))
                    ends = -down, up
                self.memo[quantity, shape] = ends
            least, most = least + c * ends[c < 0], most + c * ends[c > 0]
        return least, most

    def peak(self, value: Value) -> tuple[End, dict[Quantity, Number]]:
        """A bound on a value, quantity by quantity, and where each part of it is greatest."""
        if not isinstance(value, Form):
            return (value, 0), {}
        parts: dict[Quantity, list[tuple[Shape, Number]]] = {}
        for (quantity, shape), c in value.terms.items():
            parts.setdefault(quantity, []).append((shape, c))
        most, side, where = value.constant, 0, {}
        for quantity, terms in parts.items():
            if len(terms) == 1 and terms[0][0] is LINEAR:
                where[quantity], out = self.range(quantity)[terms[0][1] > 0]
                part = (terms[0][1] * where[quantity], -abs(out))
            else:
                part, where[quantity] = maximise(quantity, self.range(quantity), terms)
            most, side = most + part[0], min(side, part[1])
        return (most, side), where


# 3. Models

FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    **{name: getattr(math, name) for name in ("log", "log1p", "log2", "log10", "sqrt", "exp")},
    "square": lambda x: x * x,
    "cube": lambda x: x * x * x,
}
#: Where a logarithm ends. Its limit there stands as -1100, which is below its value at any float.
POLES = {"log": 0, "log2": 0, "log10": 0, "log1p": -1}
LARGEST_EXPONENT = 709.782712893384  # exp overflows beyond it


def result_of(result: Json) -> Any:
    """None where the model rejects a value, and NaN where it passes a missing one on to the trees."""
    return None if result is None else math.nan if result == "missing" else exact(result)


def transform(item: Json, levels: Sequence[str], pick: Callable[[list[Number]], Number]) -> Shape:
    """One input of a model. Near a blurred edge, `pick` chooses among the bins that could apply."""
    missing = result_of(item["missing"])
    if item["type"] == "levels":
        results = [result_of(item["values"].get(level, item["other"])) for level in levels]
        results.append(result_of(item["other"]))
        return Shape(lambda x, m: missing if m is None else results[int(m)], range(len(results)))
    edges, slopes = [*map(exact, item["edges"])], [*map(exact, item["slopes"])]
    offsets, function = [*map(result_of, item["offsets"])], item["function"]
    codes = {exact(code): result_of(result) for code, result in item["codes"]}
    need(edges == sorted(edges), "problem: a curve's edges do not rise")
    lows = highs = edges
    if blur := item["blur"]:
        printed = [float(f"{edge:.12g}") for edge in item["edges"]]
        lows, highs = (
            [exact(math.nextafter(round(x + d, 12), -INF)) for x in printed] for d in (-blur, blur)
        )

    def at(x: Number, m: Number) -> Any:
        if m is None or (codes and m in codes):
            return codes.get(m, missing)
        piece = bisect_left(lows, m)
        if blur:
            bins = [offset for offset in offsets[bisect_left(highs, m) : piece + 1] if offset is not None]
            return pick(bins) if bins else None
        if offsets[piece] is None or not slopes[piece]:
            return offsets[piece]
        if function:
            try:
                FUNCTIONS[function](m)
            except (ValueError, OverflowError):
                return None
            x = -1100 if x == POLES.get(function) else FUNCTIONS[function](x)
            x = exact(x) if isinstance(x, float) else x
        return offsets[piece] + slopes[piece] * x if offsets[piece] else slopes[piece] * x

    breaks = sorted({*lows, *highs, *codes, *((-1, 0, exact(LARGEST_EXPONENT)) if function else ())})
    return Shape(at, breaks, "step" if not any(slopes) else "curved" if function else "line")


class Input:
    """`value` is 0 wherever `defined` is 0. An affine input also has its `line`, (offset, slope)."""

    def __init__(self, item: Json, raw: Shape) -> None:
        self.feature, self.raw, self.line = item["feature"], raw, None
        self.value = Shape(lambda x, m: raw.at(x, m) or 0, raw.breaks, raw.kind)
        self.defined = Shape(lambda x, m: int(raw.at(m, m) is not None), raw.breaks)
        if item["type"] == "curve" and not raw.breaks and raw.at(0, 0) is not None:
            self.line = raw.at(0, 0), raw.at(1, 1) - raw.at(0, 0)


class Trees:
    """An ensemble, summed in floats as its library does. That sum rises with every leaf, so the same sum of
    each tree's best possible leaf bounds it. A set of leaves is an integer, with a tree's best leaf first.
    """

    def __init__(self, form: Json, sign: int) -> None:
        self.form, self.sign = form, sign
        keys = ("input", "value", "left", "right", "missing_left")
        self.trees = [tuple(tree[key] for key in keys) for tree in form["trees"]]
        need(form["divisor"] > 0, "problem: the divisor of the trees is not positive")
        for reads, _, left, right, _ in self.trees:
            children = [side[node] for node, read in enumerate(reads) if read >= 0 for side in (left, right)]
            need(sorted(children) == [*range(1, len(reads))], "problem: a tree's nodes do not form a tree")
        self.shut = lru_cache(maxsize=8192)(self._shut)

    def add(self, leaves: Iterable[float]) -> Number:
        running, cell = (
            self.form["intercept"],
            array("f" if self.form["precision"] == "float32" else "d", [0]),
        )
        for leaf in leaves:
            cell[0] = running + leaf
            running = cell[0]
        return exact(running / self.form["divisor"])

    def leaves(self, inputs: Sequence[Number]) -> Iterator[float]:
        xs = [x if x != x else float_above(x) for x in inputs]
        for reads, value, left, right, missing_left in self.trees:
            node = 0
            while (read := reads[node]) >= 0:
                x = xs[read]
                node = left[node] if x <= value[node] or (x != x and missing_left[node]) else right[node]
            yield value[node]

    @cached_property
    def layout(self) -> tuple[list[float], list[int], dict[int, list[tuple[float, int, int, int, bool]]]]:
        """Each bit's value; each tree's first bit; each input's (at, tree, left, right, missing_left)."""
        values: list[float] = []
        starts, splits = [], {}  # type: ignore[var-annotated]
        for tree, (reads, value, left, right, missing_left) in enumerate(self.trees):
            order = [0]
            for node in order:
                order += (left[node], right[node]) if reads[node] >= 0 else ()
            leaves = sorted((node for node in order if reads[node] < 0), key=lambda n: -self.sign * value[n])
            width = -(-len(leaves) // 8) * 8
            below = {node: 1 << (width - 1 - place) for place, node in enumerate(leaves)}
            for node in (node for node in reversed(order) if reads[node] >= 0):
                sides = below[left[node]], below[right[node]]
                below[node] = sides[0] | sides[1]
                splits.setdefault(reads[node], []).append((value[node], tree, *sides, missing_left[node]))
            starts.append(len(values))
            values += [value[node] for node in leaves] + [math.nan] * (width - len(leaves))
        return values, starts, {read: sorted(each) for read, each in splits.items()}

    def _shut(self, read: int, count: int, way: str) -> int:
        """The leaves lost if an input goes right at `count` splits, or left at the rest, or is missing."""
        values, starts, splits = self.layout
        lost, mine = [0] * len(starts), splits.get(read, [])
        for _, tree, left, right, missing_left in mine[:count] if way == "right" else mine[count:]:
            lost[tree] |= right if way == "left" or (way == "missing" and missing_left) else left
        sizes = ((end - start) // 8 for start, end in pairwise([*starts, len(values)]))
        return int.from_bytes(b"".join(map(int.to_bytes, lost, sizes)))

    def lost(self, read: int, a: Number, b: Number, out: bool = False) -> int:
        """The leaves that an input between a and b cannot reach."""
        if a != a:
            return self.shut(read, 0, "missing")
        splits = self.layout[2].get(read, [])
        low, high = float_above(min(a, b), out and a != b), float_above(max(a, b))
        return self.shut(read, bisect_left(splits, (low,)), "right") | self.shut(
            read, bisect_left(splits, (high,)), "left"
        )

    @cached_property
    def payments(self) -> "Payments":
        return Payments(self)

    def best_bits(self, lost: int) -> list[int]:
        values, starts, _ = self.layout
        return list(map(format(lost, f"0{len(values)}b").find, repeat("0"), starts))


class Reach:
    """The best score of an ensemble in a box, for inputs that are numbers or one shape of a quantity."""

    def __init__(self, trees: Trees, inputs: Sequence[Value]) -> None:
        self.trees, self.inputs, self.fixed = trees, inputs, 0
        self.reads: dict[Quantity, list[tuple[int, Shape]]] = {}
        self.last: dict[Quantity, tuple[Range, int]] = {}
        for read, value in enumerate(inputs):
            if isinstance(value, Form):
                ((quantity, shape),) = value.terms
                self.reads.setdefault(quantity, []).append((read, shape))
            else:
                self.fixed |= trees.lost(read, value, value)

    def lost_by(self, quantity: Quantity, span: Range) -> int:
        """The leaves that no cell of a span reaches."""
        if (last := self.last.get(quantity)) and last[0] is span:
            return last[1]
        lost, reads = -1, self.reads[quantity]
        for a, b, m, out in quantity.cells(span, [shape for _, shape in reads]):
            here = 0
            for read, shape in reads:
                here |= self.trees.lost(read, shape.at(a, m), shape.at(b, m), out)
            lost &= here
        if lost < 0:
            raise Empty
        self.last[quantity] = span, lost
        return lost

    def lost(self, box: Box) -> int:
        lost = self.fixed
        for quantity in self.reads:
            lost |= self.lost_by(quantity, box.range(quantity))
        return lost

    def __call__(self, box: Box) -> tuple[Number, Number]:
        best = self.trees.add(map(self.trees.layout[0].__getitem__, self.trees.best_bits(self.lost(box))))
        return (-INF, best) if self.trees.sign > 0 else (best, INF)


class Payments:
    """A tighter bound on an ensemble. A tree may pay any amount that depends on one input: the sum of the
    trees is then at most each tree's best (leaf - the least that it pays), plus all that the inputs are paid.

    An input's *rank* is the number of its thresholds below it; a missing value has the rank after the last.
    A set of ranks is an integer.
    """

    def __init__(self, trees: Trees) -> None:
        self.trees, form = trees, trees.form
        self.thresholds = {read: sorted({at for at, *_ in each}) for read, each in trees.layout[2].items()}
        self.listed = lru_cache(maxsize=256)(self._listed)
        #: For each split, the ranks that go left.
        self.lefts = [
            [
                read >= 0 and (2 << self.rank(read, at)) - 1 | bool(missing_left) << self.rank(read, math.nan)
                for read, at, missing_left in zip(tree[0], tree[1], tree[4], strict=True)
            ]
            for tree in trees.trees
        ]
        sizes = [max(abs(x) for read, x in zip(*tree[:2], strict=True) if read < 0) for tree in trees.trees]
        partial = [*accumulate(sizes, initial=abs(form["intercept"]))]
        unit = 2.0**-23 if form["precision"] == "float32" else 2.0**-52  # twice the error of one rounding
        self.rounding = Fraction(
            unit * (sum(partial) + 2 * partial[-1]) + 2.0**-120 * max(form["divisor"], 1)
        )

    def rank(self, read: int, x: Number) -> int:
        thresholds = self.thresholds.get(read, [])
        return (
            len(thresholds) + 1
            if x != x
            else bisect_left(thresholds, x if type(x) is float else float_above(x))
        )

    def _listed(self, reads: tuple[tuple[int, Shape], ...], points: Any) -> tuple[Shape, list[Any]]:
        """The ranks of a quantity's inputs as a shape of it, and its cells in order, with those ranks."""
        breaks: set[Number] = set()
        for read, shape in reads:
            breaks.update(shape.breaks)
            if shape.kind != "step":
                need(
                    shape.kind == "line" and not shape.breaks,
                    "an input is neither a step function nor a line",
                )
                offset, slope = shape.at(0, 0), shape.at(1, 1) - shape.at(0, 0)
                cuts = map(exact, self.thresholds.get(read, ()) if slope else ())
                breaks.update(cuts if shape is LINEAR else (Fraction(at - offset) / slope for at in cuts))
        ranks = Shape(lambda x, m: [self.rank(read, shape.at(m, m)) for read, shape in reads], sorted(breaks))
        cells = sorted((anywhere := Quantity("", points=points)).cells(anywhere.window, [ranks]))
        return ranks, [((a, int(out)), (b, -out), ranks.at(m, m)) for a, b, m, out in cells]

    def pieces(self, quantity: Quantity, reads: Any, span: Range) -> tuple[Shape, list[Any]]:
        """That shape, and (low end, high end, ranks) for ranges that cover its values in a span."""
        points = quantity.points
        ranks, cells = self.listed(tuple(reads), tuple(points) if type(points) is list else points)
        low, high = max(span[0], quantity.window[0]), min(span[1], quantity.window[1])
        first, stop = bisect_left(cells, low, key=itemgetter(1)), bisect_right(cells, high, key=itemgetter(0))
        cells = cells[first:stop] if low <= high else []
        if (x := quantity.today) is not None and span[0] <= (x, 0) <= span[1]:
            insort(cells, ((x, 0), (x, 0), ranks.at(x, x)))
        return ranks, cells

    def best_leaf(self, tree: int, held: list[int], paid: Any, power: int) -> int:
        """The most that a tree keeps, in units of 2 ** -power, when each input has one of the ranks held."""
        (reads, value, left, right, _), lefts, sign = (
            self.trees.trees[tree],
            self.lefts[tree],
            self.trees.sign,
        )

        def below(node: int) -> int:
            while (read := reads[node]) >= 0:
                ranks = held[read]
                if (part := ranks & lefts[node]) and part != ranks:
                    held[read] = part
                    first, held[read] = below(left[node]), ranks ^ part
                    second, held[read] = below(right[node]), ranks
                    return max(first, second)
                node = left[node] if part else right[node]
            kept: int = math.ceil(math.ldexp(sign * value[node], power))
            for read, amounts in paid:
                for amount, ranks in amounts:  # the least comes first
                    if ranks & held[read]:
                        kept -= amount
                        break
            return kept

        return below(0)

    def bound(
        self, reach: "Reach", box: Box, power: int, payments: Json, exactly: Container[Quantity]
    ) -> Value:
        """At least sign * score all over a box. It depends only on the quantities in `exactly`.

        A payment is [tree, input, amount, rank, amount, ...]: each amount is paid from the rank before it on.
        """
        need(type(power) is int and 0 <= power <= 200, "the unit of the payments is out of range")
        changes = {read: [0] * (len(self.thresholds.get(read, ())) + 3) for read in range(len(reach.inputs))}
        paid: dict[int, list[Any]] = {tree: [] for tree in range(len(self.lefts))}
        for tree, read, *rest in payments:
            change, amounts = changes[read], []
            for amount, (first, stop) in zip(
                rest[::2], pairwise([0, *rest[1::2], len(change) - 1]), strict=True
            ):
                need(type(amount) is int and first <= stop < len(change), "a payment is malformed")
                change[first] += amount
                change[stop] -= amount
                amounts.append((amount, (1 << stop) - (1 << first)))
            paid[tree].append((read, sorted(amounts)))
        held = [0 if type(x) is Form else 1 << self.rank(read, x) for read, x in enumerate(reach.inputs)]
        parts: list[Value] = []
        for quantity, reads in reach.reads.items():
            ranks, cells = self.pieces(quantity, reads, box.range(quantity))
            if not cells:
                raise Empty
            for place, (read, _) in enumerate(reads):
                held[read] = sum({1 << cell[2][place] for cell in cells})
            incomes = [[*accumulate(changes.pop(read))] for read, _ in reads]
            if quantity in exactly:
                income = lambda x, m, paid=incomes, ranks=ranks: sum(map(getitem, paid, ranks.at(m, m)))  # noqa: E731
                parts.append(Form({(quantity, Shape(income, ranks.breaks)): 1}))
            else:
                parts.append(max(sum(map(getitem, incomes, cell[2])) for cell in cells))
        need(not any(map(any, changes.values())), "an input that cannot change is paid")
        parts += [self.best_leaf(tree, held, each, power) for tree, each in paid.items()]
        start = self.trees.sign * Fraction(self.trees.form["intercept"]) + self.rounding
        return (total(parts) * Fraction(1, 2**power) + start) * (1 / Fraction(self.trees.form["divisor"]))


def probability(link: Json, score: float, nudges: Sequence[float] = (1, 1)) -> float:
    """The link in floats. `nudges` allow for the last bit of exp and erfc, in which libraries differ."""

    def rounded(x: float) -> float:
        return array("f" if link["precision"] == "float32" else "d", [x])[0]

    def falling(x: float, nudge: float) -> float:
        return INF if -x > LARGEST_EXPONENT else math.exp(-x) * nudge

    value = rounded(link["scale"] * score + link["shift"])
    if link["kind"] == "logit":
        value = rounded(1 / rounded(1 + rounded(falling(value, nudges[0]))))
    elif link["kind"] == "probit":
        value = 0.5 * math.erfc(-value / math.sqrt(2)) * nudges[0]
    if link["platt"]:
        return 1 / (1 + falling(link["platt"][0] * value + link["platt"][1], nudges[1]))
    for (x0, y0), (x1, y1) in pairwise(link["knots"]):
        if value < x1:
            return float((y1 - y0) / (x1 - x0) * (max(value, x0) - x0) + y0)
    return float(link["knots"][-1][1]) if link["knots"] else value


def check_cutoff(model: Json, condition: Sequence[str], shift: float, cutoff: Json) -> None:
    """The stored cut-off on the score must be what the `approve` text says, made harder by `shift`."""
    quantity, operator, text = condition
    if quantity == "class":
        classes, spelt = model["classes"], {"true": "1", "false": "0"}
        labels: list[Any] = [
            spelt.get(label.lower(), label) for label in (text.strip("\"'"), *classes["labels"])
        ]
        labels = [float(x) if re.fullmatch(rf"\s*[-+]?{NUMBER}\s*", x) else x for x in labels]
        need(labels[0] in labels[1:], "problem: the model has no such class")
        second = (labels[0] == labels[2]) == (operator == "==")
        quantity, value = classes["quantity"], classes["cutoff"]
        sign, strict = 1 if second else -1, classes["at_tie"] != second
    else:
        sign, value, strict = 1 if ">" in operator else -1, float(text), "=" not in operator
    value = float(f"{value + sign * shift:.15g}") if shift else value
    stored, link = (cutoff["sign"], cutoff["value"], cutoff["strict"]), model["link"]
    fault = f"problem: the stored cut-off {cutoff} does not follow from the approve condition"
    if quantity == "score":
        return need(stored == (sign, value, strict), fault)
    plain = (link["scale"], link["shift"], link["knots"], link["platt"]) == (1, 0, [], None)
    if plain and link["precision"] == "float64" and model["form"]["type"] != "trees":  # noqa: SIM102
        if probability(link, 0.0) == value:
            return need(stored == (sign, 0, strict), fault)

    def verdicts(score: float) -> set[bool]:
        nudged = product((1, 1 + 2**-52, 1 - 2**-53), repeat=2)
        slacks = (sign * (probability(link, score, nudges) - value) for nudges in nudged)
        return {slack > 0 if strict else slack >= 0 for slack in slacks}

    way = sign if probability(link, 1e300) >= probability(link, -1e300) else -sign
    first, before = cutoff["value"], math.nextafter(cutoff["value"], -way * INF)
    need((cutoff["sign"], cutoff["strict"]) == (way, False), fault)
    need(way * first == 1e300 or True in verdicts(first), fault)
    return need(way * before == -1e300 or False in verdicts(before), fault)


class Model:
    """A model with the cut-off that an action must reach: sign * (score - value) >= 0, or > 0 if strict."""

    def __init__(self, stored: Json, target: Json, problem: "Checker") -> None:
        self.form, self.kind, self.noise = stored["form"], stored["form"]["type"], exact(stored["noise"])
        self.sign, self.value, self.strict = int(target["sign"]), exact(target["value"]), target["strict"]
        need(self.noise >= 0, "problem: the noise is negative")
        self.intercept = exact(self.form.get("intercept", 0))
        picks: dict[bool, Callable[[list[Number]], Number]] = {
            False: lambda bins: min(bins, key=lambda y: self.sign * y),
            True: lambda bins: max(bins, key=lambda y: self.sign * y - problem.relative * abs(y)),
        }
        #: With blurred edges at their worst, and (under True) at their best.
        self.inputs = {
            hopeful: [
                Input(x, transform(x, problem.levels.get(x["feature"], ()), pick)) for x in stored["inputs"]
            ]
            for hopeful, pick in picks.items()
        }
        if self.kind == "trees":
            self.trees = Trees(self.form, self.sign)
            need(
                all(x.raw.kind != "curved" for x in self.inputs[True]), "problem: a tree reads a curved input"
            )
        elif self.kind != "additive":
            self.layers = [
                [([*map(exact, row)], exact(b)) for *row, b in zip(*x["weights"], x["biases"], strict=True)]
                for x in self.form["layers"]
            ]


# 4. From a problem to rows

NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
TOKEN = re.compile(rf"""({NUMBER})|([^\W\d]\w*)|`([^`]+)`|("[^"]*"|'[^']*')|([<>=!]=|[-+*/(),<>])|(\S)""")
CONDITION = re.compile(r"(score|probability|class)\s*(<=|>=|==|!=|<|>)\s*(.*)", re.DOTALL)
OPERATORS = {ast.LtE: "<=", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.Gt: ">"}
NEGATIONS = {"<=": ">", "<": ">=", ">=": "<", ">": "<=", "==": "!=", "!=": "=="}
VIEWS = ("final", "old", "action", "change", "changed")
LIMITS = ("max_increase", "max_decrease", "max_increase_per_period", "max_decrease_per_period")


@lru_cache(maxsize=2**14)
def parse(text: str | float) -> Any:
    """A rule as nested tuples: (operator, *parts), (view, feature), ("number", x) or ("level", text)."""
    if not isinstance(text, str):
        return "number", exact(text)
    need(len(text) <= 20_000, "problem: a rule is too long")
    atoms: dict[str, Any] = {}
    source: list[str] = []
    for number, name, quoted, level, symbol, other in TOKEN.findall(text):
        need(not other, f"problem: a rule holds {other!r}")
        source.append(symbol or f"a{len(source)}")
        atoms[source[-1]] = ("level", level[1:-1]) if level else ("final", name or quoted)
        if number:
            atoms[source[-1]] = "number", exact(float(number))

    def read(node: Any) -> Any:
        if isinstance(node, ast.Name):
            return atoms[node.id]
        if isinstance(node, ast.Compare):
            (operator,), (right,) = node.ops, node.comparators
            symbol, left, right = OPERATORS[type(operator)], read(node.left), read(right)
            if left[0] == "level":
                return symbol.translate(str.maketrans("<>", "><")), right, left
            return symbol, left, right
        if isinstance(node, ast.Call):
            function, parts = atoms[node.func.id][1], [*map(read, node.args)]  # type: ignore[attr-defined]
            return (function, parts[0][1]) if function in VIEWS else (function, *parts)
        if isinstance(node, ast.UnaryOp):
            return "-" if isinstance(node.op, ast.USub) else "+", read(node.operand)
        if isinstance(node.op, ast.Mult | ast.Div):
            return "*" if isinstance(node.op, ast.Mult) else "/", read(node.left), read(node.right)
        terms = []
        while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            terms.append(read(node.right) if isinstance(node.op, ast.Add) else ("-", read(node.right)))
            node = node.left
        need(terms, "problem: a rule cannot be read")
        return "+", read(node), *terms

    return read(ast.parse(" ".join(source), mode="eval").body)


def names_in(*texts: Json) -> list[str]:
    trees = [parse(text) for text in texts if text is not None]
    for tree in trees:
        trees += [part for part in tree if isinstance(part, tuple)]
    return [tree[1] for tree in trees if tree[0] in VIEWS]


def conditions(rule: Json) -> list[str]:
    return [*rule.get("when", ()), rule["require"]] if "require" in rule else []


def members(rule: Json) -> list[str]:
    return [
        name for key in ("one_hot", "at_most_one", "thermometer", "features") for name in rule.get(key, ())
    ]


class Feature:
    """A column. Text is held as the index of its level, and a missing value as None."""

    def __init__(self, name: str, entry: Json, levels: list[str] | None, special: Json) -> None:
        self.name, self.entry, self.levels, self.ratio = name, entry, levels, entry.get("ratio")
        self.codes = {level: code for code, level in enumerate(levels or ())}
        self.in_data = "start" not in entry and not self.ratio
        self.special = sorted(self.encode(code) for code in special if levels or not isinstance(code, str))
        self.can_act = "type" in entry and entry.get("actionable", True) and not entry.get("immutable")
        self.filled = self.encode(entry["when_missing"]["to"]) if "when_missing" in entry else None
        self.effects: list[Json] = []  # those that it is the target of
        listed = [self.encode(value) for value in entry.get("values", ())]
        self.ranks = {x: rank for rank, x in enumerate(listed)} if entry.get("type") == "ordinal" else None
        self.points: Any = sorted(listed) or None
        if self.can_act:
            ends = (-INF, INF) if listed else (0, 1)
            self.bounds = [
                exact(entry[k]) if k in entry else x for k, x in zip(("min", "max"), ends, strict=True)
            ]
            if not listed and (entry["type"] != "real" or "step" in entry):
                self.points = Grid(self.bounds[0], self.bounds[1], exact(entry.get("step", 1)))

    def encode(self, cell: Json) -> Number:
        if cell is None:
            return None
        return exact(float(cell)) if self.levels is None else self.codes.get(show(cell), len(self.codes))

    def rank(self, x: Number) -> Number:
        if self.ranks is None:
            return x
        need(x in self.ranks, f"applicant: {self.name} holds none of its levels")
        return self.ranks[x]


@dataclass(eq=False)
class Group:
    """Features that rules, effects, limits or ratios tie together, with their rules and model inputs."""

    names: list[str]
    rules: list[tuple[str, Json]] = field(default_factory=list)
    reads: list[tuple[int, int]] = field(default_factory=list)  # (model, input)
    cells: Callable[[Json], Any] = lambda applicant: ()


class System:
    """Quantities and requirements. What holds whatever is done is left out, as is what never can."""

    def __init__(self) -> None:
        self.quantities: dict[str, Quantity] = {}
        self.requirements: dict[str, Alternatives] = {}
        self.products: dict[str, tuple[Quantity, Quantity, Value]] = {}  # first * second == third

    def require(self, name: str, alternatives: Alternatives) -> None:
        left = []
        for rows in alternatives:
            if all(type(form) is Form or form > 0 or (form == 0 and not strict) for form, strict in rows):
                left.append([row for row in rows if type(row.form) is Form])
        if all(left) and name not in self.requirements:
            self.requirements[name] = left

    def add(self, quantity: Quantity) -> Quantity:
        while quantity.name in self.quantities:
            quantity.name += "'"
        self.quantities[quantity.name] = quantity
        return quantity

    def named(self, name: str, value: Value) -> Quantity:
        """A new quantity that equals a value."""
        quantity = self.add(Quantity(name, derive=lambda box: box.extent(value)))
        self.require(f"definition of {quantity.name}", compare(quantity.form - value, "=="))
        return quantity

    def apply(self, shape: Shape, value: Value, name: str) -> Value:
        """shape(value). It stays a function of the same quantity where it can, and else `name` is defined."""
        if type(value) is not Form:
            return shape.at(value, value)
        ((quantity, inner), c), k = next(iter(value.terms.items())), value.constant
        if len(value.terms) > 1 or not (inner is LINEAR or inner.kind == "step"):
            return Form({(self.named(name, value), shape): 1})
        if inner is not LINEAR:
            outer = Shape(lambda x, m: shape.at(y := c * inner.at(m, m) + k, y), inner.breaks)
        elif (c, k) != (1, 0):
            breaks = sorted(Fraction(x - k) / c for x in shape.breaks)
            outer = Shape(lambda x, m: shape.at(c * x + k, c * m + k), breaks, shape.kind)
        else:
            outer = shape
        return Form({(quantity, outer): 1})


class Lowered(System):
    """One group for one applicant: after `action`, or with a variable for each move if that is None."""

    def __init__(self, problem: "Checker", group: Group, cells: Any, action: Any, hopeful: bool) -> None:
        super().__init__()
        self.problem, self.group, self.cells, self.hopeful = problem, group, cells, hopeful
        self.features, self.finals, self.priced = problem.features, dict[str, Value](), dict[str, Value]()
        given = iter(cells if type(cells) is tuple else [cells])
        self.old: dict[str, Number] = {}
        for name in group.names:
            if (feature := self.features[name]).in_data:
                self.old[name] = feature.encode(next(given))
            elif not feature.ratio:
                self.old[name] = exact(feature.entry["start"])
        #: Each own value, and whether it is acted on. Filling in a missing value shows only in the latter.
        self.own, self.changed = dict(self.old), dict.fromkeys(group.names, 0)
        for name, new in action or ():
            if new != self.old[name]:
                fill, variable = not self.usable(name), self.variable(name)
                allowed = variable and (new == self.features[name].filled if fill else variable.moves_to(new))
                need(allowed, f"the move of {name} is not allowed")
                self.own[name], self.changed[name] = self.old[name] if fill else new, 1
        for name in group.names if action is None else ():
            if variable := self.variable(name):
                form = self.add(variable).form
                self.changed[name] = self.apply(table({variable.today: 0}, 1), form, name)
                self.own[name] = form if self.usable(name) else self.old[name]
        self.variables = list(self.quantities.values())
        for name in group.names:
            self.limit(self.features[name])
        for title, rule in group.rules:
            try:
                self.require(title, self.rule(rule))
            except Missing:
                if rule.get("if_missing") != "skip":
                    raise
        self.read_inputs()

    def usable(self, name: str) -> bool:
        feature = self.features[name]
        if feature.ratio:
            return all(map(self.usable, feature.ratio))
        return self.old[name] is not None and self.old[name] not in feature.special

    def variable(self, name: str) -> Quantity | None:
        """The values that a feature can be moved to. For a missing value, 1 fills it in and 0 leaves it."""
        feature, old = self.features[name], self.old.get(name)
        if not feature.can_act or not self.usable(name):
            return (
                None if feature.filled is None or not feature.can_act else Quantity(name, points=[1], today=0)
            )
        entry, (low, high), rank = feature.entry, feature.bounds, feature.rank(old)
        if "max_decrease" in entry:
            low = max(low, rank - max(self.value(parse(entry["max_decrease"])), 0))
        if "max_increase" in entry:
            high = min(high, rank + max(self.value(parse(entry["max_increase"])), 0))
        low = max(low, rank) if entry.get("direction") == "increase" else low
        high = min(high, rank) if entry.get("direction") == "decrease" else high
        if feature.ranks is None:
            return Quantity(name, ((low, 0), (high, 0)), feature.points, old, feature.special)
        points = [x for x in feature.points if low <= feature.ranks[x] <= high]
        return Quantity(name, points=points, today=old, special=feature.special)

    def today(self, name: str) -> Number:
        if not (ratio := self.features[name].ratio):
            return self.old[name]
        if not (below := self.today(ratio[1])):
            raise Missing(f"applicant: {name} divides by zero")
        return exact(self.features[name].entry.get("times", 1)) * Fraction(self.today(ratio[0])) / below

    def final(self, name: str) -> Value:
        """The value after actions and effects, for a feature whose value today is usable."""
        feature = self.features[name]
        if not (feature.ratio or feature.effects):
            return self.own[name]
        if name not in self.finals:
            self.finals[name] = (
                self.ratio(feature) if feature.ratio else self.own[name] + self.incoming(feature)
            )
        return self.finals[name]

    def ratio(self, feature: Feature) -> Value:
        name, (above, below) = feature.name, map(self.final, feature.ratio)
        above = exact(feature.entry.get("times", 1)) * above
        self.require(f"divisor of {name}", compare(below, ">"))
        if type(below) is not Form:
            return above * (1 / Fraction(below)) if below > 0 else 0
        divisor = self.named(f"divisor({name})", below)
        divisor.window = (0, 1), (INF, -1)

        def derive(box: Box) -> tuple[Number, Number]:
            (least, most), ((small, _), (large, _)) = box.extent(above), box.range(divisor)
            if INF in (-least, most, large):
                return -INF, INF
            low = Fraction(least, large) if least >= 0 else Fraction(least, small) if small else -INF
            return low, Fraction(most, large) if most <= 0 else Fraction(most, small) if small else INF

        quotient = self.add(Quantity(f"final({name})", derive=derive))
        self.products[f"product for {quotient.name}"] = quotient, divisor, above
        return quotient.form

    def incoming(self, feature: Feature) -> Value:
        """What effects add. Under structural interventions, a feature that is acted on receives nothing."""
        name, added = feature.name, total(map(self.effect, feature.effects))
        gate: Value = 1 - self.changed[name] if self.problem.structural else 1
        if type(gate) is not Form or type(added) is not Form:
            return gate * added
        first, second = self.named(f"untouched({name})", gate), self.named(f"effects({name})", added)

        def derive(box: Box) -> tuple[Number, Number]:
            corners = [a * b if a else 0 for a, _ in box.range(first) for b, _ in box.range(second)]
            return min(corners), max(corners)

        received = self.add(Quantity(f"received({name})", derive=derive))
        self.products[f"product for {received.name}"] = first, second, received.form
        return received.form

    def effect(self, effect: Json) -> Value:
        source = effect["source"]
        if not self.usable(source):
            return 0
        value, before = self.final(source), self.today(source)
        if "per_unit" in effect:
            try:
                return self.value(parse(effect["per_unit"])) * (value - before)
            except Missing:
                if effect.get("if_missing") != "skip":
                    raise
                return 0
        if "curve" in effect:
            xs, ys = ([exact(point[k]) for point in effect["curve"]] for k in (0, 1))
            shape = Shape(lambda x, m: interpolate(xs, ys, x), sorted(xs), "line")
        else:
            shape = table({self.features[source].encode(k): exact(y) for k, y in effect["table"].items()})
        if effect.get("of") == "change":
            value, before = value - before, 0
        return self.apply(shape, value, f"cause({source})") - shape.at(before, before)

    def view(self, view: str, name: str, today: bool = False) -> Value:
        feature = self.features[name]
        if view == "changed":
            return 0 if today else self.changed[name]
        if not self.usable(name):
            if view in ("final", "old") or feature.ratio or feature.filled is not None:
                raise Missing(f"applicant: a rule or a limit needs {name}, which is missing")
            return 0
        if view == "action":
            return 0 if today or feature.ratio else self.own[name] - self.old[name]
        value = self.today(name) if today or view == "old" else self.final(name)
        return value - self.today(name) if view == "change" else value

    def value(self, tree: Any, today: bool = False) -> Value:
        if (operator := tree[0]) == "number":
            return tree[1]
        if operator in VIEWS:
            return self.view(operator, tree[1], today)
        parts = [self.value(part, today) for part in tree[1:]]
        if operator in ("+", "-"):
            return total(parts) if operator == "+" else -1 * parts[0]
        if operator == "/" and parts[1] == 0:
            raise Missing("applicant: a rule or a limit divides by zero")
        if operator in ("*", "/"):
            return parts[0] * (parts[1] if operator == "*" else 1 / Fraction(parts[1]))
        return {"min": min, "max": max, "abs": abs}[operator](*parts)  # type: ignore[operator]

    def gap(self, text: str, today: bool = False) -> tuple[Value, str]:
        """A comparison as `gap OPERATOR 0`."""
        operator, left, right = parse(text)
        value = self.value(left, today)
        if right[0] != "level":
            return value - self.value(right, today), operator
        feature = self.features[left[1]]
        if feature.levels is None or operator not in ("==", "!="):
            return value - feature.encode(right[1]), operator
        is_level = self.apply(table({feature.encode(right[1]): 1}), value, f"level({left[1]})")
        return (is_level - 1, ">=") if operator == "==" else (is_level, "<=")

    def rule(self, rule: Json) -> Alternatives:
        if "require" in rule:
            gap, operator = self.gap(rule["require"])
            options = compare(gap, operator)
            for when, how in map(self.gap, rule.get("when", ())):
                options += compare(when, NEGATIONS[how])
            if rule.get("if_broken") == "no_worse":
                before = self.gap(rule["require"], today=True)[0]
                applied = System()
                for text in rule.get("when", ()):
                    applied.require(text, compare(*self.gap(text, today=True)))
                if applied.requirements or (operator == "!=" and before):
                    return options
                if operator in ("==", "!="):
                    return [
                        *options,
                        [Row(abs(before) - gap), Row(abs(before) + gap)] if operator == "==" else [],
                    ]
                options += compare(gap - before, operator[0] + "=")
            return options
        names = members(rule)
        finals = [self.view("final", name) for name in names]
        if "transitions" in rule:
            options = compare(total(self.changed[name] for name in names), "<=")
            for move in rule["transitions"]:
                codes = [
                    [self.features[n].encode(x) for n, x in zip(names, move[k], strict=True)]
                    for k in ("from", "to")
                ]
                if codes[0] == [self.today(name) for name in names]:
                    gaps = [
                        self.today(n) + self.view("action", n) - x
                        for n, x in zip(names, codes[1], strict=True)
                    ]
                    options.append([row for gap in gaps for row in compare(gap, "==")[0]])
            return options
        if "thermometer" in rule:
            rows = [Row(a - b) for a, b in pairwise(finals)]
        else:
            rows = compare(total(finals) - 1, "==" if "one_hot" in rule else "<=")[0]
        moved = [final for name, final in zip(names, finals, strict=True) if self.features[name].effects]
        return [rows + [row for final in moved for row in (Row(final), Row(1 - final))]]

    def limit(self, feature: Feature) -> None:
        """What a feature's entry requires of its final value, and of its pace."""
        name, entry = feature.name, feature.entry
        if not (feature.ratio or "domain" in entry or self.problem.wait) or not self.usable(name):
            return
        final = self.final(name)
        if "domain" in entry:
            (low, high), old = map(exact, entry["domain"]), self.today(name)
            self.require(f"domain of {name}", [[Row(final - min(low, old)), Row(max(high, old) - final)]])
        for key, way in zip(LIMITS[2:], (1, -1), strict=True):
            if key in entry and feature.can_act:
                own = (
                    self.own[name]
                    if feature.ranks is None
                    else self.apply(table(feature.ranks), self.own[name], name)
                )
                allowed = max(self.value(parse(entry[key])), 0) * self.own[self.problem.wait]
                self.require(f"{name}.{key}", [[Row(allowed - way * (own - feature.rank(self.old[name])))]])

    def through(self, shape: Shape, name: str) -> Value:
        """A shape of a feature's final value, which may be missing or a special code."""
        if self.usable(name):
            return self.apply(shape, self.final(name), f"final({name})")
        old, filled = self.old.get(name), self.features[name].filled
        if self.changed[name] == 0:
            return shape.at(old, old)
        return self.apply(
            table({0: shape.at(old, old), 1: shape.at(filled, filled)}), self.changed[name], name
        )

    def read_inputs(self) -> None:
        """The inputs of each model, and this group's `share` of each additive one's worst-case score."""
        problem = self.problem
        self.inputs: dict[tuple[int, int], Value] = {}
        self.shares: list[Value] = [0] * len(problem.models)
        for number, read in self.group.reads:
            model = problem.models[number]
            name = (item := model.inputs[self.hopeful][read]).feature
            if item.line and self.usable(name):
                value = self.final(name)
                if model.kind == "trees" and item.line == (0, 1):
                    value = self.apply(LINEAR, value, f"final({name})")
                elif model.kind == "trees":
                    value = self.through(item.value, name)
                else:
                    value = item.line[1] * value + item.line[0] if item.line[0] else item.line[1] * value
            else:
                value, defined = self.through(item.value, name), self.through(item.defined, name)
                if defined != 1 and self.root.extent(defined)[0] < 1:
                    self.require(
                        f"model {number + 1} accepts {name} as input {read + 1}", [[Row(defined - 1)]]
                    )
            self.inputs[number, read] = value
            if model.kind == "additive":
                if problem.relative:
                    value -= model.sign * problem.relative * self.apply(ABSOLUTE, value, f"term({name})")
                self.shares[number] = self.shares[number] + value if self.shares[number] else value
        for name in problem.radii.keys() & self.group.names:
            size = problem.radii[name] * self.through(ABSOLUTE, name)
            self.shares = [
                x - model.sign * size for x, model in zip(self.shares, problem.models, strict=True)
            ]

    @cached_property
    def root(self) -> Box:
        return Box({q: q.hull(((-INF, 0), (INF, 0))) for q in self.variables}, {})

    @cached_property
    def sizes(self) -> list[Number]:
        """For each model, the most that the absolute values of these inputs add up to."""
        sizes = [0] * len(self.shares)
        for (number, _), value in self.inputs.items():
            if self.problem.models[number].noise and self.problem.models[number].kind != "trees":
                sizes[number] += max(map(abs, self.root.extent(value))) if type(value) is Form else abs(value)
        return sizes

    @cached_property
    def best(self) -> tuple[Number, dict[str, Number]]:
        """A bound on the first model's share (None if no move is allowed), and the best moves seen."""
        sign, choices, count = self.problem.models[0].sign, [], 1.0
        tied = self.requirements or len(self.variables) < len(self.quantities)
        if not all(self.requirements.values()):
            return None, {}
        for q in self.variables if tied else ():
            count *= INF if q.points is None else len(run := q.indices(*q.window)) + (not q.moves_to(q.today))
            if count <= MAX_LISTED:
                choices.append(dict.fromkeys([q.today, *filter(q.moves_to, map(q.points.__getitem__, run))]))
        if not tied or count > MAX_LISTED:
            (bound, _), where = self.root.peak(sign * self.shares[0])
            return sign * bound, self.moves(where)
        found: tuple[Number, dict[str, Number]] = None, {}
        for point in product(*choices):
            moves = self.moves(dict(zip(self.variables, point, strict=True)))
            after = Lowered(self.problem, self.group, self.cells, moves.items(), self.hopeful)
            if not after.requirements and (found[0] is None or sign * (after.shares[0] - found[0]) > 0):
                found = after.shares[0], moves
        return found

    def moves(self, point: dict[Quantity, Number]) -> dict[str, Number]:
        """The action that puts the variables at a point."""
        moved = {q.name: x for q in self.variables if (x := point.get(q, q.today)) != q.today}
        return {name: x if self.usable(name) else self.features[name].filled for name, x in moved.items()}

    def cost(self, name: str) -> Value:
        """fixed_cost + weight * |position(new) - position(old)| ** power, or what a table says."""
        feature, old, problem = self.features[name], self.old[name], self.problem
        if name in self.priced:
            return self.priced[name]
        if not self.usable(name):
            return exact(feature.entry["when_missing"]["cost"]) * self.changed[name]
        entry, (kind, scale, xs, ys) = feature.entry, problem.measure(name)
        down, up = (
            exact(entry.get(f"weight_{way}", entry.get("weight", 1))) for way in ("decrease", "increase")
        )
        stated = entry["costs"] if isinstance(entry.get("costs"), dict) else {}
        amounts = {feature.encode(to): exact(x) for to, x in stated.items() if not isinstance(x, dict)}
        for source, row in stated.items():
            if isinstance(row, dict) and feature.encode(source) == old:
                amounts |= {feature.encode(to): exact(x) for to, x in row.items()}

        def position(x: Number) -> Number:
            return interpolate(xs, ys, feature.rank(x)) if xs else feature.rank(x)

        def at(x: Number, m: Number) -> Number:
            if m == old:
                return 0
            if m in amounts or kind == "count":
                size = amounts.get(m, 1)
            elif kind == "log_percentile":
                size = exact(abs(math.log1p(Fraction(position(x) - start) / (1 - position(x))))) / scale
            else:
                size = (abs(position(x) - start) / scale) ** (2 if kind == "l2" else 1)
            return (up if feature.rank(m) > feature.rank(old) else down) * size + fixed

        start, fixed = position(old), exact(entry.get("fixed_cost", 0))
        if type(own := self.own[name]) is not Form:
            return at(own, own)
        breaks = list(xs)
        for x in (old, *amounts):
            insort(breaks, x)
        shape = Shape(
            lru_cache(maxsize=256)(at), breaks, "curved" if kind in ("l2", "log_percentile") else "line"
        )
        return self.priced.setdefault(name, self.apply(shape, own, name))


class Whole(System):
    """All the groups of one applicant, with the requirements that span them."""

    def __init__(self, problem: "Checker", parts: list[Lowered]) -> None:
        super().__init__()
        self.problem, self.parts = problem, parts
        self.scores: list[Value] = []
        for part in (part for part in parts if part.quantities or part.requirements):
            need(self.quantities.keys().isdisjoint(part.quantities), "problem: two quantities have one name")
            self.quantities |= part.quantities
            self.requirements |= part.requirements
            self.products |= part.products
        if problem.max_changes is not None:
            count = total(x for name, x in self.changed.items() if name != problem.wait)
            self.require("max_changes", [[Row(problem.max_changes - count)]])
        for number, model in enumerate(problem.models):
            self.scores.append(self.score(number, model))
            self.require(
                f"score {number + 1}" if number else "score", [[problem.goal(number, self.scores[-1], parts)]]
            )

    @cached_property
    def changed(self) -> dict[str, Value]:
        return {name: x for part in self.parts for name, x in part.changed.items()}

    def score(self, number: int, model: Model) -> Value:
        if model.kind == "additive":
            return self.problem.added(number, [part.shares[number] for part in self.parts])
        inputs = {key: value for part in self.parts for key, value in part.inputs.items()}
        units = [inputs[number, read] for read in range(len(model.inputs[False]))]
        if model.kind == "trees":
            if not any(type(unit) is Form for unit in units):
                return model.trees.add(model.trees.leaves(units))
            return self.add(Quantity(f"trees({number + 1})", derive=Reach(model.trees, units))).form
        for depth, layer in enumerate(model.layers):
            if depth:
                units = [
                    self.apply(RELU, x, f"unit({number + 1}, {depth}, {k})") for k, x in enumerate(units, 1)
                ]
            units = [total([bias, *(w * x for w, x in zip(row, units, strict=True))]) for row, bias in layer]
        return units[0]

    def costs(self) -> dict[str, Value]:
        """The cost, or under max_percentile each term that may be the largest."""
        each = {
            f"cost of {n}": part.cost(n) for part in self.parts for n, x in part.changed.items() if x != 0
        }
        peak = self.problem.document["cost"]["type"] == "max_percentile"
        return {"cost": 0, **each} if peak else {"cost": total(each.values())}

    def cut(self, name: str, kind: str, earlier: "Whole") -> None:
        """Forbid what a no-good cut forbids after an earlier item."""
        inside = [x for feature, x in self.changed.items() if earlier.changed[feature]]
        outside = [x for feature, x in self.changed.items() if not earlier.changed[feature]]
        dropped = len(inside) - total(inside)
        if kind == "actions":
            for part, other in zip(self.parts, earlier.parts, strict=True):
                for n in (n for n, x in other.changed.items() if x and part.usable(n)):
                    outside.append(part.apply(table({other.own[n]: 0}, 1), part.own[n], n))
        differs = dropped + total(outside) - 1
        rows = {
            "minimal": dropped - 1,
            "subsets": differs,
            "actions": differs,
            "disjoint": -1 * total(inside),
        }
        self.require(name, [[Row(rows[kind])]])

    # 5. Proofs

    @cached_property
    def root(self) -> Box:
        limits = {quantity: span for part in self.parts for quantity, span in part.root.limits.items()}
        box = Box(limits, {})
        for name, alternatives in self.requirements.items():
            box.rows |= numbered(name, alternatives[0]) if len(alternatives) == 1 else {}
        return box

    def envelope(self, box: Box, name: str) -> dict[str, Row]:
        """McCormick's rows for a product: (x - a)(y - b) has a known sign where a and b end the ranges."""
        x, y, xy = self.products[name]
        rows = {}
        for (i, (a, a_out)), (j, (b, b_out)) in product(enumerate(box.range(x)), enumerate(box.range(y))):
            if INF not in (abs(a), abs(b)):
                form = total([xy, -a * y.form, -b * x.form, a * b])
                rows[f"{name}#{2 * i + j + 1}"] = Row(form if i == j else -1 * form, bool(a_out and b_out))
        return rows

    def closes(self, box: Box, multipliers: dict[str, Number], payments: Json = None) -> bool:
        """Whether the box is empty, or this sum of rows that hold in it is negative all over it."""
        try:
            forms, strict = [], False
            for name, multiplier in multipliers.items():
                rows = box.rows
                if name not in rows and (source := name.rpartition("#")[0]) in self.products:
                    rows = self.envelope(box, source)
                need(name in rows, f"no row {name!r} is known to hold here")
                need(multiplier > 0, f"the multiplier of {name!r} is not positive")
                forms.append(rows[name].form if multiplier == 1 else multiplier * rows[name].form)
                strict = strict or rows[name].strict
            if payments is not None:  # they give one more row, which bounds an ensemble's score
                reach: Any = (score := self.quantities[payments["on"]]).derive
                need(type(reach) is Reach, f"{score.name} is not the score of an ensemble")
                used = {quantity for form in forms for quantity, _ in form.terms}
                bound = reach.trees.payments.bound(reach, box, payments["power"], payments["paid"], used)
                forms.append(bound - reach.trees.sign * score.form)
            for quantity in () if multipliers else self.quantities.values():
                box.range(quantity)
            return box.peak(forms[0] if len(forms) == 1 else total(forms))[0] < (0, int(strict))
        except Empty:
            return True

    def branches(self, box: Box, step: Json) -> list[Box]:
        """The cases that a step leaves open. A side of a split that holds no value is left out."""
        if step[0] == "sum":
            closed = self.closes(box, {name: rational(x) for name, x in step[1].items()}, *step[2:])
            need(closed, "the sum of rows is not negative all over this case")
            return []
        if step[0] == "cases":
            need(step[1] in self.requirements, f"there is no open requirement {step[1]!r}")
            return [
                Box(box.limits, box.rows | numbered(step[1], rows)) for rows in self.requirements[step[1]]
            ]
        operator, name, at = step
        need(name in self.quantities, f"there is no quantity {name!r}")
        at, side, boxes = rational(at), {"<=": 0, "<": -1}[operator], []
        for low, high in ((-INF, 0), (at, side)), ((at, side + 1), (INF, 0)):
            with suppress(Empty):
                boxes.append(box.narrow(self.quantities[name], low, high))
        return boxes

    def check_proof(self, steps: Json) -> None:
        """The steps list a tree in preorder. Every case must be closed."""
        need(len(steps) <= MAX_STEPS, f"proof: it has more than {MAX_STEPS:,} steps")
        pending = [self.root]
        for number, step in enumerate(steps, 1):
            try:
                need(pending, "every case is closed already")
                pending += reversed(self.branches(pending.pop(), step))
            except (Rejected, *MALFORMED) as error:
                raise Rejected(f"proof step {number}: {describe(error)}") from None
        need(not pending, f"proof: {len(pending)} case(s) are still open after the last step")


def numbered(name: str, rows: list[Row]) -> dict[str, Row]:
    return {name: rows[0]} if len(rows) == 1 else {f"{name}#{k}": row for k, row in enumerate(rows, 1)}


def describe(error: BaseException) -> str:
    text = str(error) if isinstance(error, Rejected) else f"malformed ({type(error).__name__}: {error})"
    return "".join(c if c.isprintable() else "?" for c in text[:300])


class Checker:
    """One stored problem. Each `check_` method returns nothing, or raises `Rejected`."""

    def __init__(self, document: Json) -> None:
        need(document["format"] == "flipsets-problem", "problem: not a stored problem")
        need(document["version"] == 1, "problem: its format is from a later release; upgrade Flipsets")
        self.document, robust, resolved = document, document["robust"], document["resolved"]
        self.hash = hashlib.sha256(
            json.dumps(document, sort_keys=True, separators=(",", ":")).encode()
        ).hexdigest()
        self.structural, self.max_changes = document["interventions"] == "structural", document["max_changes"]
        self.relative, self.slack = exact(robust["relative"]), exact(robust["intercept"])
        self.radii = {name: exact(radius) for name, radius in robust["coefficients"].items() if radius}
        stored, entries, effects = (
            [document["model"], *robust["models"]],
            dict(document["features"]),
            document["effects"],
        )
        self.wait = (time := document["time"]) and time["name"]
        if time:
            drifts = {name: entry["drift"] for name, entry in entries.items() if "drift" in entry}
            effects = effects + [{"source": self.wait, "target": n, "per_unit": x} for n, x in drifts.items()]
            lever = {"type": "integer", "min": 0, "max": time["horizon"], "start": 0}
            entries[self.wait] = {**lever, "cost": "l1", "scale": 1, "weight": time["cost"]}
        (condition,) = (
            match.groups() for text in document["approve"] if (match := CONDITION.fullmatch(text.strip()))
        )
        knock_outs = [text for text in document["approve"] if not CONDITION.fullmatch(text.strip())]
        rules = [(f"knock-out {k}", {"require": text}) for k, text in enumerate(knock_outs, 1)]
        rules += [(f"rule {k}", rule) for k, rule in enumerate(document["rules"], 1)]
        self.read_features(stored, entries, rules, effects)
        check_cutoff(stored[0], condition, 0, resolved["cutoff"])
        for model, target in zip(stored, resolved["targets"], strict=True):
            check_cutoff(model, condition, robust["threshold"], target)
        self.models = [Model(*pair, self) for pair in zip(stored, resolved["targets"], strict=True)]
        self.lowered = lru_cache(maxsize=2**14)(lambda *key: Lowered(self, *key))
        self.measure = lru_cache(maxsize=None)(self._measure)

    def read_features(self, models: Json, entries: Json, rules: Json, effects: Json) -> None:
        """Find the columns, the levels of those that hold text, and the groups."""
        reads: dict[str, list[Json]] = {}
        for item in (item for model in models for item in model["inputs"]):
            reads.setdefault(item["feature"], []).append(item)
        ties = [names_in(*conditions(rule)) + members(rule) for _, rule in rules]
        ties += [[each["source"], each["target"], *names_in(each.get("per_unit"))] for each in effects]
        for name, entry in entries.items():
            paced = [self.wait] if entry.keys() & LIMITS[2:] else []
            ties.append([name, *entry.get("ratio", ()), *paced, *names_in(*map(entry.get, LIMITS))])
        tests = [parse(text) for _, rule in rules[::-1] for text in conditions(rule)]
        self.features: dict[str, Feature] = {}
        self.levels: dict[str, list[str]] = {}
        for name in dict.fromkeys([*reads, *entries, *(name for tie in ties for name in tie)]):
            entry, items = entries.get(name, {}), reads.get(name, [])
            values, tables = entry.get("values", []), [x["values"] for x in items if x["type"] == "levels"]
            special = (
                [] if "start" in entry or "ratio" in entry else entry.get("special", self.document["special"])
            )
            named = [right[1] for _, left, right in tests if right[0] == "level" and left[1] == name]
            if tables or any(isinstance(x, str) for x in values) or (named and not items and not values):
                filled = [entry["when_missing"]["to"]] if "when_missing" in entry else []
                keys = [key for each in effects if each["source"] == name for key in each.get("table", ())]
                moves = [
                    x
                    for _, rule in rules
                    for move in rule.get("transitions", ())
                    for xs in move.values()
                    for x in xs
                ]
                levels = [
                    *values,
                    *(x for each in tables for x in each),
                    *named,
                    *filled,
                    *special,
                    *keys,
                    *moves,
                ]
                self.levels[name] = list(dict.fromkeys(map(show, levels)))
            self.features[name] = Feature(name, entry, self.levels.get(name), special)
        nested = set(self.features)
        for _ in range(MAX_RATIOS + 1):
            nested = {part for name in nested for part in self.features[name].ratio or ()}
        need(not nested, f"problem: ratios are nested more than {MAX_RATIOS} deep")
        for effect in effects:
            self.features[effect["target"]].effects.append(effect)
        self.group_of = {name: Group([name]) for name in self.features}
        for tie in ties:
            for name in tie:
                if (other := self.group_of[name]) is not (group := self.group_of[tie[0]]):
                    group.names += other.names
                    self.group_of |= dict.fromkeys(other.names, group)
        self.groups = [*dict.fromkeys(self.group_of.values()), Group([])]
        for rule, tie in zip(rules, ties, strict=False):
            (self.group_of[tie[0]] if tie else self.groups[-1]).rules.append(rule)
        for number, model in enumerate(models):
            for read, item in enumerate(model["inputs"]):
                self.group_of[item["feature"]].reads.append((number, read))
        for group in self.groups:
            if columns := [name for name in group.names if self.features[name].in_data]:
                group.cells = itemgetter(*columns)

    def _measure(self, name: str) -> tuple[str, Fraction, list[Number], list[Number]]:
        """A feature's kind of cost, its scale, and the points of its position curve."""
        entry, kind = self.features[name].entry, self.document["cost"]["type"]
        costs, statistic = entry.get("costs"), self.document["resolved"]["statistics"].get(name, {})
        need(
            not isinstance(costs, str),
            f"the cost of {name} is a Python function, which a certificate cannot hold",
        )
        xs, ys = statistic.get("values", ()), statistic.get("percentiles", ())
        if isinstance(costs, list):
            kind, (xs, ys) = "curve", zip(*costs, strict=True)
        elif entry["type"] == "category" or (costs is not None and "cost" not in entry):
            kind = "count"
        else:
            kind = entry.get("cost", "l1" if "scale" in entry and kind not in ("l1", "l2") else kind)
        need([*xs] == sorted(xs) and [*ys] == sorted(ys), f"problem: the cost curve of {name} falls")
        scale = Fraction(exact(entry.get("scale", statistic.get("scale", 1))))
        return kind, scale, [*map(exact, xs)], [*map(exact, ys)]

    def parts(self, applicant: Json, action: Json = None, hopeful: bool = False) -> list[Lowered]:
        moves: dict[Group, Any] = {}
        for name, cell in (action or {}).items():
            need(name in self.features and self.features[name].can_act, f"{name} cannot be acted on")
            need(cell is not None, f"the move of {name} is not allowed")
            group = self.group_of[name]
            moves[group] = (*moves.get(group, ()), (name, self.features[name].encode(cell)))
        rest = None if action is None else ()
        return [self.lowered(g, g.cells(applicant), moves.get(g, rest), hopeful) for g in self.groups]

    def added(self, number: int, shares: list[Value]) -> Value:
        """An additive model's worst-case score."""
        model = self.models[number]
        return total([model.intercept, -model.sign * self.slack, *shares])

    def goal(self, number: int, score: Value, parts: list[Lowered]) -> Row:
        """A model's approval. A score within the library's rounding noise of the cut-off may be approved."""
        model = self.models[number]
        gap = score - model.value if model.sign > 0 else model.value - score
        if model.noise and model.kind != "trees":
            size = 1 + abs(model.intercept) + sum(part.sizes[number] for part in parts)
            need(size != INF, "an input of the model is unbounded, and so is its rounding noise")
            gap += model.noise * size
        return Row(gap, model.strict)

    def best_score(self, parts: list[Lowered]) -> Number:
        """A bound on an additive model's score: the sum of each group's best. None if nothing is allowed."""
        need(self.models[0].kind == "additive", "proof step 1: the model is not additive")
        shares = [part.best[0] for part in parts]
        if any(share is None for share in shares):
            return None
        need(not any(type(share) is float for share in shares), "proof step 1: the score is unbounded")
        return self.added(0, shares)

    def check_action(self, applicant: Json, action: Json) -> Whole:
        """The action is allowed, and approved."""
        after = Whole(self, self.parts(applicant, dict(action)))
        for name in after.requirements:
            raise Rejected(f"{name} is not met")
        return after

    def system(self, record: Json) -> Whole:
        """The requirements that a claim says no action meets. Its items are checked on the way."""
        claim, applicant = record["claim"], record["applicant"]
        need(claim in ("infeasible", "cheapest", "complete"), f"claim: {claim!r} is unknown")
        whole, items = Whole(self, self.parts(applicant, hopeful=claim == "infeasible")), list[Whole]()
        for number, action in enumerate([] if claim == "infeasible" else record["items"], 1):
            try:
                items.append(item := self.check_action(applicant, action))
                for earlier in items[:-1]:
                    item.cut("cut", record["cuts"], earlier)
                need(not item.requirements, "an earlier item's cut forbids it")
            except Rejected as error:
                raise Rejected(f"item {number}: {error}") from None
        if claim == "cheapest":
            cost = max(items.pop().costs().values())
            need(abs(exact(record["cost"]) - cost) <= TOLERANCE * cost, f"cost: the item costs {float(cost)}")
            for name, value in whole.costs().items():
                whole.require(name, [[Row(cost * (1 - TOLERANCE) - value, True)]])
        for number, earlier in enumerate(items, 1):
            whole.cut(f"cut {number}", record["cuts"], earlier)
        return whole

    def summary(self, applicant: Json, action: Json, bound: Number = None) -> dict[str, Any]:
        """An allowed action's score and shortfall, and whether it is the best that passes the knock-outs.

        `bound` is the applicant's `best_score`, if that is known already.
        """
        after, model = Whole(self, self.parts(applicant, dict(action), hopeful=True)), self.models[0]
        for name in after.requirements:
            need(name.startswith(("score", "knock-out")), f"{name} is not met")
        score, passes = after.scores[0], not any(name.startswith("knock-out") for name in after.requirements)
        with suppress(Rejected):
            bound = self.best_score(self.parts(applicant, hopeful=True)) if bound is None else bound
        proved = passes and bound == score
        shortfall = float(max(model.sign * (model.value - score), 0))
        return {"action": action, "score": float(score), "shortfall": shortfall, "proved": proved}

    def check_record(self, record: Json) -> None:
        need(
            record["version"] == VERSION,
            "version: the format is not one that this release reads; upgrade Flipsets",
        )
        need(record["problem"] == self.hash, "problem: the certificate is about another problem")
        score = None
        if record["claim"] == "infeasible" and record["proof"] == [["best"]]:
            parts = self.parts(record["applicant"], hopeful=True)
            if (score := self.best_score(parts)) is not None:
                gap, strict = self.goal(0, score, parts)
                need(
                    (gap, 0) < (0, int(strict)), f"proof step 1: the best score, {float(score)}, is not short"
                )
        else:
            self.system(record).check_proof(record["proof"])
        if (best := record.get("best")) is not None:
            try:
                found = self.summary(record["applicant"], best["action"], score)
                need(
                    found == best, f"the action gives { ({k: x for k, x in found.items() if k != 'action'}) }"
                )
            except Rejected as error:
                raise Rejected(f"best: {error}") from None


def fault_of(check: Callable[..., Any], *arguments: Any) -> str | None:
    """Run a check. The result is None if it passes, and else the step that fails."""
    try:
        check(*arguments)
    except (Rejected, *MALFORMED) as error:
        return describe(error)
    return None


def check_file(path: str) -> None:
    with open(path, "rb") as file:
        need(
            len(text := file.read(MAX_BYTES + 1)) <= MAX_BYTES, f"file: it has more than {MAX_BYTES:,} bytes"
        )
    saved = json.loads(text)
    need(saved["format"] == FORMAT, "file: not a Flipsets certificate")
    Checker(saved["problem"]).check_record(saved["certificate"])


def main(paths: Sequence[str]) -> int:
    status = 0 if paths else 2
    if not paths:
        print("usage: python -I -S checker.py certificate.json ...")
    for path in paths:
        try:
            fault = fault_of(check_file, path)
        except OSError as error:
            fault = f"file: {error.strerror}"
        print(f"{path}: {'accepted' if fault is None else f'rejected: {fault}'}")
        status = max(status, fault is not None)
    return int(status)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
