"""The audit's frames as the lines that the report shows, each analysis with a note of whom it covers."""

from collections import Counter
from typing import Any

import polars as pl

from flipsets.audit import Audit, Comparison
from flipsets.audit.responsiveness import MOST_MOVES
from flipsets.audit.statistics import SMALL
from flipsets.errors import FlipsetsError
from flipsets.explanations import Verdict
from flipsets.report.text import plural
from flipsets.report.wording import HEADINGS, Wording, formatted

Line = dict[str, Any]
_MOST_NAMED = 50
VERDICTS = {
    Verdict.TIGHT_LIMITS: "Wider limits on their actions would give recourse",
    Verdict.KNOCKED_OUT: "A knock-out rule excludes them",
    Verdict.MISSING_VALUES: "Only a value that is missing could help",
    Verdict.SHUT_OUT: "The model denies them whatever they do",
    Verdict.UNDECIDED: "The cause could not be settled",
    Verdict.NOT_STUCK: "Solving again did not confirm the finding",
}
_DIRECTIONS = {
    "increase": ("↑ raise", "raise {}"),
    "decrease": ("↓ lower", "lower {}"),
    "supply": ("+ supply", "supply {}"),
}
_SWITCHES = _DIRECTIONS | {
    "increase": ("↑ to yes", "turn {} to yes"),
    "decrease": ("↓ to no", "turn {} to no"),
}
_MORE = "`--sample N` takes more"


class Sections:
    """An analysis that this run does not allow has no lines, and its note in `coverage` says why."""

    def __init__(self, audit: Audit) -> None:
        self.audit, self.words = audit, Wording(audit.problem)
        self.shares: Line = audit.shares().row(0, named=True)
        self.costs: Line = audit.costs().row(0, named=True)
        self.frozen = audit.frozen().to_dicts()
        self.features = self._features()
        self.knock_outs = [
            (rule, int(audit.people["failed"].list.contains(rule).sum()))
            for rule in audit.problem.decision.knock_outs
        ]
        self.verdicts: list[Line] = []
        self.coverage: dict[str, str] = {}
        self.reasons, self.limits, self.responsiveness, self.cutoffs = map(
            self._attempt, ("reasons", "limits", "responsiveness", "cutoffs")
        )

    @property
    def method(self) -> str:
        """How principal reasons were found, for an applicant's page."""
        return self.audit.attributions.method if self.reasons else self.coverage["reasons"]

    def _attempt(self, name: str) -> list[Line]:
        lines: list[Line] = []
        try:
            lines, self.coverage[name] = getattr(self, f"_{name}")()
        except FlipsetsError as error:
            self.coverage[name] = f"Not available: {error}."
        return lines

    def _features(self) -> list[Line]:
        lines, actions = self.audit.features().to_dicts(), self.audit.problem.actions
        ways = Counter(line["feature"] for line in lines if line["direction"] in ("increase", "decrease"))
        for line in lines:
            name, move = line["feature"], line["median_move"]
            ordered, waiting = line["direction"] in ("increase", "decrease"), name not in actions.features
            line["label"], line["both_ways"] = self.words.label(name), ways[name] > 1
            line["arrow"] = _direction(self.words, line)[0]
            line["unrestricted"] = ordered and not waiting and actions[name].direction == "any"
            line["move"] = formatted(None, "") if move is None else self.words.amount(name, move, exact=False)
        return lines

    def ask(self, line: Line) -> str:
        """A line of `Audit.features` as what it asks, such as "raise income"."""
        return _direction(self.words, line)[1].format(self.words.label(line["feature"]))

    def reason_label(self, name: str) -> str:
        return self.words.label(name) if name in self.audit.problem.model.features else name

    def _reasons(self) -> tuple[list[Line], str]:
        lines, found, problem = (
            self.audit.reason_shares().to_dicts(),
            self.audit.attributions,
            self.audit.problem,
        )
        for line in lines:
            name = line["reason"]
            line["label"] = self.reason_label(name)
            line["fixed"] = name in problem.model.features and name not in problem.actions.actionable
        failing = int(self.audit.people["failed"].list.contains(problem.decision.condition).sum())
        return lines, f"{found.method} {_covers(len(found.rows), failing, 'whose score fails')}"

    def _limits(self) -> tuple[list[Line], str]:
        lines, self.verdicts = self.audit.limits().to_dicts(), self.audit.verdicts().to_dicts()
        for line in self.verdicts:
            line["label"] = VERDICTS[line["verdict"]]
        for line in lines:
            name, amount = line["feature"], line["median_relaxation"]
            line["relaxation"] = (
                self.words.amount(name, amount, exact=False)
                if name and amount
                else formatted(amount, "number")
            )
        return lines, _covers(len(self.audit.explanations), self.shares["infeasible"], "without recourse")

    def _responsiveness(self) -> tuple[list[Line], str]:
        note = _covers(len(self.audit.sampled("responsiveness")), self.shares["denied"], "denied")
        if any(variable.size > MOST_MOVES for variable in self.audit.problem.space.variables):
            note += f" A feature with over {MOST_MOVES} values is tried at {MOST_MOVES}, evenly spread."
        return self.audit.responsiveness().to_dicts(), f"{note} A person with no such move counts as 0."

    def _cutoffs(self) -> tuple[list[Line], str]:
        examined, valid = (
            len(self.audit.sampled("cutoffs")),
            self.shares["applicants"] - self.shares["invalid"],
        )
        note = _covers(examined, valid, "valid applicants")
        if examined < valid:
            note += " So today's line can differ from the findings."
        return self.audit.cutoffs().to_dicts() if valid else [], f"{note} Small figures are 95% intervals."


