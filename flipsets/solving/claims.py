"""Holding an engine to its claims: each becomes a checked certificate, or is withdrawn."""

import time
from dataclasses import dataclass
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any

import numpy as np

from flipsets.answers import Answers
from flipsets.applicants import Applicants, Cell
from flipsets.arrays import Floats, Ints
from flipsets.engine import End
from flipsets.options import Options
from flipsets.problem import Problem
from flipsets.replay import action_of
from flipsets.results import Status
from flipsets.solving.enumeration import Enumerated
from flipsets.solving.reachable import best_reachable

if TYPE_CHECKING:
    from flipsets.certificates.certifying import Certifier, Record, Unproved


@dataclass
class Claims:
    """What was `found` for the `denied` applicants, who are `rows` of `answers`."""

    problem: Problem
    denied: Applicants
    options: Options
    found: Enumerated
    answers: Answers
    rows: Ints

    def settle(self) -> None:
        """Infeasibility is always proved; optimality and completeness are if `prove` asks."""
        for row in self._without_items.tolist():
            best, verdict = partial(self._best_action, row), self.found.verdicts.get(row)
            record = self._prover.infeasible(self.denied.row(row), best, verdict, **self._limits())
            if self._enter(row, record, "no action exists", End.FALSE_INFEASIBLE):
                self.answers.status[self.rows[row]] = Status.INFEASIBLE.code
                self.answers.complete[self.rows[row]] = True
        for row in np.unique(self.found.items.owner).tolist() if self.options.prove else ():
            self._prove_flipset(row)

    @cached_property
    def _prover(self) -> "Certifier":
        from flipsets.certificates import certifier

        return certifier(self.problem)

    @cached_property
    def _without_items(self) -> Ints:
        undecided = self.answers.status[self.rows] == Status.NONE_FOUND.code
        return np.flatnonzero((self.found.end == End.EXHAUSTED) & undecided)

    @cached_property
    def _best(self) -> dict[int, Floats]:
        """The best-scoring actions, found for all the rows at once when the prover first wants one."""
        best = best_reachable(self.problem, self.denied.take(self._without_items), self.options)
        return dict(zip(self._without_items[best.owner].tolist(), best.own.T, strict=True))

    def _best_action(self, row: int) -> dict[str, Cell] | None:
        return self._action(row, self._best[row]) if row in self._best else None

    def _action(self, row: int, own: Floats) -> dict[str, Cell]:
        return action_of(self.problem, self.denied.values[:, row], own)

    def _limits(self) -> dict[str, Any]:
        seconds = self.options.time_limit
        return {"effort": self.options.effort, "deadline": seconds and time.monotonic() + seconds}

    def _enter(self, row: int, record: "Record | Unproved", claim: str, if_false: End) -> bool:
        """Keep a certificate, or say why there is none."""
        place = int(self.rows[row])
        if isinstance(record, dict):
            self.answers.certificates.setdefault(place, []).append(record)
            return True
        engine = self.found.engines[self.found.engine[row]]
        outcome = "is false" if record.action else f"could not be proved: {record.reason}"
        self.answers.reasons[place] = f"the claim of {engine} that {claim} {outcome}"
        limit = End.TIME_LIMIT if record.timed_out else End.WORK_LIMIT
        self.answers.unproved[place] = if_false if record.action else limit if record.at_limit else End.FAILED
        self.answers.timed_out[place] |= record.timed_out
        self.answers.rejected += bool(record.action)
        return False

    def _prove_flipset(self, row: int) -> None:
        items, applicant = self.found.items, self.denied.row(row)
        first, end = items.owner.searchsorted([row, row + 1])
        actions = [self._action(row, items.own[:, item]) for item in range(first, end)]
        cuts, limits = self.options.cuts.value, self._limits()
        for place, action in enumerate(actions):
            if items.optimal[first + place]:
                record = self._prover.cheapest(applicant, actions[:place], action, cuts, **limits)
                proved = self._enter(row, record, f"item {place + 1} is cheapest", End.FALSE_OPTIMAL)
                self.answers.items.optimal[first + place] = proved
        if self.answers.complete[self.rows[row]]:
            record = self._prover.complete(applicant, actions, cuts, **limits)
            proved = self._enter(row, record, "the flipset is complete", End.FALSE_INFEASIBLE)
            self.answers.complete[self.rows[row]] = proved
