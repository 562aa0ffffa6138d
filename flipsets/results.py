"""One applicant's result, as users hold it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Literal, cast, overload

from flipsets.applicants import Cell

if TYPE_CHECKING:
    from flipsets.certificates import Certificate
    from flipsets.explanations import Explanation
    from flipsets.problem import Problem


class Status(StrEnum):
    APPROVED = "approved"
    RECOURSE = "recourse"
    INFEASIBLE = "infeasible"
    NONE_FOUND = "none_found"
    INVALID = "invalid"

    @property
    def code(self) -> int:
        """Its index in `Answers.status`."""
        return STATUSES.index(self)


STATUSES = tuple(Status)


@dataclass(frozen=True)
class Change:
    """One line of an item. An `effect` goes on from where the person's own `action`, if any, ended."""

    feature: str
    old: Cell
    new: Cell
    kind: Literal["action", "effect"] = "action"


@dataclass(frozen=True)
class Item:
    """One way to be approved. `margin` is how far its `score` lies on the right side of today's cut-off."""

    cost: float
    changes: tuple[Change, ...]
    optimal: bool
    score: float
    margin: float
    periods: int | None = None  # how long it takes, if the problem has a horizon
    certificate: "Certificate | None" = field(default=None, repr=False, compare=False)  # that it is cheapest

    @property
    def actions(self) -> dict[str, Cell]:
        """The value that the person takes each feature to."""
        return {change.feature: change.new for change in self.changes if change.kind == "action"}

    @property
    def effects(self) -> dict[str, Cell]:
        """The final value of each feature that an effect moves."""
        return {change.feature: change.new for change in self.changes if change.kind == "effect"}


class _Shown:
    """Display in a terminal, a notebook and a document, which `flipsets.report.display` draws."""

    def _render(self, style: str) -> str:
        from flipsets.report.display import render

        return render(cast("Result | Flipset", self), style)

    def __repr__(self) -> str:
        return self._render("text")

    def _repr_html_(self) -> str:
        return self._render("html")

    def to_markdown(self) -> str:
        return self._render("markdown")

    def to_latex(self) -> str:
        return self._render("latex")


@dataclass(frozen=True, repr=False)
class Flipset(_Shown, Sequence[Item]):
    """Items by rising cost. `complete` says that no further item exists."""

    problem: "Problem" = field(compare=False)
    items: tuple[Item, ...] = ()
    complete: bool = False
    certificate: "Certificate | None" = field(default=None, compare=False)  # that it is complete

    @overload
    def __getitem__(self, index: int) -> Item: ...
    @overload
    def __getitem__(self, index: slice) -> tuple[Item, ...]: ...
    def __getitem__(self, index: int | slice) -> Item | tuple[Item, ...]:
        return self.items[index]

    def __len__(self) -> int:
        return len(self.items)

    def __iter__(self) -> Iterator[Item]:
        return iter(self.items)


@dataclass(frozen=True, repr=False)
class Result(_Shown):
    """One applicant's answer. `score` is today's."""

    problem: "Problem" = field(compare=False)
    applicant: Mapping[str, Cell]
    status: Status
    score: float | None
    flipset: Flipset
    certificate: "Certificate | None" = field(default=None, compare=False)
    reason: str = ""
    engine: str = ""
    failed: tuple[str, ...] = ()  # the conditions of `approve` that fail today
    broken: tuple[str, ...] = ()  # the rules that are broken today
    frozen: tuple[str, ...] = ()  # actionable features held by a missing value or a special code
    timed_out: bool = False

    @property
    def cost(self) -> float | None:
        """The first item's."""
        return self.flipset[0].cost if self.flipset else None

    @property
    def complete(self) -> bool:
        return self.flipset.complete

    def explain(self, **options: Any) -> "Explanation":
        """For an infeasible applicant: what blocks, and what would help."""
        return self.problem.explain(self.applicant, **options)
