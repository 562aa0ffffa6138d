"""Scaling by powers of two, which is exact, so that absolute tolerances mean the same on every model."""

from dataclasses import replace

import numpy as np

from flipsets.solvers.milp import Milp

# The largest coefficient of a row is at most 2**12: any more, and rounding errors reach the tolerance.
_ROW_EXPONENT = 12
# The largest cost lies between these powers of two, which lifts differences in cost above the tolerance.
_COST_EXPONENTS = (10, 24)


def scaled(milp: Milp) -> tuple[Milp, float]:
    """The model with the same solutions and objective `factor * (original - offset)`, and that factor.

    The coefficients of each row are centred on one, and the bounds of integer columns are made whole.
    """
    shifts = np.zeros(milp.n_rows, np.int32)
    filled = milp.starts[1:] > milp.starts[:-1]
    exponents = np.frexp(milp.coefficients)[1] - 1
    firsts = milp.starts[:-1][filled]
    largest, smallest = np.maximum.reduceat(exponents, firsts), np.minimum.reduceat(exponents, firsts)
    shifts[filled] = np.minimum((largest - smallest) // 2, _ROW_EXPONENT) - largest

    factor = 1.0
    if len(exponents := np.frexp(milp.cost[milp.cost != 0])[1]):
        top, bottom = int(exponents.max()), int(exponents.min())
        factor = 2.0 ** (min(max(top - bottom, _COST_EXPONENTS[0]), _COST_EXPONENTS[1]) - top)
    return replace(
        milp,
        cost=milp.cost * factor,
        offset=0.0,
        lower=np.where(milp.integer, np.ceil(milp.lower), milp.lower),
        upper=np.where(milp.integer, np.floor(milp.upper), milp.upper),
        coefficients=np.ldexp(milp.coefficients, shifts[milp.entry_rows]),
        row_lower=np.ldexp(milp.row_lower, shifts),
        row_upper=np.ldexp(milp.row_upper, shifts),
    ), factor
