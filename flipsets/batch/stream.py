"""From blocks of applicants to their answers, in order, a task at a time.

A task is sized to take a fraction of a second, whether a row takes microseconds or minutes. Sizes vary from
run to run, but a row's answer does not depend on its neighbours, so the output does not.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace

import numpy as np

from flipsets.arrays import Ints
from flipsets.batch.answers import first_twins, join, take, take_applicants
from flipsets.batch.workers import Job, Pool, Timed
from flipsets.results import Answers
from flipsets.tables.source import Block

TASK_SECONDS = 0.4
FIRST_TASK = 4  # rows
GROWTH = 32
LARGEST_TASK = 2**15  # rows; fewer when each may have many items
BACKLOG = 8  # finished tasks per worker that may wait behind a slow one


@dataclass
class _Twins:
    """A block's rows by their first twin, and the answers so far for those firsts."""

    slots: Ints  # [row] which of the distinct rows it is
    starts: list[int] = field(default_factory=lambda: [0])
    parts: list[Answers] = field(default_factory=list)

    def spread(self, answers: Answers, low: int, high: int) -> Answers:
        """Given the answers for the next distinct rows, those for the block's rows `low:high`."""
        slots, start = self.slots[low:high], self.starts[-1]
        earlier = np.unique(slots[slots < start])
        homes = np.searchsorted(self.starts, earlier, side="right") - 1
        known = [take(self.parts[k], earlier[homes == k] - self.starts[k]) for k in np.unique(homes).tolist()]
        self.parts.append(replace(answers, build_seconds=0.0, solve_seconds=0.0))
        self.starts.append(start + len(answers))
        return take(
            join([answers, *known]),
            np.where(slots < start, len(answers) + earlier.searchsorted(slots), slots - start),
        )


@dataclass(frozen=True)
class _Task:
    block: Block
    low: int
    high: int
    twins: _Twins | None
    future: "Future[Timed]"

    def finish(self) -> tuple[Block, Answers]:
        answers, _ = self.future.result()
        answers = self.twins.spread(answers, self.low, self.high) if self.twins else answers
        labels = {name: cells[self.low : self.high] for name, cells in self.block.labels.items()}
        return Block(self.block.start + self.low, answers.applicants, labels), answers


def solve_blocks(
    job: Job, blocks: Iterable[Block], pool: Pool, skip: int = 0
) -> Iterator[tuple[Block, Answers]]:
    """Runs of consecutive rows with their answers, leaving out the first `skip` rows."""
    options, queue = job.options, deque[_Task]()
    # The pace is remembered, so that a second call need not feel its way again.
    key = (
        "task rows",
        options.items,
        options.cuts,
        options.prove,
        getattr(options.solver, "name", options.solver),
    )
    sizes, largest = job.problem.cache, max(LARGEST_TASK * 8 // max(options.items, 8), 1)

    def learn(future: "Future[Timed]") -> None:
        if not future.cancelled() and future.exception() is None:
            answers, seconds = future.result()
            fitting = int(len(answers) * TASK_SECONDS / max(seconds, 1e-6))
            ceiling = max(GROWTH * len(answers), sizes.get(key, 1))
            sizes[key] = max(min(fitting, ceiling, largest), 1)

    for block in blocks:
        count, low = len(block.applicants), max(skip - block.start, 0)
        if skip and low >= count:
            continue
        firsts, twins = _distinct_rows(block, low)
        position, share = 0, -(-len(firsts) // pool.width)
        while position == 0 or position < len(firsts):
            end = position + max(min(sizes.get(key, FIRST_TASK), share), 1)
            rows, high = firsts[position:end], int(firsts[end]) if end < len(firsts) else count
            future = pool.submit(
                block.applicants if len(rows) == count else take_applicants(block.applicants, rows)
            )
            future.add_done_callback(learn)
            queue.append(_Task(block, low, high, twins, future))
            position, low = end, high
            yield from _drain(queue, 2 * pool.width, BACKLOG * pool.width)
    yield from _drain(queue, 1, 1)


def _distinct_rows(block: Block, low: int) -> tuple[Ints, _Twins | None]:
    """Of the rows from `low` on, those that have no earlier twin among them."""
    rows = np.arange(low, len(block.applicants))
    first = first_twins(take_applicants(block.applicants, rows) if low else block.applicants)
    if first is None:
        return rows, None
    distinct = first + low == rows
    return rows[distinct], _Twins(np.concatenate([np.zeros(low, np.int64), (distinct.cumsum() - 1)[first]]))


def _drain(queue: deque[_Task], running: int, waiting: int) -> Iterator[tuple[Block, Answers]]:
    """Hand on what is finished, until fewer than `running` tasks run and fewer than `waiting` are queued."""
    while queue:
        unfinished = [task.future for task in queue if not task.future.done()]
        if queue[0].future not in unfinished:
            yield queue.popleft().finish()
        elif len(unfinished) >= running or len(queue) >= waiting:
            wait(unfinished, return_when=FIRST_COMPLETED)
        else:
            return
