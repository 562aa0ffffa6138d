"""Moving a comparison across float arithmetic without changing its outcome for any float64."""

from collections.abc import Callable
from typing import Any

import numpy as np

from flipsets.arrays import Bools, Floats, Ints

ALWAYS = 1e300  # the threshold of a split that sends every number the same way


def below(x: Any) -> Any:
    """The next float64 down, so that `v < x` is `v <= below(x)`."""
    return np.nextafter(x, -np.inf)


def above(x: Any) -> Any:
    return np.nextafter(x, np.inf)


def before_float32(thresholds: Any) -> Floats:
    """For each threshold t, the largest float64 x with float32(x) <= t."""
    exact = np.asarray(thresholds, float)
    with np.errstate(over="ignore", invalid="ignore"):
        nearest = exact.astype(np.float32)
        low = np.where(nearest > exact, np.nextafter(nearest, np.float32(-np.inf)), nearest)
        middle = (low.astype(float) + np.nextafter(low, np.float32(np.inf))) / 2
        last: Floats = np.where(middle.astype(np.float32) <= low, middle, below(middle))
    return last.clip(-ALWAYS, ALWAYS)


def last_alike(test: Callable[[Floats], Bools], low: Floats, high: Floats) -> Floats:
    """For each pair, the last float on which a monotone test agrees with `low`. It must differ at `high`."""
    start, first, last = test(low), _mirror(low.view(np.int64)), _mirror(high.view(np.int64))
    while (first + 1 < last).any():
        middle = (first >> 1) + (last >> 1) + (first & last & 1)
        alike = test(_mirror(middle).view(float)) == start
        first, last = np.where(alike, middle, first), np.where(alike, last, middle)
    return _mirror(first).view(float)


def _mirror(bits: Ints) -> Ints:
    """Between a float's bits and an integer that rises with the float, either way."""
    return np.where(bits < 0, np.iinfo(np.int64).min - bits, bits)
