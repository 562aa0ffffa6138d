"""One solver's attempt at one row, and how it is judged beside the other solvers' attempts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any, NamedTuple

from flipsets.answers import Answers
from flipsets.engine import End
from flipsets.options import Cuts, Options
from flipsets.problem import Problem
from flipsets.replay import action_of
from flipsets.results import STATUSES, Status
from flipsets.solving.enumeration import FALLBACK

#: Costs this close, relatively, are equal. A continuous optimum is itself only good to 1e-9.
TOLERANCE = 1e-8


class Verdict(StrEnum):
    SOLVED = "solved"  # every item is optimal and the list is full or complete, or infeasibility is certified
    LIMIT = "limit"  # stopped by a limit on time or work, with or without an action
    FAILED = "failed"  # an error, a crash, or a claim that could be neither proved nor refuted
    BAD_ACTION = "bad_action"  # gave an action that is not allowed or not approved, and could not go on
    FALSE_INFEASIBLE = "false_infeasible"  # said that no action, or no further item, exists
    FALSE_OPTIMAL = "false_optimal"  # called an item cheapest

    @property
    def is_wrong(self) -> bool:
        return self in (Verdict.BAD_ACTION, Verdict.FALSE_INFEASIBLE, Verdict.FALSE_OPTIMAL)


_VERDICTS = {
    End.WORK_LIMIT: Verdict.LIMIT,
    End.TIME_LIMIT: Verdict.LIMIT,
    End.BAD_ACTION: Verdict.BAD_ACTION,
    End.FALSE_INFEASIBLE: Verdict.FALSE_INFEASIBLE,
    End.FALSE_OPTIMAL: Verdict.FALSE_OPTIMAL,
}


class Found(NamedTuple):
    """A replayed item. Two items with the same `cut` leave the same choices for the next."""

    cost: float
    optimal: bool
    cut: frozenset[Any]


@dataclass(frozen=True)
class Trial:
    """`seconds` is wall time for the whole row: building, solving, the replay and any certificate."""

    verdict: Verdict
    seconds: float
    reason: str = ""
    status: Status = Status.NONE_FOUND
    items: tuple[Found, ...] = ()
    exhausted: bool = False  # it claimed that nothing exists beyond `items`
    engine: str = ""
    handed_over: bool = False  # the search passed the row to HiGHS
    build_seconds: float = 0.0
    solve_seconds: float = 0.0
    nodes: int = 0
    rejected: int = 0  # answers that the exact checks refuted, even if a later one held


def trial_of(problem: Problem, answers: Answers, options: Options, seconds: float) -> Trial:
    """The trial that the answers for one denied row amount to."""
    status, reason, found = STATUSES[answers.status[0]], answers.reasons.get(0, ""), []
    for cost, optimal, own in zip(
        answers.items.cost, answers.items.optimal, answers.items.own.T, strict=True
    ):
        action = action_of(problem, answers.applicants.values[:, 0], own)
        cut = frozenset(action.items()) if options.cuts is Cuts.ACTIONS else frozenset(action)
        found.append(Found(float(cost), bool(optimal), cut))
    complete = bool(answers.complete[0])
    if (complete or len(found) == options.items) and all(item.optimal for item in found):
        verdict = Verdict.SOLVED
    else:
        verdict = _VERDICTS.get(answers.unproved.get(0, End(answers.end[0])), Verdict.FAILED)
    engine = answers.engines[answers.engine[0]]
    return Trial(
        verdict,
        seconds,
        reason,
        status,
        tuple(found),
        exhausted=bool(answers.end[0] == End.EXHAUSTED),
        engine=engine,
        handed_over=options.uses_search and engine == FALLBACK,
        build_seconds=answers.build_seconds,
        solve_seconds=answers.solve_seconds,
        nodes=int(answers.nodes[0]),
        rejected=answers.rejected,
    )


def cross_examine(trial: Trial, others: Sequence[tuple[str, Trial]]) -> Trial:
    """The trial, marked wrong if another solver's replayed item refutes one of its claims.

    Items are compared only while the cuts before them are the same, because ties can be settled either way.
    """
    for name, other in others:
        for place, theirs in enumerate(other.items):
            if place == len(trial.items):
                if trial.exhausted:
                    reason = f"it said that no item {place + 1} exists, but {name} found one"
                    return replace(trial, verdict=Verdict.FALSE_INFEASIBLE, reason=reason)
                break
            mine = trial.items[place]
            if mine.optimal and theirs.cost < mine.cost * (1 - TOLERANCE):
                reason = f"it called item {place + 1} cheapest at {mine.cost}, but {name} found {theirs.cost}"
                return replace(trial, verdict=Verdict.FALSE_OPTIMAL, reason=reason)
            if mine.cut != theirs.cut:
                break
    return trial
