"""Floats as the short decimals that people write."""

from typing import Any

import numpy as np

from flipsets.arrays import Floats

#: The significant digits that a continuous feature's new value is printed to.
DIGITS = 12
#: 10 ** 22 is the last power of ten that a float holds exactly.
_MOST_PLACES = 22
_POWERS = np.array([float(10**exponent) for exponent in range(309)])


def decimal_places(values: Any) -> Any:
    """How many decimal places each value needs; infinite past 15 significant digits, 0 for a non-number."""
    values = np.asarray(values, float)
    pending = np.isfinite(values) & ((np.rint(values) != values) | (np.abs(values) >= 1e15))
    places = np.where(pending, np.inf, 0.0)
    for count in range(1, _MOST_PLACES + 1):
        if not pending.any():
            break
        scaled = np.rint(values * 10.0**count)
        short = np.abs(scaled) < 1e15
        found = pending & short & (scaled / 10.0**count == values)
        places = np.where(found, count, places)
        pending = pending & short & ~found
    return places


def _round_to(values: Any, exponent: Any, shift: Any = 0) -> Floats:
    """The nearest multiple of 10 ** exponent, plus `shift` such units, as the float nearest to that decimal."""
    power = _POWERS[np.fmin(np.abs(exponent), len(_POWERS) - 1).astype(np.intp)]
    units = np.rint(np.where(exponent < 0, values * power, values / power)) + shift
    rounded: Floats = np.where(exponent < 0, units / power, units * power) + 0.0
    return rounded


def round_above(values: Any, error: Any) -> Floats:
    """Round at the first decimal place that an error of this size cannot reach."""
    exponent = np.ceil(np.log10(4 * error))
    return np.where(np.abs(exponent) <= _MOST_PLACES, _round_to(values, exponent), values)


def subtract(left: Floats, right: Floats) -> Floats:
    """`left - right` as decimals: where most digits cancel, the floats' own rounding would show."""
    result = left - right
    if not (close := np.abs(result) < 1e-2 * np.abs(right)).any():
        return result
    spacing = np.spacing(np.abs(right))
    rounded = round_above(result, spacing)
    return np.where(close & (np.abs(rounded - result) <= 2 * spacing) & (rounded != 0), rounded, result)


def printable(values: Any, shift: Any = 0, span: float = 1.0, digits: int = DIGITS) -> Floats:
    """The nearest decimal of so many significant digits, moved by `shift` units of its last digit.

    Zero has no digits, so values far smaller than `span` share one unit.
    """
    size = np.maximum(np.abs(values), span * 1e-6)
    return _round_to(values, np.maximum(np.floor(np.log10(size)) + 1 - digits, -_MOST_PLACES), shift)
