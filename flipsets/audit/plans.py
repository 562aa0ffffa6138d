"""What the plans ask of people."""

import numpy as np
import polars as pl

from flipsets.audit.evidence import Evidence
from flipsets.costs import rank

DIRECTIONS = ("increase", "decrease", "switch", "supply")
_INCREASE, _DECREASE, _SWITCH, _SUPPLY = range(len(DIRECTIONS))


def directed(evidence: Evidence) -> pl.DataFrame:
    """The `action` lines, each with its `direction`, and with the size of the `move` if it has one.

    A category is switched, and a value that was missing or a special code is supplied.
    """
    actions = evidence.changes.filter(pl.col("kind") == "action")
    direction, move = np.zeros(len(actions), np.int64), np.full(len(actions), np.nan)
    olds, news = (evidence.encode(actions["feature"], actions[end]).to_numpy() for end in ("from", "to"))
    for variable in evidence.problem.space.variables:
        mine = (actions["feature"] == variable.name).to_numpy()
        old, new, feature = olds[mine], news[mine], variable.feature
        change = rank(feature, new) - rank(feature, old)
        unordered = np.isnan(change) | (feature.type == "category")
        direction[mine] = np.select(
            [~variable.column.usable(old), unordered, change < 0], [_SUPPLY, _SWITCH, _DECREASE], _INCREASE
        )
        if feature.type in ("real", "integer"):
            move[mine] = np.where(direction[mine] <= _DECREASE, np.abs(change), np.nan)
    return actions.with_columns(
        direction=pl.Series(DIRECTIONS).gather(direction), move=pl.Series(move, nan_to_null=True)
    )


def usage(actions: pl.DataFrame, people: pl.DataFrame) -> pl.DataFrame:
    """By level, feature and direction: how many are asked that in their cheapest plan, and in any."""
    helped = people.filter(pl.col("status") == "recourse").select("row", "level", of=pl.len().over("level"))
    first = pl.col("item") == 1
    return (
        actions.join(helped, on="row")
        .group_by("level", "feature", "direction")
        .agg(
            people=first.sum(),
            share=first.sum() / pl.col("of").first(),
            median_move=pl.col("move").filter(first).median(),
            people_any_item=pl.col("row").n_unique(),
            usual_level=pl.col("to").cast(pl.String).filter(pl.col("direction") == "switch").mode().min(),
        )
        .sort("level", -pl.col("share"), -pl.col("people_any_item").cast(pl.Int64), "feature", "direction")
    )
