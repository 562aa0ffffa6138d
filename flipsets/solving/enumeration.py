"""From denied applicants to replayed items: choosing an engine, and retrying what the replay rejects."""

import logging
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from flipsets.answers import Items
from flipsets.applicants import Applicants
from flipsets.arrays import Bools, Floats, Ints
from flipsets.engine import End, Proposals
from flipsets.options import Options
from flipsets.problem import Problem
from flipsets.replay import replay, settle

if TYPE_CHECKING:
    from flipsets.search.engine import Search

SEARCH, FALLBACK = "search", "highs"
#: How many of one applicant's solutions may fail the replay before the search hands the row over.
_REJECTIONS = 20
#: How much, relatively, the allowance for rounding under loose bounds can take off a cost.
_LAST_DIGITS = 1e-6

_log = logging.getLogger("flipsets")


@dataclass
class Enumerated:
    """Accepted items, and how each row ended. `engine[row]` indexes `engines`; see `Proposals` for the rest."""

    items: Items
    end: Ints
    nodes: Ints
    engine: Ints
    engines: list[str]
    reasons: dict[int, str]
    verdicts: dict[int, dict[str, Any]]
    build_seconds: float
    solve_seconds: float
    rejected: int

    @property
    def counts(self) -> Ints:
        """Each row's number of items."""
        return np.bincount(self.items.owner, minlength=len(self.end))

    def replace_rows(self, rows: Ints, other: "Enumerated", taken: Bools) -> None:
        """Take a second enumeration's answers where they are `taken`. Its own rows are these `rows`, in order."""
        theirs = replace(other.items, owner=rows[other.items.owner]).take(taken[other.items.owner])
        self.items = Items.merged([self.items.take(~np.isin(self.items.owner, rows[taken])), theirs])
        self.engines += [name for name in other.engines if name not in self.engines]
        engines = np.array([self.engines.index(name) for name in other.engines])[other.engine]
        self.engine[rows[taken]], self.end[rows[taken]] = engines[taken], other.end[taken]
        self.nodes[rows[taken]] += other.nodes[taken]
        for row in rows[taken].tolist():
            self.reasons.pop(row, None)
        self.reasons |= {int(rows[row]): reason for row, reason in other.reasons.items() if taken[row]}
        self.verdicts |= {int(rows[row]): verdict for row, verdict in other.verdicts.items() if taken[row]}
        self.build_seconds += other.build_seconds
        self.solve_seconds += other.solve_seconds
        self.rejected += other.rejected


def enumerate_items(problem: Problem, denied: Applicants, options: Options) -> Enumerated:
    """`auto` and `search` use the compiled search, and HiGHS for a problem or a row that it cannot finish."""
    if not options.uses_search:
        return _by_milp(problem, denied, options)
    from flipsets.search.engine import prepare

    if isinstance(search := prepare(problem), str):
        if options.solver == SEARCH and "handed over" not in problem.cache:
            problem.cache["handed over"] = True
            _log.warning("flipsets: HiGHS solves this problem, as the search does not cover it (%s)", search)
        return _by_milp(problem, denied, replace(options, solver=FALLBACK))
    found = _by_search(problem, denied, options, search)
    unfinished = found.end >= End.FAILED
    if options.solver == "auto" and not search.plan.ensembles:  # on trees, HiGHS would not finish either
        unfinished |= found.end == End.WORK_LIMIT
    if len(rows := np.flatnonzero(unfinished)):
        second = _by_milp(problem, denied.take(rows), replace(options, solver=FALLBACK))
        found.replace_rows(rows, second, (second.end <= End.EXHAUSTED) | (second.counts > found.counts[rows]))
    return found


def _by_search(problem: Problem, denied: Applicants, options: Options, search: "Search") -> Enumerated:
    """A row whose solution fails the replay is searched again."""
    proposals = search.propose(denied.values, options)
    found, failures = _replayed(problem, denied, proposals, SEARCH)
    for row, position in failures.items():
        person = denied.take([row])
        if any(variable.is_continuous for variable in problem.space.variables):
            again = _strictly(problem, person, options, search, proposals.own[:, proposals.owner == row])
        else:
            again = _without_rejected(problem, person, options, search, [position])
        if again:
            found.replace_rows(np.array([row]), again, np.array([True]))
    return found


def _without_rejected(
    problem: Problem, person: Applicants, options: Options, search: "Search", rejected: list[int]
) -> Enumerated | None:
    while len(rejected) <= _REJECTIONS:
        again, failure = _replayed(problem, person, search.propose(person.values, options, rejected), SEARCH)
        if not failure:
            return again
        rejected.append(failure[0] + len(rejected))
    return None


def _strictly(
    problem: Problem, person: Applicants, options: Options, search: "Search", lenient: Floats
) -> Enumerated | None:
    """A continuum has no next solution, so the score is made to clear the cut-off.

    That could lose an action, so it stands only if it gives the `lenient` actions again, but for their last digits.
    """
    again, failure = _replayed(problem, person, search.propose(person.values, options, strictly=True), SEARCH)
    if failure or again.items.own.shape != lenient.shape:
        return None
    old = person.values[[variable.index for variable in problem.space.variables]]
    floors = replay(problem, person, again.items.owner, lenient).items.cost
    same_features = np.array_equal(again.items.own == old, lenient == old)
    return again if same_features and (again.items.cost <= floors * (1 + _LAST_DIGITS)).all() else None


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
    items, accepted, failures = replace(replayed.items, optimal=proposals.optimal), replayed.accepted, {}
    for variable, proposed, printed in zip(problem.space.variables, proposals.own, items.own, strict=True):
        if variable.is_continuous:  # the cut that followed a move is wrong if rounding has undone that move
            old = denied.values[variable.index][items.owner]
            accepted = accepted & ~((printed == old) & (proposed != old))
    if not accepted.all():
        position = np.arange(len(items.owner)) - items.owner.searchsorted(items.owner)
        kept = np.full(len(denied), len(position))
        np.minimum.at(kept, items.owner[~accepted], position[~accepted])
        failures = {row: int(kept[row]) for row in np.flatnonzero(kept < len(position)).tolist()}
        items = items.take(position < kept[items.owner])
    for row in failures:
        proposals.end[row] = End.BAD_ACTION
        proposals.reasons[row] = f"what {engine} found failed the exact replay"
    found = Enumerated(
        items,
        proposals.end,
        proposals.nodes,
        engine=np.zeros(len(denied), np.int64),
        engines=[engine],
        reasons=proposals.reasons,
        verdicts=proposals.verdicts,
        build_seconds=proposals.build_seconds,
        solve_seconds=proposals.solve_seconds,
        rejected=proposals.rejected + len(failures),
    )
    return found, failures
