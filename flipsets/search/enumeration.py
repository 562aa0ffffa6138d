"""The kernel: for each applicant, solve subproblems best first, and branch on what their solutions break."""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.compiled import inlined, inner, lean_kernel
from flipsets.compiled.references import by_reference
from flipsets.engine import End
from flipsets.search import subproblems as sub
from flipsets.search.budget import STOP, WORK, is_spent
from flipsets.search.cuts import (
    ACTIONS,
    SUBSETS,
    Cut,
    branch_on_action,
    branch_on_clause,
    branch_on_features,
    breaks_cut,
)
from flipsets.search.menu import CUSTOM, OptionTable, cost_at, peak_at, tie_at
from flipsets.search.outcome import FINISHED, FOUND
from flipsets.search.subproblems import CLOSED, SETTLED, UNSETTLED, UNSOLVED, Pool, Structure
from flipsets.search.subsolver import Scratch, TreeScratch, solve_subproblem
from flipsets.search.tabulation.chunks import PerApplicant
from flipsets.search.tabulation.ladders import Ladders, price_ladders

#: A call returns after about this much work, so that Python can see an interruption.
_WORK_PER_CALL = 4_000_000
#: For more items than this, working out a ceiling takes longer than it saves.
_FEW_ITEMS = 32


class Request(NamedTuple):
    items: int
    cuts: int  # one of `cuts.CODES`
    work: int  # for each item
    rejected: Ints  # which solutions, counted as they come up, failed the replay in an earlier call


class Found(NamedTuple):
    """Solutions, in the order found. Those that were `rejected` are among them, with an owner of -1."""

    size: Ints  # [1]
    owner: Ints
    choice: Ints  # [solution, block] an index in the menu
    position: Floats
    optimal: Bools
    end: Ints  # [applicant] an `End`
    work: Ints


class Job(NamedTuple):
    table: OptionTable
    ladders: Ladders
    structure: Structure
    applicants: PerApplicant
    request: Request
    scratch: Scratch
    pool: Pool
    found: Found


def new_found(capacity: int, blocks: int, end: Ints, work: Ints) -> Found:
    owner, optimal = np.empty(capacity, np.int64), np.empty(capacity, bool)
    choice, position = np.empty((capacity, blocks), np.int64), np.empty((capacity, blocks))
    return Found(np.zeros(1, np.int64), owner, choice, position, optimal, end, work)


@inner
def _select(job: Job, applicant: int) -> None:
    """Point the menu at one applicant's options."""
    menu, each = job.scratch.menu, job.applicants
    price_ladders(job.table, job.ladders, each.standings, applicant)
    for block in range(len(menu.offset)):
        width = menu.starts[block + 1] - menu.starts[block]
        menu.offset[block] = each.first[block] + each.keys[block, applicant] * width - menu.starts[block]
        if len(job.table.span):
            menu.mode[block] = CUSTOM
        for mode in range(len(menu.loaded)):
            menu.loaded[mode, block] = -1
    for row in range(len(menu.need)):
        menu.need[row], menu.allowance[row] = each.need[row, applicant], each.allowance[row, applicant]
    for index in range(len(job.scratch.today)):
        job.scratch.today[index] = each.today[index, applicant]


@inner
def _record(job: Job, node: int, outcome: int) -> None:
    """Keep the solution that the subsolver left in its scratch."""
    table, pool, menu, best = job.table, job.pool, job.scratch.menu, job.scratch.best
    peak = cost = tie = 0.0
    for block in range(len(menu.offset) if outcome & FOUND else 0):
        option, t = best.choice[block], best.position[block]
        pool.choice[node, block], pool.position[node, block] = option, t
        entry = option + menu.offset[block]
        cost, tie = cost + cost_at(table, entry, t), tie + tie_at(table, entry, t)
        if len(table.peak):
            peak = max(peak, peak_at(table, entry, t))
    solved = pool.nodes[node]
    solved.peak, solved.cost, solved.tie = peak, cost, tie
    solved.state = CLOSED if not outcome & FOUND else SETTLED if outcome & FINISHED else UNSETTLED


