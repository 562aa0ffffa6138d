"""flipsets init"""

import tomllib
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import Any

from flipsets.cli.arguments import add_data, reading
from flipsets.cli.terminal import command, say
from flipsets.errors import FlipsetsError


def add_arguments(parser: ArgumentParser) -> None:
    add_data(parser)
    add = parser.add_argument
    add("--model", metavar="FILE", required=True, help="the model file")
    add("--model-option", metavar="KEY=VALUE", action="append", default=[], help="a further key of [model]")
    add("--approve", metavar="CONDITION", help='who is approved, such as "probability < 0.2"')
    add("--out", metavar="FILE", help="where to write the problem file (default: print it)")


def run(arguments: Namespace) -> int:
    from flipsets.cli.draft import draft_problem
    from flipsets.tables import Reading

    out = arguments.out and Path(arguments.out)
    if out and out.exists():
        raise FlipsetsError(f"{out}: the file exists; choose another name")
    text = draft_problem(
        Path(arguments.data),
        Reading(**reading(arguments)),
        {"file": arguments.model, **dict(map(_option, arguments.model_option))},
        arguments.approve,
        out.parent if out else Path(),
    )
    if not out:
        print(text, end="")
        return 0
    with out.open("x", encoding="utf-8") as file:
        file.write(text)
    todo = "mark what applicants can change" if arguments.approve else "set approve, and mark what can change"
    given = [f"--{key}={value}" for key, value in reading(arguments).items() if value not in (None, "utf-8")]
    say(
        f"Wrote {out}. In it, {todo}. Then:",
        f"  {command('solve', out, arguments.data, *given, '--out', 'run')}",
    )
    return 0


def _option(text: str) -> tuple[str, Any]:
    """The value is TOML, or else plain text."""
    key, equals, value = text.partition("=")
    if not equals:
        raise FlipsetsError(f"--model-option: expected KEY=VALUE, got {text!r}")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError:
        return key.strip(), value
