"""flipsets explain"""

from argparse import ArgumentParser, Namespace

from flipsets.cli.arguments import add_inputs, add_row, chosen_row, stated_problem, warn_of_draft


def add_arguments(parser: ArgumentParser) -> None:
    add_inputs(parser)
    add_row(parser)


def run(arguments: Namespace) -> int:
    from flipsets.results import Status

    problem = stated_problem(arguments)
    result = problem.solve(chosen_row(arguments, problem).row(0))
    print(result)
    if result.status is Status.INFEASIBLE:
        print(f"\n{result.explain()}")
    warn_of_draft(arguments, problem)
    return int(result.status is Status.INVALID)
