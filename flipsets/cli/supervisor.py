"""Outliving a crash in machine code, which no handler inside the process survives.

The command goes on in a forked child, which costs about a millisecond. If that crashes, a second child starts from
the same point. It finds the run folder's mark of a dead writer, and solves the rest in worker processes.
"""

import os
import signal
import sys
import threading
import time
from contextlib import suppress

from flipsets.cli.terminal import note

#: Ctrl-C reaches the child both from the terminal and through its parent, within this many seconds.
_ECHO_SECONDS = 1.0


def supervise() -> None:
    """Return in a child process. The parent waits, and ends as the last child does."""
    if not hasattr(os, "fork") or "polars" in sys.modules:  # its threads would not survive a fork
        return
    crashes = (signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGILL, signal.SIGFPE, signal.SIGTRAP)
    lifeline, held = os.pipe()
    interrupt = signal.getsignal(signal.SIGINT)
    for last in (False, True):
        if (child := os.fork()) == 0:
            os.close(held)
            threading.Thread(target=_exit_with_parent, args=(lifeline,), daemon=True).start()
            signal.signal(
                signal.SIGINT, _Interrupt() if interrupt is signal.default_int_handler else interrupt
            )
            return
        if (status := _wait_for(child)) >= 0:
            os._exit(status)
        if last or -status not in crashes:
            break
        note("flipsets: the solver crashed; going on in separate processes, where that costs only its row")
    with suppress(OSError):  # SIGKILL has no handler to reset
        signal.signal(-status, signal.SIG_DFL)
    signal.raise_signal(-status)
    os._exit(128 - status)


def _wait_for(child: int) -> int:
    """Its exit status, or minus the signal that ended it."""

    def pass_on(number: int, frame: object) -> None:
        with suppress(ProcessLookupError):
            os.kill(child, number)

    signal.signal(signal.SIGINT, pass_on)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def _exit_with_parent(lifeline: int) -> None:
    """Whoever kills the command knows only the parent. Its end closes the pipe."""
    os.read(lifeline, 1)
    os._exit(1)


class _Interrupt:
    """Raises `KeyboardInterrupt` once for each Ctrl-C, so that the echo cannot cut a checkpoint short."""

    raised_at = float("-inf")

    def __call__(self, number: int, frame: object) -> None:
        if time.monotonic() > self.raised_at + _ECHO_SECONDS:
            self.raised_at = time.monotonic()
            raise KeyboardInterrupt
