"""Solving rows from start to finish: today's decision, items, certificates, and each row's status."""

import time
from dataclasses import replace
from typing import Any

import numpy as np

from flipsets.applicants import Applicants
from flipsets.arrays import Ints
from flipsets.engine import End
from flipsets.enumeration import SEARCH, Enumerated, best_reachable, enumerate_items
from flipsets.errors import ProblemError
from flipsets.options import Cuts, Options
from flipsets.problem import Problem
from flipsets.replay import action_of
from flipsets.results import Answers, Items, Result, Status
from flipsets.triage import triage

__all__ = ["best_reachable", "check_options", "solve_one", "solve_rows"]

_LIMITS = {
    End.WORK_LIMIT: "the work limit was reached; raise effort",
    End.TIME_LIMIT: "the time limit was reached",
    End.FAILED: "the solver failed",
}


def check_options(problem: Problem, options: Options) -> None:
    """Refuse options that cannot be honoured, before any row is solved."""
    if options.cuts in (Cuts.SUBSETS, Cuts.ACTIONS) and options.items > 1:
        for variable in problem.space.variables:
            if variable.is_continuous:
                raise ProblemError(
                    f"features.{variable.name} needs a step: cuts = {options.cuts.value!r} would reward an infinitesimal move"
                )
    if not isinstance(options.solver, str) or options.solver not in ("auto", SEARCH):
        from flipsets.solvers import get_solver

        get_solver(options.solver)


def solve_one(problem: Problem, applicant: Any, **options: Any) -> Result:
    from flipsets.tables import one_applicant

    return solve_rows(problem, one_applicant(applicant, problem.columns), Options.of(**options)).result(
        problem, 0
    )


def solve_rows(problem: Problem, applicants: Applicants, options: Options) -> Answers:
    """Every row's answer. A row's answer does not depend on the others. Threads may call this at once."""
    check_options(problem, options)
    today, count = triage(problem, applicants), len(applicants)
    status = np.full(count, Status.APPROVED.code)
    status[list(today.faults)] = Status.INVALID.code
    complete, timed_out = np.zeros((2, count), bool)
    engine, nodes = np.zeros((2, count), np.int64)
    answers = Answers(
        today.applicants, status, today.score, complete, timed_out, engine, [""], nodes, Items.none(problem),
        today.failed, today.broken, today.frozen, today.faults, {},
    )  # fmt: skip
    if len(rows := np.flatnonzero(today.denied)):
        denied = today.applicants.take(rows)
        found = enumerate_items(problem, denied, options)
        _enter(answers, rows, found)
        _certify(problem, denied, options, found, answers, rows)
    return answers


def _enter(answers: Answers, rows: Ints, found: Enumerated) -> None:
    answers.items = replace(found.items, owner=rows[found.items.owner])
    answers.status[rows] = Status.NONE_FOUND.code
    answers.status[answers.items.owner] = Status.RECOURSE.code
    answers.complete[rows] = (found.end == End.EXHAUSTED) & (answers.status[rows] == Status.RECOURSE.code)
    answers.timed_out[rows] = found.end == End.TIME_LIMIT
    answers.engines += found.engines
    answers.engine[rows], answers.nodes[rows] = found.engine + 1, found.nodes
    answers.build_seconds, answers.solve_seconds = found.build_seconds, found.solve_seconds
    for row in np.flatnonzero(found.end > End.EXHAUSTED).tolist():
        answers.reasons[int(rows[row])] = found.reasons.get(row) or _LIMITS[End(found.end[row])]


def _certify(
    problem: Problem, denied: Applicants, options: Options, found: Enumerated, answers: Answers, rows: Ints
) -> None:
    """Turn each claim of infeasibility into a checked proof, or leave the row as `none_found`."""
    claimed = np.flatnonzero((found.end == End.EXHAUSTED) & (answers.status[rows] == Status.NONE_FOUND.code))
    if not len(claimed) and not options.prove:
        return
    from flipsets.certificates import Unproved, certifier

    prover = certifier(problem)

    def limits() -> dict[str, Any]:
        return {
            "effort": options.effort,
            "deadline": options.time_limit and time.monotonic() + options.time_limit,
        }

    def enter(row: int, record: Any, claim: str, deadline: float | None) -> bool:
        if isinstance(record, Unproved):
            engine = found.engines[found.engine[row]]
            refuted = (
                "is false: an approved action exists"
                if record.action
                else f"could not be proved: {record.reason}"
            )
            answers.reasons[int(rows[row])] = f"the claim of {engine} that {claim} {refuted}"
            answers.timed_out[rows[row]] |= deadline is not None and time.monotonic() > deadline
            return False
        answers.certificates.setdefault(int(rows[row]), []).append(record)
        return True

    people = denied.take(claimed)
    best = best_reachable(problem, people, options) if len(claimed) else None
    actions = {} if best is None else dict(zip(best.owner.tolist(), best.own.T, strict=True))
    for person, row in enumerate(claimed.tolist()):
        action = action_of(problem, people.values[:, person], actions[person]) if person in actions else None
        given = limits()
        if enter(
            row,
            prover.infeasible(people.row(person), action, found.verdicts.get(row), **given),
            "no action exists",
            given["deadline"],
        ):
            answers.status[rows[row]], answers.complete[rows[row]] = Status.INFEASIBLE.code, True
    for row in np.unique(found.items.owner).tolist() if options.prove else ():
        items = range(*found.items.owner.searchsorted([row, row + 1]))
        listed, given = (
            [action_of(problem, denied.values[:, row], found.items.own[:, item]) for item in items],
            limits(),
        )
        for place, item in enumerate(items):
            if found.items.optimal[item]:
                record = prover.cheapest(
                    denied.row(row), listed[:place], listed[place], options.cuts.value, **given
                )
                answers.items.optimal[item] = enter(
                    row, record, f"item {place + 1} is cheapest", given["deadline"]
                )
        if answers.complete[rows[row]]:
            record = prover.complete(denied.row(row), listed, options.cuts.value, **given)
            answers.complete[rows[row]] = enter(row, record, "the flipset is complete", given["deadline"])
