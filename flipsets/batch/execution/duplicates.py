"""Solving identical rows of a block once."""

from dataclasses import replace

import numpy as np

from flipsets.answers import Answers
from flipsets.applicants import Applicants
from flipsets.arrays import Ints
from flipsets.batch.execution.answers import join, take, take_applicants


class Distinct:
    """The `rows` of a block, from `low` on, that repeat no earlier one among them."""

    def __init__(self, applicants: Applicants, low: int) -> None:
        self.rows = np.arange(low, len(applicants))
        #: For each of the block's rows, which of `rows` it equals; None if all differ.
        self._places: Ints | None = None
        #: The answers so far, task by task, and the place in `rows` at which each task starts.
        self._parts: list[Answers] = []
        self._starts = [0]
        first = first_identical(take_applicants(applicants, self.rows) if low else applicants)
        if first is not None:
            distinct = first + low == self.rows
            self.rows = self.rows[distinct]
            self._places = np.concatenate([np.zeros(low, np.int64), (distinct.cumsum() - 1)[first]])

    def spread(self, answers: Answers, low: int, high: int) -> Answers:
        """Given the answers for the next of `rows`, those for all the block's rows `low:high`."""
        if self._places is None:
            return answers
        places, start = self._places[low:high], self._starts[-1]
        earlier = np.unique(places[places < start])
        part_of = np.searchsorted(self._starts, earlier, side="right") - 1
        known = [
            take(self._parts[part], earlier[part_of == part] - self._starts[part])
            for part in np.unique(part_of).tolist()
        ]
        # Work is counted where it was done, and not again for each copy.
        self._parts.append(replace(answers, build_seconds=0.0, solve_seconds=0.0, rejected=0))
        self._starts.append(start + len(answers))
        joined = np.where(places < start, len(answers) + earlier.searchsorted(places), places - start)
        return take(join([answers, *known]), joined)


def first_identical(applicants: Applicants) -> Ints | None:
    """For each row, the first row that is identical to it; None if all differ."""
    bits, rows = applicants.values.view(np.uint64), np.arange(len(applicants))
    keys = np.zeros(len(rows), np.uint64)
    for column in bits:  # a multiplicative hash of each row
        keys += column
        keys ^= keys >> np.uint64(31)
        keys *= np.uint64(0x9E3779B97F4A7C15)
    order = keys.argsort()
    fresh = np.diff(keys[order], prepend=~keys[order[:1]]) != 0
    if fresh.all():
        return None
    first = np.empty_like(rows)
    first[order] = np.minimum.reduceat(order, np.flatnonzero(fresh))[fresh.cumsum() - 1]
    # Equal keys only suggest equal rows. Unlisted levels share one code, and a bad cell reads as missing.
    copies = np.flatnonzero(first != rows)
    same = (bits[:, copies] == bits[:, first[copies]]).all(axis=0)
    for texts in applicants.texts.values():
        same &= texts[copies] == texts[first[copies]]
    if faulty := list(applicants.faults):
        same &= ~np.isin(copies, faulty) & ~np.isin(first[copies], faulty)
    first[copies[~same]] = copies[~same]
    return first
