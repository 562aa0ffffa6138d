"""Instances on real data. Without the data, a generated one stands in, under its own name."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from benchmarks import generated, tree_instances
from benchmarks.generated import LABEL
from benchmarks.harness import Instance, Suite
from flipsets import ActionSet, Problem


def from_files(suite: Suite, name: str, problem: str, people: str) -> Instance:
    frame = pl.read_csv(suite.data / people, infer_schema_length=None)
    return Instance(name, Problem.from_file(suite.data / problem), frame)


def taiwan(suite: Suite, model: str) -> Instance:
    """`model` is logistic or xgboost."""
    if not suite.data:
        return generated.linear() if model == "logistic" else generated.boosted(suite.size(100, 10))
    name = f"Taiwan, {'XGBoost' if model == 'xgboost' else model}"
    instance = from_files(suite, name, f"taiwan/{model}.toml", "taiwan/credit_processed.csv")
    return replace(instance, people=instance.people.rename({"NoDefaultNextMonth": LABEL}))


def fitted(people: pl.DataFrame, *steps: Any) -> Any:
    """A scikit-learn pipeline that predicts the label from every other column."""
    from sklearn.pipeline import make_pipeline

    with warnings.catch_warnings(action="ignore"):  # of features with fewer values than bins
        return make_pipeline(*steps).fit(people.drop(LABEL).to_pandas(), people[LABEL].to_numpy())


def give_me_some_credit(suite: Suite) -> Instance:
    """A fitted scaler and logistic regression, on the complete rows without the data's coded outliers."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    if not suite.data:
        return generated.linear(20, 50)
    grids = {  # max and step
        "RevolvingUtilizationOfUnsecuredLines": (1, 0.01),
        "DebtRatio": (2, 0.02),
        "MonthlyIncome": (25_000, 250),
        "NumberOfOpenCreditLinesAndLoans": (25, 1),
        "NumberRealEstateLoansOrLines": (4, 1),
        "NumberOfTime30-59DaysPastDueNotWorse": (4, 1),
        "NumberOfTime60-89DaysPastDueNotWorse": (3, 1),
        "NumberOfTimes90DaysLate": (3, 1),
    }
    file = suite.data / "givemecredit/cs-training.csv"
    people = pl.read_csv(file, null_values="NA", infer_schema_length=None, n_rows=suite.size(None, 5_000))
    people = people[:, 1:].drop_nulls().filter(pl.col(name) <= 4 * top for name, (top, _) in grids.items())
    people = people.with_columns((1 - pl.col("SeriousDlqin2yrs")).alias(LABEL)).drop("SeriousDlqin2yrs")
    features = {
        name: {"type": "real", "min": 0, "max": top, "step": step} for name, (top, step) in grids.items()
    }
    problem = Problem(
        fitted(people, StandardScaler(), LogisticRegression()),
        ActionSet(features),
        approve="probability >= 0.9",
        cost={"type": "total_percentile", "reference": people},
    )
    return Instance("Give Me Some Credit, logistic", problem, people)


def raw_heloc(suite: Suite) -> Instance:
    """The rows that have a credit file, with the action set of the tree ensembles, to be `refitted`."""
    dataset, people = tree_instances.DATASETS["heloc"], pl.read_csv(suite.data / "heloc/heloc_raw.csv")
    people = people.filter(pl.col("ExternalRiskEstimate") > 0).rename({dataset.label: LABEL})
    problem = tree_instances.boosted(suite.data, "heloc", trees=1, depth=1)[0]
    return Instance("HELOC", problem, people.with_columns(pl.col(LABEL).eq(dataset.good).cast(int)))


def refitted(base: Instance, name: str, *steps: Any) -> Instance:
    """The same people, actions and cost under another model, which denies the lowest 30%."""
    model = fitted(base.people, *steps)
    cutoff = np.quantile(model.predict_proba(base.people.drop(LABEL).to_pandas())[:, 1], 0.3)
    problem = base.problem.replace(model=model, approve=f"probability >= {cutoff:.3f}")
    return Instance(f"{base.name.split(',')[0]}, {name}", problem, base.people)


def scorecard(base: Instance) -> Instance:
    """Points for up to ten bins of each feature."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import KBinsDiscretizer

    return refitted(
        base, "scorecard", KBinsDiscretizer(10, strategy="kmeans"), LogisticRegression(max_iter=500)
    )


def network(base: Instance, units: int) -> Instance:
    """Two hidden layers."""
    from sklearn.neural_network import MLPClassifier
    from sklearn.preprocessing import StandardScaler

    model = MLPClassifier((units, units), early_stopping=True, random_state=0)
    return refitted(base, f"network {units} x {units}", StandardScaler(), model)
