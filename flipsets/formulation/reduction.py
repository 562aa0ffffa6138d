"""Making a menu small before the solver sees it. Every step keeps a best action under all rules and cuts."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.formulation import trees
from flipsets.formulation.encoding import Lessons, options_in, tabled_choices
from flipsets.formulation.layout import Layout
from flipsets.formulation.menu import CHANGED, COST, SIZE, Menu
from flipsets.options import Cuts

_GRID = np.linspace(0, 1, 12)
_ZOOMS = 3
_RELAXED_ROWS = 4  # how many unmet rows get a Lagrangian bound
_MOST_CASES, _MOST_CASE_CELLS = 128, 100_000
_MOST_SUMS = 2_000_000  # partial sums that the test for ties may list


def undominated(layout: Layout, menu: Menu, lessons: Lessons) -> Menu:
    """A whole menu without the options that another of the same variable can always replace.

    The other must cost no more, leave every slack at least as large and every atom as it is, and not be
    what a cut forbids. Cuts on subsets and on actions admit padding, so there staying replaces no move.
    """
    if not len(menu.variable):
        return menu
    repeats = lessons.cuts is Cuts.ACTIONS and bool(lessons.boxes)
    padding = repeats or (lessons.cuts is Cuts.SUBSETS and bool(lessons.acted))
    count, pieces = len(layout.forms), len(menu.table) > 1
    table = np.where(np.isfinite(menu.table), menu.table, np.where(np.isnan(menu.table), -1e300, -2e300))
    if pieces and not repeats:
        flat = menu.is_piece & (table[0, :count] == table[1, :count]).all(axis=0)
        menu = menu.collapsed(flat) if flat.any() else menu
    kept = np.ones(len(menu.variable), bool)
    if not padding:
        stay = table[0][:, menu.first[menu.variable]]
        kept = (table[:, layout.slacks] > stay[layout.slacks]).any(axis=(0, 1))
        if len(layout.arguments):
            kept |= (table[:, layout.arguments] != stay[layout.arguments]).any(axis=(0, 1))
        kept[menu.first] = True
    # Among options that differ in the main form alone, keep those that beat every cheaper one.
    others = [row for row in range(count) if row != layout.main or row in layout.arguments]
    keys = np.vstack([table[0, [*others, *[CHANGED] * padding]], menu.variable])
    if pieces:
        keys = np.vstack([np.where(menu.is_piece, np.arange(len(kept)), -1), keys])
    order = np.lexsort((table[0, SIZE], table[0, CHANGED], table[0, COST], *keys))
    keys, gain = keys[:, order], table[0, layout.main, order]
    floor = np.append(0, (keys[:, 1:] != keys[:, :-1]).any(axis=0).cumsum()) * (len(kept) + 1)
    rank = floor + np.sort(gain).searchsorted(gain) + 1
    replaces = rank
    if lessons.boxes:
        boxed = np.any(
            [options_in(box, menu) & ~np.isnan(box[0, menu.variable]) for box in lessons.boxes], axis=0
        )
        replaces = np.where(boxed[order], floor, rank)
    kept[order[1:]] &= rank[1:] > np.maximum.accumulate(replaces)[:-1]
    kept[menu.first] = True
    return menu.only(kept)


def affordable(menu: Menu, lessons: Lessons, peak: float) -> Menu:
    """Without the options that cost more than `peak`, or that a cut forbids outright."""
    if peak == np.inf and not lessons.acted:
        return menu
    kept = menu.least_cost <= peak
    for acted in lessons.acted:
        if lessons.cuts is Cuts.DISJOINT or (lessons.cuts is Cuts.MINIMAL and acted.sum() == 1):
            kept &= ~acted[menu.variable]
    kept[menu.first] = True
    return menu.only(kept)


@dataclass(frozen=True)
class Relaxation:
    """What rows relaxed by multipliers say about a menu.

    No action that uses an option costs less than its `floor`. Also, every action costs at least
    `bound` plus its options' `reduced` costs. `greedy` holds the options of some actions that meet one row.
    """

    floor: Floats
    bound: float
    reduced: Floats
    greedy: Ints


def relax(layout: Layout, menu: Menu, lessons: Lessons) -> Relaxation:
    best = Relaxation(menu.least_cost, 0.0, menu.least_cost, np.zeros((0, len(menu.first)), np.int64))
    gains, needs = _rows(layout, menu)
    unmet = np.flatnonzero(gains[0][:, menu.first].sum(axis=1) < needs)
    for row in unmet[: _RELAXED_ROWS if len(menu.variable) else 0]:
        other = _relax_row(menu, _costs_by_case(menu, lessons), gains[:, row], needs[row])
        stronger = other if other.bound >= best.bound else best
        best = replace(stronger, floor=np.maximum(best.floor, other.floor))
    return best


def _costs_by_case(menu: Menu, lessons: Lessons) -> Floats:
    """`cost[end, case, option]`. Minimal cuts hold if one of some sets of variables stays: each is a case."""
    cases: list[frozenset[int]] = [frozenset()]
    for acted in lessons.acted if lessons.cuts is Cuts.MINIMAL else ():
        used = np.flatnonzero(acted).tolist()
        split = dict.fromkeys(
            case.union([k] if case.isdisjoint(used) else []) for case in cases for k in used
        )
        if 0 < len(split) <= min(_MOST_CASES, _MOST_CASE_CELLS // len(menu.variable)):
            cases = [case for case in split if not any(other < case for other in split)]
    if not cases[0]:
        return menu.cost[:, None]
    stays = np.array([[k in case for k in range(len(menu.first))] for case in cases])
    return np.where(stays[:, menu.variable] & (menu.table[0, CHANGED] > 0), np.inf, menu.cost[:, None])


def _rows(layout: Layout, menu: Menu) -> tuple[Floats, Floats]:
    """Each separable row as `sum of gains >= need`, wide by its rounding error."""
    known, rows = menu.known, layout.separable
    gains = menu.table[:, rows]
    return np.where(np.isfinite(gains), gains, -1e150), -known.constant[rows] - known.error[rows]


def _relax_row(menu: Menu, costs: Floats, gains: Floats, need: float) -> Relaxation:
    """For any multiplier m >= 0, cost >= m * need + the sum over variables of the least cost - m * gain."""
    stay = gains[0][menu.first]
    if stay.min(initial=0.0) > -1e150:
        gains, need = gains - stay[menu.variable], need - stay.sum()
    prices = menu.table[-1, COST] / gains[-1]
    prices = prices[(prices > 0) & (prices < np.inf)]
    low, high = np.log([prices.min() / 4, prices.max() * 64]) if len(prices) else (0.0, 1.0)
    low, width = np.full((costs.shape[1], 1), low), high - low
    floor = menu.least_cost
    for _ in range(_ZOOMS):
        multipliers = np.exp(low + width * _GRID)[:, :, None]  # [case, multiplier, 1]
        net = costs[0, :, None] - multipliers * gains[0]
        if len(gains) > 1:
            net = np.minimum(net, costs[1, :, None] - multipliers * gains[1])
        least, paid = menu.each(np.minimum, net), multipliers * need
        bounds = paid - 1e-13 * np.abs(paid) + (least - 1e-13 * np.abs(least)).sum(axis=2, keepdims=True)
        reduced = net - least.take(menu.variable, axis=2)
        floor = np.maximum(floor, (reduced + bounds).max(axis=1))
        best = bounds.argmax(axis=1)
        low, width = low + (best - 1) * width * _GRID[1], 2 * width * _GRID[1]
    count = len(menu.variable)
    cheapest = menu.each(np.minimum, np.where(reduced == 0, np.arange(count), count - 1)).reshape(
        -1, len(stay)
    )
    greedy = _completed(
        menu, cheapest, np.where(reduced < np.inf, gains[0], -np.inf).reshape(-1, count), need
    )
    if len(floor) > 1:
        return Relaxation(floor.min(axis=0), 0.0, menu.least_cost, greedy)
    return Relaxation(floor[0], float(bounds[0, best[0, 0], 0]), reduced[0, best[0, 0]], greedy)


def _completed(menu: Menu, picks: Ints, gains: Floats, need: float) -> Ints:
    """Each row of picks, with the one change of option that meets the need most cheaply."""
    rows = np.arange(len(picks))
    have = gains[rows[:, None], picks]
    meets = gains - have[:, menu.variable] >= need - have.sum(axis=1, keepdims=True)
    extra = menu.least_cost - menu.least_cost[picks][:, menu.variable]
    option = np.where(meets, extra, np.inf).argmin(axis=1)
    picks[rows, menu.variable[option]] = option
    return picks


def within_trees(layout: Layout, menu: Menu, ceiling: float) -> Menu | None:
    """The options with which each ensemble's best affordable leaves could meet its row, or None."""
    for form in layout.scored:
        if ensemble := layout.ensembles.get(form.atoms[0][1]):
            number = layout.index[form.node]
            sign, need = menu.known.coefficients[number][0], -menu.known.constant[number]
            inputs = [each for each in tabled_choices(layout, menu, ensemble) if each is not None]
            choices = trees.menu_choices(menu.variable, menu.least_cost, inputs)
            if not menu.covers(kept := trees.best_with(ensemble, choices, ceiling, sign, need)):
                return None
            menu = menu.only(kept)
    return menu


