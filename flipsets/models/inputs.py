"""A model's inputs. Each is a function of one raw feature, so encoders, bins and scalers all end up here.

Two results are not numbers. `UNDEFINED` means that the model rejects the value: a row that holds it is
invalid, and no action may lead to it. NaN passes a missing value on, which only a tree can use.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from flipsets.arrays import Floats
from flipsets.floats import below

UNDEFINED = math.inf

#: What a piece of a curve may apply to x. Each is monotone on either side of zero.
FUNCTIONS: Mapping[str, Callable[[Floats], Floats]] = {
    "log": np.log,
    "log1p": np.log1p,
    "log2": np.log2,
    "log10": np.log10,
    "sqrt": np.sqrt,
    "exp": np.exp,
    "square": np.square,
    "cube": lambda x: x * x * x,
}


@dataclass(frozen=True, eq=False)
class Curve:
    """A function of a number: `offsets[i] + slopes[i] * function(x)` where `edges[i-1] < x <= edges[i]`.

    A bin that is closed on the left, or a float32 comparison, is written with the neighbouring float64 as
    its edge. `codes` gives the result at special codes, ahead of the pieces. `blur` says that each edge of a
    step function was printed rounded, and truly lies within that distance.
    """

    edges: tuple[float, ...] = ()
    offsets: tuple[float, ...] = (0.0,)
    slopes: tuple[float, ...] = (1.0,)
    function: str | None = None
    codes: Mapping[float, float] = field(default_factory=dict)
    missing: float = UNDEFINED
    blur: float = 0.0

    @property
    def is_affine(self) -> bool:
        return not self.edges and not self.codes and self.function is None

    @property
    def is_step(self) -> bool:
        return not any(self.slopes)

    @cached_property
    def arrays(self) -> tuple[Floats, Floats, Floats]:
        """Edges, offsets and slopes."""
        return np.array(self.edges, float), np.array(self.offsets, float), np.array(self.slopes, float)

    def __call__(self, x: Floats) -> Floats:
        edges, offsets, slopes = self.arrays
        piece = edges.searchsorted(x) if self.edges else 0
        inner = x
        if self.function is not None:
            with np.errstate(all="ignore"):
                inner = FUNCTIONS[self.function](x)
            defined = np.isfinite(inner)
            inner = np.where(defined, inner, 0.0)
        result: Floats = offsets[piece] + slopes[piece] * inner
        if self.function is not None:
            result = np.where(defined | (slopes[piece] == 0), result, UNDEFINED)
        for code, value in self.codes.items():
            result = np.where(x == code, value, result)
        return np.where(np.isnan(x), self.missing, result)

    def worst_case(self, sign: int) -> "Curve":
        """The step function that makes `sign * result` least, wherever the blurred edges truly lie."""
        if not self.blur:
            return self
        edges, offsets, _ = self.arrays
        # An edge printed as 0.13 closes a bin on the left, and is stored just below 0.13.
        printed = np.array([float(f"{edge:.12g}") for edge in edges])
        lows = below(np.round(printed - self.blur, 12))
        highs = below(np.round(printed + self.blur, 12))
        cuts = np.unique(np.concatenate([lows, highs]))
        inside = np.append(cuts, np.inf)
        spans = zip(highs.searchsorted(inside), lows.searchsorted(inside), strict=True)
        worst = [sign * float((sign * offsets[first : last + 1]).min()) for first, last in spans]
        return replace(
            self, edges=tuple(cuts.tolist()), offsets=tuple(worst), slopes=(0.0,) * len(worst), blur=0.0
        )


@dataclass(frozen=True, eq=False)
class Levels:
    """A function of a text level. `other` is the result for any level that is not listed."""

    values: Mapping[str, float]
    other: float = UNDEFINED
    missing: float = UNDEFINED

    def __call__(self, levels: Iterable[str | None]) -> Floats:
        results = (self.missing if level is None else self.values.get(level, self.other) for level in levels)
        return np.fromiter(results, float)


@dataclass(frozen=True, eq=False)
class Input:
    """One input of a model. Several inputs may read the same feature."""

    feature: str
    transform: Curve | Levels = field(default_factory=Curve)