def _direction(words: Wording, line: Line) -> tuple[str, str]:
    actions, name, direction = words.problem.actions, line["feature"], line["direction"]
    if name not in actions.features:
        return "→ wait", "wait"
    if line["usual_level"] is not None:
        mostly = "" if len(actions[name].values or ()) == 1 else "mostly "
        return f"→ {mostly}to {line['usual_level']}", "change {}"
    return (_SWITCHES if actions[name].type == "boolean" else _DIRECTIONS)[direction]


def _covers(examined: int, total: int, who: str) -> str:
    if examined >= total:
        return f"This covers all {total:,} {who}."
    return f"This covers a random sample (seed 0) of {examined:,} of the {total:,} {who}; {_MORE}."


def changes_since(comparison: Comparison, name: str) -> Line:
    """The section on an earlier run."""
    counts = {(old, new): people for old, new, people in comparison.transitions.iter_rows()}
    lost, broken, people = comparison.lost, comparison.broken, comparison.people
    stranded = comparison.plans.group_by("id").agg(none=(pl.col("verdict") != "works").all())["none"].sum()
    summary = (
        f"Of {plural(len(people), 'applicant')} in both runs, {len(lost):,} lost recourse and "
        f"{len(comparison.gained):,} gained it."
    )
    if newly := counts.get(("approved", "infeasible")):
        summary += f" Another {newly:,} went from approved to no recourse."
    if unsure := counts.get(("recourse", "none_found")):
        summary += f" For {unsure:,} who had recourse it is now undecided."
    summary += (
        f" Of {plural(len(comparison.plans), 'old plan')}, {len(broken):,} would no longer work, "
        f"which leaves {plural(int(stranded), 'applicant')} with no old plan that does."
    )
    note = "Each old plan's required values were replayed on this run's data, action set and model."
    if comparison.only_old or comparison.only_new:
        note += (
            f" Left out: {comparison.only_old:,} ids only in the old run, {comparison.only_new:,} only here."
        )
    if max(len(lost), len(broken)) > _MOST_NAMED:
        note += f" Each list shows its first {_MOST_NAMED}; `--workbook` with `--against` holds them all."
    if len(people) < SMALL:
        note += " These are too few people to judge by."
    return {
        "name": name,
        "summary": summary,
        "note": note,
        "counts": counts,
        "statuses": [status.value for status in HEADINGS if any(status in pair for pair in counts)],
        "lost": lost["id"].head(_MOST_NAMED).to_list(),
        "broken": broken.head(_MOST_NAMED).to_dicts(),
    }
