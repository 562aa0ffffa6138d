"""Runs a solver in a worker process, so that a hang or a crash costs one solve and not the program.

Workers are reused, and each serves one thread at a time. That also makes PuLP and Pyomo, which keep
global state and redirect the standard streams, safe to use from threads.
"""

import atexit
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import dataclass
from queue import SimpleQueue
from typing import IO, Any

from flipsets.solvers.milp import Milp
from flipsets.solvers.protocol import NO_LIMITS, Limits, Outcome, Solver, Stop, failure

START_SECONDS = 120.0  # to start Python and import the solver
GRACE_SECONDS = 5.0  # past the time limit, to write the model and read the solution


def patience(limits: Limits) -> float:
    """The seconds after which a solve counts as hung."""
    return min(1.1 * limits.allowed_seconds + GRACE_SECONDS, threading.TIMEOUT_MAX)


@dataclass(frozen=True)
class IsolatedSolver:
    """`backend` must be importable by a new Python process. It is killed if it overruns its time limit."""

    backend: Solver

    @property
    def name(self) -> str:
        return self.backend.name

    def solve(self, milp: Milp, limits: Limits = NO_LIMITS) -> Outcome:
        request = pickle.dumps((self.backend, milp, limits))
        worker = _idle_worker()
        with tempfile.TemporaryDirectory(prefix="flipsets-", ignore_cleanup_errors=True) as folder:
            try:
                _send(worker.requests, (folder, request))
                worker.receive(START_SECONDS)
                outcome: Outcome = worker.receive(patience(limits))
            except (EOFError, OSError, pickle.UnpicklingError):
                code = worker.close()
                if worker.overran:
                    return Outcome(Stop.TIME_LIMIT, raw_status="killed for overrunning the time limit")
                return Outcome(Stop.FAILED, raw_status=f"the solver's process died with exit status {code}")
            except BaseException:
                worker.close()
                raise
        _idle.append(worker)
        return outcome


class _Worker:
    def __init__(self) -> None:
        self.overran = False
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env={
                **os.environ,
                "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
                "OPENBLAS_NUM_THREADS": "1",
            },
            start_new_session=True,  # a group of its own, so that the solver's executable dies with it
        )
        assert self.process.stdin and self.process.stdout
        self.requests, self.replies = self.process.stdin, self.process.stdout

    def receive(self, seconds: float) -> Any:
        timer = threading.Timer(seconds, self._expire)
        timer.daemon = True
        timer.start()
        try:
            return pickle.load(self.replies)
        finally:
            timer.cancel()

    def close(self) -> int:
        _kill_group(self.process.pid)
        with suppress(OSError):
            self.requests.close()
        self.replies.close()
        return self.process.wait()

    def _expire(self) -> None:
        self.overran = True
        _kill_group(self.process.pid)


_idle: list[_Worker] = []
if sys.platform != "win32":
    os.register_at_fork(after_in_child=_idle.clear)  # the parent goes on using those pipes


def _idle_worker() -> _Worker:
    with suppress(IndexError):
        while (worker := _idle.pop()).overran or worker.process.poll() is not None:
            worker.close()
        return worker
    return _Worker()


@atexit.register
def close_workers() -> None:
    """End the idle workers. Their CPU time then counts in `os.times()` as that of children."""
    with suppress(IndexError):
        while True:
            _idle.pop().close()


def _kill_group(pid: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def serve() -> None:
    """The worker's loop. Each request gets two replies: one when it is loaded, then the outcome."""
    requests, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    for stream in (0, 1):
        os.dup2(os.open(os.devnull, os.O_RDWR), stream)
    queue: SimpleQueue[tuple[str, bytes]] = SimpleQueue()
    threading.Thread(target=_listen, args=(requests, queue), daemon=True).start()
    while True:
        tempfile.tempdir, request = queue.get()
        try:
            try:
                backend, milp, limits = pickle.loads(request)
            finally:
                _send(replies, None)
            outcome = backend.solve(milp, limits)
        except Exception as error:
            outcome = failure(error)
        _send(replies, outcome)


def _listen(requests: IO[bytes], queue: SimpleQueue[tuple[str, bytes]]) -> None:
    """Pass requests on, and leave nothing behind when the parent dies, even in the middle of a solve."""
    folder = ""
    try:
        while True:
            folder, request = pickle.load(requests)
            queue.put((folder, request))
    finally:
        shutil.rmtree(folder, ignore_errors=True)
        _kill_group(os.getpid())
