"""Cheap actions found without the solver. Their costs serve as ceilings, so a poor guess only costs time."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.formulation import networks
from flipsets.formulation.encoding import Lessons
from flipsets.formulation.layout import Form, Layout
from flipsets.formulation.menu import COST, Clauses, Menu
from flipsets.formulation.reduction import Relaxation
from flipsets.models import Network
from flipsets.space.nodes import Node, Score

_PRICES = np.geomspace(0.05, 5, 6)  # of cost, relative to the shortfall over a typical cost
_STEPS, _EXCHANGES = 12, 4
_RETREATS = np.array([0.0, 0.4, 0.7, 0.9, 0.999])  # shares of a move's cost to which it is cut back
_SAMPLING_ROOM = 1.001  # for a guess that lies between the values of a grid
_PROBING_ROOM = 1 + 1e-9  # so that floors at the ceiling rule their options out of a tie
_MOST_TRIED = 600  # options that the local search looks at


@dataclass(frozen=True)
class Screen:
    """Judges actions `picks[action, variable]`, each an option's start, by the rows that tables can settle.

    What it rejects is surely not an item. What it passes may still break a row that has atoms.
    """

    layout: Layout
    menu: Menu
    lessons: Lessons

    @cached_property
    def clauses(self) -> Clauses:
        """The requirements that tables can refute, and then the cuts."""
        known, (rows, strict, alternatives, clauses) = self.menu.known, self.layout.clause_rows
        needs = np.where(strict, known.unit[rows] / 2, 0.0) - known.error[rows] - known.constant[rows]
        gains = self.menu.table[:, rows].max(axis=0)
        gains = np.where(np.isfinite(gains), gains, -np.inf)
        if cuts := self.lessons.cut_rows(self.menu):
            gains, needs = np.vstack([gains, *cuts]), np.append(needs, np.ones(len(cuts)))
            alternatives, clauses = (
                np.append(a, a[-1] + 1 + np.arange(len(cuts))) for a in (alternatives, clauses)
            )
        return Clauses(np.ascontiguousarray(gains.T), needs, alternatives, clauses)

    def allows(self, picks: Ints) -> Bools:
        return self.clauses.hold(sum(self.clauses.gains[options] for options in picks.T))

    @cached_property
    def scores(self) -> list[Callable[[Ints], Floats]]:
        """The slack of each row on an ensemble or a network whose inputs are sums of tables."""
        return [self._scorer(form) for form in self.layout.scored]

    def slack(self, picks: Ints) -> Floats:
        least: Floats = np.min([score(picks) for score in self.scores], axis=0, initial=np.inf)
        return np.where(np.isnan(least), -np.inf, least)

    def passes(self, picks: Ints) -> Bools:
        return self.allows(picks) & (not self.scores or self.slack(picks) >= 0)

    def _scorer(self, form: Form) -> Callable[[Ints], Floats]:
        layout, known, atom = self.layout, self.menu.known, form.atoms[0][1]
        assert isinstance(atom, Score)
        number, ensemble = layout.index[form.node], layout.ensembles.get(atom)
        sign, constant = known.coefficients[number][0], known.constant[number]

        def score(picks: Ints) -> Floats:
            if ensemble:
                value = ensemble.on_cells(self._values(ensemble.cells, picks))
            else:
                assert isinstance(atom.model.form, Network)
                value = self._values(atom.inputs, picks)
                for depth, (weights, biases) in enumerate(atom.model.form.layers):
                    value = weights.T @ (value.clip(min=0) if depth else value) + biases[:, None]
                value = value[0] + np.sign(sign) * 1e-12
            slack: Floats = sign * value + constant + known.error[number]
            return slack

        return score

    def _values(self, nodes: tuple[Node, ...], picks: Ints) -> Floats:
        numbers = [self.layout.index[node] for node in nodes]
        values = np.repeat(self.menu.known.constant[numbers][:, None], len(picks), axis=1)
        for row, number in zip(values, numbers, strict=True):
            for k in self.layout.forms[number].parts:
                row += self.menu.table[0, number][picks[:, k]]
        return values

    def cheapest(self, picks: Ints) -> Ints | None:
        picks = picks[self.passes(picks)]
        return picks[self.menu.least_cost[picks].sum(axis=1).argmin()] if len(picks) else None


def local_search(screen: Screen) -> Ints | None:
    """Climb `slack - price * cost` one variable at a time, at several prices; then trade off moves."""
    menu, cost = screen.menu, screen.menu.least_cost
    tried = np.union1d(menu.first, np.linspace(0, len(cost) - 1, _MOST_TRIED).astype(np.int64))
    best: list[Ints] = []

    def explore(states: Ints) -> tuple[Ints, Floats, Floats, bool]:
        """Every change of one variable; and whether one of them is the cheapest action so far."""
        picks = states[:, None].repeat(len(tried), axis=1)
        picks[:, np.arange(len(tried)), menu.variable[tried]] = tried
        flat = picks.reshape(-1, states.shape[1])
        costs, slack = cost[flat].sum(axis=1), np.full(len(flat), -np.inf)
        open_ = costs < (cost[best[-1]].sum() if best else np.inf)
        slack[open_] = screen.slack(flat[open_])
        allowed = screen.allows(flat)
        if improved := bool((passes := allowed & (slack >= 0)).any()):
            best.append(flat[np.where(passes, costs, np.inf).argmin()])
        merit = np.where(allowed, slack, slack - 1e6 * (1 + shortfall))
        return picks, costs.reshape(len(states), -1), merit.reshape(len(states), -1), improved

    shortfall = abs(float(screen.slack(menu.first[None])[0]))
    prices = _PRICES[:, None] * shortfall / (float(menu.each(np.maximum, cost).mean()) or 1.0)
    states = np.tile(menu.first, (len(prices), 1))
    for _ in range(_STEPS):
        picks, costs, merit, _ = explore(states)
        states, before = picks[np.arange(len(states)), (merit - prices * costs).argmax(axis=1)], states
        if (states == before).all():
            break
    for _ in range(4 * _STEPS if best else 0):
        if not len(states := _retreats(menu, best[-1])) or not explore(states)[-1]:
            break
    return best[-1] if best else None


def _retreats(menu: Menu, picks: Ints) -> Ints:
    """An action with one of its moves cut back, by several amounts."""
    states = []
    for k in np.flatnonzero(picks != menu.first).tolist():
        today, value = menu.start[[menu.first[k], picks[k]]]
        between = np.flatnonzero((menu.variable == k) & ((menu.start - today) * (value - menu.start) > 0))
        options = np.append(menu.first[k], between[menu.least_cost[between].argsort(kind="stable")])
        places = (
            menu.least_cost[options].searchsorted(_RETREATS * menu.least_cost[picks[k]], side="right") - 1
        )
        states += [
            np.where(np.arange(len(picks)) == k, option, picks) for option in np.unique(options[places])
        ]
    return np.array(states)


def _exchanged(screen: Screen, relaxation: Relaxation) -> Ints | None:
    """The best greedy action, after changes of two options that make it cheaper and keep the first row."""
    menu, cost, (gains, needs, *_) = screen.menu, screen.menu.least_cost, screen.clauses
    picks = screen.cheapest(relaxation.greedy)
    for _ in range(_EXCHANGES if picks is not None else 0):
        assert picks is not None
        near = np.flatnonzero(relaxation.floor <= cost[picks].sum() * (1 + 1e-9))[:_MOST_TRIED]
        variable = menu.variable[near]
        extra, gain = cost[near] - cost[picks[variable]], gains[near, 0] - gains[picks[variable], 0]
        fits = (gain[:, None] + gain >= needs[0] - gains[picks, 0].sum()) & (variable[:, None] < variable)
        extras = np.where(fits, extra[:, None] + extra, 0.0)
        if not extras.min(initial=0.0) < -1e-12 * cost[picks].sum():
            break
        pair = near[list(divmod(int(extras.argmin()), len(near)))]
        changed = picks.copy()
        changed[menu.variable[pair]] = pair
        if not screen.allows(changed[None])[0]:
            break
        picks = changed
    return picks


def guess(screen: Screen, relaxation: Relaxation, effort: float) -> tuple[Relaxation, float, Ints | None]:
    """The floors after probing, a likely optimal cost (or infinity), and the action that has it, if any."""
    layout, menu = screen.layout, screen.menu
    can_search = layout.scored or (layout.clauses and not layout.has_score and not menu.is_piece.any())
    if not len(menu.variable) or not can_search:
        return relaxation, np.inf, None
    sampled = menu.sampled() if layout.scored else menu
    picks = local_search(replace(screen, menu=sampled)) if layout.scored else _exchanged(screen, relaxation)
    cost = np.inf if picks is None else float(sampled.least_cost[picks].sum())
    if sampled is not menu:
        cost, picks = cost * _SAMPLING_ROOM, None
    for floor, found in _probes(screen, cost * _PROBING_ROOM, effort):
        relaxation = replace(relaxation, floor=np.maximum(relaxation.floor, floor))
        if found is not None and screen.passes(found[None])[0]:
            cost, picks = float(menu.least_cost[found].sum()), found
    return relaxation, cost, picks


def _probes(screen: Screen, ceiling: float, effort: float) -> Iterator[tuple[Floats, Ints | None]]:
    layout, known = screen.layout, screen.menu.known
    for form in layout.probed:
        atom, number = form.atoms[0][1], layout.index[form.node]
        assert isinstance(atom, Score) and isinstance(atom.model.form, Network)
        box = networks.Box.of(layout, screen.menu, ceiling, atom.inputs)
        sign, need = known.coefficients[number][0], -known.constant[number]
        yield networks.floors(atom.model.form, box, sign, need, screen.clauses, effort)


def least_peak(screen: Screen, effort: float) -> float:
    """A cost below which some row is out of reach, even if every feature may cost that much."""
    menu, clauses = screen.menu, screen.clauses

    def may_reach(peak: float) -> bool:
        kept = menu.least_cost <= peak
        if not clauses.hold(
            menu.each(np.maximum, np.where(kept, clauses.gains.T, -np.inf)).sum(axis=1)[None]
        )[0]:
            return False
        if not screen.layout.probed:
            return True
        free = menu.only(kept)
        free.table[:, COST] = 0.0
        return all(
            floor.min() < np.inf for floor, _ in _probes(replace(screen, menu=free), np.inf, effort / 4)
        )

    levels = np.unique(np.append(menu.least_cost, 0.0)).tolist()
    return float(levels[bisect_left(levels, True, hi=len(levels) - 1, key=may_reach)])
