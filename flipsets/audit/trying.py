"""Trying actions that no engine proposed: whether they keep the rules, and whether they are approved."""

from typing import NamedTuple

import numpy as np

from flipsets.applicants import Applicants
from flipsets.arrays import Bools, Floats
from flipsets.problem import Problem
from flipsets.space.evaluation import Evaluation

_DECISION = ("score", "knock_out")  # the kinds of requirement that make up the decision


class Holds(NamedTuple):
    """What floats can tell. Where it holds `possibly` but not `surely`, only the exact replay decides."""

    surely: Bools
    possibly: Bools


def no_action(problem: Problem, applicants: Applicants) -> Floats:
    """`own[variable, row]` when nobody does anything."""
    return applicants.values[[variable.index for variable in problem.space.variables]]


def keeps_rules(problem: Problem, after: Evaluation) -> Holds:
    """Where the action set's rules, domains and limit on changes hold."""
    return _all_hold(problem, after, decision=False)


def is_approved(problem: Problem, after: Evaluation) -> Holds:
    """Where every model's cut-off and the knock-out rules are met."""
    return _all_hold(problem, after, decision=True)


def _all_hold(problem: Problem, after: Evaluation, *, decision: bool) -> Holds:
    surely = possibly = np.ones((), bool)
    for requirement in problem.space.requirements:
        if (requirement.kind in _DECISION) == decision:
            sure, possible = after.holds(requirement)
            surely, possibly = surely & sure, possibly & possible
    return Holds(surely, possibly)