@inner
def _branch(job: Job, node: int, first: int) -> bool:
    """Replace a solved subproblem by children if it breaks a clause, or a cut of the items from `first` on."""
    table, structure, menu, pool, found = job.table, job.structure, job.scratch.menu, job.pool, job.found
    for item in range(first, found.size[0]):
        cut = Cut(
            job.request.cuts if found.owner[item] >= 0 else ACTIONS, found.choice[item], found.position[item]
        )
        if breaks_cut(table, structure, menu, pool, node, cut):
            pool.nodes[node].state = CLOSED
            if cut.kind == ACTIONS:
                branch_on_action(table, menu, job.scratch.knapsack.whole, pool, node, cut)
            else:
                branch_on_features(table, structure, menu, pool, node, cut)
            return True
    if branch_on_clause(table, structure, menu, pool, node):
        pool.nodes[node].state = CLOSED
        return True
    return False


@inner
def _append(job: Job, node: int, first: int, applicant: int, optimal: bool) -> bool:
    """Put a subproblem's solution in `found`; false if it is one that was rejected."""
    found, item, accepted = job.found, job.found.size[0], True
    for ordinal in job.request.rejected:
        accepted &= ordinal != item - first
    for block in range(found.choice.shape[1]):
        found.choice[item, block] = job.pool.choice[node, block]
        found.position[item, block] = job.pool.position[node, block]
    found.owner[item], found.optimal[item] = applicant if accepted else -1, optimal
    found.size[0] += 1
    return accepted


@inner
def _each_solution_is_an_item(job: Job) -> bool:
    """True where cuts only partition the solutions. Each open one then bounds the cost of those still wanted."""
    partitions = job.request.cuts == SUBSETS or job.request.cuts == ACTIONS
    no_clauses = len(job.structure.clause_starts) == 1
    return partitions and no_clauses and len(job.request.rejected) == 0 and len(job.table.peak) == 0


@inlined
def _list_items(job: Job, trees: TreeScratch | None, applicant: int) -> bool:
    """Append one applicant's items to `found`; false if that needs a larger pool."""
    request, pool, found, budget = job.request, job.pool, job.found, job.scratch.budget
    most_children = 3 * len(job.structure.block_of) + len(job.structure.alternative_starts)
    bounded = _each_solution_is_an_item(job) and 1 < request.items <= _FEW_ITEMS
    first, items, proved, ceiling = found.size[0], 0, True, np.inf
    budget[WORK], found.work[applicant] = request.work, 0
    sub.start(pool)
    while items < request.items:
        node = sub.most_promising(pool)
        budget[WORK] -= 1 + pool.size[0] // 16
        if node < 0:
            break
        if pool.nodes[node].state == UNSOLVED:
            outcome = 0
            if not is_spent(budget):
                sub.restrict(job.table, job.structure, pool, node, job.scratch.menu)
                outcome = solve_subproblem(job.table, trees, job.scratch, pool.nodes[node].cost, ceiling)
            _record(job, node, outcome)
            proved &= outcome & FINISHED != 0
            if bounded and outcome & FOUND:
                ceiling = min(ceiling, sub.worst_wanted(pool, request.items - items))
        elif pool.size[0] + most_children > len(pool.nodes):
            found.size[0] = first
            return False
        elif not _branch(job, node, first):
            accepted = _append(job, node, first, applicant, proved)
            items += accepted
            if accepted and not proved:
                break
            found.work[applicant] += request.work - budget[WORK]
            budget[WORK] = request.work
    found.work[applicant] += request.work - budget[WORK]
    if proved:
        found.end[applicant] = End.ENOUGH.value if items == request.items else End.EXHAUSTED.value
    else:
        found.end[applicant] = End.TIME_LIMIT.value if budget[STOP] else End.WORK_LIMIT.value
    return True


@lean_kernel
def enumerate_rows(given: Job, trees: TreeScratch | None, applicant: int, end: int) -> tuple[int, bool]:
    """List the items of applicants from `applicant` to before `end`.

    Return the first that it did not reach, and whether the pool was large enough.
    """
    job, work = by_reference(given), 0
    most = job.request.items + len(job.request.rejected)
    while applicant < end and work < _WORK_PER_CALL and job.found.size[0] + most <= len(job.found.owner):
        _select(job, applicant)
        if not _list_items(job, by_reference(trees), applicant):
            return applicant, False
        work += job.found.work[applicant]
        applicant += 1
    return applicant, True
