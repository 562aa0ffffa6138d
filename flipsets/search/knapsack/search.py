"""A subproblem's cheapest solution, and then of those that cost the same, the one with the least tie-breaker."""

from flipsets.arrays import Ints
from flipsets.compiled import inlined, inner
from flipsets.search.budget import WORK
from flipsets.search.knapsack.branching import Workspace, minimise
from flipsets.search.knapsack.loading import load_menu, to_menu
from flipsets.search.knapsack.problem import PIECES, ROWS, Knapsack, Solution, copy_solution
from flipsets.search.menu import Menu, OptionTable, cost_at, tie_at
from flipsets.search.outcome import FINISHED, FOUND, TIED, TOLERANCE, Wanted

#: The most work that goes into choosing among solutions of equal cost. An eighth of it is charged.
_TIE_WORK = 400_000


@inner
def _may_tie(knapsack: Knapsack, best: Solution, outcome: int) -> bool:
    """Whether another solution may cost the same: another choice, or other positions along straight costs."""
    tied, moving = outcome & TIED != 0, 0
    for chosen in best.choice:
        tied |= knapsack.twin[chosen]
        if knapsack.sizes[PIECES] and knapsack.high[chosen] > 0 and knapsack.curvature[chosen] == 0:
            moving += 2 if knapsack.slope[chosen] == 0 else 1
    return tied or moving > 1


@inner
def _cost(table: OptionTable, menu: Menu, solution: Solution) -> float:
    cost = 0.0
    for block, option in enumerate(solution.choice):
        cost += cost_at(table, option + menu.offset[block], solution.position[block])
    return cost


@inlined
def search_knapsack(
    table: OptionTable,
    menu: Menu,
    knapsack: Knapsack,
    workspace: Workspace,
    best: Solution,
    spare: Solution,
    wanted: Wanted,
    budget: Ints,
) -> int:
    """Put the solution in `best`, as indices in the menu; return FOUND and FINISHED as they apply."""
    budget[WORK] -= 1 + menu.starts[-1] // 64
    if not load_menu(table, menu, knapsack, best, False):
        return FINISHED
    hint = workspace.duals.hint
    for row in range(len(hint)):
        hint[row] = 0.0
    outcome = minimise(knapsack, workspace, best, wanted, budget)
    if not outcome & FOUND:
        return outcome & FINISHED
    break_tie = outcome & FINISHED and not wanted.any_will_do and _may_tie(knapsack, best, outcome)
    to_menu(knapsack, best)
    if break_tie:
        rows, tie, work = knapsack.sizes[ROWS], 0.0, budget[WORK]
        for row in range(rows + 1):  # the dual that proved the cost least rules out most options again
            hint[row] = workspace.root[row] if row < rows else 1.0
        for block, option in enumerate(best.choice):
            tie += tie_at(table, option + menu.offset[block], best.position[block])
        budget[WORK] = _TIE_WORK
        if (
            load_menu(table, menu, knapsack, best, True)
            and minimise(knapsack, workspace, spare, Wanted(0.0, tie, False), budget) & FOUND
            and spare.value[0] < tie * (1 - 100 * TOLERANCE)
        ):
            to_menu(knapsack, spare)
            if _cost(table, menu, spare) <= best.value[0] * (1 + 10 * TOLERANCE):  # no replay checks that row
                copy_solution(spare, best)
        budget[WORK] = work - (_TIE_WORK - budget[WORK]) // 8
    return outcome & (FOUND | FINISHED)
