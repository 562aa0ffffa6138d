"""Rounding continuous values to twelve digits, in whichever way the replay accepts.

This only proposes: whatever it settles on is replayed.
"""

from collections.abc import Iterator
from itertools import islice, permutations, product

import numpy as np

from flipsets.applicants import Applicants
from flipsets.arrays import Bools, Floats, Ints
from flipsets.problem import Problem
from flipsets.replay.verdicts import Replayed, replay
from flipsets.space import Space
from flipsets.space.decimals import DIGITS, printable
from flipsets.space.nodes import Node

#: Every combination of directions is tried for up to this many features; more move together.
_ROUNDED_APART = 5
#: For rules with `==`: the shifts of a last digit, and how many choices of features to solve for.
_SHIFTS, _PIVOTS = np.array(sorted(range(-9, 10), key=abs)), 6


def settle(problem: Problem, applicants: Applicants, owner: Ints, own: Floats) -> Replayed:
    """`replay`, after rounding the continuous values that moved."""
    space = problem.space
    if not any(variable.is_continuous for variable in space.variables):
        return replay(problem, applicants, owner, own)
    away = _directions_of_moves(space, applicants, owner, own)
    best = _rounded(space, own, away, np.zeros(len(own)))
    nearest = replay(problem, applicants, owner, best)
    counts = np.where(nearest.accepted, 0, np.count_nonzero(away, axis=0))
    if not counts.any():
        return nearest
    for count in np.unique(counts[counts > 0]).tolist():  # apart, so that no answer depends on its batch
        items = np.flatnonzero(counts == count)
        best[:, items] = _repaired(
            problem, applicants.take(owner[items]), own[:, items], away[:, items], count
        )
    return replay(problem, applicants, owner, best)


def _repaired(problem: Problem, people: Applicants, own: Floats, away: Floats, count: int) -> Floats:
    """For one action a person, each with `count` values to round: an accepted rounding, or else the nearest."""
    space, failed = problem.space, np.arange(len(people))
    best = _rounded(space, own, away, np.zeros(len(own)))
    order = (away != 0).cumsum(axis=0) - 1  # an action's n-th moved value takes the n-th shift
    for shifts in _shifts(count):
        trial = _rounded(
            space, own[:, failed], away[:, failed], np.take(shifts, order[:, failed], mode="clip")
        )
        accepted = replay(problem, people, failed, trial).accepted
        best[:, failed[accepted]] = trial[:, accepted]
        if not len(failed := failed[~accepted]):
            break
    for item in failed.tolist():
        tries = np.array([*_on_equalities(space, people.values[:, item], own[:, item], away[:, item] != 0)])
        if (
            len(tries)
            and (accepted := replay(problem, people, np.full(len(tries), item), tries.T).accepted).any()
        ):
            best[:, item] = tries[accepted.argmax()]
    return best


def _directions_of_moves(space: Space, applicants: Applicants, owner: Ints, own: Floats) -> Floats:
    """`[variable, item]`: 1 or -1 where a continuous value rises or falls, else 0. Filling one in is neither."""
    away = np.zeros(own.shape)
    for k, variable in enumerate(space.variables):
        if variable.is_continuous:
            old = applicants.values[variable.index][owner]
            away[k] = np.where(variable.column.usable(old), np.sign(own[k] - old), 0.0)
    return away


def _rounded(space: Space, own: Floats, away: Floats, shifts: Floats) -> Floats:
    """The moved values, rounded and then shifted away from today's by units of their last digit."""
    values = own.copy()
    for k in np.flatnonzero(away.any(axis=1)).tolist():
        values[k] = np.where(away[k], space.variables[k].snap(own[k], away[k] * shifts[k]), own[k])
    return values


def _shifts(count: int) -> list[tuple[int, ...]]:
    """The shifts to try for so many values. Those away from today's come first: they are the usual cure."""
    units = (0, 1, -1, 2, -2) if count <= 3 else (0, 1, -1)
    combinations = filter(any, product(units, repeat=min(count, _ROUNDED_APART)))
    return sorted(combinations, key=lambda shifts: (min(shifts) < 0, sum(map(abs, shifts))))


def _on_equalities(space: Space, old: Floats, own: Floats, moved: Bools) -> Iterator[Floats]:
    """Nearby actions that may meet the rules with `==`, which rounding each value on its own breaks.

    The moves get fewer digits, and then one feature for each such rule, its pivot, is solved for.
    """
    movers = {k: space.variables[k] for k in np.flatnonzero(moved).tolist()}
    slacks = [
        requirement.equality
        for requirement in space.requirements
        if requirement.equality and any(v.index in requirement.equality.support for v in movers.values())
    ]

    def solved(slack: Node, k: int, values: Floats) -> Floats:
        """Where the slack is zero as variable k varies, by one step of the secant method."""
        step, further = movers[k].magnitude, values.copy()
        further[k] += step
        with np.errstate(all="ignore"):
            here, there = (space.evaluation(old[:, None], each).value(slack) for each in (values, further))
            return movers[k].snap(values[k] - step * here / (there - here))

    choices = islice(permutations(movers, len(slacks)), _PIVOTS) if slacks else ()
    for digits, pivots in product((DIGITS - 1, DIGITS - 2, DIGITS - 3), choices):
        values = np.repeat(own[:, None], len(_SHIFTS), axis=1)
        for k, variable in movers.items():
            values[k] = printable(own[k], _SHIFTS, variable.magnitude, digits)
        for slack, k in zip(slacks, pivots, strict=True):
            values[k] = solved(slack, k, values)
        yield from (each for each in values.T if np.allclose(each, own, rtol=1e-6, atol=0, equal_nan=True))
