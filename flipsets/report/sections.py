"""The audit's frames as the lines that the report shows, each analysis with a note of whom it covers."""

from collections import Counter
from collections.abc import Callable
from typing import Any

from flipsets.audit import Audit
from flipsets.audit.responsiveness import MOST_MOVES
from flipsets.errors import FlipsetsError
from flipsets.explanations import Verdict
from flipsets.report.wording import Wording, formatted

Line = dict[str, Any]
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
        self.reasons = self._attempt("reasons", self._reasons)
        self.limits = self._attempt("limits", self._limits)
        self.responsiveness = self._attempt("responsiveness", self._responsiveness)
        self.cutoffs = self._attempt("cutoffs", self._cutoffs)

    @property
    def method(self) -> str:
        """How principal reasons were found, for an applicant's page."""
        return self.audit.attributions.method if self.reasons else self.coverage["reasons"]

    def _attempt(self, name: str, analysis: Callable[[], tuple[list[Line], str]]) -> list[Line]:
        lines: list[Line] = []
        try:
            lines, self.coverage[name] = analysis()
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
        lines = self.audit.reason_shares().to_dicts()
        found, problem = self.audit.attributions, self.audit.problem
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
        examined = len(self.audit.sampled("cutoffs"))
        valid = self.shares["applicants"] - self.shares["invalid"]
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
