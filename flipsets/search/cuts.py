"""No-good cuts and disjunctive rules, enforced lazily as in Lawler's method.

When a subproblem's best solution breaks one, the subproblem is replaced by children that leave that solution out.
The knapsack and tree searches therefore never see a cut, only fewer options.
"""

from typing import NamedTuple

from flipsets.arrays import Bools, Floats, Ints
from flipsets.compiled import inner
from flipsets.options import Cuts
from flipsets.search import subproblems as sub
from flipsets.search.menu import Menu, OptionTable
from flipsets.search.subproblems import CLOSED, MOVE, STAY, UNSOLVED, Pool, Structure

#: Each kind of cut as compiled code knows it.
CODES = {kind: code for code, kind in enumerate(Cuts)}
MINIMAL, SUBSETS = CODES[Cuts.MINIMAL], CODES[Cuts.SUBSETS]
DISJOINT, ACTIONS = CODES[Cuts.DISJOINT], CODES[Cuts.ACTIONS]


class Cut(NamedTuple):
    """What an earlier solution forbids."""

    kind: int
    choice: Ints  # [block]
    position: Floats


@inner
def breaks_cut(table: OptionTable, structure: Structure, menu: Menu, pool: Pool, node: int, cut: Cut) -> bool:
    """Whether a subproblem's solution breaks a cut."""
    if cut.kind == ACTIONS:
        for block in range(len(cut.choice)):
            if (
                pool.choice[node, block] != cut.choice[block]
                or pool.position[node, block] != cut.position[block]
            ):
                return False
        return True
    for variable, block in enumerate(structure.block_of):
        then = sub.moves(table, structure, menu, variable, cut.choice[block])
        now = sub.moves(table, structure, menu, variable, pool.choice[node, block])
        if cut.kind == DISJOINT:
            if then and now:
                return True
        elif then != now and (then or cut.kind == SUBSETS):
            return False
    return cut.kind != DISJOINT


@inner
def branch_on_action(table: OptionTable, menu: Menu, whole: Bools, pool: Pool, node: int, cut: Cut) -> None:
    """For an ACTIONS cut: children for each block, which differ from the solution first in that block."""
    for block, option in enumerate(cut.choice):
        position = -1
        if whole[block] and len(table.span) and table.span[option + menu.offset[block]] > 0:
            position = int(cut.position[block])
        for kind in range(sub.OTHER, sub.AFTER + 1):
            if (kind == sub.OTHER) == (position < 0):
                sub.add(pool, node, UNSOLVED, kind, block, option, position)
        node = sub.add(pool, node, CLOSED, sub.SAME, block, option, position)


@inner
def branch_on_features(
    table: OptionTable, structure: Structure, menu: Menu, pool: Pool, node: int, cut: Cut
) -> None:
    """For the other cuts: children that act on another set of features."""
    for variable, block in enumerate(structure.block_of):
        moved = sub.moves(table, structure, menu, variable, cut.choice[block])
        if cut.kind == SUBSETS:  # the set differs first in this variable
            sub.add(pool, node, UNSOLVED, STAY if moved else MOVE, variable, 0, 0)
            node = sub.add(pool, node, CLOSED, MOVE if moved else STAY, variable, 0, 0)
        elif moved and cut.kind == DISJOINT:  # one child, in which they all stay
            node = sub.add(pool, node, CLOSED, STAY, variable, 0, 0)
        elif moved:
            sub.add_ban(pool, node, variable)
    if cut.kind == DISJOINT:
        pool.nodes[node].state = UNSOLVED


@inner
def _row_holds(table: OptionTable, menu: Menu, pool: Pool, node: int, row: int) -> bool:
    total = menu.allowance[row]
    for block in range(len(menu.offset)):
        entry, t = pool.choice[node, block] + menu.offset[block], pool.position[node, block]
        total += table.gain[row, entry] + (t * table.gain_slope[row, entry] if t else 0.0)
    return bool(total >= menu.need[row])


@inner
def branch_on_clause(table: OptionTable, structure: Structure, menu: Menu, pool: Pool, node: int) -> bool:
    """Add a child for each alternative of the first clause that a subproblem's solution breaks, if any."""
    clause_starts, row_starts = structure.clause_starts, structure.alternative_starts
    for clause in range(len(clause_starts) - 1):
        alternatives, met = range(clause_starts[clause], clause_starts[clause + 1]), False
        for alternative in alternatives:
            holds = True
            for row in range(row_starts[alternative], row_starts[alternative + 1]):
                holds &= _row_holds(table, menu, pool, node, row)
            met |= holds or sub.is_enforced(pool, node, alternative)
        if not met:
            for alternative in alternatives:
                sub.add(pool, node, UNSOLVED, sub.ALTERNATIVE, alternative, 0, 0)
            return True
    return False
