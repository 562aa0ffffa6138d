"""The compiled enumeration of flipsets: solve subproblems best first, and branch on what their solutions break."""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.compiled import inlined, inner, lean_kernel
from flipsets.references import by_reference
from flipsets.search import subproblems as sub
from flipsets.search.knapsack import FINISHED, FOUND, STOP, WORK, is_spent
from flipsets.search.ladders import Ladders, Standings, price_ladders
from flipsets.search.menu import CUSTOM, Menu, Options, cost_at, tie_at
from flipsets.search.subproblems import CLOSED, SETTLED, STATE, UNSETTLED, UNSOLVED, Layout, Pool
from flipsets.search.subsolver import Scratch, Woods, solve_subproblem

#: Kinds of cut, in the order of `options.Cuts`.
MINIMAL, SUBSETS, DISJOINT, ACTIONS = range(4)
#: How a row ended, as in `engine.End`.
ENOUGH, EXHAUSTED, WORK_LIMIT, TIME_LIMIT = range(4)
#: A call returns after about this much work, so that Python can see an interruption.
_WORK_PER_CALL = 4_000_000
_FEW_ITEMS = 32


class Rows(NamedTuple):
    """What differs between applicants."""

    first: Ints  # [block] its first entry in `Options`
    keys: Ints  # [block, applicant] which of the block's sets of options
    need: Floats  # [row, applicant]
    allowance: Floats
    today: Floats  # [tree input, applicant]
    standings: Standings


class Request(NamedTuple):
    items: int
    cuts: int
    work: int  # for each item
    rejected: Ints  # which solutions, counted as they come up, failed the replay in an earlier call


class Found(NamedTuple):
    """Solutions, in the order found. Those that were `rejected` are among them, with an owner of -1."""

    size: Ints  # [1]
    owner: Ints
    choice: Ints  # [solution, block] an index in the menu
    position: Floats
    optimal: Bools
    end: Ints  # [applicant]
    work: Ints


@inner
def _breaks_cut(
    o: Options, layout: Layout, menu: Menu, pool: Pool, node: int, found: Found, item: int, cuts: int
) -> bool:
    if cuts == ACTIONS:
        for block in range(len(menu.offset)):
            if (
                pool.choice[node, block] != found.choice[item, block]
                or pool.position[node, block] != found.position[item, block]
            ):
                return False
        return True
    for variable, block in enumerate(layout.block_of):
        then = sub.moves(o, layout, menu, variable, found.choice[item, block])
        now = sub.moves(o, layout, menu, variable, pool.choice[node, block])
        if cuts == DISJOINT:
            if then and now:
                return True
        elif then != now and (then or cuts == SUBSETS):
            return False
    return cuts != DISJOINT


@inner
def _branch_on_cut(
    o: Options,
    layout: Layout,
    menu: Menu,
    whole: Bools,
    pool: Pool,
    node: int,
    found: Found,
    item: int,
    cuts: int,
) -> None:
    for block in range(len(whole) if cuts == ACTIONS else 0):
        option, position = found.choice[item, block], -1
        if whole[block] and len(o.span) and o.span[option + menu.offset[block]] > 0:
            position = int(found.position[item, block])
        for kind in range(sub.OTHER, sub.AFTER + 1):
            if (kind == sub.OTHER) == (position < 0):
                sub.add(pool, node, UNSOLVED, kind, block, option, position)
        node = sub.add(pool, node, CLOSED, sub.SAME, block, option, position)
    for variable in range(len(layout.block_of) if cuts != ACTIONS else 0):
        moved = sub.moves(o, layout, menu, variable, found.choice[item, layout.block_of[variable]])
        if cuts == DISJOINT:
            node = sub.add(pool, node, CLOSED, sub.STAY, variable, 0, 0) if moved else node
        elif cuts == SUBSETS:
            sub.add(pool, node, UNSOLVED, sub.STAY if moved else sub.MOVE, variable, 0, 0)
            node = sub.add(pool, node, CLOSED, sub.MOVE if moved else sub.STAY, variable, 0, 0)
        elif moved:
            sub.add_ban(pool, node, variable)
    if cuts == DISJOINT:
        pool.links[node, STATE] = UNSOLVED


