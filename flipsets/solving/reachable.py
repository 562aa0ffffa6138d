"""Each applicant's best reachable score: what an engine finds when cost is no object."""

from dataclasses import replace

import numpy as np

from flipsets.applicants import Applicants
from flipsets.engine import Proposals
from flipsets.options import Options
from flipsets.problem import Problem
from flipsets.solving.enumeration import FALLBACK


def best_reachable(problem: Problem, applicants: Applicants, options: Options | None = None) -> Proposals:
    """Each applicant's allowed action with the best score: one that passes the knock-out rules, if any does."""
    options = replace(options or Options(), items=1)
    best = _propose(problem, applicants, options, knock_outs=True)
    if problem.decision.knock_outs and len(rest := np.setdiff1d(np.arange(len(applicants)), best.owner)):
        others = _propose(problem, applicants.take(rest), options, knock_outs=False)
        order = np.argsort(owner := np.concatenate([best.owner, rest[others.owner]]))
        best.owner, best.own = owner[order], np.hstack([best.own, others.own])[:, order]
        best.optimal, best.end[rest] = np.concatenate([best.optimal, others.optimal])[order], others.end
    for variable, values in zip(problem.space.variables, best.own, strict=True):
        if variable.is_continuous:
            moved = values != applicants.values[variable.index, best.owner]
            values[moved] = variable.snap(values[moved])
    return best


def _propose(problem: Problem, applicants: Applicants, options: Options, knock_outs: bool) -> Proposals:
    from flipsets.search.engine import prepare

    if not isinstance(search := prepare(problem, best_score=True, knock_outs=knock_outs), str):
        return search.propose(applicants.values, options)
    from flipsets.formulation import propose_best
    from flipsets.solvers import get_solver

    solver = get_solver(FALLBACK if options.uses_search else options.solver)
    return propose_best(problem, applicants, options, solver, knock_outs)
