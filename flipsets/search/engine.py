"""The compiled search as an engine: from applicants to proposed items."""

import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from flipsets.applicants import Column
from flipsets.arrays import Floats, Ints
from flipsets.engine import End, Proposals
from flipsets.options import Cuts, Options
from flipsets.problem import Problem
from flipsets.search.enumeration import Found, Job, Request, enumerate_rows, new_found
from flipsets.search.knapsack import STOP
from flipsets.search.plan import NotSearchable, Plan, make_plan
from flipsets.search.subproblems import new_pool
from flipsets.search.subsolver import Scratch, new_scratch, new_woods
from flipsets.search.tables import Chunk, Tabulator
from flipsets.search.trees import Forest, prepare_forest
from flipsets.space.nodes import Node

#: The default limit on work for each item. A unit is about 50 ns.
KNAPSACK_WORK, TREE_WORK = 10_000_000, 200_000_000
_BEST_SCORE_WORK = 2_000_000
#: How many options are tabulated at a time, at most.
_OPTIONS_PER_CHUNK = 500_000
#: Work that takes well under a second on any machine.
_SAFE_WORK_PER_SECOND = 1_000_000


@dataclass(frozen=True, eq=False)
class Search:
    """A problem, prepared for the compiled search."""

    columns: tuple[Column, ...]
    plan: Plan
    noise: float

    @cached_property
    def _forest(self) -> Forest | None:
        if not self.plan.ensembles:
            return None
        places = {
            node: (b, slot)
            for b, block in enumerate(self.plan.blocks)
            for slot, node in enumerate(block.inputs)
        }
        block, slot = np.array([places.get(node, (-1, 0)) for node in self.plan.inputs], np.int64).T.copy()
        offsets = np.cumsum([0, *(len(nodes) for _, nodes in self.plan.forests)])[:-1].tolist()
        return prepare_forest(self.plan.ensembles, block, slot, offsets)

    @cached_property
    def _edges(self) -> dict[Node, Floats]:
        """The thresholds of each tree input."""
        edges: dict[Node, Floats] = {}
        for model, nodes in self.plan.forests:
            for index, node in enumerate(nodes):
                edges[node] = np.union1d(edges.get(node, ()), model.nodes.value[model.nodes.input == index])
        return edges

    @cached_property
    def _tabulate(self) -> Tabulator:
        with np.errstate(all="ignore"):
            return Tabulator(self.plan, self.columns, self._edges, self.noise)

    @cached_property
    def _rows_per_chunk(self) -> int:
        return max(1, int(_OPTIONS_PER_CHUNK // (self._tabulate.size * (1 + len(self.plan.rows) / 4) + 1)))

    def propose(self, old: Floats, options: Options, rejected: Sequence[int] = ()) -> Proposals:
        """Items for denied applicants, whose values are `old[column, applicant]`.

        `rejected` is for one applicant: the ordinals of solutions, as earlier calls met them, to pass over.
        """
        work = int(min(options.effort * (TREE_WORK if self.plan.ensembles else KNAPSACK_WORK), 2**60))
        if self.plan.best_score:  # it only describes a proof, so the best found soon will do
            work = min(work, int(options.effort * _BEST_SCORE_WORK))
        request = Request(
            int(options.items), tuple(Cuts).index(options.cuts), work, np.array(rejected, np.int64)
        )
        proposals = Proposals.empty(len(self.plan.variables), old.shape[1])
        parts = [(proposals.owner, proposals.own, proposals.optimal)]
        for first in range(0, old.shape[1], self._rows_per_chunk):
            rows, started = slice(first, first + self._rows_per_chunk), time.perf_counter()
            with np.errstate(all="ignore"):
                chunk = self._tabulate(old[:, rows])
                built = time.perf_counter()
                owner, choice, position, optimal = self._run(
                    chunk, request, options.time_limit, proposals.end[rows], proposals.nodes[rows]
                )
                parts.append((first + owner, chunk.own_values(owner, choice, position), optimal))
            proposals.build_seconds += built - started
            proposals.solve_seconds += time.perf_counter() - built
        proposals.owner, proposals.own, proposals.optimal = (
            np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)
        )
        return proposals

    def _run(
        self, chunk: Chunk, request: Request, seconds: float | None, end: Ints, work: Ints
    ) -> list[np.ndarray]:
        plan, forest = self.plan, self._forest
        whole = np.array([not block.variables[0].is_continuous for block in plan.blocks], bool)
        scratch = new_scratch(
            chunk.widths, whole, len(plan.rows), len(plan.inputs), len(chunk.options.span) > 0
        )
        woods = forest and new_woods(
            forest, plan.best_score, len(scratch.menu.low), len(chunk.options.inputs), len(plan.rows)
        )
        capacity = max(request.items + len(request.rejected), min(request.items * len(end), 16_384))
        batches: list[Found] = []
        pools = [new_pool(1024, len(whole))]

        def solve(request: Request, row: int, stop: int) -> None:
            while row < stop:
                batches.append(
                    new_found(
                        capacity if stop - row > 1 else request.items + len(request.rejected),
                        len(whole),
                        end,
                        work,
                    )
                )
                job = Job(
                    chunk.options,
                    chunk.ladders,
                    plan.layout,
                    chunk.rows,
                    request,
                    scratch,
                    pools[0],
                    batches[-1],
                )
                row, fitted = enumerate_rows(job, woods, row, stop)
                if not fitted:
                    pools[0] = new_pool(4 * len(pools[0].key), len(whole))

        if seconds is None:
            solve(request, 0, len(end))
        else:  # most rows need so little work that no clock is needed; the rest start again, with a timer
            brief = int(min(seconds * _SAFE_WORK_PER_SECOND / request.items, request.work, 200_000))
            solve(request._replace(work=brief), 0, len(end))
            again = np.flatnonzero(end == End.WORK_LIMIT)
            for found in batches:
                found.owner[np.isin(found.owner, again)] = -1
            for row in again.tolist():
                with _Alarm(scratch, seconds):
                    solve(request, row, row + 1)
        columns = [
            np.concatenate([getattr(found, name)[: found.size[0]] for found in batches])
            for name in ("owner", "choice", "position", "optimal")
        ]
        if seconds is None and not len(request.rejected):
            return columns
        order = np.argsort(columns[0], kind="stable")
        return [column[order[columns[0][order] >= 0]] for column in columns]


class _Alarm:
    """Raises the search's stop flag after some seconds."""

    def __init__(self, scratch: Scratch, seconds: float) -> None:
        self._budget, self._seconds = scratch.budget, seconds
        self._timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), self._budget.put, (STOP, 1))

    def __enter__(self) -> None:
        self._budget[STOP] = self._seconds < 1e-5  # sooner than a timer can fire
        self._timer.start()

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        self._timer.join()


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
