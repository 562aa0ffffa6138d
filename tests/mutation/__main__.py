"""Mutation tests of the code that gives verdicts: `make mutation`, or `python -m tests.mutation --help`.

Every mutant must fail a test, or stand in equivalent/TARGET.txt. There, one or more keys are followed by an
indented line that says why they cannot change a verdict.
"""

import argparse
import json
import multiprocessing
import os
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from tests.mutation.mutants import mutants_of
from tests.mutation.runner import Runner

ROOT = Path(__file__).resolve().parents[2]


@dataclass(frozen=True)
class Target:
    sources: list[str]  # patterns under flipsets/
    tests: list[str]


TARGETS = {
    "checker": Target(["certificates/checker.py"], ["tests/certificates/checker"]),
    "replay": Target(["replay/[!_]*.py", "space/[!_]*.py"], ["tests/replay", "tests/space"]),
}


def equivalent_keys(path):
    explained, pending = set(), []
    for line in filter(str.strip, path.read_text().splitlines()):
        if line[0].isspace():
            explained.update(pending)
            pending.clear()
        elif not line.startswith("#"):
            pending.append(line.rstrip())
    if pending:
        sys.exit(f"{path}: add an indented reason below {pending[-1]}")
    return explained


def check(name, options):
    """Try one target's mutants, and exit with 1 if the survivors and the list disagree."""
    started, target = time.perf_counter(), TARGETS[name]
    paths = [path for pattern in target.sources for path in sorted((ROOT / "flipsets").glob(pattern))]
    sources = {path: path.read_text() for path in paths}
    mutants = [mutant for path, source in sources.items() for mutant in mutants_of(path, source)]
    listing = Path("tests/mutation/equivalent", f"{name}.txt")
    equivalent = equivalent_keys(listing)
    record = Path("build/mutation", f"{name}.json")
    killers = json.loads(record.read_text()) if record.exists() else {}
    chosen = [
        mutant
        for mutant in mutants
        if any(text in mutant.key for text in options.only or [""])
        and not (options.open and (killers.get(mutant.key) or mutant.key in equivalent))
    ]
    try:
        Runner(sources, target.tests, chosen, killers, options.workers).run()
    finally:
        record.parent.mkdir(parents=True, exist_ok=True)
        record.write_text(json.dumps(killers, indent=0))
    survivors = [mutant.key for mutant in chosen if not killers[mutant.key]]
    faults = {
        f"Add a test that fails, or give a reason in {listing}:": [
            key for key in survivors if key not in equivalent
        ],
        f"Remove from {listing}, as killed or no longer generated:": sorted(
            equivalent - {mutant.key for mutant in mutants}
            | equivalent.intersection(mutant.key for mutant in chosen).difference(survivors)
        ),
    }
    for title, keys in faults.items():
        if keys:
            print("", title, *keys, sep="\n")
    print(
        f"\n{name}: {len(chosen)} of {len(mutants)} mutants tried in {time.perf_counter() - started:.0f} s;",
        f"{len(chosen) - len(survivors)} killed, {len(equivalent.intersection(survivors))} equivalent,",
        f"{len(set(survivors) - equivalent)} unexplained",
    )
    sys.exit(any(faults.values()))


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.mutation", description=__doc__)
    parser.add_argument("target", nargs="?", choices=TARGETS, help="default: each in turn")
    parser.add_argument("--workers", type=int, default=os.cpu_count())
    parser.add_argument("--only", nargs="+", metavar="TEXT", help="try the mutants whose key holds a TEXT")
    parser.add_argument("--open", action="store_true", help="skip those listed, or killed in an earlier run")
    options = parser.parse_args()
    os.chdir(ROOT)
    failed = False
    for name in [options.target] if options.target else TARGETS:
        # Each needs a process that has not yet imported its target.
        process = multiprocessing.get_context("fork").Process(target=check, args=(name, options))
        process.start()
        process.join()
        failed |= process.exitcode != 0
    return failed


if __name__ == "__main__":
    sys.exit(main())
