"""reachml: the reachable set of each denied row, then its audit of which sets hold an approved point."""

import time

import numpy as np
import pandas as pd
from exchange import answer, load, logistic, spread
from reachml import ActionSet, ReachableSetDatabase, ResponsivenessAuditor
from reachml.constraints import DirectionalLinkage, ThermometerEncoding

task, people, labels = load()
model, values = logistic(task, people.columns), people.to_numpy(float)
rows = spread(np.flatnonzero(model.predict(values) == 0), task["rows"])
actions = ActionSet(people)
for name in people.columns:
    element = actions[name]
    element.actionable = name in task["features"]
    if element.actionable:
        feature = task["features"][name]
        element.lb, element.ub = feature.get("min", 0), feature.get("max", 1)
        element.step_direction = {"increase": 1, "decrease": -1}[feature["direction"]]
        if "max_increase" in feature:
            element.step_ub = feature["max_increase"]
for rule in task["rules"]:
    actions.constraints.add(ThermometerEncoding(names=rule["thermometer"], step_direction=1))
for effect in task["effects"]:
    names = [effect["source"], effect["target"]]
    actions.constraints.add(DirectionalLinkage(names=names, scales=[1, effect["per_unit"]]))

began = time.process_time()
database = ReachableSetDatabase(actions, path="reachable.h5")
database.generate(values[rows])
ResponsivenessAuditor(database, model)(values[rows], labels[rows].to_numpy())
seconds = time.process_time() - began


def nearest(row):
    """The audit gives no action, so the cheapest approved point is picked from the set here, untimed."""
    reachable = database[values[row]].X
    approved = pd.DataFrame(reachable[model.predict(reachable) == 1], columns=people.columns)
    costs = (approved - people.iloc[row])[list(task["features"])].abs().sum(axis=1)
    return approved.loc[costs.nsmallest(1).index].to_dict("records")


answer(audit={"rows": rows, "seconds": seconds / len(rows), "points": [nearest(row) for row in rows]})
