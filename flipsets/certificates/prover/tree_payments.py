"""Closing a case with payments between an ensemble's trees, found by the compiled search."""

import math
import time
from fractions import Fraction
from functools import cached_property
from itertools import compress, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from flipsets.arrays import Floats, Ints
from flipsets.certificates import checker
from flipsets.certificates.checker import (
    Box,
    Cell,
    Empty,
    Ensemble,
    EnsembleScore,
    Form,
    FullSystem,
    Kind,
    Piece,
    Quantity,
    Rejected,
    branches,
    closes,
    maximise,
)
from flipsets.certificates.prover.steps import Step, split_before
from flipsets.decision import Cutoff
from flipsets.models.forms import Trees, join_trees

if TYPE_CHECKING:
    from flipsets.search.trees.forest import Forest
    from flipsets.search.trees.proof import Dual
    from flipsets.search.trees.state import Choices

Pieces = dict[Quantity, list[Piece]]

_FORESTS: "WeakKeyDictionary[Ensemble, Forest]" = WeakKeyDictionary()


class Advice(NamedTuple):
    """A step that closes a box, with a negative gap, or else splits it."""

    gap: float
    step: Step


def _ranked_forest(trees: Ensemble, inputs: int) -> "Forest":
    """The ensemble over the ranks of its inputs, in which none is acted on yet."""
    from flipsets.search.trees.forest import prepare_forest

    if (forest := _FORESTS.get(trees)) is None:
        nodes = join_trees(trees.trees)
        for read, thresholds in trees.thresholds.items():
            nodes.value[nodes.input == read] = np.searchsorted(thresholds, nodes.value[nodes.input == read])
        nowhere = np.full(inputs, -1)
        forest = _FORESTS[trees] = prepare_forest(
            [(Trees(nodes), Cutoff(trees.sign, 0, False))], nowhere, nowhere
        )
    return forest


