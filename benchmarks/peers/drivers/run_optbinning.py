"""optbinning: a scorecard, and its counterfactuals under the proximity objective, in weights of evidence."""

import numpy as np
from exchange import answer, load, spread, timed
from optbinning import BinningProcess, Scorecard
from optbinning.scorecard import Counterfactual
from sklearn.linear_model import LogisticRegression

task, people, labels = load()
card = Scorecard(BinningProcess(list(people.columns)), LogisticRegression()).fit(people, labels)
evidence = card.binning_process_.transform(people)
names = []
for name in people.columns:  # it inverts the covariance, so constant and repeated features must go
    if np.linalg.matrix_rank(evidence[[*names, name]].cov()) > len(names):
        names.append(name)
people, evidence = people[names], evidence[names]
card = Scorecard(BinningProcess(names), LogisticRegression()).fit(people, labels)
free = [name for name in names if name in task["features"]]
explainer = Counterfactual(card).fit(people)
bins = card.table(style="detailed").set_index(["Variable", "Bin"])["WoE"].astype(float).round(10).to_dict()
evidence = evidence.round(10)  # the table and the transform differ in the last bits


def solve(row):
    options = {"objectives": {"proximity": 1}, "max_changes": len(free), "actionable_features": free}
    return explainer.generate(people.iloc[[row]], y=1, outcome_type="binary", n_cf=1, **options)


def read(row, found):
    if found.status not in ("OPTIMAL", "FEASIBLE"):
        return []
    shown = found.display(show_only_changes=True).iloc[0]
    return [{name: bins.get((name, shown[name]), evidence[name][row]) for name in free}]


evidence.to_csv("people.csv", index=False)
answer(
    one=timed(spread(np.flatnonzero(card.predict(people) == 0), task["rows"]), solve, read),
    intercept=card.estimator_.intercept_[0],
    coefficients={name: card.estimator_.coef_[0, j] for j, name in enumerate(names)},
    weights={name: explainer._wrange[names.index(name)] for name in free},
)
