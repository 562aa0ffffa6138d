"""A run folder is the same however it came about, and nothing else is ever overwritten."""

import csv
import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from flipsets.batch import Run, solve_to_folder, verify
from flipsets.batch.execution import tasks
from flipsets.batch.output import writer
from flipsets.errors import DataError
from tests.batch.cases import IDS, OPTIONS, STATUSES, contents, crowd

SAMPLE = Path(__file__).parents[1] / "samples" / "v1" / "run"


@pytest.fixture
def people(tmp_path, monkeypatch):
    """A file that takes many tasks."""
    monkeypatch.setattr(tasks, "LARGEST_TASK", 16)
    crowd(400).write_csv(tmp_path / "crowd.csv")
    return tmp_path / "crowd.csv"


@pytest.fixture
def problem(case):
    return case[0].replace()  # with no memory of task sizes


def stop_after(rows, error):
    def progress(counts):
        if sum(counts) > rows:
            raise error

    return progress


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
def test_a_saved_batch_is_the_streamed_run_and_reads_back(case, tmp_path, file_format):
    problem, data = case
    batch = problem.solve_many(data, **OPTIONS)
    run = batch.save(tmp_path / "a", file_format)
    solve_to_folder(problem, data, tmp_path / "b", format=file_format, workers=2, **OPTIONS)
    assert contents(tmp_path / "a") == contents(tmp_path / "b")
    assert len(contents(tmp_path / "a")) == 6
    for name in ("results", "flipsets", "applicants"):
        assert run.table(name).equals(batch.table(name))
    assert list(run) == list(batch)
    assert run.result("c").certificate.record == batch["c"].certificate.record
    assert verify(tmp_path / "a")


def test_text_cannot_become_a_formula(case, tmp_path):
    run = solve_to_folder(*case, tmp_path, **OPTIONS)
    results, flipsets, applicants = (
        list(csv.DictReader(run.path(name).read_text().splitlines()))
        for name in ("results", "flipsets", "applicants")
    )
    assert [row["id"] for row in results] == ["007", "'=1+1", "c", "d", "''e", "'-6"]
    assert list(applicants[1].values()) == ["'=1+1", "4", "1", "-5", "'=own", "'@south"]
    assert (results[2]["score"], flipsets[3]["to"]) == ("-12.0", "'=own")
    again = case[0].solve_many(run.path("applicants"), id="id")
    assert again.results.select("id", "status").rows() == list(zip(IDS, STATUSES, strict=True))


def test_awkward_ids_and_names_survive(problem, tmp_path):
    ids = ["\rx", "\ty", "a\nb", 'q"q', "", " z", "é,;", "NA"]
    people = crowd(8).with_columns(ref=crowd(8)["ref"].scatter(range(8), ids), id="home", **{'="g': "home"})
    run = problem.solve_many(people, id="ref", groups=["id", '="g', "age"]).save(tmp_path)
    assert run.results["id"].to_list() == ids
    assert run.groups["id"].equals(people["home"]) and run.groups['="g'].equals(people["home"])
    assert verify(tmp_path)


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
def test_interrupted_runs_resume_to_the_same_bytes(problem, people, tmp_path, file_format):
    options = {"items": 2, "id": "ref", "format": file_format}
    solve_to_folder(problem, people, tmp_path / "whole", **options)
    for rows in (50, 200):
        with pytest.raises(KeyboardInterrupt):
            solve_to_folder(
                problem, people, tmp_path / "run", progress=stop_after(rows, KeyboardInterrupt), **options
            )
        with pytest.raises(DataError, match="unfinished"):
            Run.open(tmp_path / "run")
    with pytest.raises(DataError, match=r"different run \(items was 2, and is now 3\)"):
        solve_to_folder(problem, people, tmp_path / "run", **options | {"items": 3})
    seen = []
    solve_to_folder(problem, people, tmp_path / "run", workers=2, progress=seen.append, **options)
    assert sum(seen[0]) > 200
    assert contents(tmp_path / "run") == contents(tmp_path / "whole")


