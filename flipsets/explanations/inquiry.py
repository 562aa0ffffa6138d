"""One applicant's side of the queries: today's values, the limits that apply, and two searches over replies."""

from collections.abc import Callable, Collection, Iterable

import numpy as np

from flipsets.applicants import Cell, Column
from flipsets.explanations.elastic import Elastic, Minimise, label
from flipsets.explanations.explanation import Limit
from flipsets.explanations.queries import Action, Asking, Oracle, Query, Reply, T

_FIRST_VALUES = 99  # of a frozen feature, among which one is no special code


class Inquiry:
    """`partial` says whether a search has stopped short of its optimum so far."""

    def __init__(self, oracle: Oracle, row: int) -> None:
        self.problem, self.reach, self.row = oracle.elastic.problem, oracle.elastic.reach, row
        self.values = oracle.people.values[:, row]
        self.today = {name: oracle.people.cell(j, row) for name, j in oracle.index.items()}
        self.partial = False
        self._index, self._all_limits = oracle.index, oracle.elastic.limits.values()
        usable = {
            column.name: value == value and value not in column.special
            for column, value in zip(self.problem.columns, self.values.tolist(), strict=True)
        }
        #: The actionable features that a missing value or a special code keeps still.
        self.frozen = [
            v.name for v in self.problem.space.variables if not usable[v.name] and v.filled is None
        ]
        self.limits = [
            each for each in self._all_limits if not each.limit.feature or usable[each.limit.feature]
        ]

    def column(self, name: str) -> Column:
        return self.problem.columns[self._index[name]]

    def frozen_limit(self, name: str) -> Limit:
        title = f"{label(self.problem, name)} cannot move while it is missing or a special code"
        return Limit("frozen", title, name, f"features.{name}.when_missing")

    def lifting(
        self, limits: Iterable[Elastic], unfrozen: Collection[str] = (), cost: Minimise | str = Minimise.MOVES
    ) -> Query:
        """A query with some limits lifted. An `unfrozen` feature gets a usable value, and may move on from it."""
        lifted = list(limits)
        if unfrozen:
            on_moves = (each for each in self._all_limits if each.limit.kind in ("direction", "limit"))
            lifted += [each for each in on_moves if each.limit.feature in unfrozen]
        replaced = {name: self._usable_value(name) for name in unfrozen}
        return Query(self.row, {each: each.lifted for each in lifted}, cost, replaced)

    def ask(self, *queries: Query) -> Asking[list[Reply]]:
        replies = yield list(queries)
        self.partial |= not all(reply.finished for reply in replies)
        return replies

    def action(self, query: Query) -> Asking[Action | None]:
        (reply,) = yield from self.ask(query)
        return reply.action

    def irreducible(self, candidates: list[T], lifting: Callable[[list[T]], Query]) -> Asking[list[T]]:
        """Those that must stay when as many as possible are lifted without giving recourse.

        This is the deletion filter for an irreducible infeasible subsystem, on groups that are halved.
        """
        lifted: list[T] = []
        kept, pending = [], [candidates] if candidates else []
        while pending:
            group = pending.pop()
            (reply,) = yield from self.ask(lifting(lifted + group))
            if reply.blocked:
                lifted += group
            elif len(group) == 1:
                kept += group
            else:
                pending += group[len(group) // 2 :], group[: len(group) // 2]
        return kept

    def bisect(
        self, fails: int, works: int, query: Callable[[int], Query], action: Action
    ) -> Asking[tuple[int, Action]]:
        """A number whose query gives recourse while its neighbour's towards `fails` does not, and its action."""
        while abs(works - fails) > 1:
            found = yield from self.action(query(middle := (fails + works) // 2))
            if found is None:
                fails = middle
            else:
                works, action = middle, found
        return works, action

    def _usable_value(self, name: str) -> Cell:
        variable = next(each for each in self.problem.space.variables if each.name == name)
        if variable.feature.values:
            lowest = variable.ladder[:_FIRST_VALUES]
        else:
            lowest = variable.snap(variable.bounds[0], np.arange(_FIRST_VALUES))
        return variable.column.decode(lowest[variable.column.usable(lowest).argmax()])
