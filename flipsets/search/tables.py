"""A chunk of applicants as the arrays that the compiled search reads, and its choices as values again."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from flipsets.applicants import Column
from flipsets.arrays import Floats, Ints
from flipsets.search.blocks import Table, count_weight, shared_table, tabulate
from flipsets.search.enumeration import Rows
from flipsets.search.ladders import Ladders, is_ladder, make_ladders, standings
from flipsets.search.menu import Options
from flipsets.search.plan import Plan
from flipsets.space import Evaluation
from flipsets.space.nodes import Node
from flipsets.space.reach import Reach


@dataclass(frozen=True, eq=False)
class Chunk:
    plan: Plan
    old: Floats
    tables: dict[int, Table]  # by block, for all but ladders
    keys: Ints  # [block, applicant] the row of the block's table
    widths: Ints
    options: Options
    ladders: Ladders
    rows: Rows

    def own_values(self, owner: Ints, choice: Ints, position: Floats) -> Floats:
        """[variable, solution] for the search's choices, which count through the menu."""
        values, places = (
            {},
            np.ascontiguousarray(choice.T) - (self.widths.cumsum() - self.widths + 1)[:, None],
        )
        for b, (block, move) in enumerate(zip(self.plan.blocks, places, strict=True)):
            table = self.tables.get(b)
            for place, variable in enumerate(block.variables):
                moves = table.own[place].moves if table else variable.ladder[None, :]
                chosen = moves[self.keys[b, owner] if len(moves) > 1 else 0, move] if moves.size else 0.0
                own = np.where(move < 0, self.old[variable.index][owner], chosen)
                if block.wide:
                    t = position[:, b]
                    end = moves[self.keys[b, owner], np.minimum(move + 1, moves.shape[1] - 1)]
                    along = variable.snap(own, t) if variable.grid else own + t
                    own = np.where(t, np.minimum(along, end), own)  # the sum can round past the piece's end
                values[variable.index] = own
        return np.array([values[v.index] for v in self.plan.variables]).reshape(len(values), len(owner))


class Tabulator:
    """Makes chunks for one plan. What is the same for all applicants is worked out once."""

    def __init__(
        self, plan: Plan, columns: Sequence[Column], edges: dict[Node, Floats], noise: float
    ) -> None:
        self.plan, self.columns, self.edges, self.noise = plan, columns, edges, noise
        shared = {
            b: shared_table(block, columns) for b, block in enumerate(plan.blocks) if is_ladder(plan, block)
        }
        self._shared, self._ladder_blocks = shared, [plan.blocks[b] for b in shared]
        self._head = _flatten(plan, shared, None)
        starts = np.cumsum([0, *(table.shape[1] for table in shared.values())])
        self._ladders = make_ladders(
            self._ladder_blocks, starts, self._head.cost < np.inf, count_weight(plan)
        )
        #: About how many numbers an applicant adds to a chunk.
        self.size = sum(8 if b in shared else block.size(edges) for b, block in enumerate(plan.blocks))

    def __call__(self, old: Floats) -> Chunk:
        plan, count = self.plan, old.shape[1]
        tables, keys = {}, np.zeros((len(plan.blocks), count), np.int64)
        for b, block in enumerate(plan.blocks):
            if b not in self._shared:
                distinct = old
                if count > 1:
                    representatives, keys[b] = _distinct(old[block.reads])
                    distinct = old.take(representatives, axis=1)
                tables[b] = tabulate(plan, block, Evaluation(self.columns, distinct[:, :, None]), self.edges)
        widths, offsets, total = *np.zeros((2, len(plan.blocks)), np.int64), 0
        for b, table in (*self._shared.items(), *tables.items()):
            widths[b], offsets[b], total = table.shape[1], total, total + math.prod(table.shape)
        today = Evaluation(self.columns, old)
        inputs = np.array([today.value(node) for node in plan.inputs]).reshape(-1, count)
        rows = Rows(
            offsets, keys, *_needs(plan, today, self.noise), inputs, standings(self._ladder_blocks, today)
        )
        return Chunk(plan, old, tables, keys, widths, _flatten(plan, tables, self._head), self._ladders, rows)


