"""Arguments that several commands share."""

from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING, Any

from flipsets.cli.terminal import note
from flipsets.errors import DataError, FlipsetsError

if TYPE_CHECKING:
    from argparse import _ArgumentGroup

    from flipsets.applicants import Applicants
    from flipsets.problem import Problem


def add_inputs(parser: ArgumentParser) -> None:
    parser.add_argument("problem", metavar="PROBLEM", help="the problem file (TOML)")
    add_data(parser)


def add_data(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="the applicants: CSV, TSV, Parquet, Excel or JSON Lines")
    group = parser.add_argument_group("reading DATA")
    group.add_argument("--encoding", default="utf-8", help="such as cp1252 or utf-16 (default: utf-8)")
    group.add_argument("--delimiter", metavar="CHARACTER", help="or tab (default: told from the header)")
    group.add_argument("--decimal", metavar="point|comma", help="the decimal mark, where 1,234 is ambiguous")
    group.add_argument("--sheet", metavar="NAME", help="the sheet of a workbook, where several fit")


def reading(arguments: Namespace) -> dict[str, Any]:
    """The options of `flipsets.tables.Reading`."""
    return {key: getattr(arguments, key) for key in ("encoding", "delimiter", "decimal", "sheet")}


def add_solving(group: "_ArgumentGroup", items: int) -> None:
    """The options of `flipsets.Options` that `solve` and `compare` share. `items` is that option's default."""
    add = group.add_argument
    add(
        "--items", type=int, default=items, metavar="N", help=f"the most items per flipset (default: {items})"
    )
    add("--cuts", default="minimal", help="how items differ: minimal (default), subsets, disjoint or actions")
    add("--effort", type=float, default=1.0, metavar="FACTOR", help="multiplies the limit on work per row")
    add("--prove", action="store_true", help="add certificates that items are cheapest and flipsets complete")


def stated_problem(arguments: Namespace) -> "Problem":
    from flipsets.problem import Problem

    if arguments.data.endswith(".toml") and not arguments.problem.endswith(".toml"):
        raise FlipsetsError(f"{arguments.data}: the problem file comes first, and then the data")
    return Problem.from_file(arguments.problem)


def warn_of_draft(arguments: Namespace, problem: "Problem") -> None:
    """Call it after the answers, so that a refusal stays one line."""
    if not problem.actions.actionable:
        note(
            f"flipsets: warning: nothing in {arguments.problem} is actionable, so nobody can have recourse; "
            "give a feature a type and actionable = true"
        )


def add_row(parser: ArgumentParser) -> None:
    parser.add_argument("--row", metavar="ID", required=True, help="a value of --id, or a row number from 1")
    parser.add_argument("--id", metavar="COLUMN", help="the column that holds the ids")


def chosen_row(arguments: Namespace, problem: "Problem") -> "Applicants":
    """The one applicant that `--row` names."""
    from flipsets.tables import Reading
    from flipsets.tables.source import Source

    column, wanted = arguments.id, arguments.row
    source = Source(
        arguments.data, problem.columns, [column] if column else [], Reading(**reading(arguments))
    )
    found = []
    for block in source.blocks():
        numbered = [int(wanted) - 1 - block.start] if wanted.isdecimal() else []
        for row in (block.labels[column] == wanted).arg_true() if column else numbered:
            if 0 <= row < len(block.applicants):
                if fault := block.applicants.faults.get(row):
                    raise DataError(f"--row {wanted}: {fault}")
                found.append(block.applicants.take([row]))
        if found and not column:
            break
    if len(found) != 1:
        hint = f"in column {column!r}" if column else "(rows count from 1; name an id column with --id)"
        raise DataError(f"--row: {'several rows have' if found else 'no row has'} the id {wanted!r} {hint}")
    return found[0]
