"""The open subproblems of one applicant. Each is a chain of restrictions on the menu.

No-good cuts and disjunctive rules are enforced lazily, as in Lawler's method: when a subproblem's best
solution breaks one, the subproblem is replaced by children that leave that solution out. The knapsack and
tree searches therefore never see a cut, only fewer options.
"""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.compiled import inner
from flipsets.search.knapsack import TIE
from flipsets.search.menu import Menu, Options

#: Restrictions: a variable must stay or MOVE; a block's choice is the SAME as, OTHER than, BEFORE or AFTER a
#: given one; an ALTERNATIVE of a clause must hold.
STAY, MOVE, SAME, OTHER, BEFORE, AFTER, ALTERNATIVE = range(7)
#: The columns of `Pool.links`.
PARENT, KIND, SUBJECT, OPTION, POSITION, STATE, FINGERPRINT = range(7)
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
    node = pool.size[0]
    pool.size[0] += 1
    links = pool.links[node]
    links[PARENT], links[KIND], links[SUBJECT], links[OPTION], links[POSITION] = (
        parent,
        kind,
        subject,
        option,
        position,
    )
    mixed = (((position * 1_000_003 + option) * 1_000_003 + subject) * 8 + kind + 1) * 0x2545F4914F6CDD1D
    links[FINGERPRINT] = pool.links[parent, FINGERPRINT] + (mixed ^ (mixed >> 29)) * 0x5851F42D4C957F2D
    links[STATE] = state
    for column in range(3):
        pool.key[node, column] = pool.key[parent, column]
    for other in range(1, node if state else 0):  # the same restrictions in another order
        if pool.links[other, FINGERPRINT] == links[FINGERPRINT] and pool.links[other, STATE]:
            links[STATE] = CLOSED
    return node


@inner
def start(pool: Pool) -> None:
    pool.size[0] = 1
    pool.links[0, PARENT], pool.links[0, STATE], pool.links[0, FINGERPRINT] = -1, UNSOLVED, 0
    for column in range(3):
        pool.key[0, column] = 0.0


@inner
def _precedes(pool: Pool, node: int, other: int) -> bool:
    for column in range(3):
        mine, theirs = pool.key[node, column], pool.key[other, column]
        if abs(mine - theirs) > TIE * abs(theirs):
            return mine < theirs
    return pool.links[node, STATE] > pool.links[other, STATE]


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
def restrict(o: Options, layout: Layout, pool: Pool, node: int, menu: Menu) -> None:
    """Open in the menu what a subproblem allows."""
    for option in range(menu.starts[-1]):
        menu.low[option], menu.high[option] = 0.0, 0.0
    for block in range(len(menu.offset) if len(o.span) else 0):
        for option in range(menu.starts[block], menu.starts[block + 1]):
            menu.high[option] = o.span[option + menu.offset[block]]
    for row in range(len(menu.active)):
        menu.active[row] = layout.hard[row]
    while node > 0:
        kind, subject = pool.links[node, KIND], pool.links[node, SUBJECT]
        if kind == ALTERNATIVE:
            for row in range(layout.alternative_starts[subject], layout.alternative_starts[subject + 1]):
                menu.active[row] = True
        elif kind > MOVE:
            _restrict_choice(menu, kind, subject, pool.links[node, OPTION], pool.links[node, POSITION])
        else:
            block = layout.block_of[subject]
            for option in range(menu.starts[block], menu.starts[block + 1]):
                if moves(o, layout, menu, subject, option) != (kind == MOVE):
                    menu.low[option] = np.inf
        node = pool.links[node, PARENT]


@inner
def moves(o: Options, layout: Layout, menu: Menu, variable: int, option: int) -> bool:
    """Whether an option of a variable's block acts on that variable."""
    block = layout.block_of[variable]
    if layout.bit_of[variable] == 0:  # alone in its block
        return option != menu.starts[block]
    return o.changed[option + menu.offset[block]] & layout.bit_of[variable] != 0


@inner
def is_enforced(pool: Pool, node: int, alternative: int) -> bool:
    while node > 0:
        if pool.links[node, KIND] == ALTERNATIVE and pool.links[node, SUBJECT] == alternative:
            return True
        node = pool.links[node, PARENT]
    return False
