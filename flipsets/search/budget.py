"""What a search may spend. Work is counted rather than timed, so that answers repeat."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from flipsets.arrays import Ints
from flipsets.compiled import inner

#: The entries of a budget: the work left, in units of about 50 ns, and a flag that another thread can raise.
WORK, STOP = 0, 1
#: A timer cannot fire sooner than this many seconds.
_SOONEST = 1e-5


def new_budget() -> Ints:
    return np.zeros(2, np.int64)


@inner
def is_spent(budget: Ints) -> bool:
    return bool(budget[WORK] <= 0 or budget[STOP] != 0)


@contextmanager
def stopped_after(budget: Ints, seconds: float) -> Iterator[None]:
    """Raise the budget's flag once so many seconds have passed."""
    timer = threading.Timer(min(seconds, threading.TIMEOUT_MAX), budget.put, (STOP, 1))
    budget[STOP] = seconds < _SOONEST
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
