"""From blocks of applicants to their answers, in order, a task at a time.

A task is sized to take a fraction of a second, whether a row takes microseconds or minutes. Sizes vary from
run to run, but a row's answer does not depend on its neighbours, so the output does not.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, field, replace

import numpy as np

from flipsets.applicants import Applicants
from flipsets.arrays import Ints
from flipsets.batch.answers import first_twins, join, take, take_applicants
from flipsets.batch.workers import Job, Pool, Timed
from flipsets.results import Answers
from flipsets.space import Evaluation
from flipsets.tables.source import Block

TASK_SECONDS = 0.4
FIRST_TASK = 4  # denied rows
GROWTH = 32
LARGEST_TASK = 2**15  # fewer when each may have many items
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


class _Pace:
    """How many denied rows make a task. The problem remembers it, so a second call need not feel its way."""

    def __init__(self, job: Job) -> None:
        options, self.problem = job.options, job.problem
        solver = getattr(options.solver, "name", options.solver)
        self.key = ("task size", solver, options.items, options.cuts, options.prove)
        self.largest = max(LARGEST_TASK * 8 // max(options.items, 8), 1)

    @property
    def known(self) -> bool:
        return self.key in self.problem.cache

    @property
    def size(self) -> int:
        return int(self.problem.cache.get(self.key, FIRST_TASK))

    def learn(self, future: "Future[Timed]") -> None:
        if future.cancelled() or future.exception():
            return
        answers, seconds = future.result()
        if denied := int(np.count_nonzero(answers.engine)):
            size = min(int(denied * TASK_SECONDS / max(seconds, 1e-6)), GROWTH * denied, self.largest)
            self.problem.cache[self.key] = max(size, 1 if seconds > TASK_SECONDS else self.size)

    def denied(self, applicants: Applicants, rows: Ints) -> Ints:
        """How many of the rows, up to each, may need an engine. The others take no time."""
        if len(rows) <= self.size:
            return np.arange(1, len(rows) + 1)
        with np.errstate(all="ignore"):
            today, approved = (
                Evaluation(self.problem.columns, applicants.values),
                np.ones(len(applicants), bool),
            )
            for requirement in self.problem.space.decision:
                approved &= today.holds(requirement)[0]
        return np.cumsum(~approved[rows])


def solve_blocks(
    job: Job, blocks: Iterable[Block], pool: Pool, skip: int = 0
) -> Iterator[tuple[Block, Answers]]:
    """Runs of consecutive rows with their answers, leaving out the first `skip` rows."""
    pace, queue = _Pace(job), deque[_Task]()
    for block in blocks:
        count, low = len(block.applicants), max(skip - block.start, 0)
        if skip and low >= count:
            continue
        firsts, twins = _distinct_rows(block, low)
        denied = np.append(0, pace.denied(block.applicants, firsts))
        position, share = 0, max(-(-denied[-1] // pool.width), 1)
        while position == 0 or position < len(firsts):
            end = max(int(denied.searchsorted(denied[position] + min(pace.size, share), "right")) - 1, 1)
            rows, high = firsts[position:end], int(firsts[end]) if end < len(firsts) else count
            future = pool.submit(
                block.applicants if len(rows) == count else take_applicants(block.applicants, rows)
            )
            future.add_done_callback(pace.learn)
            queue.append(_Task(block, low, high, twins, future))
            position, low = end, high
            # The first task runs alone: it loads and prepares what the others will share.
            yield from _drain(queue, 2 * pool.width if pace.known else 1, BACKLOG * pool.width)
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
