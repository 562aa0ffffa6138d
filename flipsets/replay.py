"""The exact replay: no action is returned until it has been checked here, as it will be printed.

Floats decide wherever their proved error bound allows. What is left goes to the checker's rational
arithmetic. If the model's library object is at hand, its own prediction must agree as well.
"""

from dataclasses import dataclass
from itertools import islice, permutations, product
from typing import Any

import numpy as np

from flipsets.applicants import Applicants, Cell
from flipsets.arrays import Bools, Floats, Ints
from flipsets.models import Additive, Model, Trees
from flipsets.problem import Problem
from flipsets.results import Items
from flipsets.space import Evaluation
from flipsets.space.decimals import DIGITS, printable, round_above, subtract
from flipsets.space.evaluation import EPSILON
from flipsets.space.nodes import Apply, Node, Printed, Requirement, Score

#: Rounding tries every direction for up to this many continuous features; more move together.
_ROUNDED_APART = 5
#: For rules with `==`: the shifts of a last digit, and how many choices of features to solve for.
_SHIFTS, _PIVOTS = np.array(sorted(range(-9, 10), key=abs)), 6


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
        after = Evaluation(
            space.columns, people.values, {v.index: x for v, x in zip(space.variables, own, strict=True)}
        )
        allowed, cost = _price(problem, after, own)
        final = {
            j: after.value(node)
            for j, node in enumerate(space.finals)
            if isinstance(node, Printed) and node.support
        }
        doubtful, models = _near_edges(problem, after), iter(problem.models)
        for requirement in space.requirements:
            surely, possibly = after.holds(requirement)
            if requirement.kind == "score" and (model := next(models)).original:
                within = within_noise(model, after, requirement)  # the library has the last word
                surely, possibly = surely & ~within, possibly | within
                allowed &= library_approves(problem, model, people, after, allowed & possibly)
            allowed &= possibly
            doubtful |= ~surely
        score = np.broadcast_to(shown_score(problem, after), len(owner)).copy()
        margin = problem.cutoff.sign * subtract(score, np.array(problem.cutoff.value)) + 0.0
    for item in np.flatnonzero(allowed & doubtful).tolist():
        from flipsets.certificates import certifier

        action = action_of(problem, people.values[:, item], own[:, item])
        allowed[item] = certifier(problem).check_action(people.row(item), action) is None
    margin = np.where(allowed, np.maximum(margin, 0.0), margin)
    return Replayed(allowed, Items(owner, cost, np.zeros(len(owner), bool), score, margin, own, final))


def shown_score(problem: Problem, evaluation: Evaluation) -> Any:
    """The score, without float noise where it is a sum of decimals: 0.7 + 0.1 is 0.8."""
    score = evaluation.value(problem.space.score)
    if problem.model.noise or not isinstance(problem.model.form, Additive):
        return score
    return round_above(score, EPSILON * evaluation.size(problem.space.decision[0].rows[0].slack))


class _Some(dict[int, Floats]):
    """Some rows of each column, taken when that column is first read."""

    def __init__(self, values: Floats, rows: Ints) -> None:
        self.source, self.rows = values, rows

    def __missing__(self, column: int) -> Floats:
        return self.setdefault(column, self.source[column][self.rows])


def _price(problem: Problem, after: Evaluation, own: Floats) -> tuple[Bools, Floats]:
    """Where each variable stays or makes an allowed move, and what the moves cost."""
    allowed, cost = np.ones(own.shape[1], bool), np.zeros(own.shape[1])
    combine = np.maximum if problem.space.minimises_peak else np.add
    for variable, new in zip(problem.space.variables, own, strict=True):
        old = after.old[variable.index]
        if len(moved := np.flatnonzero((new != old) & ((new == new) | (old == old)))):
            movers = Evaluation(after.columns, _Some(after.old, moved))
            old, new = movers.old[variable.index], new[moved]
            valid = variable.allows(movers, new) & (variable.holds_value(new) | (new == variable.filled))
            allowed[moved] &= valid
            cost[moved] = combine(
                cost[moved], np.where(valid, variable.price(old, new, valid, shown=True), 0.0)
            )
    return allowed, _tidy(cost)


def _tidy(costs: Floats) -> Floats:
    """Costs to 12 digits, so that 0.1 + 0.2 is 0.3 and equal costs compare equal."""
    return np.where(costs > 1e-13, printable(costs, span=1e-9), costs)


def _near_edges(problem: Problem, after: Evaluation) -> Bools:
    """Where a computed value is too close to a bin's edge or a tree's threshold for floats to decide."""
    if "edges" not in problem.cache:
        problem.cache["edges"] = list(_computed_inputs(problem))
    near = np.zeros(after.old.shape[1], bool)
    for node, edges in problem.cache["edges"]:
        near |= after.near_edge(node, edges)
    return near


def _computed_inputs(problem: Problem) -> Any:
    seen: set[Node] = set()
    for node in (
        node for each in problem.space.requirements for row in each.rows for node in row.slack.walk(seen)
    ):
        if isinstance(node, Apply) and isinstance(node.argument, Printed):
            yield node.argument, np.sort([*node.curve.edges, *node.curve.codes])
        elif isinstance(node, Score) and isinstance(trees := node.model.form, Trees):
            for index, item in enumerate(node.inputs):
                inner = item.argument if isinstance(item, Apply) and item.curve.is_affine else item
                if isinstance(inner, Printed):
                    yield inner, np.unique(trees.nodes.value[trees.nodes.input == index])


