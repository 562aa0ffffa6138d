"""Solving one task's rows, so that a row on which solving breaks down costs only itself."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from flipsets import solving
from flipsets.answers import Answers
from flipsets.applicants import Applicants
from flipsets.batch.execution.answers import join, take_applicants, unanswered
from flipsets.errors import FlipsetsError
from flipsets.options import Options
from flipsets.problem import Problem

#: Failing rows are split so many ways. Each level may cost the start of a process, so halves would be slow.
_PARTS = 16


class Timed(NamedTuple):
    answers: Answers
    seconds: float


Solve = Callable[[Applicants], Timed]


@dataclass(frozen=True)
class Job:
    """What every task of a batch shares. It goes to each worker once."""

    problem: Problem
    options: Options

    def solve(self, applicants: Applicants) -> Timed:
        """An error that is no refusal is traced to its rows."""
        began = time.perf_counter()
        try:
            answers = solving.solve_rows(self.problem, applicants, self.options)
            return Timed(answers, time.perf_counter() - began)
        except (FlipsetsError, MemoryError, ImportError):
            raise
        except Exception as error:
            cause = " ".join(f"{type(error).__name__}: {error}".split())
        return self.trace_failure(applicants, self.solve, cause)

    def trace_failure(self, applicants: Applicants, solve: Solve, cause: str) -> Timed:
        """Solve in parts the rows that failed together. One that failed alone is `none_found`."""
        if len(applicants) <= 1:
            return Timed(unanswered(applicants, self.problem, f"solving failed: {cause}"), 0.0)
        split = np.array_split(np.arange(len(applicants)), min(_PARTS, len(applicants)))
        parts = [solve(take_applicants(applicants, rows)) for rows in split]
        return Timed(join([part.answers for part in parts]), sum(part.seconds for part in parts))
