"""The `report` command: the report's wording, the notice, the workbook and the plot."""

import html
import re
import shutil

import numpy as np
import polars as pl
import pytest

from flipsets import ActionSet, FlipsetsError, Problem, linear_model
from flipsets.cli import main
from flipsets.report import plot_flipset, workbook, write_report, write_workbook
from flipsets.report.charts import histogram
from flipsets.report.plot import regions
from tests.audit.cases import PEOPLE, problem, solved
from tests.report.markup import MARKUP


def text_of(path):
    page = re.sub(r"<(script|style).*?</\1>", "", path.read_text("utf-8"), flags=re.DOTALL)
    return " ".join(html.unescape(re.sub("<[^>]+>", " ", page)).split())


@pytest.fixture
def run(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "my run")


def test_the_command_writes_the_findings_the_assumptions_and_the_hashes(run, capsys):
    assert main(["report", str(run)]) == 0
    assert capsys.readouterr().out == f"Wrote {run / 'report.html'}\n"
    text = text_of(run / "report.html")
    for expected in (
        "3 of 6 denied applicants have a way to be approved; 2 have none and 1 is undecided.",
        "The cheapest plan costs 2 at the median, and at most 4.4 for nine in ten.",
        "raise Monthly income (100%)",
        "the share with recourse in this run lies from 50.0% to 66.7%",
        "north too small to judge",
        "$0 to $20, in steps of 1 increase only; up by at most $3",
        "The model and the cut-off are frozen",
        "flipsets verify 'my run'",
        Problem.from_file(run / "problem.json").hash,
    ):
        assert expected in text
    assert str(run.parent) not in text
    assert "Warning" not in text


def test_the_same_run_gives_the_same_file(run):
    assert write_report(run).read_bytes() == write_report(run).read_bytes()


def test_a_changed_run_is_flagged_and_a_contradictory_one_refused(run, capsys):
    results = run / "results.csv"
    results.write_text(results.read_text().replace("work limit", "limit"))
    assert main(["report", str(run)]) == 0
    assert "results.csv changed after the run finished" in capsys.readouterr().err
    assert "Warning. results.csv changed" in text_of(run / "report.html")
    results.write_text(results.read_text().replace("f,infeasible", "f,recourse"))
    assert main(["report", str(run)]) == 2
    assert "contradict" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("rows", "headline"),
    [
        (slice(0), "The run holds no applicant"),
        (slice(7, 8), "The run holds no applicant"),
        (slice(2), "Nobody is denied."),
        (slice(2, 3), "1 of 1 denied applicant has a way"),
        (slice(5, 7), "None of the 2 denied applicants has a way"),
    ],
)
def test_runs_at_the_edges(rows, headline, tmp_path):
    batch = solved(people=PEOPLE[rows])
    assert headline in text_of(write_report(batch, tmp_path / "report.html", against=batch))
    assert write_workbook(batch, tmp_path / "report.xlsx", against=batch).stat().st_size


def test_a_clear_gap_and_advice_both_ways_are_findings(tmp_path):
    rules = [{"when": "old(cards) >= 1", "require": "savings <= 0"}]
    stated = problem(savings={"direction": "any"}, coefficients={"cards": 0}, rules=rules)
    rows = [("north", 6, 0, 0)] * 50 + [("south", 7, 1, 1)] * 10 + [("south", 0, 0, 0)] * 30
    people = pl.DataFrame(rows, ["region", "income", "savings", "cards"], orient="row")
    text = text_of(write_report(solved(stated, people, id=None), tmp_path / "report.html"))
    assert "the share with recourse is 75.0 points lower for “south” than for “north”" in text
    assert "Plans move savings up for some people and down for others" in text


def test_a_comparison_names_who_lost_recourse(tmp_path):
    old, new = (
        solved(problem(f"score >= {cutoff}")).save(tmp_path / str(cutoff)).folder for cutoff in (10, 12)
    )
    assert main(["report", str(new), "--against", str(old)]) == 0
    text = text_of(new / "report.html")
    assert "1 lost recourse and 0 gained it. Of 5 old plans, 5 would no longer work" in text
    assert "Who lost recourse e " in text


def test_a_notice_holds_one_applicant_and_promises_nothing(run):
    assert main(["report", str(run), "--notice", "e"]) == 0
    text = text_of(run / "notice-e.html")
    assert "Monthly income $6 $8 Savings 0 months 1 month age (follows by itself) 30 31" in text
    assert "no promise of future approval" in text
    # Its only numbers are its own values and the option's number: no other row, count, score or group.
    assert set(re.findall(r"\d+", text)) == {"0", "1", "6", "8", "30", "31"}
    assert "<script" not in (run / "notice-e.html").read_text()
    for id, expected in (("f", "None of the changes that we considered"), ("u", "could not determine")):
        assert main(["report", str(run), "--notice", id]) == 0
        assert expected in text_of(run / f"notice-{id}.html")


