"""The exact checker of Flipsets certificates:  python -I -S checker.py certificate.json

This file is all that must be trusted. It uses the standard library only, and reads the stored problem itself.
docs/certificates.md specifies it, under the same headings:

1. Numbers          Arithmetic is exact. A float means its shortest decimal.
2. Rows             A row is `form >= 0`. A form is a constant plus functions of one quantity each.
3. Bounds           The most that a form can be in a box, which gives each quantity a range.
4. Tree ensembles   Their score, and two bounds on it.
5. Models           Their inputs, and the cut-off that the `approve` text means.
6. The problem      Its rules, features and costs, and the groups of features that are tied together.
7. Requirements     The rows that one applicant's action must meet.
8. Proofs           A proof splits the box into cases, and closes each with a sum of rows that is negative.
9. Claims           What a certificate says, and the command line.

Sections 1 to 4 and 8 are mathematics. Sections 5 to 7 say what a problem means. To follow a check from the
top, start at `Checker.check_record`.
"""

import ast
import hashlib
import json
import math
import re
import sys
from array import array
from bisect import bisect_left, bisect_right, insort
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass, field
from decimal import Decimal
from enum import Enum, auto
from fractions import Fraction
from functools import cache, cached_property, lru_cache, partial, reduce
from itertools import accumulate, pairwise, product, starmap
from operator import attrgetter, getitem, or_
from typing import Any, NamedTuple

FORMAT, VERSION = "flipsets-certificate", 1
MAX_BYTES = 512 * 2**20  # of a file
MAX_STEPS = 2_000_000  # of a proof
MAX_RULE = 20_000  # characters
MAX_RATIOS = 8  # nested in each other; each level doubles the work
MAX_LISTED = 512  # values of a quantity, or joint moves of a group, that are tried one by one
MAX_HALVINGS = 512  # of the cells of a curved function; enough to isolate each of MAX_LISTED points
MAX_POWER = 200  # payments are whole multiples of 2 ** -power
CACHE_SIZE = 2**14
TOLERANCE = Fraction(1, 10**9)  # of the claim that an action is cheapest, relatively
FUNCTION_ERROR = Fraction(1, 2**48)  # of the platform's log, exp and sqrt, relatively
INF = math.inf

Json = Any
Number = Any  # an int or a Fraction; only the end of a range may be an infinite float
Value = Any  # a Number or a Form


class Rejected(Exception):
    """A check failed. The message says which."""


class Missing(Rejected):
    """Arithmetic needs a value that the applicant lacks."""


class Empty(Rejected):
    """A quantity has no value in a range. In a proof, that closes the case."""


#: What reading a malformed document can raise. Each becomes a rejection.
MALFORMED = (
    ArithmeticError, AttributeError, LookupError, MemoryError, RecursionError, SyntaxError, TypeError,
    ValueError,
)  # fmt: skip


def need(condition: Any, fault: str) -> None:
    if not condition:
        raise Rejected(fault)


def describe(error: BaseException) -> str:
    """One short line that is safe to print."""
    text = str(error) if isinstance(error, Rejected) else f"malformed ({type(error).__name__}: {error})"
    return "".join(c if c.isprintable() else "?" for c in text[:300])


@contextmanager
def checking(place: str) -> Iterator[None]:
    """Name the place in any rejection."""
    try:
        yield
    except (Rejected, *MALFORMED) as error:
        raise Rejected(f"{place}: {describe(error)}") from None


# ---- 1. Numbers -------------------------------------------------------------------------------------------

NUMBER = r"(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"


@lru_cache(maxsize=CACHE_SIZE, typed=True)
def exact(x: float) -> Number:
    """The shortest decimal of a JSON number."""
    above, below = Decimal(repr(x)).as_integer_ratio()
    return above if below == 1 else Fraction(above, below)


def rational(x: Json) -> Number:
    """A number in a proof: a JSON number, or a text such as "-1/3"."""
    if isinstance(x, str):
        need(re.fullmatch(r"-?[0-9]{1,2000}(/[0-9]{1,2000})?", x), f"{x!r:.40} is not a fraction")
        return Fraction(x)
    return exact(x)


def float_above(x: Number, strictly: bool = False) -> float:
    """The least float whose decimal is at least x, or above it. NaN and the infinities stay as they are."""
    near = float(x)
    if not math.isfinite(near) or (exact(near) > x if strictly else exact(near) >= x):
        return near
    return math.nextafter(near, INF)


def floats(precision: str) -> "array[float]":
    """A place for one float. Storing a number in it rounds the number to that precision."""
    return array({"float32": "f", "float64": "d"}[precision], [0])


def interpolate(xs: Sequence[float], ys: Sequence[float], x: Number) -> Number:
    """Linear between the stored points, and constant outside them."""
    i = bisect_left(xs, float_above(x))
    if i in (0, len(xs)):
        return exact(ys[-1 if i else 0])
    x0, x1, y0, y1 = map(exact, (xs[i - 1], xs[i], ys[i - 1], ys[i]))
    return y0 + Fraction(x - x0, x1 - x0) * (y1 - y0)


class Grid:
    """The list of the floats nearest to start + k * step, up to `stop`. It is never written out."""

    def __init__(self, start: Number, stop: Number, step: Number) -> None:
        need(step > 0 and stop >= start, "problem: a grid is empty")
        self.start, self.step = start, step
        self.size: int = (stop - start) // step + 1
        unit = Fraction(10 ** len(str(int(max(-start, stop)))), 10**15)
        #: No point has more than 15 digits, so each is the shortest decimal of its float.
        self.is_short = start % unit == step % unit == 0

    def __len__(self) -> int:
        return self.size

    def __getitem__(self, k: int) -> Number:
        point = self.start + k * self.step
        return point if self.is_short else exact(float(point))


# ---- 2. Rows ----------------------------------------------------------------------------------------------

#: (x, 0) is x itself, (x, 1) lies just above x, and (x, -1) just below. So ends compare as tuples.
End = tuple[Number, int]
Range = tuple[End, End]
EVERYTHING: Range = (-INF, 1), (INF, -1)


def intersect(first: Range, second: Range) -> Range:
    return max(first[0], second[0]), min(first[1], second[1])


def count_below(points: Any, end: End) -> int:
    """How many of the sorted points lie below an end."""
    x, side = end
    if isinstance(points, Grid) and points.is_short and abs(x) != INF:
        steps, rest = divmod(x - points.start, points.step)
        return int(min(max(steps + (rest > 0 or side > 0), 0), points.size))
    return bisect_right(points, x) if side > 0 else bisect_left(points, x)


def indices(points: Any, low: End, high: End) -> range:
    """Those of the sorted points from one end to the other."""
    return range(count_below(points, low), count_below(points, (high[0], high[1] + 1)))


class Kind(Enum):
    """What a shape is between its breaks."""

    STEP = auto()  # constant
    LINE = auto()
    CURVED = auto()  # monotone, and either convex or concave


@dataclass(eq=False)
class Shape:
    """A function of one number. Its sorted `breaks` are pieces of their own, as are the gaps between them.

    `at(x, inside)` applies to x the formula of the piece that holds `inside`. So `at(x, x)` is its value, and
    at the end of a gap `at` gives the limit from within.
    """

    at: Callable[[Any, Any], Any]
    breaks: Sequence[Number]
    kind: Kind = Kind.STEP

    def __call__(self, x: Number) -> Any:
        return self.at(x, x)


LINEAR = Shape(lambda x, _: x, (), Kind.LINE)
RELU = Shape(lambda x, _: max(x, 0), [0], Kind.LINE)
ABSOLUTE = Shape(lambda x, _: 0 if x is None else abs(x), [0], Kind.LINE)


def table(values: dict[Number, Number], other: Number = 0) -> Shape:
    return Shape(lambda _, inside: values.get(inside, other), sorted(values))


class Cell(NamedTuple):
    """One value, a run of a grid's points, or an interval with open ends."""

    low: End
    high: End
    inside: Number


@dataclass(eq=False)
class Quantity:
    """An unknown. It is `today`, or else lies in `window`, is one of any `points`, and is not `special`.

    A feature's own value is a *variable*. Any other quantity is computed from variables, and `derive` gives
    the least and the most that it can be in a box.
    """

    name: str
    window: Range = EVERYTHING
    points: Any = None  # a Grid or a sorted tuple
    today: Number = None
    special: Sequence[Number] = ()
    derive: Callable[["Box"], tuple[Number, Number]] | None = None

    @property
    def form(self) -> "Form":
        return Form({(self, LINEAR): 1})

    @cached_property
    def values(self) -> list[Number]:
        """All of them in order, for a quantity with few points."""
        points = map(self.points.__getitem__, self.indices(*self.window))
        return sorted({*points}.difference(self.special) | {self.today} - {None})

    def indices(self, low: End, high: End) -> range:
        return indices(self.points, low, high)

    def moves_to(self, x: Number) -> bool:
        within = self.window[0] <= (x, 0) <= self.window[1] and x not in self.special
        return within and (self.points is None or bool(self.indices((x, 0), (x, 0))))

    def stays(self, span: Range) -> list[Cell]:
        """Today's value, if the span holds it."""
        end = self.today, 0
        return [Cell(end, end, self.today)] if self.today is not None and span[0] <= end <= span[1] else []

    def cells(self, span: Range, shapes: Iterable[Shape] = ()) -> list[Cell]:
        """Its values in a span, in cells that each lie within one piece of every shape."""
        cells, (low, high) = self.stays(span), intersect(span, self.window)
        if low <= high:
            lists = self.special, *(shape.breaks for shape in shapes)
            breaks = [x for xs in lists for x in xs[bisect_left(xs, low[0]) : bisect_right(xs, high[0])]]
            found = (self._intervals if self.points is None else self._runs)(low, high, breaks)
            cells += [cell for cell in found if cell.inside not in self.special]
        if not cells:
            raise Empty(f"{self.name} can take no value")
        return cells

    def _intervals(self, low: End, high: End, breaks: list[Number]) -> Iterator[Cell]:
        cuts = sorted({low[0], *breaks, high[0]})
        yield from (Cell((x, 0), (x, 0), x) for x in cuts if low <= (x, 0) <= high)
        for a, b in pairwise(cuts):
            inside = min(b - 1, 0) if a == -INF else a + 1 if b == INF else Fraction(a + b, 2)
            yield Cell((a, 1), (b, -1), inside)

    def _runs(self, low: End, high: End, breaks: list[Number]) -> Iterator[Cell]:
        """Each point alone, unless they belong to a grid and outnumber the breaks."""
        run = self.indices(low, high)
        starts: Iterable[int] = run
        if isinstance(self.points, Grid) and len(run) > len(breaks):
            sides = {count_below(self.points, (x, side)) for x in breaks for side in (0, 1)}
            starts = sorted({run.start, *(k for k in sides if k in run)})
        for start, stop in pairwise([*starts, run.stop]):
            first = self.points[start]
            yield Cell((first, 0), (self.points[stop - 1], 0), first)

    def hull(self, span: Range) -> Range:
        """The least range that holds all its values in a span."""
        lows, highs, _ = zip(*self.cells(span), strict=True)
        return min(lows), max(highs)


