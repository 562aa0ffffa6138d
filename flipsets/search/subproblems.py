"""The open subproblems of one applicant. Each is a chain of restrictions on the menu.

No-good cuts and disjunctive rules are enforced lazily, as in Lawler's method: when a subproblem's best
solution breaks one, the subproblem is replaced by children that leave that solution out. The knapsack and
tree searches therefore never see a cut, only fewer options.
"""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.compiled import inner, signed, span
from flipsets.search.knapsack import TIE
from flipsets.search.menu import CUSTOM, FREE, MOVES, STAYS, Menu, Options

#: Restrictions: a variable must stay or MOVE; a block's choice is the SAME as, OTHER than, BEFORE or AFTER a
#: given one; an ALTERNATIVE of a clause must hold.
STAY, MOVE, SAME, OTHER, BEFORE, AFTER, ALTERNATIVE = range(7)
#: The columns of `Pool.links`. BANS is a checksum of a chain that only makes variables stay, and else -1.
PARENT, KIND, SUBJECT, OPTION, POSITION, STATE, BANS = range(7)
#: A subproblem's STATE. A SETTLED one's solution is known to be its best.
CLOSED, UNSOLVED, UNSETTLED, SETTLED = range(4)
#: The columns of `Pool.key`, which are compared in this order.
PEAK, COST, TIE_BREAK = range(3)


class Layout(NamedTuple):
    """What is the same for all applicants."""

    block_of: Ints  # [variable]
    bit_of: Ints  # [variable] its bit in `Options.changed`
    hard: Bools  # [row] false for a row of a clause
    clause_starts: Ints  # [clause + 1] into the alternatives
    alternative_starts: Ints  # [alternative + 1] into the rows


class Pool(NamedTuple):
    size: Ints  # [1]
    links: Ints  # [subproblem, column]
    key: Floats  # its solution's, or until it is solved its parent's
    choice: Ints  # [subproblem, block]
    position: Floats


def new_pool(capacity: int, blocks: int) -> Pool:
    links, choice = np.empty((capacity, 7), np.int64), np.empty((capacity, blocks), np.int64)
    return Pool(np.zeros(1, np.int64), links, np.empty((capacity, 3)), choice, np.empty((capacity, blocks)))


@inner
def add(pool: Pool, parent: int, state: int, kind: int, subject: int, option: int, position: int) -> int:
    """A subproblem with one more restriction. A CLOSED one is only a link in its children's chains."""
    node: int = pool.size[0]
    pool.size[0] += 1
    links = pool.links[node]
    links[PARENT], links[KIND], links[SUBJECT], links[OPTION], links[POSITION] = (
        parent,
        kind,
        subject,
        option,
        position,
    )
    links[BANS] = -1
    links[STATE] = state
    for column in range(3):
        pool.key[node, column] = pool.key[parent, column]
    return node


@inner
def _bans_all(links: Ints, node: int, other: int) -> bool:
    """Whether a chain of bans holds every ban of another."""
    while other > 0:
        link = node
        while link > 0 and links[link, SUBJECT] != links[other, SUBJECT]:
            link = links[link, PARENT]
        if link == 0:
            return False
        other = links[other, PARENT]
    return True


@inner
def add_ban(pool: Pool, parent: int, variable: int) -> None:
    """A subproblem in which one more variable stays, unless one bans the same variables in another order."""
    node, links = add(pool, parent, UNSOLVED, STAY, variable, 0, 0), pool.links
    if links[parent, BANS] >= 0:
        bans = links[node, BANS] = links[parent, BANS] + (variable + 1) ** 3
        for other in range(1, node):
            if links[other, BANS] == bans and _bans_all(links, other, node):
                pool.size[0] -= 1
                return


@inner
def start(pool: Pool) -> None:
    pool.size[0] = 1
    pool.links[0, PARENT], pool.links[0, STATE], pool.links[0, BANS] = -1, UNSOLVED, 0
    for column in range(3):
        pool.key[0, column] = 0.0


