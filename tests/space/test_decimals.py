"""Floats as decimals, against the standard library's own decimal arithmetic."""

import math
from decimal import Decimal

import numpy as np
import pytest

from flipsets.space.decimals import decimal_places, printable, round_above, subtract


@pytest.mark.parametrize("sign", [1, -1])
def test_decimal_places(sign):
    short = {0: 0, 7: 0, 1e15 - 1: 0, 0.5: 1, 0.07: 2, 1.125: 3, 0.123456789012345: 15, 1e-22: 22}
    short |= {99999999999999.9: 1, math.nan: 0, math.inf: 0}
    long = dict.fromkeys([1e15, 1e16, 0.1 + 0.2, 0.1234567890123456, 100000000000000.1, 1e-23], math.inf)
    assert decimal_places(sign * np.array([*short, *long])).tolist() == [*short.values(), *long.values()]


@pytest.mark.parametrize(
    ("value", "error", "rounded"),
    [
        (1234.5678, 0.0024, 1234.57),
        (1234.5678, 0.0026, 1234.6),
        (1234.5678, 0.2, 1235),
        (1234.5678, 2, 1230),
        (1234.5678, 20, 1200),
        (1234.5678, 0, 1234.5678),
        (1234.5678, math.inf, 1234.5678),
        (1.26e-21, 2e-23, 1.3e-21),
        (1.264e-21, 2e-24, 1.264e-21),
        (-1e-9, 1, 0),
    ],
)
def test_rounding_above_an_error(value, error, rounded):
    with np.errstate(all="ignore"):
        assert repr(round_above(np.array([value]), error).item()) == repr(float(rounded))


@pytest.mark.parametrize("sign", [1, -1])
def test_close_decimals_subtract_exactly(sign):
    rights = [Decimal(sign * k) / 100 for k in range(100_000, 9_000_000, 4999)]
    for step in map(Decimal, ("0", "0.07", "-0.07", "1", "1.1", "-9.3")):
        lefts = np.array([right + step for right in rights], float)
        assert set(subtract(lefts, np.array(rights, float))) == {float(step)}


@pytest.mark.parametrize("sign", [1, -1])
def test_other_differences_stay_as_they_are(sign):
    far = [(0.1 + 0.2, 0.2), (0.1, 0.3), (0.7, 0.6)]
    long = [
        (math.nextafter(0.3, 1), 0.3),
        (1000.1000000000005, 1000),
        (1000.1000000000004, 1000.0),
        (1000.0999999999996, 1000),
    ]
    left, right = sign * np.array([*far, *long, (1000.3, 1000.1)]).T
    assert subtract(left, right).tolist() == [*(left - right)[:-1], sign * 0.2]


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("value", "options", "printed"),
    [
        (2 / 3, {}, 0.666666666667),
        (2 / 3, {"shift": 2}, 0.666666666669),
        (2e14 / 3, {"shift": 1}, 66666666666800),
        (2 / 3, {"digits": 3}, 0.667),
        (2e-9 / 3, {}, 6.6666667e-10),
        (2e-9 / 3, {"span": 6}, 6.6666667e-10),
        (2e-9 / 3, {"span": 100}, 6.66667e-10),
        (2e-20 / 3, {"span": 1e-20}, 6.7e-21),
    ],
)
def test_printable(value, options, printed, sign):
    options = options | {"shift": sign * options.get("shift", 0)} if "shift" in options else options
    assert printable(np.array([sign * value]), **options).item() == sign * printed


def test_zero_is_printed_without_a_sign():
    assert repr(printable(np.array([-1e-30]), -0.0).item()) == "0.0"