def ties(
    menu: Menu, relaxation: Relaxation, cost: float, ceiling: float, penalties: Floats, most: float
) -> Ints | None:
    """The actions that cost `cost`, give or take `ceiling - cost`, and whose penalty is below `most`.

    Rows count only through the relaxation. Sums over two halves of the variables are listed and matched.
    None if there are too many.
    """
    kept = np.flatnonzero(relaxation.floor <= ceiling)
    if menu.is_piece[kept].any():
        return None
    limits = np.array([[ceiling], [ceiling - relaxation.bound], [most]])
    terms = np.array([menu.least_cost, relaxation.reduced, penalties])
    ends = menu.variable[kept].searchsorted(np.arange(len(menu.first) + 1)).tolist()
    groups = [kept[first:last] for first, last in pairwise(ends)]
    if not all(map(len, groups)):
        return None
    fixed = np.array([[group[0] for group in groups if len(group) == 1]], np.int64)
    halves = [(fixed, terms[:, fixed].sum(axis=2)), (fixed[:, :0], np.zeros((3, 1)))]
    for group in (group for group in groups if len(group) > 1):
        (picks, sums), other = sorted(halves, key=lambda half: len(half[0]))
        if len(picks) * len(group) > _MOST_SUMS:
            return None
        sums = sums[:, :, None] + terms[:, None, group]
        rows, places = np.nonzero((sums <= limits[:, None]).all(axis=0))
        halves = [(np.column_stack([picks[rows], group[places]]), sums[:, rows, places]), other]
    (left, left_sums), (right, right_sums) = halves
    order = right_sums[0].argsort()
    low, high = right_sums[0, order].searchsorted(
        [[2 * cost - ceiling], [np.nextafter(ceiling, np.inf)]] - left_sums[0]
    )
    if (counts := high - low).sum() > _MOST_SUMS:
        return None
    rows = np.arange(len(left)).repeat(counts)
    others = order[np.arange(len(rows)) + (high - counts.cumsum())[rows]]
    fits = (left_sums[1:, rows] + right_sums[1:, others] <= limits[1:]).all(axis=0)
    return np.sort(np.hstack([left[rows[fits]], right[others[fits]]]), axis=1)
