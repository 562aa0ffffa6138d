"""The engine's entry points. Applicants go in blocks, which share their tabulation and their replays."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, pairwise
from time import perf_counter
from typing import Any

import numpy as np

from flipsets.applicants import Applicants
from flipsets.arrays import Bools, Floats, Ints
from flipsets.engine import End, Proposals
from flipsets.formulation import divisors
from flipsets.formulation.flipset import Listing, best_score, flipset
from flipsets.formulation.instance import Instance
from flipsets.formulation.milp import Goal, Objective
from flipsets.formulation.minimisation import Replaying
from flipsets.formulation.repair import MARGINS
from flipsets.formulation.solver_calls import SolverCalls
from flipsets.formulation.structure import Structure
from flipsets.formulation.tabulation import tabulate
from flipsets.options import Options
from flipsets.problem import Problem
from flipsets.replay import settle
from flipsets.solvers import Milp, Solver, get_solver
from flipsets.space import Evaluation

#: Which of the actions `own[variable, item]` of the rows `owner[item]` hold, and their printed values.
Replay = Callable[[Ints, Floats], tuple[Bools, Floats]]
Task = Callable[[Instance], Replaying[Listing]]

_BLOCK_ROWS, _BLOCK_CELLS = 128, 1_000_000


def propose(problem: Problem, applicants: Applicants, options: Options, solver: Solver | str) -> Proposals:
    """The flipset of each applicant, all of whom are valid and denied."""
    structure, replay = _structure(problem), _exact_replay(problem, applicants)
    return _propose(structure, applicants, options, solver, lambda each: flipset(each, options.items), replay)


def propose_best(
    problem: Problem, applicants: Applicants, options: Options, solver: Solver | str, knock_outs: bool = True
) -> Proposals:
    """Each applicant's allowed action with the best score, approved or not; none if no action is allowed."""
    structure = _structure(problem, ("score",) if knock_outs else ("score", "knock_out"))

    def allowed(owner: Ints, own: Floats) -> tuple[Bools, Floats]:
        old = applicants.values[:, owner]
        for variable, values in zip(structure.variables, own, strict=True):
            if variable.is_continuous:
                values[:] = np.where(values == old[variable.index], values, variable.snap(values))
        after = Evaluation(problem.columns, old, dict(zip(structure.position, own, strict=True)))
        holds = np.ones(len(owner), bool)
        for requirement in (*structure.requirements, *structure.limits):
            holds &= after.holds(requirement)[1]
        return holds, own

    return _propose(structure, applicants, options, solver, best_score, allowed)


def formulate(problem: Problem, applicants: Applicants, row: int) -> Milp:
    """One applicant's whole MILP, with names and no presolve. Its optimum is the first item's cost.

    Where pieces approximate a curve, HiGHS first finds out how finely they must be cut for that to hold.
    """
    structure, person = _structure(problem), applicants.take([row])
    goal = Goal(Objective.PEAK if problem.space.minimises_peak else Objective.TOTAL)
    with np.errstate(all="ignore"):
        calls = SolverCalls(get_solver("highs"), Options())
        instance = Instance(structure, person.values[:, 0], None, calls, cuts_ranges=False)
        divisors.set_floors(instance, divisors.FLOORS[0])
        model = instance.build(instance.all_options, goal, named=True)
        if model.expressions.enclosures or not structure.all_listed:
            _run_block([instance], lambda each: flipset(each, 1), 0, _exact_replay(problem, person))
            margin = MARGINS[1] if instance.calls.rejected else 0.0
            model = instance.build(instance.all_options, goal, margin, named=True)
        return model.milp


def _structure(problem: Problem, without: tuple[str, ...] = ()) -> Structure:
    """The structure of the requirements but for some kinds. Without the score's, the score is maximised."""
    if (key := ("formulation", without)) not in problem.cache:
        space = problem.space
        kept = [each for each in space.requirements if each.kind not in ("limit", *without)]
        problem.cache[key] = Structure(space, kept, space.requirements[0].rows[0].slack if without else None)
    structure: Structure = problem.cache[key]
    return structure


def _exact_replay(problem: Problem, applicants: Applicants) -> Replay:
    def replay(owner: Ints, own: Floats) -> tuple[Bools, Floats]:
        replayed = settle(problem, applicants, owner, own)
        return replayed.accepted, replayed.items.own

    return replay


def _propose(
    structure: Structure,
    applicants: Applicants,
    options: Options,
    solver: Solver | str,
    task: Task,
    replay: Replay,
) -> Proposals:
    began, proposals = perf_counter(), Proposals.empty(len(structure.variables), len(applicants))
    listings: list[Listing] = []
    with np.errstate(all="ignore"):
        for block in _blocks(structure, applicants, options, get_solver(solver)):
            for instance, listing in zip(block, _run_block(block, task, len(listings), replay), strict=True):
                _record(proposals, len(listings), listing, instance.calls)
                listings.append(listing)
    if items := [item for listing in listings for item in listing.items]:
        proposals.owner = np.arange(len(listings)).repeat([len(listing.items) for listing in listings])
        proposals.own = np.column_stack([item.own for item in items])
        proposals.optimal = np.array([item.optimal for item in items])
    proposals.build_seconds = perf_counter() - began - proposals.solve_seconds
    return proposals


def _record(proposals: Proposals, row: int, listing: Listing, calls: SolverCalls) -> None:
    proposals.end[row], proposals.nodes[row] = listing.end, calls.nodes
    proposals.solve_seconds += calls.solve_seconds
    proposals.rejected += calls.rejected
    if listing.end >= End.FAILED:
        proposals.reasons[row] = listing.reason
    if calls.verdict and not listing.items:
        proposals.verdicts[row] = calls.verdict


def _blocks(
    structure: Structure, applicants: Applicants, options: Options, solver: Solver
) -> Iterator[list[Instance]]:
    """Listed variables are tabulated for a whole block. Pieces depend on the applicant, and wait until needed."""
    cells = (len(structure.forms) + 8) * sum(
        min(variable.size, 20_000) + 1 for variable in structure.variables
    )
    size = int(np.clip(_BLOCK_CELLS // (cells + 1), 1, _BLOCK_ROWS))
    for first in range(0, len(applicants), size):
        values = applicants.values[:, first : first + size]
        tables = tabulate(structure, values) if structure.all_listed else [None] * values.shape[1]
        yield [
            Instance(structure, old, table, SolverCalls(solver, options))
            for old, table in zip(values.T, tables, strict=True)
        ]


def _run_block(block: Sequence[Instance], task: Task, first: int, replay: Replay) -> list[Listing]:
    """Advance every row to its next replay, replay for all at once, and repeat. Rows count from `first`."""
    running = list(map(task, block))
    listings: dict[int, Listing] = {}
    answers: dict[int, Any] = dict.fromkeys(range(len(block)))
    while True:
        asked = {}
        for row, answer in answers.items():
            block[row].calls.resume()
            try:
                asked[row] = running[row].send(answer)
            except StopIteration as finished:
                listings[row] = finished.value
            block[row].calls.pause()
        if not asked:
            return [listings[row] for row in range(len(block))]
        counts = [own.shape[1] for own in asked.values()]
        accepted, own = replay(np.repeat(list(asked), counts) + first, np.hstack(list(asked.values())))
        spans = pairwise(accumulate(counts, initial=0))
        answers = {row: (accepted[a:b], own[:, a:b]) for row, (a, b) in zip(asked, spans, strict=True)}