@inner
def _precedes(pool: Pool, node: int, other: int) -> bool:
    for column in range(3):
        mine, theirs = pool.key[node, column], pool.key[other, column]
        if abs(mine - theirs) > TIE * abs(theirs):
            return bool(mine < theirs)
    return bool(pool.links[node, STATE] > pool.links[other, STATE])


@inner
def most_promising(pool: Pool) -> int:
    best = -1
    for node in range(pool.size[0]):
        if pool.links[node, STATE] != CLOSED and (best < 0 or _precedes(pool, node, best)):
            best = node
    return best


@inner
def _restrict_choice(menu: Menu, kind: int, block: int, chosen: int, position: int) -> None:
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
def _restrict_lone(menu: Menu, kind: int, block: int) -> None:
    """Make a variable that is alone in its block stay, or move."""
    low, stay, mode = menu.low, menu.starts[block], STAYS if kind == STAY else MOVES
    for option in span(stay + (kind == STAY), menu.starts[block + 1] if kind == STAY else stay + 1):
        low[option] = np.inf
    menu.mode[block] = mode if menu.mode[block] == FREE or menu.mode[block] == mode else CUSTOM


@inner
def worst_wanted(pool: Pool, wanted: int) -> float:
    """The cost that `wanted` solved subproblems reach, or infinity if there are fewer."""
    cost, counted, links, key = -1.0, 0, pool.links, pool.key
    while counted < wanted and cost < np.inf:
        least, equal = np.inf, 0
        for node in span(0, pool.size[0]):
            if links[node, STATE] == SETTLED and cost < key[node, COST] <= least:
                least, equal = key[node, COST], equal * (key[node, COST] == least) + 1
        cost, counted = least, counted + equal
    return cost


@inner
def restrict(o: Options, layout: Layout, pool: Pool, node: int, menu: Menu) -> None:
    """Open in the menu what a subproblem allows."""
    for block in range(len(menu.offset)):
        if menu.mode[block] != FREE:
            low, high, options = menu.low, menu.high, span(menu.starts[block], menu.starts[block + 1])
            for option in options:
                low[option] = 0.0
            if len(o.span):
                for option in options:
                    high[option] = o.span[signed(option) + menu.offset[block]]
            menu.mode[block] = FREE
    for row in range(len(menu.active)):
        menu.active[row] = layout.hard[row]
    while node > 0:
        kind, subject = pool.links[node, KIND], pool.links[node, SUBJECT]
        if kind == ALTERNATIVE:
            for row in range(layout.alternative_starts[subject], layout.alternative_starts[subject + 1]):
                menu.active[row] = True
        elif kind > MOVE:
            _restrict_choice(menu, kind, subject, pool.links[node, OPTION], pool.links[node, POSITION])
            menu.mode[subject] = CUSTOM
        elif layout.bit_of[subject] == 0:
            _restrict_lone(menu, kind, layout.block_of[subject])
        else:
            block = layout.block_of[subject]
            menu.mode[block] = CUSTOM
            for option in range(menu.starts[block], menu.starts[block + 1]):
                if moves(o, layout, menu, subject, option) != (kind == MOVE):
                    menu.low[option] = np.inf
        node = pool.links[node, PARENT]


@inner
def moves(o: Options, layout: Layout, menu: Menu, variable: int, option: int) -> bool:
    """Whether an option of a variable's block acts on that variable."""
    block = layout.block_of[variable]
    if layout.bit_of[variable] == 0:  # alone in its block
        return bool(option != menu.starts[block])
    return bool(o.changed[option + menu.offset[block]] & layout.bit_of[variable])


@inner
def is_enforced(pool: Pool, node: int, alternative: int) -> bool:
    while node > 0:
        if pool.links[node, KIND] == ALTERNATIVE and pool.links[node, SUBJECT] == alternative:
            return True
        node = pool.links[node, PARENT]
    return False
