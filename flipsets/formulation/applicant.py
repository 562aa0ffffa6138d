"""One applicant's MILP as it evolves: its menu, its cuts, and its finer pieces."""

from dataclasses import dataclass

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.formulation import pieces, reduction
from flipsets.formulation.budget import Budget
from flipsets.formulation.encoding import Aim, Encoding, Goal, Lessons, feature_weight
from flipsets.formulation.layout import Layout
from flipsets.formulation.menu import CHANGED, COST, SIZE, Menu, menus
from flipsets.space import Evaluation

#: Costs this close, relatively, are equal.
TOLERANCE = 2e-10


@dataclass(frozen=True)
class Point:
    """An action, with each variable's cost, and the size of all its moves."""

    own: Floats
    costs: Floats
    acted: Bools
    size: float

    def measure(self, aim: Aim) -> float:
        if aim is Aim.TIE:
            return feature_weight(len(self.own)) * int(self.acted.sum()) + self.size
        return float(self.costs.max(initial=0.0) if aim is Aim.PEAK else self.costs.sum())

    def meets(self, goal: Goal) -> bool:
        room = 1 + TOLERANCE
        return self.measure(Aim.TOTAL) <= goal.total * room and self.measure(Aim.PEAK) <= goal.peak * room


class Applicant:
    """`best` is the best accepted action for the item in hand. `menus` holds each result of `reduced`."""

    def __init__(
        self, layout: Layout, old: Floats, whole: Menu | None, lessons: Lessons, budget: Budget
    ) -> None:
        self.layout, self.old, self.lessons, self.budget = layout, old, lessons, budget
        self.best: Point | None = None
        self.menus: dict[float, tuple[Menu, reduction.Relaxation]] = {}
        self._whole = whole
        self._edges: list[list[float]] = [[] for _ in layout.variables]

    @property
    def whole(self) -> Menu:
        if self._whole is None:
            (self._whole,) = menus(self.layout, self.old[:, None], self._edges)
        return self._whole

    def reduced(self, peak: float = np.inf) -> tuple[Menu, reduction.Relaxation]:
        """The options that are worth having among those that cost no more than `peak`, and their bounds."""
        if peak not in self.menus:
            menu = reduction.affordable(self.whole, self.lessons, peak)
            menu = reduction.undominated(self.layout, menu, self.lessons)
            self.menus[peak] = menu, reduction.relax(self.layout, menu, self.lessons)
        return self.menus[peak]

    def evaluation(self, own: Floats) -> Evaluation:
        values = {variable.index: own[k : k + 1] for k, variable in enumerate(self.layout.variables)}
        return Evaluation(self.layout.space.columns, self.old[:, None], values)

    def point(self, menu: Menu, chosen: Ints, own: Floats) -> Point:
        """An action within the chosen options, at its true cost."""
        if all(self.layout.listed):
            table = menu.table[0].take(chosen, axis=1)
            return Point(own, table[COST], table[CHANGED] > 0, float(table[SIZE].sum()))
        today = self.old[list(self.layout.position)]
        acted = (own != today) & (own == own)
        costs, size = np.zeros(len(own)), 0.0
        for k in np.flatnonzero(acted).tolist():
            move = today[k : k + 1], own[k : k + 1]
            costs[k] = self.layout.variables[k].price(*move).item()
            size += self.layout.variables[k].move_size(*move).item()
        return Point(own, costs, acted, size)

    def exclude(self, least: Floats, greatest: Floats, involved: Bools | bool = True) -> None:
        """Cut off the actions that put every involved variable within these values, or leave it missing."""
        box = np.where(involved, np.where(np.isnan(least), -np.inf, [least, greatest]), np.nan)
        for k in np.flatnonzero(np.isfinite(box[0]) & ~np.array(self.layout.listed, bool)).tolist():
            self._cut(k, [float(np.nextafter(box[0, k], -np.inf)), box[1, k]])
        self.lessons.boxes.append(box)
        self.menus.clear()

    def exclude_features(self, acted: Bools) -> None:
        self.lessons.acted.append(acted)
        self.menus.clear()

    def refine_costs(self, menu: Menu, chosen: Ints, point: Point) -> bool:
        """Tighten the bound on the cost of each chosen piece, where it is too low at the point."""
        refined, allowed = False, TOLERANCE * point.costs.sum() / (2 * len(chosen) + 1)
        for k in np.flatnonzero(menu.is_piece[chosen] & point.acted).tolist():
            (origin, start, end, sag), variable = menu.points[:, chosen[k]], self.layout.variables[k]
            first, last = menu.cost[:, chosen[k]]
            bound = first + (last - first) * (point.own[k] - origin) / (end - origin)
            if variable.cost.kind in ("l1", "count") or point.costs[k] - bound <= allowed:
                continue
            if variable.cost.kind == "l2":
                tangents = self.lessons.tangents.setdefault(k, [])
                added = pieces.more_tangents(origin, end, point.own[k], tangents, allowed / sag)
                tangents.extend(added)
                refined |= bool(len(added))
            else:
                refined |= self._cut(k, pieces.refinement(variable, start, end, point.own[k]))
        return refined

    def refine_enclosures(self, encoding: Encoding, solution: Floats) -> bool:
        refined = False
        for atom, enclosure in encoding.enclosures.items():
            edges = self.lessons.edges.setdefault(atom, [[], []])
            for known, new in zip(edges, enclosure.refinement(solution), strict=False):
                refined |= not set(new) <= set(known)
                known += new
        return refined

    def _cut(self, k: int, edges: list[float]) -> bool:
        if new := set(edges).difference(self._edges[k]):
            self._edges[k] += sorted(new)
            self._whole = None
            self.menus.clear()
        return bool(new)
