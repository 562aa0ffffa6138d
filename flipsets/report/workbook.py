"""A run and its audit as an Excel workbook. Text is always written as text, never as a formula or a link."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import polars as pl
import xlsxwriter

from flipsets.audit import Audit
from flipsets.report import assumptions
from flipsets.report.changes import changes_since
from flipsets.report.files import Location, audit_of, destination, writing_document
from flipsets.report.findings import findings, headline
from flipsets.report.groups import group_section
from flipsets.report.provenance import provenance, tampering, verify_command
from flipsets.report.sections import Sections

#: A longer table goes on in further sheets.
SHEET_ROWS = 1_048_575
_WIDEST = 100


def write_workbook(run: Any, path: Location | None = None, *, against: Any = None) -> Path:
    """Write every table of a run folder, a batch or an `Audit`; by default as the folder's report.xlsx."""
    audit = audit_of(run)
    target = destination(audit, path, "report.xlsx")
    tables = list(_tables(audit, against))
    with writing_document(target) as file:
        book = xlsxwriter.Workbook(
            file, {"constant_memory": True, "nan_inf_to_errors": True, "use_zip64": True}
        )
        for name, frame in tables:
            for number, start in enumerate(range(0, max(len(frame), 1), SHEET_ROWS), 1):
                _write_sheet(book, f"{name} {number}" if start else name, frame[start : start + SHEET_ROWS])
        try:
            book.close()
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None
    return target


def _tables(audit: Audit, against: Any) -> Iterator[tuple[str, pl.DataFrame]]:
    sections, run = Sections(audit), audit.evidence.run
    words, comparison = sections.words, None if against is None else audit.compare(against)
    groups = [group_section(sections, name) for name in audit.groups]
    changes = changes_since(comparison, "") if comparison else None
    summary = [
        *([("Warning", warning)] if (warning := tampering(audit)) else []),
        ("Finding", headline(sections.shares)),
        *((topic, text) for topic, _, text in findings(sections, groups, changes)),
        *((f"Coverage of {name}", note) for name, note in sections.coverage.items()),
    ]
    yield "Summary", _text_table(summary)
    yield (
        "Results",
        run.table("results").with_columns(
            cells.alias(f"group: {name}") for name, cells in run.groups.items()
        ),
    )
    yield "Flipsets", run.table("flipsets")
    if sections.reasons:
        yield "Reasons", audit.reasons()
    statistics: dict[str, tuple[Callable[[Any], pl.DataFrame], Any]] = {
        "Shares": (audit.shares, True),
        "Costs": (audit.costs, sections.shares["recourse"]),
        "Features": (audit.features, sections.features),
        "Causes": (audit.verdicts, sections.verdicts),
        "Limits": (audit.limits, sections.limits),
        "Frozen": (audit.frozen, sections.frozen),
        "Reason shares": (audit.reason_shares, sections.reasons),
        "Responsiveness": (audit.responsiveness, sections.responsiveness),
        "Cut-offs": (audit.cutoffs, sections.cutoffs),
    }
    for name, (statistic, available) in statistics.items():
        if available:
            yield name, _stacked(statistic, [None, *audit.groups])
    if audit.groups:
        yield "Disparities", _stacked(audit.disparities, audit.groups)
    if comparison:
        yield "Compared people", comparison.people
        yield "Old plans", comparison.plans
    stated = [
        *assumptions.statements(words),
        *((f"Action: {label}", "; ".join(parts)) for label, *parts in assumptions.action_lines(words)),
        *(("Rule", rule) for rule in assumptions.rule_lines(words)),
        *(("Effect", effect) for effect in assumptions.effect_lines(words)),
        *((f"{topic}: {key}", value) for topic, entries in provenance(audit) for key, value in entries),
        ("To verify", verify_command(audit)),
    ]
    yield "Assumptions", _text_table(stated)


def _text_table(lines: list[tuple[str, str]]) -> pl.DataFrame:
    return pl.DataFrame(lines, schema=["topic", "text"], orient="row")


def _stacked(statistic: Callable[[Any], pl.DataFrame], groups: list[Any]) -> pl.DataFrame:
    frames = (
        statistic(by).select(pl.lit(by, pl.String).alias("group"), pl.all()).cast({"level": pl.String})
        for by in groups
    )
    return pl.concat(frames, how="vertical_relaxed")


def _write_sheet(book: Any, name: str, frame: pl.DataFrame) -> None:
    sheet = book.add_worksheet(name)
    heading = book.add_format({"bold": True, "bottom": 1, "bg_color": "#F5F7F9"})
    share = book.add_format({"num_format": "0.0%"})
    prose = book.add_format({"text_wrap": True, "valign": "top"})
    plain = book.add_format()

    def write_text(row: int, column: int, text: str, *style: Any) -> None:
        if text.startswith("<r>"):  # XlsxWriter would take this for its own XML
            sheet.write_rich_string(row, column, text[0], plain, text[1:], *style)
        elif text:
            sheet.write_string(row, column, text, *style)

    writers = []
    for column, cells in enumerate(frame):
        is_text = cells.dtype == pl.String
        longest = cells.head(1000).str.len_chars().to_list() if is_text else [9]
        width = min(max(len(cells.name) + 2, *filter(None, longest), 6) + 2, _WIDEST)
        is_share = not is_text and any(
            word in cells.name for word in ("share", "recourse_gap", "responsiveness")
        )
        sheet.set_column(
            column, column, width, prose if "topic" in frame.columns else share if is_share else None
        )
        write_text(0, column, cells.name, heading)
        write_value = sheet.write_boolean if cells.dtype == pl.Boolean else sheet.write_number
        writers.append(write_text if is_text else write_value)
    for row, values in enumerate(frame.iter_rows(), 1):
        for column, value in enumerate(values):
            if value is not None:
                writers[column](row, column, value)
    sheet.freeze_panes(1, 0)
    sheet.autofilter(0, 0, len(frame), frame.width - 1)
