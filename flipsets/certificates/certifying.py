"""Making certificates for one problem. Nothing leaves here before the checker has accepted it."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING, Any

from flipsets.applicants import Cell
from flipsets.certificates import checker
from flipsets.certificates.checker import MALFORMED, Checker, Rejected, describe, fault_of
from flipsets.certificates.prover.points import best_moves
from flipsets.certificates.prover.search import Counterexample, Prover, Stopped

if TYPE_CHECKING:
    from flipsets.problem import Problem

Record = dict[str, Any]
Applicant = Mapping[str, Cell]
#: The new own value or level of each feature that is acted on.
Action = Mapping[str, Cell]


@dataclass(frozen=True)
class Unproved:
    """Why a claim has no certificate. `action` is an approved action that refutes it, if one was met."""

    reason: str
    action: dict[str, Cell] | None = None
    timed_out: bool = False
    at_limit: bool = False  # on time or on work


def certifier(problem: "Problem") -> "Certifier":
    """The problem's one certifier, which keeps what it has worked out for each feature and group."""
    if (found := problem.cache.get(Certifier)) is None:
        found = problem.cache[Certifier] = Certifier(problem)
    assert isinstance(found, Certifier)
    return found


class Certifier:
    """`effort` multiplies the limit on work, and `deadline` is a value of `time.monotonic()`."""

    def __init__(self, problem: "Problem") -> None:
        self.problem = problem

    @cached_property
    def checker(self) -> Checker:
        """Made on first use, so that a problem which it refuses gives a fault like any other."""
        return Checker(self.problem.document)

    def check_action(self, applicant: Applicant, action: Action) -> str | None:
        """None if the action is allowed and approved, in exact arithmetic; else the step that fails."""
        return fault_of(lambda: self.checker.check_action(applicant, action))

    def check_record(self, record: Any) -> str | None:
        """None if the checker accepts a certificate's JSON; else the step that fails."""
        return fault_of(lambda: self.checker.check_record(record))

    def infeasible(
        self,
        applicant: Applicant,
        best: Action | Callable[[], Action | None] | None = None,
        verdict: Mapping[str, Any] | None = None,
        effort: float = 1.0,
        deadline: float | None = None,
    ) -> Record | Unproved:
        """Prove that no allowed action is approved.

        `best` is an engine's best-scoring action, or a function that finds it. It is used only where the best
        score is not simply the sum of each group's best.
        """
        record = self._record("infeasible", applicant, best=None, verdict=verdict and dict(verdict))
        groupwise, short = None, False
        with suppress(Rejected, *MALFORMED):
            groupwise, short = self._groupwise_best(applicant)
        simple = {**record, "best": groupwise, "proof": [["best"]]}
        if groupwise and short and not self.check_record(simple):
            return simple
        record["best"] = groupwise and self._summary(applicant, groupwise["action"])
        if not (record["best"] and record["best"]["proved"]):
            record["best"] = self._summary(applicant, best() if callable(best) else best) or record["best"]
        simple["best"] = record["best"]
        if short and not self.check_record(simple):
            return simple
        if record["best"] and not self.check_action(applicant, record["best"]["action"]):
            return Unproved("an approved action exists", record["best"]["action"])
        return self._prove(record, effort, deadline)

    def cheapest(
        self,
        applicant: Applicant,
        earlier_actions: Sequence[Action],
        action: Action,
        cuts: str = "minimal",
        effort: float = 1.0,
        deadline: float | None = None,
    ) -> Record | Unproved:
        """Prove that, under the earlier items' cuts, nothing is cheaper by more than one part in 1e9."""
        items = [*map(dict, earlier_actions), dict(action)]
        try:
            cost = float(max(self.checker.check_action(applicant, action).costs().values()))
        except (Rejected, *MALFORMED) as error:
            return Unproved(describe(error))
        return self._prove(
            self._record("cheapest", applicant, items=items, cuts=str(cuts), cost=cost), effort, deadline
        )

    def complete(
        self,
        applicant: Applicant,
        actions: Sequence[Action],
        cuts: str = "minimal",
        effort: float = 1.0,
        deadline: float | None = None,
    ) -> Record | Unproved:
        """Prove that the cuts of these items leave no approved action."""
        return self._prove(
            self._record("complete", applicant, items=[*map(dict, actions)], cuts=str(cuts)), effort, deadline
        )

    def _record(self, claim: str, applicant: Applicant, **fields: Any) -> Record:
        header = {"version": checker.VERSION, "claim": claim, "problem": self.problem.hash}
        return {**header, "applicant": dict(applicant), **fields}

    def _decode(self, moves: Mapping[str, int | Fraction]) -> dict[str, Cell]:
        features = self.checker.problem.features
        return {
            name: levels[int(x)] if (levels := features[name].levels) else float(x)
            for name, x in moves.items()
        }

    def _summary(self, applicant: Applicant, action: Action | None) -> Record | None:
        if action is not None:
            with suppress(Rejected, *MALFORMED):
                return {"action": dict(action), **self.checker.summary(applicant, action)}
        return None

    def _groupwise_best(self, applicant: Applicant) -> tuple[Record | None, bool]:
        """What `best` is if all groups' best moves are allowed together, and whether they fall short."""
        model, parts = self.checker.problem.models[0], self.checker.parts(applicant, None, best_case=True)
        if (score := checker.best_score(model, parts)) is None:
            return None, True
        short = not checker.holds([[checker.approval(model, score, parts)]])
        moves = (best_moves(part) for part in parts if part.variables)
        action = self._decode({name: x for each in moves for name, x in each.items()})
        shortfall = float(max(model.sign * (model.cutoff - score), 0))
        return {"action": action, "score": float(score), "shortfall": shortfall, "proved": True}, short

    def _prove(self, record: Record, effort: float, deadline: float | None) -> Record | Unproved:
        try:
            system = self.checker.system(record)
            items = record.get("items") or [{}]
            near = {n: self.checker.problem.features[n].encode(cell) for n, cell in items[-1].items()}
            record["proof"] = Prover(system, near, effort, deadline).prove()
        except Counterexample as found:
            action = self._decode(found.moves)
            if self.check_action(record["applicant"], action):
                return Unproved("approval depends on the model's rounding noise or on its blurred edges")
            return Unproved("an approved action refutes the claim", action)
        except Stopped as stop:
            return Unproved(stop.reason, timed_out=stop.timed_out, at_limit=stop.at_limit)
        except (Rejected, *MALFORMED) as error:
            return Unproved(describe(error))
        fault = self.check_record(record)
        return Unproved(f"the checker rejected the proof at {fault}") if fault else record
