"""Lagrangian bounds on the cost, one separable row at a time, for fixing options by their reduced costs."""

from dataclasses import dataclass, replace

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.formulation.cuts import NoGoodCuts
from flipsets.formulation.option_table import OptionTable
from flipsets.formulation.structure import Structure
from flipsets.options import Cuts

#: The best multiplier is sought on a logarithmic grid, which then zooms in on it.
_GRID, _ZOOMS = np.linspace(0, 1, 12), 3
_RELAXED_ROWS = 4  # how many unmet rows get a bound
_MOST_CASES, _MOST_CASE_CELLS = 128, 100_000
_UNDEFINED_GAIN = -1e150


@dataclass(frozen=True)
class Bounds:
    """No action that uses an option costs less than its `with_option`.

    Also, every action costs at least `dual` plus its options' `reduced_costs`. `greedy[action, variable]` holds the
    options of some actions that meet one row.
    """

    with_option: Floats
    dual: float
    reduced_costs: Floats
    greedy: Ints


def lagrangian_bounds(structure: Structure, options: OptionTable, cuts: NoGoodCuts) -> Bounds:
    best = Bounds(options.least_cost, 0.0, options.least_cost, np.zeros((0, len(options.first)), np.int64))
    known, forms = options.known, structure.separable
    # Each separable row is `sum of gains >= need`, wide by its rounding error.
    gains, needs = options.table[:, forms], -known.constant[forms] - known.error[forms]
    gains = np.where(np.isfinite(gains), gains, _UNDEFINED_GAIN)
    unmet = np.flatnonzero(gains[0][:, options.first].sum(axis=1) < needs)
    for row in unmet[: _RELAXED_ROWS if len(options) else 0]:
        other = _relax_row(options, _costs_by_case(options, cuts), gains[:, row], needs[row])
        stronger = other if other.dual >= best.dual else best
        best = replace(stronger, with_option=np.maximum(best.with_option, other.with_option))
    return best


def _costs_by_case(options: OptionTable, cuts: NoGoodCuts) -> Floats:
    """`cost[end, case, option]`. Minimal cuts hold if one of some sets of variables stays: each is a case."""
    cases: list[frozenset[int]] = [frozenset()]
    for acted in cuts.feature_sets if cuts.kind is Cuts.MINIMAL else ():
        used = np.flatnonzero(acted).tolist()
        split = dict.fromkeys(
            case.union([k] if case.isdisjoint(used) else []) for case in cases for k in used
        )
        if 0 < len(split) <= min(_MOST_CASES, _MOST_CASE_CELLS // len(options)):
            cases = [case for case in split if not any(other < case for other in split)]
    if not cases[0]:
        return options.cost_bound[:, None]
    stays = np.array([[k in case for k in range(len(options.first))] for case in cases])
    return np.where(stays[:, options.variable] & options.moves, np.inf, options.cost_bound[:, None])


def _relax_row(options: OptionTable, costs: Floats, gains: Floats, need: float) -> Bounds:
    """For any multiplier m >= 0, cost >= m * need + the sum over variables of the least cost - m * gain."""
    stay = gains[0][options.first]
    if stay.min(initial=0.0) > _UNDEFINED_GAIN:
        gains, need = gains - stay[options.variable], need - stay.sum()
    prices = options.greatest_cost / gains[-1]
    prices = prices[(prices > 0) & (prices < np.inf)]
    low, high = np.log([prices.min() / 4, prices.max() * 64]) if len(prices) else (0.0, 1.0)
    low, width = np.full((costs.shape[1], 1), low), high - low
    with_option = options.least_cost
    for _ in range(_ZOOMS):
        multipliers = np.exp(low + width * _GRID)[:, :, None]  # [case, multiplier, 1]
        net = costs[0, :, None] - multipliers * gains[0]
        if options.is_ranged:
            net = np.minimum(net, costs[1, :, None] - multipliers * gains[1])
        least, paid = options.per_variable(np.minimum, net), multipliers * need
        duals = paid - 1e-13 * np.abs(paid) + (least - 1e-13 * np.abs(least)).sum(axis=2, keepdims=True)
        reduced = net - least.take(options.variable, axis=2)
        with_option = np.maximum(with_option, (reduced + duals).max(axis=1))
        best = duals.argmax(axis=1)
        low, width = low + (best - 1) * width * _GRID[1], 2 * width * _GRID[1]
    greedy = _greedy(options, reduced.reshape(-1, len(options)), gains[0], need)
    if len(with_option) > 1:  # an action lies in any one of the cases
        return Bounds(with_option.min(axis=0), 0.0, options.least_cost, greedy)
    return Bounds(with_option[0], float(duals[0, best[0, 0], 0]), reduced[0, best[0, 0]], greedy)


def _greedy(options: OptionTable, reduced: Floats, gains: Floats, need: float) -> Ints:
    """The minimiser of each relaxation, with the one change of option that meets the need most cheaply."""
    count, cost, rows = len(options), options.least_cost, np.arange(len(reduced))
    picks: Ints = options.per_variable(np.minimum, np.where(reduced == 0, np.arange(count), count - 1))
    gains = np.where(reduced < np.inf, gains, -np.inf)
    have = gains[rows[:, None], picks]
    meets = gains - have[:, options.variable] >= need - have.sum(axis=1, keepdims=True)
    option = np.where(meets, cost - cost[picks][:, options.variable], np.inf).argmin(axis=1)
    picks[rows, options.variable[option]] = option
    return picks
