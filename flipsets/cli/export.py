"""flipsets export"""

from argparse import ArgumentParser, Namespace

from flipsets.cli.arguments import add_inputs, add_row, chosen_row, stated_problem
from flipsets.cli.terminal import say
from flipsets.errors import DataError
from flipsets.report.text import plural


def add_arguments(parser: ArgumentParser) -> None:
    add_inputs(parser)
    add_row(parser)
    parser.add_argument("--out", metavar="FILE", required=True, help="ends in .mps or .lp")


def run(arguments: Namespace) -> int:
    from flipsets.formulation import formulate
    from flipsets.solvers import write_milp
    from flipsets.solving.triage import triage

    problem = stated_problem(arguments)
    today = triage(problem, chosen_row(arguments, problem))
    if today.faults:
        raise DataError(f"--row {arguments.row}: {today.faults[0]}")
    milp = formulate(problem, today.applicants, 0)
    write_milp(milp, arguments.out)
    say(f"Wrote {arguments.out}: {plural(milp.n_columns, 'variable')}, {plural(milp.n_rows, 'constraint')}")
    return 0
