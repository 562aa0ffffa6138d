"""The say of the model's own library object, when it is at hand."""

from typing import Any

import numpy as np

from flipsets.applicants import Applicants
from flipsets.arrays import Bools
from flipsets.models import Model
from flipsets.problem import Problem
from flipsets.space import Evaluation
from flipsets.space.nodes import Requirement


def within_noise(model: Model, evaluation: Evaluation, requirement: Requirement) -> Any:
    """Where the library's rounding could put the score across the cut-off, or an input across an edge."""
    near, slack = evaluation.near_edges(requirement), requirement.rows[0].slack
    if model.noise:
        return near | (np.abs(evaluation.value(slack)) < model.noise * (1 + evaluation.size(slack)))
    return near


def library_approves(
    problem: Problem, model: Model, people: Applicants, evaluation: Evaluation, asked: Bools
) -> Bools:
    """The library object's own decision on the final values, for the rows that are `asked`; False elsewhere."""
    assert model.original
    approved, rows = np.zeros(len(people), bool), np.flatnonzero(asked)
    if len(rows):
        finals = np.array([evaluation.value(node)[rows] for node in problem.space.finals])
        answers = model.original.predict(problem.decision.quantity, people.take(rows).raw(finals))
        approved[rows] = problem.decision.accepts(model, answers)
    return approved
