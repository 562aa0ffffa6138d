"""Whether actions are allowed and approved, and what they cost.

Floats decide wherever their proved error bound allows. What is left goes to the checker's rational
arithmetic. If the model's library object is at hand, its own prediction must agree as well.
"""

from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from flipsets.answers import Items
from flipsets.applicants import Applicants, Cell
from flipsets.arrays import Bools, Floats, Ints
from flipsets.models import Additive
from flipsets.problem import Problem
from flipsets.replay.library import library_approves, within_noise
from flipsets.space import Evaluation, Space
from flipsets.space.decimals import printable, round_above, subtract
from flipsets.space.evaluation import EPSILON
from flipsets.space.exact import exact_value
from flipsets.space.nodes import Printed


@dataclass(frozen=True)
class Replayed:
    accepted: Bools
    items: Items  # one for each action, accepted or not


def action_of(problem: Problem, old: Floats, own: Floats) -> dict[str, Cell]:
    """One applicant's action by name, from `old[column]` and `own[variable]`."""
    return {
        variable.name: variable.column.decode(value)
        for variable, value in zip(problem.space.variables, own.tolist(), strict=True)
        if value != old[variable.index] and value == value
    }


def replay(problem: Problem, applicants: Applicants, owner: Ints, own: Floats) -> Replayed:
    """Check and price the actions `own[variable, item]` of the applicants `owner[item]`."""
    space, people = problem.space, applicants.take(owner)
    with np.errstate(all="ignore"):
        after = space.evaluation(people.values, own)
        allowed, cost = _price(space, people.values, own)
        accepted, certain = _meets_requirements(problem, people, after, allowed)
        final = {
            column: after.value(node)
            for column, node in enumerate(space.finals)
            if isinstance(node, Printed) and node.support
        }
        score = shown_score(problem, after)
        margin = problem.cutoff.sign * subtract(score, np.array(problem.cutoff.value)) + 0.0  # never -0.0
    for item in np.flatnonzero(accepted & ~certain).tolist():
        from flipsets.certificates import certifier

        action = action_of(problem, people.values[:, item], own[:, item])
        accepted[item] = certifier(problem).check_action(people.row(item), action) is None
    margin = np.where(accepted, np.maximum(margin, 0.0), margin)
    return Replayed(accepted, Items(owner, cost, np.zeros(len(owner), bool), score, margin, own, final))


def _meets_requirements(
    problem: Problem, people: Applicants, after: Evaluation, allowed: Bools
) -> tuple[Bools, Bools]:
    """Which of the allowed actions possibly meet every requirement, and which actions surely do."""
    possible, certain = allowed.copy(), np.ones(len(people), bool)
    for requirement, model in zip_longest(
        problem.space.requirements, problem.models
    ):  # the scores come first
        surely, possibly = after.holds(requirement)
        if model and model.original:
            noisy = within_noise(model, after, requirement)  # there the library has the last word
            possibly = library_approves(problem, model, people, after, possible & (possibly | noisy))
        possible &= possibly
        certain &= surely
    return possible, certain


def shown_score(problem: Problem, evaluation: Evaluation) -> Floats:
    """Each row's score, without float noise where it is a sum of decimals: 0.7 + 0.1 is 0.8."""
    model, node, approval = problem.model, problem.space.score, problem.space.decision[0]
    score = np.full(evaluation.old.shape[1], evaluation.value(node))
    if not model.original:  # else the library's floats choose the bin
        for row in np.flatnonzero(evaluation.near_edges(approval)).tolist():
            score[row] = exact_value(node, evaluation.row(row))
    if model.noise or not isinstance(model.form, Additive):
        return score
    return round_above(score, EPSILON * evaluation.size(approval.rows[0].slack))


class _RowsOf(dict[int, Floats]):
    """Some rows of each column, taken when that column is first read."""

    def __init__(self, values: Floats, rows: Ints) -> None:
        self.source, self.rows = values, rows

    def __missing__(self, column: int) -> Floats:
        return self.setdefault(column, self.source[column][self.rows])


def _price(space: Space, today: Floats, own: Floats) -> tuple[Bools, Floats]:
    """Where each variable stays or makes an allowed move, and what the moves cost."""
    allowed, cost = np.ones(own.shape[1], bool), np.zeros(own.shape[1])
    combine = np.maximum if space.minimises_peak else np.add
    for variable, new in zip(space.variables, own, strict=True):
        old = today[variable.index]
        if len(moved := np.flatnonzero((new != old) & ((new == new) | (old == old)))):
            movers = Evaluation(space.columns, _RowsOf(today, moved))
            old, new = movers.old[variable.index], new[moved]
            valid = variable.can_move_to(movers, new)
            allowed[moved] &= valid
            cost[moved] = combine(
                cost[moved], np.where(valid, variable.price(old, new, valid, shown=True), 0.0)
            )
    # Twelve digits, so that 0.1 + 0.2 is 0.3 and equal costs compare equal. A tiny cost must not round to 0.
    return allowed, np.where(cost > 1e-13, printable(cost, span=1e-9), cost)
