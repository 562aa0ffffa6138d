"""The geometry of the report's charts, as shares of their width and height. The templates draw it."""

import math
from dataclasses import dataclass

import numpy as np

from flipsets.arrays import Floats
from flipsets.audit.cutoffs import round_step
from flipsets.report.wording import brief

Ticks = list[tuple[float, str]]
_BINS = 30
_TAIL = 0.99  # a long tail beyond this quantile shares the last bar


@dataclass(frozen=True)
class Histogram:
    bars: list[tuple[float, float, float, str]]  # left, width, height, description
    across: Ticks
    up: Ticks
    median: float
    beyond: int  # how many lie past the axis


def _ticks(low: float, high: float, most: int, least_step: float = 0.0) -> Ticks:
    step = max(round_step((high - low) / most, upward=True), least_step)
    values = np.arange(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1) * step
    return [((value - low) / (high - low), brief(value, 6, ",")) for value in values.tolist()]


def histogram(costs: Floats) -> Histogram:
    """Bins of a round width from zero; whole costs get a bar each while they fit."""
    most, bulk = float(costs.max()), float(np.quantile(costs, _TAIL, method="higher"))
    top = bulk if 0 < 1.5 * bulk < most else most or 1.0
    whole = bool((costs == np.rint(costs)).all())
    width = round_step(top / min(_BINS, 4 + 2 * math.isqrt(len(costs))), upward=True)
    width = float(math.ceil(width)) if whole else width
    low = -0.5 if whole and width == 1 else 0.0
    bins = math.floor((top - low) / width + 1e-9) + 1
    places = np.floor((costs - low) / width + 1e-9).clip(max=bins)
    counts = np.bincount(places.clip(max=bins - 1).astype(int), minlength=bins).tolist()
    step = max(round_step(max(counts) / 4, upward=True), 1.0)
    ceiling = math.ceil(max(counts) / step) * step

    def describe(k: int) -> str:
        span = str(k) if low else f"{brief(k * width)} to {brief((k + 1) * width)}"
        return f"Cost {span}: {counts[k]:,}"

    return Histogram(
        [(k / bins, 1 / bins, count / ceiling, describe(k)) for k, count in enumerate(counts) if count],
        _ticks(low, low + bins * width, 7, 1.0 if whole else 0.0),
        [(k * step / ceiling, f"{k * step:,.0f}") for k in range(round(ceiling / step) + 1)],
        (float(np.median(costs)) - low) / (bins * width),
        int((places == bins).sum()),
    )
