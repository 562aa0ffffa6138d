"""Each way of altering a run is caught by the checks themselves, not only by the hashes."""

import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import GradientBoostingClassifier

import flipsets
from flipsets import processes
from flipsets.batch import solve_to_folder, verify
from flipsets.batch.verification import slices
from tests.batch.cases import OPTIONS, crowd


@pytest.fixture(scope="module")
def run(case, tmp_path_factory):
    return solve_to_folder(*case, tmp_path_factory.mktemp("run"), prove=True, **OPTIONS).folder


def test_a_sound_run_passes(run):
    found = verify(run)
    assert found.failures == []
    assert found.checked["decision"] == 6 and found.checked["certificate"] > found.checked["action"] > 6


@pytest.mark.parametrize(
    ("name", "old", "new", "failure"),
    [
        (
            "flipsets.csv",
            "debt,2,1,",
            "debt,2,1.5,",
            "action, id 007, item 1: the move of debt is not allowed",
        ),
        ("flipsets.csv", "debt,2,1,", "debt,2,3,", "action, id 007, item 1: score is not met"),
        ("flipsets.csv", "debt,2,1,", "age,40,41,", "action, id 007, item 1: age cannot be acted on"),
        ("flipsets.csv", "debt,2,1,", "debt,3,1,", "action, id 007, item 1: from: debt is 2 today"),
        ("flipsets.csv", "debt,2,1,", "debt,2,x,", "action, id 007: malformed"),
        ("flipsets.csv", "007,3,4.0", "007,3,3.0", "action, id 007, item 3: cost: it is 4, not 3"),
        ("flipsets.csv", "40,40.25", "40,40.5", "action, id 007, item 2: effect: age goes from 40 to 40.25"),
        ("flipsets.csv", r"007.*effect.*\n", "", "action, id 007, item 2: effect: age"),
        ("flipsets.csv", "action,5.5", "action,6.5", "action, id 007, item 3: score: it is 5.5"),
        (
            "flipsets.csv",
            "007,3,.*",
            "007,3,2.0,true,debt,2,0,action,6.0,1.0",
            "action, id 007, item 3: cut: item 1",
        ),
        (
            "flipsets.csv",
            "007,1,.*",
            "007,1,2.0,true,debt,2,0,action,6.0,1.0",
            "action, id 007, item 2: order",
        ),
        ("flipsets.csv", r"(007.*\n)+", "", "action, id 007: the status is recourse, with 0"),
        ("flipsets.csv", "007,3", "nobody,3", "action, id nobody: a line belongs to no row"),
        ("flipsets.csv", "007,3", "007,4", "action, id 007: an item is missing"),
        ("flipsets.csv", r"007,1,.*\n", r"\g<0>\g<0>", "action, id 007: debt has two lines"),
        ("flipsets.csv", "effect,5.0", "effect,6.0", "action, id 007: the lines of an item disagree"),
        ("flipsets.csv", ",action,", ",wish,", "action, id 007: kind"),
        ("flipsets.csv", "age,40,40.25", "debt,2,1", "action, id 007, item 2: effect: nothing moves debt"),
        ("flipsets.csv", "5.5,0.5", "5.5,1.5", "action, id 007, item 3: margin: it is 0.5"),
        ("results.csv", "4.0,1.0,3", "4.0,1.0,2", "action, id 007: items: the results say 2"),
        ("results.csv", "4.0,1.0,3", "4.0,0.5,3", "action, id 007: cost: the results"),
        ("certificates.jsonl", '"id":"c"', '"id":"x"', "certificate, id x: a line belongs to no row"),
        ("flipsets.csv", "007,3", "007,three", "no further action .* damaged"),
        ("results.csv", "c,infeasible", "c,approved", "decision, id c: it is listed as approved"),
        ("results.csv", "approved", "infeasible", r"certificate, id =1\+1: none is stored"),
        ("results.csv", "-3.5,8.5", "4.5,0.5", "certificate, id c: best"),
        ("results.csv", "recourse,4.0", "recourse,4.5", "decision, id 007: today's score"),
        ("results.csv", r"\nd,.*", "", "do not list the same ids"),
        ("applicants.csv", "c,0,12", "c,0,11", "certificate, id c: applicant"),
        ("certificates.jsonl", r'\{"id":"c".*\n', "", "certificate, id c: none is stored"),
        ("certificates.jsonl", r'(\{"id":"c").*', r"\1", "certificate, id c: malformed"),
        (
            "certificates.jsonl",
            r'\{"id":"007".*\n',
            "",
            "certificate, id 007: none is stored for the claim 'cheapest'",
        ),
        ("problem.json", '"max_decrease": 3', '"max_decrease": 30', "certificate, id c: problem"),
        ("problem.json", "^", "x", "no further action"),
    ],
)
def test_an_altered_run_fails_at_the_right_step(run, tmp_path, name, old, new, failure):
    copy = shutil.copytree(run, tmp_path / "run")
    altered, count = re.subn(old, new, (copy / name).read_text(), count=1)
    assert count
    (copy / name).write_text(altered)
    first, *rest = verify(copy).failures
    assert first.startswith(f"hash: {name}")
    assert any(re.search(failure, line) for line in rest), rest


def test_slices_and_processes_find_the_same(problem, tmp_path, monkeypatch):
    run = problem.solve_many(crowd(200), items=2).save(tmp_path)
    run.path("flipsets").write_text(run.path("flipsets").read_text().replace(",debt,5,", ",debt,6,"))
    alone = verify(tmp_path)
    for name, value in {
        "SLICE_ROWS": 120,
        "TASK_ROWS": 25,
        "CERTIFICATE_LINES": 2,
    }.items():
        monkeypatch.setattr(slices, name, value)
    monkeypatch.setattr(processes, "WORTHWHILE_SECONDS", 0)
    assert len(alone.failures) > 5
    assert verify(tmp_path, workers=2) == alone


def test_an_id_is_not_listed_twice_in_different_slices(problem, tmp_path, monkeypatch):
    run = problem.solve_many(crowd(60), id="ref").save(tmp_path)
    first, *_, last = run.results.filter(status="approved")["id"]
    for path in map(run.path, ("results", "applicants")):
        path.write_text(path.read_text().replace(f"\n{last},", f"\n{first},"))
    monkeypatch.setattr(slices, "SLICE_ROWS", 10)
    assert verify(tmp_path).failures[2:] == [f"decision, id {first}: it is listed twice"]


def test_a_run_of_no_rows_passes(problem, tmp_path):
    assert verify(problem.solve_many(crowd(0)).save(tmp_path).folder).failures == []


def test_a_run_on_trees_is_verified_with_no_solver_and_no_compiler(tmp_path):
    people = pd.DataFrame(np.random.default_rng(0).integers(0, 10, (60, 2)), columns=["a", "b"])
    model = GradientBoostingClassifier(n_estimators=5, random_state=0).fit(people, people.a + people.b > 9)
    actions = {"a": {"type": "integer", "min": 0, "max": 9, "max_increase": 3}}
    batch = flipsets.Problem(model, actions, approve="class == True", cost="l1").solve_many(people)
    assert batch.counts["recourse"] and batch.counts["infeasible"]
    batch.save(tmp_path)
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['numba', 'highspy', 'pulp', 'pyomo', 'sklearn']));"
        "from flipsets.cli import main; sys.exit(main())"
    )
    ended = subprocess.run([sys.executable, "-c", code, "verify", tmp_path], capture_output=True, text=True)
    assert (ended.returncode, ended.stdout[:17]) == (0, "Verified: 60 rows"), ended
