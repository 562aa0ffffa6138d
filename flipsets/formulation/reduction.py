"""Making a menu small before the solver sees it. Every step keeps a best action, whatever the rules and cuts."""

from dataclasses import dataclass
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
_MOST_SUMS = 2_000_000  # partial sums that the test for ties may list


def undominated(layout: Layout, menu: Menu, lessons: Lessons) -> Menu:
    """A whole menu without the options that another of the same variable can always replace.

    The other must cost no more, leave every slack at least as large and every atom as it is, and not be
    what a cut forbids. Cuts on subsets and on actions admit padding, so there a move cannot give way to staying.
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

    No action that uses an option costs less than its `floor`. With the best multiplier, an action costs at least
    `bound` plus its options' `reduced` costs. `greedy` holds the options of some actions that meet one row.
    """

    floor: Floats
    bound: float
    reduced: Floats
    greedy: Ints


def relax(layout: Layout, menu: Menu) -> Relaxation:
    best = Relaxation(menu.least_cost, 0.0, menu.least_cost, np.zeros((0, len(menu.first)), np.int64))
    gains, needs = _rows(layout, menu)
    unmet = np.flatnonzero(gains[0][:, menu.first].sum(axis=1) < needs)
    for row in unmet[: _RELAXED_ROWS if len(menu.variable) else 0]:
        other = _relax_row(menu, gains[:, row], needs[row])
        stronger = other if other.bound >= best.bound else best
        best = Relaxation(
            np.maximum(best.floor, other.floor), stronger.bound, stronger.reduced, stronger.greedy
        )
    return best


def _rows(layout: Layout, menu: Menu) -> tuple[Floats, Floats]:
    """Each separable row as `sum of gains >= need`, wide by its rounding error."""
    known, rows = menu.known, layout.separable
    gains = menu.table[:, rows]
    return np.where(np.isfinite(gains), gains, -1e150), -known.constant[rows] - known.error[rows]


def _relax_row(menu: Menu, gains: Floats, need: float) -> Relaxation:
    """For any multiplier m >= 0, cost >= m * need + the sum over variables of the least cost - m * gain."""
    stay = gains[0][menu.first]
    if stay.min(initial=0.0) > -1e150:
        gains, need = gains - stay[menu.variable], need - stay.sum()
    prices = menu.table[-1, COST] / gains[-1]
    prices = prices[(prices > 0) & (prices < np.inf)]
    low, high = np.log([prices.min() / 4, prices.max() * 64]) if len(prices) else (0.0, 1.0)
    floor, picks = menu.least_cost, []
    for _ in range(_ZOOMS):
        multipliers = np.exp(low + (high - low) * _GRID)[:, None]
        net = menu.cost[0] - multipliers * gains[0]
        if len(gains) > 1:
            net = np.minimum(net, menu.cost[1] - multipliers * gains[1])
        least = menu.each(np.minimum, net)
        paid = multipliers[:, 0] * need
        bounds = paid + least.sum(axis=1) - 1e-13 * (np.abs(paid) + np.abs(least).sum(axis=1))
        reduced = net - least[:, menu.variable]
        floor = np.maximum(floor, (reduced + bounds[:, None]).max(axis=0))
        best, step = int(bounds.argmax()), (high - low) * _GRID[1]
        low, high = low + (best - 1) * step, low + (best + 1) * step
        picks.append(reduced)
    cheapest = menu.each(
        np.minimum, np.where(np.vstack(picks[1:]) == 0, np.arange(len(floor)), len(floor) - 1)
    )
    return Relaxation(floor, float(bounds[best]), reduced[best], _completed(menu, cheapest, gains[0], need))


def _completed(menu: Menu, picks: Ints, gains: Floats, need: float) -> Ints:
    """Each row of picks, with the one change of option that meets the need most cheaply."""
    replaced = picks[:, menu.variable]
    meets = gains - gains[replaced] >= need - gains[picks].sum(axis=1, keepdims=True)
    option = np.where(meets, menu.least_cost - menu.least_cost[replaced], np.inf).argmin(axis=1)
    picks[np.arange(len(picks)), menu.variable[option]] = option
    return picks


def within_trees(layout: Layout, menu: Menu, ceiling: float) -> Menu | None:
    """The options with which each ensemble's best affordable leaves could meet its row; None if none could."""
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
    """The actions that cost as much as `cost`, give or take `ceiling - cost`, and whose penalty is below `most`.

    Rows count only through the relaxation. Sums over two halves of the variables are listed, and then matched.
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
        rows, places = (sums <= limits[:, None]).all(axis=0).nonzero()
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
