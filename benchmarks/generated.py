"""Seeded instances of any size. Features are skewed and correlated, as amounts of money are."""

import numpy as np
import polars as pl

from benchmarks.harness import Instance
from flipsets import ActionSet, Problem, linear_model

ROWS = 4_000
LABEL = "good"


def population(features: int, levels: int, seed: int = 0) -> tuple[pl.DataFrame, dict[str, float]]:
    """Whole values from 0 to `levels` - 1, a label, and the coefficients of the label's linear part."""
    rng = np.random.default_rng([features, levels, seed])
    latent = 0.5 * rng.normal(size=(ROWS, 1)) + rng.normal(size=(ROWS, features))
    amounts = np.exp(latent * rng.uniform(0.3, 0.8, features))
    shares = (amounts / np.quantile(amounts, 0.99, axis=0)).clip(max=1)
    values = np.rint(shares * (levels - 1)).astype(int)
    weights = rng.choice([-1, 1], features) * rng.lognormal(0, 0.5, features) / np.sqrt(features)
    standard = (values - values.mean(axis=0)) / values.std(axis=0)
    odds = 2 * standard @ weights + 0.5 * (standard[:, :3] * standard[:, 1:4]).clip(-2, 2).sum(axis=1)
    names = [f"x{j}" for j in range(features)]
    people = pl.DataFrame(values, names, orient="row")
    coefficients = [float(f"{c:.6g}") for c in weights / values.std(axis=0)]
    labels = pl.Series(LABEL, odds + rng.logistic(size=ROWS) > 0).cast(int)
    return people.with_columns(labels), dict(zip(names, coefficients, strict=True))


def _instance(
    name: str, model: object, approve: str, people: pl.DataFrame, levels: int, free: int
) -> Instance:
    actions = ActionSet({x: {"type": "integer", "min": 0, "max": levels - 1} for x in people.columns[:free]})
    cost = {"type": "total_percentile", "reference": people}
    return Instance(name, Problem(model, actions, approve=approve, cost=cost), people)


def linear(features: int = 12, levels: int = 100) -> Instance:
    """Every feature is actionable, and the upper 40% are approved."""
    people, coefficients = population(features, levels)
    scores = people.drop(LABEL).to_numpy() @ np.array(list(coefficients.values()))
    model = linear_model(coefficients, -round(float(np.quantile(scores, 0.6)), 4))
    return _instance(f"linear-{features}x{levels}", model, "score >= 0", people, levels, features)


def boosted(trees: int = 100, depth: int = 4) -> Instance:
    """XGBoost on 12 features of 100 levels, 8 of them actionable."""
    from xgboost import XGBClassifier

    people = population(12, 100)[0]
    model = XGBClassifier(n_estimators=trees, max_depth=depth, learning_rate=min(15 / trees, 0.3), n_jobs=1)
    model.fit(people.drop(LABEL).to_pandas(), people[LABEL].to_numpy())
    return _instance(f"boosted-{trees}x{depth}", model, "probability >= 0.6", people, 100, 8)
