"""Models in the project's own terms: additive, tree ensemble or ReLU network, over raw features."""

from flipsets.models.forms import Additive, Network, Nodes, Trees
from flipsets.models.inputs import UNDEFINED, Curve, Input, Levels
from flipsets.models.model import MORE_LIKELY, Classes, Link, Model, Quantity, linear_model

__all__ = [
    "MORE_LIKELY",
    "UNDEFINED",
    "Additive",
    "Classes",
    "Curve",
    "Input",
    "Levels",
    "Link",
    "Model",
    "Network",
    "Nodes",
    "Quantity",
    "Trees",
    "linear_model",
]
