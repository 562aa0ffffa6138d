"""Running one solver in a process of its own, so that its memory is its own and a crash costs one row."""

import math
import sys
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import monotonic, perf_counter

from flipsets.applicants import Applicants
from flipsets.batch.execution.job import Job
from flipsets.certificates import certifier
from flipsets.compare.trials import Trial, Verdict, trial_of
from flipsets.errors import FlipsetsError
from flipsets.options import Options
from flipsets.problem import Problem
from flipsets.processes import START_SECONDS, Crash, Worker, pickled
from flipsets.solvers.isolated import close_workers
from flipsets.solving import best_reachable, solve_rows

#: The rows are solved once more, in one call, if one by one they took less than this.
BATCH_SECONDS = 10.0
#: A row's process is killed after twice its time limit (for the solver, then the prover) and this.
GRACE_SECONDS = 20.0


@dataclass
class Measured:
    """A solver's trials, in the order of the rows."""

    trials: list[Trial] = field(default_factory=list)
    batch_seconds: float | None = None
    peak_bytes: int | None = None


def measure(problem: Problem, denied: Applicants, options: Options, tick: Callable[[], None]) -> Measured:
    """Solve each row alone. After a crash or a hang, a new process goes on with the next row."""
    measured, job = Measured(), pickled(Job(problem, options))
    allowed = 2 * (options.time_limit or math.inf) + GRACE_SECONDS
    while (first := len(measured.trials)) < len(denied):
        with closing(Worker(quiet=True)) as worker:
            worker.load(job)
            began = perf_counter()
            try:
                worker.call(_warm_up, denied.take([first]), seconds=allowed + START_SECONDS)
                for row in range(first, len(denied)):
                    began = perf_counter()
                    measured.trials.append(worker.call(_trial, denied.take([row]), seconds=allowed))
                    tick()
                if first == 0 and sum(trial.seconds for trial in measured.trials) < BATCH_SECONDS:
                    measured.batch_seconds = worker.call(_time_batch, denied, seconds=allowed)
                measured.peak_bytes = worker.call(_peak_bytes)
            except Crash as crash:
                if len(measured.trials) < len(denied):
                    reason = f"the solver's process {crash}"
                    measured.trials.append(Trial(Verdict.FAILED, perf_counter() - began, reason))
                    tick()
            except FlipsetsError:
                raise
            except Exception as error:
                raise FlipsetsError(
                    f"the solver's process could not run: {type(error).__name__}: {error}"
                ) from error
    return measured


# The rest runs in the worker.


def _warm_up(job: Job, person: Applicants) -> None:
    """Import, start and prepare whatever a first row would be charged for."""
    brief = replace(job.options, items=1, time_limit=min(job.options.time_limit or 1.0, 1.0))
    solve_rows(job.problem, person, brief)
    best_reachable(job.problem, person, replace(brief, time_limit=0.01))
    certifier(job.problem).infeasible(person.row(0), deadline=monotonic() + 0.2)


def _trial(job: Job, person: Applicants) -> Trial:
    began = perf_counter()
    answers = solve_rows(job.problem, person, job.options)
    return trial_of(job.problem, answers, job.options, perf_counter() - began)


def _time_batch(job: Job, people: Applicants) -> float:
    began = perf_counter()
    solve_rows(job.problem, people, job.options)
    return perf_counter() - began


def _peak_bytes(job: Job) -> int | None:
    """The peak resident memory of this process or of one that it started, whichever is larger."""
    if sys.platform == "win32":
        return None
    import resource

    close_workers()
    own, children = (
        resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)
    )
    with suppress(OSError):  # on Linux, ru_maxrss starts from the size of the process that started this one
        own = int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0])
    return max(own, children) * (1 if sys.platform == "darwin" else 1024)
