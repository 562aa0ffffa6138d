"""Hard tree ensembles, fitted with fixed seeds to public credit data, each with held-out applicants."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from flipsets.actions import ActionSet
from flipsets.problem import Problem


@dataclass(frozen=True)
class Dataset:
    """`actionable` lists what a person can most plausibly change first."""

    file: str
    label: str
    good: Any
    approve: float
    actionable: tuple[str, ...]
    special: tuple[int, ...] = ()


DATASETS = {
    "heloc": Dataset(
        "heloc/heloc_raw.csv",
        "RiskPerformance",
        "Good",
        0.5,
        (
            *("NetFractionRevolvingBurden", "NetFractionInstallBurden", "NumRevolvingTradesWBalance"),
            *("NumInstallTradesWBalance", "NumBank2NatlTradesWHighUtilization", "PercentTradesWBalance"),
            *("MSinceMostRecentInqexcl7days", "NumInqLast6M", "NumSatisfactoryTrades", "AverageMInFile"),
            *("NumInqLast6Mexcl7days", "PercentInstallTrades", "NumTradesOpeninLast12M", "NumTotalTrades"),
            *("MSinceMostRecentTradeOpen", "MSinceOldestTradeOpen", "PercentTradesNeverDelq"),
            *("MSinceMostRecentDelq", "MaxDelq2PublicRecLast12M", "ExternalRiskEstimate"),
        ),
        special=(-9, -8, -7),
    ),
    "givemecredit": Dataset(
        "givemecredit/cs-training.csv",
        "SeriousDlqin2yrs",
        0,
        0.9,
        (
            *("RevolvingUtilizationOfUnsecuredLines", "DebtRatio", "MonthlyIncome"),
            *("NumberOfOpenCreditLinesAndLoans", "NumberRealEstateLoansOrLines"),
        ),
    ),
    "hmeq": Dataset(
        "hmeq/hmeq.csv",
        "BAD",
        0,
        0.8,
        ("LOAN", "MORTDUE", "VALUE", "DEBTINC", "NINQ", "CLNO", "YOJ", "CLAGE"),
    ),
}


def boosted(
    data: Path, name: str, trees: int = 500, depth: int = 6, actionable: int = 8
) -> tuple[Problem, pd.DataFrame]:
    """XGBoost, with a learning rate that falls with the number of trees."""
    from xgboost import XGBClassifier

    model = XGBClassifier(n_estimators=trees, max_depth=depth, learning_rate=min(15 / trees, 0.3), n_jobs=1)
    return _instance(data, DATASETS[name], model, actionable)


def forest(
    data: Path, name: str, trees: int = 100, depth: int = 10, actionable: int = 8
) -> tuple[Problem, pd.DataFrame]:
    """A scikit-learn random forest."""
    from sklearn.ensemble import RandomForestClassifier

    model = RandomForestClassifier(trees, max_depth=depth, random_state=0)
    return _instance(data, DATASETS[name], model, actionable)


def _instance(data: Path, dataset: Dataset, model: Any, actionable: int) -> tuple[Problem, pd.DataFrame]:
    """Fit to 70% of at most 30,000 rows. Actions go either way, between the 1st and the 99th percentile."""
    table = pd.read_csv(data / dataset.file).sample(frac=1, random_state=0).head(30_000)
    good = table.pop(dataset.label) == dataset.good
    table = table.select_dtypes("number").drop(columns="Unnamed: 0", errors="ignore")
    train = len(table) * 7 // 10
    model.fit(table[:train], good[:train].astype(int))
    features = {
        name: _feature(table[name][~table[name].isin(dataset.special)].dropna())
        for name in dataset.actionable[:actionable]
    }
    problem = Problem(
        model,
        ActionSet(features, special=dataset.special),
        approve=f"probability >= {dataset.approve}",
        cost={"type": "total_percentile", "reference": table[:train]},
    )
    return problem, table[train:].reset_index(drop=True)


def _feature(values: pd.Series) -> dict[str, Any]:
    """A decimal grid of at most 2,000 values."""
    low, high = values.quantile([0.01, 0.99])
    steps = (1, 10, 100, 1000) if (values % 1 == 0).all() else (0.001, 0.01, 0.1, 1, 10, 100, 1000)
    step = next(step for step in steps if high - low < 2000 * step)
    low, high = (round(round(end / step) * step, 3) for end in (low, high))
    return {"type": "real", "min": low, "max": high, "step": step}
