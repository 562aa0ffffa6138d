"""Running the kernel on one chunk: its memory, which grows as needed, and the time limit."""

from typing import NamedTuple

import numpy as np

from flipsets.arrays import Bools, Floats, Ints
from flipsets.engine import End
from flipsets.search.budget import stopped_after
from flipsets.search.enumeration import Found, Job, Request, enumerate_rows, new_found
from flipsets.search.subproblems import new_pool
from flipsets.search.subsolver import new_scratch, new_tree_scratch
from flipsets.search.tabulation.chunks import Chunk
from flipsets.search.trees.forest import Forest

#: Work that takes well under a second on any machine, and the most that is ever done without a timer.
_SAFE_WORK_PER_SECOND, _UNTIMED_WORK = 1_000_000, 200_000
#: The most solutions that one call makes room for, unless one applicant needs more.
_SOLUTIONS_PER_CALL = 16_384


class Solutions(NamedTuple):
    """Ordered by applicant, and then as found. See `Found`."""

    owner: Ints
    choice: Ints
    position: Floats
    optimal: Bools


class Driver:
    """Fills in each applicant's `end` and `work` as it goes."""

    def __init__(self, chunk: Chunk, forest: Forest | None, end: Ints, work: Ints) -> None:
        plan = chunk.plan
        self._chunk, self._end, self._work, self._blocks = chunk, end, work, len(plan.blocks)
        whole = np.array([not block.variables[0].is_continuous for block in plan.blocks], bool)
        pieces = len(chunk.table.span) > 0
        self._scratch = new_scratch(chunk.widths, whole, len(plan.rows), len(plan.inputs), pieces)
        self._trees = forest and new_tree_scratch(forest, plan.best_score, self._scratch.menu, chunk.table)
        self._pool = new_pool(1024, self._blocks)
        self._found: list[Found] = []

    def run(self, request: Request, seconds: float | None) -> Solutions:
        if seconds is None:
            self._solve(request, 0, len(self._end))
        else:
            self._solve_timed(request, seconds)
        columns = [
            np.concatenate([getattr(found, name)[: found.size[0]] for found in self._found])
            for name in Solutions._fields
        ]
        if seconds is not None or len(request.rejected):
            order = np.argsort(columns[0], kind="stable")
            columns = [column[order[columns[0][order] >= 0]] for column in columns]
        return Solutions(*columns)

    def _solve_timed(self, request: Request, seconds: float) -> None:
        """Most rows need so little work that no clock is needed. The rest start again, each with a timer."""
        brief = int(min(seconds * _SAFE_WORK_PER_SECOND / request.items, request.work, _UNTIMED_WORK))
        self._solve(request._replace(work=brief), 0, len(self._end))
        again = np.flatnonzero(self._end == End.WORK_LIMIT)
        for found in self._found:
            found.owner[np.isin(found.owner, again)] = -1
        for row in again.tolist():
            with stopped_after(self._scratch.budget, seconds):
                self._solve(request, row, row + 1)

    def _solve(self, request: Request, row: int, stop: int) -> None:
        chunk, per_row = self._chunk, request.items + len(request.rejected)
        capacity = max(per_row, min(request.items * (stop - row), _SOLUTIONS_PER_CALL))
        while row < stop:
            self._found.append(found := new_found(capacity, self._blocks, self._end, self._work))
            given = chunk.table, chunk.ladders, chunk.plan.structure, chunk.applicants, request
            job = Job(*given, self._scratch, self._pool, found)
            row, fitted = enumerate_rows(job, self._trees, row, stop)
            if not fitted:
                self._pool = new_pool(4 * len(self._pool.nodes), self._blocks)