class Form:
    """constant + the sum of coefficient * shape(quantity). Where no term is left, a number stands instead."""

    def __init__(self, terms: dict[tuple[Quantity, Shape], Number], constant: Number = 0) -> None:
        self.terms, self.constant = terms, constant

    def __add__(self, other: Value) -> Value:
        return total([self, other])

    def __mul__(self, factor: Number) -> Value:
        need(not isinstance(factor, Form), "problem: a rule is not linear")
        if not factor:
            return 0
        return Form({term: c * factor for term, c in self.terms.items()}, self.constant * factor)

    def __sub__(self, other: Value) -> Value:
        return self + -1 * other

    def __rsub__(self, other: Value) -> Value:
        return -1 * self + other

    __radd__, __rmul__ = __add__, __mul__


def total(values: Iterable[Value]) -> Value:
    """The sum. Its constant is reduced only once, which is several times faster than adding Fractions."""
    terms: dict[tuple[Quantity, Shape], Number] = {}
    numerator, denominator = 0, 1
    for value in values:
        if isinstance(value, Form):
            for term, c in value.terms.items():
                terms[term] = terms[term] + c if term in terms else c
            value = value.constant
        above, below = value.as_integer_ratio()
        if denominator % below:
            factor = below // math.gcd(denominator, below)
            numerator, denominator = numerator * factor, denominator * factor
        numerator += above * (denominator // below)
    constant = numerator if denominator == 1 else Fraction(numerator, denominator)
    if any(terms.values()):
        return Form({term: c for term, c in terms.items() if c}, constant)
    return constant


class Row(NamedTuple):
    """form >= 0, or form > 0 if strict."""

    form: Value
    strict: bool = False


Alternatives = list[list[Row]]  # all the rows of at least one must hold
ORDERS = {">=": (1, False), ">": (1, True), "<=": (-1, False), "<": (-1, True)}  # sign, strict


def compare(gap: Value, operator: str) -> Alternatives:
    """`gap OPERATOR 0`."""
    if operator == "==":
        return [[Row(gap), Row(-1 * gap)]]
    if operator == "!=":
        return [[Row(gap, True)], [Row(-1 * gap, True)]]
    sign, strict = ORDERS[operator]
    return [[Row(gap if sign > 0 else -1 * gap, strict)]]


def settled(alternatives: Alternatives) -> Alternatives:
    """Without constant rows: a true one is left out, and a false one removes its alternative."""
    return [
        [row for row in rows if isinstance(row.form, Form)]
        for rows in alternatives
        if all(isinstance(form, Form) or (form > 0 if strict else form >= 0) for form, strict in rows)
    ]


def holds(alternatives: Alternatives) -> bool:
    """Whether they hold whatever the quantities are, because one has only true constant rows."""
    return [] in settled(alternatives)


# ---- 3. Bounds --------------------------------------------------------------------------------------------

Terms = Sequence[tuple[Shape, Number]]  # the sum of coefficient * shape, of one quantity


class Peak(NamedTuple):
    """A bound on terms in a cell. (x, -1) is approached but not reached. Halving may lower a loose one."""

    bound: End
    is_tight: bool
    cell: Cell


def peak_in(cell: Cell, terms: Terms) -> Peak:
    """A line peaks at an end of the cell, as does each monotone term alone."""
    (a, is_open), (b, _), inside = cell

    def value(x: Number) -> Number:
        return total([c * shape.at(x, inside) for shape, c in terms])

    if a == b:
        return Peak((value(a), 0), True, cell)
    curved = [(shape, c) for shape, c in terms if shape.kind is Kind.CURVED]
    if endless := [way for way, end in ((-1, a), (1, b)) if end == way * INF]:
        if curved or any(value(inside + way) > value(inside) for way in endless):
            return Peak((INF, 0), True, cell)
        a, b = (inside if abs(x) == INF else x for x in (a, b))
    first, last = value(a), value(b)
    best = max(first, last)
    if not curved:
        return Peak((best, -1 if is_open and first != last else 0), True, cell)
    bulge = error = 0  # a concave term lies above its chord by at most twice as much as at the midpoint
    for shape, c in curved:
        ya, ym, yb = (c * shape.at(x, inside) for x in (a, Fraction(a + b, 2), b))
        bulge += max(2 * ym - ya - yb, 0)
        error += (abs(ya) + abs(yb)) * FUNCTION_ERROR
    apart = total([max(c * shape.at(a, inside), c * shape.at(b, inside)) for shape, c in terms])
    bound = min(best + bulge + error, apart)
    return Peak((bound, 0), bound == best or bool(is_open and bulge <= error), cell)


def maximise(quantity: Quantity, span: Range, terms: Terms) -> Peak:
    """The highest peak of the terms in a span, today's among equals. While it is loose, its cell is halved."""
    shapes = [shape for shape, _ in terms]
    peaks = [peak_in(cell, terms) for cell in quantity.cells(span, shapes)]
    if not all(peak.is_tight for peak in peaks):
        peaks.sort()
        for _ in range(MAX_HALVINGS):
            if peaks[-1].is_tight:
                break
            low, high, _ = peaks.pop().cell
            middle = Fraction(low[0] + high[0], 2)
            for half in (low, (middle, 0)), ((middle, 1), high):
                for cell in quantity.cells(half, shapes):
                    insort(peaks, peak_in(cell, terms))
    return max(peaks, key=attrgetter("bound"))


@lru_cache(maxsize=256)
def tabulate(quantity: Quantity, shape: Shape) -> tuple[list[int], int]:
    """A shape at each of a quantity's values, as numerators over one denominator."""
    ratios = [shape(x).as_integer_ratio() for x in quantity.values]
    denominator = math.lcm(*{below for _, below in ratios})
    return [above * (denominator // below) for above, below in ratios], denominator


def greatest(quantity: Quantity, span: Range, terms: Terms) -> End:
    """The bound that `maximise` gives, with shortcuts for the two most common cases."""
    (shape, c), *others = terms
    if shape is LINEAR and not others:
        x, is_open = span[c > 0]
        return c * x, -abs(is_open)
    breaks = sum(len(shape.breaks) for shape, _ in terms)
    if quantity.points is None or len(quantity.points) > min(2 * breaks, MAX_LISTED):
        return maximise(quantity, span, terms).bound
    # There are about as many cells as values, and trying every value in integers is several times faster.
    run, tables = indices(quantity.values, *span), [(c, *tabulate(quantity, shape)) for shape, c in terms]
    unit, sums = math.lcm(*(c.denominator * below for c, _, below in tables)), [0] * len(run)
    for c, numerators, below in tables:
        factor = c * unit // below
        sums = [x + factor * numerators[k] for k, x in enumerate(sums, run.start)]
    return Fraction(max(sums), unit), 0


def by_quantity(form: Form) -> dict[Quantity, list[tuple[Shape, Number]]]:
    grouped = defaultdict(list)
    for (quantity, shape), c in form.terms.items():
        grouped[quantity].append((shape, c))
    return grouped


class Box:
    """One case of a proof: the ranges that its splits leave, and the rows known to hold in it, by name."""

    def __init__(self, limits: dict[Quantity, Range], rows: dict[str, Row]) -> None:
        self.limits, self.rows = limits, rows
        self._derived: dict[Quantity, Range] = {}
        self._extents: dict[tuple[Quantity, Shape], tuple[Number, Number]] = {}

    def range(self, quantity: Quantity) -> Range:
        if quantity.derive is None:
            return self.limits[quantity]
        if quantity not in self._derived:
            least, most = quantity.derive(self)
            low, high = intersect(self.limits.get(quantity, quantity.window), ((least, 0), (most, 0)))
            if low > high:
                raise Empty(f"{quantity.name} can take no value")
            self._derived[quantity] = low, high
        return self._derived[quantity]

    def narrow(self, quantity: Quantity, span: Range) -> "Box":
        span = quantity.hull(intersect(self.limits.get(quantity, EVERYTHING), span))
        return Box({**self.limits, quantity: span}, self.rows)

    def extent(self, value: Value) -> tuple[Number, Number]:
        """The least and the most that a value can be, term by term."""
        if not isinstance(value, Form):
            return value, value
        least = most = value.constant
        for term, c in value.terms.items():
            if term not in self._extents:
                self._extents[term] = self._extent_of(*term)
            low, high = self._extents[term]
            least, most = (least + c * low, most + c * high) if c > 0 else (least + c * high, most + c * low)
        return least, most

    def _extent_of(self, quantity: Quantity, shape: Shape) -> tuple[Number, Number]:
        (low, _), (high, _) = span = self.range(quantity)
        if shape in (LINEAR, RELU):  # they rise
            return shape(low), shape(high)
        down, up = (greatest(quantity, span, [(shape, sign)])[0] for sign in (-1, 1))
        return -down, up

    def peak(self, value: Value) -> End:
        """A bound on a value: the sum of its greatest part in each quantity."""
        if not isinstance(value, Form):
            return value, 0
        most, side = value.constant, 0
        for quantity, terms in by_quantity(value).items():
            part, part_side = greatest(quantity, self.range(quantity), terms)
            most, side = most + part, min(side, part_side)
        return most, side

    def refutes(self, row: Row) -> bool:
        """Whether a row fails all over the box."""
        return self.peak(row.form) <= (0, 0 if row.strict else -1)


# ---- 4. Tree ensembles ------------------------------------------------------------------------------------


class Tree(NamedTuple):
    """Lists by node. A leaf has a negative `input`. A split sends left what is at most its `value`."""

    input: list[int]
    value: list[float]
    left: list[int]
    right: list[int]
    missing_left: list[bool]


Reads = tuple[tuple[int, Shape], ...]  # the inputs that are shapes of one quantity
Piece = tuple[Cell, list[int]]  # values of a quantity at which those inputs have these ranks


class Ensemble:
    """Trees whose leaves are summed in floats, as their library does. `sign` says which way is better.

    An input's *rank* is the number of its thresholds below it, and a missing value (NaN) has the rank after
    the last. A set of ranks is an integer with a bit for each.
    """

    def __init__(self, form: Json, sign: int) -> None:
        self.intercept, self.divisor, self.precision = form["intercept"], form["divisor"], form["precision"]
        self.trees, self.sign = [Tree(*map(tree.__getitem__, Tree._fields)) for tree in form["trees"]], sign
        need(self.divisor > 0, "problem: the divisor of the trees is not positive")
        thresholds = defaultdict(set)
        for tree in self.trees:
            nodes = [0]  # the root, and every child
            for read, threshold, left, right, _ in zip(*tree, strict=True):
                if read >= 0:
                    nodes += left, right
                    thresholds[read].add(threshold)
            need(sorted(nodes) == [*range(len(tree.input))], "problem: a tree's nodes do not form a tree")
        self.thresholds = defaultdict(list, {read: sorted(each) for read, each in thresholds.items()})
        self.all_pieces = lru_cache(maxsize=256)(self._all_pieces)

    def add(self, leaves: Iterable[float]) -> Number:
        """The score, from a leaf of each tree. It rises with every leaf."""
        running, rounded = self.intercept, floats(self.precision)
        for leaf in leaves:
            rounded[0] = running + leaf
            running = rounded[0]
        return exact(running / self.divisor)

    def leaves(self, inputs: Sequence[Number]) -> Iterator[float]:
        xs = [float_above(x) for x in inputs]
        for reads, value, left, right, missing_left in self.trees:
            node = 0
            while (read := reads[node]) >= 0:
                x = xs[read]
                node = left[node] if x <= value[node] or (x != x and missing_left[node]) else right[node]
            yield value[node]

    def rank(self, read: int, x: Number, just_above: bool = False) -> int:
        thresholds = self.thresholds[read]
        return len(thresholds) + 1 if x != x else bisect_left(thresholds, float_above(x, just_above))

    @cached_property
    def left_ranks(self) -> list[dict[int, int]]:
        """For each split of each tree, the ranks that go left."""

        def ranks(tree: Tree, node: int, read: int) -> int:
            numbers = (2 << bisect_left(self.thresholds[read], tree.value[node])) - 1
            return numbers | 1 << self.rank(read, math.nan) if tree.missing_left[node] else numbers

        return [{k: ranks(t, k, read) for k, read in enumerate(t.input) if read >= 0} for t in self.trees]

    @cached_property
    def leaf_sets(self) -> "LeafSets":
        return LeafSets(self)

    @cached_property
    def rounding(self) -> Fraction:
        """A bound on how far divisor * score lies from the exact sum of the leaves."""
        sizes = [max(abs(t.value[k]) for k, read in enumerate(t.input) if read < 0) for t in self.trees]
        sums = [*accumulate(sizes, initial=abs(self.intercept))]
        unit = 2.0**-23 if self.precision == "float32" else 2.0**-52  # twice the error of one rounding
        underflow = 2.0**-120 * max(self.divisor, 1)
        return Fraction(unit * (sum(sums) + 2 * sums[-1]) + underflow)

    def _all_pieces(self, reads: Reads, points: Any) -> tuple[Shape, list[Piece]]:
        """The ranks of a quantity's inputs as a step function of it, and all its pieces in order."""
        breaks: set[Number] = set()
        for read, shape in reads:
            breaks.update(shape.breaks)
            if shape.kind is Kind.LINE:
                need(not shape.breaks, "an input is neither a step function nor a line")
                offset, slope = shape(0), shape(1) - shape(0)
                breaks.update(Fraction(exact(at) - offset, slope) for at in self.thresholds[read])
        ranks = Shape(lambda _, x: [self.rank(read, shape(x)) for read, shape in reads], sorted(breaks))
        cells = Quantity("", points=points).cells(EVERYTHING, [ranks])
        return ranks, [(cell, ranks(cell.inside)) for cell in sorted(cells)]

    def pieces(self, quantity: Quantity, reads: Reads, span: Range) -> tuple[Shape, list[Piece]]:
        """That step function, and pieces that cover the quantity's values in a span."""
        ranks, pieces = self.all_pieces(reads, quantity.points)
        low, high = intersect(span, quantity.window)
        first = bisect_left(pieces, low, key=lambda piece: piece[0].high)
        stop = bisect_right(pieces, high, key=lambda piece: piece[0].low)
        today = [(cell, ranks(cell.inside)) for cell in quantity.stays(span)]
        return ranks, today + pieces[first:stop]


class LeafSets:
    """Sets of an ensemble's leaves, as integers. Their binary digits list each tree's leaves, the best first."""

    def __init__(self, ensemble: Ensemble) -> None:
        self.values: list[float] = []  # by digit
        self.starts = [0]  # each tree's first digit, and then the number of digits
        #: By input: (tree, node, the ranks that go left, that tree's leaves on the left, those on the right).
        self.splits = defaultdict(list)
        for number, (tree, left_ranks) in enumerate(zip(ensemble.trees, ensemble.left_ranks, strict=True)):
            nodes = [0]
            for node in nodes:  # the list grows, and parents come before their children
                nodes += (tree.left[node], tree.right[node]) if node in left_ranks else ()
            leaves = sorted(set(nodes) - left_ranks.keys(), key=lambda k: ensemble.sign * tree.value[k])
            below = {leaf: 1 << place for place, leaf in enumerate(leaves)}
            for node in filter(left_ranks.__contains__, reversed(nodes)):
                left, right = below[tree.left[node]], below[tree.right[node]]
                below[node] = left | right
                self.splits[tree.input[node]].append((number, node, left_ranks[node], left, right))
            self.values += [tree.value[leaf] for leaf in reversed(leaves)]
            self.starts.append(len(self.values))
        self._formats = [f"0{stop - start}b" for start, stop in pairwise(self.starts)]
        self.unreachable = lru_cache(maxsize=CACHE_SIZE)(self._unreachable)

    def _unreachable(self, read: int, ranks: int) -> int:
        """The leaves that an input with one of these ranks cannot reach."""
        lost = [0] * len(self._formats)
        for tree, _, left_ranks, left, right in self.splits[read]:
            if not (going_left := ranks & left_ranks):
                lost[tree] |= left
            elif going_left == ranks:
                lost[tree] |= right
        return int("".join(map(format, lost, self._formats)), 2)

    def best(self, lost: int) -> list[int]:
        """The digit of each tree's best leaf that is not lost."""
        digits = format(lost, f"0{len(self.values)}b")
        return [digits.index("0", start) for start in self.starts[:-1]]


class EnsembleScore:
    """The score of an ensemble whose inputs are each a number, or one shape of one quantity."""

    def __init__(self, ensemble: Ensemble, inputs: Sequence[Value]) -> None:
        self.ensemble, self.inputs = ensemble, inputs
        self.reads: dict[Quantity, Reads] = {}
        self._fixed: dict[int, int] = {}  # the rank of each input that is a number, as a set
        for read, value in enumerate(inputs):
            if isinstance(value, Form):
                ((quantity, shape),) = value.terms
                self.reads[quantity] = (*self.reads.get(quantity, ()), (read, shape))
            else:
                self._fixed[read] = 1 << ensemble.rank(read, value)
        self._lost_by = lru_cache(maxsize=256)(self._unreachable)

    def _unreachable(self, quantity: Quantity, span: Range) -> int:
        """The leaves that no value of a quantity in a span can reach."""
        ensemble, reads, everywhere = self.ensemble, self.reads[quantity], -1
        for (a, is_open), (b, _), inside in quantity.cells(span, [shape for _, shape in reads]):
            here = 0
            for read, shape in reads:
                low, high = sorted((shape.at(a, inside), shape.at(b, inside)))
                first = ensemble.rank(read, low, just_above=bool(is_open) and low != high)
                last = ensemble.rank(read, high)
                here |= ensemble.leaf_sets.unreachable(read, (2 << last) - (1 << first))
            everywhere &= here
        return everywhere

    def lost(self, box: Box) -> int:
        """The leaves that cannot be reached in a box."""
        fixed = starmap(self.ensemble.leaf_sets.unreachable, self._fixed.items())
        return reduce(or_, (*fixed, *(self._lost_by(q, box.range(q)) for q in self.reads)))

    def __call__(self, box: Box) -> tuple[Number, Number]:
        """Its range in a box. The better end is the score of each tree's best leaf that can be reached."""
        leaves = self.ensemble.leaf_sets
        best = self.ensemble.add(map(leaves.values.__getitem__, leaves.best(self.lost(box))))
        return (-INF, best) if self.ensemble.sign > 0 else (best, INF)

    def paid_bound(self, box: Box, power: Json, payments: Json, kept: Container[Quantity]) -> Value:
        """A tighter bound on sign * score in a box, as a form in the `kept` quantities.

        A tree may pay any amount that depends on one input. The sum of the trees is then at most each tree's
        best (leaf - the least that it pays there), plus all that the inputs are paid.
        """
        need(type(power) is int and 0 <= power <= MAX_POWER, "the unit of the payments is out of range")
        ensemble, parts = self.ensemble, list[Value]()
        outgoings, incomes = self._read_payments(payments)
        held = dict(self._fixed)
        for quantity, reads in self.reads.items():
            ranks, pieces = ensemble.pieces(quantity, reads, box.range(quantity))
            for place, (read, _) in enumerate(reads):
                held[read] = sum({1 << piece[place] for _, piece in pieces})
            paid = [incomes.pop(read) for read, _ in reads]
            if quantity in kept:
                parts.append(Form({(quantity, self._income(paid, ranks)): 1}))
            else:
                parts.append(max(sum(map(getitem, paid, piece)) for _, piece in pieces))
        need(not any(map(any, incomes.values())), "an input that cannot change is paid")
        parts += [self._most_kept(tree, held, paid, power) for tree, paid in outgoings.items()]
        start = ensemble.sign * Fraction(ensemble.intercept) + ensemble.rounding
        return (total(parts) * Fraction(1, 2**power) + start) * (1 / Fraction(ensemble.divisor))

    def _read_payments(self, payments: Json) -> tuple[dict[int, list[Any]], dict[int, list[int]]]:
        """What each tree pays, as (input, [(amount, ranks), the least first]); each input's income by rank.

        A payment is [tree, input, amount, rank, amount, ...]: each amount is paid from the rank before it on.
        """
        outgoings: dict[int, list[Any]] = {tree: [] for tree in range(len(self.ensemble.trees))}
        counts = [self.ensemble.rank(read, math.nan) + 1 for read in range(len(self.inputs))]
        rises = {read: [0] * (count + 1) for read, count in enumerate(counts)}  # of the income, at each rank
        for tree, read, *steps in payments:
            rise, amounts, edges = rises[read], [], [0, *steps[1::2], counts[read]]
            for amount, (first, stop) in zip(steps[::2], pairwise(edges), strict=True):
                need(type(amount) is int and first <= stop <= counts[read], "a payment is malformed")
                rise[first] += amount
                rise[stop] -= amount
                amounts.append((amount, (1 << stop) - (1 << first)))
            outgoings[tree].append((read, sorted(amounts)))
        return outgoings, {read: [*accumulate(rise)] for read, rise in rises.items()}

    @staticmethod
    def _income(paid: list[list[int]], ranks: Shape) -> Shape:
        return Shape(lambda _, inside: sum(map(getitem, paid, ranks(inside))), ranks.breaks)

    def _most_kept(self, tree: int, held: dict[int, int], paid: list[Any], power: int) -> int:
        """A tree's best leaf less its payments, in units of 2 ** -power, if each input has a rank `held`."""
        reads, value, left, right, _ = self.ensemble.trees[tree]
        left_ranks, sign = self.ensemble.left_ranks[tree], self.ensemble.sign

        def below(node: int) -> int:
            while (read := reads[node]) >= 0:
                ranks = held[read]
                going_left = ranks & left_ranks[node]
                if going_left and going_left != ranks:
                    held[read] = going_left
                    first = below(left[node])
                    held[read] = ranks ^ going_left
                    second = below(right[node])
                    held[read] = ranks
                    return max(first, second)
                node = left[node] if going_left else right[node]
            rest: int = math.ceil(math.ldexp(sign * value[node], power))
            for read, amounts in paid:
                for amount, ranks in amounts:
                    if ranks & held[read]:
                        rest -= amount
                        break
            return rest

        return below(0)


# ---- 5. Models --------------------------------------------------------------------------------------------

FUNCTIONS: dict[str, Callable[[Any], Any]] = {
    **{name: getattr(math, name) for name in ("log", "log1p", "log2", "log10", "sqrt", "exp")},
    "square": lambda x: x * x,
    "cube": lambda x: x * x * x,
}
POLES = {"log": 0, "log2": 0, "log10": 0, "log1p": -1}  # where a logarithm ends
AT_POLE = -1100  # stands for its limit there, and is below its value at any float
LARGEST_EXPONENT = 709.782712893384  # exp overflows beyond it
FUNCTION_BREAKS = -1, 0, exact(LARGEST_EXPONENT)  # where any of the functions turns or ends
NO_LIMIT = 1e300  # a stored cut-off that stands for "always" or "never"


def read_result(result: Json) -> Any:
    """None where the model rejects a value, and NaN where it passes a missing one on to the trees."""
    return None if result is None else math.nan if result == "missing" else exact(result)


def read_curve(item: Json) -> Shape:
    """offsets[i] + slopes[i] * function(x), where edges[i - 1] < x <= edges[i]."""
    edges, slopes = [*map(exact, item["edges"])], [*map(exact, item["slopes"])]
    offsets, function = [*map(read_result, item["offsets"])], item["function"]

    def at(x: Number, inside: Number) -> Any:
        piece = bisect_left(edges, inside)
        if offsets[piece] is None or not slopes[piece]:
            return offsets[piece]
        if function:
            try:
                FUNCTIONS[function](inside)
            except (ValueError, OverflowError):
                return None
            x = AT_POLE if x == POLES.get(function) else FUNCTIONS[function](x)
            x = exact(x) if isinstance(x, float) else x
        return offsets[piece] + slopes[piece] * x

    kind = Kind.STEP if not any(slopes) else Kind.CURVED if function else Kind.LINE
    return Shape(at, [*edges, *FUNCTION_BREAKS] if function else edges, kind)


def read_blurred(item: Json, pick: Callable[[list[Number]], Number]) -> Shape:
    """Bins whose edges were printed rounded. Near an edge, `pick` chooses among the bins that could apply."""
    offsets = [*map(read_result, item["offsets"])]
    printed = [float(f"{edge:.12g}") for edge in item["edges"]]
    lows, highs = (
        [exact(math.nextafter(round(edge + shift, 12), -INF)) for edge in printed]
        for shift in (-item["blur"], item["blur"])
    )

    def at(_: Number, inside: Number) -> Any:
        bins = offsets[bisect_left(highs, inside) : bisect_left(lows, inside) + 1]
        accepted = [offset for offset in bins if offset is not None]
        return pick(accepted) if accepted else None

    return Shape(at, lows + highs)


class Input:
    """One input of a model, as shapes of a feature. `accepted` is 1 where the model can score it, else 0."""

    def __init__(self, item: Json, feature: "Feature", pick: Callable[[list[Number]], Number]) -> None:
        if item["type"] == "levels":
            codes = {feature.encode(level): read_result(result) for level, result in item["values"].items()}
            shape = table({}, read_result(item["other"]))
        else:
            need(item["edges"] == sorted(item["edges"]), "problem: a curve's edges do not rise")
            codes = {exact(code): read_result(result) for code, result in item["codes"]}
            shape = read_blurred(item, pick) if item["blur"] else read_curve(item)
        breaks, codes = sorted({*shape.breaks, *codes}), {**codes, None: read_result(item["missing"])}

        def at(x: Number, inside: Number) -> Any:
            return codes[inside] if inside in codes else shape.at(x, inside)

        self.value = Shape(lambda x, inside: at(x, inside) or 0, breaks, shape.kind)
        self.accepted = Shape(lambda _, inside: int(at(inside, inside) is not None), breaks)
        #: (offset, slope), if it is one line that the model accepts everywhere.
        self.line = None if breaks or not self.accepted(0) else (self.value(0), self.value(1) - self.value(0))


class Cutoff(NamedTuple):
    """sign * (x - value) >= 0, or > 0 if strict."""

    sign: int
    value: float
    strict: bool


def probability(link: Json, score: float, nudges: Sequence[float] = (1, 1)) -> float:
    """The link in floats. `nudges` allow for the last bit of exp and erfc, in which libraries differ."""
    place = floats(link["precision"])

    def rounded(x: float) -> float:
        place[0] = x
        return place[0]

    def odds_against(x: float) -> float:
        return INF if -x > LARGEST_EXPONENT else math.exp(-x)

    value = rounded(link["scale"] * score + link["shift"])
    if link["kind"] == "logit":
        value = rounded(1 / rounded(1 + rounded(odds_against(value) * nudges[0])))
    elif link["kind"] == "probit":
        value = 0.5 * math.erfc(-value / math.sqrt(2)) * nudges[0]
    if link["platt"]:
        slope, offset = link["platt"]
        return 1 / (1 + odds_against(slope * value + offset) * nudges[1])
    for (x0, y0), (x1, y1) in pairwise(link["knots"]):
        if value < x1:
            return float((y1 - y0) / (x1 - x0) * (max(value, x0) - x0) + y0)
    return float(link["knots"][-1][1]) if link["knots"] else value


def read_condition(model: Json, condition: Sequence[str]) -> tuple[str, Cutoff]:
    """What the `approve` text says, as a cut-off on the "score" or on the "probability"."""
    quantity, operator, text = condition
    need((quantity == "class") == (operator in ("==", "!=")), f"problem: {quantity} cannot take {operator}")
    if quantity != "class":
        sign, strict = ORDERS[operator]
        return quantity, Cutoff(sign, float(text), strict)

    def meaning(label: str) -> str | float:
        label = {"true": "1", "false": "0"}.get(label.lower(), label)
        return float(label) if re.fullmatch(rf"\s*[-+]?{NUMBER}\s*", label) else label

    classes, named = model["classes"], meaning(text.strip("\"'"))
    first, second = map(meaning, classes["labels"])
    need(named in (first, second), "problem: the model has no such class")
    wants_second = (named == second) == (operator == "==")
    strict = classes["at_tie"] != wants_second  # `at_tie` says whether a tie gives the second class
    return classes["quantity"], Cutoff(1 if wants_second else -1, classes["cutoff"], strict)


def follows(stored: Cutoff, model: Json, quantity: str, stated: Cutoff) -> bool:
    """Whether a stored cut-off on the score means the stated one."""
    if quantity == "score":
        return stored == stated
    link, is_exact = model["link"], model["form"]["type"] != "trees"
    plain = {"scale": 1, "shift": 0, "knots": [], "platt": None, "precision": "float64"}
    if is_exact and link | plain == link and probability(link, 0) == stated.value:
        return stored == stated._replace(value=0)

    def verdicts(score: float) -> set[bool]:
        nudged = product((1, math.nextafter(1, 2), math.nextafter(1, 0)), repeat=2)
        slacks = (stated.sign * (probability(link, score, nudges) - stated.value) for nudges in nudged)
        return {slack > 0 if stated.strict else slack >= 0 for slack in slacks}

    # Otherwise it is the first float that the link approves.
    sign = stated.sign if probability(link, NO_LIMIT) >= probability(link, -NO_LIMIT) else -stated.sign
    first, before = stored.value, math.nextafter(stored.value, -sign * INF)
    return (
        (stored.sign, stored.strict) == (sign, False)
        and (sign * first == NO_LIMIT or True in verdicts(first))
        and (sign * before == -NO_LIMIT or False in verdicts(before))
    )


def check_cutoff(stored: Json, model: Json, condition: Sequence[str], margin: float) -> None:
    """A stored cut-off must be what the `approve` text says, made harder by a margin."""
    quantity, stated = read_condition(model, condition)
    if margin:
        stated = stated._replace(value=float(f"{stated.value + stated.sign * margin:.15g}"))
    fault = f"problem: the stored cut-off {stored} does not follow from the approve condition"
    need(follows(Cutoff(stored["sign"], stored["value"], stored["strict"]), model, quantity, stated), fault)


class Model:
    """A model, with the cut-off that an action must reach. `number` counts from 1."""

    def __init__(self, number: int, stored: Json, cutoff: Json, problem: "Problem") -> None:
        form, robust = stored["form"], problem.document["robust"]
        self.number, self.kind = number, form["type"]
        self.title = "score" if number == 1 else f"score {number}"
        self.sign, self.cutoff, self.strict = int(cutoff["sign"]), exact(cutoff["value"]), cutoff["strict"]
        need(stored["noise"] >= 0, "problem: the noise is negative")
        self.noise = 0 if self.kind == "trees" else exact(stored["noise"])
        self.intercept, self.relative = exact(form.get("intercept", 0)), exact(robust["relative"])
        self.worst_intercept = self.intercept - self.sign * exact(robust["intercept"])

        def inputs(pick: Any) -> list[Input]:
            by_merit = partial(pick, key=lambda term: self.sign * term - self.relative * abs(term))
            return [Input(item, problem.features[item["feature"]], by_merit) for item in stored["inputs"]]

        #: With blurred edges at their best (under True), and at their worst.
        self.inputs = {True: inputs(max), False: inputs(min)}
        self.features = [item["feature"] for item in stored["inputs"]]
        is_blurred = any(item.get("blur") for item in stored["inputs"])
        need(self.kind == "additive" or not is_blurred, "problem: only an additive model has blurred edges")
        if self.kind == "trees":
            self.ensemble = Ensemble(form, self.sign)
            is_curved = (item.value.kind is Kind.CURVED for item in self.inputs[True])
            need(not any(is_curved), "problem: a tree reads a curved input")
        elif self.kind != "additive":
            #: For each unit of a network, its weights and then its bias.
            self.layers = [
                [[*map(exact, unit)] for unit in zip(*layer["weights"], layer["biases"], strict=True)]
                for layer in form["layers"]
            ]


# ---- 6. The problem ---------------------------------------------------------------------------------------

CONDITION = re.compile(r"(score|probability|class)\s*(<=|>=|==|!=|<|>)\s*(.*)", re.DOTALL)
TOKEN = re.compile(rf"""({NUMBER})|([^\W\d]\w*)|`([^`]+)`|("[^"]*"|'[^']*')|([<>=!]=|[-+*/(),<>])|(\S)""")
COMPARISONS = {ast.LtE: "<=", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!=", ast.Lt: "<", ast.Gt: ">"}
NEGATIONS = {"<=": ">", "<": ">=", ">=": "<", ">": "<=", "==": "!=", "!=": "=="}
VIEWS = "final", "old", "action", "change", "changed"
PACES = {"max_increase_per_period": 1, "max_decrease_per_period": -1}
LIMITS = "max_increase", "max_decrease", *PACES
MEMBERS = "one_hot", "at_most_one", "thermometer", "features"

#: (operator, *parts), (view, feature), ("number", x) or ("level", text).
Expression = tuple[Any, ...]


@lru_cache(maxsize=CACHE_SIZE)
def parse(text: str | float) -> Expression:
    """A rule or an amount. Python's parser sees only its symbols, with a placeholder for each other token."""
    if not isinstance(text, str):
        return "number", exact(text)
    need(len(text) <= MAX_RULE, "problem: a rule is too long")
    atoms, source = dict[str, Expression](), []
    for place, (number, name, quoted, level, symbol, other) in enumerate(TOKEN.findall(text)):
        need(not other, f"problem: a rule holds {other!r}")
        source.append(symbol or f"a{place}")
        if number:
            atoms[source[-1]] = "number", exact(float(number))
        else:
            atoms[source[-1]] = ("level", level[1:-1]) if level else ("final", name or quoted)

    def read(node: ast.expr) -> Expression:
        match node:
            case ast.Name(placeholder):
                return atoms[placeholder]
            case ast.Compare(left, [operator], [right]):
                symbol, first, second = COMPARISONS[type(operator)], read(left), read(right)
                mirrored = symbol.translate(str.maketrans("<>", "><")), second, first
                return mirrored if first[0] == "level" else (symbol, first, second)
            case ast.Call(ast.Name(placeholder), arguments):
                function, parts = atoms[placeholder][1], [*map(read, arguments)]
                return (function, parts[0][1]) if function in VIEWS else (function, *parts)
            case ast.UnaryOp(operator, operand):
                return "-" if isinstance(operator, ast.USub) else "+", read(operand)
            case ast.BinOp(left, ast.Mult() | ast.Div() as operator, right):
                return "*" if isinstance(operator, ast.Mult) else "/", read(left), read(right)
        terms = []  # a loop, since a long sum would be too deep for recursion
        while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            terms.append(read(node.right) if isinstance(node.op, ast.Add) else ("-", read(node.right)))
            node = node.left
        need(terms, "problem: a rule cannot be read")
        return "+", read(node), *terms

    return read(ast.parse(" ".join(source), mode="eval").body)


def names_in(texts: Iterable[Json], *, is_amount: bool = False) -> list[str]:
    """The features that rules or amounts mention. An amount must not depend on the action."""
    found = [parse(text) for text in texts if text is not None]
    for expression in found:  # the list grows
        found += [part for part in expression if isinstance(part, tuple)]
    terms = [expression for expression in found if expression[0] in VIEWS]
    need(not is_amount or all(view == "old" for view, _ in terms), "problem: an amount needs old(...) values")
    return [name for _, name in terms]


def comparisons(rule: Json) -> list[str]:
    return [*rule.get("when", ()), rule["require"]] if "require" in rule else []


def members(rule: Json) -> list[str]:
    """The features of an encoding or of transitions."""
    return [name for key in MEMBERS for name in rule.get(key, ())]


def level_of(cell: Json) -> str:
    return cell if isinstance(cell, str) else repr(float(cell)).removesuffix(".0")


class Feature:
    """A column, a lever or a ratio. Text is held as the index of its level, and a missing value as None."""

    def __init__(self, name: str, entry: Json, levels: list[str] | None, special: Json) -> None:
        self.name, self.entry, self.levels, self.ratio = name, entry, levels, entry.get("ratio", ())
        self.codes = {level: code for code, level in enumerate(levels or ())}
        self.special = sorted(self.encode(code) for code in special if levels or not isinstance(code, str))
        self.can_act = "type" in entry and entry.get("actionable", True) and not entry.get("immutable")
        self.filled = self.encode(entry["when_missing"]["to"]) if "when_missing" in entry else None
        self.times = exact(entry.get("times", 1))
        self.effects: list[Json] = []  # those that it is the target of
        listed = [self.encode(value) for value in entry.get("values", ())]
        self.ranks = {x: rank for rank, x in enumerate(listed)} if entry.get("type") == "ordinal" else None
        self.low = exact(entry["min"]) if "min" in entry else -INF if listed else 0
        self.high = exact(entry["max"]) if "max" in entry else INF if listed else 1
        self.points: Any = tuple(sorted(listed)) or None
        if self.can_act and not listed:
            need(levels is None, f"problem: {name} holds text, but lists no levels to move to")
            if entry["type"] != "real" or "step" in entry:
                self.points = Grid(self.low, self.high, exact(entry.get("step", 1)))

    def encode(self, cell: Json) -> Number:
        """All levels that the problem does not name share one index, after the last."""
        if cell is None:
            return None
        return exact(float(cell)) if self.levels is None else self.codes.get(level_of(cell), len(self.codes))

    def rank(self, x: Number) -> Number:
        """Where a value stands for limits and costs: an ordinal's rank, or else the value itself."""
        if self.ranks is None:
            return x
        need(x in self.ranks, f"applicant: {self.name} holds none of its levels")
        return self.ranks[x]


class FeatureCost:
    """The cost of moving one feature: fixed_cost + weight * (what a table says, or else the distance)."""

    def __init__(self, feature: Feature, kind: str, statistic: Json) -> None:
        entry, costs = feature.entry, feature.entry.get("costs")
        fault = f"the cost of {feature.name} is a Python function, which a certificate cannot hold"
        need(not isinstance(costs, str), fault)
        xs, ys = statistic.get("values", []), statistic.get("percentiles", [])
        if isinstance(costs, list):
            kind, (xs, ys) = "l1", map(list, zip(*costs, strict=True))
        elif entry["type"] == "category" or (costs is not None and "cost" not in entry):
            kind = "count"
        else:
            kind = entry.get("cost", "l1" if "scale" in entry and kind != "l2" else kind)
        need(xs == sorted(xs) and ys == sorted(ys), f"problem: the cost curve of {feature.name} falls")
        self.rank, self.kind, self.xs, self.ys = feature.rank, kind, xs, ys
        self.scale = Fraction(exact(entry.get("scale", statistic.get("scale", 1))))
        self.fixed, weight = exact(entry.get("fixed_cost", 0)), entry.get("weight", 1)
        self.down, self.up = (exact(entry.get(key, weight)) for key in ("weight_decrease", "weight_increase"))
        self.position = lru_cache(maxsize=CACHE_SIZE)(self._position)

        def amounts(row: Json) -> dict[Number, Number]:
            return {feature.encode(to): exact(x) for to, x in row.items() if not isinstance(x, dict)}

        stated = costs if isinstance(costs, dict) else {}
        rows = {feature.encode(old): row for old, row in stated.items() if isinstance(row, dict)}
        #: The table's amounts by new value: from any value, and from the values that have their own row.
        self.amounts = amounts(stated)
        self.amounts_from = {old: self.amounts | amounts(row) for old, row in rows.items()}

    @cached_property
    def _breaks(self) -> list[Number]:
        return [*map(exact, self.xs)]

    def _position(self, x: Number) -> Number:
        """Its percentile, or its place on the cost curve, or else its rank."""
        return interpolate(self.xs, self.ys, self.rank(x)) if self.xs else self.rank(x)

    def distance(self, old: Number, new: Number) -> Number:
        if self.kind == "count":
            return 1
        start, end = self.position(old), self.position(new)
        if self.kind == "log_percentile":
            return exact(abs(math.log1p(Fraction(end - start, 1 - end)))) / self.scale
        size = abs(end - start) / self.scale
        return size * size if self.kind == "l2" else size

    def of(self, old: Number, new: Value) -> Value:
        """The cost of going from `old` to a number, or to a variable's form."""
        amounts = self.amounts_from.get(old, self.amounts)

        def at(x: Number, inside: Number) -> Number:
            if inside == old:
                return 0
            weight = self.up if self.rank(inside) > self.rank(old) else self.down
            return self.fixed + weight * (amounts[inside] if inside in amounts else self.distance(old, x))

        if not isinstance(new, Form):
            return at(new, new)
        ((variable, _),), breaks = new.terms, list(self._breaks)
        for x in old, *amounts:
            insort(breaks, x)
        kind = Kind.CURVED if self.kind in ("l2", "log_percentile") else Kind.LINE
        return Form({(variable, Shape(lru_cache(maxsize=256)(at), breaks, kind)): 1})


@dataclass(eq=False)
class Group:
    """Features that rules, effects, limits or ratios tie together, with their rules and model inputs."""

    names: list[str]
    columns: slice = field(init=False)  # where it stands in `Problem.columns`
    rules: dict[str, Json] = field(default_factory=dict)
    reads: list[tuple[Model, int]] = field(default_factory=list)


class Problem:
    """A stored problem, read."""

    def __init__(self, document: Json) -> None:
        need(document["format"] == "flipsets-problem", "problem: not a stored problem")
        need(document["version"] == 1, "problem: its format is from a later release; upgrade Flipsets")
        text = json.dumps(document, sort_keys=True, separators=(",", ":"), allow_nan=False)
        self.document, self.hash = document, hashlib.sha256(text.encode()).hexdigest()
        robust, resolved = document["robust"], document["resolved"]
        self.radii = {name: exact(radius) for name, radius in robust["coefficients"].items()}

        matches = [(text, CONDITION.fullmatch(text.strip())) for text in document["approve"]]
        (condition,) = (match.groups() for _, match in matches if match)
        others = (text for text, match in matches if not match)
        self.knock_outs = {f"knock-out {k}": {"require": text} for k, text in enumerate(others, 1)}
        self.rules = self.knock_outs | {f"rule {k}": rule for k, rule in enumerate(document["rules"], 1)}

        self.entries, self.effects = dict(document["features"]), list(document["effects"])
        self.is_structural = {"additive": False, "structural": True}[document["interventions"]]
        self.wait = document["time"] and document["time"]["name"]
        if document["time"]:
            self._add_waiting(document["time"])
        stored_models = [document["model"], *robust["models"]]
        ties = self._ties()
        self._find_features(stored_models, ties)

        check_cutoff(resolved["cutoff"], document["model"], condition, 0)
        self.models = []
        for number, (stored, cutoff) in enumerate(zip(stored_models, resolved["targets"], strict=True), 1):
            check_cutoff(cutoff, stored, condition, robust["threshold"])
            self.models.append(Model(number, stored, cutoff, self))
        self._find_groups(ties)
        self.cost = cache(self._cost)

    def _add_waiting(self, time: Json) -> None:
        """Waiting is a lever, and a drift is an effect of it."""
        for name, entry in self.entries.items():
            if "drift" in entry:
                self.effects.append({"source": self.wait, "target": name, "per_unit": entry["drift"]})
        lever = {"type": "integer", "start": 0, "max": time["horizon"], "cost": "l1", "weight": time["cost"]}
        self.entries[self.wait] = lever

    def _ties(self) -> list[list[str]]:
        """The features that each rule mentions, and then those of each effect and of each entry."""
        ties = [names_in(comparisons(rule)) + members(rule) for rule in self.rules.values()]
        for effect in self.effects:
            rate = names_in([effect.get("per_unit")], is_amount=True)
            ties.append([effect["source"], effect["target"], *rate])
        for name, entry in self.entries.items():
            waits = [self.wait] if entry.keys() & PACES else []
            limits = names_in(map(entry.get, LIMITS), is_amount=True)
            ties.append([name, *entry.get("ratio", ()), *waits, *limits])
        return ties

    def _find_features(self, stored_models: Json, ties: list[list[str]]) -> None:
        items = defaultdict(list)  # the stored inputs that read each feature
        for item in (item for model in stored_models for item in model["inputs"]):
            items[item["feature"]].append(item)
        tested = defaultdict(list)  # the levels that rules compare it with
        for _, left, right in (parse(text) for rule in self.rules.values() for text in comparisons(rule)):
            if right[0] == "level":
                tested[left[1]].append(right[1])
        names = dict.fromkeys([*items, *self.entries, *(name for tie in ties for name in tie)])
        self.features = {name: self._feature(name, items[name], tested[name]) for name in names}
        for effect in self.effects:
            self.features[effect["target"]].effects.append(effect)
        for _ in range(MAX_RATIOS + 1):
            names = dict.fromkeys(part for name in names for part in self.features[name].ratio)
        need(not names, f"problem: ratios are nested more than {MAX_RATIOS} deep")

    def _feature(self, name: str, items: list[Json], tested: list[str]) -> Feature:
        """A feature holds text if its values, a model or only a rule say so. Its levels start with `values`."""
        entry = self.entries.get(name, {})
        special = [] if "start" in entry else entry.get("special", self.document["special"])
        values = entry.get("values", [])
        tables = [item["values"] for item in items if item["type"] == "levels"]
        if not (tables or any(isinstance(x, str) for x in values) or (tested and not items and not values)):
            return Feature(name, entry, None, special)
        levels = [*values, *(level for each in tables for level in each), *tested, *special]
        levels += [entry["when_missing"]["to"]] if "when_missing" in entry else []
        levels += [x for effect in self.effects for x in effect.get("table", ())]  # spare ones do no harm
        for rule in self.rules.values():
            levels += [x for move in rule.get("transitions", ()) for x in (*move["from"], *move["to"])]
        return Feature(name, entry, [*dict.fromkeys(map(level_of, levels))], special)

    def _find_groups(self, ties: list[list[str]]) -> None:
        self.group_of = {name: Group([name]) for name in self.features}
        for pair in (pair for tie in ties for pair in pairwise(tie)):
            group, other = map(self.group_of.__getitem__, pair)
            if other is not group:
                group.names += other.names
                self.group_of |= dict.fromkeys(other.names, group)
        constant = Group([])  # for rules that mention no feature
        self.groups = [*dict.fromkeys(self.group_of.values()), constant]
        self.columns: list[str] = []  # the features that the applicant gives
        for group in self.groups:
            first = len(self.columns)
            self.columns += [x for x in group.names if not self.features[x].entry.keys() & {"ratio", "start"}]
            group.columns = slice(first, len(self.columns))
        for (title, rule), tie in zip(self.rules.items(), ties, strict=False):
            (self.group_of[tie[0]] if tie else constant).rules[title] = rule
        for model in self.models:
            for read, name in enumerate(model.features):
                self.group_of[name].reads.append((model, read))

    def _cost(self, name: str) -> FeatureCost:
        statistic = self.document["resolved"]["statistics"].get(name, {})
        return FeatureCost(self.features[name], self.document["cost"]["type"], statistic)


# ---- 7. Requirements --------------------------------------------------------------------------------------

Moves = tuple[tuple[str, Number], ...]  # an action: features with their new own values


class Product(NamedTuple):
    """x * y == xy. It defines a ratio or a structural effect."""

    x: Quantity
    y: Quantity
    xy: Value


class System:
    """Quantities and requirements, by name. A requirement that holds whatever is done is left out."""

    def __init__(self) -> None:
        self.quantities: dict[str, Quantity] = {}
        self.requirements: dict[str, Alternatives] = {}
        self.products: dict[str, Product] = {}

    def require(self, name: str, alternatives: Alternatives) -> None:
        if [] not in (left := settled(alternatives)):
            self.requirements[name] = left

    def add(self, quantity: Quantity) -> Quantity:
        while quantity.name in self.quantities:
            quantity.name += "'"
        self.quantities[quantity.name] = quantity
        return quantity

    def define(self, name: str, value: Value, window: Range = EVERYTHING) -> Quantity:
        """A new quantity that equals a value."""
        quantity = self.add(Quantity(name, window, derive=lambda box: box.extent(value)))
        self.require(f"definition of {quantity.name}", compare(quantity.form - value, "=="))
        return quantity

    def apply(self, shape: Shape, value: Value, name: str) -> Value:
        """shape(value). It stays a function of the same quantity where it can, and else `name` is defined."""
        if not isinstance(value, Form):
            return shape(value)
        (((quantity, inner), c), *others), k = value.terms.items(), value.constant
        if others or not (inner is LINEAR or inner.kind is Kind.STEP):
            quantity, outer = self.define(name, value), shape
        elif inner is not LINEAR:
            outer = Shape(lambda _, inside: shape(c * inner(inside) + k), inner.breaks)
        elif (c, k) != (1, 0):
            breaks = sorted(Fraction(x - k, c) for x in shape.breaks)
            outer = Shape(lambda x, inside: shape.at(c * x + k, c * inside + k), breaks, shape.kind)
        else:
            outer = shape
        return Form({(quantity, outer): 1})


class GroupValues(System):
    """The values of one group's features, for an applicant whose `cells` are the group's columns.

    Given an `action`, each value is a number. Given None, there is a variable for each feature that can move,
    and the same code gives forms. So an action is replayed by the very rows that a proof refutes.
    """

    def __init__(self, problem: Problem, group: Group, cells: Json, action: Moves | None) -> None:
        super().__init__()
        self.problem, self.features, self.group, self.cells = problem, problem.features, group, cells
        given = zip(problem.columns[group.columns], cells, strict=True)
        self.old = {name: self.features[name].encode(cell) for name, cell in given}
        for name in group.names:
            if "start" in (entry := self.features[name].entry):
                self.old[name] = exact(entry["start"])
        #: Each usable value after the person's own action, and 1 for each feature that is acted on.
        self.own: dict[str, Value] = dict(self.old)
        self.changed: dict[str, Value] = dict.fromkeys(group.names, 0)
        self._finals: dict[str, Value] = {}
        if action is None:
            self._add_variables()
        else:
            self._act(action)
        self.variables = [*self.quantities.values()]

    def _add_variables(self) -> None:
        """For a value that is not usable, 1 fills it in and 0 leaves it."""
        for name in self.group.names:
            feature, usable = self.features[name], self.usable(name)
            if feature.can_act and (usable or feature.filled is not None):
                variable = self.add(self._variable(name) if usable else Quantity(name, points=(1,), today=0))
                self.own[name] = variable.form
                self.changed[name] = Form({(variable, table({variable.today: 0}, 1)): 1})

    def _act(self, action: Moves) -> None:
        for name, new in action:
            if new != self.old[name]:
                filled = self.features[name].filled
                allowed = self._variable(name).moves_to(new) if self.usable(name) else new == filled
                need(allowed, f"the move of {name} is not allowed")
                self.own[name], self.changed[name] = new, 1

    def _variable(self, name: str) -> Quantity:
        """The values that a usable feature can be moved to."""
        feature, old = self.features[name], self.old[name]
        entry, low, high, rank = feature.entry, feature.low, feature.high, feature.rank(old)
        if "max_decrease" in entry:
            low = max(low, rank - self.limit(entry["max_decrease"]))
        if "max_increase" in entry:
            high = min(high, rank + self.limit(entry["max_increase"]))
        low = max(low, rank) if entry.get("direction") == "increase" else low
        high = min(high, rank) if entry.get("direction") == "decrease" else high
        if feature.ranks is None:
            return Quantity(name, ((low, 0), (high, 0)), feature.points, old, feature.special)
        points = tuple(x for x in feature.points if low <= feature.ranks[x] <= high)
        return Quantity(name, EVERYTHING, points, old, feature.special)

    @cached_property
    def root(self) -> Box:
        """Every value that the variables can take."""
        return Box({variable: variable.hull(EVERYTHING) for variable in self.variables}, {})

    def usable(self, name: str) -> bool:
        """Whether today's value is neither missing nor a special code."""
        feature = self.features[name]
        if feature.ratio:
            return all(map(self.usable, feature.ratio))
        return self.old[name] is not None and self.old[name] not in feature.special

    def today(self, name: str) -> Number:
        feature = self.features[name]
        if not feature.ratio:
            return self.old[name]
        above, below = map(self.today, feature.ratio)
        if not below:
            raise Missing(f"applicant: {name} divides by zero")
        return Fraction(feature.times * above, below)

    def final(self, name: str) -> Value:
        """The value after actions and effects, for a feature that is usable."""
        feature = self.features[name]
        if not (feature.ratio or feature.effects):
            return self.own[name]
        if name not in self._finals:
            self._finals[name] = self._ratio(feature) if feature.ratio else self._with_effects(feature)
        return self._finals[name]

    def _ratio(self, feature: Feature) -> Value:
        name, (above, below) = feature.name, map(self.final, feature.ratio)
        above = feature.times * above
        self.require(f"divisor of {name}", compare(below, ">"))
        if not isinstance(below, Form):
            return below and above * Fraction(1, below)  # at 0 the requirement fails, whatever the value
        divisor = self.define(f"divisor({name})", below, ((0, 1), EVERYTHING[1]))

        def derive(box: Box) -> tuple[Number, Number]:
            (least, most), ((small, _), (large, _)) = box.extent(above), box.range(divisor)
            if INF in (-least, most, large):
                return -INF, INF
            low = Fraction(least, large) if least >= 0 else Fraction(least, small) if small else -INF
            high = Fraction(most, large) if most <= 0 else Fraction(most, small) if small else INF
            return low, high

        quotient = self.add(Quantity(f"final({name})", derive=derive))
        self.products[f"product for {quotient.name}"] = Product(quotient, divisor, above)
        return quotient.form

    def _with_effects(self, feature: Feature) -> Value:
        """Effects add to the own value. Under structural interventions, one that is acted on receives none."""
        name, added = feature.name, total(map(self._effect, feature.effects))
        untouched = 1 - self.changed[name] if self.problem.is_structural else 1
        if not (isinstance(untouched, Form) and isinstance(added, Form)):
            return self.own[name] + untouched * added
        x, y = self.define(f"untouched({name})", untouched), self.define(f"effects({name})", added)

        def derive(box: Box) -> tuple[Number, Number]:
            corners = [a * b if a else 0 for a, _ in box.range(x) for b, _ in box.range(y)]
            return min(corners), max(corners)

        received = self.add(Quantity(f"received({name})", derive=derive))
        self.products[f"product for {received.name}"] = Product(x, y, received.form)
        return self.own[name] + received.form

    def _effect(self, effect: Json) -> Value:
        source = effect["source"]
        if not self.usable(source):
            return 0
        value, before = self.final(source), self.today(source)
        if "per_unit" in effect:
            with if_missing(effect):
                return self.value(parse(effect["per_unit"])) * (value - before)
            return 0
        if "curve" in effect:
            xs, ys = map(list, zip(*effect["curve"], strict=True))
            need(xs == sorted(xs), "problem: the points of an effect's curve are out of order")
            shape = Shape(lambda x, _: interpolate(xs, ys, x), [*map(exact, xs)], Kind.LINE)
        else:
            shape = table({self.features[source].encode(x): exact(y) for x, y in effect["table"].items()})
        if effect.get("of") == "change":
            value, before = value - before, 0
        return self.apply(shape, value, f"cause({source})") - shape(before)

    def through(self, shape: Shape, name: str) -> Value:
        """A shape of a feature's final value, which may be missing or a special code."""
        if self.usable(name):
            return self.apply(shape, self.final(name), f"final({name})")
        left, filled = shape(self.old.get(name)), shape(self.features[name].filled)
        return self.apply(table({0: left}, filled), self.changed[name], name)

    def view(self, view: str, name: str) -> Value:
        """A term of a rule, such as change(name)."""
        feature = self.features[name]
        if view == "changed":
            return self.changed[name]
        if not self.usable(name):
            if view in ("final", "old") or feature.ratio or feature.filled is not None:
                raise Missing(f"applicant: a rule or a limit needs {name}, which is missing")
            return 0
        if view == "action":
            return 0 if feature.ratio else self.own[name] - self.old[name]
        if view == "change":
            return self.final(name) - self.today(name)
        return self.today(name) if view == "old" else self.final(name)

    def value(self, expression: Expression) -> Value:
        if (operator := expression[0]) == "number":
            return expression[1]
        if operator in VIEWS:
            return self.view(*expression)
        parts = [*map(self.value, expression[1:])]
        if operator in ("+", "-"):
            return total(parts) if operator == "+" else -1 * parts[0]
        if operator == "/" and parts[1] == 0:
            raise Missing("applicant: a rule or a limit divides by zero")
        if operator in ("*", "/"):
            return parts[0] * (parts[1] if operator == "*" else Fraction(1, parts[1]))
        return {"min": min, "max": max, "abs": abs}[operator](*parts)  # type: ignore[operator]

    def limit(self, amount: Json) -> Number:
        """How far a feature may move. A limit that works out negative allows no move."""
        return max(self.value(parse(amount)), 0)

    def gap(self, comparison: str) -> tuple[Value, str]:
        """A comparison as `gap OPERATOR 0`."""
        operator, left, right = parse(comparison)
        value = self.value(left)
        if right[0] != "level":
            return value - self.value(right), operator
        feature = self.features[left[1]]
        if feature.levels is None or operator not in ("==", "!="):
            return value - feature.encode(right[1]), operator
        is_level = self.apply(table({feature.encode(right[1]): 1}), value, f"level({feature.name})")
        return (is_level - 1, ">=") if operator == "==" else (is_level, "<=")


def if_missing(stated: Json) -> AbstractContextManager[None]:
    """A context in which a rule or an effect that needs a missing value is skipped, if it says so."""
    return suppress(Missing) if stated.get("if_missing") == "skip" else nullcontext()


class GroupSystem(GroupValues):
    """One group's requirements, its inputs to each model, and its share of each additive model's score.

    `best_case` puts blurred edges where they help most; otherwise they are where they help least.
    """

    def __init__(self, problem: Problem, group: Group, cells: Json, action: Moves | None, best_case: bool):
        super().__init__(problem, group, cells, action)
        self.best_case = best_case
        for name in group.names:
            if self.usable(name):
                self._require_limits(self.features[name])
        for title, rule in group.rules.items():
            with if_missing(rule):
                if "require" in rule:
                    self.require(title, self._comparison(rule))
                else:
                    self.require(title, (self._transitions if "features" in rule else self._encoding)(rule))
        self.inputs: dict[tuple[Model, int], Value] = {}
        terms: dict[Model, list[Value]] = {model: [] for model in problem.models}
        for model, read in group.reads:
            self.inputs[model, read] = value = self._input(model, read)
            if model.kind == "additive":
                terms[model].append(value)
                if model.relative:
                    size = self.apply(ABSOLUTE, value, f"term({model.features[read]})")
                    terms[model].append(-model.sign * model.relative * size)
        for name in filter(problem.radii.__contains__, group.names):
            doubt = problem.radii[name] * self.through(ABSOLUTE, name)
            for model in problem.models:
                terms[model].append(-model.sign * doubt)
        #: In the worst case that `robust` allows.
        self.shares = {model: total(each) for model, each in terms.items()}

    def _require_limits(self, feature: Feature) -> None:
        """What a feature's entry requires of its final value and of its pace."""
        name, entry = feature.name, feature.entry
        final = self.final(name)  # which also requires a ratio's divisor to be positive
        if "domain" in entry:
            (low, high), old = map(exact, entry["domain"]), self.today(name)
            self.require(f"domain of {name}", [[Row(final - min(low, old)), Row(max(high, old) - final)]])
        for key, way in PACES.items():
            if key in entry and feature.can_act:
                own = self.own[name]
                rank = own if feature.ranks is None else self.apply(table(feature.ranks), own, name)
                move, periods = way * (rank - feature.rank(self.old[name])), self.own[self.problem.wait]
                self.require(f"{name}.{key}", [[Row(self.limit(entry[key]) * periods - move)]])

    def _comparison(self, rule: Json) -> Alternatives:
        """`require` holds, or one of `when` fails, or it is broken today and may stay so, but no further."""
        (gap, operator), conditions = self.gap(rule["require"]), rule.get("when", ())
        alternatives = compare(gap, operator)
        for other, how in map(self.gap, conditions):
            alternatives += compare(other, NEGATIONS[how])
        if rule.get("if_broken") != "no_worse":
            return alternatives
        today = GroupValues(self.problem, self.group, self.cells, action=())
        before, _ = today.gap(rule["require"])
        if not all(holds(compare(*today.gap(text))) for text in conditions):
            return alternatives
        if operator == "!=":
            return alternatives if before else [[]]
        if operator == "==":
            return [*alternatives, [Row(abs(before) - gap), Row(abs(before) + gap)]]
        return alternatives + compare(gap - before, operator[0] + "=")

    def _transitions(self, rule: Json) -> Alternatives:
        """No feature is acted on, or their own values make one of the listed moves."""
        olds = {name: self.view("old", name) for name in rule["features"]}
        alternatives = compare(total(self.changed[name] for name in olds), "<=")

        def encode(cells: Json) -> dict[str, Number]:
            return {name: self.features[name].encode(x) for name, x in zip(olds, cells, strict=True)}

        for move in rule["transitions"]:
            if encode(move["from"]) == olds:
                gaps = (olds[name] + self.view("action", name) - x for name, x in encode(move["to"]).items())
                alternatives.append([row for gap in gaps for row in compare(gap, "==")[0]])
        return alternatives

    def _encoding(self, rule: Json) -> Alternatives:
        """A one-hot, at-most-one or thermometer encoding. Effects must also keep its members from 0 to 1."""
        finals = {name: self.view("final", name) for name in members(rule)}
        if "thermometer" in rule:
            rows = [Row(lower - higher) for lower, higher in pairwise(finals.values())]
        else:
            (rows,) = compare(total(finals.values()) - 1, "==" if "one_hot" in rule else "<=")
        for name, final in finals.items():
            rows += [Row(final), Row(1 - final)] if self.features[name].effects else []
        return [rows]

    def _input(self, model: Model, read: int) -> Value:
        """An input's value, which the model must accept. A tree's input is one shape of one quantity."""
        item, name = model.inputs[self.best_case][read], model.features[read]
        if item.line and self.usable(name):
            if model.kind == "trees":
                return self.through(item.value, name)
            offset, slope = item.line
            return slope * self.final(name) + offset if offset else slope * self.final(name)
        value, accepted = self.through(item.value, name), self.through(item.accepted, name)
        if accepted != 1 and self.root.extent(accepted)[0] < 1:
            self.require(f"model {model.number} accepts {name} as input {read + 1}", [[Row(accepted - 1)]])
        return value

    @cached_property
    def sizes(self) -> dict[Model, Number]:
        """For each model with noise, the most that the absolute values of these inputs add up to."""
        sizes = dict.fromkeys(self.problem.models, 0)
        for (model, _), value in self.inputs.items():
            if model.noise:
                sizes[model] += max(map(abs, self.root.extent(value)))
        need(INF not in sizes.values(), "an input of the model is unbounded, and so is its rounding noise")
        return sizes

    @cached_property
    def costs(self) -> dict[str, Value]:
        """The cost of each feature that is acted on, or can be."""

        def cost(name: str) -> Value:
            if self.usable(name):
                return self.problem.cost(name).of(self.old[name], self.own[name])
            return exact(self.features[name].entry["when_missing"]["cost"]) * self.changed[name]

        return {name: cost(name) for name, changed in self.changed.items() if changed}

    @cached_property
    def best(self) -> "GroupSystem | None":
        """The group after the allowed action that is best for the first model. None if none is allowed.

        If nothing ties the variables together, or they have too many joint moves, it is this system itself.
        """
        if not all(self.requirements.values()):
            return None
        if not self.requirements or math.prod(map(self._count_values, self.variables)) > MAX_LISTED:
            return self
        model, actions = self.problem.models[0], product(*map(self._list_moves, self.variables))
        outcomes = (GroupSystem(self.problem, self.group, self.cells, x, self.best_case) for x in actions)
        allowed = (outcome for outcome in outcomes if not outcome.requirements)
        return max(allowed, key=lambda outcome: model.sign * outcome.shares[model], default=None)

    @staticmethod
    def _count_values(variable: Quantity) -> int:
        if variable.points is None:
            return MAX_LISTED + 1
        return len(variable.indices(*variable.window)) + (not variable.moves_to(variable.today))

    def _list_moves(self, variable: Quantity) -> list[tuple[str, Number]]:
        name = variable.name
        targets = variable.values if self.usable(name) else [self.features[name].filled]
        return [(name, x) for x in dict.fromkeys([self.old[name], *targets])]

    @cached_property
    def best_share(self) -> Number:
        """A bound on the group's share of the first model's score. None if no action is allowed."""
        model = self.problem.models[0]
        return self.best and model.sign * self.best.root.peak(model.sign * self.best.shares[model])[0]


def approval(model: Model, score: Value, parts: list[GroupSystem]) -> Row:
    """A score within the library's rounding noise of the cut-off counts as approved."""
    gap = score - model.cutoff if model.sign > 0 else model.cutoff - score
    if model.noise:
        gap += model.noise * total([1, abs(model.intercept), *[part.sizes[model] for part in parts]])
    return Row(gap, model.strict)


class FullSystem(System):
    """All the groups of one applicant, with the requirements that span them."""

    def __init__(self, problem: Problem, parts: list[GroupSystem]) -> None:
        super().__init__()
        self.problem, self.parts = problem, parts
        for part in parts:
            if part.quantities or part.requirements:
                need(not self.quantities.keys() & part.quantities, "problem: two quantities have one name")
                self.quantities |= part.quantities
                self.requirements |= part.requirements
                self.products |= part.products
        if (most := problem.document["max_changes"]) is not None:
            count = total(x for name, x in self.changed.items() if name != problem.wait)
            self.require("max_changes", [[Row(exact(most) - count)]])
        self.scores = [self._score(model) for model in problem.models]
        for model, score in zip(problem.models, self.scores, strict=True):
            self.require(model.title, [[approval(model, score, parts)]])

    @cached_property
    def changed(self) -> dict[str, Value]:
        return {name: x for part in self.parts for name, x in part.changed.items()}

    def _score(self, model: Model) -> Value:
        if model.kind == "additive":
            return total([model.worst_intercept, *[part.shares[model] for part in self.parts]])
        inputs = {key: value for part in self.parts for key, value in part.inputs.items()}
        units = [inputs[model, read] for read in range(len(model.features))]
        if model.kind == "trees":
            if not any(isinstance(unit, Form) for unit in units):
                return model.ensemble.add(model.ensemble.leaves(units))
            bound = EnsembleScore(model.ensemble, units)
            return self.add(Quantity(f"trees({model.number})", derive=bound)).form
        for depth, layer in enumerate(model.layers):
            if depth:
                place = f"{model.number}, {depth}"
                units = [self.apply(RELU, x, f"unit({place}, {k})") for k, x in enumerate(units, 1)]
            units = [total(w * x for w, x in zip(weights, [*units, 1], strict=True)) for weights in layer]
        (score,) = units
        return score

    def costs(self) -> dict[str, Value]:
        """The cost, or under max_percentile each term that may be the largest."""
        each = {f"cost of {name}": cost for part in self.parts for name, cost in part.costs.items()}
        if self.problem.document["cost"]["type"] == "max_percentile":
            return {"cost": 0, **each}
        return {"cost": total(each.values())}

    def cut(self, kind: str, earlier: "FullSystem") -> Alternatives:
        """What a no-good cut requires after an earlier item."""
        same = [x for name, x in self.changed.items() if earlier.changed[name]]
        differences = [1 - x for x in same]  # one of its features is left alone,
        if kind == "disjoint":
            return compare(total(same), "<=")
        need(kind in ("minimal", "subsets", "actions"), f"cuts: {kind!r} is unknown")
        if kind != "minimal":  # or another one is acted on,
            differences += [x for name, x in self.changed.items() if not earlier.changed[name]]
        if kind == "actions":  # or one moves elsewhere
            for part, other in zip(self.parts, earlier.parts, strict=True):
                for name in filter(part.usable, filter(other.changed.get, other.changed)):
                    differences.append(part.apply(table({other.own[name]: 0}, 1), part.own[name], name))
        return compare(total(differences) - 1, ">=")


# ---- 8. Proofs --------------------------------------------------------------------------------------------


def named_rows(name: str, rows: list[Row]) -> dict[str, Row]:
    return {name: rows[0]} if len(rows) == 1 else {f"{name}#{k}": row for k, row in enumerate(rows, 1)}


def first_case(system: FullSystem) -> Box:
    """Every allowed value, and the rows of each requirement that has one alternative."""
    box = Box({variable: span for part in system.parts for variable, span in part.root.limits.items()}, {})
    for name, alternatives in system.requirements.items():
        if len(alternatives) == 1:
            box.rows |= named_rows(name, alternatives[0])
    return box


def envelope(system: System, box: Box, name: str) -> dict[str, Row]:
    """McCormick's rows for a product: (x - a)(y - b) >= 0 for two low or two high ends, and else <= 0."""
    (x, y, xy), rows = system.products[name], {}
    for k, ((a, a_is_open), (b, b_is_open)) in enumerate(product(box.range(x), box.range(y)), 1):
        if INF not in (abs(a), abs(b)):
            form = total([xy, -a * y.form, -b * x.form, a * b])
            rows[f"{name}#{k}"] = Row(form if k in (1, 4) else -1 * form, bool(a_is_open and b_is_open))
    return rows


def sum_of_rows(system: System, box: Box, multipliers: dict[str, Number], payments: Json) -> Row:
    """A row that holds wherever the case's rows do. Payments add one that bounds an ensemble's score."""
    forms, strict = [], False
    for name, multiplier in multipliers.items():
        source = name.rpartition("#")[0]
        rows = envelope(system, box, source) if source in system.products else box.rows
        need(name in rows, f"no row {name!r} is known to hold here")
        need(multiplier > 0, f"the multiplier of {name!r} is not positive")
        forms.append(multiplier * rows[name].form)
        strict = strict or rows[name].strict
    if payments is not None:
        score = system.quantities[payments["on"]]
        if not isinstance(score.derive, EnsembleScore):
            raise Rejected(f"{score.name} is not the score of an ensemble")
        kept = {quantity for form in forms for quantity, _ in form.terms}
        bound = score.derive.paid_bound(box, payments["power"], payments["paid"], kept)
        forms.append(bound - score.derive.ensemble.sign * score.form)
    return Row(total(forms), strict)


def closes(system: System, box: Box, multipliers: dict[str, Number], payments: Json = None) -> bool:
    """Whether a sum of rows fails all over a case, or a quantity has no value in it."""
    try:
        if not multipliers:
            for quantity in system.quantities.values():
                box.range(quantity)
        return box.refutes(sum_of_rows(system, box, multipliers, payments))
    except Empty:
        return True


def branches(system: System, box: Box, step: Json) -> list[Box]:
    """The cases that a step leaves open. A side of a split that holds no value is left out."""
    match step:
        case ["sum", multipliers, *payments]:
            closed = closes(system, box, {name: rational(x) for name, x in multipliers.items()}, *payments)
            need(closed, "the sum of rows is not negative all over this case")
            return []
        case ["cases", name]:
            need(name in system.requirements, f"there is no open requirement {name!r}")
            return [Box(box.limits, box.rows | named_rows(name, rows)) for rows in system.requirements[name]]
        case ["<=" | "<" as operator, name, at]:
            need(name in system.quantities, f"there is no quantity {name!r}")
            at, side, cases = rational(at), 0 if operator == "<=" else -1, []
            for span in (EVERYTHING[0], (at, side)), ((at, side + 1), EVERYTHING[1]):
                with suppress(Empty):
                    cases.append(box.narrow(system.quantities[name], span))
            return cases
    raise Rejected("malformed (there is no such step)")


def check_proof(system: FullSystem, steps: Json) -> None:
    """The steps list a tree of cases in preorder. Every case must be closed."""
    need(len(steps) <= MAX_STEPS, f"proof: it has more than {MAX_STEPS:,} steps")
    pending = [first_case(system)]
    for number, step in enumerate(steps, 1):
        with checking(f"proof step {number}"):
            need(pending, "every case is closed already")
            pending += reversed(branches(system, pending.pop(), step))
    need(not pending, f"proof: {len(pending)} case(s) are still open after the last step")


def best_score(model: Model, parts: list[GroupSystem]) -> Number:
    """A bound on an additive model's score: the sum of each group's best. None if no action is allowed."""
    need(model.kind == "additive", "the model is not additive")
    shares = [part.best_share for part in parts]
    if any(share is None for share in shares):
        return None
    need(float not in map(type, shares), "the score is unbounded")
    return total([model.worst_intercept, *shares])


# ---- 9. Claims --------------------------------------------------------------------------------------------


class Checker:
    """Checks claims about one stored problem. Each `check_` method raises `Rejected` unless its claim holds."""

    def __init__(self, document: Json) -> None:
        self.problem = Problem(document)
        self._part = lru_cache(maxsize=CACHE_SIZE)(partial(GroupSystem, self.problem))

    def parts(self, applicant: Json, action: Json, best_case: bool) -> list[GroupSystem]:
        """Each group after an action, or with variables if that is None. Applicants often share a group's values."""
        problem, unmoved = self.problem, None if action is None else ()
        moves: dict[Group, Moves] = {}
        for name, cell in (action or {}).items():
            need(name in problem.features and problem.features[name].can_act, f"{name} cannot be acted on")
            feature, group = problem.features[name], problem.group_of[name]
            is_value = cell is not None and (feature.levels is None or level_of(cell) in feature.codes)
            need(is_value, f"the move of {name} is not allowed")
            moves[group] = (*moves.get(group, ()), (name, feature.encode(cell)))
        cells = tuple(map(applicant.__getitem__, problem.columns))
        return [self._part(g, cells[g.columns], moves.get(g, unmoved), best_case) for g in problem.groups]

    def check_action(self, applicant: Json, action: Json) -> FullSystem:
        """The action is allowed and approved, with blurred edges at their worst."""
        after = FullSystem(self.problem, self.parts(applicant, dict(action), best_case=False))
        for name in after.requirements:
            raise Rejected(f"{name} is not met")
        return after

    def system(self, record: Json) -> FullSystem:
        """The requirements that a claim says no action meets. Its items are checked on the way."""
        claim, applicant = record["claim"], record["applicant"]
        need(claim in ("infeasible", "cheapest", "complete"), f"claim: {claim!r} is unknown")
        system = FullSystem(self.problem, self.parts(applicant, None, best_case=claim == "infeasible"))
        items: list[FullSystem] = []
        for number, action in enumerate([] if claim == "infeasible" else record["items"], 1):
            with checking(f"item {number}"):
                item = self.check_action(applicant, action)
                for earlier in items:
                    need(holds(item.cut(record["cuts"], earlier)), "an earlier item's cut forbids it")
                items.append(item)
        if claim == "cheapest":
            cost = max(items.pop().costs().values())
            need(abs(exact(record["cost"]) - cost) <= TOLERANCE * cost, f"cost: the item costs {float(cost)}")
            for name, value in system.costs().items():
                system.require(name, compare(cost * (1 - TOLERANCE) - value, ">"))
        for number, earlier in enumerate(items, 1):
            system.require(f"cut {number}", system.cut(record["cuts"], earlier))
        return system

    def summary(self, applicant: Json, action: Json, bound: Number = None) -> dict[str, Any]:
        """What `best` must say of an allowed action. `bound` is the `best_score`, if that is known already."""
        problem, model = self.problem, self.problem.models[0]
        after = FullSystem(problem, self.parts(applicant, dict(action), best_case=True))
        for name in after.requirements:
            is_decision = name in problem.knock_outs or any(name == each.title for each in problem.models)
            need(is_decision, f"{name} is not met")
        if bound is None:
            with suppress(Rejected):
                bound = best_score(model, self.parts(applicant, None, best_case=True))
        score = after.scores[0]
        proved = score == bound and after.requirements.keys().isdisjoint(problem.knock_outs)
        shortfall = max(model.sign * (model.cutoff - score), 0)
        return {"score": float(score), "shortfall": float(shortfall), "proved": proved}

    def check_record(self, record: Json) -> None:
        """A certificate's claim follows from its proof, and what it says of the best action is so."""
        fault = "version: the format is not one that this release reads; upgrade Flipsets"
        need(record["version"] == VERSION, fault)
        need(record["problem"] == self.problem.hash, "problem: the certificate is about another problem")
        applicant, model, bound = record["applicant"], self.problem.models[0], None
        if record["claim"] == "infeasible" and record["proof"] == [["best"]]:
            parts = self.parts(applicant, None, best_case=True)
            with checking("proof step 1"):
                bound = best_score(model, parts)
                if bound is not None and holds([[approval(model, bound, parts)]]):
                    raise Rejected(f"the best score, {float(bound)}, is not short")
        else:
            check_proof(self.system(record), record["proof"])
        if (best := record.get("best")) is not None:
            with checking("best"):
                found = self.summary(applicant, best["action"], bound)
                need(best == {"action": best["action"], **found}, f"the action gives {found}")


def check_file(path: str) -> None:
    try:
        with open(path, "rb") as file:
            text = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise Rejected(f"file: {error.strerror}") from None
    need(len(text) <= MAX_BYTES, f"file: it has more than {MAX_BYTES:,} bytes")
    saved = json.loads(text)
    need(saved["format"] == FORMAT, "file: not a Flipsets certificate")
    Checker(saved["problem"]).check_record(saved["certificate"])


def fault_of(check: Callable[..., Any], *arguments: Any) -> str | None:
    """Run a check. The result is None if it passes, and else the step that fails."""
    try:
        check(*arguments)
    except (Rejected, *MALFORMED) as error:
        return describe(error)
    return None


def main(paths: Sequence[str]) -> int:
    """The exit status: 0 if every file is accepted, 1 if not, and 2 if none is given."""
    if not paths:
        print("usage: python -I -S checker.py certificate.json ...")
        return 2
    status = 0
    for path in paths:
        if (fault := fault_of(check_file, path)) is None:
            print(f"{path}: accepted")
        else:
            print(f"{path}: rejected: {fault}")
            status = 1
    return status


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
