"""The decision boundary, the reachable region and a flipset, over two features."""

from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import quote

import numpy as np

from flipsets.arrays import Bools, Floats
from flipsets.audit.trying import keeps_rules
from flipsets.errors import FlipsetsError, missing_extra, suggest
from flipsets.report.files import Location, audit_of, destination, writing_document
from flipsets.report.text import visible
from flipsets.report.wording import Wording, brief
from flipsets.results import Result
from flipsets.space.evaluation import Evaluation
from flipsets.space.variables import Variable
from flipsets.tables import one_applicant

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SIZE, _RESOLUTION = (8, 4.5), 600
_MOST_DOTS = 40  # a feature with more values than this is drawn as a range
_APPROVED, _REACH, _INK = "#dcebe4", "#2a6497", "#1d2733"


class _Axis:
    """One feature's direction: the values drawn, and those that the applicant can take it to."""

    def __init__(self, result: Result, today: Evaluation, name: str) -> None:
        problem = result.problem
        names = [column.name for column in problem.columns if not problem.actions[column.name].ratio]
        if name not in names:
            raise FlipsetsError(f"plot: {name!r} is no feature that can be drawn; {suggest(name, names)}")
        self.index, self.column = next((j, c) for j, c in enumerate(problem.columns) if c.name == name)
        self.now = float(today.old[self.index])
        if not self.column.usable(np.array(self.now)):
            raise FlipsetsError(f"plot: {name} is missing or a special code here; choose another feature")
        self.variable: Variable | None = {v.name: v for v in problem.space.variables}.get(name)
        targets = (item.actions.get(name) for item in result.flipset)
        self.ends = [self.now if cell is None else self.column.encode(cell) for cell in targets]
        self.is_range = self.variable is not None and self.variable.size > _MOST_DOTS
        self.reach = np.union1d(self._moves(today), [self.now])
        if self.column.levels:
            self.drawn = np.linspace(-0.49, max(len(self.column.levels) - 1, self.now) + 0.49, _RESOLUTION)
        else:
            low, high = self.reach[[0, -1]]
            room = 0.2 * (high - low) or 0.5 * abs(self.now) or 1.0
            self.drawn = np.linspace(low - room, high + room, _RESOLUTION)

    def _moves(self, today: Evaluation) -> Floats:
        if (variable := self.variable) is None:
            return np.zeros(0)
        values = (
            variable.snap(np.linspace(*variable.window(today), _RESOLUTION))
            if self.is_range and (variable.grid or variable.is_continuous)
            else variable.ladder
        )
        return values[variable.allows(today, values)]


def _grid(result: Result, today: Evaluation, axes: list[_Axis], values: list[Floats]) -> Evaluation:
    """The problem at each pair of values, `[y, x]`. A feature that can be acted on brings its effects."""
    old: list[Any] = list(today.old)
    own = {}
    for axis, grid in zip(axes, np.meshgrid(*values), strict=True):
        grid = np.rint(grid) if axis.column.levels else grid
        if axis.variable:
            own[axis.index] = grid
        else:
            old[axis.index] = grid
    return Evaluation(result.problem.columns, old, own)


def regions(result: Result, x: str, y: str) -> tuple[list[_Axis], Bools, Bools]:
    """The two axes, where the decision approves over `drawn`, and where the rules allow `reach`."""
    problem = result.problem
    if x == y:
        raise FlipsetsError(f"plot: both features are {x!r}; choose two different ones")
    today = Evaluation(problem.columns, one_applicant(result.applicant, problem.columns).values[:, 0])
    with np.errstate(all="ignore"):
        axes = [_Axis(result, today, name) for name in (x, y)]
        drawn, reach = _grid(result, today, axes, [a.drawn for a in axes]), [a.reach for a in axes]
        approved = np.ones((_RESOLUTION, _RESOLUTION), bool)
        for requirement in problem.space.decision:
            approved &= drawn.holds(requirement)[0]
        allowed = keeps_rules(problem, _grid(result, today, axes, reach)).possibly
    return axes, approved, np.broadcast_to(allowed, (len(reach[1]), len(reach[0])))


