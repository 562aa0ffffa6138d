"""Answers: `Answers` holds many in columns, and `Result` is one applicant's."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, Any, Literal, cast, overload

import numpy as np

from flipsets.applicants import Applicants, Cell
from flipsets.arrays import Bools, Floats, Ints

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


@dataclass
class Items:
    """The items of many applicants, ordered by applicant and then by rising cost."""

    owner: Ints  # the applicant's row
    cost: Floats
    optimal: Bools
    score: Floats
    margin: Floats
    own: Floats  # [variable, item], after the person's own action
    final: Mapping[int, Floats]  # by column, for those that effects or a ratio can move

    @classmethod
    def none(cls, problem: "Problem") -> "Items":
        owner, numbers = np.zeros(0, np.int64), np.zeros(0)
        own = np.zeros((len(problem.space.variables), 0))
        return cls(owner, numbers, owner.astype(bool), numbers, numbers, own, {})

    @classmethod
    def merged(cls, parts: Sequence["Items"]) -> "Items":
        """The items of different applicants, in order."""
        names = ("owner", "cost", "optimal", "score", "margin", "own")
        columns = {name: np.concatenate([getattr(part, name) for part in parts], axis=-1) for name in names}
        final = {j: np.concatenate([part.final[j] for part in parts]) for j in parts[0].final}
        return cls(**columns, final=final).take(np.argsort(columns["owner"], kind="stable"))

    def take(self, chosen: Ints | Bools) -> "Items":
        final = {column: values[chosen] for column, values in self.final.items()}
        columns = (self.owner, self.cost, self.optimal, self.score, self.margin)
        return Items(*(values[chosen] for values in columns), self.own[:, chosen], final)  # type: ignore[arg-type, call-arg]


@dataclass
class Answers:
    """The answers for some applicants. It pickles, and holds no problem."""

    applicants: Applicants  # with today's ratios filled in
    status: Ints  # an index into `STATUSES`
    score: Floats
    complete: Bools
    timed_out: Bools
    engine: Ints  # an index into `engines`
    engines: list[str]  # the first is "", for rows that needed none
    nodes: Ints
    items: Items
    #: Sparse columns: name -> where it applies. See `Result`.
    failed: dict[str, Bools]
    broken: dict[str, Bools]
    frozen: dict[str, Bools]
    reasons: dict[int, str]
    #: Each row's certificates as JSON, without the problem: of infeasibility, or those that `prove` adds.
    certificates: dict[int, list[dict[str, Any]]]
    build_seconds: float = 0.0
    solve_seconds: float = 0.0
    rejected: int = 0  # an engine's answers that failed the exact replay

    def __len__(self) -> int:
        return len(self.status)

    def changes(self, problem: "Problem") -> Iterator[tuple[int, str, Ints, Floats, Floats]]:
        """(column, kind, items, from, to) for each column and kind of line: actions first, then effects."""
        owner, own = self.items.owner, {}
        for variable, values in zip(problem.space.variables, self.items.own, strict=True):
            old, own[variable.index] = self.applicants.values[variable.index][owner], values
            moved = np.flatnonzero((values != old) & (values == values))
            yield variable.index, "action", moved, old[moved], values[moved]
        for column, values in self.items.final.items():
            before = own.get(column, self.applicants.values[column][owner])
            moved = np.flatnonzero((values != before) & (values == values))
            yield column, "effect", moved, before[moved], values[moved]

    def result(self, problem: "Problem", row: int) -> Result:
        from flipsets.certificates import Certificate

        proofs = [Certificate(problem, record) for record in self.certificates.get(row, ())]
        by_claim = {(proof.claim, proof.item): proof for proof in proofs}
        first, end = self.items.owner.searchsorted([row, row + 1]).tolist()
        mine = (
            Answers(**{**vars(self), "items": self.items.take(np.arange(first, end))})
            if len(self) > 1
            else self
        )
        lines: list[list[Change]] = [[] for _ in range(first, end)]
        for column, kind, moved, olds, news in mine.changes(problem):
            described = problem.columns[column]
            for item, old, new in zip(moved.tolist(), olds.tolist(), news.tolist(), strict=True):
                before = self.applicants.cell(column, row) if kind == "action" else old
                lines[item].append(
                    Change(
                        described.name,
                        before,
                        described.decode(new),
                        "action" if kind == "action" else "effect",
                    )
                )
        time, items = problem.actions.time, mine.items
        numbers = zip(
            items.cost.tolist(),
            items.optimal.tolist(),
            items.score.tolist(),
            items.margin.tolist(),
            strict=True,
        )
        listed = tuple(
            Item(
                cost,
                tuple(lines[i]),
                optimal,
                score,
                margin,
                int(items.own[-1, i]) if time else None,
                by_claim.get(("cheapest", i + 1)),
            )
            for i, (cost, optimal, score, margin) in enumerate(numbers)
        )
        failed, broken, frozen = (
            tuple(name for name, where in flags.items() if where[row])
            for flags in (self.failed, self.broken, self.frozen)
        )
        return Result(
            problem,
            self.applicants.row(row),
            STATUSES[self.status[row]],
            float(self.score[row]) if np.isfinite(self.score[row]) else None,
            Flipset(problem, listed, bool(self.complete[row]), by_claim.get(("complete", None))),
            by_claim.get(("infeasible", None)),
            self.reasons.get(row, ""),
            self.engines[self.engine[row]],
            failed,
            broken,
            frozen,
            bool(self.timed_out[row]),
        )