@inner
def _row_holds(o: Options, menu: Menu, pool: Pool, node: int, row: int) -> bool:
    total = menu.allowance[row]
    for block in range(len(menu.offset)):
        entry, t = pool.choice[node, block] + menu.offset[block], pool.position[node, block]
        total += o.gain[row, entry] + (t * o.gain_slope[row, entry] if t else 0.0)
    return bool(total >= menu.need[row])


@inner
def _branch_on_clause(o: Options, layout: Layout, menu: Menu, pool: Pool, node: int) -> bool:
    """Replace a subproblem by one for each alternative of the first clause that its solution breaks, if any."""
    for clause in range(len(layout.clause_starts) - 1):
        met = False
        for alternative in range(layout.clause_starts[clause], layout.clause_starts[clause + 1]):
            holds = True
            for row in range(
                layout.alternative_starts[alternative], layout.alternative_starts[alternative + 1]
            ):
                holds &= _row_holds(o, menu, pool, node, row)
            met |= holds or sub.is_enforced(pool, node, alternative)
        if not met:
            for alternative in range(layout.clause_starts[clause], layout.clause_starts[clause + 1]):
                sub.add(pool, node, UNSOLVED, sub.ALTERNATIVE, alternative, 0, 0)
            return True
    return False


@inner
def _record(o: Options, s: Scratch, pool: Pool, node: int, state: int) -> None:
    """Keep the solution that the subsolver left in `s.best`."""
    pool.links[node, STATE] = CLOSED if not state & FOUND else SETTLED if state & FINISHED else UNSETTLED
    peak = cost = tie = 0.0
    for block in range(len(s.menu.offset) if state & FOUND else 0):
        option, t = s.best.choice[block], s.best.position[block]
        pool.choice[node, block], pool.position[node, block] = option, t
        entry = option + s.menu.offset[block]
        cost, tie = cost + cost_at(o, entry, t), tie + tie_at(o, entry, t)
        if len(o.peak):
            peak = max(peak, cost_at(o, entry, t) if t else o.peak[entry])
    pool.key[node, sub.PEAK], pool.key[node, sub.COST], pool.key[node, sub.TIE_BREAK] = peak, cost, tie


@inner
def _step(
    o: Options, layout: Layout, s: Scratch, request: Request, pool: Pool, node: int, found: Found, first: int
) -> bool:
    """Branch on what a solved subproblem's solution breaks; true if it breaks nothing."""
    for item in range(first, found.size[0]):
        cuts = request.cuts if found.owner[item] >= 0 else ACTIONS
        if _breaks_cut(o, layout, s.menu, pool, node, found, item, cuts):
            pool.links[node, STATE] = CLOSED
            _branch_on_cut(o, layout, s.menu, s.knapsack.whole, pool, node, found, item, cuts)
            return False
    if _branch_on_clause(o, layout, s.menu, pool, node):
        pool.links[node, STATE] = CLOSED
        return False
    return True


