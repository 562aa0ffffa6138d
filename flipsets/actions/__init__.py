"""What a person can change: features, and the rules, effects and time that tie them together."""

from flipsets.actions.action_set import ActionSet
from flipsets.actions.features import Feature
from flipsets.actions.rules import Effect, Rule, Time

__all__ = ["ActionSet", "Effect", "Feature", "Rule", "Time"]
