"""Solving rows from start to finish: today's decision, items, certificates, and each row's status."""

from dataclasses import replace
from typing import Any

import numpy as np

from flipsets.answers import Answers
from flipsets.applicants import Applicants
from flipsets.arrays import Ints
from flipsets.engine import End
from flipsets.errors import ProblemError
from flipsets.options import Cuts, Options
from flipsets.problem import Problem
from flipsets.results import Result, Status
from flipsets.solving.claims import Claims
from flipsets.solving.enumeration import Enumerated, enumerate_items
from flipsets.solving.triage import Triage, triage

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
                    f"features.{variable.name} needs a step: "
                    f"cuts = {options.cuts.value!r} would reward an infinitesimal move"
                )
    if not options.uses_search:
        from flipsets.solvers import get_solver

        get_solver(options.solver)


def solve_one(problem: Problem, applicant: Any, **options: Any) -> Result:
    from flipsets.tables import one_applicant

    answers = solve_rows(problem, one_applicant(applicant, problem.columns), Options.of(**options))
    return answers.result(problem, 0)


def solve_rows(problem: Problem, applicants: Applicants, options: Options) -> Answers:
    """Every row's answer. A row's answer does not depend on the others. Threads may call this at once."""
    check_options(problem, options)
    today = triage(problem, applicants)
    answers = _before_solving(problem, today)
    if len(rows := np.flatnonzero(today.denied)):
        denied = today.applicants.take(rows)
        found = enumerate_items(problem, denied, options)
        _enter(answers, rows, found)
        Claims(problem, denied, options, found, answers, rows).settle()
    return answers


def _before_solving(problem: Problem, today: Triage) -> Answers:
    """Every row is approved or invalid, until a denied one is entered."""
    answers = Answers.blank(problem, today.applicants, Status.APPROVED)
    answers.status[list(today.faults)] = Status.INVALID.code
    answers.score, answers.reasons = today.score, today.faults
    answers.failed, answers.broken, answers.frozen = today.failed, today.broken, today.frozen
    return answers


def _enter(answers: Answers, rows: Ints, found: Enumerated) -> None:
    answers.items = replace(found.items, owner=rows[found.items.owner])
    answers.status[rows] = Status.NONE_FOUND.code
    answers.status[answers.items.owner] = Status.RECOURSE.code
    answers.complete[rows] = (found.end == End.EXHAUSTED) & (answers.status[rows] == Status.RECOURSE.code)
    answers.end[rows], answers.timed_out[rows] = found.end, found.end == End.TIME_LIMIT
    answers.engines += found.engines
    answers.engine[rows], answers.nodes[rows] = found.engine + 1, found.nodes
    answers.build_seconds, answers.solve_seconds = found.build_seconds, found.solve_seconds
    answers.rejected = found.rejected
    for row in np.flatnonzero(found.end > End.EXHAUSTED).tolist():
        answers.reasons[int(rows[row])] = found.reasons.get(row) or _LIMITS[End(found.end[row])]
