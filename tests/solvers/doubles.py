"""Solvers that misbehave, in a module that a worker process can import."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass

from flipsets.solvers import Outcome


@dataclass
class Says:
    outcome: Outcome
    name = "says"

    def solve(self, milp, limits):
        return self.outcome


@dataclass
class Breaks:
    how: str = "raise"
    name = "breaks"

    def solve(self, milp, limits):
        print("noise", flush=True)
        if self.how == "exit":
            tempfile.mkstemp()
            os._exit(3)
        raise RuntimeError("out of\nlicences")


@dataclass
class Hangs:
    """Waits for an executable that holds a lock for a minute."""

    lock: str
    name = "hangs"

    def solve(self, milp, limits):
        tempfile.mkstemp()
        script = "import filelock, sys, time\nwith filelock.FileLock(sys.argv[1]): time.sleep(60)"
        subprocess.run([sys.executable, "-c", script, self.lock], check=False)
