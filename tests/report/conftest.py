import polars as pl
import pytest

from tests.audit.cases import PEOPLE, problem, solved, undecide
from tests.report.markup import MARKUP


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    """The portfolio of `cases` with labels, units and an effect. A copy of f, called u, is undecided."""
    stated = problem(
        income={"label": "Monthly income", "unit": "$"},
        savings={"label": "Savings", "unit": "months"},
        coefficients={"age": 0},
        effects=[{"source": "savings", "target": "age", "per_unit": 1}],
    )
    people = pl.concat([PEOPLE, PEOPLE[5].with_columns(id=pl.lit("u"))]).with_columns(age=30)
    return undecide(solved(stated, people), 8).save(tmp_path_factory.mktemp("report") / "run").folder


@pytest.fixture(scope="session")
def marked(tmp_path_factory):
    """A run with markup in every id, label, unit, level and group name."""
    stated = problem(
        income={"label": MARKUP, "unit": MARKUP},
        rules=[{"name": MARKUP, "require": "action(income) <= 2"}],
    )
    people = PEOPLE.with_columns((pl.lit(MARKUP) + pl.col("region")).alias(MARKUP), id=MARKUP + pl.col("id"))
    return solved(stated, people, groups=[MARKUP]).save(tmp_path_factory.mktemp("report") / "marked").folder
