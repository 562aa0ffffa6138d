"""Branch and bound over the cases of a proof."""

import math
import time
from collections.abc import Iterator, Mapping
from fractions import Fraction

from flipsets.certificates import checker
from flipsets.certificates.checker import (
    Box,
    Empty,
    EnsembleScore,
    FullSystem,
    Number,
    Quantity,
    branches,
    closes,
    first_case,
)
from flipsets.certificates.prover import splits
from flipsets.certificates.prover.corners import breaking_at
from flipsets.certificates.prover.points import Moves, Point, moves_at
from flipsets.certificates.prover.relaxation import Relaxation, Solution
from flipsets.certificates.prover.steps import Step
from flipsets.certificates.prover.tree_payments import Payer
from flipsets.certificates.prover.tree_splits import tree_split

#: The cases that one proof may examine at an effort of 1.
CASES = 20_000
#: How many cases one linear program counts as, and how many entries of its matrix count as one more.
PROGRAM, ENTRIES = 4, 1000
#: A group is small once its variables have no more joint values than this.
FEW = 200
#: How many cases one search for an ensemble's payments counts as.
PAYMENTS = 20


class Stopped(Exception):
    """The search ended with neither a proof nor a counterexample."""

    def __init__(self, reason: str, at_limit: bool = False, timed_out: bool = False) -> None:
        self.reason, self.at_limit, self.timed_out = reason, at_limit, timed_out


class Counterexample(Exception):
    """These moves meet every requirement, so the claim has no proof."""

    def __init__(self, moves: Moves) -> None:
        self.moves = moves


