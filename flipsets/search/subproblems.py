"""The open subproblems of one applicant. Each is a chain of restrictions on the menu, from itself to the root."""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.compiled import Records, inner, record, signed, span
from flipsets.search.menu import CUSTOM, FREE, MOVES, STAYS, Menu, OptionTable
from flipsets.search.outcome import TOLERANCE

#: Kinds of restriction: a variable must STAY or MOVE; a block's choice is the SAME as, OTHER than, BEFORE or
#: AFTER a given one; an ALTERNATIVE of a clause must hold.
STAY, MOVE, SAME, OTHER, BEFORE, AFTER, ALTERNATIVE = range(7)
#: States. A CLOSED subproblem is only a link in its children's chains; a SETTLED one's solution is its best.
CLOSED, UNSOLVED, UNSETTLED, SETTLED = range(4)

#: `peak`, `cost` and `tie` are its solution's, or until it is solved its parent's. Its restriction is of a `kind`,
#: on the variable, block or alternative `subject`. `bans` is a checksum of a chain that only makes variables stay,
#: and else -1.
SUBPROBLEM = record(
    peak="f8",
    cost="f8",
    tie="f8",
    state="i8",
    parent="i8",
    kind="i8",
    subject="i8",
    option="i8",
    position="i8",
    bans="i8",
)


class Structure(NamedTuple):
    """Where the variables and the clauses are. It is the same for all applicants."""

    block_of: Ints  # [variable]
    bit_of: Ints  # [variable] its bit in `OptionTable.changed`, or 0 if it is alone in its block
    hard: Bools  # [row] false for a row of a clause
    clause_starts: Ints  # [clause + 1] into the alternatives
    alternative_starts: Ints  # [alternative + 1] into the rows


class Pool(NamedTuple):
    size: Ints  # [1]
    nodes: Records  # the root comes first
    choice: Ints  # [subproblem, block] its solution
    position: Floats


def new_pool(capacity: int, blocks: int) -> Pool:
    choice, position = np.empty((capacity, blocks), np.int64), np.empty((capacity, blocks))
    return Pool(np.zeros(1, np.int64), np.empty(capacity, SUBPROBLEM), choice, position)


@inner
def start(pool: Pool) -> None:
    """Leave only the root, unsolved."""
    pool.size[0], root = 1, pool.nodes[0]
    root.parent, root.state, root.bans = -1, UNSOLVED, 0
    root.peak = root.cost = root.tie = 0.0


@inner
def add(pool: Pool, parent: int, state: int, kind: int, subject: int, option: int, position: int) -> int:
    """A subproblem with one more restriction."""
    node: int = pool.size[0]
    pool.size[0] += 1
    new, old = pool.nodes[node], pool.nodes[parent]
    new.parent, new.state, new.bans = parent, state, -1
    new.kind, new.subject, new.option, new.position = kind, subject, option, position
    new.peak, new.cost, new.tie = old.peak, old.cost, old.tie
    return node


@inner
def _bans_all(nodes: Records, node: int, other: int) -> bool:
    """Whether a chain of bans holds every ban of another."""
    while other > 0:
        link = node
        while link > 0 and nodes[link].subject != nodes[other].subject:
            link = nodes[link].parent
        if link == 0:
            return False
        other = nodes[other].parent
    return True


@inner
def add_ban(pool: Pool, parent: int, variable: int) -> None:
    """A subproblem in which one more variable stays, unless one bans the same variables in another order."""
    node, nodes = add(pool, parent, UNSOLVED, STAY, variable, 0, 0), pool.nodes
    if nodes[parent].bans >= 0:
        bans = nodes[node].bans = nodes[parent].bans + (variable + 1) ** 3
        for other in range(1, node):
            if nodes[other].bans == bans and _bans_all(nodes, other, node):
                pool.size[0] -= 1
                return


@inner
def _precedes(one: Records, other: Records) -> bool:
    """By peak, cost and tie-breaker; of two that are equal, the solved one."""
    for mine, theirs in ((one.peak, other.peak), (one.cost, other.cost), (one.tie, other.tie)):
        if abs(mine - theirs) > TOLERANCE * abs(theirs):
            return bool(mine < theirs)
    return bool(one.state > other.state)


