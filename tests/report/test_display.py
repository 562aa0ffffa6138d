"""A result in a terminal, a notebook, Markdown and LaTeX."""

import html
import re

import pytest
from markdown_it import MarkdownIt

from flipsets import ActionSet, FlipsetsError, Problem, linear_model
from flipsets.batch import Run
from flipsets.report.display import render
from flipsets.report.wording import Wording, percent, standing
from tests.audit.cases import problem
from tests.report.markup import MARKUP

STYLES = ("text", "html", "markdown", "latex")


def test_a_flipset_shows_labels_units_and_effects_apart(folder):
    assert repr(Run.open(folder).result("c")).splitlines() == [
        "Has recourse",
        "The score is 9 today; approval needs a score of at least 10.",
        "",
        "Option  Feature              Now  Required  Cost  Score  Margin",
        "1       Monthly income        $9       $10     1     10       0",
        "2       Savings         0 months   1 month     3     11       1",
        "        age (effect)          30        31",
        "",
        "Each option is optimal, given those before it. The list is complete.",
        "An effect follows from the actions above it, and costs nothing.",
    ]


@pytest.mark.parametrize("style", STYLES)
def test_undecided_cannot_be_taken_for_infeasible(folder, style):
    proved, undecided = (render(Run.open(folder).result(id), style) for id in "fu")
    assert "No recourse (proved)" in proved
    assert "best reachable score is 9, which misses the cut-off by 1" in proved
    assert "may or may not exist" in undecided
    assert "the work limit was reached" in undecided
    assert "No recourse" not in undecided


def test_frozen_features_knock_outs_and_invalid_rows_are_named(folder):
    run = Run.open(folder)
    assert "special code: Monthly income." in repr(run.result("g"))
    assert re.match(r"Invalid row\nReason: .*income.*text", repr(run.result("h")))
    result = problem(["score >= 1", "savings >= 1"]).solve({"income": 5, "savings": 0, "cards": 0})
    assert "Knock-out rules that fail today: savings >= 1." in repr(result)


def test_time_and_probability_are_shown_as_stated():
    actions = ActionSet({"age": {"drift": 1}}, time={"horizon": 12, "cost": 1})
    stated = Problem(linear_model({"age": 1}), actions, approve="probability >= 0.9", cost="l1")
    lines = stated.solve({"age": 0}).flipset.to_markdown().splitlines()
    assert lines[0] == "| Option | Feature | Now | Required | Time | Cost | Probability | Margin |"
    assert lines[2] == "| 1 | Waiting time | 0 months | 3 months | 3 months | 3 | 0.9526 | 0.0526 |"


def test_rounding_never_changes_what_a_number_says():
    words = Wording(problem(income={"unit": "$"}))
    assert words.outcome(9.9999999) == ("9.9999999", "-1e-07")
    assert words.outcome(10 - 2e-15) == ("10", "0")
    assert [words.value("income", cell) for cell in (1234.5, 3.50000000001, -1.0, None)] == [
        "$1,234.50",
        "$3.50000000001",
        "-1 (special code)",
        "missing",
    ]
    assert [percent(share) for share in (0, 1e-5, 0.5, 0.99999, 1)] == [
        "0%",
        "<0.1%",
        "50.0%",
        ">99.9%",
        "100%",
    ]
    assert standing([True, False], False).startswith("Not proved optimal: option 2;")


@pytest.fixture(scope="module")
def labelled():
    """A flipset with markup in a label and in a level."""
    features = {"home": {"type": "category", "values": ["rent", MARKUP], "label": f"{MARKUP}\x1b[2J\n"}}
    model = linear_model({"home": {"rent": 0, MARKUP: 1}})
    return (
        Problem(model, ActionSet(features), approve="score >= 1", cost="l1").solve({"home": "rent"}).flipset
    )


def test_markup_stays_text_in_a_terminal(labelled):
    assert f"{MARKUP}\\x1b[2J\\n" in repr(labelled)
    assert "\x1b" not in repr(labelled)


@pytest.mark.parametrize("style", ["html", "markdown"])
def test_markup_stays_text_in_a_notebook_and_in_markdown(labelled, style):
    page = render(labelled, style)
    page = MarkdownIt("commonmark").enable("table").render(page) if style == "markdown" else page
    cells = re.findall(r"<td[^>]*>([^<]*)</td>", page)
    assert [html.unescape(cell) for cell in cells[1:4]] == [f"{MARKUP}\\x1b[2J\\n", "rent", MARKUP]


def test_an_unknown_style_is_refused(labelled):
    with pytest.raises(FlipsetsError, match="did you mean 'latex'"):
        render(labelled, "latx")
