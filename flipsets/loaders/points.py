"""Points tables, as optbinning, scorecardpy, R's scorecard and toad write them. Their decimals are exact."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from decimal import Decimal
from itertools import filterfalse, pairwise
from typing import Any

from flipsets import limits
from flipsets.errors import ModelError, suggest
from flipsets.floats import below
from flipsets.loaders.bins import Dialect, Interval, Kind, is_number, parse_bin
from flipsets.loaders.options import Options
from flipsets.loaders.pieces import step_curve
from flipsets.loaders.points_csv import Row, read_rows
from flipsets.models import UNDEFINED, Additive, Curve, Input, Levels, Model
from flipsets.models.scorecards import SpecialBin


@dataclass
class Bins:
    """One feature's rows, sorted by kind."""

    intervals: list[tuple[Interval, float]] = field(default_factory=list)
    levels: dict[str, float] = field(default_factory=dict)
    named: dict[str, float] = field(default_factory=dict)  # optbinning's named special bins
    kinds: dict[Kind, float] = field(default_factory=dict)
    empty: set[str] = field(default_factory=set)


def read_csv(text: str, options: Options) -> Model:
    return _read(*read_rows(text), options)


def read_toad_json(document: dict[str, dict[str, Any]], options: Options) -> Model:
    rows = (
        Row(name, label, str(points)) for name, bins in document.items() for label, points in bins.items()
    )
    return _read(rows, "toad", options)


def _read(rows: Iterable[Row], dialect: Dialect, options: Options) -> Model:
    own = ("has_special", "special_bins", "rounded_edges") if dialect == "optbinning" else ("closed",)
    options.allow(f"this {dialect} points table", "intercept", *own)
    features: dict[str, Bins] = defaultdict(Bins)
    base = []
    for row in rows:
        if not is_number(row.points) or not math.isfinite(points := float(row.points)):
            raise ModelError(
                f"feature {row.feature!r}, bin {row.bin!r:.60}: {row.points!r:.40} is not a number of points"
            )
        if dialect == "scorecardpy" and row.feature == "basepoints":
            base.append(points)
        else:
            _add(features[row.feature], row, points, dialect)
    base += [] if options.intercept is None else [options.intercept]
    if len(base) > 1:
        raise ModelError("the base points are given twice: keep one basepoints row, or model.intercept")
    limits.check_limit("features of the model", len(features), limits.FEATURES)
    named = {label for bins in features.values() for label in bins.named}
    for label in set(options.special_bins or {}) - named:
        raise ModelError(
            f"model.special_bins: the table has no special bin {label!r}; {suggest(label, named)}"
        )
    inputs, special = [], dict[str, SpecialBin]()
    for name, bins in features.items():
        try:
            transform, special_bin = _transform(bins, dialect, options)
        except ModelError as error:
            raise ModelError(f"feature {name!r}: {error}") from None
        inputs.append(Input(name, transform))
        special |= {name: special_bin} if special_bin else {}
    return Model(
        tuple(inputs),
        Additive(sum(base, 0.0)),
        None,
        None,
        source=f"{dialect} points table",
        special_bins=special,
    )


def _add(bins: Bins, row: Row, points: float, dialect: Dialect) -> None:
    if row.is_empty:
        bins.empty.add(row.bin)
    for part in parse_bin(row.bin, dialect):
        if isinstance(part, Interval):
            bins.intervals.append((part, points))
            continue
        is_named = dialect == "optbinning" and part == row.bin  # its levels are always in brackets
        table: dict[Any, float] = (
            bins.kinds if isinstance(part, Kind) else bins.named if is_named else bins.levels
        )
        if part in table:
            raise ModelError(f"feature {row.feature!r}: {getattr(part, 'value', part)!r:.60} is in two bins")
        table[part] = points


def _transform(bins: Bins, dialect: Dialect, options: Options) -> tuple[Curve | Levels, SpecialBin | None]:
    missing, other = bins.kinds.get(Kind.MISSING, UNDEFINED), bins.kinds.get(Kind.OTHER, UNDEFINED)
    numbers, codes = _as_numbers(bins.levels), {}
    if bins.intervals:
        for label in filterfalse(is_number, bins.levels):
            raise ModelError(f"the bin {label!r:.60} is neither an interval nor a number")
        codes = {float(label): points for label, points in bins.levels.items()}
        curve = _curve(bins.intervals, dialect, options)
    elif numbers:
        curve = step_curve([], [other], codes=numbers)
    elif bins.levels:
        return Levels(bins.levels, other, missing), None
    else:
        raise ModelError("it has no bin that is an interval or a list of levels")
    for label, points in bins.named.items():
        listed = (options.special_bins or {}).get(label)
        if listed is None and label not in bins.empty:
            raise ModelError(
                f"{label!r:.60} is no interval; if it is a special bin, give its codes in model.special_bins"
            )
        codes |= dict.fromkeys(listed or [], points)
    curve = replace(curve, codes={**curve.codes, **codes}, missing=missing)
    if Kind.SPECIAL in bins.kinds and options.has_special is not False:
        return curve, SpecialBin((), bins.kinds[Kind.SPECIAL], required=Kind.SPECIAL.value not in bins.empty)
    return curve, SpecialBin(tuple(codes)) if codes else None


def _as_numbers(levels: dict[str, float]) -> dict[float, float] | None:
    """The levels as numbers, if they all are. A code such as 01 is text."""
    texts = [{"True": "1", "False": "0"}.get(level, level) for level in levels]
    if not all(is_number(text) and not re.match(r"0\d", text) for text in texts):
        return None
    numbers = dict(zip(map(float, texts), levels.values(), strict=True))
    return numbers if len(numbers) == len(levels) else None


def _curve(intervals: list[tuple[Interval, float]], dialect: Dialect, options: Options) -> Curve:
    """A step for each interval. The model is undefined below the first, above the last and in any gap."""
    ordered = sorted(intervals, key=lambda pair: (float(pair[0].low), float(pair[0].high)))
    edges, values, closed = [-math.inf], list[float](), options.closed
    for interval, points in ordered:
        low, high = float(interval.low), float(interval.high)
        start = below(low) if (closed == "left" if closed else interval.has_low) else low
        end = high if (closed == "right" if closed else interval.has_high) else below(high)
        end = math.inf if high == math.inf else end
        if start < edges[-1] or end < start or (end == start and dialect != "optbinning"):
            raise ModelError(f"the bin from {interval.low} to {interval.high} is empty, or overlaps another")
        if start > edges[-1]:
            edges, values = [*edges, start], [*values, UNDEFINED]
        edges.append(end)
        values.append(points)
    if edges[-1] < math.inf:
        edges, values = [*edges, math.inf], [*values, UNDEFINED]
    edges = edges[1:-1]
    if dialect != "optbinning" or options.rounded_edges is False or not edges:
        return step_curve(edges, values)
    for later, earlier in pairwise(reversed(range(len(edges)))):  # a narrow bin prints as [0.00, 0.00)
        edges[earlier] = min(edges[earlier], below(edges[later]))
    printed = [Decimal(text) for interval, _ in ordered for text in (interval.low, interval.high)]
    digit = max(int(number.as_tuple().exponent) for number in printed if number.is_finite())
    return replace(step_curve(edges, values), blur=float(Decimal(5).scaleb(digit - 1)))
