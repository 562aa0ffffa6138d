"""Timing the command line, as a user would start it."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from benchmarks.results import Seconds

#: A child starts with its parent's peak memory, so a small process of its own starts the command and measures it.
_LAUNCHER = """
import json, resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([time.perf_counter() - began, usage.ru_utime + usage.ru_stime, usage.ru_maxrss]))
"""


@dataclass(frozen=True)
class Usage:
    wall: Seconds
    cpu: Seconds
    peak: str  # the resident memory of its largest process
    stderr: str


def command(*words: object, cache: Path | None = None) -> Usage:
    """Run `flipsets` with these words. `cache` replaces the folder of compiled code."""
    environment = os.environ | ({"NUMBA_CACHE_DIR": str(cache)} if cache else {})
    line = [sys.executable, "-c", _LAUNCHER, sys.executable, "-m", "flipsets", *map(str, words)]
    done = subprocess.run(line, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"flipsets {words[0]} failed:\n{done.stderr}")
    wall, cpu, peak = json.loads(done.stdout)
    mebibytes = peak / (2**20 if sys.platform == "darwin" else 2**10)
    return Usage(Seconds(wall), Seconds(cpu), f"{mebibytes:,.0f} MiB", done.stderr)
