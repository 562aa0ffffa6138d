"""A chunk of applicants as the arrays that the compiled search reads, and its choices as values again."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from flipsets.applicants import Column
from flipsets.arrays import Floats, Ints
from flipsets.search.blocks import Table, tabulate
from flipsets.search.enumeration import Rows
from flipsets.search.menu import Options
from flipsets.search.plan import Plan
from flipsets.space import Evaluation
from flipsets.space.nodes import Node
from flipsets.space.reach import Reach


@dataclass(frozen=True, eq=False)
class Chunk:
    plan: Plan
    tables: list[Table]
    keys: Ints  # [applicant, block] the row of the block's table
    widths: Ints
    options: Options
    rows: Rows

    def own_values(self, owner: Ints, choice: Ints, position: Floats) -> Floats:
        """[variable, solution] for the search's choices, which count through the menu."""
        values, start = {}, 0
        for b, (block, table) in enumerate(zip(self.plan.blocks, self.tables, strict=True)):
            where = self.keys[owner, b], choice[:, b] - start
            start += self.widths[b]
            for variable, own in zip(block.variables, table.own, strict=True):
                values[variable.index] = own[where]
            if block.wide:
                knot, t = values[variable.index], position[:, b]
                values[variable.index] = np.where(
                    t, variable.snap(knot, t) if variable.grid else knot + t, knot
                )
        return np.array([values[v.index] for v in self.plan.variables]).reshape(len(values), len(owner))


def make_chunk(
    plan: Plan, columns: Sequence[Column], old: Floats, edges: dict[Node, Floats], noise: float
) -> Chunk:
    tables, keys = [], np.zeros((old.shape[1], len(plan.blocks)), np.int64)
    for b, block in enumerate(plan.blocks):
        distinct = old
        if old.shape[1] > 1:
            representatives, keys[:, b] = _distinct(old[block.reads])
            distinct = old[:, representatives]
        tables.append(tabulate(plan, block, Evaluation(columns, distinct[:, :, None]), edges))
    widths = np.array([table.cost.shape[1] for table in tables], np.int64)
    offsets = np.cumsum([0, *(table.cost.size for table in tables)])
    today = Evaluation(columns, old)
    need, allowance = _needs(plan, today, noise)
    inputs = np.array([today.value(node) for node in plan.inputs]).reshape(-1, old.shape[1]).T.copy()
    rows = Rows(offsets[:-1] + keys * widths, need, allowance, inputs)
    return Chunk(plan, tables, keys, widths, _flatten(plan, tables, offsets), rows)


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
    count = today.old.shape[1]
    need, allowance = np.empty((2, count, len(plan.rows)))
    reach = Reach(plan.variables, today)
    for r, (row, known) in enumerate(zip(plan.rows, plan.known, strict=True)):
        error = np.nan_to_num(reach.error(row.slack), posinf=0.0)
        need[:, r] = -today.value(known)
        allowance[:, r] = error + (noise * (1 + reach.size(row.slack)) if noise and r == 0 else 0.0)
        if row.strict:  # a slack with few decimals is a whole unit above zero, or not above it at all
            unit = 10.0 ** -reach.places(row.slack)
            need[:, r] += np.where(unit > 4 * allowance[:, r], unit, 0.0)
        if r >= plan.layout.alternative_starts[0]:
            need[:, r] = np.where(np.isfinite(today.value(row.slack)), need[:, r], 1e300)
    return need, allowance


def _flatten(plan: Plan, tables: list[Table], offsets: Ints) -> Options:
    total, rows = int(offsets[-1]), len(plan.rows)
    pieces = any(block.wide for block in plan.blocks)
    joint = any(len(block.variables) > 1 for block in plan.blocks)
    span, cost_slope, curvature, tie_slope = np.zeros((4, total if pieces else 0))
    o = Options(
        np.empty(total), np.empty(total), np.empty(total if plan.minimises_peak else 0), np.empty(total if joint else 0, np.int64),
        np.zeros((rows, total)), np.zeros((max((len(block.inputs) for block in plan.blocks), default=0), total)),
        span, cost_slope, curvature, tie_slope, np.zeros((rows, len(span))),
    )  # fmt: skip
    for b, (block, table) in enumerate(zip(plan.blocks, tables, strict=True)):

        def put(target: Any, values: Any, b: int = b, shape: tuple[int, ...] = table.cost.shape) -> None:
            if len(target):
                target[offsets[b] : offsets[b + 1]].reshape(shape)[...] = values

        for place, ((r, _), gain) in enumerate(zip(block.gains, table.gains, strict=True)):
            if not (defined := np.isfinite(gain)).all():
                gain = np.where(defined, gain, 0.0)
                if r < plan.layout.alternative_starts[0]:
                    table.cost[~defined] = np.inf
            put(o.gain[r], gain)
            if block.wide:
                put(o.gain_slope[r], np.nan_to_num(table.pieces["gain_slope"][place], posinf=0.0, neginf=0.0))
        for name in ("cost", "tie", "peak", "changed"):
            put(getattr(o, name), getattr(table, name))
        for name in table.pieces.keys() - {"gain_slope"}:
            put(getattr(o, name), table.pieces[name])
        for slot, values in enumerate(table.inputs):
            put(o.inputs[slot], values)
        if plan.best_score and not plan.ensembles:
            _cost_as_shortfall(o, slice(offsets[b], offsets[b + 1]), table.cost.shape)
    return o


def _cost_as_shortfall(o: Options, entries: slice, shape: tuple[int, ...]) -> None:
    """Make an option's cost its distance from the block's best gain on the first row."""
    allowed, gain = (o.cost[entries] < np.inf).reshape(shape), o.gain[0, entries].reshape(shape)
    best = np.where(allowed, gain, -np.inf).max(axis=1, keepdims=True)
    o.cost[entries] = np.where(allowed, best - gain, np.inf).ravel()
    if len(o.span):
        o.cost_slope[entries], o.curvature[entries] = -o.gain_slope[0, entries], 0.0
