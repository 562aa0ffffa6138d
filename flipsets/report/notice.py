"""A notice for one denied applicant. It holds nobody else's data, and neither the score nor the cut-off."""

from pathlib import Path
from typing import Any
from urllib.parse import quote

from flipsets.errors import DataError
from flipsets.report.applicant_pages import ApplicantPages
from flipsets.report.files import Location, audit_of, destination, write_page
from flipsets.report.text import listing


def write_notice(run: Any, id: str | int, path: Location | None = None) -> Path:
    """Write the principal reasons and the flipset of one id of a run folder, a batch or an `Audit`."""
    audit = audit_of(run)
    rows = audit.rows_of([id])
    person = audit.people[rows].row(0, named=True)
    if person["status"] in ("approved", "invalid"):
        raise DataError(f"the row with id {str(id)!r} is {person['status']}; a notice is for a denial")
    target = destination(audit, path, f"notice-{quote(str(id), safe='')}.html")
    fails = audit.problem.decision.condition in person["failed"]
    pages = ApplicantPages(audit, [audit.reasons_of(rows)] if fails and audit.method else [], {})
    context = {
        "id": person["id"],
        "status": person["status"],
        "page": pages.of(rows)[0],
        "frozen": listing([pages.words.label(name) for name in person["frozen"]]),
        "several_frozen": len(person["frozen"]) > 1,
    }
    return write_page(target, "notice.html", context, scripted=False)
