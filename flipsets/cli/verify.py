"""flipsets verify"""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from flipsets.cli.terminal import say
from flipsets.report.text import plural

if TYPE_CHECKING:
    from flipsets.batch import Verification


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a run folder")
    parser.add_argument(
        "--workers", type=int, metavar="N", help="processes for a large run (default: all cores)"
    )


def run(arguments: Namespace) -> int:
    from flipsets.batch import verify
    from flipsets.processes import all_cores

    return announce(verify(arguments.folder, all_cores() if arguments.workers is None else arguments.workers))


def announce(found: "Verification") -> int:
    """Print the outcome, and return the exit status."""
    if found.failures:
        say(*found.failures, f"Not verified: {plural(len(found.failures), 'failure')}.")
        return 1
    actions, proofs = (plural(found.checked[kind], kind) for kind in ("action", "certificate"))
    say(f"Verified: {plural(found.checked['decision'], 'row')}, {actions} and {proofs}; the hashes match.")
    return 0
