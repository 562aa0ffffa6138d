"""Today's position of each applicant: who cannot be used, who is approved, and what holds the others back."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from flipsets.actions.rules import ENCODINGS
from flipsets.applicants import Applicants
from flipsets.arrays import Bools, Floats
from flipsets.costs import rank
from flipsets.models import Trees
from flipsets.problem import Problem
from flipsets.replay import library_approves, shown_score, within_noise
from flipsets.space import Evaluation
from flipsets.space.exact import holds_exactly
from flipsets.space.nodes import Requirement
from flipsets.spec import show

#: Models that work in float32 overflow not far above this.
_LARGEST = 1e30


@dataclass(frozen=True)
class Triage:
    applicants: Applicants  # with today's ratios filled in
    score: Floats
    denied: Bools  # never an invalid row
    faults: dict[int, str]
    failed: dict[str, Bools]
    broken: dict[str, Bools]
    frozen: dict[str, Bools]


def triage(problem: Problem, applicants: Applicants) -> Triage:
    space, count = problem.space, len(applicants)
    with np.errstate(all="ignore"):
        today = Evaluation(space.columns, applicants.values)
        score = np.broadcast_to(shown_score(problem, today), count).copy()
        faults = _Faults(problem, applicants, today, score).reasons
        valid = np.ones(count, bool)
        valid[list(faults)] = False
        failed = {each.title: valid & ~_holds(today, each) for each in space.decision}
        if problem.model.original:
            asked = valid & within_noise(problem.model, today, space.decision[0])
            verdict = library_approves(problem, problem.model, applicants, today, asked)
            failed[space.decision[0].title] = np.where(asked, ~verdict, failed[space.decision[0].title])
        denied = np.logical_or.reduce(list(failed.values()))
        broken: dict[str, Bools] = {}
        for each in space.plain_rules:
            broken[each.title] = broken.get(each.title, False) | (denied & ~_holds(today, each))
        frozen = {
            v.name: denied & ~v.column.usable(applicants.values[v.index])
            for v in space.variables
            if v.filled is None
        }
        if ratios := [j for j, column in enumerate(space.columns) if problem.actions[column.name].ratio]:
            values = applicants.values.copy()
            values[ratios] = [today.value(space.finals[j]) for j in ratios]
            applicants = replace(applicants, values=values)
    return Triage(applicants, np.where(valid, score, np.nan), denied, faults, failed, broken, frozen)


def _holds(today: Evaluation, requirement: Requirement) -> Bools:
    surely, possibly = today.holds(requirement)
    holds = np.broadcast_to(surely, today.old.shape[1]).copy()
    for row in np.flatnonzero(possibly & ~holds).tolist():
        holds[row] = holds_exactly(requirement, today.columns, today.old[:, row])
    return holds


class _Faults:
    """Why rows are invalid. The first reason found for a row stands."""

    def __init__(self, problem: Problem, applicants: Applicants, today: Evaluation, score: Floats) -> None:
        self.problem, self.applicants, self.today = problem, applicants, today
        self.reasons = dict(applicants.faults)
        self._check_sizes()
        self._check_ratios()
        self._check_needs()
        if len(problem.models) > 1 or not np.isfinite(score).all():
            self._check_model_inputs()
            self._flag(~np.isfinite(score), [], "the model's score is not finite")
        self._check_ordinals()
        self._check_encodings()

    def _flag(self, where: Any, columns: list[int], complaint: str) -> None:
        for row in np.flatnonzero(np.broadcast_to(where, len(self.applicants))).tolist():
            if row not in self.reasons:
                cells = ", ".join(self._describe(column, row) for column in columns)
                self.reasons[row] = f"{cells}: {complaint}" if cells else complaint

    def _describe(self, column: int, row: int) -> str:
        cell = self.applicants.cell(column, row)
        shown = "missing" if cell is None else repr(cell) if isinstance(cell, str) else show(cell)
        return f"{self.problem.columns[column].name} is {shown}"

    def _index(self, name: str) -> int:
        return next(j for j, column in enumerate(self.problem.columns) if column.name == name)

    def _check_sizes(self) -> None:
        huge = np.abs(self.applicants.values) > _LARGEST
        for j in np.flatnonzero(huge.any(axis=1)).tolist():
            self._flag(huge[j], [j], "too large to be a real value")

    def _check_ratios(self) -> None:
        for name, feature in self.problem.actions.features.items():
            if feature.ratio:
                j = self._index(feature.ratio[1])
                divisor = self.applicants.values[j]
                wrong = self.problem.columns[j].usable(divisor) & (divisor <= 0)
                self._flag(wrong, [j], f"the ratio {name} needs it above 0")

    def _check_model_inputs(self) -> None:
        for model, nodes in zip(self.problem.models, self.problem.space.inputs, strict=True):
            for item, node in zip(model.inputs, nodes, strict=True):
                value = self.today.value(node)
                rejected = np.isinf(value) if isinstance(model.form, Trees) else ~np.isfinite(value)
                names = self.problem.actions[item.feature].ratio or [item.feature]
                self._flag(rejected, [self._index(name) for name in names], "the model cannot score that")

    def _check_ordinals(self) -> None:
        for j, column in enumerate(self.problem.columns):
            if (feature := self.problem.actions[column.name]).type == "ordinal":
                values = self.applicants.values[j]
                wrong = column.usable(values) & np.isnan(rank(feature, values))
                self._flag(wrong, [j], "not one of its levels")

    def _check_needs(self) -> None:
        for need in self.problem.space.needs:
            applies = self._usable([] if need.unless_frozen is None else [need.unless_frozen])
            for j in need.columns:
                self._flag(applies & ~self._usable([j]), [j], f"{need.title} needs a value")
            for amount in need.amounts:
                read = sorted(amount.reads)
                wrong = applies & self._usable(read) & ~np.isfinite(self.today.value(amount))
                self._flag(wrong, read, f"{need.title} divides by zero")

    def _check_encodings(self) -> None:
        rules = [each for each in self.problem.space.requirements if each.kind == "rule"]
        for rule, requirement in zip(self.problem.actions.rules, rules, strict=True):
            if rule.kind in ENCODINGS:
                members = [self._index(name) for name in rule.members]
                values = self.applicants.values[members]
                wrong = ((values != 0) & (values != 1)).any(axis=0) | ~self.today.holds(requirement)[1]
                self._flag(self._usable(members) & wrong, members, f"this breaks the {rule.kind} encoding")

    def _usable(self, columns: list[int]) -> Any:
        """Where none of these is missing or a special code."""
        return np.all([self.problem.columns[j].usable(self.applicants.values[j]) for j in columns], axis=0)
