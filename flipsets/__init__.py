"""Exact actionable recourse: the cheapest ways to be approved, or a proof that there is none."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from flipsets.actions import ActionSet, Effect, Feature, Rule, Time
    from flipsets.batch import Batch, Run
    from flipsets.certificates import Certificate
    from flipsets.costs import Cost
    from flipsets.decision import Robust
    from flipsets.errors import FlipsetsError
    from flipsets.explanations import Explanation
    from flipsets.loaders import load_model
    from flipsets.models import Model, linear_model
    from flipsets.options import Cuts, Options
    from flipsets.problem import Problem
    from flipsets.results import Change, Flipset, Item, Result, Status

__version__ = "0.1.0"

# Names load on first use, so that `flipsets --help` imports nothing heavy.
_MODULES = {
    "actions": ("ActionSet", "Effect", "Feature", "Rule", "Time"),
    "batch": ("Batch", "Run"),
    "certificates": ("Certificate",),
    "explanations": ("Explanation",),
    "costs": ("Cost",),
    "decision": ("Robust",),
    "errors": ("FlipsetsError",),
    "loaders": ("load_model",),
    "models": ("Model", "linear_model"),
    "options": ("Cuts", "Options"),
    "problem": ("Problem",),
    "results": ("Change", "Flipset", "Item", "Result", "Status"),
}

__all__ = [
    "ActionSet",
    "Batch",
    "Certificate",
    "Change",
    "Cost",
    "Cuts",
    "Effect",
    "Explanation",
    "Feature",
    "Flipset",
    "FlipsetsError",
    "Item",
    "Model",
    "Options",
    "Problem",
    "Result",
    "Robust",
    "Rule",
    "Run",
    "Status",
    "Time",
    "linear_model",
    "load_model",
]


def __getattr__(name: str) -> Any:
    for module, names in _MODULES.items():
        if name in names:
            return getattr(import_module(f"flipsets.{module}"), name)
    raise AttributeError(f"module 'flipsets' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
