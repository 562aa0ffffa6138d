"""The command line. Only the chosen command's module is imported, so that `--help` answers at once."""

import argparse
import atexit
import gc
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import flipsets
from flipsets.cli.supervisor import supervise
from flipsets.cli.terminal import note
from flipsets.errors import FlipsetsError, suggest

#: Each is the module flipsets.cli.NAME, with `add_arguments(parser)` and `run(arguments) -> exit status`.
COMMANDS = {
    "demo": "audit a real credit data set, from the problem file to the report",
    "init": "draft a problem file from the data and the model",
    "solve": "find each applicant's flipset, or prove that there is none",
    "verify": "re-check every action and certificate of a run, with no solver",
    "report": "write the report of a run",
    "explain": "say what blocks one applicant, and what would help",
    "compare": "time the solvers on one problem, and check that they agree",
    "export": "write one applicant's mixed-integer program as MPS or LP",
    "schema": "print the JSON Schema of the problem file",
}
REFUSED, INTERRUPTED, BROKEN_PIPE = 2, 130, 141


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise FlipsetsError(f"{message}; see {self.prog} --help")


def _parse(words: list[str]) -> argparse.Namespace:
    parser = _Parser(prog="flipsets", description=flipsets.__doc__, allow_abbrev=False)
    parser.epilog = "Exit status: 0 done, 1 some rows are invalid or a check failed, 2 refused."
    parser.add_argument("--version", action="version", version=f"flipsets {flipsets.__version__}")
    commands = parser.add_subparsers(title="commands", dest="command", metavar="COMMAND", required=True)
    if not words[0].startswith("-") and words[0] not in COMMANDS:
        raise FlipsetsError(f"unknown command {words[0]!r}; {suggest(words[0], COMMANDS)}")
    for name, summary in COMMANDS.items():
        description = f"{summary[0].upper()}{summary[1:]}."
        command = commands.add_parser(name, help=summary, description=description, allow_abbrev=False)
        if name == words[0]:
            module = import_module(f"flipsets.cli.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(words)


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command and return its exit status."""
    if argv is None:  # this process is ours
        # Garbage collection during imports and at exit would be a third of a short command's time.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments = _parse(list(sys.argv[1:] if argv is None else argv) or ["--help"])
        if argv is None and arguments.command == "solve" and arguments.out is not None:
            supervise()
        status: int = arguments.run(arguments)
        sys.stdout.flush()
        return status
    except FlipsetsError as error:
        note(f"flipsets: {error}")
        return REFUSED
    except BrokenPipeError:
        status = BROKEN_PIPE
    except OSError as error:
        note(f"flipsets: {f'{error.filename}: ' if error.filename else ''}{error.strerror or error}")
        return REFUSED
    except MemoryError:
        note("flipsets: out of memory; try fewer --workers or --items")
        return REFUSED
    except KeyboardInterrupt as stop:
        note(" ".join(["flipsets: interrupted.", *getattr(stop, "__notes__", ())]))
        status = INTERRUPTED
    if argv is None:
        os._exit(status)  # a normal exit would wait for threads that are still inside a solver
    return status
