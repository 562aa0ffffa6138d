"""Random quantities and spans whose values can be listed."""

from fractions import Fraction

from flipsets.certificates.checker import Grid, Quantity

QUARTERS = [Fraction(k, 4) for k in range(-16, 17)]


def random_quantity(rng, special=True):
    low, high = sorted(rng.choices(range(-3, 4), k=2))
    points = rng.choice([None, None, Grid(-3, 3, Fraction(1, 2)), Grid(-3, 3, 1), (-3, -1, 0, 2)])
    today = rng.choice([None, -4, Fraction(1, 2), low, 0])
    codes = [x for x in (-1, 2) if special and rng.random() < 0.3 and x != today]
    return Quantity("x", ((low, 0), (high, 0)), points, today, codes)


def random_span(rng):
    low, high = sorted(rng.choices([-4, -4, *QUARTERS[::2], 4, 4], k=2))
    return (low, rng.choice([0, 1])), (high, rng.choice([0, -1]))


def values_of(quantity, span, candidates=QUARTERS):
    listed = quantity.points and {quantity.points[k] for k in range(len(quantity.points))}
    (low, _), (high, _) = quantity.window

    def is_value(x):
        return x == quantity.today or (
            low <= x <= high and x not in quantity.special and (not listed or x in listed)
        )

    return [x for x in candidates if span[0] <= (x, 0) <= span[1] and is_value(x)]
