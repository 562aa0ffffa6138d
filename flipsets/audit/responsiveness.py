"""Responsiveness: the share of a feature's own allowed moves that flip the decision."""

import numpy as np

from flipsets.applicants import Applicants
from flipsets.arrays import Floats
from flipsets.audit.trying import is_approved, keeps_rules, no_action
from flipsets.problem import Problem
from flipsets.replay import replay
from flipsets.space.evaluation import Evaluation
from flipsets.space.variables import Variable

#: A feature with more values than this is tried at so many, evenly spread over each applicant's range.
MOST_MOVES = 200
_CELLS = 50_000  # (applicant, move) pairs evaluated at once


def _moves(problem: Problem, applicants: Applicants, variable: Variable) -> Floats:
    """`[row, move]`: the values to try for each applicant; NaN where the feature's own limits forbid one."""
    today = Evaluation(problem.columns, applicants.values[:, :, None])
    shape = (len(applicants), 1)
    if variable.size <= MOST_MOVES or not (variable.grid or variable.is_continuous):
        values = np.tile(variable.ladder, shape)
    else:
        low, high = (np.broadcast_to(end, shape) for end in variable.window(today))
        reach = float(variable.grid.step) / 2 if variable.grid else 0.0  # so that the ends get their share
        spread = (np.arange(MOST_MOVES) + 0.5) / MOST_MOVES
        values = variable.snap(low - reach + spread * (high - low + 2 * reach))
        if variable.filled is not None:
            values = np.where(variable.column.usable(today.old[variable.index]), values, variable.filled)
        values[:, 1:][values[:, 1:] == values[:, :-1]] = np.nan
    return np.where(variable.allows(today, values), values, np.nan)


def responsiveness(problem: Problem, applicants: Applicants) -> Floats:
    """`[variable, row]`. A move acts on one feature alone, with its effects, and must keep every rule.

    The share is NaN for an applicant who has no such move.
    """
    shares = np.full((len(problem.space.variables), len(applicants)), np.nan)
    for k, variable in enumerate(problem.space.variables):
        size = _CELLS // int(min(variable.size, MOST_MOVES))
        for start in range(0, len(applicants), size):
            rows = np.arange(start, min(start + size, len(applicants)))
            with np.errstate(all="ignore"):
                shares[k, rows] = _shares(problem, applicants.take(rows), k)
    return shares


def _shares(problem: Problem, applicants: Applicants, k: int) -> Floats:
    variable = problem.space.variables[k]
    values = _moves(problem, applicants, variable)
    tried, old = values == values, applicants.values[:, :, None]
    after = Evaluation(problem.columns, old, {variable.index: np.where(tried, values, old[variable.index])})
    allowed, approved = keeps_rules(problem, after), is_approved(problem, after)
    flips = tried & allowed.surely & approved.surely
    owner, move = np.nonzero(tried & allowed.possibly & approved.possibly & ~flips)
    if len(owner):  # too close for floats to tell
        own = no_action(problem, applicants)[:, owner]
        own[k] = values[owner, move]
        flips[owner, move] = replay(problem, applicants, owner, own).accepted
    share: Floats = flips.sum(axis=1) / (tried & allowed.possibly).sum(axis=1)
    return share
