"""Writing to the terminal. Users' text cannot move the cursor or run as part of a suggested command."""

import os
import shlex
import sys

from flipsets.report.text import visible


def say(*lines: str) -> None:
    for line in lines:
        print(visible(line))


def note(line: str) -> None:
    print(visible(line), file=sys.stderr, flush=True)


def command(name: str, path: str | os.PathLike[str], *words: str) -> str:
    """A command that can be pasted into a shell."""
    place = os.fspath(path)
    return shlex.join(["flipsets", name, f"./{place}" if place.startswith("-") else place, *words])
