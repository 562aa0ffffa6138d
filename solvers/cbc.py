"""CBC, from the cbcbox package, through PuLP."""

import re
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import chdir
from dataclasses import dataclass, field, replace
from functools import cache
from math import inf
from pathlib import Path
from typing import Any

import cbcbox
import numpy as np

from flipsets.errors import FlipsetsError, suggest
from flipsets.solvers.milp import Milp
from flipsets.solvers.protocol import NO_LIMITS, SENSES, Limits, Option, Outcome, Stop, with_limits

DEFAULTS: dict[str, Option] = {
    "ratioGap": 0,
    "allowableGap": 0,
    "increment": 1e-9,
    "integerTolerance": 1e-9,
    "primalTolerance": 1e-9,
    "preprocess": "off",  # it has returned points that break the rows of models with narrow pieces
    "timeMode": "elapsed",
    "precisionOutput": "%.17g",
}

# The first pattern that is in the log gives the verdict. PuLP 3 reports a stop at a limit as optimal.
_VERDICTS = {
    r"[Ss]topped on time( limit)?": Stop.TIME_LIMIT,
    r"Stopped on (node|solution|iteration)s?( limit)?": Stop.WORK_LIMIT,
    r"Optimal solution found.*": Stop.OPTIMAL,
    r"(Problem (is|proven)|Linear relaxation|Pre-processing says) infeasible": Stop.INFEASIBLE,
    r"(Problem (is|proven)|Linear relaxation) unbounded": Stop.UNBOUNDED,
    r"^Optimal(?= - objective)": Stop.OPTIMAL,  # this and the next two: models with no integer column
    r"^Primal infeasible": Stop.INFEASIBLE,
    r"^Dual infeasible": Stop.UNBOUNDED,
}


@dataclass(frozen=True)
class CbcSolver:
    """`options` are CBC's own, and override the defaults. It changes directory: run it isolated."""

    options: Mapping[str, Option] = field(default_factory=dict)
    name = "cbc"

    def __post_init__(self) -> None:
        check_options(self.options)

    def solve(self, milp: Milp, limits: Limits = NO_LIMITS) -> Outcome:
        import pulp

        problem, columns = _problem(widened(milp))
        if limits.start is not None:
            for column, value in zip(columns, limits.start.tolist(), strict=True):
                column.setInitialValue(value)
        command = pulp.COIN_CMD(
            path=executable(),
            msg=False,
            logPath="cbc.log",
            warmStart=limits.start is not None,
            keepFiles=True,  # names the files relative to the directory: PuLP splits paths at spaces
            options=[f"{key} {value}" for key, value in all_options(self.options, limits).items()],
        )
        with tempfile.TemporaryDirectory() as folder, chdir(folder):
            problem.solve(command)
            outcome = read_log(Path("cbc.log").read_text(errors="replace"), limits)
        return replace(outcome, values=np.array([column.varValue for column in columns], np.float64))


@cache
def executable() -> str:
    return str(cbcbox.cbc_bin_path())


def all_options(options: Mapping[str, Option], limits: Limits) -> dict[str, Option]:
    """The defaults, the user's options and the limits, as CBC's parameters."""
    imposed = {"seconds": limits.allowed_seconds, "maxNodes": limits.nodes, "cutoff": limits.cutoff}
    return with_limits({**DEFAULTS, **options}, imposed)


def widened(milp: Milp) -> Milp:
    """The model with a little room in each inequality that has a fractional coefficient on an integer.

    CBC tightens the bounds of integer columns with almost no tolerance, and so loses solutions that lie
    exactly on such a row: it reports a dearer optimum, or infeasibility.
    """
    fractional = milp.integer[milp.indices] & (milp.coefficients % 1 != 0)
    room = np.zeros(milp.n_rows)
    room[milp.entry_rows[fractional]] = 1e-8
    return milp.widened(room)


def read_log(log: str, limits: Limits) -> Outcome:
    """The outcome, without the values, from what CBC printed."""
    for pattern, stop in _VERDICTS.items():
        if verdict := re.search(pattern, log, re.MULTILINE):
            nodes = re.search(r"Enumerated nodes: +(\d+)", log)
            printed = re.search(r"Lower bound: +(\S+)", log)
            gap = re.search(r"Gap: +(\S+)", log)
            closed = stop is Stop.OPTIMAL and gap and float(gap[1]) < 1e-9
            unstarted = stop is Stop.TIME_LIMIT and not (nodes and int(nodes[1]))  # it prints the incumbent
            bound = float(printed[1]) if printed and not closed and not unstarted else -inf
            bound -= 1e-5 * abs(bound)  # it is rounded to six digits
            return Outcome(stop, bound=bound, nodes=int(nodes[1]) if nodes else 0, raw_status=verdict[0])
    # When the clock runs out inside its first linear program, CBC ends normally and gives no verdict.
    ran_out = limits.allowed_seconds < 1 and "Total time" in log
    return Outcome(Stop.TIME_LIMIT if ran_out else Stop.FAILED, raw_status=" ".join(log.split())[-200:])


def check_options(options: Mapping[str, Option]) -> None:
    """Ask CBC itself, which during a solve would skip a bad value or stop without a word."""
    for key, value in options.items():
        if key not in _parameters():
            raise FlipsetsError(f"solver cbc: unknown option {key!r}; {suggest(key, _parameters())}")
        if not re.fullmatch(r"[\w.%+-]+", str(value)) or re.search(
            r"(?i)illegal|valid|unrecognized|possible options|error|unable", _ask(f"-{key}", str(value))
        ):
            raise FlipsetsError(f"solver cbc: {key} cannot be {value!r}; see the CBC list of parameters")


@cache
def _parameters() -> list[str]:
    sections = re.findall(r"\*\*\* (?:Integer|Double|Keyword) parameters: \*\*\*([^*#:]*)\n", _ask("-?"))
    return re.sub(r"[()]", "", " ".join(sections)).split()


def _ask(*arguments: str) -> str:
    command = [executable(), *arguments, "-quit"]
    answer = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=60)
    return answer.stdout.partition("(default strategy")[2]


def _problem(milp: Milp) -> tuple[Any, list[Any]]:
    import pulp

    problem = pulp.LpProblem("milp")
    columns = [
        problem.add_variable(
            f"x{index:07}",
            lower if lower > -inf else None,
            upper if upper < inf else None,
            pulp.LpInteger if integer else pulp.LpContinuous,
        )
        for index, (lower, upper, integer) in enumerate(
            zip(milp.lower.tolist(), milp.upper.tolist(), milp.integer.tolist(), strict=True)
        )
    ]
    # PuLP 4 builds expressions from pairs through a class method.
    expression = getattr(pulp.LpAffineExpression, "from_list", pulp.LpAffineExpression)
    problem += expression(list(zip(columns, milp.cost.tolist(), strict=True)))
    for _, terms, sense, side in milp.constraints():
        if terms:
            problem += SENSES[sense](expression([(columns[j], value) for j, value in terms]), side)
    return problem, columns
