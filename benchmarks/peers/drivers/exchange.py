"""What the drivers share. They run in the peers' environments, which start at Python 3.9 and lack Flipsets.

A driver is started in a folder that holds task.json and population.csv, and leaves answer.json there.
"""

import json
import time
from pathlib import Path

import numpy as np
import pandas as pd

LABEL = "good"


def load():
    """The task, the population's features, and its labels."""
    people = pd.read_csv("population.csv", float_precision="round_trip")
    return json.loads(Path("task.json").read_text()), people.drop(columns=LABEL), people[LABEL].astype(int)


def timed(rows, solve, read):
    """CPU time per row of `solve(row)`, once warm, and the points {feature: value} that `read` sees in it."""
    solve(rows[0])
    seconds, points = 0.0, []
    for row in rows:
        began = time.process_time()
        found = solve(row)
        seconds += time.process_time() - began
        points.append(read(row, found))
    return {"rows": rows, "seconds": seconds / len(rows), "points": points}


def logistic(task, names):
    """The task's linear model as a scikit-learn classifier whose class 1 is approval."""
    from sklearn.linear_model import LogisticRegression

    model = LogisticRegression()
    model.coef_ = np.array([[task["coefficients"][name] for name in names]])
    model.intercept_, model.classes_ = np.array([task["intercept"]]), np.array([0, 1])
    return model


def spread(rows, count):
    return [int(row) for row in rows[:: max(len(rows) // count, 1)][:count]]


def answer(**content):
    Path("answer.json").write_text(json.dumps(content, default=float))
