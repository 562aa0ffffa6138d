"""From blocks of applicants to their answers, in order, a task at a time.

A task is sized to take a fraction of a second, whether a row takes microseconds or minutes. Sizes vary from
run to run, but a row's answer does not depend on its neighbours, so the output does not.
"""

import math
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass

import numpy as np

from flipsets.answers import Answers
from flipsets.applicants import Applicants
from flipsets.arrays import Ints
from flipsets.batch.execution.answers import take_applicants
from flipsets.batch.execution.duplicates import Distinct
from flipsets.batch.execution.job import Job, Timed
from flipsets.batch.execution.pools import Pool
from flipsets.processes import WAIT_SECONDS
from flipsets.space import Evaluation
from flipsets.tables.source import Block

TASK_SECONDS = 0.4
FIRST_TASK = 4  # denied rows
GROWTH = 32  # a task is at most so many times as large as one that has been timed
LARGEST_TASK = 2**15  # fewer when each may have many items
BACKLOG = 8  # finished tasks per worker that may wait behind a slow one


@dataclass(frozen=True)
class _Task:
    """The rows `low:high` of a block. The future answers those among them that are distinct."""

    block: Block
    low: int
    high: int
    distinct: Distinct
    future: Future[Timed]

    def finish(self) -> tuple[Block, Answers]:
        answers = self.distinct.spread(self.future.result().answers, self.low, self.high)
        labels = {name: cells[self.low : self.high] for name, cells in self.block.labels.items()}
        return Block(self.block.start + self.low, answers.applicants, labels), answers


class _TaskSize:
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
    def rows(self) -> int:
        return int(self.problem.cache.get(self.key, FIRST_TASK))

    def learn(self, future: Future[Timed]) -> None:
        if future.cancelled() or future.exception():
            return
        answers, seconds = future.result()
        if denied := int(np.count_nonzero(answers.engine)):
            size = min(int(denied * TASK_SECONDS / max(seconds, 1e-6)), GROWTH * denied, self.largest)
            self.problem.cache[self.key] = max(size, 1 if seconds > TASK_SECONDS else self.rows)

    def count_denied(self, applicants: Applicants, rows: Ints) -> Ints:
        """How many of the rows, up to each, may need an engine. The others take no time."""
        if len(rows) <= self.rows:
            return np.arange(1, len(rows) + 1)
        today = Evaluation(self.problem.columns, applicants.values)
        approved = np.ones(len(applicants), bool)
        with np.errstate(all="ignore"):
            for requirement in self.problem.space.decision:
                approved &= today.holds(requirement)[0]
        return np.cumsum(~approved[rows])


def solve_blocks(
    job: Job, blocks: Iterable[Block], pool: Pool, skip: int = 0
) -> Iterator[tuple[Block, Answers]]:
    """Runs of consecutive rows with their answers, leaving out the first `skip` rows."""
    size, queue = _TaskSize(job), deque[_Task]()
    for block in blocks:
        low = max(skip - block.start, 0)
        if skip and low >= len(block.applicants):
            continue
        for task in _submit_block(block, low, size, pool):
            queue.append(task)
            # The first task runs alone: it loads and prepares what the others will share.
            yield from _drain(queue, 2 * pool.width if size.known else 1, BACKLOG * pool.width)
    yield from _drain(queue, 1, 1)


def _submit_block(block: Block, low: int, size: _TaskSize, pool: Pool) -> Iterator[_Task]:
    """The tasks for a block's rows from `low` on. Each is cut and submitted only when it is asked for."""
    people, distinct = block.applicants, Distinct(block.applicants, low)
    rows = distinct.rows
    denied_before = np.append(0, size.count_denied(people, rows))
    even_share = max(math.ceil(denied_before[-1] / pool.width), 1)
    start = 0
    while start == 0 or start < len(rows):  # an empty input still gets one task
        most_denied = denied_before[start] + min(size.rows, even_share)
        end = max(int(denied_before.searchsorted(most_denied, "right")) - 1, 1)
        chosen, high = rows[start:end], int(rows[end]) if end < len(rows) else len(people)
        future = pool.submit(people if len(chosen) == len(people) else take_applicants(people, chosen))
        future.add_done_callback(size.learn)
        yield _Task(block, low, high, distinct, future)
        start, low = end, high


def _drain(queue: deque[_Task], running: int, waiting: int) -> Iterator[tuple[Block, Answers]]:
    """Hand on what is finished, until fewer than `running` tasks run and fewer than `waiting` are queued."""
    while queue:
        unfinished = [task.future for task in queue if not task.future.done()]
        if queue[0].future not in unfinished:
            yield queue.popleft().finish()
        elif len(unfinished) >= running or len(queue) >= waiting:
            wait(unfinished, timeout=WAIT_SECONDS, return_when=FIRST_COMPLETED)
        else:
            return
