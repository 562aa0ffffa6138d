"""The reviewer's report: one HTML file that works offline and prints."""

import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from flipsets.audit import Audit
from flipsets.audit.statistics import SMALL
from flipsets.batch import Run
from flipsets.report import assumptions
from flipsets.report.charts import histogram
from flipsets.report.dossiers import Dossiers
from flipsets.report.files import Location, audit_of, destination, write_page
from flipsets.report.findings import findings, headline
from flipsets.report.groups import group_section
from flipsets.report.listing import list_applicants
from flipsets.report.sections import Sections, changes_since
from flipsets.report.text import listing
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
    comparison = changes_since(audit.compare(old), _name(old) or "the earlier run") if old else None
    sections = Sections(audit)
    words, groups = sections.words, [group_section(sections, name) for name in audit.groups]
    reasons = [audit.attributions, audit.reasons_of(wanted, len(wanted))] if sections.reasons else []
    blocked = wanted[(audit.people["status"] == "infeasible").to_numpy()[wanted]]
    explanations = audit.explanations | audit.explain(blocked) if sections.verdicts else {}
    listed = list_applicants(Dossiers(audit, reasons, explanations), wanted, sections.method)
    costs = audit.people["cost"].drop_nulls().to_numpy()
    context = {
        **vars(sections),
        "name": _name(audit),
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


def _name(audit: Audit) -> str:
    """The folder's own name: the rest of its path is nobody else's business."""
    return audit.evidence.folder.resolve().name if audit.evidence.folder else ""


def verify_command(audit: Audit) -> str:
    name = _name(audit) or "RUN_FOLDER"
    return f"flipsets verify {shlex.quote(f'./{name}' if name.startswith('-') else name)}"


def tampering(audit: Audit) -> str:
    """A warning if the run's files are no longer those that were written."""
    run = audit.evidence.run
    if changed := run.changed_files() if isinstance(run, Run) else []:
        return (
            f"{listing(changed)} changed after the run finished. "
            f"Trust nothing here until `{verify_command(audit)}` passes."
        )
    return ""


def provenance(audit: Audit) -> Iterator[tuple[str, list[tuple[str, str]]]]:
    """What identifies the run, by topic."""
    topics = {
        "options": "Options",
        "versions": "Versions",
        "inputs": "Inputs, SHA-256",
        "files": "Files, SHA-256",
    }
    for key, topic in topics.items():
        entries = audit.evidence.run.manifest.get(key, {})
        if given := [(name, value) for name, value in entries.items() if value]:
            yield (
                topic,
                [(name, ", ".join(map(str, v)) if isinstance(v, list) else str(v)) for name, v in given],
            )
