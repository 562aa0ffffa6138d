"""One solver's statistics, and the table that sets the solvers side by side."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from flipsets.compare.measuring import Measured
from flipsets.compare.trials import Verdict

#: The shift of the geometric mean, in seconds. It keeps the fastest rows from deciding the mean.
SHIFT = 0.001


@dataclass(frozen=True)
class Summary:
    """Times are wall seconds per row. In the first three, an unsolved row counts at least the limit."""

    solver: str
    rows: int
    solved: int
    limit: int
    failed: int
    wrong: int
    bad_action: int
    false_infeasible: int
    false_optimal: int
    rejected: int
    handed_over: int
    shifted_geometric_mean: float
    median: float
    p99: float
    build_seconds: float
    solve_seconds: float
    other_seconds: float
    batch_seconds: float | None
    nodes: float
    peak_bytes: int | None


def shifted_geometric_mean(values: Sequence[float], shift: float = SHIFT) -> float:
    return float(np.exp(np.log(np.add(values, shift)).mean()) - shift)


def summarise(solver: str, measured: Measured, time_limit: float | None) -> Summary:
    trials, counts = measured.trials, Counter(trial.verdict for trial in measured.trials)
    charged = [max(t.seconds, 0.0 if t.verdict is Verdict.SOLVED else time_limit or 0.0) for t in trials]
    whole, build, solve, nodes = np.mean(
        [(t.seconds, t.build_seconds, t.solve_seconds, t.nodes) for t in trials], axis=0
    ).tolist()
    return Summary(
        solver,
        len(trials),
        **{kind.value: counts[kind] for kind in Verdict},
        wrong=sum(trial.verdict.is_wrong for trial in trials),
        rejected=sum(trial.rejected for trial in trials),
        handed_over=sum(trial.handed_over for trial in trials),
        shifted_geometric_mean=shifted_geometric_mean(charged),
        median=float(np.median(charged)),
        p99=float(np.quantile(charged, 0.99)),
        build_seconds=build,
        solve_seconds=solve,
        other_seconds=whole - build - solve,
        batch_seconds=measured.batch_seconds and measured.batch_seconds / len(trials),
        nodes=nodes,
        peak_bytes=measured.peak_bytes,
    )


def duration(seconds: float) -> str:
    """Three digits, in the unit that suits."""
    seconds = float(f"{seconds:.3g}")
    unit, size = ("s", 1) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{seconds / size:,g} {unit}"


_count = "{:,.0f}".format
_LINES: dict[str, tuple[str, Callable[[Any], str]]] = {
    "solved": ("Rows solved", _count),
    "handed_over": ("Rows handed to HiGHS", _count),
    "limit": ("Stopped at a limit", _count),
    "failed": ("Failures", _count),
    "wrong": ("Wrong claims", _count),
    "bad_action": ("  action fails the replay", _count),
    "false_infeasible": ("  false infeasible", _count),
    "false_optimal": ("  optimal, but beaten", _count),
    "rejected": ("Answers rejected on the way", _count),
    "shifted_geometric_mean": ("Shifted geometric mean", duration),
    "median": ("Median", duration),
    "p99": ("99th percentile", duration),
    "build_seconds": ("Mean build time", duration),
    "solve_seconds": ("Mean solve time", duration),
    "other_seconds": ("Mean replay and proof time", duration),
    "batch_seconds": ("Per row in one batch", duration),
    "nodes": ("Mean nodes", "{:,.1f}".format),
    "peak_bytes": ("Peak memory", lambda size: f"{size / 1e6:,.0f} MB"),
}
_ONLY_IF_ANY = ("handed_over", "bad_action", "false_infeasible", "false_optimal")


def table(summaries: Sequence[Summary]) -> list[list[str]]:
    """A header and a line for each statistic, with a column for each solver."""
    lines = [["", *(summary.solver for summary in summaries)]]
    for key, (title, show) in _LINES.items():
        values = [getattr(summary, key) for summary in summaries]
        if key not in _ONLY_IF_ANY or any(values):
            lines.append([title, *("-" if value is None else show(value) for value in values)])
    return lines
