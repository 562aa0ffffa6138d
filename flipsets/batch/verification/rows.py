"""Re-checking stored rows against the stored problem, with the exact checker and no solver or compiler."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from flipsets.arrays import Floats
from flipsets.batch.output.files import certificate_record
from flipsets.batch.output.solved import applicants_of, rebuild
from flipsets.certificates.checker import Checker, fault_of, need
from flipsets.models import Curve, Trees
from flipsets.problem import Problem
from flipsets.replay import within_noise
from flipsets.results import Item, Result, Status
from flipsets.space import Evaluation
from flipsets.spec import show
from flipsets.triage import triage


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


class _WalkedTrees(Trees):
    """The same sum as the compiled walk, in plain NumPy."""

    def __call__(self, inputs: Floats) -> Floats:
        nodes, rows = self.nodes, np.arange(inputs.shape[1])
        total: Floats = np.full(len(rows), self.intercept)
        for root in nodes.roots:
            at = np.full(len(rows), root)
            while (inner := nodes.input[at] >= 0).any():
                x = inputs[nodes.input[at], rows]
                left = np.where(np.isnan(x), nodes.missing_left[at], x <= nodes.value[at])
                at = np.where(inner, np.where(left, nodes.left[at], nodes.right[at]), at)
            total = (total + nodes.value[at]).astype(self.precision).astype(float)
        return total / self.divisor


def _close(printed: Any, exact: Any, size: float = 0.0) -> bool:
    return printed is not None and math.isclose(printed, exact, rel_tol=1e-9, abs_tol=1e-9 * size + 1e-300)


class RowChecker:
    """Holds what a run says of each row against its problem. `options` are those of its manifest."""

    def __init__(self, problem: Problem, options: Mapping[str, Any]) -> None:
        self.document, self.cuts, self.proved = problem.document, options["cuts"], options["prove"]
        if isinstance(form := problem.model.form, Trees):
            walked = _WalkedTrees(**{part.name: getattr(form, part.name) for part in fields(form)})
            problem = problem.replace(model=replace(problem.model, form=walked))
        self.problem, features = problem, problem.actions.features
        self.moved = {effect.target for effect in problem.actions.all_effects}
        self.moved |= {name for name, feature in features.items() if feature.ratio}
        #: A Python function is not stored, so what it charged cannot be worked out again.
        self.unpriced = {name for name, feature in features.items() if isinstance(feature.costs, str)}
        blurred = any(isinstance(i.transform, Curve) and i.transform.blur for i in problem.model.inputs)
        self.plain_score = not (problem.robust.has_box or blurred)

    @cached_property
    def checker(self) -> Checker:
        return Checker(self.document)

    def check(self, rows: Rows) -> Verification:
        found = Verification(Counter(decision=len(rows.results)), list(self._decisions(rows)))
        lines: dict[str, list[dict[str, Any]]] = {}
        for line in rows.lines.iter_rows(named=True):
            lines.setdefault(line["id"], []).append(line)
        proofs: dict[str, list[bytes]] = {}
        for id, text in rows.certificates.iter_rows():
            proofs.setdefault(id, []).append(text)
        claims = pl.col("status").is_in(["recourse", "infeasible"]) | (pl.col("items") != 0)
        chosen = rows.results.select(claims | pl.col("id").is_in([*lines, *proofs])).to_series()
        people = rows.applicants.filter(chosen).iter_rows(named=True)
        for summary, cells in zip(rows.results.filter(chosen).iter_rows(named=True), people, strict=True):
            id = summary["id"]
            self._check_row(summary, cells, lines.get(id, []), proofs.get(id, []), found)
        return found

    def _decisions(self, rows: Rows) -> Iterator[str]:
        """Today's score and decision, for every row that claims one."""
        people = applicants_of(rows.applicants, self.problem)
        today, status = triage(self.problem, people), rows.results["status"].fill_null("").to_numpy()
        with np.errstate(all="ignore"):
            evaluation = Evaluation(self.problem.columns, people.values)
            clear = ~within_noise(self.problem.model, evaluation, self.problem.space.decision[0])
        approved, denied = status == "approved", np.isin(status, ["recourse", "infeasible"])
        unusable = np.isin(np.arange(len(status)), list(today.faults))
        scored = np.isclose(rows.results["score"].to_numpy(), today.score, rtol=1e-9, atol=1e-12)
        for wrong, fault in (
            (~np.isin(status, list(Status)), "the status is unknown"),
            ((approved | denied) & unusable, "the applicant cannot be used"),
            (approved & today.denied & clear, "it is listed as approved, but is denied"),
            (denied & ~today.denied & ~unusable & clear, "it is listed as denied, but is approved"),
            ((approved | denied) & ~unusable & ~scored, "today's score is not the model's"),
        ):
            yield from (f"decision, id {id}: {fault}" for id in rows.results["id"].filter(wrong))

    def _check_row(
        self,
        summary: Mapping[str, Any],
        cells: Mapping[str, Any],
        lines: list[dict[str, Any]],
        texts: Sequence[bytes],
        found: Verification,
    ) -> None:
        def attempt(kind: str, place: str, check: Any, *arguments: Any) -> bool:
            if (fault := fault_of(check, *arguments)) is not None:
                found.failures.append(f"{kind}, id {summary['id']}{place}: {fault}")
            return fault is None

        rebuilt: list[Result] = []
        if not attempt(
            "action", "", lambda: rebuilt.append(rebuild(self.problem, summary, cells, lines, []))
        ):
            return
        (result,), proved = rebuilt, set[tuple[str, int]]()
        attempt("action", "", _check_listing, summary, lines, result)
        for number in range(1, len(result.flipset) + 1):
            attempt("action", f", item {number}", self._check_item, result, number)
        for text in texts:
            attempt("certificate", "", self._check_certificate, summary, result, text, proved)
        found.checked.update(action=len(result.flipset), certificate=len(texts))
        owed = [("infeasible", 0)] if result.status is Status.INFEASIBLE else []
        if self.proved and result.flipset:
            owed += [("cheapest", number) for number, item in enumerate(result.flipset, 1) if item.optimal]
            owed += [("complete", len(result.flipset))] if result.complete else []
        for claim, items in owed:
            attempt(
                "certificate", "", need, (claim, items) in proved, f"none is stored for the claim {claim!r}"
            )

    def _check_item(self, result: Result, number: int) -> None:
        item, earlier = result.flipset[number - 1], result.flipset[: number - 1]
        action = item.actions
        need(len(action) + len(item.effects) == len(item.changes), "a feature has two lines of one kind")
        after = self.checker.check_action(result.applicant, action)
        for change in item.changes:
            if change.kind == "action":
                today = result.applicant.get(change.feature, self.problem.actions[change.feature].start)
                need(change.old == today != change.new, f"from: {change.feature} is {show(today)} today")
        self._check_effects(item, after)
        if self.unpriced.isdisjoint(action):
            cost = float(max(after.costs().values()))
            need(_close(item.cost, cost, 1e-3), f"cost: it is {cost:.12g}, not {show(item.cost)}")
        if self.plain_score:
            score, cutoff = float(after.scores[0]), self.problem.cutoff
            size, margin = 1 + abs(score), max(cutoff.sign * (score - cutoff.value), 0)
            need(_close(item.score, score, size), f"score: it is {score:.12g}, not {show(item.score)}")
            need(_close(item.margin, margin, size), f"margin: it is {margin:.12g}, not {show(item.margin)}")
        if time := self.problem.actions.time:
            need(item.periods == action.get(time.name, 0), "periods: it is not the time that is waited")
        for place, other in enumerate(earlier, 1):
            rising = item.cost >= other.cost or _close(item.cost, other.cost) or not other.optimal
            need(rising, f"order: it is cheaper than item {place}")
            need(
                not _cut_off(self.cuts, other.actions, action), f"cut: item {place} forbids it ({self.cuts})"
            )

    def _check_effects(self, item: Item, after: Any) -> None:
        printed = {change.feature: change for change in item.changes if change.kind == "effect"}
        for name in printed.keys() - self.moved:
            need(False, f"effect: nothing moves {name}")
        for part in after.parts if self.moved else ():
            for name in filter(part.usable, self.moved.intersection(part.group.names)):
                final = float(part.final(name))
                before = float(part.own[name] if name in part.own else part.today(name))
                old, new = (printed[name].old, printed[name].new) if name in printed else (before, before)
                same = _close(old, before) and _close(new, final, abs(before))
                need(same, f"effect: {name} goes from {before:.12g} to {final:.12g}")

    def _check_certificate(
        self, summary: Mapping[str, Any], result: Result, text: bytes, proved: set[tuple[str, int]]
    ) -> None:
        record = certificate_record(text)
        claim, items = record["claim"], record.get("items", [])
        proved.add((claim, len(items)))
        need(record["applicant"] == result.applicant, "applicant: the certificate is about other values")
        if claim == "infeasible":
            need(result.status is Status.INFEASIBLE, f"claim: the row's status is {result.status}")
        else:
            need(record["cuts"] == self.cuts, "cuts: the certificate is about another kind")
            listed = [item.actions for item in result.flipset]
            need(items == listed[: len(items)], "items: the certificate is about other actions")
        self.checker.check_record(record)
        if claim == "infeasible":
            best = record.get("best") or {}
            stated = summary["best_score"], summary["shortfall"]
            need(stated == (best.get("score"), best.get("shortfall")), "best: the results give another score")


def _check_listing(summary: Mapping[str, Any], lines: list[dict[str, Any]], result: Result) -> None:
    """The lines are whole items, numbered in order, and the results table agrees with them."""
    count = len(result.flipset)
    need(
        bool(count) == (result.status is Status.RECOURSE),
        f"the status is {result.status}, with {count} item(s)",
    )
    need(summary["items"] == count, f"items: the results say {summary['items']}, and {count} are listed")
    need(summary["cost"] == result.cost, "cost: the results do not give the first item's")
    keys = ("item", "cost", "optimal", "score", "margin", "periods")
    heads = dict.fromkeys(tuple(map(line.get, keys)) for line in lines)
    need(
        [head[0] for head in heads] == list(range(1, count + 1)),
        "the lines of an item disagree, or one is missing",
    )
    need(all(line["kind"] in ("action", "effect") for line in lines), "kind: expected action or effect")


def _cut_off(cuts: str, earlier: Mapping[str, Any], later: Mapping[str, Any]) -> bool:
    return {
        "minimal": earlier.keys() <= later.keys(),
        "subsets": earlier.keys() == later.keys(),
        "disjoint": not earlier.keys().isdisjoint(later),
        "actions": earlier == later,
    }[cuts]
