"""Other recourse tools, side by side with Flipsets."""

from benchmarks.peers.contests import tables

__all__ = ["tables"]
