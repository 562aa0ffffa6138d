"""The reviewer's report: one HTML file that works offline and prints."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from flipsets.audit.statistics import SMALL
from flipsets.report import assumptions
from flipsets.report.applicant_list import list_applicants
from flipsets.report.applicant_pages import ApplicantPages
from flipsets.report.changes import changes_since
from flipsets.report.charts import histogram
from flipsets.report.files import Location, audit_of, destination, write_page
from flipsets.report.findings import findings, headline
from flipsets.report.groups import group_section
from flipsets.report.provenance import provenance, run_name, tampering, verify_command
from flipsets.report.sections import Sections
from flipsets.report.wording import HEADINGS


def write_report(
    run: Any, path: Location | None = None, *, against: Any = None, applicants: Sequence[str | int] = ()
) -> Path:
    """Write the report of a run folder, a batch or an `Audit`; by default as the folder's report.html.

    `against` is an earlier run to compare with. Each id in `applicants` is sure of a full page.
    """
    audit = audit_of(run)
    target, wanted = destination(audit, path, "report.html"), audit.rows_of(applicants)
    old = None if against is None else audit_of(against)
    comparison = changes_since(audit.compare(old), run_name(old) or "the earlier run") if old else None
    sections = Sections(audit)
    words, groups = sections.words, [group_section(sections, name) for name in audit.groups]
    reasons = [audit.attributions, audit.reasons_of(wanted, len(wanted))] if sections.reasons else []
    blocked = wanted[(audit.people["status"] == "infeasible").to_numpy()[wanted]]
    explanations = audit.explanations | audit.explain(blocked) if sections.verdicts else {}
    listed = list_applicants(ApplicantPages(audit, reasons, explanations), wanted, sections.method)
    costs = audit.people["cost"].drop_nulls().to_numpy()
    context = {
        **vars(sections),
        "name": run_name(audit),
        "model": assumptions.model_kind(words),
        "headline": headline(sections.shares),
        "warnings": [warning for each in (audit, old) if each and (warning := tampering(each))],
        "findings": list(findings(sections, groups, comparison)),
        "comparison": comparison,
        "cost_meaning": assumptions.cost_meaning(words),
        "histogram": histogram(costs) if len(costs) else None,
        "groups": groups,
        "listed": listed,
        "statements": list(assumptions.statements(words)),
        "actions": list(assumptions.action_lines(words)),
        "rules": list(assumptions.rule_lines(words)),
        "effects": list(assumptions.effect_lines(words)),
        "provenance": list(provenance(audit)),
        "command": verify_command(audit),
        "headings": {status.value: heading for status, heading in HEADINGS.items()},
        "small": SMALL,
    }
    return write_page(target, "report.html", context, scripted=True)
