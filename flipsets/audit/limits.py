"""Which limits block the people without recourse, and which relaxation would free them."""

from collections.abc import Mapping

import polars as pl

from flipsets.explanations import Explanation

_SCHEMA = {
    "row": pl.Int64, "limit": pl.String, "kind": pl.String, "feature": pl.String,
    "blocks": pl.Boolean, "frees": pl.Boolean, "amount": pl.Float64,
}  # fmt: skip


def _examined(explanations: Mapping[int, Explanation], people: pl.DataFrame) -> pl.DataFrame:
    return people[list(explanations)].select("row", "level", examined=pl.len().over("level"))


def limit_counts(explanations: Mapping[int, Explanation], people: pl.DataFrame) -> pl.DataFrame:
    """A line per level and limit, with the limit that frees the most first."""
    lines = []
    for row, found in explanations.items():
        amounts = {each.limit: each.amount for each in found.relaxations}
        for limit in dict.fromkeys([*found.blocking, *amounts]):
            roles = limit in found.blocking, limit in amounts, amounts.get(limit)
            lines.append((row, limit.title, limit.kind, limit.feature, *roles))
    return (
        pl.DataFrame(lines, _SCHEMA, orient="row")
        .join(_examined(explanations, people), on="row")
        .group_by("level", "limit", "kind", "feature")
        .agg(
            pl.col("examined").first(),
            pl.col("blocks", "frees").sum(),
            median_relaxation=pl.col("amount").quantile(0.5, "higher"),
        )
        .sort("level", "frees", "blocks", "limit", descending=[False, True, True, False])
    )


def verdict_counts(explanations: Mapping[int, Explanation], people: pl.DataFrame) -> pl.DataFrame:
    """A line per level and verdict."""
    verdicts = pl.Series([found.verdict.value for found in explanations.values()], dtype=pl.String)
    return (
        _examined(explanations, people)
        .with_columns(verdict=verdicts)
        .group_by("level", "verdict")
        .agg(pl.col("examined").first(), people=pl.len(), share=pl.len() / pl.col("examined").first())
        .sort("level", "people", "verdict", descending=[False, True, False])
    )
