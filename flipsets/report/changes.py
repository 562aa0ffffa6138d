"""The report's section on what has changed since an earlier run."""

import polars as pl

from flipsets.audit import Comparison
from flipsets.audit.statistics import SMALL
from flipsets.report.sections import Line
from flipsets.report.text import plural
from flipsets.report.wording import HEADINGS

_MOST_NAMED = 50


def changes_since(comparison: Comparison, name: str) -> Line:
    """`name` is the earlier run's."""
    counts = {(old, new): people for old, new, people in comparison.transitions.iter_rows()}
    lost, broken, people = comparison.lost, comparison.broken, comparison.people
    stranded = comparison.plans.group_by("id").agg(none=(pl.col("verdict") != "works").all())["none"].sum()
    summary = (
        f"Of {plural(len(people), 'applicant')} in both runs, {len(lost):,} lost recourse and "
        f"{len(comparison.gained):,} gained it."
    )
    if newly := counts.get(("approved", "infeasible")):
        summary += f" Another {newly:,} went from approved to no recourse."
    if unsure := counts.get(("recourse", "none_found")):
        summary += f" For {unsure:,} who had recourse it is now undecided."
    summary += (
        f" Of {plural(len(comparison.plans), 'old plan')}, {len(broken):,} would no longer work, "
        f"which leaves {plural(int(stranded), 'applicant')} with no old plan that does."
    )
    note = "Each old plan's required values were replayed on this run's data, action set and model."
    if comparison.only_old or comparison.only_new:
        note += (
            f" Left out: {comparison.only_old:,} ids only in the old run, {comparison.only_new:,} only here."
        )
    if max(len(lost), len(broken)) > _MOST_NAMED:
        note += f" Each list shows its first {_MOST_NAMED}; `--workbook` with `--against` holds them all."
    if len(people) < SMALL:
        note += " These are too few people to judge by."
    return {
        "name": name,
        "summary": summary,
        "note": note,
        "counts": counts,
        "statuses": [status.value for status in HEADINGS if any(status in pair for pair in counts)],
        "lost": lost["id"].head(_MOST_NAMED).to_list(),
        "broken": broken.head(_MOST_NAMED).to_dicts(),
    }