@inlined
def _list_items(
    o: Options,
    layout: Layout,
    woods: Woods | None,
    s: Scratch,
    request: Request,
    pool: Pool,
    found: Found,
    applicant: int,
) -> bool:
    """Append one applicant's items to `found`; false if that needs a larger pool."""
    budget, first, items, proved = s.budget, found.size[0], 0, True
    room = 3 * len(layout.block_of) + len(layout.alternative_starts)
    # Where cuts only partition the solutions, each open one will be an item, and bounds those still wanted.
    partitions = request.cuts == SUBSETS or request.cuts == ACTIONS
    partitions &= len(layout.clause_starts) == 1 and len(request.rejected) == 0 and len(o.peak) == 0
    ceiling = np.inf
    sub.start(pool)
    while items < request.items:
        node = sub.most_promising(pool)
        budget[WORK] -= 1 + pool.size[0] // 16
        if node < 0:
            break
        if pool.links[node, STATE] == UNSOLVED:
            state = 0
            if not is_spent(budget):
                sub.restrict(o, layout, pool, node, s.menu)
                state = solve_subproblem(o, woods, s, pool.key[node, sub.COST], ceiling)
            _record(o, s, pool, node, state)
            proved &= state & FINISHED != 0
            if partitions and state & FOUND and 1 < request.items <= _FEW_ITEMS:
                ceiling = min(ceiling, sub.worst_wanted(pool, request.items - items))
            continue
        if pool.size[0] + room > len(pool.key):
            found.size[0] = first
            return False
        if _step(o, layout, s, request, pool, node, found, first):
            item, accepted = found.size[0], True
            for ordinal in request.rejected:
                accepted &= ordinal != item - first
            for block in range(len(s.menu.offset)):
                found.choice[item, block], found.position[item, block] = (
                    pool.choice[node, block],
                    pool.position[node, block],
                )
            found.owner[item], found.optimal[item] = applicant if accepted else -1, proved
            found.size[0] += 1
            items += accepted
            if not proved and accepted:
                break
            found.work[applicant] += request.work - budget[WORK]
            budget[WORK] = request.work
    found.work[applicant] += request.work - budget[WORK]
    stopped = TIME_LIMIT if budget[STOP] else WORK_LIMIT
    found.end[applicant] = stopped if not proved else ENOUGH if items == request.items else EXHAUSTED
    return True


@inner
def _select(s: Scratch, rows: Rows, applicant: int, pieces: bool) -> None:
    for block in range(len(s.menu.offset)):
        s.menu.offset[block] = (
            rows.first[block]
            + rows.keys[block, applicant] * (s.menu.starts[block + 1] - s.menu.starts[block])
            - s.menu.starts[block]
        )
        if pieces:
            s.menu.mode[block] = CUSTOM
        for mode in range(len(s.menu.loaded)):
            s.menu.loaded[mode, block] = -1
    for row in range(len(s.menu.need)):
        s.menu.need[row], s.menu.allowance[row] = rows.need[row, applicant], rows.allowance[row, applicant]
    for index in range(len(s.today)):
        s.today[index] = rows.today[index, applicant]


class Job(NamedTuple):
    options: Options
    ladders: Ladders
    layout: Layout
    rows: Rows
    request: Request
    scratch: Scratch
    pool: Pool
    found: Found


@lean_kernel
def enumerate_rows(job: Job, woods: Woods | None, applicant: int, end: int) -> tuple[int, bool]:
    """List the items of applicants from `applicant` to before `end`.

    Return the first that it did not reach, and whether the pool was large enough.
    """
    j, work = by_reference(job), 0
    most = j.request.items + len(j.request.rejected)
    while applicant < end and work < _WORK_PER_CALL and j.found.size[0] + most <= len(j.found.owner):
        price_ladders(j.options, j.ladders, j.rows.standings, applicant)
        _select(j.scratch, j.rows, applicant, len(j.options.span) > 0)
        j.scratch.budget[WORK], j.found.work[applicant] = j.request.work, 0
        if not _list_items(
            j.options, j.layout, by_reference(woods), j.scratch, j.request, j.pool, j.found, applicant
        ):
            return applicant, False
        work += j.found.work[applicant]
        applicant += 1
    return applicant, True


def new_found(capacity: int, blocks: int, end: Ints, work: Ints) -> Found:
    owner, choice = np.empty(capacity, np.int64), np.empty((capacity, blocks), np.int64)
    return Found(
        np.zeros(1, np.int64),
        owner,
        choice,
        np.empty((capacity, blocks)),
        np.empty(capacity, bool),
        end,
        work,
    )
