"""The commands, as a user runs them."""

import json
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path

import highspy
import numpy as np
import polars as pl
import pytest

import flipsets
from flipsets import demo
from flipsets.cli import COMMANDS, main
from tests.batch.cases import APPLICANTS, ARGUMENTS, PROBLEM, write_case


@pytest.fixture
def cli(tmp_path, monkeypatch, capsys):
    """Runs a command in a folder that holds problem.toml and data.csv."""
    write_case(tmp_path)
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = main([str(word) for word in words])
        return status, *capsys.readouterr()

    return run


def test_help_imports_nothing_heavy():
    code = f"""
import contextlib, sys
from flipsets.cli import main
for command in [[], *([name] for name in {list(COMMANDS)})]:
    with contextlib.suppress(SystemExit):
        main([*command, "--help"])
sys.exit(", ".join({{"numpy", "polars", "numba", "pydantic", "rich"}} & set(sys.modules)) or 0)
"""
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")
    assert ended.stdout.count("usage: flipsets") == len(COMMANDS) + 1


def test_python_dash_m():
    ended = subprocess.run(
        [sys.executable, "-m", "flipsets", "verify", "nowhere"], capture_output=True, text=True
    )
    assert (ended.returncode, ended.stderr.count("\n")) == (2, 1)


def test_solve_prints_without_a_folder(cli):
    status, out, err = cli("solve", "problem.toml", "data.csv", *ARGUMENTS)
    assert (status, err) == (1, "")
    assert all(text in out for text in ("id 007", "debt", "'lots' is not a number", "3  recourse"))


def test_solve_then_the_suggested_verify(cli):
    Path("data.csv").write_text(APPLICANTS.replace("lots", "1"))
    for _ in range(2):
        status, out, err = cli("solve", "problem.toml", "data.csv", *ARGUMENTS, "--out=-my $(run)")
        assert (status, err) == (0, "")
    suggested = shlex.split(out.splitlines()[-2])
    assert suggested == ["flipsets", "verify", "./-my $(run)"]
    assert cli(*suggested[1:])[0] == 0
    Path("-my $(run)/certificates.jsonl").write_text("")
    status, out, _ = cli(*suggested[1:])
    assert status == 1 and "certificate, id c: " in out


