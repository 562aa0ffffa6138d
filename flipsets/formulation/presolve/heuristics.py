"""Primal heuristics, which give the solver a warm start and a cost ceiling. A poor one only costs time."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.formulation.option_table import OptionTable
from flipsets.formulation.presolve.lagrangian import Bounds
from flipsets.formulation.presolve.probing import probe
from flipsets.formulation.presolve.screen import Screen

_PRICES = np.geomspace(0.05, 5, 6)  # of cost, relative to the shortfall over a typical cost
_STEPS, _EXCHANGES = 12, 4
_RETREATS = np.array([0.0, 0.4, 0.7, 0.9, 0.999])  # shares of a move's cost to which it is cut back
_SAMPLING_ROOM = 1.001  # for an action that lies between the values of a grid
_PROBING_ROOM = 1 + 1e-9  # so that a bound at the ceiling rules its option out of a tie
_MOST_TRIED = 600  # options that a neighbourhood looks at


class WarmStart(NamedTuple):
    cost: float  # likely to be optimal; infinite if nothing was found
    picks: Ints | None  # the options of an action of that cost, unless it lies inside a piece
    bounds: Bounds  # tightened by probing


def warm_start(screen: Screen, bounds: Bounds, effort: float) -> WarmStart:
    """By local search for an ensemble or a network, which is then probed; else from the greedy actions."""
    structure, options = screen.structure, screen.options
    is_knapsack = len(structure.clauses.forms) and not structure.has_score_atom and not options.is_piece.any()
    if not len(options) or not (screen.has_scores or is_knapsack):
        return WarmStart(np.inf, None, bounds)
    sampled = options.sampled()
    picks = (
        _LocalSearch(replace(screen, options=sampled)).run()
        if screen.has_scores
        else _two_opt(screen, bounds)
    )
    cost = np.inf if picks is None else float(sampled.least_cost[picks].sum())
    if sampled is not options:
        cost, picks = cost * _SAMPLING_ROOM, None
    for lower_bound, found in probe(screen, cost * _PROBING_ROOM, effort):
        bounds = replace(bounds, with_option=np.maximum(bounds.with_option, lower_bound))
        if found is not None and screen.passes(found[None])[0]:
            cost, picks = float(options.least_cost[found].sum()), found
    return WarmStart(cost, picks, bounds)


class _Neighbours(NamedTuple):
    """Every change of one variable in each of some actions, as `[action, change]`."""

    picks: Ints
    cost: Floats
    merit: Floats  # the score's slack, less a penalty for breaking a clause


class _LocalSearch:
    """Climbs `slack - price * cost` one variable at a time, at several prices; then trades off moves."""

    def __init__(self, screen: Screen) -> None:
        self.screen, self.options, self.cost = screen, screen.options, screen.options.least_cost
        evenly = np.linspace(0, len(self.options) - 1, _MOST_TRIED).astype(np.int64)
        self.tried = np.union1d(self.options.first, evenly)
        self.shortfall = abs(float(screen.score_slack(self.options.first[None])[0]))
        self.best: Ints | None = None

    def run(self) -> Ints | None:
        self._climb()
        for _ in range(4 * _STEPS):
            if (before := self.best) is not None and len(actions := _retreats(self.options, before)):
                self._explore(actions)
            if self.best is before:
                break
        return self.best

    def _climb(self) -> None:
        typical_cost = float(self.options.per_variable(np.maximum, self.cost).mean()) or 1.0
        prices = _PRICES[:, None] * self.shortfall / typical_cost
        actions = np.tile(self.options.first, (len(prices), 1))
        for _ in range(_STEPS):
            picks, cost, merit = self._explore(actions)
            actions, before = picks[np.arange(len(actions)), (merit - prices * cost).argmax(axis=1)], actions
            if (actions == before).all():
                break

    def _explore(self, actions: Ints) -> _Neighbours:
        """The neighbours, of which the cheapest that passes becomes `best` if it is cheaper."""
        picks = actions[:, None].repeat(len(self.tried), axis=1)
        picks[:, np.arange(len(self.tried)), self.options.variable[self.tried]] = self.tried
        flat = picks.reshape(-1, actions.shape[1])
        cost, slack = self.cost[flat].sum(axis=1), np.full(len(flat), -np.inf)
        cheaper = cost < (np.inf if self.best is None else self.cost[self.best].sum())
        slack[cheaper] = self.screen.score_slack(flat[cheaper])
        allowed = self.screen.meets_clauses(flat)
        if (passes := allowed & (slack >= 0)).any():
            self.best = flat[np.where(passes, cost, np.inf).argmin()]
        merit = np.where(allowed, slack, slack - 1e6 * (1 + self.shortfall))
        return _Neighbours(picks, cost.reshape(len(actions), -1), merit.reshape(len(actions), -1))


def _retreats(options: OptionTable, picks: Ints) -> Ints:
    """An action with one of its moves cut back, by several amounts."""
    cost, start, actions = options.least_cost, options.start, []
    for k in np.flatnonzero(picks != options.first).tolist():
        today, value = start[[options.first[k], picks[k]]]
        between = np.flatnonzero((options.variable == k) & ((start - today) * (value - start) > 0))
        shorter = np.append(options.first[k], between[cost[between].argsort(kind="stable")])
        places = cost[shorter].searchsorted(_RETREATS * cost[picks[k]], side="right") - 1
        actions += [np.where(np.arange(len(picks)) == k, o, picks) for o in np.unique(shorter[places])]
    return np.array(actions)


def _two_opt(screen: Screen, bounds: Bounds) -> Ints | None:
    """The best greedy action, after changes of two options that make it cheaper and keep the first row."""
    options, cost = screen.options, screen.options.least_cost
    gains, need = screen.clauses.gains[:, 0], screen.clauses.needs[0]
    if not len(greedy := bounds.greedy[screen.passes(bounds.greedy)]):
        return None
    picks: Ints = greedy[cost[greedy].sum(axis=1).argmin()]
    for _ in range(_EXCHANGES):
        near = np.flatnonzero(bounds.with_option <= cost[picks].sum() * (1 + 1e-9))[:_MOST_TRIED]
        variable = options.variable[near]
        extra, gain = cost[near] - cost[picks[variable]], gains[near] - gains[picks[variable]]
        fits = (gain[:, None] + gain >= need - gains[picks].sum()) & (variable[:, None] < variable)
        extras = np.where(fits, extra[:, None] + extra, 0.0)
        if not extras.min(initial=0.0) < -1e-12 * cost[picks].sum():
            break
        pair = near[list(divmod(int(extras.argmin()), len(near)))]
        changed = picks.copy()
        changed[options.variable[pair]] = pair
        if not screen.meets_clauses(changed[None])[0]:
            break
        picks = changed
    return picks
