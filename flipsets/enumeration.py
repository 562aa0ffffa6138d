"""From denied applicants to replayed items: choosing an engine, and retrying what the replay rejects."""

import logging
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from flipsets.applicants import Applicants
from flipsets.arrays import Ints
from flipsets.engine import End, Proposals
from flipsets.options import Options
from flipsets.problem import Problem
from flipsets.replay import settle
from flipsets.results import Items

SEARCH, FALLBACK = "search", "highs"
#: How many of one applicant's solutions may fail the replay before the search hands the row over.
_REJECTIONS = 20

_log = logging.getLogger("flipsets")


@dataclass
class Enumerated:
    """Accepted items, and how each row ended. `engine[row]` indexes `engines`."""

    items: Items
    end: Ints
    nodes: Ints
    engine: Ints
    engines: list[str]
    reasons: dict[int, str] = field(default_factory=dict)
    verdicts: dict[int, dict[str, Any]] = field(default_factory=dict)
    build_seconds: float = 0.0
    solve_seconds: float = 0.0
    rejected: int = 0

    def replace_rows(self, rows: Ints, other: "Enumerated") -> None:
        """Take another enumeration's answers for some rows; its own rows are those, in order."""
        theirs = replace(other.items, owner=rows[other.items.owner])
        self.items = Items.merged([self.items.take(~np.isin(self.items.owner, rows)), theirs])
        self.engines += [name for name in other.engines if name not in self.engines]
        self.engine[rows] = np.array([self.engines.index(name) for name in other.engines])[other.engine]
        self.end[rows] = other.end
        self.nodes[rows] += other.nodes
        for row in rows.tolist():
            self.reasons.pop(row, None)
        self.reasons |= {int(rows[row]): reason for row, reason in other.reasons.items()}
        self.verdicts |= {int(rows[row]): verdict for row, verdict in other.verdicts.items()}
        self.build_seconds += other.build_seconds
        self.solve_seconds += other.solve_seconds
        self.rejected += other.rejected


def enumerate_items(problem: Problem, denied: Applicants, options: Options) -> Enumerated:
    """`auto` and `search` use the compiled search, and HiGHS for a problem or a row that it cannot finish."""
    if not options.uses_search:
        return _by_milp(problem, denied, options)
    from flipsets.search.engine import prepare

    search = prepare(problem)
    if isinstance(search, str):
        if options.solver == SEARCH and "handed over" not in problem.cache:
            problem.cache["handed over"] = True
            _log.warning("flipsets: HiGHS solves this problem, as the search does not cover it (%s)", search)
        return _by_milp(problem, denied, replace(options, solver=FALLBACK))
    found, failures = _replayed(problem, denied, search.propose(denied.values, options), SEARCH)
    for row, position in failures.items():
        person, rejected = denied.take([row]), [position]
        while not any(v.is_continuous for v in problem.space.variables) and len(rejected) <= _REJECTIONS:
            again, failure = _replayed(
                problem, person, search.propose(person.values, options, rejected), SEARCH
            )
            if not failure:
                found.replace_rows(np.array([row]), again)
                break
            rejected.append(failure[0] + len(rejected))
    unfinished = found.end == End.FAILED
    if options.solver == "auto" and not search.plan.ensembles:
        unfinished |= found.end == End.WORK_LIMIT
    if len(rows := np.flatnonzero(unfinished)):
        second = _by_milp(problem, denied.take(rows), replace(options, solver=FALLBACK))
        counts = [np.bincount(each.items.owner, minlength=len(each.end)) for each in (found, second)]
        better = (second.end <= End.EXHAUSTED) | (counts[1] > counts[0][rows])
        found.replace_rows(rows[better], _some_rows(second, np.flatnonzero(better)))
    return found


def _some_rows(found: Enumerated, rows: Ints) -> Enumerated:
    items, place = (
        found.items.take(np.isin(found.items.owner, rows)),
        {row: i for i, row in enumerate(rows.tolist())},
    )
    return replace(
        found,
        items=replace(items, owner=rows.searchsorted(items.owner)),
        end=found.end[rows],
        nodes=found.nodes[rows],
        engine=found.engine[rows],
        reasons={place[row]: reason for row, reason in found.reasons.items() if row in place},
        verdicts={place[row]: verdict for row, verdict in found.verdicts.items() if row in place},
    )


def _by_milp(problem: Problem, denied: Applicants, options: Options) -> Enumerated:
    from flipsets.formulation import propose
    from flipsets.solvers import get_solver

    solver = get_solver(options.solver)
    return _replayed(problem, denied, propose(problem, denied, options, solver), solver.name)[0]


def _replayed(
    problem: Problem, denied: Applicants, proposals: Proposals, engine: str
) -> tuple[Enumerated, dict[int, int]]:
    """The items before each row's first rejected one; and for such rows, that item's position."""
    replayed = settle(problem, denied, proposals.owner, proposals.own)
    items, failures = replace(replayed.items, optimal=proposals.optimal), {}
    if not replayed.accepted.all():
        position = np.arange(len(items.owner)) - items.owner.searchsorted(items.owner)
        kept = np.full(len(denied), len(position))
        np.minimum.at(kept, items.owner[~replayed.accepted], position[~replayed.accepted])
        failures = {row: int(kept[row]) for row in np.flatnonzero(kept < len(position)).tolist()}
        items = items.take(position < kept[items.owner])
    for row in failures:
        proposals.end[row] = End.FAILED
        proposals.reasons[row] = f"what {engine} found failed the exact replay"
    rows = np.zeros(len(denied), np.int64)
    timings = proposals.build_seconds, proposals.solve_seconds, proposals.rejected + len(failures)
    return Enumerated(
        items, proposals.end, proposals.nodes, rows, [engine], proposals.reasons, proposals.verdicts, *timings
    ), failures


def best_reachable(problem: Problem, applicants: Applicants, options: Options | None = None) -> Proposals:
    """Each applicant's allowed action with the best score: one that passes the knock-out rules, if any does."""
    options = replace(options or Options(), items=1)
    best = _best(problem, applicants, options, knock_outs=True)
    if problem.decision.knock_outs and len(rest := np.setdiff1d(np.arange(len(applicants)), best.owner)):
        others = _best(problem, applicants.take(rest), options, knock_outs=False)
        order = np.argsort(owner := np.concatenate([best.owner, rest[others.owner]]))
        best.owner, best.own = owner[order], np.hstack([best.own, others.own])[:, order]
        best.optimal, best.end[rest] = np.concatenate([best.optimal, others.optimal])[order], others.end
    for variable, values in zip(problem.space.variables, best.own, strict=True):
        if variable.is_continuous:
            moved = values != applicants.values[variable.index, best.owner]
            values[moved] = variable.snap(values[moved])
    return best


def _best(problem: Problem, applicants: Applicants, options: Options, knock_outs: bool) -> Proposals:
    from flipsets.search.engine import prepare

    if not isinstance(search := prepare(problem, best_score=True, knock_outs=knock_outs), str):
        return search.propose(applicants.values, options)
    from flipsets.formulation import propose_best
    from flipsets.solvers import get_solver

    return propose_best(
        problem,
        applicants,
        options,
        get_solver(FALLBACK if options.uses_search else options.solver),
        knock_outs,
    )
