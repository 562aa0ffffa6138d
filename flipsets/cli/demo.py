"""flipsets demo"""

import math
from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING

from flipsets.cli.terminal import command, say

if TYPE_CHECKING:
    from flipsets.batch import Run
    from flipsets.results import Result

ITEMS = 3
COMPARED = {"recourse": 4, "infeasible": 2}


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--out", metavar="DIR", default="flipsets-demo", help="default: flipsets-demo")


def run(arguments: Namespace) -> int:
    from flipsets import demo
    from flipsets.batch import solve_to_folder, verify
    from flipsets.cli.solve import summary
    from flipsets.cli.verify import announce
    from flipsets.problem import Problem
    from flipsets.report import write_report

    folder = Path(arguments.out)
    say(
        "Auditing a logistic credit model on the 1,000 applicants of Statlog (German Credit Data),",
        "by Hans Hofmann, from the UCI Machine Learning Repository (CC BY 4.0).",
    )
    _heading("1. Every applicant is solved")
    problem = Problem.from_file(demo.PROBLEM)
    saved = solve_to_folder(problem, demo.DATA, folder, items=ITEMS, groups=demo.GROUPS, progress=None)
    demo.copy_to(folder)
    say(*summary(saved.counts))
    results = saved.results
    for title, chosen in (
        ("2. A flipset: the cheapest ways to be approved, for applicant", results["items"] == ITEMS),
        ("3. A certificate: no allowed action is approved, for applicant", results["status"] == "infeasible"),
    ):
        _heading(f"{title} {(id := results['id'].filter(chosen)[0])}")
        print(saved.result(id))
    _heading("4. Three engines solve the same applicants")
    agreed = _compare(saved)
    _heading("5. The exact checker goes over the run, with no solver")
    status = announce(verify(folder))
    _heading("6. The report")
    say(f"Open {write_report(folder).resolve()}", "", "To go on, edit the problem file and solve again:")
    problem_file, data = folder / demo.PROBLEM.name, folder.resolve() / demo.DATA.name
    say(f"  {command('solve', problem_file.resolve(), str(data), '--out', 'my-run')}")
    return status or int(not agreed)


def _heading(text: str) -> None:
    say("", text, "-" * len(text))


def _compare(saved: "Run") -> bool:
    """Print each engine's costs for a few denied applicants, and say whether they are the same."""
    results = saved.results
    ids = [
        id for status, n in COMPARED.items() for id in results["id"].filter(results["status"] == status)[:n]
    ]
    people, answers = [saved.result(id).applicant for id in ids], {}
    say(f"  {'cheapest cost for':<18}{''.join(f'{id:>12}' for id in ids)}")
    for solver in ("search", "highs", "cbc"):
        answers[solver] = list(saved.problem.solve_many(people, solver=solver))
        cells = (result.status if result.cost is None else f"{result.cost:.6f}" for result in answers[solver])
        say(f"  {solver:<18}{''.join(f'{cell:>12}' for cell in cells)}")
    agreed = all(
        _same(first, other) for first, *others in zip(*answers.values(), strict=True) for other in others
    )
    say("The search, HiGHS and CBC agree." if agreed else "The search, HiGHS and CBC DO NOT agree.")
    return agreed


def _same(first: "Result", second: "Result") -> bool:
    return first.status is second.status and math.isclose(first.cost or 0, second.cost or 0)