@pytest.mark.parametrize(
    "fault",
    [
        "progress = lambda counts: sum(counts) > 150 and os.kill(os.getpid(), 9)",
        "resource.setrlimit(resource.RLIMIT_FSIZE, (9000, 9000))",  # a write is cut short, as on a full disk
    ],
    ids=["killed", "disk full"],
)
def test_a_process_that_dies_resumes_to_the_same_bytes(case, problem, people, tmp_path, fault):
    script = f"""
import os, resource, sys, flipsets
from flipsets.batch import solve_to_folder
from flipsets.batch.execution import tasks
from flipsets.batch.output import writer
writer.CHECKPOINT_SECONDS, tasks.LARGEST_TASK, progress = 0, 16, None
problem = flipsets.Problem.from_file(sys.argv[1])
problem.solve_many(sys.argv[2])
{fault}
solve_to_folder(problem, *sys.argv[2:], progress=progress)
"""
    arguments = [case[1].with_name("problem.toml"), people, tmp_path / "run"]
    ended = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert ended.returncode == -signal.SIGKILL or "the same command resumes" in ended.stderr
    checkpoint = json.loads((tmp_path / "run" / "flipsets.unfinished" / "checkpoint.json").read_text())
    assert 0 < sum(checkpoint["counts"].values()) < 400
    for name in ("run", "whole"):
        solve_to_folder(problem, people, tmp_path / name)
    assert contents(tmp_path / "run") == contents(tmp_path / "whole")


def test_a_failure_at_any_rename_resumes(case, tmp_path, monkeypatch):
    solve_to_folder(*case, tmp_path / "whole")
    replace, failures = os.replace, 0
    for step in range(100):
        calls = iter(range(step))

        def failing(source, target, calls=calls):
            if next(calls, None) is None:
                raise OSError(errno.ENOSPC, "No space left on device")
            replace(source, target)

        with monkeypatch.context() as patch:
            patch.setattr(os, "replace", failing)
            try:
                solve_to_folder(*case, tmp_path / str(step))
                break
            except DataError:
                failures += 1
        assert not (tmp_path / str(step) / "run.json").exists()
        solve_to_folder(*case, tmp_path / str(step))
        assert contents(tmp_path / str(step)) == contents(tmp_path / "whole")
    assert failures > 6


def test_two_runs_cannot_share_a_folder(case, tmp_path):
    def second(counts):
        with pytest.raises(DataError, match="another run is writing"):
            solve_to_folder(*case, tmp_path)
        refused.append(counts)

    refused = []
    solve_to_folder(*case, tmp_path, progress=second)
    assert refused and verify(tmp_path)


def test_nothing_else_is_overwritten(case, problem, people, tmp_path):
    out = tmp_path / "run"
    solve_to_folder(*case, out)
    before = contents(out)
    solve_to_folder(*case, out, progress=stop_after(-1, AssertionError))
    for arguments in [(problem, people), (problem.replace(approve="score >= 6"), case[1])]:
        with pytest.raises(DataError, match="different run"):
            solve_to_folder(*arguments, out)
    assert contents(out) == before
    (out / "results.csv").write_text("my notes")
    with pytest.raises(DataError, match=r"results\.csv has changed"):
        solve_to_folder(*case, out)
    (out / "run.json").unlink()
    with pytest.raises(DataError, match=r"already holds a file results\.csv"):
        solve_to_folder(*case, out)
    assert (out / "results.csv").read_text() == "my notes"


def test_a_refusal_does_not_block_the_corrected_command(case, tmp_path):
    manifest = case[0].solve_many(case[1]).manifest
    with pytest.raises(DataError, match="refused"), writer.writing(tmp_path, case[0], manifest):
        raise DataError("refused")
    assert len(solve_to_folder(*case, tmp_path, items=2)) == 6


def test_a_file_that_changes_under_the_run_is_refused(problem, people, tmp_path):
    with pytest.raises(DataError, match="changed while"):
        solve_to_folder(problem, people, tmp_path / "run", progress=lambda counts: crowd(9).write_csv(people))


def test_a_version_1_run_opens_and_verifies():
    run = Run.open(SAMPLE)
    assert [result.status for result in run] == STATUSES
    assert run.result("007").flipset[1].effects == {"age": 40.25}
    assert verify(SAMPLE).failures == []


@pytest.mark.parametrize("key", ["cuts", "prove", "groups", "recourse"])
@pytest.mark.parametrize("damage", ['"x{}":', '"{}": {{"a": 1}}, "x":'], ids=["missing", "wrong"])
def test_a_damaged_manifest_is_refused(tmp_path, key, damage):
    text = (SAMPLE / "run.json").read_text()
    (tmp_path / "run.json").write_text(text.replace(f'"{key}":', damage.format(key)))
    with pytest.raises(DataError, match="it is damaged"):
        Run.open(tmp_path)


def test_a_later_version_is_refused(tmp_path):
    (tmp_path / "run.json").write_text('{"format": "flipsets-run", "version": 2}')
    with pytest.raises(DataError, match="upgrade"):
        Run.open(tmp_path)