def within_noise(model: Model, evaluation: Evaluation, requirement: Requirement) -> Any:
    """Where the library's rounding could put the score on either side of the cut-off."""
    slack = requirement.rows[0].slack
    return (
        np.abs(evaluation.value(slack)) < model.noise * (1 + evaluation.size(slack))
        if model.noise
        else np.False_
    )


def library_approves(
    problem: Problem, model: Model, people: Applicants, evaluation: Evaluation, asked: Bools
) -> Bools:
    """The library object's own decision on the final values, for the rows that are `asked`; False elsewhere."""
    approved, rows = np.zeros(len(people), bool), np.flatnonzero(asked)
    if len(rows) and model.original:
        finals = np.array([evaluation.value(node)[rows] for node in problem.space.finals])
        answers = model.original.predict(problem.decision.quantity, people.take(rows).raw(finals))
        approved[rows] = problem.decision.accepts(model, answers)
    return approved


def settle(problem: Problem, applicants: Applicants, owner: Ints, own: Floats) -> Replayed:
    """Replay, after rounding continuous values to printable ones in whichever way is approved."""
    continuous = [
        (v, variable) for v, variable in enumerate(problem.space.variables) if variable.is_continuous
    ]
    if not continuous:
        return replay(problem, applicants, owner, own)
    old = applicants.values[[variable.index for _, variable in continuous]][:, owner]
    places = [v for v, _ in continuous]
    moved = np.isfinite(own[places]) & (own[places] != old) & np.isfinite(old)

    def rounded(items: Any, shifts: Any) -> Floats:
        values = own[:, items].copy()
        for c, (v, variable) in enumerate(continuous):
            values[v] = np.where(moved[c, items], variable.snap(values[v], shifts[c]), values[v])
        return values

    best = rounded(slice(None), np.zeros(len(places)))
    first = replay(problem, applicants, owner, best)
    if not len(failed := np.flatnonzero(~first.accepted & moved.any(axis=0))):
        return first
    # Usually one value was rounded towards today's; else each combination of directions gets a try.
    away = np.sign(own[places] - old)
    for steps in _directions(min(int(moved[:, failed].sum(axis=0).max()), _ROUNDED_APART)):
        order = (moved[:, failed].cumsum(axis=0) - 1).clip(0, len(steps) - 1)
        trial = rounded(failed, np.nan_to_num(away[:, failed]) * np.array(steps)[order])
        accepted = replay(problem, applicants, owner[failed], trial).accepted
        best[:, failed[accepted]] = trial[:, accepted]
        if not len(failed := failed[~accepted]):
            break
    for item in failed.tolist():
        if len(tries := _on_equalities(problem, applicants.values[:, owner[item]], own[:, item])):
            accepted = replay(problem, applicants, np.full(len(tries), owner[item]), tries.T).accepted
            best[:, item] = tries[accepted.argmax()] if accepted.any() else best[:, item]
    return replay(problem, applicants, owner, best)


def _on_equalities(problem: Problem, old: Floats, own: Floats) -> Floats:
    """Nearby actions that may meet the rules with `==`, which rounding each value on its own breaks.

    The moves get fewer digits, and then one feature for each such rule is solved for.
    """
    space = problem.space
    slacks = [
        rows[0].slack
        for each in space.requirements
        for rows in each.alternatives[:1]
        if each.kind in ("rule", "knock_out") and len(rows) == 2
    ]
    moved = {
        k: v for k, v in enumerate(space.variables) if v.is_continuous and abs(own[k] - old[v.index]) > 0
    }
    slacks = [slack for slack in slacks if slack.support & {v.index for v in moved.values()}]
    tries = []

    def value(slack: Node, values: Floats) -> Any:
        moves = {v.index: x for v, x in zip(space.variables, values, strict=True)}
        return Evaluation(space.columns, old[:, None], moves).value(slack)

    choices = islice(permutations(moved, len(slacks)), _PIVOTS) if slacks else ()
    for coarser, pivots in product((1, 2, 3), choices):
        values = np.repeat(own[:, None], len(_SHIFTS), axis=1)
        for k, variable in moved.items():
            values[k] = printable(own[k], _SHIFTS, variable.magnitude, DIGITS - coarser)
        with np.errstate(all="ignore"):
            for slack, k in zip(slacks, pivots, strict=True):
                further = values.copy()
                further[k] += moved[k].magnitude
                gap = value(slack, values)
                values[k] = moved[k].snap(
                    values[k] - moved[k].magnitude * gap / (value(slack, further) - gap)
                )
        tries += [each for each in values.T if np.allclose(each, own, rtol=1e-6, atol=0, equal_nan=True)]
    return np.array(tries)


def _directions(count: int) -> list[tuple[int, ...]]:
    """Shifts of the last digit, away from today's value or towards it, smallest first."""
    steps = (0, 1, -1, 2, -2) if count <= 3 else (0, 1, -1)
    return sorted(product(steps, repeat=count), key=lambda shifts: (min(shifts) < 0, sum(map(abs, shifts))))[
        1:
    ]