class Payer:
    """For the requirement `name` on an ensemble's score. A quantity is a block; its pieces are options."""

    def __init__(self, system: FullSystem, name: str) -> None:
        self.system, self.name = system, name
        self.goal: Form = system.requirements[name][0][0].form
        ((self.score, _),) = self.goal.terms
        assert isinstance(self.score.derive, EnsembleScore)
        self.bound = self.score.derive
        self.gains: dict[tuple[Form, Quantity, checker.End, checker.End], float] = {}
        #: Seconds spent compiling or loading the kernel, which no time limit counts.
        self.waited = 0.0

    def advise(self, box: Box) -> Advice | None:
        """None if the trees neither close the box nor suggest a split."""
        from flipsets.search.trees.state import Choices

        ensemble, reads_of = self.bound.ensemble, self.bound.reads
        rows = {
            name: row.form
            for name, row in box.rows.items()
            if not any(isinstance(quantity.derive, EnsembleScore) for quantity, _ in row.form.terms)
        }
        try:
            pieces = {q: sorted(ensemble.pieces(q, reads, box.range(q))[1]) for q, reads in reads_of.items()}
        except Rejected:
            return None
        for quantity, _ in (atom for form in rows.values() for atom in form.terms):
            pieces.setdefault(quantity, [(Cell(*box.range(quantity), None), [])])
        starts = np.cumsum([0, *map(len, pieces.values())])
        ranks, free = self._ranks(pieces, starts), np.zeros(starts[-1])
        gain = np.array([self._gains(form, pieces, box) for form in rows.values()]).reshape(-1, starts[-1])
        need = np.array([-float(form.constant) for form in rows.values()])
        most = np.maximum.reduceat(gain, starts[:-1], axis=1).sum(axis=1)
        for name in compress(rows, most < need):
            if closes(self.system, box, {name: 1}):
                return Advice(-math.inf, ["sum", {name: 1}])
        dual = self._find_dual(Choices(self._today, starts, free, free, ranks, gain, need))
        if dual.gap < 0:
            step = self._closing_step(box, dual, ranks, list(rows))
        else:
            step = self._split(box, dual, pieces, ranks, starts) if dual.input >= 0 else None
        return Advice(dual.gap, step) if step else None

    def _split(self, box: Box, dual: "Dual", pieces: Pieces, ranks: Floats, starts: Ints) -> Step | None:
        """Part a quantity's pieces where the dual asks, or else at the missing value."""
        block, slot = self._forest.inputs[["block", "slot"]][dual.input]
        quantity, own = list(pieces)[block], ranks[slot, starts[block] : starts[block + 1]]
        below = own < ranks[slot, dual.option]
        sides = below if below.any() else np.isnan(own)
        cell, _ = pieces[quantity][int(np.argmax(sides != sides[0]))]
        split = split_before(quantity, cell.low)
        return split if len(branches(self.system, box, split)) == 2 else None

    def _find_dual(self, choices: "Choices") -> "Dual":
        from flipsets.search.trees.proof import find_dual

        start, ready = time.monotonic(), find_dual.signatures  # type: ignore[attr-defined]
        dual = find_dual(self._forest, choices, self._target)
        self.waited += 0.0 if ready else time.monotonic() - start
        return dual

    @cached_property
    def _forest(self) -> "Forest":
        forest = _ranked_forest(self.bound.ensemble, len(self.bound.inputs))
        inputs = forest.inputs.copy()
        for block, reads in enumerate(self.bound.reads.values()):
            for slot, (read, _) in enumerate(reads):
                inputs["block"][read], inputs["slot"][read] = block, slot
        return forest._replace(inputs=inputs)

    @cached_property
    def _today(self) -> Floats:
        rank = self.bound.ensemble.rank
        inputs = enumerate(self.bound.inputs)
        return np.array(
            [math.nan if type(x) is Form or x != x else rank(read, x) for read, x in inputs], float
        )

    @cached_property
    def _target(self) -> float:
        """The checker accepts a bound on the signed sum of leaves that is below this."""
        trees = self.bound.ensemble
        bar = -self.goal.constant * Fraction(trees.divisor) - trees.rounding
        noise = 1e-9 * self._forest.ensembles["span"][0]
        return float(bar - trees.sign * trees.intercept - noise)

    def _missing_rank(self, read: int) -> int:
        return self.bound.ensemble.rank(read, math.nan)

    def _ranks(self, pieces: Pieces, starts: Ints) -> Floats:
        """[slot, option], with NaN for a missing value."""
        ranks = np.zeros((max(map(len, self.bound.reads.values())), starts[-1]))
        for (quantity, reads), (first, stop) in zip(self.bound.reads.items(), pairwise(starts), strict=False):
            given = np.array([given for _, given in pieces[quantity]])
            missing = [self._missing_rank(read) for read, _ in reads]
            ranks[: len(reads), first:stop] = np.where(given == missing, np.nan, given).T
        return ranks

    def _gains(self, form: Form, pieces: Pieces, box: Box) -> list[float]:
        """The most that each piece adds to a row."""
        gains = []
        for quantity, each in pieces.items():
            terms, span = checker.by_quantity(form)[quantity], box.range(quantity)
            if not terms:
                gains += [0.0] * len(each)
                continue
            for (low, high, _), _ in each:
                key = form, quantity, max(low, span[0]), min(high, span[1])
                if key not in self.gains:
                    try:
                        self.gains[key] = min(float(maximise(quantity, key[2:], terms).bound[0]), 1e100)
                    except Empty:
                        self.gains[key] = min(gains[-1:], default=0.0)  # any number will do
                gains.append(self.gains[key])
        return gains

    def _closing_step(self, box: Box, dual: "Dual", ranks: Floats, rows: list[str]) -> Step | None:
        """Round the payments to a unit so small that all the errors together stay within the gap."""
        given, trees = dual.payments, self.bound.ensemble
        firsts = np.flatnonzero(given["opens"])
        power = max(0, math.ceil(math.log2((len(firsts) + len(trees.trees) + 2) / -dual.gap)))
        least = (
            np.minimum.reduceat(given["amount"], firsts)[np.cumsum(given["opens"]) - 1] if len(given) else 0
        )
        amounts = [int(x) for x in np.rint(np.ldexp(given["amount"] - least, power)).tolist()]
        cuts = ranks[self._forest.inputs["slot"][given["input"]], given["option"]].tolist()
        paid = []
        for first, stop in pairwise([*firsts.tolist(), len(given)]):
            if any(amounts[first:stop]):
                read = int(given["input"][first])
                paid.append([int(given["tree"][first]), read, *self._steps(read, amounts, cuts, first, stop)])
        multipliers: dict[str, Any] = {self.name: 1}
        multipliers |= {
            row: p / trees.divisor for row, p in zip(rows, dual.prices.tolist(), strict=True) if p
        }
        payments = {"on": self.score.name, "power": power, "paid": paid}
        exact = {name: checker.rational(x) for name, x in multipliers.items()}
        curved = any(shape.kind is Kind.CURVED for name in exact for _, shape in box.rows[name].form.terms)
        # The checker's bound on a curve is looser than the search's.
        if curved and not closes(self.system, box, exact, payments):
            return None
        return ["sum", multipliers, payments]

    def _steps(self, read: int, amounts: list[int], cuts: list[float], first: int, stop: int) -> list[int]:
        """amount, rank, amount, ... for one tree. A missing value may lead an axis, but ranks last."""
        steps = [amounts[first]]
        for index in range(first + 1, stop):
            if amounts[index] != steps[-1]:
                rank = self._missing_rank(read) if math.isnan(cuts[index]) else int(cuts[index])
                steps += [rank, amounts[index]]
        if math.isnan(cuts[first]):
            steps += [self._missing_rank(read), amounts[first]]
        return steps
