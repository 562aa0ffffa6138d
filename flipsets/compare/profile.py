"""The performance profile of Dolan and Moré, as SVG."""

import math
from collections.abc import Mapping, Sequence
from html import escape
from itertools import cycle

import numpy as np

from flipsets.arrays import Floats
from flipsets.compare.trials import Trial, Verdict
from flipsets.report.text import visible

_LEFT, _TOP, _WIDTH, _HEIGHT = 64, 40, 600, 280
# Okabe and Ito's colours; the dashes tell the curves apart in grey as well.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
_DASHES = ("none", "8 4", "2 3", "10 3 2 3")


def ratios(trials: Mapping[str, Sequence[Trial]]) -> dict[str, Floats]:
    """For each solver and row, its time over the fastest solver's; infinite if it did not solve the row."""
    seconds = np.array(
        [[t.seconds if t.verdict is Verdict.SOLVED else np.inf for t in each] for each in trials.values()]
    )
    best = seconds.min(axis=0)
    return dict(zip(trials, seconds / np.where(np.isfinite(best), best, 1.0), strict=True))


def profile_svg(trials: Mapping[str, Sequence[Trial]]) -> str:
    """For each factor, the share of rows that a solver solved within that factor of the fastest."""
    curves = ratios(trials)
    largest = max(each[np.isfinite(each)].max(initial=1.0) for each in curves.values())
    base = 10 if largest > 100 else 2
    powers = math.floor(math.log(largest, base)) + 1
    right, bottom = _LEFT + _WIDTH, _TOP + _HEIGHT

    def x(factor: float) -> str:
        return f"{_LEFT + _WIDTH * math.log(factor, base) / powers:.1f}"

    def y(share: float) -> float:
        return round(bottom - _HEIGHT * share, 1)

    def text(left: object, top: float, words: str, anchor: str = "middle") -> str:
        return f'<text x="{left}" y="{top}" text-anchor="{anchor}">{escape(visible(words))}</text>'

    parts = [text(_LEFT, 22, "Share of rows solved within a factor of the fastest solver's time", "start")]
    for share in (0, 0.25, 0.5, 0.75, 1):
        parts.append(f'<path d="M{_LEFT} {y(share)}H{right}" stroke="#ddd"/>')
        parts.append(text(_LEFT - 8, y(share) + 4, f"{share:.0%}", "end"))
    for factor in (base**power for power in range(powers + 1)):
        parts.append(f'<path d="M{x(factor)} {_TOP}V{bottom}" stroke="#ddd"/>')
        parts.append(text(x(factor), bottom + 20, f"{factor:,}x"))
    styles = zip(curves.items(), cycle(_COLOURS), cycle(_DASHES))
    for place, ((name, each), colour, dashes) in enumerate(styles):
        factors, counts = np.unique(each[np.isfinite(each)], return_counts=True)
        steps = "".join(f"H{x(f)}V{y(n / len(each))}" for f, n in zip(factors, counts.cumsum(), strict=True))
        stroke = f'fill="none" stroke="{colour}" stroke-width="2.5" stroke-dasharray="{dashes}"'
        line = bottom + 48 + 20 * place
        parts.append(f'<path d="M{_LEFT} {bottom}{steps}H{right}" {stroke}/>')
        parts += [f'<path d="M{_LEFT} {line - 4}h36" {stroke}/>', text(_LEFT + 44, line, name, "start")]
    width, height = right + 40, bottom + 44 + 20 * len(curves)
    head = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" viewBox="0 0 {width} {height}" role="img" '
        'font-family="sans-serif" font-size="13" fill="#222"><title>Performance profile</title>'
        '<rect width="100%" height="100%" fill="#fff"/>'
    )
    return "\n".join([head, *parts, "</svg>\n"])
