"""Why an applicant has no recourse, as data and in words."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from enum import StrEnum
from typing import Any, Literal

from flipsets.applicants import Cell

LimitKind = Literal[
    "bound", "direction", "limit", "rule", "knock_out", "domain", "max_changes", "horizon", "robust",
    "frozen", "fixed",
]  # fmt: skip


class Verdict(StrEnum):
    """What an auditor should conclude."""

    NOT_STUCK = "not_stuck"  # approved today, has recourse, or the row is invalid
    TIGHT_LIMITS = "tight_limits"  # lifting stated limits on the actionable features gives recourse
    KNOCKED_OUT = "knocked_out"  # only without one of the lender's knock-out rules is there recourse
    MISSING_VALUES = "missing_values"  # only a feature that is frozen by a missing value could help
    SHUT_OUT = "shut_out"  # the model denies whatever plausible values the actionable features take
    UNDECIDED = "undecided"  # a search stopped at its limit


@dataclass(frozen=True)
class Limit:
    """One thing that the problem forbids, the same for every applicant.

    `title` says it in words, and `key` is its place in the problem file.
    """

    kind: LimitKind
    title: str
    feature: str | None = None
    key: str = ""


@dataclass(frozen=True)
class Relaxation:
    """The least easing of one limit that gives recourse, with the others kept, and the action it opens.

    `needed` is the limit's new value and `amount` its distance from the stated one, where those are numbers.
    """

    limit: Limit
    text: str
    needed: Cell
    action: Mapping[str, Cell]
    amount: float | None = None


@dataclass(frozen=True, repr=False)
class Explanation:
    """`blocking` is irreducible: with every other limit lifted it still blocks, and no part of it does.

    `fixed` holds the model's immutable and unlisted features for which another value would give recourse.
    """

    verdict: Verdict
    summary: str
    score: float | None = None
    best_score: float | None = None
    shortfall: float | None = None
    best_action: Mapping[str, Cell] | None = None
    blocking: tuple[Limit, ...] = ()
    relaxations: tuple[Relaxation, ...] = ()
    fixed: tuple[Relaxation, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """As plain JSON values."""
        lists = {key: [*map(asdict, getattr(self, key))] for key in ("blocking", "relaxations", "fixed")}
        return {**asdict(self), **lists, "verdict": self.verdict.value}

    def sections(self) -> list[tuple[str, list[str]]]:
        """Headings with their lines, for any kind of display. They follow `summary`."""
        best = []
        if self.best_score is not None:
            moves = ", ".join(f"{name} to {words(cell)}" for name, cell in (self.best_action or {}).items())
            short = f", {self.shortfall:.6g} short of the cut-off" if self.shortfall else ""
            best = [f"{self.best_score:.6g}{short}, {f'by taking {moves}' if moves else 'by doing nothing'}"]
        listed = [
            ("Best reachable raw score", best),
            ("Limits that block together", [limit.title for limit in self.blocking]),
            ("Any one of these would give recourse", [each.text for each in self.relaxations]),
            ("So would a feature that cannot be acted on", [each.text for each in self.fixed]),
        ]
        return [(heading, lines) for heading, lines in listed if lines]

    def __repr__(self) -> str:
        lines = [self.summary]
        for heading, entries in self.sections():
            lines += [f"{heading}:", *(f"  - {entry}" for entry in entries)]
        return "\n".join("".join(c if c.isprintable() else "?" for c in line) for line in lines)


def words(cell: Cell) -> str:
    return f"{cell:.12g}" if isinstance(cell, float | int) else "missing" if cell is None else cell
