"""flipsets explain"""

from argparse import ArgumentParser, Namespace

from flipsets.cli.arguments import add_inputs, add_row, chosen_row


def add_arguments(parser: ArgumentParser) -> None:
    add_inputs(parser)
    add_row(parser)


def run(arguments: Namespace) -> int:
    from flipsets.problem import Problem
    from flipsets.results import Status

    problem = Problem.from_file(arguments.problem)
    result = problem.solve(chosen_row(arguments, problem).row(0))
    print(result)
    if result.status is Status.INFEASIBLE:
        print(f"\n{result.explain()}")
    return int(result.status is Status.INVALID)
