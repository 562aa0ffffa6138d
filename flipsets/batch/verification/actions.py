"""Checking the items that a run lists for one applicant. Each check raises `Rejected` at its first fault.

This runs once for every item of a run, so a message is built only when it is needed.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from flipsets.applicants import Cell
from flipsets.certificates.checker import Checker, Rejected, need
from flipsets.models import Curve
from flipsets.options import Cuts
from flipsets.problem import Problem
from flipsets.spec import show


class Line(NamedTuple):
    """A line of the flipsets table, in the order of its columns."""

    id: str
    item: int
    cost: float
    optimal: bool
    feature: str
    old: Any
    new: Any
    kind: str
    score: float
    margin: float
    periods: int | None = None


class Listed(NamedTuple):
    """An item as it is stored. `head` is its first line; the others are by feature."""

    head: Line
    actions: dict[str, Cell]
    starts: dict[str, Cell]  # where each action starts from
    effects: dict[str, tuple[Cell, Cell]]


class ActionChecker:
    """The exact checker says whether an action is allowed and approved, and what the printed figures must be."""

    def __init__(self, problem: Problem, checker: Checker, cuts: Cuts) -> None:
        self.problem, self.checker, self.cuts = problem, checker, cuts
        features = problem.actions.features
        self.texts = {column.name for column in problem.columns if column.levels is not None}
        self.moved = {effect.target for effect in problem.actions.all_effects}
        self.moved |= {name for name, feature in features.items() if feature.ratio}
        #: A Python function is not stored, so what it charged cannot be worked out again.
        self.unpriced = {name for name, feature in features.items() if isinstance(feature.costs, str)}
        blurred = any(isinstance(i.transform, Curve) and i.transform.blur for i in problem.model.inputs)
        #: Otherwise the checker's score is a worst case, and not the one that is printed.
        self.plain_score = not (problem.robust.has_box or blurred)

    def read_items(self, lines: Sequence[Line], items: list[Listed]) -> None:
        """Add a row's items to `items`. Its lines must be whole items, numbered in order."""
        for line in lines:
            if not items or line.item != items[-1].head.item:
                need(line.item == len(items) + 1, "an item is missing, or out of order")
                items.append(Listed(line, {}, {}, {}))
            else:
                need(_figures(line) == _figures(items[-1].head), "the lines of an item disagree")
            item, name, old, new = items[-1], line.feature, line.old, line.new
            if name not in self.texts:
                old, new = None if old is None else float(old), None if new is None else float(new)
            if line.kind == "action" and name not in item.actions:
                item.starts[name], item.actions[name] = old, new
            elif line.kind == "effect" and name not in item.effects:
                item.effects[name] = old, new
            else:
                need(line.kind in ("action", "effect"), "kind: expected action or effect")
                raise Rejected(f"{name} has two lines of one kind")

    def check_item(self, applicant: Mapping[str, Cell], item: Listed, earlier: Sequence[Listed]) -> None:
        head, action = item.head, item.actions
        after = self.checker.check_action(applicant, action)
        for name, old in item.starts.items():
            today = applicant[name] if name in applicant else self.problem.actions[name].start
            if not old == today != action[name]:
                raise Rejected(f"from: {name} is {show(today)} today")
        if item.effects or self.moved:
            self._check_effects(item, after)
        if self.unpriced.isdisjoint(action):
            _check_figure("cost", head.cost, float(max(after.costs().values())), 1e-3)
        if self.plain_score:
            score, cutoff = float(after.scores[0]), self.problem.cutoff
            _check_figure("score", head.score, score, 1 + abs(score))
            _check_figure("margin", head.margin, max(cutoff.sign * (score - cutoff.value), 0), 1 + abs(score))
        if time := self.problem.actions.time:
            need(head.periods == action.get(time.name, 0), "periods: it is not the time that is waited")
        for other in earlier:
            if other.head.optimal and head.cost < other.head.cost and not _close(head.cost, other.head.cost):
                raise Rejected(f"order: it is cheaper than item {other.head.item}")
            if _forbids(self.cuts, other.actions, action):
                raise Rejected(f"cut: item {other.head.item} forbids it ({self.cuts})")

    def _check_effects(self, item: Listed, after: Any) -> None:
        for name in item.effects.keys() - self.moved:
            raise Rejected(f"effect: nothing moves {name}")
        for part in after.parts:
            for name in filter(part.usable, self.moved.intersection(part.group.names)):
                final = float(part.final(name))
                before = float(part.own[name] if name in part.own else part.today(name))
                old, new = item.effects.get(name, (before, before))
                if not (_close(old, before) and _close(new, final, abs(before))):
                    raise Rejected(f"effect: {name} goes from {before:.12g} to {final:.12g}")


def _figures(line: Line) -> tuple[Any, ...]:
    """What every line of an item repeats."""
    return line.cost, line.optimal, line.score, line.margin, line.periods


def _close(printed: Any, exact: float, size: float = 0.0) -> bool:
    """Equal to nine digits of the value, or of `size` where terms of that size may have cancelled."""
    return printed is not None and math.isclose(printed, exact, rel_tol=1e-9, abs_tol=1e-9 * size + 1e-300)


def _check_figure(name: str, printed: float, exact: float, size: float) -> None:
    if not _close(printed, exact, size):
        raise Rejected(f"{name}: it is {exact:.12g}, not {show(printed)}")


def _forbids(cuts: Cuts, earlier: Mapping[str, Cell], later: Mapping[str, Cell]) -> bool:
    """Whether an earlier item's no-good cut forbids a later action."""
    match cuts:
        case Cuts.MINIMAL:
            return earlier.keys() <= later.keys()
        case Cuts.SUBSETS:
            return earlier.keys() == later.keys()
        case Cuts.DISJOINT:
            return not earlier.keys().isdisjoint(later)
        case Cuts.ACTIONS:
            return earlier == later