def _pyplot() -> Any:
    try:
        from matplotlib import pyplot
    except ImportError:
        raise missing_extra("a plot", "plot") from None
    return pyplot


def write_plot(run: Any, id: str | int, x: str, y: str, path: Location | None = None) -> Path:
    """Save `plot_flipset` for one id of a run, as PNG, SVG or PDF."""
    audit, pyplot = audit_of(run), _pyplot()
    target = destination(audit, path, f"plot-{quote(str(id), safe='')}.png", ".svg", ".pdf")
    figure = pyplot.Figure(figsize=_SIZE, layout="constrained")
    plot_flipset(audit.evidence.run.result(id), x, y, figure.subplots())
    with writing_document(target) as file:
        figure.savefig(file, format=target.suffix[1:].lower(), dpi=150)
    return target


def plot_flipset(result: Result, x: str, y: str, ax: "Axes | None" = None) -> "Axes":
    """Draw one applicant's position over features `x` and `y`, with all others as they are today.

    An item that also acts on other features has a hollow marker, and may lie outside the approved region.
    """
    (across, up), approved, allowed = regions(result, x, y)
    ax = ax or _pyplot().subplots(figsize=_SIZE, layout="constrained")[1]
    ax.contourf(across.drawn, up.drawn, approved, levels=[0.5, 1.5], colors=[_APPROVED])
    ax.fill([], [], color=_APPROVED, label="Approved")
    if approved.any() and not approved.all():
        ax.contour(across.drawn, up.drawn, approved, levels=[0.5], colors=[_INK], linewidths=1)
        ax.plot([], [], color=_INK, linewidth=1, label="Decision boundary")
    xs, ys = np.meshgrid(across.reach, up.reach)
    if across.is_range and up.is_range and min(allowed.shape) > 1:
        ax.contourf(xs, ys, allowed, levels=[0.5, 1.5], colors=[_REACH], alpha=0.18)
        ax.fill([], [], color=_REACH, alpha=0.18, label="Within reach")
    else:
        ax.scatter(
            xs[allowed], ys[allowed], s=7, color=_REACH, alpha=0.45, linewidths=0, label="Within reach"
        )
    ax.scatter(across.now, up.now, marker="s", color=_INK, zorder=4, label="Today")
    _draw_items(ax, result, across, up)
    words = Wording(result.problem)
    for side, axis in ((ax.xaxis, across), (ax.yaxis, up)):
        unit = result.problem.actions[axis.column.name].unit
        side.set_label_text(
            visible(words.label(axis.column.name) + (f" ({unit})" if unit else "")), parse_math=False
        )
        if levels := axis.column.levels or (axis.column.boolean and ("no", "yes")):
            side.set_ticks(range(len(levels)), [visible(level) for level in levels], parse_math=False)
    ax.set(xlim=across.drawn[[0, -1]], ylim=up.drawn[[0, -1]])
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(loc="upper left", bbox_to_anchor=(1.01, 1), frameon=False)
    return ax


def _draw_items(ax: "Axes", result: Result, across: _Axis, up: _Axis) -> None:
    numbers: dict[tuple[float, float], list[str]] = {}
    for number, (item, *end) in enumerate(zip(result.flipset, across.ends, up.ends, strict=True), 1):
        elsewhere = bool(item.actions.keys() - {across.column.name, up.column.name})
        label = f"{number}: cost {brief(item.cost)}{', with other features' if elsewhere else ''}"
        ax.plot([across.now, end[0]], [up.now, end[1]], color=_REACH, linestyle=":" if elsewhere else "-")
        ax.scatter(*end, facecolor="white" if elsewhere else _REACH, edgecolor=_REACH, zorder=3, label=label)
        numbers.setdefault((end[0], end[1]), []).append(str(number))
    for point, listed in numbers.items():
        away = (10 if point[0] >= across.now else -10, 10 if point[1] >= up.now else -10)
        ax.annotate(", ".join(listed), point, away, textcoords="offset points", ha="center", va="center")
