"""Many applicants' answers, in columns. A `Result` is made from them only when it is asked for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import numpy as np

from flipsets.applicants import Applicants
from flipsets.arrays import Bools, Floats, Ints
from flipsets.engine import End
from flipsets.results import STATUSES, Change, Flipset, Item, Result, Status

if TYPE_CHECKING:
    from flipsets.certificates import Certificate
    from flipsets.problem import Problem


class Lines(NamedTuple):
    """One kind of change to one column: the items that make it, and where each starts and ends."""

    column: int
    kind: Literal["action", "effect"]
    items: Ints
    old: Floats
    new: Floats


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
        return Items(
            self.owner[chosen],
            self.cost[chosen],
            self.optimal[chosen],
            self.score[chosen],
            self.margin[chosen],
            self.own[:, chosen],
            final,
        )


@dataclass
class Answers:
    """The answers for some applicants. It pickles, and holds no problem."""

    applicants: Applicants  # with today's ratios filled in
    status: Ints  # an index into `STATUSES`
    score: Floats
    end: Ints  # an `End`: what the engine said, whether or not that was then proved
    complete: Bools
    timed_out: Bools
    engine: Ints  # an index into `engines`
    engines: list[str]  # the first is "", for rows that needed none
    nodes: Ints
    items: Items
    #: Sparse columns: name -> where it applies. See `Result`.
    failed: dict[str, Bools] = field(default_factory=dict)
    broken: dict[str, Bools] = field(default_factory=dict)
    frozen: dict[str, Bools] = field(default_factory=dict)
    reasons: dict[int, str] = field(default_factory=dict)
    #: Why a row's claim has no certificate.
    unproved: dict[int, End] = field(default_factory=dict)
    #: Each row's certificates as JSON, without the problem: of infeasibility, or those that `prove` adds.
    certificates: dict[int, list[dict[str, Any]]] = field(default_factory=dict)
    build_seconds: float = 0.0
    solve_seconds: float = 0.0
    rejected: int = 0  # an engine's answers that failed the exact replay

    @classmethod
    def blank(cls, problem: "Problem", applicants: Applicants, status: Status) -> "Answers":
        """Rows with one status, no score and no items."""
        rows = len(applicants)
        (end, engine, nodes), (complete, timed_out) = np.zeros((3, rows), np.int64), np.zeros((2, rows), bool)
        statuses, scores = np.full(rows, status.code), np.full(rows, np.nan)
        return cls(
            applicants, statuses, scores, end, complete, timed_out, engine, [""], nodes, Items.none(problem)
        )

    def __len__(self) -> int:
        return len(self.status)

    def changes(self, problem: "Problem", items: Items | None = None) -> Iterator[Lines]:
        """The lines of all the items, or of some: actions first, then effects."""
        items, own = items or self.items, {}
        for variable, values in zip(problem.space.variables, items.own, strict=True):
            old, own[variable.index] = self.applicants.values[variable.index][items.owner], values
            moved = np.flatnonzero((values != old) & (values == values))
            yield Lines(variable.index, "action", moved, old[moved], values[moved])
        for column, values in items.final.items():
            before = own.get(column, self.applicants.values[column][items.owner])
            moved = np.flatnonzero((values != before) & (values == values))
            yield Lines(column, "effect", moved, before[moved], values[moved])

    def result(self, problem: "Problem", row: int) -> Result:
        from flipsets.certificates import Certificate

        made = (Certificate(problem, record) for record in self.certificates.get(row, ()))
        proofs = {(proof.claim, proof.item): proof for proof in made}
        items = tuple(self._items_of(problem, row, proofs))

        def flagged(flags: dict[str, Bools]) -> tuple[str, ...]:
            return tuple(name for name, where in flags.items() if where[row])

        return Result(
            problem,
            self.applicants.row(row),
            STATUSES[self.status[row]],
            float(self.score[row]) if np.isfinite(self.score[row]) else None,
            Flipset(problem, items, bool(self.complete[row]), proofs.get(("complete", None))),
            certificate=proofs.get(("infeasible", None)),
            reason=self.reasons.get(row, ""),
            engine=self.engines[self.engine[row]],
            failed=flagged(self.failed),
            broken=flagged(self.broken),
            frozen=flagged(self.frozen),
            timed_out=bool(self.timed_out[row]),
        )

    def _items_of(
        self, problem: "Problem", row: int, proofs: Mapping[tuple[str, int | None], "Certificate"]
    ) -> Iterator[Item]:
        items = self.items
        if len(self) > 1:
            items = items.take(np.arange(*items.owner.searchsorted([row, row + 1])))
        changes: list[list[Change]] = [[] for _ in items.owner]
        for j, kind, moved, olds, news in self.changes(problem, items):
            column = problem.columns[j]
            for item, old, new in zip(moved.tolist(), olds.tolist(), news.tolist(), strict=True):
                before = self.applicants.cell(j, row) if kind == "action" else old
                changes[item].append(Change(column.name, before, column.decode(new), kind))
        for i, lines in enumerate(changes):
            yield Item(
                float(items.cost[i]),
                tuple(lines),
                bool(items.optimal[i]),
                float(items.score[i]),
                float(items.margin[i]),
                periods=int(items.own[-1, i]) if problem.actions.time else None,
                certificate=proofs.get(("cheapest", i + 1)),
            )
