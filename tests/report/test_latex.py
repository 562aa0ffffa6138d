"""The LaTeX of a result compiles in a bare article, fits its page, and keeps the user's text."""

import re
import shutil
import subprocess

import pytest

from flipsets import ActionSet, Problem, linear_model
from tests.report.markup import MARKUP

AWKWARD = [
    MARKUP,
    """a--b ?` !` "q" ''r'' <<x>> ^^5c""",
    "Größe Łódź ą «x» Þ e\u0301 ≥ ₹ 收入 Доход 😀",
    "a_long_column_name_from_the_warehouse_NumberOfTime60To89DaysPastDueNotWorse",
]


def labelled(text):
    """A result with the text as a label and as a level."""
    features = {"home": {"type": "category", "values": ["rent", text], "label": text}}
    model = linear_model({"home": {"rent": 0, text: 1}})
    return Problem(model, ActionSet(features), approve="score >= 1", cost="l1").solve({"home": "rent"})


def test_markup_stays_text():
    escaped = r"\textbackslash{}a\{x\}\_\$\%\&\#"
    assert rf"1 & {escaped} & rent & {escaped} & 1 & 1 & 0 \\" in labelled(r"\a{x}_$%&#").to_latex()


def test_ligatures_are_broken_and_unusual_characters_are_wrapped():
    assert r"a-\kern0pt{}-b $\geq$ é \flipsetschar{₹}{20B9}" in labelled("a--b ≥ e\u0301 ₹").to_latex()
    assert "flipsetschar" not in labelled("Größe €").to_latex()


@pytest.mark.parametrize("engine", ["pdflatex", "lualatex"])
def test_it_compiles_and_fits_the_page(engine, tmp_path):
    if not shutil.which(engine):
        pytest.skip(f"there is no {engine} on PATH")
    actions = ActionSet({"x": {"type": "integer", "min": 0, "max": 99}})
    long = Problem(linear_model({"x": 1}), actions, approve="score >= 1", cost="l1")
    results = [*map(labelled, AWKWARD), long.solve({"x": 0}, items=70, cuts="actions")]
    body = "\n".join(result.to_latex() for result in results)
    source = rf"\documentclass{{article}}\begin{{document}}{body}\end{{document}}"
    (tmp_path / "page.tex").write_text(source, "utf-8")
    command = [engine, "--interaction=nonstopmode", "--no-shell-escape", "page.tex"]
    ended = subprocess.run(command, cwd=tmp_path, capture_output=True, timeout=200)
    log = (tmp_path / "page.log").read_text("utf-8", "replace")
    assert (ended.returncode, re.findall("^(?:!|Overfull|Missing character).*", log, re.MULTILINE)) == (0, [])
