"""Splitting applicants by a column, and comparing the parts."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import polars as pl

from flipsets.audit.statistics import (
    SMALL,
    Estimate,
    Tally,
    banded_gap,
    median,
    score_bands,
    share,
    share_gap,
)
from flipsets.results import Status
from flipsets.spec import show

EVERYONE, MISSING = "all", "(missing)"
DENIED = (Status.RECOURSE, Status.INFEASIBLE, Status.NONE_FOUND)
IS_DENIED = pl.col("status").is_in([status.value for status in DENIED])
IS_FROZEN = (pl.col("status") == "infeasible") & (pl.col("frozen").list.len() > 0)
#: A numeric column with more values than this is cut into fifths.
_MOST_NUMBERS = 12


def levels_of(cells: pl.Series) -> pl.Series:
    """Each applicant's level, as an enum in the order of display."""
    text = cells.cast(pl.String).str.strip_chars().replace("", None)
    numbers, names = text.cast(pl.Float64, strict=False).fill_nan(None), sorted(text.drop_nulls().unique())
    numeric = numbers.null_count() == text.null_count()
    if numeric and len(names) <= _MOST_NUMBERS:
        names.sort(key=float)
    elif numeric:
        values = np.unique(numbers.drop_nulls().to_numpy())
        tops = np.unique(np.quantile(numbers.drop_nulls().to_numpy(), np.arange(1, 6) / 5, method="lower"))
        bottoms = values[np.append(0, values.searchsorted(tops[:-1], side="right"))]
        names = [show(a) if a == b else f"{show(a)} to {show(b)}" for a, b in zip(bottoms, tops, strict=True)]
        text = pl.Series([*names, None]).gather(tops.searchsorted(numbers.to_numpy()))
    order = dict.fromkeys([*names, *([MISSING] if text.null_count() else [])])
    return text.fill_null(MISSING).cast(pl.Enum(list(order))).alias("level")


def parts(people: pl.DataFrame) -> Iterator[tuple[str, pl.DataFrame]]:
    """Each level with its people, in order. A level may have none."""
    found = people.partition_by("level", as_dict=True)
    for level in people["level"].dtype.categories:  # type: ignore[attr-defined]
        yield level, found.get((level,), people.clear())


def table(lines: list[dict[str, Any]]) -> pl.DataFrame:
    """A frame in which a column that is all None is still numeric."""
    return pl.DataFrame(lines, infer_schema_length=None).cast({pl.Null: pl.Float64})


def _named(name: str, estimate: Estimate) -> dict[str, float | None]:
    return dict(zip((name, f"{name}_low", f"{name}_high"), estimate, strict=True))


def _count(people: pl.DataFrame, status: Status) -> int:
    return int((people["status"] == status.value).sum())


def _recourse(people: pl.DataFrame) -> Tally:
    found, proved, undecided = (_count(people, status) for status in DENIED)
    return Tally(found, found + proved + undecided, undecided)


def shares(people: pl.DataFrame) -> dict[str, Any]:
    """Counts by status, and each outcome's share of the denied."""
    found, denied, undecided = _recourse(people)
    return {
        "applicants": len(people),
        **{status.value: _count(people, status) for status in Status},
        "denied": denied,
        "infeasible_frozen": len(people.filter(IS_FROZEN)),
        **_named("recourse_share", share(found, denied, undecided)),
        **_named("infeasible_share", share(denied - found - undecided, denied, undecided)),
        **_named("none_found_share", share(undecided, denied)),
        "small": denied < SMALL,
    }


def costs(people: pl.DataFrame) -> dict[str, Any]:
    """The distribution of the cheapest item's cost among those with recourse."""
    values = people["cost"].drop_nulls()
    quantiles = {"min": 0.0, "p10": 0.1, "p25": 0.25, "p75": 0.75, "p90": 0.9, "max": 1.0}
    return {
        "people": len(values),
        "not_optimal": int((~people["optimal"]).sum()),
        "mean": values.mean(),
        **_named("median", median(values.to_numpy())),
        **{name: values.quantile(q, "linear") for name, q in quantiles.items()},
        "small": len(values) < SMALL,
    }


def disparities(people: pl.DataFrame) -> pl.DataFrame:
    """Each level against the one with the most denied applicants."""
    denied = people.filter(IS_DENIED)
    banded = denied.with_columns(band=score_bands(denied["score"].to_numpy()), pooled=pl.lit(0))
    levels = dict(parts(banded))
    name = max(levels, key=lambda level: len(levels[level]), default=EVERYONE)
    reference = levels.get(name, banded)

    def line(level: str, part: pl.DataFrame) -> dict[str, Any]:
        with_recourse = min(_count(side, Status.RECOURSE) for side in (part, reference))
        return {
            "level": level,
            "reference": name,
            **_named("recourse_gap", share_gap(_recourse(part), _recourse(reference))),
            **_named("matched_recourse_gap", _matched_recourse(part, reference)),
            **_named("cost_gap", _cost_gap(part, reference, "pooled")),
            **_named("matched_cost_gap", _cost_gap(part, reference, "band")),
            "small": min(len(part), len(reference)) < SMALL,
            "small_for_cost": with_recourse < SMALL,
        }

    lines = [line(level, part) for level, part in levels.items() if level != name]
    return table(lines) if lines else table([line(name, reference)]).clear()


def _matched_recourse(part: pl.DataFrame, reference: pl.DataFrame) -> Estimate:
    """The interval's low end counts the undecided against `part`, and its high end for it."""

    def gap(undecided_here: bool, undecided_there: bool) -> Estimate:
        a, b = (
            ((side["status"] != "infeasible") if hopeful else (side["status"] == "recourse")).to_numpy() * 1.0
            for side, hopeful in ((part, undecided_here), (reference, undecided_there))
        )
        return banded_gap(a, part["band"].to_numpy(), b, reference["band"].to_numpy(), binary=True)

    return Estimate(gap(False, False).value, gap(False, True).low, gap(True, False).high)


def _cost_gap(part: pl.DataFrame, reference: pl.DataFrame, bands: str) -> Estimate:
    a, b = part.drop_nulls("cost"), reference.drop_nulls("cost")
    return banded_gap(
        a["cost"].to_numpy(), a[bands].to_numpy(), b["cost"].to_numpy(), b[bands].to_numpy(), binary=False
    )
