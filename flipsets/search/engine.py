"""The compiled search as an engine: from applicants to proposed items."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from flipsets.applicants import Column
from flipsets.arrays import Floats
from flipsets.engine import Proposals
from flipsets.options import Options
from flipsets.problem import Problem
from flipsets.search.cuts import CODES
from flipsets.search.driver import Driver
from flipsets.search.enumeration import Request
from flipsets.search.plan import NotSearchable, Plan, make_plan
from flipsets.search.tabulation.chunks import Tabulator
from flipsets.search.trees.forest import Forest, prepare_forest

#: The default limit on work for each item; see `budget`.
KNAPSACK_WORK, TREE_WORK = 10_000_000, 200_000_000
#: The best score only describes a proof, so the best that is found soon will do.
_BEST_SCORE_WORK = 2_000_000


@dataclass(frozen=True, eq=False)
class Search:
    """A problem, prepared for the compiled search. `noise` is the relative rounding of its models' libraries."""

    columns: tuple[Column, ...]
    plan: Plan
    noise: float

    def propose(
        self, old: Floats, options: Options, rejected: Sequence[int] = (), strictly: bool = False
    ) -> Proposals:
        """Items for denied applicants, whose values are `old[column, applicant]`.

        `rejected` is for one applicant: the ordinals of solutions, as earlier calls met them, to pass over.
        Usually a score may fall short by the most that rounding could explain, so that no action is lost. `strictly`,
        it must clear the cut-off, which loses the actions that are exactly on it.
        """
        request, tabulate = self._request(options, rejected), self._tabulator
        proposals = Proposals.empty(len(self.plan.variables), old.shape[1])
        parts = [(proposals.owner, proposals.own, proposals.optimal)]
        for first in range(0, old.shape[1], tabulate.rows_per_chunk):
            rows, started = slice(first, first + tabulate.rows_per_chunk), time.perf_counter()
            with np.errstate(all="ignore"):
                chunk = tabulate(old[:, rows], strictly)
                built = time.perf_counter()
                driver = Driver(chunk, self._forest, proposals.end[rows], proposals.nodes[rows])
                owner, choice, position, optimal = driver.run(request, options.time_limit)
                parts.append((first + owner, chunk.own_values(owner, choice, position), optimal))
            proposals.build_seconds += built - started
            proposals.solve_seconds += time.perf_counter() - built
        proposals.owner, proposals.own, proposals.optimal = (
            np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)
        )
        return proposals

    def _request(self, options: Options, rejected: Sequence[int]) -> Request:
        usual = (
            _BEST_SCORE_WORK if self.plan.best_score else TREE_WORK if self.plan.ensembles else KNAPSACK_WORK
        )
        work = int(min(options.effort * usual, 2**60))
        return Request(int(options.items), CODES[options.cuts], work, np.array(rejected, np.int64))

    @cached_property
    def _tabulator(self) -> Tabulator:
        with np.errstate(all="ignore"):
            return Tabulator(self.plan, self.columns, self.noise)

    @cached_property
    def _forest(self) -> Forest | None:
        if not (ensembles := self.plan.ensembles):
            return None
        places = {
            node: (b, slot)
            for b, block in enumerate(self.plan.blocks)
            for slot, node in enumerate(block.inputs)
        }
        block, slot = np.array([places.get(node, (-1, 0)) for node in self.plan.inputs], np.int64).T.copy()
        offsets = np.cumsum([0, *(len(each.inputs) for each in ensembles)])[:-1].tolist()
        return prepare_forest([(each.trees, each.cutoff) for each in ensembles], block, slot, offsets)


def prepare(problem: Problem, best_score: bool = False, knock_outs: bool = True) -> Search | str:
    """The problem's search, or the reason why the compiled search does not cover it.

    With `best_score` it looks for the allowed action with the best plain score, whatever that costs.
    """
    key = ("search", best_score, knock_outs)
    if key not in problem.cache:
        space, requirements = problem.space, problem.space.requirements
        if best_score:
            dropped = ("score",) if knock_outs else ("score", "knock_out")
            requirements = (space.decision[0], *(each for each in requirements if each.kind not in dropped))
        try:
            plan = make_plan(space.variables, requirements, space.minimises_peak, best_score)
            problem.cache[key] = Search(space.columns, plan, max(model.noise for model in problem.models))
        except NotSearchable as obstacle:
            problem.cache[key] = str(obstacle)
    search: Search | str = problem.cache[key]
    return search
