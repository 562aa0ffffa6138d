"""The steps of a proof, as its JSON holds them. docs/certificates.md lists them."""

from typing import Any

from flipsets.certificates.checker import End, Number, Quantity, Range, exact

Step = list[Any]
#: By the name of a row, as `written`.
Multipliers = dict[str, Any]


def written(x: Number) -> int | float | str:
    """A rational as a proof holds it."""
    if x.denominator == 1 and abs(x) < 1e15:
        return int(x)
    return float(x) if abs(x) < 1e300 and exact(float(x)) == x else str(x)


def split_after(quantity: Quantity, end: End) -> Step:
    """The split whose first case reaches up to an end: (x, 0) takes in x, and (x, -1) stops short of it."""
    x, side = end
    return ["<" if side else "<=", quantity.name, written(x)]


def split_before(quantity: Quantity, end: End) -> Step:
    """The split whose second case starts at an end: (x, 0) takes in x, and (x, 1) starts just above it."""
    return split_after(quantity, (end[0], end[1] - 1))


def divides(span: Range, end: End) -> bool:
    """Whether `split_after` an end leaves some of a span on both sides."""
    return span[0] <= end < span[1]
