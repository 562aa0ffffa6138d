"""How long the report of a large run takes to build and to open, and how large it is.

    python benchmarks/report_size.py PROBLEM DATA [--rows 100000] [--items 5] [--group COLUMN] [--denied]

The applicants are rows of DATA drawn with replacement. Each gets a long id of its own, and an actionable
feature taken from another row, so that few are alike. Opening is timed in the Chromium found on PATH.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
from playwright.sync_api import sync_playwright

from flipsets import Problem
from flipsets.batch import solve_to_folder


def portfolio(problem: Problem, arguments: argparse.Namespace) -> pl.DataFrame:
    rng = np.random.default_rng(0)
    people = pl.read_csv(arguments.data, infer_schema_length=None)
    widest = max(problem.space.variables, key=lambda variable: variable.size).name
    drawn = people.sample(arguments.rows * (8 if arguments.denied else 1), with_replacement=True, seed=0)
    drawn = drawn.with_columns(pl.col(widest).shuffle(seed=1))
    if arguments.denied:
        drawn = drawn.filter(problem.solve_many(drawn).table("results")["status"] != "approved")
    drawn = drawn.head(arguments.rows)
    ids = [f"APP-{number:010d}" for number in rng.choice(10**10, len(drawn), replace=False)]
    return drawn.with_columns(applicant=pl.Series(ids))


def build(folder: Path) -> tuple[float, float]:
    """Wall and CPU seconds of `flipsets report`, from the start of its process."""
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    subprocess.run([sys.executable, "-m", "flipsets", "report", folder], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - start, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def browse(report: Path) -> dict[str, tuple[float, float]]:
    """Wall seconds, and CPU seconds of the page's process, for each thing that a reviewer does."""
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        steps = {
            "open": (lambda: page.goto(report.as_uri()), "#list tbody a"),
            "sort": (lambda: page.get_by_role("button", name="Id").click(), "th[aria-sort]"),
            "search": (lambda: page.get_by_role("searchbox").fill("APP-1"), "#list a:has-text('APP-1')"),
            "applicant": (lambda: page.locator("#list tbody a").first.click(), "#applicant h1"),
        }
        session, seconds, spent = page.context.new_cdp_session(page), {}, 0.0
        session.send("Performance.enable")
        for name, (act, shown) in steps.items():
            start = time.perf_counter()
            act()
            page.wait_for_selector(shown)
            wall, metrics = time.perf_counter() - start, session.send("Performance.getMetrics")["metrics"]
            total = next(metric["value"] for metric in metrics if metric["name"] == "ProcessTime")
            seconds[name], spent = (wall, total - spent), total
        print(page.locator("#applicants > p").text_content())
        return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("problem")
    parser.add_argument("data", help="a plain CSV file")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--items", type=int, default=5)
    parser.add_argument("--group", action="append", default=[])
    parser.add_argument(
        "--denied", action="store_true", help="take denied applicants only: the largest report"
    )
    arguments = parser.parse_args()
    problem = Problem.from_file(arguments.problem)
    with tempfile.TemporaryDirectory() as scratch:
        people, folder = portfolio(problem, arguments), Path(scratch, "run")
        options = {"id": "applicant", "items": arguments.items, "groups": arguments.group, "workers": None}
        print(solve_to_folder(problem, people, folder, **options))
        wall, cpu = build(folder)
        size = (folder / "report.html").stat().st_size / 1e6
        print(f"build {wall:.1f} s ({cpu:.1f} s of CPU), {size:.1f} MB")
        for name, (wall, cpu) in browse(folder / "report.html").items():
            print(f"{name} {wall:.2f} s ({cpu:.2f} s of CPU)")


if __name__ == "__main__":
    main()
