"""Advice for a model that was fitted on a bare array, and so has no names for its columns."""

import re
from collections.abc import Collection

from flipsets.errors import suggest

NAME_THE_COLUMNS = (
    "list its columns, in order, as features = [...] under [model] or in load_model, or fit it on a frame"
)
#: What scikit-learn and statsmodels, XGBoost, and LightGBM call the columns of an array.
_PLACEHOLDER = re.compile(r"(x|f|Column_)\d+")


def is_placeholder(name: str) -> bool:
    return _PLACEHOLDER.fullmatch(name) is not None


def suggest_feature(name: str, features: Collection[str]) -> str:
    """The end of a message about a name that is none of a model's `features`."""
    if features and all(map(is_placeholder, features)) and not is_placeholder(name):
        return f"the model has no column names, only numbers such as {min(features)!r}: {NAME_THE_COLUMNS}"
    return suggest(name, features)
