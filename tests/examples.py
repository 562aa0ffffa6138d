"""Two tiny named problems that many tests vary."""

import flipsets

APPLICANT = {"income": 3, "debt": 2}
L_APPLICANT = {"income": 10, "savings": 2, "cards": 2, "age": 30}


def problem(coefficients, features, approve="score >= 0", intercept=0, cost="l1", robust=None, **settings):
    model, actions = flipsets.linear_model(coefficients, intercept), flipsets.ActionSet(features, **settings)
    return flipsets.Problem(model, actions, approve=approve, cost=cost, robust=robust)


def integer(low, high, **entry):
    return {"type": "integer", "min": low, "max": high, **entry}


def real(low, high, **entry):
    return {"type": "real", "min": low, "max": high, **entry}


def two_features(income=None, debt=None, approve="score >= 5", **settings):
    """score = 2 income - debt, both continuous."""
    features = {"income": real(0, 10) | (income or {}), "debt": real(0, 10) | (debt or {})}
    return problem({"income": 2, "debt": -1}, features, approve, **settings)


def lender(approve="score >= 0", settings=None, **replaced):
    """score = income + 2 savings - 3 cards + 0.5 age - 30. A feature given as None is left out."""
    features = {
        "income": integer(0, 20, direction="increase"),
        "savings": integer(0, 5, direction="increase", weight=3),
        "cards": integer(0, 5, direction="decrease", weight=4),
        "age": {"immutable": True},
    } | replaced
    features = {name: entry for name, entry in features.items() if entry is not None}
    coefficients = {"income": 1, "savings": 2, "cards": -3, "age": 0.5}
    return problem(coefficients, features, approve, -30, **(settings or {}))


def plans(result):
    """A flipset as [(actions, cost)]."""
    return [(item.actions, item.cost) for item in result.flipset]
