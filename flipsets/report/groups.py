"""The report's section on groups: outcomes, gaps, and every other statistic by level."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import polars as pl

from flipsets.audit.statistics import SMALL
from flipsets.report.sections import VERDICTS, Line, Sections
from flipsets.report.wording import formatted
from flipsets.spec import show

_MOST_LEVELS, _MOST_COLUMNS, _MOST_LINES = 25, 8, 12
#: Each gap, the mark that disqualifies it, and its flag when it is surely below or above zero.
_GAPS = {
    "recourse_gap": ("small", "less recourse", "more recourse"),
    "matched_recourse_gap": ("small", "less recourse at similar scores", "more recourse at similar scores"),
    "cost_gap": ("small_for_cost", "lower cost", "higher cost"),
    "matched_cost_gap": ("small_for_cost", "lower cost at similar scores", "higher cost at similar scores"),
}


class Level(NamedTuple):
    name: str
    people: int | None  # behind its shares
    too_few: bool


@dataclass(frozen=True)
class Matrix:
    """One statistic, with a line for each `subject` and a column for each level."""

    title: str
    subject: str
    levels: Sequence[Level]
    lines: list[tuple[str, list[str]]]


def clear_gaps(line: Line) -> dict[str, str]:
    """The gaps whose interval leaves out zero, in a level that is large enough to judge, with their flags."""
    return {
        gap: below if line[f"{gap}_high"] < 0 else above
        for gap, (small, below, above) in _GAPS.items()
        if not line[small] and line[gap] is not None and (line[f"{gap}_high"] < 0 or line[f"{gap}_low"] > 0)
    }


def group_section(sections: Sections, name: str) -> Line:
    audit = sections.audit
    shares = audit.shares(name).join(audit.costs(name).drop("small"), on="level", maintain_order="left")
    by_size = shares.sort("denied", descending=True, maintain_order=True)["level"].to_list()
    shown = pl.col("level").is_in(by_size[:_MOST_LEVELS])
    gaps = [line | {"clear": clear_gaps(line)} for line in audit.disparities(name).filter(shown).to_dicts()]
    omitted = ""
    if len(by_size) > _MOST_COLUMNS:
        tables = f", and the tables above them {_MOST_LEVELS}" if len(by_size) > _MOST_LEVELS else ""
        omitted = (
            f"Of {len(by_size):,} levels, the breakdowns show the {_MOST_COLUMNS} with the most denied"
            f"{tables}. `--workbook` holds them all."
        )
    widest = shares.filter(pl.col("level").is_in(by_size[:_MOST_COLUMNS]))
    return {
        "name": sections.words.label(name),
        "lines": shares.filter(shown).to_dicts(),
        "gaps": gaps,
        "matrices": list(_matrices(sections, name, widest)),
        "omitted": omitted,
    }


def _matrices(sections: Sections, by: str, shares: pl.DataFrame) -> Iterator[Matrix]:
    audit, words, levels = sections.audit, sections.words, shares["level"].to_list()

    def matrix(
        title: str, subject: str, frame: pl.DataFrame, value: str, name: Callable[[Line], str],
        order: list[Line], people: pl.DataFrame,
    ) -> Matrix:  # fmt: skip
        """`order` is the same frame for everyone, and `people` each level's denominator."""
        cells = {(line["level"], name(line)): line[value] for line in frame.to_dicts()}
        counts: dict[Any, int] = dict(people.iter_rows())
        absent = {level: 0.0 if counts.get(level) else None for level in levels}
        lines = [
            (key, [formatted(cells.get((level, key), absent[level]), "share") for level in levels])
            for key in map(name, order[:_MOST_LINES])
        ]
        heads = [Level(level, counts.get(level, 0), counts.get(level, 0) < SMALL) for level in levels]
        return Matrix(
            title + (f" (the top {_MOST_LINES})" if order[_MOST_LINES:] else ""), subject, heads, lines
        )

    yield matrix(
        "What the cheapest plans ask for", "Action", audit.features(by), "share",
        sections.ask, sections.features, shares["level", "recourse"],
    )  # fmt: skip
    if sections.verdicts:
        limits, verdicts = audit.limits(by), audit.verdicts(by)
        yield matrix(
            "Why people have no recourse", "Cause", verdicts, "share", lambda line: VERDICTS[line["verdict"]],
            sections.verdicts, verdicts["level", "examined"],
        )  # fmt: skip
        for measure, title in (("blocks", "Which limits block"), ("frees", "Which relaxation would free")):
            frame = limits.with_columns(share=pl.col(measure) / pl.col("examined"))
            yield matrix(
                title, "Limit", frame, "share", lambda line: line["limit"],
                sections.limits, verdicts["level", "examined"],
            )  # fmt: skip
    if sections.reasons:
        frame = audit.reason_shares(by)
        yield matrix(
            "Principal reasons", "Reason", frame, "share", lambda line: sections.reason_label(line["reason"]),
            sections.reasons, frame["level", "examined"],
        )  # fmt: skip
    if sections.responsiveness:
        frame = audit.responsiveness(by)
        yield matrix(
            "Responsiveness", "Feature", frame, "responsiveness", lambda line: words.label(line["feature"]),
            sections.responsiveness, frame["level", "examined"],
        )  # fmt: skip
    if sections.cutoffs:
        yield _cutoff_matrix(sections, by, levels)


def _cutoff_matrix(sections: Sections, by: str, levels: list[str]) -> Matrix:
    def cell(line: Line) -> str:
        few = " (too few)" if 0 < line["denied"] < SMALL else ""
        return f"{formatted(line['recourse_share'], 'share')} of {line['denied']:,}{few}"

    cells = {(line["level"], line["cutoff"]): cell(line) for line in sections.audit.cutoffs(by).to_dicts()}
    cutoffs = [line["cutoff"] for line in sections.cutoffs]
    lines = [(show(cutoff), [cells[level, cutoff] for level in levels]) for cutoff in cutoffs]
    heads = [Level(level, None, False) for level in levels]
    return Matrix("Recourse among the denied as the cut-off moves", "Cut-off", heads, lines)
