"""OCEAN on CP-SAT, in its own setting: XGBoost on scaled features, all of them free, and the l1 distance."""

import numpy as np
import pandas as pd
from exchange import answer, load, spread, timed
from ocean import ConstraintProgrammingExplainer
from ocean.feature import parse_features
from xgboost import XGBClassifier

task, people, labels = load()
scaled, mapper = parse_features(people)
model = XGBClassifier(n_estimators=100, max_depth=4, learning_rate=0.1, n_jobs=1).fit(scaled, labels)
explainer = ConstraintProgrammingExplainer(model, mapper=mapper)
values = scaled.to_numpy(float)


def solve(row):
    return explainer.explain(values[row], y=1, norm=1, num_workers=1, max_time=30)


def read(row, found):
    return [] if found is None else [pd.Series(found.to_numpy(), scaled.columns).to_dict()]


scaled.to_csv("people.csv", index=False)
model.save_model("model.json")
answer(one=timed(spread(np.flatnonzero(model.predict(scaled) == 0), task["rows"]), solve, read))
