"""From applicants to explanations."""

import math
from dataclasses import replace
from numbers import Real
from typing import Any

import numpy as np

from flipsets.applicants import Applicants
from flipsets.certificates import Certificate
from flipsets.errors import ProblemError
from flipsets.explanations.diagnosis import Diagnosis, diagnose
from flipsets.explanations.elastic import ElasticProblem
from flipsets.explanations.explanation import Explanation, Verdict
from flipsets.explanations.inquiry import Inquiry
from flipsets.explanations.queries import Oracle, together
from flipsets.options import Options
from flipsets.problem import Problem
from flipsets.results import STATUSES, Status
from flipsets.solving import solve_rows
from flipsets.tables import one_applicant, read_applicants

_SUMMARIES = {
    Verdict.TIGHT_LIMITS: "The stated limits block recourse: the model would approve if they were eased.",
    Verdict.KNOCKED_OUT: "A knock-out rule shuts this person out: easing other limits is not enough.",
    Verdict.MISSING_VALUES: "A missing value blocks recourse: easing other limits is not enough.",
    Verdict.SHUT_OUT: "The model shuts this person out: it denies even with every limit lifted.",
    Verdict.UNDECIDED: "There is no recourse, but a search stopped at its limit before the cause was clear.",
}
_BEYOND_BOUNDS = "The stated bounds block recourse: the model would approve, but only at values outside them."
_PARTIAL = " Some searches stopped at their limit, so the lists may be incomplete; raise effort."
_NOT_STUCK = {
    Status.APPROVED: "The applicant is approved today.",
    Status.RECOURSE: "The applicant has recourse.",
    Status.INVALID: "The row cannot be used: {}",
    Status.NONE_FOUND: "Neither an action nor a proof was found: {}",
}


def explain(problem: Problem, applicant: Any, **options: Any) -> Explanation:
    """Why one applicant has no recourse. The options are those of `explain_many`."""
    return explain_many(problem, one_applicant(applicant, problem.columns), **options)[0]


def explain_many(
    problem: Problem, applicants: Any, *, reach: float = 1.0, fixed: bool = True, **options: Any
) -> list[Explanation]:
    """An explanation for each row of a frame, a file or an `Applicants`.

    A lifted bound moves out by `reach` times the feature's span or size. `fixed` also tries other values of
    the features that cannot be acted on. The other options are those of `flipsets.Options`.
    """
    if not isinstance(reach, Real) or not 0 < reach < math.inf:
        raise ProblemError(f"reach: expected a number above 0, got {reach!r}")
    if not isinstance(applicants, Applicants):
        applicants = read_applicants(applicants, problem.columns)
    settings = replace(Options.of(**options), items=1, prove=False)
    answers = solve_rows(problem, applicants, settings)
    stuck = np.flatnonzero(answers.status == Status.INFEASIBLE.code)
    oracle = Oracle(ElasticProblem(problem, reach), answers.applicants.take(stuck), settings)
    found = oracle.run(together(diagnose(Inquiry(oracle, row), fixed) for row in range(len(stuck))))
    diagnoses = dict(zip(stuck.tolist(), found, strict=True))
    explanations = []
    for row, (code, today) in enumerate(zip(answers.status.tolist(), answers.score.tolist(), strict=True)):
        status, score = STATUSES[code], today if math.isfinite(today) else None
        if row in diagnoses:
            certificate = Certificate(problem, answers.certificates[row][0])
            explanations.append(_explanation(diagnoses[row], score, certificate))
        else:
            verdict = Verdict.UNDECIDED if status is Status.NONE_FOUND else Verdict.NOT_STUCK
            explanations.append(
                Explanation(verdict, _NOT_STUCK[status].format(answers.reasons.get(row)), score)
            )
    return explanations


def _explanation(found: Diagnosis, score: float | None, certificate: Certificate) -> Explanation:
    bounds = found.verdict is Verdict.TIGHT_LIMITS and found.beyond_bounds
    summary = _BEYOND_BOUNDS if bounds else _SUMMARIES[found.verdict]
    return Explanation(
        found.verdict,
        summary + _PARTIAL * (found.partial and found.verdict is not Verdict.UNDECIDED),
        score,
        certificate.best_score,
        certificate.shortfall,
        certificate.best_action,
        found.blocking,
        found.relaxations,
        found.fixed,
    )
