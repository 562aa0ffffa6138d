"""The exact replay: no action is returned until it has been checked here, as it will be printed."""

from flipsets.replay.library import library_approves, within_noise
from flipsets.replay.rounding import settle
from flipsets.replay.verdicts import Replayed, action_of, replay, shown_score

__all__ = ["Replayed", "action_of", "library_approves", "replay", "settle", "shown_score", "within_noise"]