def test_an_id_cannot_choose_where_its_notice_goes(tmp_path):
    run = solved(people=PEOPLE.with_columns(id="../" + pl.col("id"))).save(tmp_path / "run").folder
    assert main(["report", str(run), "--notice", "../c"]) == 0
    assert [path.parent for path in tmp_path.rglob("*.html")] == [run]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--notice", "a"], "is approved; a notice is for a denial"),
        (["--notice", "zz"], "no row has the id 'zz'"),
        (["--out", "results.csv"], "ends in .html"),
        (["--notice", "c", "--against", "x"], "--against does not apply to --notice"),
        (["--sample", "0"], "1 or more"),
        (["--reasons", "shap"], "does not apply to this model"),
        (["--plot", "c", "incme", "savings"], "did you mean 'income'"),
    ],
)
def test_bad_options_get_one_line(run, capsys, words, message):
    assert main(["report", str(run), *words]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


def test_one_result_can_be_printed(run, capsys):
    assert main(["report", str(run), "--show", "c", "--style", "latex"]) == 0
    assert r"1 & Monthly income & \$9 & \$10 & 1 & 10 & 0 \\" in capsys.readouterr().out


def test_the_workbook_holds_numbers_as_numbers_and_goes_on_past_a_full_sheet(run, monkeypatch):
    openpyxl = pytest.importorskip("openpyxl")
    monkeypatch.setattr(workbook, "SHEET_ROWS", 8)
    assert main(["report", str(run), "--workbook"]) == 0
    book = openpyxl.load_workbook(run / "report.xlsx")
    assert list(book["Results"].values)[3][:4] == ("c", "recourse", 9, 1)
    assert [line[0] for line in book["Results 2"].values] == ["id", "u"]
    header, everyone, north, *_ = book["Shares"].values
    assert [line[header.index("recourse_share")] for line in (everyone, north)] == [0.5, 1]


@pytest.mark.parametrize("text", [MARKUP, "{=1+1}", "<r><t>x</t></r>", "mailto:a@example.org", "007"])
def test_text_stays_text_in_the_workbook(text, tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    people = PEOPLE[2].with_columns(id=pl.lit(text), region=pl.lit(text))
    book = openpyxl.load_workbook(write_workbook(solved(people=people), tmp_path / "report.xlsx"))
    assert book["Results"]["A2"].value == book["Shares"]["B3"].value == text
    cells = [cell for sheet in book for line in sheet for cell in line]
    assert not [cell for cell in cells if cell.data_type == "f" or cell.hyperlink]


def test_a_histogram_counts_everyone_and_folds_a_long_tail():
    whole = histogram(np.array([1.0, 1, 2, 5]))
    assert [bar[3] for bar in whole.bars] == ["Cost 1: 2", "Cost 2: 1", "Cost 5: 1"]
    tailed = histogram(np.array([0.25] * 150 + [0.3] * 49 + [90]))
    assert [bar[3] for bar in tailed.bars] == ["Cost 0.25 to 0.26: 150", "Cost 0.3 to 0.31: 50"]
    assert tailed.beyond == 1


def test_the_plot_shows_the_boundary_the_reach_and_the_items(run):
    figures = pytest.importorskip("matplotlib.figure")
    free = {"type": "real", "min": 0, "max": 10}
    actions = ActionSet(
        {"income": {**free, "max_increase": 2, "label": r"$\bad{$"}, "debt": free},
        rules=[{"require": "income + debt <= 9"}],
    )
    stated = Problem(linear_model({"income": 2, "debt": -1}), actions, approve="score >= 5", cost="l1")
    result = stated.solve({"income": 3, "debt": 2})
    (across, up), approved, allowed = regions(result, "income", "debt")
    slack = 2 * across.drawn - up.drawn[:, None] - 5
    assert np.array_equal(approved[abs(slack) > 1e-9], slack[abs(slack) > 1e-9] > 0)
    assert across.reach[[0, -1]].tolist() == [0, 5]
    assert np.array_equal(allowed, across.reach + up.reach[:, None] <= 9)
    ax = plot_flipset(result, "income", "debt", figures.Figure().subplots())
    assert [dots.get_offsets().tolist() for dots in ax.collections[-2:]] == [[[3.5, 2]], [[3, 1]]]
    ax.figure.draw_without_rendering()  # a label that was parsed as mathematics would fail here
    with pytest.raises(FlipsetsError, match="two different"):
        plot_flipset(result, "debt", "debt")
    assert main(["report", str(run), "--plot", "e", "income", "cards"]) == 0
    assert (run / "plot-e.png").read_bytes().startswith(b"\x89PNG")
