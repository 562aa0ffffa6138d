"""A chunk of applicants as the arrays that the kernel reads, and its choices as values again."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from flipsets.applicants import Column
from flipsets.arrays import Floats, Ints
from flipsets.search.menu import OptionTable
from flipsets.search.plan import Plan
from flipsets.search.tabulation.edges import AtEdges
from flipsets.search.tabulation.ladders import Ladders, Standings, is_ladder, make_ladders, standings
from flipsets.search.tabulation.pieces import tabulate_pieces, value_along
from flipsets.search.tabulation.points import BlockTable, Split, tabulate_points, tabulate_shared
from flipsets.space import Evaluation
from flipsets.space.reach import Reach

#: About how many options are tabulated at a time; a ladder counts as `_LADDER_SIZE` of them.
_OPTIONS_PER_CHUNK, _LADDER_SIZE = 500_000, 8


class PerApplicant(NamedTuple):
    """What differs between the applicants of a chunk."""

    first: Ints  # [block] its first entry in `OptionTable`
    keys: Ints  # [block, applicant] which of the block's sets of options
    need: Floats  # [row, applicant]
    allowance: Floats
    today: Floats  # [tree input, applicant]
    standings: Standings


@dataclass(frozen=True, eq=False)
class Chunk:
    plan: Plan
    old: Floats
    blocks: dict[int, BlockTable]  # for all but ladders
    widths: Ints  # [block] how many options each applicant has
    table: OptionTable
    ladders: Ladders
    applicants: PerApplicant

    def own_values(self, owner: Ints, choice: Ints, position: Floats) -> Floats:
        """[variable, solution] for the search's choices, which count through the menu."""
        first_moves = self.widths.cumsum() - self.widths + 1
        values, keys = {}, self.applicants.keys
        for b, move in enumerate(np.ascontiguousarray(choice.T) - first_moves[:, None]):
            block, table = self.plan.blocks[b], self.blocks.get(b)
            for place, variable in enumerate(block.variables):
                moves = table.own[place].moves if table else variable.ladder[None, :]
                chosen = moves[keys[b, owner] if len(moves) > 1 else 0, move] if moves.size else 0.0
                old = self.old[variable.index][owner]
                own = np.where(move < 0, old, chosen)
                if block.piecewise:
                    along = value_along(variable, old, moves, keys[b, owner], move, position[:, b])
                    own = np.where(position[:, b], along, own)
                values[variable.index] = own
        return np.array([values[v.index] for v in self.plan.variables]).reshape(len(values), len(owner))


