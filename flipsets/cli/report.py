"""flipsets report"""

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from flipsets.cli.terminal import note, say
from flipsets.errors import FlipsetsError

if TYPE_CHECKING:
    from flipsets.audit import Audit

#: The options that each kind of output takes.
_TAKES = {
    "report": ("out", "against", "applicant", "sample", "reasons"),
    "workbook": ("out", "against", "sample", "reasons"),
    "notice": ("out", "reasons"),
    "plot": ("out",),
    "show": ("style",),
}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a run folder")
    parser.add_argument("--out", metavar="FILE", help="where to write (default: in the run folder)")
    parser.add_argument("--against", metavar="OLD_DIR", help="compare with an earlier run of the same people")
    parser.add_argument(
        "--applicant",
        metavar="ID",
        action="append",
        help="give this applicant a full page, however large the run",
    )
    parser.add_argument(
        "--sample", metavar="N", type=int, help="how many applicants the slower analyses take"
    )
    parser.add_argument(
        "--reasons",
        metavar="METHOD",
        help="for principal reasons: auto (default), near_cutoff, all, codes or shap",
    )
    instead = parser.add_argument_group("instead of the report").add_mutually_exclusive_group()
    instead.add_argument("--workbook", action="store_const", const=True, help="write an Excel workbook")
    instead.add_argument("--notice", metavar="ID", help="write the notice for one applicant")
    instead.add_argument(
        "--plot", metavar=("ID", "X", "Y"), nargs=3, help="draw one applicant over two features"
    )
    instead.add_argument("--show", metavar="ID", help="print one applicant's result")
    parser.add_argument(
        "--style", choices=("text", "markdown", "latex", "html"), help="for --show (default: text)"
    )


def run(arguments: Namespace) -> int:
    given = {name for name, value in vars(arguments).items() if value is not None}
    kind = next((kind for kind in _TAKES if kind in given), "report")
    for option in sorted(given.intersection(sum(_TAKES.values(), ())) - set(_TAKES[kind])):
        raise FlipsetsError(
            f"--{option} does not apply to {'the ' if kind == 'report' else '--'}{kind}; leave it out"
        )

    from flipsets.audit import Audit
    from flipsets.report.display import render
    from flipsets.report.provenance import tampering

    audit = Audit(arguments.folder, sample=arguments.sample, reasons=arguments.reasons or "auto")
    if warning := tampering(audit):
        note(f"flipsets: warning: {warning}")
    if kind == "show":
        print(render(audit.evidence.run.result(arguments.show), arguments.style or "text").rstrip())
    else:
        say(f"Wrote {_write(kind, audit, arguments).resolve()}")
    if kind in ("report", "workbook") and audit.method:
        try:
            _ = audit.attributions
        except FlipsetsError as error:
            note(f"flipsets: warning: the {kind} has no principal reasons: {error}")
    return 0


def _write(kind: str, audit: "Audit", arguments: Namespace) -> Path:
    from flipsets import report

    if kind == "notice":
        return report.write_notice(audit, arguments.notice, arguments.out)
    if kind == "workbook":
        return report.write_workbook(audit, arguments.out, against=arguments.against)
    if kind == "plot":
        id, x, y = arguments.plot
        return report.write_plot(audit, id, x, y, arguments.out)
    return report.write_report(
        audit, arguments.out, against=arguments.against, applicants=arguments.applicant or ()
    )
