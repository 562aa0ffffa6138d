"""The benchmark suite: see `python -m benchmarks --help` and docs/benchmarks.md."""

import os

# Every figure is for one thread. The libraries read these when they are first imported.
for _name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(_name, "1")
