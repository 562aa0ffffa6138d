"""DiCE with its default method, random sampling, over the whole numbers within each feature's bounds."""

import dice_ml
import numpy as np
from exchange import LABEL, answer, load, logistic, spread, timed
from raiutils.exceptions import UserConfigValidationException

task, people, labels = load()
model = logistic(task, people.columns)
denied = np.flatnonzero(model.predict(people.to_numpy()) == 0)
data = dice_ml.Data(
    dataframe=people.assign(**{LABEL: labels}), continuous_features=list(people.columns), outcome_name=LABEL
)
explainer = dice_ml.Dice(data, dice_ml.Model(model=model, backend="sklearn"), method="random")
ranges = {name: [int(feature["min"]), int(feature["max"])] for name, feature in task["features"].items()}
options = {"desired_class": 1, "features_to_vary": list(ranges), "permitted_range": ranges, "random_seed": 1}


def run(items):
    def solve(row):
        try:
            return explainer.generate_counterfactuals(people.iloc[[row]], items, **options)
        except UserConfigValidationException:  # its way of saying that it found none
            return None

    def read(row, found):
        if found is None:
            return []
        return found.cf_examples_list[0].final_cfs_df_sparse.astype(float).to_dict("records")

    return timed(spread(denied, task["rows"]), solve, read)


answer(one=run(1), ten=run(10))
