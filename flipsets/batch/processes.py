"""Local worker processes: for work that holds the GIL, and for work whose crash must not end the program.

A process pool of `concurrent.futures` breaks as a whole when one worker dies. Here each call has a process to
itself, so a crash is known to be that call's. A script that uses these processes needs no main guard.
"""

import gc
import os
import pickle
import signal
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

import cloudpickle

from flipsets.errors import ProblemError

T = TypeVar("T")

#: Processes are worth starting only for work that has already taken this long.
WORTHWHILE_SECONDS = 0.7
_LONGEST_WAIT = 2e6  # seconds; more overflows poll()
_MUST_PICKLE = "the problem and the solver must be picklable to run in another process"


class Unsendable(ProblemError):
    """State cannot be pickled here, or loaded there."""


class Crash(Exception):
    """A worker ended during a call. The message goes on from "the process ..."."""


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def pickled(state: object) -> bytes:
    """For another process. Functions and classes from a script or a notebook go by value."""
    try:
        return bytes(cloudpickle.dumps(state))
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise Unsendable(f"{_MUST_PICKLE}: {error}") from None


class Worker:
    """A process that holds some state. `quiet` discards what it prints."""

    def __init__(self, quiet: bool = False) -> None:
        from loky.backend import get_context

        context = get_context("loky")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(
            target=_serve,
            args=(theirs, os.getpid(), quiet),
            env={"PYTHONSAFEPATH": "1"},  # a file in the working folder must not shadow a module
        )
        with theirs:
            self._process.start()

    def load(self, state: bytes) -> None:
        """Give it its state, from `pickled`. This comes before any `call`."""
        try:
            self._ask(state, None)
        except Exception as error:
            raise Unsendable(f"{_MUST_PICKLE}; it could not load them: {error}") from None

    def call(self, function: Callable[..., T], *arguments: Any, seconds: float | None = None) -> T:
        """`function(state, *arguments)`, there. The process is killed if that takes over `seconds`."""
        result: T = self._ask((function, arguments), seconds)
        return result

    def close(self) -> None:
        if self._process.exitcode is None:
            with suppress(OSError):
                os.kill(self._process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))
        self._process.join()

    def _ask(self, message: object, seconds: float | None) -> Any:
        try:
            self._pipe.send(message)
            if seconds is not None and not self._pipe.poll(min(seconds, _LONGEST_WAIT)):
                self.close()
                raise Crash("was killed for overrunning")
            result, error = self._pipe.recv()
        except (EOFError, OSError):
            self._process.join()
            raise Crash(f"died with exit status {self._process.exitcode}") from None
        if error is not None:
            raise error
        return result


class Workers:
    """As many workers with one state as there are threads that `call` at once. A dead one is replaced."""

    def __init__(self, state: object) -> None:
        self._state, self._lock, self._closed = pickled(state), threading.Lock(), False
        self._living: set[Worker] = set()
        self._idle: list[Worker] = []

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        worker = self._idle_worker()
        try:
            result = worker.call(function, *arguments)
        except BaseException:
            worker.close()
            with self._lock:
                self._living.discard(worker)
            raise
        self._idle.append(worker)
        return result

    def close(self) -> None:
        """End them all, even in the middle of a call."""
        with self._lock:
            self._closed = True
            for worker in self._living:
                worker.close()

    def _idle_worker(self) -> Worker:
        with self._lock:
            if self._closed:
                raise RuntimeError("the workers are closed")
            if self._idle:
                return self._idle.pop()
            self._living.add(worker := Worker())
        worker.load(self._state)
        return worker


def _serve(pipe: Any, parent: int, quiet: bool) -> None:
    """The worker's loop. It leaves Ctrl-C to its parent, and ends when that does."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if os.name == "posix":
        threading.Thread(target=_exit_after, args=(parent,), daemon=True).start()
    for stream in (1, 2) if quiet else ():
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    gc.set_threshold(100_000)  # the default would walk a large problem's objects again and again
    state = None
    with suppress(EOFError, OSError):
        while True:
            message, result, failure = pipe.recv(), None, None
            try:
                if state is None:
                    state = pickle.loads(message)
                else:
                    function, arguments = message
                    result = function(state, *arguments)
            except Exception as error:
                failure = error
            pipe.send((result, failure))


def _exit_after(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)