class Tabulator:
    """Makes chunks for one plan. What is the same for all applicants is worked out once."""

    def __init__(self, plan: Plan, columns: Sequence[Column], noise: float) -> None:
        self._plan, self._columns, self._noise = plan, columns, noise
        ladders = {b: block for b, block in enumerate(plan.blocks) if is_ladder(plan, block)}
        self._shared = {b: tabulate_shared(block, columns) for b, block in ladders.items()}
        self._ladder_blocks = list(ladders.values())
        self._head = _flatten(plan, self._shared, None)
        self._ladders = make_ladders(plan, self._ladder_blocks, self._head.cost < np.inf)
        options = sum(
            _LADDER_SIZE if b in ladders else plan.size(block) for b, block in enumerate(plan.blocks)
        )
        self.rows_per_chunk = max(1, int(_OPTIONS_PER_CHUNK // (options * (1 + len(plan.rows) / 4) + 1)))

    def __call__(self, old: Floats, strictly: bool) -> Chunk:
        """See `Search.propose` for `strictly`."""
        plan, count = self._plan, old.shape[1]
        tables, keys = {}, np.zeros((len(plan.blocks), count), np.int64)
        for b, block in enumerate(plan.blocks):
            if b not in self._shared:
                distinct = old
                if count > 1:
                    representatives, keys[b] = _distinct(old[block.reads])
                    distinct = old.take(representatives, axis=1)
                tabulate = tabulate_pieces if block.piecewise else tabulate_points
                tables[b] = tabulate(
                    plan, block, AtEdges(plan.ratio_edges, self._columns, distinct[:, :, None])
                )
        (widths, first), total = np.zeros((2, len(plan.blocks)), np.int64), 0
        for b, table in (self._shared | tables).items():
            widths[b], first[b], total = table.shape[1], total, total + table.size
        today = AtEdges(plan.ratio_edges, self._columns, old)
        inputs = np.array([today.value(node) for node in plan.inputs]).reshape(-1, count)
        need, allowance = _needs(plan, today, self._noise, strictly)
        each = PerApplicant(first, keys, need, allowance, inputs, standings(self._ladder_blocks, today))
        return Chunk(plan, old, tables, widths, _flatten(plan, tables, self._head), self._ladders, each)


def _distinct(columns: Floats) -> tuple[Ints, Ints]:
    """One applicant for each distinct combination of values, and each applicant's combination."""
    keys = np.zeros(columns.shape[1], np.int64)
    for place, column in enumerate(columns):
        values, codes = np.unique(column, return_inverse=True)
        keys = np.unique(keys * len(values) + codes, return_inverse=True)[1] if place else codes
    representatives = np.empty(keys.max() + 1, np.int64)
    representatives[keys] = np.arange(len(keys))
    return representatives, keys


def _needs(plan: Plan, today: Evaluation, noise: float, strictly: bool) -> tuple[Floats, Floats]:
    """What each row's gains must add up to, and by how much rounding may leave them short."""
    need, allowance = np.empty((2, len(plan.rows), today.old.shape[1]))
    reach = Reach(plan.variables, today)
    for r, (row, known) in enumerate(zip(plan.rows, plan.known, strict=True)):
        is_score = r < plan.scores
        sized = today if strictly and is_score else reach
        error = sized.error(row.slack) + (noise * (1 + sized.size(row.slack)) if is_score else 0.0)
        need[r], allowance[r] = -today.value(known), np.where(error < np.inf, error, 0.0)
        if sized is today:
            need[r] += 2 * allowance[r]
        elif row.strict:  # a slack with few decimals is a whole unit above zero, or not above it at all
            unit = 10.0 ** -reach.places(row.slack)
            need[r] += np.where(unit > 4 * allowance[r], unit, 0.0)
        if r >= plan.structure.alternative_starts[0]:  # an alternative that lacks a value cannot hold
            need[r] = np.where(np.isfinite(today.value(row.slack)), need[r], 1e300)
    return need, allowance


def _new_table(plan: Plan, entries: int) -> OptionTable:
    pieces = entries * any(block.piecewise for block in plan.blocks)
    joint = entries * any(len(block.variables) > 1 for block in plan.blocks)
    slots = max((len(block.inputs) for block in plan.blocks), default=0)
    return OptionTable(
        cost=np.empty(entries),
        tie=np.empty(entries),
        peak=np.empty(entries * plan.minimises_peak),
        changed=np.empty(joint, np.int64),
        gain=np.zeros((len(plan.rows), entries)),
        inputs=np.zeros((slots, entries)),
        span=np.zeros(pieces),
        cost_slope=np.zeros(pieces),
        curvature=np.zeros(pieces),
        tie_slope=np.zeros(pieces),
        gain_slope=np.zeros((len(plan.rows), pieces)),
    )


def _flatten(plan: Plan, blocks: dict[int, BlockTable], head: OptionTable | None) -> OptionTable:
    """The blocks' tables one after another, behind a copy of `head`."""
    start = len(head.cost) if head else 0
    table = _new_table(plan, start + sum(block.size for block in blocks.values()))
    for target, source in zip(table, head or (), strict=False):
        target[..., :start] = source
    for b, block in blocks.items():
        entries, rows = slice(start, start + block.size), [row for row, _ in plan.blocks[b].gains]
        named = {"cost": block.cost, "tie": block.tie, "peak": block.peak, "changed": block.changed}
        parts: list[tuple[Any, Split]] = [
            (getattr(table, name), part) for name, part in (named | block.pieces).items()
        ]
        parts += [(table.gain[row], part) for row, part in zip(rows, block.gains, strict=True)]
        parts += [(table.gain_slope[row], part) for row, part in zip(rows, block.gain_slopes, strict=False)]
        for target, part in (*parts, *zip(table.inputs, block.inputs, strict=False)):
            if len(target):
                part.fill(target[entries].reshape(block.shape))
        _close_undefined(table, entries, plan.structure.alternative_starts[0])
        if plan.best_score and not plan.ensembles:
            _cost_as_shortfall(table, entries, block.shape)
        start = entries.stop
    return table


def _close_undefined(table: OptionTable, entries: slice, hard_rows: int) -> None:
    """A gain is undefined where the model rejects a value, or where a rule that is skipped lacks one."""
    if not np.isfinite(table.gain[:, entries].sum()):
        undefined = ~np.isfinite(table.gain[:, entries])
        table.cost[entries][undefined[:hard_rows].any(axis=0)] = np.inf
        table.gain[:, entries][undefined] = 0.0


def _cost_as_shortfall(table: OptionTable, entries: slice, shape: tuple[int, int]) -> None:
    """Make an option's cost its distance from the block's best gain on the first row."""
    allowed, gain = (table.cost[entries] < np.inf).reshape(shape), table.gain[0, entries].reshape(shape)
    best = np.where(allowed, gain, -np.inf).max(axis=1, keepdims=True)
    table.cost[entries] = np.where(allowed, best - gain, np.inf).ravel()
    if len(table.span):
        table.cost_slope[entries], table.curvature[entries] = -table.gain_slope[0, entries], 0.0
