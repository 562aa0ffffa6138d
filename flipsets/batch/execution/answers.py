"""Taking and joining rows of `Answers`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np

from flipsets.answers import Answers, Items
from flipsets.applicants import Applicants
from flipsets.arrays import Bools, Ints
from flipsets.engine import End
from flipsets.problem import Problem
from flipsets.results import Status
from flipsets.tables.convert import join_applicants

T = TypeVar("T")
_BY_ROW = ("status", "score", "end", "complete", "timed_out", "nodes")
_FLAGS = ("failed", "broken", "frozen")
_SPARSE = ("reasons", "unproved", "certificates")


def _chosen(sparse: Mapping[int, T], rows: Ints) -> dict[int, T]:
    hits = np.flatnonzero(np.isin(rows, list(sparse))) if sparse else rows[:0]
    return {hit: sparse[row] for hit, row in zip(hits.tolist(), rows[hits].tolist(), strict=True)}


def take_applicants(applicants: Applicants, rows: Ints) -> Applicants:
    """Some of the rows, with their faults."""
    return replace(applicants.take(rows), faults=_chosen(applicants.faults, rows))


def take(answers: Answers, rows: Ints) -> Answers:
    """Some of the rows, in any order and with repeats."""
    counts = np.bincount(answers.items.owner, minlength=len(answers))
    sizes = counts[rows]
    offsets = counts.cumsum()[rows] - sizes.cumsum()
    items = answers.items.take(np.repeat(offsets, sizes) + np.arange(sizes.sum()))
    items.owner = np.repeat(np.arange(len(rows)), sizes)
    columns: dict[str, Any] = {key: getattr(answers, key)[rows] for key in (*_BY_ROW, "engine")}
    columns |= {key: {name: where[rows] for name, where in getattr(answers, key).items()} for key in _FLAGS}
    columns |= {key: _chosen(getattr(answers, key), rows) for key in _SPARSE}
    return replace(answers, applicants=take_applicants(answers.applicants, rows), items=items, **columns)


def join(parts: Sequence[Answers]) -> Answers:
    """One or more parts, end to end."""
    if len(parts) == 1:
        return parts[0]
    placed = list(zip(accumulate(map(len, parts), initial=0), parts, strict=False))
    engines = list(dict.fromkeys(name for part in parts for name in part.engines))
    moved = [replace(p.items, owner=at + p.items.owner) for at, p in placed if len(p.items.owner)]

    def flags(key: str) -> dict[str, Bools]:
        names = dict.fromkeys(name for part in parts for name in getattr(part, key))
        return {
            name: np.concatenate([getattr(part, key).get(name, np.zeros(len(part), bool)) for part in parts])
            for name in names
        }

    columns: dict[str, Any] = {key: np.concatenate([getattr(p, key) for p in parts]) for key in _BY_ROW}
    columns |= {key: flags(key) for key in _FLAGS}
    for key in _SPARSE:
        columns[key] = {at + row: entry for at, part in placed for row, entry in getattr(part, key).items()}
    return replace(
        parts[0],
        applicants=join_applicants([part.applicants for part in parts]),
        items=Items.merged(moved) if moved else parts[0].items,
        engines=engines,
        engine=np.concatenate(
            [np.array([engines.index(name) for name in p.engines])[p.engine] for p in parts]
        ),
        build_seconds=sum(part.build_seconds for part in parts),
        solve_seconds=sum(part.solve_seconds for part in parts),
        rejected=sum(part.rejected for part in parts),
        **columns,
    )


def unanswered(applicants: Applicants, problem: Problem, reason: str) -> Answers:
    """`none_found` for rows on which solving broke down."""
    answers = Answers.blank(problem, applicants, Status.NONE_FOUND)
    answers.end[:], answers.reasons = End.FAILED, dict.fromkeys(range(len(applicants)), reason)
    return answers
