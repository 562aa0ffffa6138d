"""Writing to the terminal. Users' text cannot move the cursor or run as part of a suggested command."""

import os
import shlex
import sys


def _line(text: str) -> str:
    from flipsets.report.display import visible

    return visible(text)


def say(*lines: str) -> None:
    for line in lines:
        print(_line(line))


def note(line: str) -> None:
    print(_line(line), file=sys.stderr, flush=True)


def command(name: str, path: str | os.PathLike[str], *words: str) -> str:
    """A command that can be pasted into a shell."""
    place = os.fspath(path)
    return shlex.join(["flipsets", name, f"./{place}" if place.startswith("-") else place, *words])


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
