"""Checking today's score and decision, for many rows at once."""

from collections.abc import Iterator
from dataclasses import fields, replace

import numpy as np
import polars as pl

from flipsets.arrays import Floats
from flipsets.batch.output.solved import applicants_of
from flipsets.models import Trees
from flipsets.problem import Problem
from flipsets.replay import within_noise
from flipsets.results import Status
from flipsets.solving.triage import triage
from flipsets.space import Evaluation


class _WalkedTrees(Trees):
    """The same sum as the compiled walk, in plain NumPy."""

    def __call__(self, inputs: Floats) -> Floats:
        nodes, rows = self.nodes, np.arange(inputs.shape[1])
        total: Floats = np.full(len(rows), self.intercept)
        for root in nodes.roots:
            at = np.full(len(rows), root)
            while (inner := nodes.input[at] >= 0).any():
                x = inputs[nodes.input[at], rows]
                left = np.where(np.isnan(x), nodes.missing_left[at], x <= nodes.value[at])
                at = np.where(inner, np.where(left, nodes.left[at], nodes.right[at]), at)
            total = (total + nodes.value[at]).astype(self.precision).astype(float)
        return total / self.divisor


def uncompiled(problem: Problem) -> Problem:
    """The same problem, scored without Numba."""
    if not isinstance(form := problem.model.form, Trees):
        return problem
    walked = _WalkedTrees(**{part.name: getattr(form, part.name) for part in fields(form)})
    return problem.replace(model=replace(problem.model, form=walked))


def decision_failures(problem: Problem, results: pl.DataFrame, applicants: pl.DataFrame) -> Iterator[str]:
    """A line for each row whose score or decision today is not the model's."""
    people = applicants_of(applicants, problem)
    today, status = triage(problem, people), results["status"].fill_null("").to_numpy()
    with np.errstate(all="ignore"):
        evaluation = Evaluation(problem.columns, people.values)
        clear = ~within_noise(problem.model, evaluation, problem.space.decision[0])
    approved, denied = status == "approved", np.isin(status, ["recourse", "infeasible"])
    unusable = np.isin(np.arange(len(status)), list(today.faults))
    scored = np.isclose(results["score"].to_numpy(), today.score, rtol=1e-9, atol=1e-12)
    for wrong, fault in (
        (~np.isin(status, list(Status)), "the status is unknown"),
        ((approved | denied) & unusable, "the applicant cannot be used"),
        (approved & today.denied & clear, "it is listed as approved, but is denied"),
        (denied & ~today.denied & ~unusable & clear, "it is listed as denied, but is approved"),
        ((approved | denied) & ~unusable & ~scored, "today's score is not the model's"),
    ):
        yield from (f"decision, id {id}: {fault}" for id in results["id"].filter(wrong))
