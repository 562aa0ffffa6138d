"""Asking the engines, in batches, whether applicants would have recourse under eased limits."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from flipsets.applicants import Applicants, Cell
from flipsets.engine import End
from flipsets.enumeration import enumerate_items
from flipsets.explanations.limits import Dial, Limits
from flipsets.options import Options
from flipsets.problem import Problem
from flipsets.replay import action_of

Action = dict[str, Cell]
#: An approved action; False if there is none; None if the search stopped at a limit.
Outcome = Action | Literal[False] | None


@dataclass(slots=True)
class Probe:
    """One question. `replaced` gives other values for today; for `focus`, see `Limits.restated`."""

    row: int
    eased: Mapping[Dial, float] = field(default_factory=dict)
    focus: str | None = None
    replaced: Mapping[str, Cell] = field(default_factory=dict)


class Prober:
    def __init__(self, limits: Limits, people: Applicants, options: Options) -> None:
        self.limits, self.people, self.options = limits, people, options
        self.index = {column.name: j for j, column in enumerate(people.columns)}
        self.problems: dict[tuple[frozenset[str], frozenset[str], str | None], Problem] = {}
        #: A dial limits the move from today's value, so it cannot stand for a bound already passed.
        self.beyond: list[list[Dial]] = [[] for _ in range(len(people))]
        for dial in limits.dials.values():
            if dial.limit.kind == "bound" and dial.stated is not None:
                values = people.values[j := self.index[str(dial.limit.feature)]]
                for row in np.flatnonzero(
                    people.columns[j].usable(values) & (dial.way * (values - dial.stated) > 0)
                ):
                    self.beyond[row].append(dial)

    def ask(self, probes: Sequence[Probe]) -> list[Outcome]:
        batches = defaultdict(list)
        for place, probe in enumerate(probes):
            left_out = frozenset(dial.limit.key for dial in probe.eased if dial.column is None)
            firm = frozenset(dial.limit.key for dial in self.beyond[probe.row] if dial not in probe.eased)
            batches[left_out, firm, probe.focus].append(place)
        outcomes: list[Outcome] = [None] * len(probes)
        for key, places in batches.items():
            if key not in self.problems:
                self.problems[key] = self.limits.restated(*key)
            problem = self.problems[key]
            rows = self._rows(problem, [probes[place] for place in places])
            found = enumerate_items(problem, rows, self.options)
            for k in np.flatnonzero(found.end == End.EXHAUSTED).tolist():
                outcomes[places[k]] = False
            for k, own in zip(found.items.owner.tolist(), found.items.own.T, strict=True):
                outcomes[places[k]] = action_of(problem, rows.values[:, k], own)
        return outcomes

    def _rows(self, problem: Problem, probes: Sequence[Probe]) -> Applicants:
        """The probes as rows of a restated problem, whose text columns may order their levels differently."""
        people, index = (
            self.people.take([probe.row for probe in probes]),
            {c.name: j for j, c in enumerate(problem.columns)},
        )
        values, texts = np.zeros((len(index), len(probes))), {}
        for name in index.keys() & self.index.keys():
            values[index[name]] = people.values[self.index[name]]
            if problem.columns[index[name]].levels is not None:
                texts[index[name]] = np.array(
                    [people.cell(self.index[name], k) for k in range(len(probes))], object
                )
        for k, probe in enumerate(probes):
            for dial, amount in probe.eased.items():
                if dial.column:
                    values[index[dial.column], k] = amount
            for name, cell in probe.replaced.items():
                (texts[index[name]] if index[name] in texts else values[index[name]])[k] = cell
        for j, cells in texts.items():
            values[j] = [np.nan if cell is None else problem.columns[j].encode(cell) for cell in cells]
        return Applicants(problem.columns, values, texts)
