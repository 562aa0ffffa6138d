"""A large portfolio from a CSV file to a run folder, the gain from a second worker, and a large report."""

import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import instances, portfolio
from benchmarks.harness import Instance, Suite
from benchmarks.processes import command
from benchmarks.results import Seconds, Table, Times, at_least, under
from flipsets import Problem
from flipsets.batch import solve_to_folder

WORKERS = 2


def tables(suite: Suite) -> Iterator[Table]:
    with tempfile.TemporaryDirectory() as name:
        problem = portfolio.write_problem(Path(name))
        yield _portfolios(suite, problem)
        yield _workers(suite, Problem.from_file(problem))
        yield _report(suite, Path(name, "report"))


def _portfolios(suite: Suite, problem: Path) -> Table:
    table = Table("portfolio", ("Command", "Rows", "Wall time", "CPU time", "Peak memory", "Target"))
    for rows in suite.size((1_000_000, 10_000_000), (2_000,)):
        if suite.wants(f"portfolio {rows}"):
            data, out = problem.with_name("applicants.csv"), problem.with_name(f"run-{rows}")
            command("solve", problem, portfolio.write_applicants(data, 20))  # compiles, if need be
            options = "--out", out, "--items", 1, "--id", "id", "--workers", WORKERS
            usage = command("solve", problem, portfolio.write_applicants(data, rows), *options)
            target = under(usage.wall, 20) if rows == 1_000_000 else None
            table.add("`solve`", rows, usage.wall, usage.cpu, usage.peak, target)
            if rows <= 1_000_000:
                usage = command("verify", out, "--workers", WORKERS)
                table.add("`verify`", rows, usage.wall, usage.cpu, usage.peak)
    return table


def _workers(suite: Suite, problem: Problem) -> Table:
    """The solving phase alone, on a frame in memory: the best of three runs each."""
    table = Table("workers", ("Solver", "Rows", "One worker", "Two workers", "Gain", "Target"))
    for solver, rows in suite.size((("search", 500_000), ("highs", 30_000)), (("search", 2_000),)):
        if suite.wants(f"workers {solver}"):
            people, seconds = portfolio.applicants(rows), {1: np.inf, WORKERS: np.inf}
            for workers in (*seconds,) * 3:
                began = time.perf_counter()
                problem.solve_many(people, solver=solver, workers=workers)
                seconds[workers] = min(seconds[workers], time.perf_counter() - began)
            gain = Times(seconds[1] / seconds[WORKERS])
            table.add(solver, rows, *map(Seconds, seconds.values()), f"{gain:.2f}x", at_least(gain, 1.7))
    return table


def _report(suite: Suite, folder: Path) -> Table:
    rows = suite.size(100_000, 500)
    table = Table("report", (f"{rows:,} rows", "Wall time", "CPU time", "Size"))
    if not shutil.which("chromium"):
        print("The report is not timed: no chromium is on PATH", file=sys.stderr)
    elif suite.wants("report"):
        instance = instances.taiwan(suite, "logistic")
        solve_to_folder(
            instance.problem, _resampled(instance, rows), folder, id="applicant", items=5, workers=None
        )
        usage, page = command("report", folder), folder / "report.html"
        table.add("Build", usage.wall, usage.cpu, f"{page.stat().st_size / 1e6:.1f} MB")
        for step in _browse(page):
            table.add(*step)
    return table


def _resampled(instance: Instance, rows: int) -> pl.DataFrame:
    """Rows drawn with replacement. Each gets a long id, and one feature from another row, so that few are alike."""
    widest = max(instance.problem.space.variables, key=lambda variable: variable.size).name
    drawn = instance.people.sample(rows, with_replacement=True, seed=0)
    ids = [f"APP-{number:010d}" for number in np.random.default_rng(0).choice(10**10, rows, replace=False)]
    return drawn.with_columns(pl.col(widest).shuffle(seed=1), applicant=pl.Series(ids))


def _browse(report: Path) -> Iterator[tuple[str, Seconds, Seconds]]:
    """Wall time, and CPU time of the page's process, for each thing that a reviewer does."""
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page(offline=True)
        steps = {
            "Open": (lambda: page.goto(report.as_uri()), "#list tbody a"),
            "Sort": (lambda: page.get_by_role("button", name="Id").click(), "th[aria-sort]"),
            "Search": (lambda: page.get_by_role("searchbox").fill("APP-1"), "#list a:has-text('APP-1')"),
            "Open an applicant": (lambda: page.locator("#list tbody a").first.click(), "#applicant h1"),
        }
        session, spent = page.context.new_cdp_session(page), 0.0
        session.send("Performance.enable")
        for name, (act, shown) in steps.items():
            began = time.perf_counter()
            act()
            page.wait_for_selector(shown)
            wall, metrics = time.perf_counter() - began, session.send("Performance.getMetrics")["metrics"]
            total = next(metric["value"] for metric in metrics if metric["name"] == "ProcessTime")
            yield name, Seconds(wall), Seconds(total - spent)
            spent = total
