"""Choosing and joining rows of `Answers`, so that identical applicants are solved once."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate
from typing import Any, TypeVar

import numpy as np

from flipsets.applicants import Applicants
from flipsets.arrays import Bools, Ints
from flipsets.results import Answers, Items, Status
from flipsets.tables.convert import join_applicants

T = TypeVar("T")
_BY_ROW = ("status", "score", "complete", "timed_out", "nodes")
_FLAGS = ("failed", "broken", "frozen")


def first_twins(applicants: Applicants) -> Ints | None:
    """For each row, the first row that is identical to it; None if all differ."""
    bits, rows = applicants.values.view(np.uint64), np.arange(len(applicants))
    keys = np.zeros(len(rows), np.uint64)
    for column in bits:
        keys += column
        keys ^= keys >> np.uint64(31)
        keys *= np.uint64(0x9E3779B97F4A7C15)
    order = keys.argsort()
    fresh = np.diff(keys[order], prepend=~keys[order[:1]]) != 0
    if fresh.all():
        return None
    first = np.empty_like(rows)
    first[order] = np.minimum.reduceat(order, np.flatnonzero(fresh))[fresh.cumsum() - 1]
    # Equal keys only suggest a twin. Unlisted levels share one code, and a bad cell reads as missing.
    copies = np.flatnonzero(first != rows)
    same = (bits[:, copies] == bits[:, first[copies]]).all(axis=0)
    for texts in applicants.texts.values():
        same &= texts[copies] == texts[first[copies]]
    if faulty := list(applicants.faults):
        same &= ~np.isin(copies, faulty) & ~np.isin(first[copies], faulty)
    first[copies[~same]] = copies[~same]
    return first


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
    columns |= {key: _chosen(getattr(answers, key), rows) for key in ("reasons", "certificates")}
    return replace(answers, applicants=take_applicants(answers.applicants, rows), items=items, **columns)


def join(parts: Sequence[Answers]) -> Answers:
    """One or more parts, end to end."""
    if len(parts) == 1:
        return parts[0]
    placed = list(zip(accumulate(map(len, parts), initial=0), parts, strict=False))
    engines = list(dict.fromkeys(name for part in parts for name in part.engines))
    lists = [part.items for part in parts if len(part.items.owner)] or [parts[0].items]
    items = Items(
        owner=np.concatenate([at + part.items.owner for at, part in placed]),
        final={j: np.concatenate([each.final[j] for each in lists]) for j in lists[0].final},
        **{
            key: np.concatenate([getattr(each, key) for each in lists], axis=-1)
            for key in ("cost", "optimal", "score", "margin", "own")
        },
    )

    def flags(key: str) -> dict[str, Bools]:
        names = dict.fromkeys(name for part in parts for name in getattr(part, key))
        return {
            name: np.concatenate([getattr(part, key).get(name, np.zeros(len(part), bool)) for part in parts])
            for name in names
        }

    columns: dict[str, Any] = {key: np.concatenate([getattr(p, key) for p in parts]) for key in _BY_ROW}
    columns |= {key: flags(key) for key in _FLAGS}
    return replace(
        parts[0],
        applicants=join_applicants([part.applicants for part in parts]),
        items=items,
        engines=engines,
        engine=np.concatenate(
            [np.array([engines.index(name) for name in p.engines])[p.engine] for p in parts]
        ),
        reasons={at + row: reason for at, part in placed for row, reason in part.reasons.items()},
        certificates={at + row: records for at, part in placed for row, records in part.certificates.items()},
        build_seconds=sum(part.build_seconds for part in parts),
        solve_seconds=sum(part.solve_seconds for part in parts),
        **columns,
    )


def unanswered(applicants: Applicants, variables: int, reason: str) -> Answers:
    """`none_found` for rows on which solving broke down."""
    rows, none = len(applicants), np.zeros(0)
    zeros = np.zeros(rows, np.int64)
    return Answers(
        applicants,
        status=zeros + Status.NONE_FOUND.code,
        score=np.full(rows, np.nan),
        complete=zeros > 0,
        timed_out=zeros > 0,
        engine=zeros,
        engines=[""],
        nodes=zeros,
        items=Items(zeros[:0], none, none > 0, none, none, np.zeros((variables, 0)), {}),
        failed={},
        broken={},
        frozen={},
        reasons=dict.fromkeys(range(rows), reason),
        certificates={},
    )