def _distinct(columns: Floats) -> tuple[Ints, Ints]:
    """One applicant for each distinct combination of values, and each applicant's combination."""
    keys = np.zeros(columns.shape[1], np.int64)
    for place, column in enumerate(columns):
        values, codes = np.unique(column, return_inverse=True)
        keys = np.unique(keys * len(values) + codes, return_inverse=True)[1] if place else codes
    representatives = np.empty(keys.max() + 1, np.int64)
    representatives[keys] = np.arange(len(keys))
    return representatives, keys


def _needs(plan: Plan, today: Evaluation, noise: float) -> tuple[Floats, Floats]:
    """What each row's gains must add up to, and by how much rounding may leave them short."""
    need, allowance = np.empty((2, len(plan.rows), today.old.shape[1]))
    reach = Reach(plan.variables, today)
    for r, (row, known) in enumerate(zip(plan.rows, plan.known, strict=True)):
        error = reach.error(row.slack) + (noise * (1 + reach.size(row.slack)) if r < plan.scores else 0.0)
        need[r], allowance[r] = -today.value(known), np.where(error < np.inf, error, 0.0)
        if row.strict:  # a slack with few decimals is a whole unit above zero, or not above it at all
            unit = 10.0 ** -reach.places(row.slack)
            need[r] += np.where(unit > 4 * allowance[r], unit, 0.0)
        if r >= plan.layout.alternative_starts[0]:
            need[r] = np.where(np.isfinite(today.value(row.slack)), need[r], 1e300)
    return need, allowance


def _flatten(plan: Plan, tables: dict[int, Table], head: Options | None) -> Options:
    """The blocks' tables one after another, behind a copy of `head`."""
    start, rows = len(head.cost) if head else 0, len(plan.rows)
    total = start + sum(math.prod(table.shape) for table in tables.values())
    pieces, joint = (
        any(block.wide for block in plan.blocks),
        any(len(block.variables) > 1 for block in plan.blocks),
    )
    slots = max((len(block.inputs) for block in plan.blocks), default=0)
    span, cost_slope, curvature, tie_slope = np.zeros((4, total * pieces))
    cost, tie, peak, changed = (
        np.empty(total),
        np.empty(total),
        np.empty(total * plan.minimises_peak),
        np.empty(total * joint, np.int64),
    )
    gain, inputs, gain_slope = np.zeros((rows, total)), np.zeros((slots, total)), np.zeros((rows, len(span)))
    o = Options(cost, tie, peak, changed, gain, inputs, span, cost_slope, curvature, tie_slope, gain_slope)
    for target, source in zip(o, head or (), strict=False):
        target[..., :start] = source
    for b, table in tables.items():
        entries, rows_of = (
            slice(start, start := start + math.prod(table.shape)),
            [r for r, _ in plan.blocks[b].gains],
        )
        parts: list[Any] = [
            (cost, table.cost),
            (tie, table.tie),
            (peak, table.peak),
            (changed, table.changed),
        ]
        parts += [(getattr(o, name), part) for name, part in table.pieces.items()]
        parts += [(gain[r], part) for r, part in zip(rows_of, table.gains, strict=True)]
        parts += [(gain_slope[r], part) for r, part in zip(rows_of, table.gain_slopes, strict=False)]
        for target, part in (*parts, *zip(inputs, table.inputs, strict=False)):
            if len(target):
                part.fill(target[entries].reshape(table.shape))
        if not np.isfinite(gain[:, entries].sum()):  # the model rejects a value, or a skipped rule lacks one
            undefined = ~np.isfinite(gain[:, entries])
            cost[entries][undefined[: plan.layout.alternative_starts[0]].any(axis=0)] = np.inf
            gain[:, entries][undefined] = 0.0
        if plan.best_score and not plan.ensembles:
            _cost_as_shortfall(o, entries, table.shape)
    return o


def _cost_as_shortfall(o: Options, entries: slice, shape: tuple[int, ...]) -> None:
    """Make an option's cost its distance from the block's best gain on the first row."""
    allowed, gain = (o.cost[entries] < np.inf).reshape(shape), o.gain[0, entries].reshape(shape)
    best = np.where(allowed, gain, -np.inf).max(axis=1, keepdims=True)
    o.cost[entries] = np.where(allowed, best - gain, np.inf).ravel()
    if len(o.span):
        o.cost_slope[entries], o.curvature[entries] = -o.gain_slope[0, entries], 0.0
