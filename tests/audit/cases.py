"""A portfolio small enough to work by hand.

score = income + 2 savings - 3 cards, approved at 10. Income may rise by 3 at a cost of 1 a unit, and
savings by 1 at a cost of 3. An income of -1 is a special code, which freezes it.

    id  income savings cards  score  answer
    a     12      0      0     12    approved
    b     10      0      0     10    approved
    c      9      0      0      9    income +1 (cost 1); savings +1 (cost 3)
    d      8      0      0      8    income +2 (cost 2); savings +1 (cost 3)
    e      6      0      0      6    income +2 and savings +1 (cost 5)
    f      7      0      1      4    infeasible: the best is 9
    g     -1      3      0      5    infeasible: the best is 7, with income frozen
    h    text     0      0           invalid
"""

import polars as pl

from flipsets import ActionSet, Problem, Status, linear_model

PEOPLE = pl.DataFrame(
    {
        "id": list("abcdefgh"),
        "income": ["12", "10", "9", "8", "6", "7", "-1", "text"],
        "savings": [0, 0, 0, 0, 0, 0, 3, 0],
        "cards": [0, 0, 0, 0, 0, 1, 0, 0],
        "region": ["north", "south", "north", "north", "south", "south", "south", None],
    }
)


def problem(approve="score >= 10", income=(), savings=(), coefficients=(), **parts):
    rising = {"type": "integer", "min": 0, "direction": "increase"}
    features = {
        "income": {**rising, "max": 20, "max_increase": 3, "special": [-1], **dict(income)},
        "savings": {**rising, "max": 5, "max_increase": 1, "weight": 3, **dict(savings)},
    }
    model = linear_model({"income": 1, "savings": 2, "cards": -3, **dict(coefficients)})
    return Problem(model, ActionSet(features, **parts), approve=approve, cost="l1")


def solved(stated=None, people=PEOPLE, **options):
    return (stated or problem()).solve_many(
        people, **{"id": "id", "groups": ["region"], "items": 5, **options}
    )


def undecide(batch, row):
    """Make an infeasible row into what a search that ran out of work leaves."""
    assert batch.answers.status[row] == Status.INFEASIBLE.code
    batch.answers.status[row] = Status.NONE_FOUND.code
    batch.answers.reasons[row] = "the work limit was reached"
    del batch.answers.certificates[row]
    return batch