@inner
def most_promising(pool: Pool) -> int:
    """The open subproblem that comes first, or -1."""
    best, nodes = -1, pool.nodes
    for node in span(0, pool.size[0]):
        if nodes[node].state != CLOSED and (best < 0 or _precedes(nodes[node], nodes[best])):
            best = signed(node)
    return best


@inner
def worst_wanted(pool: Pool, wanted: int) -> float:
    """The cost that `wanted` settled subproblems reach, or infinity if there are fewer."""
    cost, counted = -1.0, 0
    while counted < wanted and cost < np.inf:
        least, equal = np.inf, 0
        for node in pool.nodes[: pool.size[0]]:
            if node.state == SETTLED and cost < node.cost <= least:
                least, equal = node.cost, equal * (node.cost == least) + 1
        cost, counted = least, counted + equal
    return cost


@inner
def is_enforced(pool: Pool, node: int, alternative: int) -> bool:
    while node > 0:
        if pool.nodes[node].kind == ALTERNATIVE and pool.nodes[node].subject == alternative:
            return True
        node = pool.nodes[node].parent
    return False


@inner
def moves(table: OptionTable, structure: Structure, menu: Menu, variable: int, option: int) -> bool:
    """Whether an option of a variable's block acts on that variable."""
    block, bit = structure.block_of[variable], structure.bit_of[variable]
    if bit == 0:
        return bool(option != menu.starts[block])
    return bool(table.changed[option + menu.offset[block]] & bit)


@inner
def _open_block(table: OptionTable, menu: Menu, block: int) -> None:
    low, high, options = menu.low, menu.high, span(menu.starts[block], menu.starts[block + 1])
    for option in options:
        low[option] = 0.0
    if len(table.span):
        for option in options:
            high[option] = table.span[signed(option) + menu.offset[block]]
    menu.mode[block] = FREE


@inner
def _restrict_choice(menu: Menu, kind: int, block: int, chosen: int, position: int) -> None:
    """Compare a block's choice with an option, and with a position along it unless that is -1."""
    menu.mode[block] = CUSTOM
    for option in range(menu.starts[block], menu.starts[block + 1]):
        if option != chosen:
            if kind == SAME or (kind == BEFORE and option > chosen) or (kind == AFTER and option < chosen):
                menu.low[option] = np.inf
        elif kind == OTHER:
            menu.low[option] = np.inf
        elif position >= 0:
            if kind != AFTER:
                menu.high[option] = min(menu.high[option], position - (kind == BEFORE))
            if kind != BEFORE:
                menu.low[option] = max(menu.low[option], position + (kind == AFTER))


@inner
def _restrict_variable(
    table: OptionTable, structure: Structure, menu: Menu, kind: int, variable: int
) -> None:
    """Make a variable stay, or move."""
    block, low = structure.block_of[variable], menu.low
    stay, end = menu.starts[block], menu.starts[block + 1]
    if structure.bit_of[variable] == 0:
        for option in span(stay + 1, end) if kind == STAY else span(stay, stay + 1):
            low[option] = np.inf
        mode = STAYS if kind == STAY else MOVES
        menu.mode[block] = mode if menu.mode[block] == FREE or menu.mode[block] == mode else CUSTOM
        return
    menu.mode[block] = CUSTOM
    for joint in range(stay, end):
        if moves(table, structure, menu, variable, joint) != (kind == MOVE):
            low[joint] = np.inf


@inner
def restrict(table: OptionTable, structure: Structure, pool: Pool, node: int, menu: Menu) -> None:
    """Open in the menu what a subproblem allows."""
    for block in range(len(menu.offset)):
        if menu.mode[block] != FREE:
            _open_block(table, menu, block)
    for row in range(len(menu.active)):
        menu.active[row] = structure.hard[row]
    while node > 0:
        link, starts = pool.nodes[node], structure.alternative_starts
        if link.kind == ALTERNATIVE:
            for row in range(starts[link.subject], starts[link.subject + 1]):
                menu.active[row] = True
        elif link.kind <= MOVE:
            _restrict_variable(table, structure, menu, link.kind, link.subject)
        else:
            _restrict_choice(menu, link.kind, link.subject, link.option, link.position)
        node = link.parent
