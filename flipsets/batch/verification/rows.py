"""Holding what a run says of some rows against its problem."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import starmap
from typing import Any, NamedTuple

import polars as pl

from flipsets.applicants import Cell
from flipsets.batch.output.files import certificate_record
from flipsets.batch.verification.actions import ActionChecker, Line, Listed
from flipsets.batch.verification.decisions import decision_failures, uncompiled
from flipsets.certificates.checker import Checker, Rejected, fault_of, need
from flipsets.options import Cuts
from flipsets.problem import Problem
from flipsets.results import Status

#: A certificate's claim, and the number of items that it speaks of.
Claim = tuple[str, int]


@dataclass(frozen=True)
class Rows:
    """Some rows of a run, with their lines of the flipsets table and of certificates.jsonl."""

    results: pl.DataFrame
    applicants: pl.DataFrame
    lines: pl.DataFrame
    certificates: pl.DataFrame  # id, text


@dataclass
class Verification:
    """True if nothing failed. `checked` counts the actions, certificates and decisions."""

    checked: Counter[str] = field(default_factory=Counter)
    failures: list[str] = field(default_factory=list)

    def __bool__(self) -> bool:
        return not self.failures


class _Summary(NamedTuple):
    """The columns of the results table that an action or a certificate must bear out."""

    id: str
    status: str
    cost: float | None
    items: int
    complete: bool
    best_score: float | None
    shortfall: float | None


class RowChecker:
    """`options` are those of the run's manifest. It can be pickled until it is first used."""

    def __init__(self, problem: Problem, options: Mapping[str, Any]) -> None:
        self.document, self.problem = problem.document, uncompiled(problem)
        self.cuts, self.proved = Cuts(options["cuts"]), options["prove"]

    @cached_property
    def checker(self) -> Checker:
        return Checker(self.document)

    @cached_property
    def actions(self) -> ActionChecker:
        return ActionChecker(self.problem, self.checker, self.cuts)

    def check(self, rows: Rows) -> Verification:
        failures = list(decision_failures(self.problem, rows.results, rows.applicants))
        lines, proofs = defaultdict[str, list[Line]](list), defaultdict[str, list[bytes]](list)
        for line in starmap(Line, rows.lines.iter_rows()):
            lines[line.id].append(line)
        for id, text in rows.certificates.iter_rows():
            proofs[id].append(text)
        claims = pl.col("status").is_in(["recourse", "infeasible"]) | (pl.col("items") != 0)
        chosen = rows.results.select(claims | pl.col("id").is_in([*lines, *proofs])).to_series()
        summaries = starmap(_Summary, rows.results.filter(chosen)[_Summary._fields].iter_rows())
        names = [column.name for column in self.problem.columns if column.in_data]
        people = rows.applicants.filter(chosen).iter_rows(named=True)
        items_checked = 0
        for summary, cells in zip(summaries, people, strict=True):
            applicant, items = {name: cells[name] for name in names}, list[Listed]()
            if (fault := fault_of(self.actions.read_items, lines[summary.id], items)) is not None:
                failures.append(f"action, id {summary.id}: {fault}")
                continue
            failures += self._action_failures(summary, applicant, items)
            failures += self._certificate_failures(summary, applicant, items, proofs[summary.id])
            items_checked += len(items)
        checked = Counter(
            decision=len(rows.results), action=items_checked, certificate=len(rows.certificates)
        )
        return Verification(checked, failures)

    def _action_failures(
        self, summary: _Summary, applicant: Mapping[str, Cell], items: Sequence[Listed]
    ) -> Iterator[str]:
        if (fault := fault_of(_check_summary, summary, items)) is not None:
            yield f"action, id {summary.id}: {fault}"
        for place, item in enumerate(items):
            if (fault := fault_of(self.actions.check_item, applicant, item, items[:place])) is not None:
                yield f"action, id {summary.id}, item {place + 1}: {fault}"

    def _certificate_failures(
        self,
        summary: _Summary,
        applicant: Mapping[str, Cell],
        items: Sequence[Listed],
        texts: Sequence[bytes],
    ) -> Iterator[str]:
        stored: set[Claim] = set()
        for text in texts:
            if (
                fault := fault_of(self._check_certificate, summary, applicant, items, text, stored)
            ) is not None:
                yield f"certificate, id {summary.id}: {fault}"
        owed = [("infeasible", 0)] if summary.status == Status.INFEASIBLE else []
        if self.proved and items:
            owed += [("cheapest", item.head.item) for item in items if item.head.optimal]
            owed += [("complete", len(items))] if summary.complete else []
        for claim in owed:
            if claim not in stored:
                yield f"certificate, id {summary.id}: none is stored for the claim {claim[0]!r}"

    def _check_certificate(
        self,
        summary: _Summary,
        applicant: Mapping[str, Cell],
        items: Sequence[Listed],
        text: bytes,
        stored: set[Claim],
    ) -> None:
        """The certificate is about this row, and its proof holds. Its claim is added to `stored` either way."""
        record = certificate_record(text)
        claim, actions = record["claim"], record.get("items", [])
        stored.add((claim, len(actions)))
        need(record["applicant"] == applicant, "applicant: the certificate is about other values")
        if claim == "infeasible":
            need(summary.status == Status.INFEASIBLE, f"claim: the row's status is {summary.status}")
        else:
            need(record["cuts"] == self.cuts, "cuts: the certificate is about another kind")
            listed = [item.actions for item in items[: len(actions)]]
            need(actions == listed, "items: the certificate is about other actions")
        self.checker.check_record(record)
        if claim == "infeasible":
            best = record.get("best") or {}
            stated = summary.best_score, summary.shortfall
            need(stated == (best.get("score"), best.get("shortfall")), "best: the results give another score")


def _check_summary(summary: _Summary, items: Sequence[Listed]) -> None:
    """The results table agrees with the items that are listed."""
    if bool(items) != (summary.status == Status.RECOURSE):
        raise Rejected(f"the status is {summary.status}, with {len(items)} item(s)")
    if summary.items != len(items):
        raise Rejected(f"items: the results say {summary.items}, and {len(items)} are listed")
    need(
        summary.cost == (items[0].head.cost if items else None),
        "cost: the results do not give the first item's",
    )