class Prover:
    """`near` gives values close to which a curved cost must be approximated finely."""

    def __init__(
        self, system: FullSystem, near: Mapping[str, Number], effort: float, deadline: float | None
    ) -> None:
        self.system, self.work, self.deadline = system, CASES * effort, deadline
        self.root = first_case(system)
        self.variables = list(self.root.limits)
        self.stated = [name for name in system.requirements if not name.startswith("definition of ")]
        self.ensembles = {
            name: quantity.derive
            for name, options in system.requirements.items()
            for rows in options
            for quantity, _ in rows[0].form.terms
            if isinstance(quantity.derive, EnsembleScore)
        }
        self.payers = [Payer(system, name) for name in self.ensembles]
        self.only_trees = len(system.quantities) == len(self.variables) + len(self.ensembles)
        self.choices = {name: options for name, options in system.requirements.items() if len(options) > 1}
        self.relaxation = Relaxation(system, self.ensembles.keys(), near)

    def prove(self) -> list[Step]:
        """The steps of a proof, in preorder."""
        for name, options in self.system.requirements.items():
            if not options:
                return [["cases", name]]
        steps: list[Step] = []
        pending = [self.root]
        while pending:
            waited = sum(payer.waited for payer in self.payers)
            if self.deadline is not None and time.monotonic() > self.deadline + waited:
                raise Stopped("the time limit ended the search for a proof", at_limit=True, timed_out=True)
            if self.work < 0 or len(steps) >= checker.MAX_STEPS:
                reason = "the work limit ended the search for a proof; a higher effort may find one"
                raise Stopped(reason, at_limit=True)
            steps.append(step := self._step(box := pending.pop()))
            if step[0] != "sum":
                pending += reversed(branches(self.system, box, step))
        return steps

    def _step(self, box: Box) -> Step:
        """Close a case by the cheapest means that works, or else divide it."""
        self.work -= 1
        for multipliers in (*({name: 1} for name in self.ensembles), {}):
            if closes(self.system, box, multipliers):
                return ["sum", multipliers]
        if split := next(splits.at_ratio_limits(self.system, box), None):
            return split
        undecided = [name for name in self.choices if name not in box.rows and f"{name}#1" not in box.rows]
        advice = self._advice(box)
        if advice and (advice[0] == "sum" or (self.only_trees and not undecided)):
            return advice
        solution = self.relaxation.solve(box)
        self.work -= solution.programs * (PROGRAM + solution.size // ENTRIES)
        if solution.multipliers is not None:
            return ["sum", solution.multipliers]
        for name in undecided:
            if not any(all(map(solution.satisfies, rows)) for rows in self.choices[name]):
                return ["cases", name]
        return self._divide(box, solution, undecided, advice)

    def _divide(self, box: Box, solution: Solution, undecided: list[str], advice: Step | None) -> Step:
        """A step that parts the relaxation's point from the allowed values, or from what it breaks."""
        point = self._point(box, solution)
        at = Box({quantity: ((x, 0), (x, 0)) for quantity, x in point.items()}, {})
        broken = [name for name in self.stated if not self._holds(at, name)]
        if not broken:
            raise Counterexample(
                dict(move for part in self.system.parts for move in moves_at(part, point).items())
            )
        if split := splits.at_mixture(box, solution):
            return self._grounded(box, point, split)
        for name in broken:
            if name in undecided:
                return ["cases", name]
            guide = at if solution.programs else None
            if name in self.ensembles and (split := advice or tree_split(self.ensembles[name], box, guide)):
                return split
        if split := next(splits.at_loose_ratios(self.system, box, solution), None):
            return self._grounded(box, point, split)
        return self._last_resort(box, point, undecided)

    def _advice(self, box: Box) -> Step | None:
        """Payments that close the box, or else the split that the nearest ensemble to doing so suggests."""
        self.work -= PAYMENTS * len(self.payers)
        found = [advice for payer in self.payers if (advice := payer.advise(box))]
        return min(found, key=lambda advice: advice.gap).step if found else None

    def _grounded(self, box: Box, point: Point, split: Step) -> Step:
        """A derived quantity can be split for ever, so a small group's variables are split in its place."""
        for part in self.system.parts:
            quantity = part.quantities.get(split[1])
            if quantity and quantity.derive and math.prod(self._count(box, v) for v in part.variables) <= FEW:
                return splits.at_point(box, point, part.variables) or split
        return split

    @staticmethod
    def _count(box: Box, variable: Quantity) -> float:
        low, high = box.range(variable)
        if variable.points is None:
            return 1 if low == high else math.inf
        return 1 + len(variable.indices(low, high))

    def _last_resort(self, box: Box, point: Point, undecided: list[str]) -> Step:
        """The relaxation looks feasible in floats, but its solution is not."""
        self.work -= 10 * PROGRAM
        if (multipliers := self.relaxation.solve_exactly(box)) is not None:
            return ["sum", multipliers]
        for name in undecided:
            return ["cases", name]
        if split := splits.at_point(box, point, self.variables):
            return split
        for ensemble in self.ensembles.values():
            if split := tree_split(ensemble, box, None):
                return split
        for split in splits.at_any_break(box, self.relaxation.outlines.values()):
            return split
        raise Stopped(
            "the answer lies too close to the boundary for a proof, and no printable action is approved"
        )

    def _point(self, box: Box, solution: Solution) -> Point:
        """The allowed values nearest to the relaxation's."""
        point = {}
        for quantity in self.variables:
            wanted = solution.values.get(quantity, float(quantity.today))
            near = self._near(quantity, box, checker.exact(float(f"{wanted:.12g}")))
            point[quantity] = min(near, key=lambda x: abs(x - wanted))
        return point

    @staticmethod
    def _near(quantity: Quantity, box: Box, x: Number) -> Iterator[Number]:
        for (a, is_open), (b, _), _ in quantity.cells(box.range(quantity), [breaking_at([x])]):
            inset = min(Fraction(b - a, 2), Fraction(abs(a) + abs(b), 10**10)) if is_open else 0
            yield from (a + inset, b - inset)

    def _holds(self, at: Box, name: str) -> bool:
        try:
            return any(not any(map(at.refutes, rows)) for rows in self.system.requirements[name])
        except Empty:
            return False
