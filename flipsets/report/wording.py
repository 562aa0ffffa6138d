"""Numbers, values and statuses as a reader sees them, in the problem's own labels and units."""

import math
from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal

from flipsets.applicants import Cell
from flipsets.problem import Problem
from flipsets.report.text import listing
from flipsets.results import Status
from flipsets.spec import show

HEADINGS: Mapping[Status, str] = {
    Status.APPROVED: "Approved",
    Status.RECOURSE: "Has recourse",
    Status.INFEASIBLE: "No recourse (proved)",
    Status.NONE_FOUND: "Undecided",
    Status.INVALID: "Invalid row",
}
PROVED = "No allowed action is approved. A certificate proves this, for the stated actions only."
UNDECIDED = "The search stopped without an action or a proof. Recourse may or may not exist."
_CURRENCIES = "$€£¥₹₩₽₺₪"
_PERIODS = ("day", "week", "month", "quarter", "year", "period")
_COMPARISONS = {">=": "at least", ">": "above", "<=": "at most", "<": "below"}


def brief(value: float, digits: int = 4, grouping: str = "") -> str:
    """A number to some significant digits, but with all those of its whole part."""
    if not math.isfinite(value):
        return str(value)
    if abs(value) >= 10 ** (digits - 1):
        return format(value, f"{grouping}.0f" if abs(value) < 1e15 else f".{digits}g")
    return format(value + 0.0, f"{grouping}.{digits}g")


def percent(share: float) -> str:
    """A share that reads 0% or 100% only if it is."""
    if share in (0, 1):
        return f"{share:.0%}"
    return "<0.1%" if share < 0.0005 else ">99.9%" if share >= 0.9995 else f"{share:.1%}"


class Wording:
    """One problem's vocabulary. The decision is shown as it was stated: on the score or the probability."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.quantity, self.cutoff = problem.decision.threshold(problem.model)
        self._columns = {column.name: column for column in problem.columns}

    def label(self, name: str) -> str:
        return self.problem.actions[name].label or name

    def value(self, name: str, cell: Cell, *, exact: bool = True) -> str:
        """A feature's value. What a person must reach is `exact`: rounding it could undo the approval."""
        column = self._columns[name]
        if cell is None or isinstance(cell, str):
            return "missing" if cell is None else cell
        if cell in column.special:
            return f"{show(cell)} (special code)"
        if column.boolean and cell in (0, 1):
            return "yes" if cell else "no"
        return self.amount(name, cell, exact=exact)

    def amount(self, name: str, number: float, *, exact: bool = True) -> str:
        """A number in a feature's unit. Without a unit it stays as the data has it."""
        unit = self.problem.actions[name].unit
        text = show(float(number)) if exact else brief(number)
        if not unit:
            return text
        if unit[-1] in _CURRENCIES:
            places = ".2f" if Decimal(text).as_tuple().exponent == -1 else "f"
            return f"{'-' if number < 0 else ''}{unit}{abs(Decimal(text)):,{places}}"
        if (period := unit.removesuffix("s")) in _PERIODS:
            unit = period if number == 1 else f"{period}s"
        return f"{Decimal(text):,f}{'' if unit == '%' else ' '}{unit}"

    def duration(self, periods: int) -> str:
        time = self.problem.actions.time
        return self.amount(time.name, periods) if time and periods else "at once"

    def stated(self, score: float) -> float:
        """A score as the quantity that the decision compares."""
        link = self.problem.model.link
        return link(score) if link and self.quantity == "probability" else score

    def outcome(self, score: float) -> tuple[str, str]:
        """A score and its margin as stated, with enough digits to tell the score from the cut-off."""
        value = self.stated(score)
        margin = self.cutoff.sign * (value - self.cutoff.value)
        if abs(margin) <= 4e-15 * max(abs(value), 1.0):  # a tie, but for the rounding of a float sum
            return brief(self.cutoff.value, 12), "0"
        digits = math.floor(math.log10(abs(value / margin) + 1)) + 2
        return brief(value, max(digits, 4)), brief(margin, 3)

    @property
    def requirement(self) -> str:
        """What approval needs, such as "a score of at least 5"."""
        operator = (">" if self.cutoff.sign > 0 else "<") + ("" if self.cutoff.strict else "=")
        bound = f"{'' if self.cutoff.strict else 'of '}{_COMPARISONS[operator]} {show(self.cutoff.value)}"
        return listing([f"a {self.quantity} {bound}", *self.problem.decision.knock_outs])

    def best(self, score: float, *, proved: bool) -> str:
        """What a certificate says of the best score within reach."""
        value, margin = self.outcome(score)
        short = f", which misses the cut-off by {margin[1:]}" if margin.startswith("-") else ""
        which = f"best reachable {self.quantity}" if proved else f"best {self.quantity} found within reach"
        return f"The {which} is {value}{short}."

    def circumstances(self, failed: Sequence[str], broken: Sequence[str], frozen: Sequence[str]) -> list[str]:
        """What else a reader must know about one applicant's position today."""
        facts = {
            "Knock-out rules that fail today": [c for c in failed if c != self.problem.decision.condition],
            "Rules that are already broken today": list(broken),
            "Cannot be changed, because the value is missing or a special code": [*map(self.label, frozen)],
        }
        return [f"{fact}: {'; '.join(names)}." for fact, names in facts.items() if names]


def standing(optimal: Sequence[bool], complete: bool) -> str:
    """What is known about a flipset: whether its items are cheapest, and whether there are more."""
    unproved = [str(number) for number, proved in enumerate(optimal, 1) if not proved]
    if unproved:
        cheapest = f"Not proved optimal: option {listing(unproved)}; a cheaper one may exist."
    elif len(optimal) == 1:
        cheapest = "This option is optimal: none is cheaper."
    else:
        cheapest = "Each option is optimal, given those before it."
    return f"{cheapest} {'The list is complete.' if complete else 'There may be further options.'}"


_FORMATS: Mapping[str, Callable[[float], str]] = {
    "share": percent,
    "number": lambda value: brief(value, 3, ","),
    "signed": lambda value: f"{'+' if value > 0 else ''}{brief(value, 2, ',')}",
    "points": lambda value: f"{round(100 * value, 1) + 0.0:+.1f}",
    "exact": show,
}


def formatted(value: float | None, kind: str) -> str:
    """A statistic, or a dash where there is none."""
    return "\N{EN DASH}" if value is None else _FORMATS[kind](value).replace("-", "\N{MINUS SIGN}")
