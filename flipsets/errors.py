"""The errors that Flipsets raises for input it cannot use. Each is one line: place, value, remedy."""

import difflib
from collections.abc import Iterable


class FlipsetsError(ValueError):
    """Input was refused. The command line prints the message and exits with status 2."""


class ProblemError(FlipsetsError):
    """The problem (action set, cost, decision, options) is wrong."""


class ModelError(FlipsetsError):
    """The model cannot be read exactly."""


class DataError(FlipsetsError):
    """A table of applicants or a run folder cannot be used."""


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known one, or a few of them."""
    names = list(known)
    by_folded = {other.casefold(): other for other in names}
    if nearest := difflib.get_close_matches(name.casefold(), by_folded, n=1):
        return f"did you mean {by_folded[nearest[0]]!r}?"
    return f"expected one of: {', '.join(names[:20])}{', ...' if len(names) > 20 else ''}"


def missing_extra(purpose: str, extra: str) -> FlipsetsError:
    """The error for an optional dependency that is not installed."""
    packages = {"dask": "distributed", "plot": "matplotlib", "skops": "scikit-learn skops"}.get(extra, extra)
    return FlipsetsError(f"{purpose} needs the {extra!r} extra; run: pip install {packages}")
