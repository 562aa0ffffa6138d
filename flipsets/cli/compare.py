"""flipsets compare"""

from argparse import ArgumentParser, Namespace

from flipsets.cli.arguments import add_inputs, add_solving, reading, stated_problem, warn_of_draft
from flipsets.cli.terminal import say


def add_arguments(parser: ArgumentParser) -> None:
    add_inputs(parser)
    add = parser.add_argument
    add(
        "--solvers",
        default="search,highs,cbc",
        help="such as 'search,highs[presolve=off],pyomo:cbc' (default: search,highs,cbc)",
    )
    add("--rows", type=int, default=100, metavar="N", help="use the first N denied rows (default: 100)")
    add("--out", metavar="DIR", help="write the table, the raw results and a performance profile")
    add("--id", metavar="COLUMN", help="the column of ids (default: row numbers from 1)")
    add_solving(solving := parser.add_argument_group("solving"), items=1)
    add = solving.add_argument
    add("--time-limit", type=float, default=10.0, metavar="SECONDS_PER_ROW", help="(default: 10)")


def run(arguments: Namespace) -> int:
    from collections import Counter

    from rich.console import Console
    from rich.text import Text

    from flipsets.compare import compare
    from flipsets.compare.comparison import FILES, check_folder
    from flipsets.report.text import listing, plural, visible

    problem, done = stated_problem(arguments), Counter[str]()
    if arguments.out is not None:
        check_folder(arguments.out)
    same = ("rows", "id", "items", "cuts", "effort", "time_limit", "prove")
    options = {key: getattr(arguments, key) for key in same} | reading(arguments)
    with Console(stderr=True).status("starting") as status:

        def progress(solver: str) -> None:
            done[solver] += 1
            status.update(Text(f"{visible(solver)}: {plural(done[solver], 'row')}"))

        comparison = compare(problem, arguments.data, arguments.solvers, progress=progress, **options)
    print(comparison)
    if arguments.out is not None:
        comparison.save(arguments.out)
        say("", f"Wrote {listing(FILES)} in {arguments.out}")
    warn_of_draft(arguments, problem)
    return int(any(summary.wrong for summary in comparison.summaries.values()))
