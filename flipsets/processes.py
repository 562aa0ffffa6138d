"""Worker processes: for work that holds the GIL, and for work whose hang or crash must not end the program.

The pools of `concurrent.futures` and `multiprocessing` do not serve here. They break as a whole when one worker dies,
cannot end one call with the executables that it started, cannot start inside a Dask worker, and need a main guard.
"""

import gc
import math
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import IO, Any, TypeVar

import cloudpickle

from flipsets.errors import ProblemError

T = TypeVar("T")

#: Processes are worth starting only for work that has already taken this long.
WORTHWHILE_SECONDS = 0.7
#: Ample time to start Python, import a solver and load a problem.
START_SECONDS = 120.0
#: Polars' signal handler restarts a wait, so Ctrl-C is heard only between waits of this length.
WAIT_SECONDS = 0.2
_MUST_PICKLE = "the problem and the solver must be picklable to run in another process"


class Unsendable(ProblemError):
    """State cannot be pickled here, or loaded there."""


class Crash(Exception):
    """A worker ended during a call. The message goes on from "the process ..."."""


class Overrun(Crash):
    """A worker was killed because a call took too long."""


def all_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def pickled(state: object) -> bytes:
    """For another process. Functions and classes from a script or a notebook go by value."""
    try:
        return bytes(cloudpickle.dumps(state))
    except (pickle.PicklingError, AttributeError, TypeError) as error:
        raise Unsendable(f"{_MUST_PICKLE}: {error}") from None


class Worker:
    """A process that holds some state. What it prints goes to standard error, unless it is `quiet`.

    It leads a process group, so that Ctrl-C is left to its parent, and whatever it starts dies with it.
    """

    def __init__(self, quiet: bool = False) -> None:
        paths = os.pathsep.join(map(os.path.abspath, sys.path))
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", f"from {__name__} import serve; serve()"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL if quiet else None,
            env={**os.environ, "PYTHONPATH": paths, "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,
        )
        assert self._process.stdin and self._process.stdout
        self._requests, self._replies = self._process.stdin, SimpleQueue[bytes | None]()
        threading.Thread(target=self._collect, args=(self._process.stdout,), daemon=True).start()

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def load(self, state: bytes) -> None:
        """Give it new state, from `pickled`. This comes before any `call`."""
        try:
            self._ask(None, (state,), None, START_SECONDS)
        except Exception as error:
            raise Unsendable(f"{_MUST_PICKLE}; it could not load them: {error}") from None

    def call(
        self,
        function: Callable[..., T],
        *arguments: Any,
        seconds: float = math.inf,
        scratch: str | None = None,
    ) -> T:
        """`function(state, *arguments)`, there. The process is killed if that takes over `seconds`.

        Its temporary files go in the folder `scratch`, which it removes if this process dies first.
        """
        result: T = self._ask(function, arguments, scratch, seconds)
        return result

    def close(self) -> int:
        """End it, even in the middle of a call, and return its exit status."""
        if self._process.returncode is None:  # once it is reaped, its number may be another's
            _kill_group(self._process.pid)
        with suppress(OSError):
            self._requests.close()
        return self._process.wait()

    def _ask(self, function: object, arguments: tuple[Any, ...], scratch: str | None, seconds: float) -> Any:
        request, deadline = pickle.dumps((function, arguments)), time.monotonic() + seconds
        with suppress(OSError, ValueError):  # if it has ended, the reply says so
            _send(self._requests, (scratch, request))
        while True:
            with suppress(Empty):
                reply = self._replies.get(timeout=WAIT_SECONDS)
                break
            if time.monotonic() > deadline:
                self.close()
                raise Overrun("was killed for overrunning")
        if reply is None:
            raise Crash(f"died with exit status {self.close()}")
        result, error = pickle.loads(reply)
        if error is not None:
            raise error
        return result

    def _collect(self, pipe: IO[bytes]) -> None:
        with pipe:
            _forward(pipe, self._replies.put)
        self._replies.put(None)


class Workers:
    """As many workers as there are threads that need one at once. Each starts with `state`, if that is given."""

    def __init__(self, state: object = None, quiet: bool = False) -> None:
        self._state, self._quiet = None if state is None else pickled(state), quiet
        self._lock, self._closed = threading.Lock(), False
        self._living: set[Worker] = set()
        self._idle: list[Worker] = []

    def call(self, function: Callable[..., T], *arguments: Any) -> T:
        with self.lease() as worker:
            return worker.call(function, *arguments)

    @contextmanager
    def lease(self) -> Iterator[Worker]:
        """A worker for this thread alone. After any error it is not used again."""
        with self._lock:
            if self._closed:
                raise RuntimeError("the workers are closed")
            self._idle = [worker for worker in self._idle if worker.is_alive]
            is_new = not self._idle
            self._living.add(worker := Worker(self._quiet) if is_new else self._idle.pop())
        try:
            if is_new and self._state:
                worker.load(self._state)
            yield worker
        except BaseException:
            worker.close()
            with self._lock:
                self._living.discard(worker)
            raise
        with self._lock:
            self._idle.append(worker)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for worker in self._living:
                worker.close()


def _send(pipe: IO[bytes], message: object) -> None:
    pickle.dump(message, pipe)
    pipe.flush()


def _forward(pipe: IO[bytes], deliver: Callable[[Any], None]) -> None:
    """Deliver each message until the other end is gone."""
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        while True:
            deliver(pickle.load(pipe))


def _kill_group(pid: int) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(pid)], capture_output=True, check=False)
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


# The rest runs in the worker.


def serve() -> None:
    """Answer requests. One without a function replaces the state."""
    pipe, replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    gc.set_threshold(100_000)  # the default would walk a large problem's objects again and again
    requests, state = SimpleQueue[tuple[str | None, bytes]](), None
    threading.Thread(target=_listen, args=(pipe, requests), daemon=True).start()
    while True:
        (tempfile.tempdir, request), result, failure = requests.get(), None, None
        try:
            function, arguments = pickle.loads(request)
            if function is None:
                state = pickle.loads(*arguments)
            else:
                result = function(state, *arguments)
        except Exception as error:
            failure = error
        _send(replies, pickle.dumps((result, failure)))


def _listen(pipe: IO[bytes], requests: SimpleQueue[tuple[str | None, bytes]]) -> None:
    """Pass requests on, and leave nothing behind when the parent dies, even in the middle of a call."""
    scratch: str | None = None

    def deliver(request: tuple[str | None, bytes]) -> None:
        nonlocal scratch
        scratch = request[0]
        requests.put(request)

    _forward(pipe, deliver)
    if scratch:
        shutil.rmtree(scratch, ignore_errors=True)
    _kill_group(os.getpid())
