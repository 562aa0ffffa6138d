"""The engine's entry points. Applicants go in blocks, which share their tables and their replays."""

from collections.abc import Callable, Iterator
from time import perf_counter
from typing import Any

import numpy as np

from flipsets.applicants import Applicants
from flipsets.arrays import Bools, Floats, Ints
from flipsets.engine import End, Proposals
from flipsets.formulation import items
from flipsets.formulation.applicant import Applicant
from flipsets.formulation.budget import Budget
from flipsets.formulation.encoding import Aim, Encoding, Goal, Lessons
from flipsets.formulation.layout import Layout
from flipsets.formulation.menu import menus
from flipsets.formulation.repair import MARGINS
from flipsets.formulation.stage import Replaying
from flipsets.options import Options
from flipsets.problem import Problem
from flipsets.replay import settle
from flipsets.solvers import Milp, Solver, get_solver
from flipsets.space import Evaluation

#: Which of the actions `own[variable, item]` of the rows `owner[item]` hold, and their printed values.
Judge = Callable[[Ints, Floats], tuple[Bools, Floats]]

_BLOCK_ROWS, _BLOCK_CELLS = 128, 1_000_000


def propose(problem: Problem, applicants: Applicants, options: Options, solver: Solver | str) -> Proposals:
    """The flipset of each applicant, all of whom are valid and denied."""
    states = _states(_layout(problem), applicants, options, get_solver(solver))
    judge = _replay(problem, applicants)
    return _collect(problem, applicants, states, lambda state: items.flipset(state, options.items), judge)


def propose_best(
    problem: Problem, applicants: Applicants, options: Options, solver: Solver | str, knock_outs: bool = True
) -> Proposals:
    """Each applicant's allowed action with the best score, approved or not; none if no action is allowed."""
    layout = _layout(problem, ("score",) if knock_outs else ("score", "knock_out"))

    def allowed(owner: Ints, own: Floats) -> tuple[Bools, Floats]:
        old = applicants.values[:, owner]
        for variable, values in zip(layout.variables, own, strict=True):
            if variable.is_continuous:
                values[:] = np.where(values == old[variable.index], values, variable.snap(values))
        after = Evaluation(problem.columns, old, dict(zip(layout.position, own, strict=True)))
        holds = np.ones(len(owner), bool)
        for requirement in (*layout.requirements, *layout.limits):
            holds &= after.holds(requirement)[1]
        return holds, own

    states = _states(layout, applicants, options, get_solver(solver))
    return _collect(problem, applicants, states, items.best_score, allowed)


def formulate(problem: Problem, applicants: Applicants, row: int) -> Milp:
    """One applicant's whole MILP, with names and no reduction. Its optimum is the first item's cost.

    Where pieces approximate a curve, HiGHS first finds out how finely they must be cut for that to hold.
    """
    layout, person = _layout(problem), applicants.take([row])
    goal = Goal(Aim.PEAK if problem.space.minimises_peak else Aim.TOTAL)
    with np.errstate(all="ignore"):
        ((state,),) = _states(layout, person, Options(), get_solver("highs"))
        encoding = Encoding(layout, state.whole, state.lessons, goal, named=True)
        if encoding.enclosures or not all(layout.listed):
            _run([state], [items.flipset(state, 1)], 0, _replay(problem, person))
            margin = MARGINS[1] if state.budget.rejected else 0.0
            encoding = Encoding(layout, state.whole, state.lessons, goal, margin, named=True)
        return encoding.milp


def _layout(problem: Problem, without: tuple[str, ...] = ()) -> Layout:
    """The layout of the requirements but for some kinds. Without the score's, the score becomes the goal."""
    if (key := ("formulation", without)) not in problem.cache:
        space = problem.space
        kept = [each for each in space.requirements if each.kind not in ("limit", *without)]
        problem.cache[key] = Layout(space, kept, space.requirements[0].rows[0].slack if without else None)
    layout: Layout = problem.cache[key]
    return layout


def _replay(problem: Problem, applicants: Applicants) -> Judge:
    def judge(owner: Ints, own: Floats) -> tuple[Bools, Floats]:
        replayed = settle(problem, applicants, owner, own)
        return replayed.accepted, replayed.items.own

    return judge


def _states(
    layout: Layout, applicants: Applicants, options: Options, solver: Solver
) -> Iterator[list[Applicant]]:
    cells = (len(layout.forms) + 8) * sum(min(variable.size, 20_000) + 1 for variable in layout.variables)
    size = int(np.clip(_BLOCK_CELLS // (cells + 1), 1, _BLOCK_ROWS))
    for first in range(0, len(applicants), size):
        values = applicants.values[:, first : first + size]
        wholes: list[Any] = menus(layout, values) if all(layout.listed) else [None] * values.shape[1]
        yield [
            Applicant(layout, old, whole, Lessons(options.cuts), Budget(solver, options))
            for old, whole in zip(values.T, wholes, strict=True)
        ]


def _run(
    states: list[Applicant], tasks: list[Replaying[items.Listing]], first: int, judge: Judge
) -> list[items.Listing]:
    """Advance every row to its next replay, replay for all at once, and repeat. Rows count from `first`."""
    listings: dict[int, items.Listing] = {}
    answers: dict[int, Any] = dict.fromkeys(range(len(tasks)))
    while True:
        asked = {}
        for row, answer in answers.items():
            states[row].budget.resume()
            try:
                asked[row] = tasks[row].send(answer)
            except StopIteration as finished:
                listings[row] = finished.value
            states[row].budget.pause()
        if not asked:
            return [listings[row] for row in range(len(tasks))]
        counts = [own.shape[1] for own in asked.values()]
        accepted, own = judge(np.repeat(list(asked), counts) + first, np.hstack(list(asked.values())))
        spans = (
            slice(stop - count, stop) for count, stop in zip(counts, np.cumsum(counts).tolist(), strict=True)
        )
        answers = {row: (accepted[span], own[:, span]) for row, span in zip(asked, spans, strict=True)}


def _collect(
    problem: Problem,
    applicants: Applicants,
    blocks: Iterator[list[Applicant]],
    task: Callable[[Applicant], Replaying[items.Listing]],
    judge: Judge,
) -> Proposals:
    began, row = perf_counter(), 0
    proposals = Proposals.empty(len(problem.space.variables), len(applicants))
    found: list[tuple[int, Floats, bool]] = []
    with np.errstate(all="ignore"):
        for states in blocks:
            for state, listing in zip(states, _run(states, list(map(task, states)), row, judge), strict=True):
                found += [(row, own, optimal) for own, optimal in listing.items]
                proposals.end[row], proposals.nodes[row] = listing.end, state.budget.nodes
                proposals.solve_seconds += state.budget.solve_seconds
                proposals.rejected += state.budget.rejected
                if listing.end is End.FAILED:
                    proposals.reasons[row] = listing.reason
                if state.budget.verdict and not listing.items:
                    proposals.verdicts[row] = state.budget.verdict
                row += 1
    if found:
        owner, own, optimal = zip(*found, strict=True)
        proposals.owner, proposals.own, proposals.optimal = (
            np.array(owner),
            np.array(own).T.copy(),
            np.array(optimal),
        )
    proposals.build_seconds = perf_counter() - began - proposals.solve_seconds
    return proposals
