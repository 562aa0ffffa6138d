"""The compiled space: a problem as variables and rows, and their evaluation for applicants."""

from flipsets.space.evaluation import Evaluation
from flipsets.space.lowering import Space, lower
from flipsets.space.variables import Variable

__all__ = ["Evaluation", "Space", "Variable", "lower"]
