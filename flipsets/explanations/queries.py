"""Asking the engines, in batches, whether applicants would have recourse under eased limits.

A step that has questions is a generator: it yields queries and is sent their replies. `together` runs such steps
side by side, so that those of many limits and applicants are answered in one batch.
"""

from collections import defaultdict
from collections.abc import Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, TypeVar

import numpy as np

from flipsets.applicants import Applicants, Cell
from flipsets.engine import End
from flipsets.explanations.elastic import Elastic, ElasticProblem, Minimise
from flipsets.options import Options
from flipsets.problem import Problem
from flipsets.replay import action_of
from flipsets.solving.enumeration import enumerate_items

Action = dict[str, Cell]


@dataclass(slots=True)
class Query:
    """Has a row recourse, with some limits `eased` by an amount, and some of today's values `replaced`?"""

    row: int
    eased: Mapping[Elastic, float] = field(default_factory=dict)
    cost: Minimise | str = Minimise.MOVES
    replaced: Mapping[str, Cell] = field(default_factory=dict)


class Reply(NamedTuple):
    """A cheapest approved action, or that there is none. Neither, if the search stopped at a limit."""

    action: Action | None = None
    blocked: bool = False
    finished: bool = False  # if not, an action may not be the cheapest


T = TypeVar("T")
Asking = Generator[list[Query], list[Reply], T]


def together(steps: Iterable[Asking[T]]) -> Asking[list[T]]:
    """Run steps side by side, and return their results in order."""
    running = list(steps)
    replies: dict[int, Any] = dict.fromkeys(range(len(running)))
    results: dict[int, T] = {}
    while True:
        asked = {}
        for k, reply in replies.items():
            try:
                asked[k] = running[k].send(reply)
            except StopIteration as done:
                results[k] = done.value
        if not asked:
            return [results[k] for k in range(len(running))]
        batch = iter((yield [query for queries in asked.values() for query in queries]))
        replies = {k: [next(batch) for _ in queries] for k, queries in asked.items()}


class _Restatement(NamedTuple):
    """The arguments of `ElasticProblem.restated`."""

    left_out: frozenset[str]
    firm: frozenset[str]
    cost: Minimise | str


class Oracle:
    """Answers queries about `people`, with one solve for all those that share a restated problem."""

    def __init__(self, elastic: ElasticProblem, people: Applicants, options: Options) -> None:
        self.elastic, self.people, self.options = elastic, people, options
        self.index = {column.name: j for j, column in enumerate(people.columns)}
        self._problems: dict[_Restatement, Problem] = {}
        #: An elastic bound caps the move from today's value, so it cannot stand for one that a row has passed.
        self._passed: list[list[Elastic]] = [[] for _ in range(len(people))]
        for each in elastic.limits.values():
            if each.limit.kind == "bound" and each.stated is not None:
                values = people.values[j := self.index[str(each.limit.feature)]]
                beyond = people.columns[j].usable(values) & (each.sign * (values - each.stated) > 0)
                for row in np.flatnonzero(beyond):
                    self._passed[row].append(each)

    def run(self, step: Asking[T]) -> T:
        try:
            queries = next(step)
            while True:
                queries = step.send(self._answer(queries))
        except StopIteration as done:
            result: T = done.value
            return result

    def _answer(self, queries: Sequence[Query]) -> list[Reply]:
        batches = defaultdict(list)
        for place, query in enumerate(queries):
            left_out = frozenset(each.limit.key for each in query.eased if each.column is None)
            firm = frozenset(each.limit.key for each in self._passed[query.row] if each not in query.eased)
            batches[_Restatement(left_out, firm, query.cost)].append(place)
        replies = [Reply()] * len(queries)
        for restatement, places in batches.items():
            if restatement not in self._problems:
                self._problems[restatement] = self.elastic.restated(*restatement)
            problem = self._problems[restatement]
            rows = self._rows(problem, [queries[place] for place in places])
            found = enumerate_items(problem, rows, self.options)
            for k in np.flatnonzero(found.end == End.EXHAUSTED).tolist():
                replies[places[k]] = Reply(blocked=True, finished=True)
            items = found.items
            for k, own, optimal in zip(items.owner.tolist(), items.own.T, items.optimal, strict=True):
                replies[places[k]] = Reply(action_of(problem, rows.values[:, k], own), finished=bool(optimal))
        return replies

    def _rows(self, problem: Problem, queries: Sequence[Query]) -> Applicants:
        """The queries as rows of a restated problem, whose text columns may order their levels differently."""
        people = self.people.take([query.row for query in queries])
        index = {column.name: j for j, column in enumerate(problem.columns)}
        values, texts = np.zeros((len(index), len(queries))), {}
        for name in index.keys() & self.index.keys():
            values[index[name]] = people.values[self.index[name]]
            if problem.columns[index[name]].levels is not None:
                cells = [people.cell(self.index[name], k) for k in range(len(queries))]
                texts[index[name]] = np.array(cells, object)
        for k, query in enumerate(queries):
            for each, amount in query.eased.items():
                if each.column:
                    values[index[each.column], k] = amount
            for name, cell in query.replaced.items():
                (texts[index[name]] if index[name] in texts else values[index[name]])[k] = cell
        for j, levels in texts.items():
            values[j] = [np.nan if level is None else problem.columns[j].encode(level) for level in levels]
        return Applicants(problem.columns, values, texts)
