"""actionable-recourse on CPLEX: its audit (largest percentile shift) and its flipsets (distinct subsets)."""

import numpy as np
import pandas as pd
from exchange import answer, load, logistic, spread, timed
from recourse import ActionSet, RecourseBuilder

task, people, _ = load()
model, values = logistic(task, people.columns), people.to_numpy(float)
denied = np.flatnonzero(model.decision_function(values) < 0)
actions = ActionSet(people)
for name in people.columns:
    element = actions[name]
    element.actionable = name in task["features"]
    if element.actionable:
        feature = task["features"][name]
        element.bounds = (feature["min"], feature["max"], "absolute")
        element.step_type, element.step_size = "absolute", feature["step"]
        element.update_grid()


def run(cost, items, count):
    builder = RecourseBuilder(
        action_set=actions,
        coefficients=model.coef_[0],
        intercept=model.intercept_[0],
        solver="cplex",
        mip_cost_type=cost,
        print_flag=False,
    )

    def solve(row):
        builder.x = values[row]
        return [builder.fit()] if items == 1 else builder.populate(items, "distinct_subsets")

    def read(row, found):
        points = [values[row] + each["actions"] for each in found if each["feasible"]]
        return [pd.Series(point.round(4), people.columns).to_dict() for point in points]

    return timed(spread(denied, count), solve, read)


grids = {name: np.append(actions[name].grid, actions[name].grid[-1] + 1) for name in task["features"]}
answer(
    audit=run("max", 1, task["rows"]),
    ten=run("total", 10, max(task["rows"] // 10, 1)),
    percentiles={
        name: np.column_stack([grid, np.maximum.accumulate(actions[name].percentile(grid))]).tolist()
        for name, grid in grids.items()
    },
)
