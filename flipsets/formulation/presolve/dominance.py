"""Options that are forbidden, or that another of the same variable can always replace."""

import numpy as np

from flipsets.arrays import Bools, Floats
from flipsets.formulation.cuts import NoGoodCuts
from flipsets.formulation.option_table import CHANGED, COST, SIZE, OptionTable
from flipsets.formulation.structure import Structure
from flipsets.options import Cuts


def affordable(options: OptionTable, cuts: NoGoodCuts, peak: float) -> OptionTable:
    """Without the moves that cost more than `peak`, or that a cut forbids outright."""
    if peak == np.inf and not cuts.feature_sets:
        return options
    kept = (options.least_cost <= peak) & ~cuts.held_still(options)
    kept[options.first] = True
    return options.subset(kept)


def undominated(structure: Structure, options: OptionTable, cuts: NoGoodCuts) -> OptionTable:
    """Without the dominated options.

    An option is dominated if another costs no more, leaves every slack at least as large and every atom as it is,
    and is not what a cut forbids. Cuts on subsets and on actions admit padding, so there staying dominates no move.
    """
    if not len(options):
        return options
    repeats = cuts.kind is Cuts.ACTIONS and bool(cuts.boxes)
    padding = repeats or (cuts.kind is Cuts.SUBSETS and bool(cuts.feature_sets))
    # Missing and undefined values become numbers, so that they equal themselves and are worse than any other.
    table = options.table
    table = np.where(np.isfinite(table), table, np.where(np.isnan(table), -1e300, -2e300))
    if options.is_ranged and not repeats:  # nothing is gained by going along a flat piece
        flat = options.is_piece & (table[0, :COST] == table[1, :COST]).all(axis=0)
        options = options.collapsed(flat) if flat.any() else options
    kept = _on_frontier(structure, options, table, cuts, padding)
    if not padding:
        kept &= _beats_staying(structure, options, table)
    kept[options.first] = True
    return options.subset(kept)


def _beats_staying(structure: Structure, options: OptionTable, table: Floats) -> Bools:
    stay = table[0][:, options.first[options.variable]]
    useful = (table[:, structure.slacks] > stay[structure.slacks]).any(axis=(0, 1))
    if len(structure.arguments):
        useful |= (table[:, structure.arguments] != stay[structure.arguments]).any(axis=(0, 1))
    return np.asarray(useful)


def _on_frontier(
    structure: Structure, options: OptionTable, table: Floats, cuts: NoGoodCuts, padding: bool
) -> Bools:
    """In each group of options that differ in the main form alone, those that gain more than every cheaper one."""
    count, main = len(options), structure.main
    others = [form for form in range(len(structure.forms)) if form != main or form in structure.arguments]
    keys = np.vstack([table[0, [*others, *[CHANGED] * padding]], options.variable])
    if options.is_ranged:  # a piece is a group of its own
        keys = np.vstack([np.where(options.is_piece, np.arange(count), -1), keys])
    order = np.lexsort((table[0, SIZE], table[0, CHANGED], table[0, COST], *keys))
    keys, gain = keys[:, order], table[0, main, order]
    # Each group's gains are ranked above those of the groups before it, so one running maximum serves for all.
    group_base = np.append(0, (keys[:, 1:] != keys[:, :-1]).any(axis=0).cumsum()) * (count + 1)
    rank = group_base + np.sort(gain).searchsorted(gain) + 1
    dominating = np.where(cuts.boxed(options)[order], group_base, rank) if cuts.boxes else rank
    kept = np.ones(count, bool)
    kept[order[1:]] = rank[1:] > np.maximum.accumulate(dominating)[:-1]
    return kept