def test_control_characters_never_reach_the_terminal(cli):
    Path("data.csv").write_text(
        APPLICANTS.replace("\nd,", "\n\x1b[2Jd,").replace("c,0,12,30,rent", "c,0,1,3,\x1b]x")
    )
    for more in ([], ["--out", "run"], ["--group", "\x1b[0m"]):
        _, out, err = cli("solve", "problem.toml", "data.csv", "--id", "ref", *more)
        assert "\x1b" not in out + err and "\\x1b" in out + err


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("solv", "did you mean 'solve'"),
        ("solve problem.toml", "required: DATA"),
        ("solve nothing.toml data.csv", "nothing.toml: No such file"),
        ("solve problem.toml nothing.csv", "nothing.csv: No such file"),
        ("solve problem.toml .", "expected a file"),
        ("solve data.csv problem.toml", "the problem file comes first"),
        ("solve data.csv data.csv", "data.csv: cannot be read"),
        ("solve problem.toml data.csv --solver gurobi", "write pyomo:NAME"),
        ("solve problem.toml data.csv --items 0", "items: expected"),
        ("solve problem.toml data.csv --cuts subset", "did you mean 'subsets'"),
        ("solve problem.toml data.csv --format parquet", "add --out"),
        ("solve problem.toml data.csv --encoding nope", "encoding: 'nope'"),
        ("solve problem.toml data.csv --id region --out run", "duplicate id 'north' in rows 1 and 3"),
        ("solve problem.toml data.csv --check-score age --out run", "--check-score: in row"),
        ("solve problem.toml data.csv --out data.csv", "cannot be written"),
        ("verify .", "not a run folder"),
        ("export problem.toml data.csv --row 9 --out a.mps", "no row has the id '9'"),
        ("export problem.toml data.csv --row 4 --out a.mps", "'lots' is not a number"),
        ("export problem.toml data.csv --row 1 --out a.txt", ".mps"),
        ("init data.csv --model m.json --out problem.toml", "exists"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_nothing(cli, words, message):
    status, out, err = cli(*words.split())
    assert (status, out, err.count("\n")) == (2, "", 1)
    assert message in err
    assert sorted(path.name for path in Path().iterdir()) == ["data.csv", "problem.toml"]


@pytest.mark.parametrize("name", ["a.mps", "a.lp"])
def test_an_exported_program_has_the_flipsets_cost(cli, name):
    assert cli("export", "problem.toml", "data.csv", "--id", "ref", "--row", "'e", "--out", name)[0] == 0
    highs = highspy.Highs()
    highs.readModel(name)
    highs.run()
    assert highs.getObjectiveValue() == pytest.approx(3 + 3 * 0.75)


def test_explain(cli):
    status, out, _ = cli("explain", "problem.toml", "data.csv", "--row", "3")
    result = flipsets.Problem.from_file("problem.toml").solve(
        {"income": 0, "debt": 12, "age": 30, "home": "rent"}
    )
    assert status == 0 and str(result.explain()) in out


def test_init_drafts_a_problem_in_which_nothing_is_actionable(cli):
    rng = np.random.default_rng(0)
    pay, late = rng.integers(130, 4870, 500), rng.choice([0, 1, 2, 3, 98], 500)
    columns = {
        'net "pay"': np.where(pay % 9, pay, -9),
        "late": late,
        "owns": pay % 2,
        "job": np.where(pay % 3, "a", "b\n"),
    }
    pl.DataFrame(columns | {"ratio": pay / 7000}).write_csv("people.csv")
    coefficients = {'net "pay"': 0.001, "late": -0.01, "owns": 1, "ratio": 0, "job": {"a": 0, "b\n": 1}}
    flipsets.linear_model(coefficients).save("model.json")
    assert "approve" not in tomllib.loads(cli("init", "people.csv", "--model", "model.json")[1])
    Path("sub").mkdir()
    assert (
        cli("init", "people.csv", "--model", "model.json", "--approve", "score >= 4", "--out", "sub/p.toml")[
            0
        ]
        == 0
    )
    text = Path("sub/p.toml").read_text()
    features = tomllib.loads(text)["features"]
    keys = ("type", "min", "max", "step", "direction", "special")
    assert {name: [*map(entry.get, keys)] for name, entry in features.items()} == {
        'net "pay"': ["integer", 100, 4900, 50, "increase", [-9]],
        "late": ["integer", 0, 3, 1, "decrease", [98]],
        "owns": ["boolean", None, None, None, "increase", None],
        "ratio": ["real", 0.02, 0.7, 0.01, "any", None],
        "job": ["category", None, None, None, None, None],
    }
    assert flipsets.Problem.from_file("sub/p.toml").actions.actionable == ()
    Path("sub/p.toml").write_text(text.replace("\nactionable = false", ""))
    assert "recourse" in cli("solve", "sub/p.toml", "people.csv", "--out", "run", "--items", "1")[1]
    assert cli("verify", "run")[0] == 0


def test_init_places_the_cut_off_among_the_scores(cli):
    Path("card.csv").write_text('variable,bin,points\ndebt,"[-inf,3)",470\ndebt,"[3,inf)",410\n')
    text = cli("init", "data.csv", "--model", "card.csv")[1]
    assert "runs from 410 to 470, with a median of 470" in text and '# approve = "score >= 470"' in text
    for approve, met in [("score >= 470", 4), ("score > 470", 0), ("score < 470", 2)]:
        text = cli("init", "data.csv", "--model", "card.csv", "--approve", approve)[1]
        assert f"# {met} of the 6 scored rows meet this" in text


def test_init_offers_no_move_to_an_imputers_level(cli):
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder

    homes = pl.DataFrame({"home": ["rent", "=own", "boat", None]}).to_pandas().fillna(np.nan)
    steps = SimpleImputer(strategy="constant", fill_value="Unknown"), OneHotEncoder(), LogisticRegression()
    flipsets.load_model(make_pipeline(*steps).fit(homes, [0, 1, 0, 1])).save("model.json")
    draft = tomllib.loads(cli("init", "data.csv", "--model", "model.json")[1])
    assert draft["features"]["home"]["values"] == ["=own", "boat", "rent"]


def test_a_model_without_names_is_told_how_to_get_them(cli):
    flipsets.linear_model({"f0": 1, "f1": 2}).save("model.json")
    assert "features = [...]" in cli("init", "data.csv", "--model", "model.json")[2]


def test_solving_an_unedited_draft_warns(cli):
    flipsets.linear_model({"debt": -1}).save("model.json")
    cli("init", "data.csv", "--model", "model.json", "--approve", "score >= 0", "--out", "draft.toml")
    status, out, err = cli("solve", "draft.toml", "data.csv")
    assert status == 0 and "6  infeasible" in out and "nothing in draft.toml is actionable" in err


@pytest.mark.parametrize("more", [[], ["--workbook"]])
def test_a_report_without_shap_says_what_it_lacks(cli, monkeypatch, more):
    from sklearn.tree import DecisionTreeRegressor

    people = pl.DataFrame({"debt": [1, 2, 3, 4]})
    tree = DecisionTreeRegressor().fit(people, [1, 1, 0, 0])
    actions = {"debt": {"type": "integer", "min": 0, "max": 4}}
    flipsets.Problem(tree, actions, approve="score >= 1", cost="l1").solve_many(people).save("run")
    monkeypatch.setitem(sys.modules, "shap", None)
    status, _, err = cli("report", "run", *more)
    assert status == 0 and "has no principal reasons" in err and "pip install" in err


def test_the_published_schema_is_current_and_fits_problem_files(cli):
    schema = json.loads(cli("schema")[1])
    assert schema == json.loads((Path(__file__).parents[2] / "docs" / "problem.schema.json").read_text())
    validator = pytest.importorskip("jsonschema").Draft202012Validator(schema)
    for text in (PROBLEM, demo.PROBLEM.read_text()):
        validator.validate(tomllib.loads(text))
    for old, new in [
        ("max_increase", "max_increse"),
        ('"l1"', '"l3"'),
        ("approve", "#"),
        ("coefficients", "weights"),
    ]:
        assert not validator.is_valid(tomllib.loads(PROBLEM.replace(old, new)))


def test_demo(cli):
    status, out, _ = cli("demo", "--out", "demo")
    assert status == 0
    assert all(
        text in out for text in ("Hofmann", "HiGHS and CBC agree", "Verified: 1,000 rows", "report.html")
    )
    assert Path("demo/report.html").stat().st_size > 10_000
