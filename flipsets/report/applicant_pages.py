"""What the report and the notice say about one applicant, as JSON with all its text formatted."""

from collections.abc import Mapping
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
import polars as pl

from flipsets.arrays import Ints
from flipsets.audit import Audit
from flipsets.audit.reasons import Reasons
from flipsets.explanations import Explanation
from flipsets.report.wording import Wording, brief, standing

Page = dict[str, Any]


class ApplicantPages:
    """`reasons` and `explanations` cover whichever applicants were analysed."""

    def __init__(self, audit: Audit, reasons: list[Reasons], explanations: Mapping[int, Explanation]) -> None:
        self.audit, self.explanations, self.words = audit, explanations, Wording(audit.problem)
        self._reasons = [(each.rows, each.ranked()) for each in reasons]
        self.has_reasons = bool(reasons)
        self._index = {column.name: j for j, column in enumerate(audit.problem.columns)}
        self._actionable = set(audit.problem.actions.actionable)
        # Most values recur from one applicant to the next.
        self._value, self._label, self._brief = cache(self._format), cache(self.words.label), cache(brief)

    def _format(self, name: str, cell: Any, exact: bool) -> str:
        numeric = cell is not None and self.audit.problem.columns[self._index[name]].levels is None
        return self.words.value(name, float(cell) if numeric else cell, exact=exact)

    def of(self, rows: Ints) -> list[Page]:
        chosen = pl.col("row").is_in(pl.Series(rows).implode())
        people = self.audit.people[rows].filter(pl.col("status") != "approved")
        pages: dict[int, Page] = {row: {} for row in rows.tolist()}
        for person in people.iter_rows(named=True):
            pages[person["row"]] = self._situation(person)
        changes = self.audit.evidence.changes
        start, end = changes["row"].to_numpy().searchsorted([rows.min(), rows.max() + 1]).tolist()
        complete = dict(people.select("row", "complete").iter_rows())
        for row, lines in groupby(changes[start:end].filter(chosen).to_dicts(), lambda line: line["row"]):
            items = [list(item) for _, item in groupby(lines, lambda line: line["item"])]
            pages[row]["options"] = [self._option(item) for item in items]
            pages[row]["standing"] = standing([item[0]["optimal"] for item in items], complete[row])
        for analysed, ranked in self._reasons:
            for row in np.intersect1d(analysed, rows).tolist():
                pages[row]["reasons"] = []
            for row, reasons in groupby(ranked.filter(chosen).iter_rows(), lambda line: line[0]):
                pages[row]["reasons"] = [self._reason(row, name, points) for _, _, name, points in reasons]
        return list(pages.values())

    def _situation(self, person: Mapping[str, Any]) -> Page:
        words, status, condition = self.words, person["status"], self.audit.problem.decision.condition
        page: Page = {"facts": [f"Reason: {person['reason']}"] if person["reason"] else []}
        if status == "invalid":
            return page
        if status == "infeasible":
            page["facts"] = []
            if (best := person["best_score"]) is not None:
                page |= {"facts": [words.best(best, proved=False)], "best": words.outcome(best)[0]}
            if explanation := self.explanations.get(person["row"]):
                page |= self._explained(person["row"], explanation)
        page["facts"] += words.circumstances((), person["broken"], person["frozen"])
        if knock_outs := [rule for rule in person["failed"] if rule != condition]:
            page |= {"knock_outs": knock_outs, "score_passes": condition not in person["failed"]}
        return page

    def _option(self, lines: list[dict[str, Any]]) -> Page:
        head = lines[0]
        score, margin = self.words.outcome(head["score"])
        option: Page = {"cost": self._brief(head["cost"]), "score": score, "margin": margin, "lines": []}
        if "periods" in head:
            option["time"] = self.words.duration(head["periods"])
        for line in lines:
            name, own = line["feature"], line["kind"] == "action"
            ends = self._value(name, line["from"], own), self._value(name, line["to"], own)
            option["lines"].append([self._label(name), *ends, not own])
        return option

    def _reason(self, row: int, name: str, points: float) -> list[Any]:
        """Label, value, points, and whether it is beyond the person's own action."""
        if (column := self._index.get(name)) is None:  # a scorecard's code
            return [name, "", brief(points, 3), False]
        value = self._value(name, self.audit.evidence.applicants.cell(column, row), False)
        return [self._label(name), value, brief(points, 3), name not in self._actionable]

    def _explained(self, row: int, explanation: Explanation) -> Page:
        today = self.audit.evidence.applicants.cell
        return {
            "verdict": explanation.summary,
            "blocks": [limit.title for limit in explanation.blocking],
            "helps": [each.text for each in explanation.relaxations],
            "fixed": [each.text for each in explanation.fixed],
            "best_action": [
                f"{self._label(name)} from {self._value(name, today(self._index[name], row), True)} "
                f"to {self._value(name, cell, True)}"
                for name, cell in (explanation.best_action or {}).items()
            ],
        }
