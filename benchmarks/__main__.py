"""Run the benchmarks. FLIPSETS_DATA names the folder of real data; without it, generated data stands in."""

import argparse
import os
import sys
import time
import traceback
from importlib import import_module
from pathlib import Path

#: Each is the module benchmarks.NAME, whose `tables(suite)` yields its tables.
SECTIONS = {
    "headline": "against the textbook formulations on default HiGHS",
    "audits": "whole audits under rules, checking their certificates, and a very fine grid",
    "models": "large tree ensembles and a network",
    "features": "each feature's cost against the plain case, and auto against the best engine",
    "scaling": "generated instances that grow in features, levels, trees and items",
    "backends": "the search and each MILP solver, by flipsets compare",
    "startup": "compilation and the command line",
    "peers": "other recourse tools, each in its own environment (never in quick mode)",
    "volume": "a large portfolio and its report (only when named)",
}
HERE = Path(__file__).parent


def parse(words: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description=__doc__,
        epilog="sections:\n" + "\n".join(f"  {name:<10}{what}" for name, what in SECTIONS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help="default: all but volume")
    add("--quick", action="store_true", help="tiny sizes, to check that the suite works")
    add("--only", default="", metavar="TEXT", help="only the cases whose name contains this; saves nothing")
    add("--out", type=Path, default=HERE / "out", metavar="DIR", help="for JSON and Markdown results")
    add("--docs", action="store_true", help="run nothing; copy the saved tables into docs/benchmarks.md")
    add("--export", type=Path, metavar="DIR", help="run nothing; write the generated instances as MPS")
    arguments = parser.parse_args(words)
    for name in set(arguments.sections) - SECTIONS.keys():
        parser.error(f"unknown section {name!r}; choose from {', '.join(SECTIONS)}")
    return arguments


def main(words: list[str] | None = None) -> int:
    """Exit status 1 means a wrong answer or a section that broke. A missed target is only reported."""
    from benchmarks import results
    from benchmarks.harness import Suite, pin_highs

    arguments, data = parse(words), os.environ.get("FLIPSETS_DATA")
    if data and not Path(data, "taiwan").is_dir():
        sys.exit(f"FLIPSETS_DATA ({data}) has no taiwan folder; docs/benchmarks.md lists the files")
    suite = Suite(arguments.quick, Path(data).resolve() if data else None, arguments.only)
    out = arguments.out / "quick" if suite.quick else arguments.out
    if arguments.docs:
        print(results.rewrite(HERE.parent / "docs" / "benchmarks.md", arguments.out))
        return 0
    if arguments.export:
        import_module("benchmarks.scaling").export(suite, arguments.export)
        return 0
    pin_highs()
    left_out = {"peers", "volume"} if suite.quick else {"volume"}
    for name in arguments.sections or [name for name in SECTIONS if name not in left_out]:
        began, tables, earlier = time.monotonic(), [], len(suite.faults)
        try:
            for table in import_module(f"benchmarks.{name}").tables(suite):
                if table.rows:
                    tables.append(table)
                    print(f"\n## {table.name}\n\n{table.markdown()}\n", flush=True)
        except Exception:
            suite.check(False, f"{name} broke:\n{traceback.format_exc()}")
        if not suite.only:
            results.save(out, name, tables, suite.faults[earlier:])
        print(f"{name} took {time.monotonic() - began:.0f} s", file=sys.stderr)
    print(*(f"FAULT: {fault}" for fault in suite.faults), sep="\n", file=sys.stderr)
    return int(bool(suite.faults))


if __name__ == "__main__":
    sys.exit(main())
