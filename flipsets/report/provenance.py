"""Which run a document speaks of, and whether its files are still those that were written."""

import shlex
from collections.abc import Iterator

from flipsets.audit import Audit
from flipsets.batch import Run
from flipsets.report.text import listing


def run_name(audit: Audit) -> str:
    """The folder's own name: the rest of its path is nobody else's business."""
    return audit.evidence.folder.resolve().name if audit.evidence.folder else ""


def verify_command(audit: Audit) -> str:
    name = run_name(audit) or "RUN_FOLDER"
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
